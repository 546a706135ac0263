#include "perf/spec/memory_size.h"

#define USUAL_BYTES (UINT64_C(1) << 30)
#define LEAST_BYTES (UINT64_C(64) << 20)
#define MOST_BYTES (UINT64_C(1) << 40)

uint64_t memory_row_size(const struct test *test, uint64_t cache_bytes, uint64_t memory_bytes)
{
    /* A host with very much cache has it in several parts, and one thread fills only its own. */
    const uint64_t margin = test->threads == 1 ? 1 : 4;
    const uint64_t arrays = test->op == OP_COPY ? 2 : 1;
    uint64_t size = USUAL_BYTES;
    while (size / margin < cache_bytes && size < MOST_BYTES)
        size *= 2;
    while (memory_bytes && arrays * size > buffer_allowance(memory_bytes) && size > LEAST_BYTES &&
           size / 4 >= cache_bytes)
        size /= 2;
    return size;
}
