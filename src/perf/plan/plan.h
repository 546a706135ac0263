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
    size_t wave; /* cases of one wave do the same thing, and may do it at the same time */
};

struct plan {
    const struct spec *spec;
    const struct cluster *cluster;
    struct planned *cases; /* in the order of their waves */
    size_t count, waves;
    bool crosses_hosts;
    json_t *idle_ranks; /* those in no pair */
    json_t *store;
};

/* The plan borrows the spec and the cluster. */
bool plan_make(struct plan *plan, const struct spec *spec, const struct cluster *cluster,
               const struct pairs *pairs, struct err *err);
void plan_free(struct plan *plan);

static inline unsigned case_ends(const struct planned *planned)
{
    return transports[planned->row->test.transport].ends;
}

/* How long one round aims to take, and the deadline of the whole case. */
int64_t case_duration_ns(const struct plan *plan, const struct planned *planned);
int64_t case_timeout_ns(const struct plan *plan, const struct planned *planned);

/* The result record of a case that has not run yet. See docs/results.md. */
json_t *case_record(const struct plan *plan, const struct planned *planned);
