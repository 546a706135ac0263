/* Rank 0's control of every rank's supervisor, its own included. All control goes point to point
 * through rank 0, never between the two ends of a pair. */
#pragma once

#include "perf/plan/cluster.h"
#include "perf/run/supervisor.h"

struct fleet {
    struct supervisor own;
    int size; /* 1 without MPI */
    struct member {
        int64_t due_ns; /* when its reply is overdue; 0 if it owes none */
        bool lost;
    } * members;
    size_t owed;
    int lost; /* the first rank that fell silent, or -1 */
    int64_t heartbeat_ns;
};

void fleet_start(struct fleet *fleet, int size);

/* Takes over `request`. A rank may owe only one reply at a time. */
void fleet_ask(struct fleet *fleet, int rank, json_t *request, int64_t timeout_ns);
void fleet_cancel(struct fleet *fleet, int rank);

/* Waits for the next reply that is owed, and returns it as a new reference. A rank that stays
 * silent past its deadline is lost, and answers with a failure. NULL when none is owed, or on a
 * signal. */
json_t *fleet_next(struct fleet *fleet, int *rank);

/* Whether the run cannot go on, through a signal or a lost rank. */
bool fleet_is_broken(const struct fleet *fleet);

/* Ends every rank with `status`. Does not return if the fleet is broken. */
void fleet_finish(struct fleet *fleet, int status);

/* What every other rank does: serves rank 0 until told to exit. Returns the exit status. */
int fleet_serve(void);
