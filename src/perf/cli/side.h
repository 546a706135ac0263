/* One configuration: its rows, its worker, the hosts as that worker sees them, and its plan. A run
 * has one, and `ab` two. */
#pragma once

#include "perf/cli/job.h"
#include "perf/plan/plan.h"
#include "perf/run/fleet.h"

struct side {
    struct job job;
    struct worker_id worker;
    struct cluster cluster;
    struct lanes lanes;
    struct plan plan;
};

/* Reads what the command line says of side 0, which is A, or side 1. Free it even after a failure.
 */
bool side_load(struct side *side, unsigned which, const struct options *options, struct err *err);
bool side_discover(struct side *side, struct fleet *fleet, struct err *err);
void side_free(struct side *side);

/* Refuses a variable of the side's own that its UCX does not have. Notes any other that looks like
 * a slip. */
bool side_check_variables(const struct side *side, struct names *notes, struct err *err);

/* Refuses two sides whose figures could not be set against each other. */
bool sides_match(const struct side *a, const struct side *b, struct err *err);
/* After discovery: refuses sides that differ only in what no row heeds. Otherwise sets `caveat` if
 * some row, or all, would be the same on both. */
bool sides_differ(const struct side *a, const struct side *b, const char **caveat, struct err *err);
