/* Asking the workers what there is, before anything is planned. */
#pragma once

#include "perf/run/fleet.h"

/* Describes every rank, and lists each host's devices for the transports in the bit mask. A
 * transport that cannot be listed is noted in the host, and costs only its own cases. `worker`
 * says which worker to ask, as in supervisor.h. */
bool survey(struct fleet *fleet, json_t *worker, unsigned wanted, struct cluster *cluster,
            struct err *err);
