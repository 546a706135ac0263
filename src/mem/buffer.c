#include "mem/buffer.h"

#include "perf/base/units.h"

#include <numaif.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define HUGE_PAGE (2 << 20)

bool memory_suffices(size_t bytes, struct err *err)
{
    /* The peer may be on this host, and need as much. */
    const size_t most = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 5 * 2;
    return bytes <= most ||
           fail(err, "buffers of %zu MiB exceed two fifths of the host's memory", bytes >> 20);
}

bool buffer_map(struct buffer *buffer, size_t bytes, struct err *err)
{
    if (!memory_suffices(bytes, err))
        return false;
    const size_t align = bytes >= HUGE_PAGE / 8 ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
    bytes = roundup(bytes, align);
    char *mapped =
        mmap(NULL, bytes + align, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return fail(err, "cannot map %s of buffers: %m", format_size(bytes).text);
    const size_t head = roundup((uintptr_t)mapped, align) - (uintptr_t)mapped;
    munmap(mapped, head);
    munmap(mapped + head + bytes, align - head);
    *buffer = (struct buffer){mapped + head, bytes};
    madvise(buffer->base, bytes, MADV_HUGEPAGE);
    return true;
}

void buffer_unmap(struct buffer *buffer)
{
    if (buffer->base)
        munmap(buffer->base, buffer->bytes);
    *buffer = (struct buffer){0};
}

int memory_node(void *address)
{
    int node;
    return get_mempolicy(&node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0 ? node : -1;
}
