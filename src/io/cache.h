/* The page cache of one file. Nothing here touches any other file's. */
#pragma once

#include "perf/base/err.h"

#include <stdint.h>

/* Writes the file out and drops its pages. Fails, as unable, if any of them stays. */
bool cache_evict(int fd, uint64_t bytes, struct err *err);

/* Bytes that this process has fetched from storage. */
uint64_t cache_fetched_bytes(void);

/* Fails, as unable, unless nine tenths of `bytes` were fetched since cache_fetched_bytes() gave
 * `before`. This catches the caches that mincore() cannot see, such as ZFS's. */
bool cache_was_missed(uint64_t before, uint64_t bytes, struct err *err);

/* Counts the pages of a mapping that are in memory. */
bool cache_count_resident(char *map, uint64_t bytes, uint64_t *pages);
