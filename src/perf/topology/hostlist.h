/* Slurm's notation for many names, such as "n[01-04,7],login". */
#pragma once

#include "perf/base/err.h"

#include <glib.h>

/* Appends the names that `list` stands for, from g_intern_string(). `names` grows to at most
 * 200,000 entries, of 255 bytes each. */
bool hostlist_expand(const char *list, GPtrArray *names, struct err *err);
