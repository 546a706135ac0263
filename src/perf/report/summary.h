/* What a result says before its cases (the header) and about them all (the summary). Both are JSON
 * objects, whose members the result file holds side by side. See docs/results.md. */
#pragma once

#include "perf/judge/verdict.h"
#include "perf/plan/plan.h"

#define RESULT_VERSION 1
#define RESULT_TOOL "perftest"

/* Each returns a new object. */
json_t *header_make(const struct plan *plan);
json_t *summary_make(const json_t *header, const struct tally *tally);
