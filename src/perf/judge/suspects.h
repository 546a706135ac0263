/* The findings of all groups, merged into one suspect for each part. See docs/results.md. */
#pragma once

#include "perf/judge/blame.h"

/* Returns a new array. */
json_t *suspects_make(const struct blame *blame, const struct census *census,
                      const struct topology *topology);

/* The hosts to take out of service, as a new array. A pair or a switch is no reason to drain. */
json_t *suspects_drain(const json_t *suspects);
