/* Memory for payloads, on the pages and NUMA nodes that a row asks for. */
#pragma once

#include "perf/model/model.h"

#define HUGE_PAGE_BYTES (2 << 20)

struct buffer {
    char *base;
    size_t bytes;
};

/* Zeroed, page-aligned and not yet touched. With a nullptr `test`, as for a row that asks for
 * nothing. `end` names the node of a cell of the NUMA matrix. */
bool buffer_map(struct buffer *buffer, size_t bytes, const struct test *test, const struct end *end,
                struct err *err);
/* Does nothing to a buffer that was never mapped. */
void buffer_unmap(struct buffer *buffer);

/* Keeps one buffer, in place of unmapping it, until memory is needed for anything else. */
void buffer_keep(struct buffer *buffer, uint64_t key);
/* Returns false unless one was kept under that key. */
bool buffer_take(struct buffer *buffer, uint64_t key);

/* Whether the row has wishes that a transport's own allocator would not meet. */
static inline bool buffer_is_particular(const struct test *test)
{
    return test->pages != PAGES_AUTO || test->numa != NUMA_LOCAL;
}

/* Whether a row's threads each place their own slice, with buffer_bind_here(). */
static inline bool buffer_follows_threads(const struct test *test)
{
    return test->numa == NUMA_SLICED && test->transport == TRANSPORT_memory && test->threads > 1;
}

/* Binds the untouched pages that start within `part` to the node of the calling thread's CPU, or to
 * the nearest node whose memory the job may use. */
bool buffer_bind_here(struct buffer part, const struct test *test, struct err *err);

/* Adds to `details` the pages and nodes that touched memory really has. Fails if it is not on the
 * nodes that were asked for. */
bool buffer_inspect(struct buffer buffer, const struct test *test, const struct end *end,
                    struct end_details *details, struct err *err);

/* Refuses a size that, with the buffers already mapped, would bring the out-of-memory killer down
 * on the job. */
bool memory_suffices(size_t bytes, struct err *err);
