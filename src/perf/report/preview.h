/* What --dry-run prints. */
#pragma once

#include "perf/plan/plan.h"

#include <stdio.h>

void preview_print(FILE *out, const struct plan *plan, const struct pairs *pairs,
                   const struct planned *cases, size_t count, double expected_s);
