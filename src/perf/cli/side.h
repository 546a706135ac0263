/* One configuration: its rows, its worker, and the hosts as that worker sees them. A run has one,
 * and `ab` two. */
#pragma once

#include "perf/cli/job.h"
#include "perf/run/fleet.h"

struct side {
    struct job job;
    json_t *worker; /* as in supervisor.h */
    struct cluster cluster;
};

/* Reads what the command line says of side 0, which is A, or side 1. Free it even after a failure.
 */
bool side_load(struct side *side, unsigned which, const struct options *options, struct err *err);
/* Refuses two sides whose figures could not be set against each other. */
bool sides_match(const struct side *a, const struct side *b, struct err *err);

bool side_survey(struct side *side, struct fleet *fleet, struct err *err);
void side_free(struct side *side);
