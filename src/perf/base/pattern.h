/* Test data. Each byte depends on a seed and on its position, so that data that is stale, moved
 * or skipped fails the check. It does not compress. */
#pragma once

#include "perf/base/err.h"

#include <stddef.h>
#include <stdint.h>

/* Writes the bytes that belong at positions `position` onward. */
void pattern_fill(void *buffer, size_t size, uint64_t seed, uint64_t position);

/* Returns the index of the first byte that differs from pattern_fill()'s, or `size`. */
size_t pattern_mismatch(const void *buffer, size_t size, uint64_t seed, uint64_t position);

/* The offset of the first byte that differs, or `size`. */
size_t bytes_mismatch(const char *found, const char *expected, size_t size);
