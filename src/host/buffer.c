#include "host/buffer.h"

#include "host/capacity.h"
#include "perf/base/alloc.h"
#include "perf/base/random.h"
#include "perf/spec/memory_size.h"

#include <inttypes.h>
#include <numa.h>
#include <numaif.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_FLAG (21 << MAP_HUGE_SHIFT)
#define NODE_SAMPLES 32

/* Links are opened and closed on one thread. */
static size_t mapped_bytes;

static struct buffer kept;
static uint64_t kept_key;

void buffer_keep(struct buffer *buffer, uint64_t key)
{
    buffer_unmap(&kept);
    kept = *buffer;
    *buffer = (struct buffer){};
    kept_key = key;
}

bool buffer_take(struct buffer *buffer, uint64_t key)
{
    if (!kept.base || kept_key != key)
        return false;
    *buffer = kept;
    kept = (struct buffer){};
    return true;
}

bool memory_suffices(size_t bytes, struct err *err)
{
    static uint64_t memory_bytes;
    buffer_unmap(&kept);
    if (!memory_bytes)
        memory_bytes = capacity_memory_bytes();
    if (bytes <= SIZE_MAX - mapped_bytes && mapped_bytes + bytes <= buffer_allowance(memory_bytes))
        return true;
    const bool limited = capacity_cgroup_bytes("/proc/self") == memory_bytes;
    return fail(err, "buffers of %zu MiB exceed two fifths of %s, %" PRIu64 " MiB; %s",
                (mapped_bytes >> 20) + (bytes >> 20),
                limited ? "the job's memory limit" : "the host's memory", memory_bytes >> 20,
                limited ? "ask the scheduler for more, or lower the size" : "lower the size");
}

static bool map_pages(struct buffer *buffer, size_t bytes, enum pages pages, struct err *err)
{
    const bool large =
        pages > PAGES_NORMAL || (pages == PAGES_AUTO && bytes >= HUGE_PAGE_BYTES / 8);
    const size_t align = large ? HUGE_PAGE_BYTES : (size_t)sysconf(_SC_PAGESIZE);
    const size_t slack = pages == PAGES_HUGE ? 0 : align;
    bytes = roundup(bytes, align);
    char *mapped =
        mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | (pages == PAGES_HUGE ? MAP_HUGETLB | HUGE_PAGE_FLAG : 0),
             -1, 0);
    if (mapped == MAP_FAILED && pages == PAGES_HUGE)
        return fail_unable(err,
                           "the host has not reserved %zu huge pages of 2 MiB; see vm.nr_hugepages",
                           bytes / HUGE_PAGE_BYTES);
    if (mapped == MAP_FAILED)
        return fail(err, "cannot map %s of buffers: %m", format_size(bytes).text);
    const size_t head = roundup((uintptr_t)mapped, align) - (uintptr_t)mapped;
    munmap(mapped, head);
    munmap(mapped + head + bytes, slack - head);
    *buffer = (struct buffer){mapped + head, bytes};
    mapped_bytes += bytes;
    madvise(buffer->base, bytes, pages == PAGES_NORMAL ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    return true;
}

/* Node numbers need not be dense. */
static int nth_node(size_t nth)
{
    for (int node = 0; node <= numa_max_node(); node++)
        if (numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)node) && nth-- == 0)
            return node;
    return -1;
}

static size_t slice_bytes(struct buffer buffer, const struct test *test)
{
    const size_t nodes =
        test->numa == NUMA_SLICED ? MAX(numa_bitmask_weight(numa_all_nodes_ptr), 1) : 1;
    const bool large = buffer.bytes % HUGE_PAGE_BYTES == 0 &&
                       (buffer.bytes >= nodes * HUGE_PAGE_BYTES || test->pages == PAGES_HUGE);
    const size_t page = large ? HUGE_PAGE_BYTES : (size_t)sysconf(_SC_PAGESIZE);
    return roundup(howmany(buffer.bytes, nodes), page);
}

/* The node on which the byte at `offset` belongs, or -1 for any. */
static int node_for(struct buffer buffer, size_t offset, const struct test *test,
                    const struct end *end)
{
    switch (test->numa) {
    case NUMA_NODE: return (int)test->node;
    case NUMA_MATRIX: return (int)end->device.memory_node.value;
    case NUMA_SLICED:
        return buffer_follows_threads(test) ? -1 : nth_node(offset / slice_bytes(buffer, test));
    default: return -1;
    }
}

/* libnuma's own helpers only print their failures. */
static bool bind_nodes(struct buffer buffer, const struct test *test, const struct end *end,
                       struct err *err)
{
    const size_t slice = slice_bytes(buffer, test);
    struct bitmask *one = numa_allocate_nodemask();
    bool ok = true;
    for (size_t offset = 0; ok && offset < buffer.bytes; offset += slice) {
        const int node = node_for(buffer, offset, test, end);
        const struct bitmask *nodes =
            node < 0 ? numa_all_nodes_ptr
                     : numa_bitmask_setbit(numa_bitmask_clearall(one), (unsigned)node);
        if (node >= 0 && !numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)node))
            ok = fail(err, "NUMA node %d is absent, or has no memory for this job", node);
        else if (mbind(buffer.base + offset, MIN(slice, buffer.bytes - offset),
                       node < 0 ? MPOL_INTERLEAVE : MPOL_BIND, nodes->maskp, nodes->size + 1,
                       0) != 0)
            ok = fail_unable(err, "cannot place memory on NUMA nodes: %m");
    }
    numa_bitmask_free(one);
    return ok;
}

static int nearest_node(void)
{
    const int own = numa_node_of_cpu(sched_getcpu());
    int best = nth_node(0);
    for (int node = 0; own >= 0 && node <= numa_max_node(); node++)
        if (numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)node) &&
            (node == own || numa_distance(own, node) < numa_distance(own, best)))
            best = node;
    return best;
}

bool buffer_bind_here(struct buffer part, const struct test *test, struct err *err)
{
    const size_t page = test->pages == PAGES_HUGE ? HUGE_PAGE_BYTES : (size_t)sysconf(_SC_PAGESIZE);
    const uintptr_t start = roundup((uintptr_t)part.base, page),
                    end = roundup((uintptr_t)part.base + part.bytes, page);
    struct bitmask *one = numa_bitmask_setbit(numa_allocate_nodemask(), (unsigned)nearest_node());
    const bool ok =
        mbind((void *)start, end - start, MPOL_BIND, one->maskp, one->size + 1, 0) == 0 ||
        fail_unable(err, "cannot place memory on NUMA nodes: %m");
    numa_bitmask_free(one);
    return ok;
}

bool buffer_map(struct buffer *buffer, size_t bytes, const struct test *test, const struct end *end,
                struct err *err)
{
    return memory_suffices(bytes, err) &&
           map_pages(buffer, MAX(bytes, 1), test ? test->pages : PAGES_AUTO, err) &&
           (!test || test->numa == NUMA_LOCAL || buffer_follows_threads(test) ||
            bind_nodes(*buffer, test, end, err));
}

void buffer_unmap(struct buffer *buffer)
{
    if (buffer->base)
        munmap(buffer->base, buffer->bytes);
    mapped_bytes -= buffer->bytes;
    *buffer = (struct buffer){};
}

static void inspect_pages(struct buffer buffer, struct end_details *details)
{
    FILE *smaps = fopen("/proc/self/smaps", "re");
    double resident = 0, transparent = 0, page = 0;
    bool ours = false;
    for (char line[512]; smaps && fgets(line, sizeof line, smaps);) {
        char *rest;
        const uintptr_t start = strtoull(line, &rest, 16);
        const double kib = strtod(line + strcspn(line, " "), nullptr);
        if (*rest == '-')
            ours = start < (uintptr_t)buffer.base + buffer.bytes &&
                   strtoull(rest + 1, nullptr, 16) > (uintptr_t)buffer.base;
        else if (ours && strncmp(line, "Rss:", 4) == 0)
            resident += kib;
        else if (ours && strncmp(line, "AnonHugePages:", 14) == 0)
            transparent += kib;
        else if (ours && strncmp(line, "KernelPageSize:", 15) == 0)
            page = kib * 1024;
    }
    if (smaps)
        fclose(smaps);
    const bool reserved = page > (double)sysconf(_SC_PAGESIZE);
    if (page == 0)
        return;
    details->pages = intern(reserved                     ? "huge"
                            : transparent > resident / 2 ? "transparent"
                                                         : "normal");
    details->huge_share = reserved ? 1 : transparent / MAX(resident, 1);
}

/* -1 where the kernel will not say. */
static int node_of(char *address)
{
    int node;
    return get_mempolicy(&node, nullptr, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0 ? node : -1;
}

/* Samples lie at uneven places, so that they cannot fall into step with an interleaving. */
static bool inspect_nodes(struct buffer buffer, const struct test *test, const struct end *end,
                          struct end_details *details, struct err *err)
{
    uint64_t state = 1;
    for (size_t i = 0; i < NODE_SAMPLES; i++) {
        const size_t offset =
            (i * buffer.bytes + next_random(&state) % buffer.bytes) / NODE_SAMPLES;
        const int node = node_of(buffer.base + offset),
                  wanted = node_for(buffer, offset, test, end);
        if (node < 0)
            return fail_unable(err, "cannot tell on which NUMA node memory lies: %m");
        if (wanted >= 0 && node != wanted)
            return fail(err, "memory that should lie on NUMA node %d lies on %d", wanted, node);
        *PUSH(details->memory_nodes) = node;
    }
    return true;
}

bool buffer_inspect(struct buffer buffer, const struct test *test, const struct end *end,
                    struct end_details *details, struct err *err)
{
    const int node = node_of(buffer.base);
    if (node >= 0)
        details->memory_node = some(node);
    if (test->pages != PAGES_AUTO || buffer.bytes >= HUGE_PAGE_BYTES)
        inspect_pages(buffer, details);
    return test->numa == NUMA_LOCAL || inspect_nodes(buffer, test, end, details, err);
}
