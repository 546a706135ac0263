/* The start of a case's result record: what the plan knows about it. See docs/results.md. */
#pragma once

#include "perf/plan/plan.h"

/* Tells a case from every other of its spec, whatever numbers the launcher gave the ranks. */
uint64_t case_key(const struct plan *plan, const struct planned *planned);

/* Returns a new object. */
json_t *case_record(const struct plan *plan, const struct planned *planned);
