/* The command that runs one case again, alone. */
#pragma once

#include "perf/cli/options.h"
#include "perf/plan/plan.h"

/* Quoted for a POSIX shell. The caller frees it. */
char *repeat_command(const struct options *options, const struct plan *plan,
                     const struct planned_case *planned);
