/* What --dry-run prints. */
#pragma once

#include "perf/plan/plan.h"

#include <stdio.h>

/* `cases` are those of the plan that are still to run. */
void preview_print(FILE *out, const struct plan *plan, struct planned_cases cases,
                   double expected_s);
