/* The plan: every row, at every size, on every path, between every pair. */
#pragma once

#include "perf/plan/pairs.h"
#include "perf/plan/paths.h"
#include "perf/spec/spec.h"

#define CASES_MAX 20000000

struct planned {
    const struct row *row;
    uint64_t size;
    int ranks[2]; /* the same twice, for a transport with one end */
    struct path path;
    size_t wave;      /* cases of one wave do the same thing, and may do it at the same time */
    unsigned threads; /* at each end */

    /* Flows that compete are one case, and these are its flows. The fields above are the first's.
     */
    unsigned member_count;
    struct planned *members;
};

struct plan {
    const struct spec *spec;
    const struct cluster *cluster;
    struct planned *cases; /* in the order of their waves */
    size_t count, waves;
    bool crosses_hosts;
    bool short_rounds;  /* many short rounds tell two configurations apart sooner than a few long */
    json_t *idle_ranks; /* those in no pair */
    json_t *store;
};

/* The plan borrows the spec and the cluster. */
bool plan_make(struct plan *plan, const struct spec *spec, const struct cluster *cluster,
               const struct pairs *pairs, struct err *err);
void plan_free(struct plan *plan);

/* The case that does what `model` does, on the same path where there is a choice, but with another
 * row or between other ranks, and on `cluster`'s devices. The caller frees its members. */
struct planned plan_counterpart(const struct plan *plan, const struct cluster *cluster,
                                const struct planned *model, const struct row *row,
                                const int ranks[2]);

static inline unsigned case_ends(const struct planned *planned)
{
    return planned->row->test.ends;
}

static inline unsigned case_flows(const struct planned *planned)
{
    return planned->members ? planned->member_count : 1;
}

static inline const struct planned *case_flow(const struct planned *planned, unsigned index)
{
    return planned->members ? &planned->members[index] : planned;
}

static inline bool case_is_within_host(const struct plan *plan, const struct planned *planned)
{
    return host_of(plan->cluster, planned->ranks[0]) == host_of(plan->cluster, planned->ranks[1]);
}

/* How long one round aims to take, and the deadline of the whole case. */
int64_t case_duration_ns(const struct plan *plan, const struct planned *planned);
int64_t case_timeout_ns(const struct plan *plan, const struct planned *planned);
/* How long its first rounds take, if all goes well. */
double case_expected_ns(const struct plan *plan, const struct planned *planned);
