/* Small files under /sys and /proc, by a printf-style path. */
#pragma once

#include "perf/base/err.h"

struct line {
    char text[1024];
};

/* The first line, without its newline; empty if the file cannot be read. */
struct line sysfs_line(const char *format, ...) PRINTF_LIKE(1);

/* The path may be a glob. */
bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1);
