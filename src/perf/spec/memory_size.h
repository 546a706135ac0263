/* The size of a memory row that gives none. */
#pragma once

#include "perf/spec/test.h"

static inline bool memory_row_sizes_itself(const struct test *test)
{
    return test->transport == TRANSPORT_memory && !test->given[KEY_size];
}

/* What one rank's buffers may take. The peer may be on the same host, and need as much. */
static inline uint64_t buffer_allowance(uint64_t memory_bytes)
{
    return memory_bytes / 5 * 2;
}

/* A power of two: 1 GiB, or more to outgrow the caches, or less to fit into memory. Where no size
 * does both, it outgrows the caches, and the worker refuses it. The facts are those of
 * host/capacity.h; either may be 0 for unknown. */
uint64_t memory_row_size(const struct test *test, uint64_t cache_bytes, uint64_t memory_bytes);
