/* The page cache of one file. Nothing here touches any other file's. */
#pragma once

#include "perf/base/err.h"

#include <stdint.h>

/* Writes the file out and drops its pages. Fails, as unable, if any of them stays. */
bool cache_evict(int fd, uint64_t bytes, struct err *err);

/* Bytes that this thread has fetched from storage. Caches that mincore() cannot see, such as ZFS's,
 * leave this unchanged. */
uint64_t cache_fetched_bytes(void);
