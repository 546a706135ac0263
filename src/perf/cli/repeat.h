/* The command that runs one case again, alone. */
#pragma once

#include "perf/cli/options.h"
#include "perf/plan/plan.h"

/* Returns a new string, quoted for a POSIX shell. */
json_t *repeat_command(const struct options *options, const struct plan *plan,
                       const struct planned *planned);
