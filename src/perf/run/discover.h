/* Asking the workers what there is, before anything is planned. */
#pragma once

#include "perf/plan/cluster.h"
#include "perf/run/fleet.h"

#define DISCOVER_NS (30 * SECOND)

/* Describes every rank, and lists each host's ports, and its devices for the transports in the bit
 * mask. A transport that cannot be listed is noted in the host, and costs only its own cases.
 * `variables` are names to look up beside those of the workers' environment. */
bool discover(struct fleet *fleet, const struct worker_id *worker, unsigned wanted,
              struct names variables, struct cluster *cluster, struct err *err);

/* Sends a request to the first rank of each host. */
void ask_each_host(struct fleet *fleet, const struct cluster *cluster, struct request request);
