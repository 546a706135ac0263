/* What a result says before its cases (the header) and about them all (the summary). Both are JSON
 * objects, whose members the result file holds side by side. See docs/results.md. */
#pragma once

#include "perf/judge/verdict.h"
#include "perf/plan/plan.h"

/* Each returns a new object. */
json_t *header_make(const struct plan *plan);
json_t *hosts_describe(const struct cluster *cluster);

/* Removes what an earlier summary added to a stored header. */
void summary_remove(json_t *result);
void summary_add(json_t *result, const struct tally *tally);
