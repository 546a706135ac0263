/* How rank 0 reaches every rank's supervisor, its own included. All control goes point to point
 * through rank 0, never between the two ends of a pair. mpi_control.c is the real thing, and the
 * tests have a simulated fleet. */
#pragma once

#include "perf/model/model.h"

struct control {
    int size; /* in ranks */

    /* Does not wait, and keeps nothing of the request. */
    void (*send)(struct control *control, int rank, const struct request *request);
    /* Fills an empty `reply`, or returns false after at most about `wait_ns`. */
    bool (*receive)(struct control *control, int *rank, struct reply *reply, int64_t wait_ns);
    int64_t (*now_ns)(struct control *control);
    /* Whether a signal has asked us to stop. */
    bool (*interrupted)(struct control *control);
};
