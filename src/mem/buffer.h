/* Memory for payloads. */
#pragma once

#include "perf/base/err.h"

#include <stddef.h>

struct buffer {
    char *base;
    size_t bytes;
};

/* Zeroed and page-aligned, on transparent huge pages where the kernel gives them. */
bool buffer_map(struct buffer *buffer, size_t bytes, struct err *err);
/* Does nothing to a buffer that was never mapped. */
void buffer_unmap(struct buffer *buffer);

/* Refuses a size that would bring the out-of-memory killer down on the host. */
bool memory_suffices(size_t bytes, struct err *err);

/* The NUMA node that holds a touched page, or -1 where the kernel will not say. */
int memory_node(void *address);
