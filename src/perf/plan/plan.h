/* The plan: every row, at every size, on every path, between every pair. */
#pragma once

#include "perf/plan/routed.h"
#include "perf/rules/topology.h"

/* Two ends and the path between them. That is one flow, or two for a bidirectional row. */
struct connection {
    int ranks[2]; /* the same twice, for a transport with one end */
    struct path path;
    bool ballast; /* it runs only to load its hosts */
};

static inline struct connection connection_reversed(const struct connection *forth)
{
    struct connection back = *forth;
    for (int side = 0; side < 2; side++) {
        back.ranks[side] = forth->ranks[!side];
        back.path.names[side] = forth->path.names[!side];
        back.path.devices[side] = forth->path.devices[!side];
        back.path.addresses[side] = forth->path.addresses[!side];
        back.path.net_devices[side] = forth->path.net_devices[!side];
    }
    return back;
}

/* What becomes of a case's result. All but the first are for the cases that together.h gathers. */
enum stage {
    STAGE_PLAIN,
    STAGE_SCREEN,  /* it gets a short round or two, and what looks wrong then is confirmed */
    STAGE_FULL,    /* it gets its full rounds, and what looks wrong then is taken apart */
    STAGE_CONFIRM, /* it is a part of that */
    STAGE_RETEST,  /* it stands as it is */
};

struct planned_case {
    const struct row *row;
    uint64_t size;
    size_t step;      /* cases of one step do the same thing, and may do it at the same time */
    unsigned threads; /* at each end */
    LIST_OF(struct connection) connections; /* which compete, if there are several */

    /* Of a gathered case, which is between two hosts. */
    size_t ports;      /* or directions of one, which its connections take in turn */
    bool split;        /* each port is stored as a case of its own */
    const char *apart; /* why it lacks some of the hosts' ports, or nullptr */
    enum stage stage;
};

struct planned_cases {
    struct planned_case *at;
    size_t count;
};

void planned_cases_clear(struct planned_cases *cases);

/* Start from zeroes, and set the members above the gap, which the plan borrows. */
struct plan {
    const struct spec *spec;
    const struct cluster *cluster;
    const struct lanes *lanes;
    const struct pairs *pairs;
    bool covers;       /* the pairs are a ring, which is to close round ports that are out */
    bool short_rounds; /* many short rounds tell two configurations apart sooner than a few long */
    bool pairs_all_hosts;     /* the pairing is one of ours, and no choice of hosts */
    struct topology topology; /* which the plan owns */
    bool screens;             /* the rows that ask for it */
    bool soaks;
    /* If it is set, the plan leaves out each case that this does not want. */
    bool (*wants)(void *context, const struct planned_case *planned);
    void *context;
    enum rail_cover *rail_covers; /* by rail, and the plan's own; nullptr for a ring on each */

    struct planned_cases cases; /* of one part, in the order of their steps */
    size_t steps;
    bool crosses_hosts; /* in any part so far */

    struct pairs *of_rails; /* nullptr where every rail has the plan's own pairs */
    bool *paired;           /* by rank */
    bool both_ways;         /* the pairing takes each host as a sender and as a receiver */
    unsigned pairing_steps, next_pairing_step;
};

/* Refuses a plan of which even one step would not fit into memory. */
bool plan_fits(const struct plan *plan, struct err *err);
/* A plan is made a part at a time: for (plan_rewind(plan); plan_next(plan);) */
void plan_rewind(struct plan *plan);
/* Replaces `cases` with those of the next part. Returns false after the last. */
bool plan_next(struct plan *plan);
/* Call it after adding to the pairs. */
void plan_forget_pairs(struct plan *plan);
void plan_free(struct plan *plan);

/* The pairs that run on a rail. The caller frees them. */
struct pairs plan_rail_pairs(const struct plan *plan, size_t rail);

/* A case of a row between two ranks, on the path that is most like `like`. `plan` need not have
 * been made. The caller frees its connections. */
struct planned_case plan_one(const struct plan *plan, const struct row *row, uint64_t size,
                             const int ranks[2], const struct path *like);
/* Likewise on all ports at once, which may take several cases. Adds them in steps after `*step`,
 * and moves that to their last. */
void plan_together(const struct plan *plan, const struct row *row, uint64_t size,
                   const int ranks[2], struct planned_cases *cases, size_t *step);
/* As plan_one(), for the case of `plan` that does what `model`, of another plan, does. */
struct planned_case plan_counterpart(const struct plan *plan, const struct planned_case *model);

/* The path of a connection that cannot run, which stops them all; or nullptr. */
const struct path *case_obstacle(const struct planned_case *planned);

static inline unsigned case_ways(const struct planned_case *planned)
{
    return planned->row->test.bidirectional ? 2 : 1;
}

static inline bool case_competes(const struct planned_case *planned)
{
    return planned->connections.count > 1 && !is_joint(&planned->row->test);
}

static inline size_t case_flow_count(const struct planned_case *planned)
{
    return (case_competes(planned) ? planned->connections.count : 1) * case_ways(planned);
}

/* The first of a connection's flows. */
static inline size_t case_first_flow(const struct planned_case *planned, size_t connection)
{
    return case_competes(planned) ? connection * case_ways(planned) : 0;
}

/* Whether it has flows that compete between more than two hosts, or within one. */
static inline bool case_is_crowd(const struct planned_case *planned)
{
    return case_competes(planned) && !planned->ports;
}

static inline bool case_is_within_host(const struct plan *plan, const struct planned_case *planned)
{
    const struct connection *first = planned->connections.at,
                            *last = is_collective(&planned->row->test)
                                        ? first + planned->connections.count - 1
                                        : first;
    return host_number(plan->cluster, first->ranks[0]) ==
           host_number(plan->cluster, last->ranks[1]);
}

static inline size_t case_first_rounds(const struct planned_case *planned)
{
    return planned->stage == STAGE_SCREEN ? 1 : planned->row->test.rounds;
}

/* timing.c: how long one round aims to take, and the deadline of the whole case. */
int64_t case_duration_ns(const struct plan *plan, const struct planned_case *planned);
int64_t case_timeout_ns(const struct plan *plan, const struct planned_case *planned);
/* How long its first rounds take, if all goes well. */
double case_expected_ns(const struct plan *plan, const struct planned_case *planned);

/* result.c: starts a case's result with what the plan knows about it. */
void case_start_result(const struct plan *plan, const struct planned_case *planned,
                       struct case_result *c);
