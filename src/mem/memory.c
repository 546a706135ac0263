/* Rows on a host's memory. The threads share one array, a slice each, and a message is one pass
 * over it. For op chase, a message is one load. */
#include "host/capacity.h"
#include "host/helpers.h"
#include "loop/solo.h"
#include "mem/sum.h"
#include "mem/summand.h"
#include "perf/base/alloc.h"
#include "perf/base/pattern.h"
#include "perf/base/sysfs.h"
#include "perf/model/case.h"

#include <errno.h>
#include <numa.h>
#include <string.h>

#define LINE 64
#define COPY_SEED 0x6d656d

struct memory_link {
    struct link link;
    struct buffer whole, copy; /* the first thread's */
    char *array, *target;
    size_t offset, bytes; /* of this thread's slice */

    enum kernel kernel;
    sum_function *sum;
    enum summand summand;
    double result, exact;
    bool filled;                /* with SUMMAND_ROUNDING */
    unsigned char written, due; /* by the last write so far, and by the burst's last */
    void *position;             /* of the chase */
    size_t line;                /* where it began */
    int cpus[THREADS_MAX];
};

/* Of the array that was kept for the next case. */
static double kept_exact;

static struct memory_link *memory_of(struct link *link)
{
    return (struct memory_link *)link;
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct memory_link *memory = memory_of(link);
    char *slice = memory->array + memory->offset;
    if (variant == OP_SUM)
        memory->result = memory->sum((const float *)slice, memory->bytes / sizeof(float));
    else if (variant == OP_WRITE)
        memset(slice, ++memory->written, memory->bytes);
    else if (variant == OP_COPY)
        memcpy(memory->target + memory->offset, slice, memory->bytes);
    else
        memory->position = *(void **)memory->position;
    /* Every pass must be made, although only the last is looked at. */
    if (variant != OP_CHASE)
        __asm__ volatile("" : : : "memory");
    return POST_DONE;
}

SYNCHRONOUS

/* One cycle through all lines, in an order that no prefetcher follows: a linear congruential
 * generator of full period, which steps over the numbers past the end. */
static size_t next_line(size_t line, size_t lines)
{
    const size_t mask = lines > 1 ? SIZE_MAX >> __builtin_clzl(lines - 1) : 0;
    do
        line = (line * 0x2545f4914f6cdd1d + 0x9e3779b97f4a7c15) & mask;
    while (line >= lines);
    return line;
}

static void add_summand(struct memory_link *memory, size_t at, size_t bytes)
{
    static GMutex lock;
    const double sum =
        summand_fill((float *)memory->array, at / sizeof(float), bytes / sizeof(float),
                     memory->link.size / sizeof(float), memory->summand);
    g_mutex_lock(&lock);
    memory->exact += sum;
    g_mutex_unlock(&lock);
}

static int fill_part(void *context, size_t offset, size_t bytes)
{
    struct memory_link *memory = context;
    const size_t at = memory->offset + offset;
    char *slice = memory->array + memory->offset;
    switch (memory->link.test->op) {
    case OP_SUM: add_summand(memory, at, bytes); break;
    case OP_WRITE: memset(slice + offset, 0, bytes); break;
    case OP_COPY: pattern_fill(slice + offset, bytes, COPY_SEED, at); break;
    default:
        for (size_t line = offset / LINE; line < (offset + bytes) / LINE; line++)
            *(void **)(slice + line * LINE) = slice + next_line(line, memory->bytes / LINE) * LINE;
    }
    return 0;
}

static int clear_target(void *context, size_t offset, size_t bytes)
{
    const struct memory_link *memory = context;
    memset(memory->target + memory->offset + offset, 0, bytes);
    return 0;
}

static bool over_slice(struct memory_link *memory, part_function *work)
{
    return (errno = helpers_share_nearby(memory->bytes, work, memory)) == 0 ||
           fail(memory->link.err, "cannot start a thread: %m");
}

static bool fill_summand(struct memory_link *memory, enum summand summand)
{
    memory->summand = summand;
    memory->exact = 0;
    const bool ok = over_slice(memory, fill_part);
    memory->filled = ok && summand == SUMMAND_ROUNDING;
    return ok;
}

static bool fill_and_try(struct memory_link *memory)
{
    struct link *link = &memory->link;
    const float *slice = (const float *)(memory->array + memory->offset);
    memory->kernel = link->test->kernel == KERNEL_AUTO ? sum_default() : link->test->kernel;
    if (!(memory->sum = sum_find(memory->kernel)))
        return fail_unable(link->err, "this CPU lacks the instructions of kernel %s",
                           kernel_names[memory->kernel]);
    link->details.kernel = intern(kernel_names[memory->kernel]);
    if (!link->repeated &&
        !(fill_summand(memory, SUMMAND_EXACT) &&
          summand_check(link, SUMMAND_EXACT, memory->sum(slice, memory->bytes / sizeof(float)),
                        memory->exact, 0)))
        return false;
    return memory->filled || fill_summand(memory, SUMMAND_ROUNDING);
}

/* OpenMP runs its own threads, on the CPUs of ours. So the first link takes over every slice. */
static void hand_to_team(struct memory_link *memory)
{
    struct memory_link *first = memory_of(memory->link.first);
    first->cpus[memory->link.thread] = memory->link.cpu;
    if (memory == first)
        return;
    first->bytes += memory->bytes;
    first->exact += memory->exact;
    memory->bytes = 0;
}

static size_t slice_start(const struct link *link, size_t thread)
{
    return thread == link->test->threads ? link->size
                                         : link->size / link->test->threads * thread / LINE * LINE;
}

/* Slices that go to their threads' nodes must not share a huge page, so they lie this far apart. 0
 * where they touch, which OpenMP needs. */
static size_t slice_pitch(const struct link *link)
{
    const struct test *test = link->test;
    if (!buffer_follows_threads(test) || test->kernel == KERNEL_OPENMP)
        return 0;
    size_t longest = 1;
    for (size_t thread = 0; thread < test->threads; thread++)
        longest = MAX(longest, slice_start(link, thread + 1) - slice_start(link, thread));
    return roundup(longest, HUGE_PAGE_BYTES);
}

/* Returns the place in `whole` from which this thread's offset counts, or nullptr. */
static char *take_slice(struct memory_link *memory, struct buffer whole)
{
    const struct link *link = &memory->link;
    const size_t pitch = slice_pitch(link);
    const struct buffer part = {whole.base + (pitch ? pitch * link->thread : memory->offset),
                                pitch ? pitch : memory->bytes};
    if (buffer_follows_threads(link->test) && !buffer_bind_here(part, link->test, link->err))
        return nullptr;
    /* A page that was never written would read as lying on any node. */
    memset(part.base + memory->bytes, 0, part.bytes - memory->bytes);
    return part.base - memory->offset;
}

/* 0 for a row that keeps no array. Each round has a new worker, and so still new pages. */
static uint64_t array_key(const struct link *link)
{
    const struct test *test = link->test;
    return sums_kept_array(test) ? hash_mix(hash_mix(link->size, test->pages), (uint64_t)link->cpu)
                                 : 0;
}

static bool map_arrays(struct memory_link *memory)
{
    const struct link *link = &memory->link;
    const struct test *test = link->test;
    const size_t bytes = MAX(link->size, slice_pitch(link) * test->threads);
    if ((memory->filled = buffer_take(&memory->whole, array_key(link)))) {
        memory->exact = kept_exact;
        return true;
    }
    return memory_suffices(bytes * (test->op == OP_COPY ? 2 : 1), link->err) &&
           buffer_map(&memory->whole, bytes, test, link->end, link->err) &&
           (test->op != OP_COPY || buffer_map(&memory->copy, bytes, test, link->end, link->err));
}

/* Each link is opened on its own CPU, and so its slice is first touched there. */
static bool memory_open(struct link *link, json_t *address)
{
    struct memory_link *memory = memory_of(link), *first = memory_of(link->first);
    const struct test *test = link->test;
    if (memory == first && !map_arrays(memory))
        return false;
    link->payload.slots = 1;
    link->buffer = first->whole;
    memory->offset = slice_start(link, link->thread);
    memory->bytes = slice_start(link, link->thread + 1) - memory->offset;
    if (!(memory->array = take_slice(memory, first->whole)) ||
        (test->op == OP_COPY && !(memory->target = take_slice(memory, first->copy))))
        return false;
    if (test->op == OP_CHASE && memory->bytes < LINE)
        return fail_unable(link->err, "a chase needs at least %d bytes a thread", LINE);
    if (test->op == OP_CHASE)
        memory->position = memory->array + memory->offset;
    if (test->op != OP_SUM)
        return over_slice(memory, fill_part);
    if (test->kernel == KERNEL_OPENMP && !sum_start_team(&(int){link->cpu}, 1))
        return fail(link->err, "cannot pin OpenMP's threads");
    const bool ok = fill_and_try(memory);
    if (test->kernel == KERNEL_OPENMP)
        hand_to_team(memory);
    return ok;
}

static bool memory_prepare(struct link *link, const struct burst *burst)
{
    struct memory_link *memory = memory_of(link);
    memory->result = -1;
    /* Each burst's last write leaves another byte than the burst before did. */
    memory->written = (unsigned char)(++memory->due - burst->count);
    if (link->test->op == OP_COPY && !over_slice(memory, clear_target))
        return false;
    memory->line = memory->position
                       ? (size_t)((char *)memory->position - memory->array - memory->offset) / LINE
                       : 0;
    return memory->kernel != KERNEL_OPENMP || link->thread > 0 ||
           sum_start_team(memory->cpus, (unsigned)link->test->threads) ||
           fail(link->err, "cannot start and pin %u OpenMP threads", (unsigned)link->test->threads);
}

static bool memory_run(struct link *link, struct burst *burst)
{
    if (memory_of(link)->bytes == 0) {
        burst->start_ns = burst->end_ns = now_ns();
        return true;
    }
    switch (link->test->op) {
    case OP_SUM: return run_burst(link, burst, OP_SUM);
    case OP_WRITE: return run_burst(link, burst, OP_WRITE);
    case OP_COPY: return run_burst(link, burst, OP_COPY);
    default: return run_burst(link, burst, OP_CHASE);
    }
}

static int check_part(void *context, size_t offset, size_t bytes)
{
    const struct memory_link *memory = context;
    const size_t at = memory->offset + offset;
    const char *part = memory->array + at;
    const bool right = memory->target
                           ? pattern_mismatch(memory->target + at, bytes, COPY_SEED, at) == bytes
                           : *part == (char)memory->due && memcmp(part, part + 1, bytes - 1) == 0;
    return right ? 0 : EBADMSG;
}

static bool memory_verify(struct link *link, const struct burst *burst)
{
    struct memory_link *memory = memory_of(link);
    const char *slice = memory->array + memory->offset;
    bool right = true;
    if (memory->bytes == 0)
        return true;
    switch (link->test->op) {
    case OP_SUM:
        return summand_check(link, SUMMAND_ROUNDING, memory->result, memory->exact,
                             sum_bound(memory->kernel, memory->bytes / sizeof(float)));
    case OP_WRITE:
    case OP_COPY:
        errno = helpers_share_nearby(memory->bytes, check_part, memory);
        if (errno && errno != EBADMSG)
            return fail(link->err, "cannot start a thread: %m");
        right = errno == 0;
        break;
    default:
        for (uint64_t i = 0; i < burst->count % (memory->bytes / LINE); i++)
            memory->line = next_line(memory->line, memory->bytes / LINE);
        right = memory->position == slice + memory->line * LINE;
    }
    return right || fail(link->err, "wrong data in the slice at offset %zu", memory->offset);
}

static void memory_close(struct link *link)
{
    struct memory_link *memory = memory_of(link);
    if (memory->filled && array_key(link)) {
        kept_exact = memory->exact;
        buffer_keep(&memory->whole, array_key(link));
    }
    buffer_unmap(&memory->whole);
    buffer_unmap(&memory->copy);
}

static bool shares_a_cpu(const char *list, const cpu_set_t *allowed)
{
    cpu_set_t cpus;
    if (!parse_cpus(list, &cpus, &(struct err){}))
        return false;
    CPU_AND(&cpus, &cpus, allowed);
    return CPU_COUNT(&cpus) > 0;
}

/* The cells of the NUMA matrix: each node that has CPUs for the job, against each that has memory
 * for it. */
static bool memory_discover(struct device_list *devices, struct err *err)
{
    const cpu_set_t allowed = capacity_cpus();
    for (int node = 0; node <= numa_max_node(); node++) {
        const struct line cpus = sysfs_line("/sys/devices/system/node/node%d/cpulist", node);
        const bool usable = shares_a_cpu(cpus.text, &allowed);
        for (int other = 0; usable && other <= numa_max_node(); other++)
            if (numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)other))
                *PUSH(*devices) =
                    (struct device){intern_format("cpu%d-mem%d", node, other), DEVICE_NUMA,
                                    .local_cpus = intern(cpus.text), .memory_node = some(other)};
    }
    if (devices->count == 0)
        *PUSH(*devices) = (struct device){.absent = intern("the kernel shows no NUMA nodes")};
    return true;
}

const struct backend memory_backend = {
    .link_size = sizeof(struct memory_link),
    .discover = memory_discover,
    .open = memory_open,
    .prepare = memory_prepare,
    .run = memory_run,
    .verify = memory_verify,
    .close = memory_close,
};
