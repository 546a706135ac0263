/* A test: one row of a spec, with every key parsed and every default filled in. */
#pragma once

#include "perf/base/json.h"
#include "perf/base/units.h"

#define BIT(n) (1U << (n))
#define THREADS_MAX 1024
#define THREADS_ALL 0
/* In bytes per second: what one TCP connection, on one CPU, can be asked for. */
#define CONNECTION_RATE (25e9 / 8)
#define STREAMS_MAX 128
#define PATHS_MAX 256
#define PATHS_COVER 0

/* The names of these enums' values are in fields.c. */
enum op {
    OP_SEND, /* of the transports that have no `op` key */
    OP_AM,
    OP_PUT,
    OP_GET,
    OP_ADD,
    OP_FADD,
    OP_SWAP,
    OP_CSWAP,
    OP_TAG,
    OP_STREAM,
    OP_BARRIER,
    OP_BCAST,
    OP_ALLREDUCE,
    OP_ALLGATHER,
    OP_REDUCE_SCATTER,
    OP_ALLTOALL,
    OP_READ, /* this and all below are of files, memory and GPUs */
    OP_WRITE,
    OP_LOAD,
    OP_FSYNC,
    OP_FDATASYNC,
    OP_HANDOFF,
    OP_SUM,
    OP_COPY,
    OP_CHASE,
    OP_UPLOAD,
    OP_DOWNLOAD,
    OP_COUNT,
};
#define OPS_ATOMIC (BIT(OP_ADD) | BIT(OP_FADD) | BIT(OP_SWAP) | BIT(OP_CSWAP))
/* The receiver takes part in each message. */
#define OPS_TWO_SIDED (BIT(OP_SEND) | BIT(OP_AM) | BIT(OP_TAG) | BIT(OP_STREAM) | BIT(OP_HANDOFF))
/* Each one brings an answer back, so its completion proves its delivery. */
#define OPS_FETCHING (BIT(OP_GET) | BIT(OP_FADD) | BIT(OP_SWAP) | BIT(OP_CSWAP))
#define OPS_VERBS (BIT(OP_SEND) | BIT(OP_PUT) | BIT(OP_GET) | BIT(OP_FADD) | BIT(OP_CSWAP))
#define OPS_UCT (BIT(OP_AM) | BIT(OP_PUT) | BIT(OP_GET) | OPS_ATOMIC)
#define OPS_UCP (OPS_UCT | BIT(OP_TAG) | BIT(OP_STREAM))
#define OPS_COLLECTIVE (BIT(OP_ALLTOALL + 1) - BIT(OP_BARRIER))
#define OPS_REDUCING (BIT(OP_ALLREDUCE) | BIT(OP_REDUCE_SCATTER))
#define OPS_MPI (BIT(OP_SEND) | BIT(OP_PUT) | BIT(OP_GET) | OPS_COLLECTIVE)

#define OPS_READING (BIT(OP_READ) | BIT(OP_LOAD))
#define OPS_FLUSHING (BIT(OP_FSYNC) | BIT(OP_FDATASYNC))
#define OPS_FILE (OPS_READING | OPS_FLUSHING | BIT(OP_WRITE) | BIT(OP_HANDOFF))
#define OPS_MEMORY (BIT(OP_SUM) | BIT(OP_WRITE) | BIT(OP_COPY) | BIT(OP_CHASE))
#define OPS_GPU (BIT(OP_SUM) | BIT(OP_UPLOAD) | BIT(OP_DOWNLOAD))
#define OPS_LOCAL (BIT(OP_COUNT) - BIT(OP_READ))

enum pattern { PATTERN_PINGPONG, PATTERN_STREAM };
enum metric {
    METRIC_LATENCY,
    METRIC_RATE,
    METRIC_BANDWIDTH,
    METRIC_P50,
    METRIC_P99,
    METRIC_P999,
    METRIC_MAX,
    METRIC_WORST_INTERVAL,
    METRIC_LOAD_TIME,
    METRIC_IMPACT,
    METRIC_BUSBW,
};
enum layout {
    LAYOUT_AUTO,
    LAYOUT_SHORT,
    LAYOUT_SHORTIOV,
    LAYOUT_BCOPY,
    LAYOUT_ZCOPY,
    LAYOUT_CONTIG,
    LAYOUT_IOV,
};
enum wait { WAIT_POLL, WAIT_SLEEP };
enum background { BACKGROUND_NONE, BACKGROUND_STREAM, BACKGROUND_INCAST, BACKGROUND_ALLTOALL };
enum verify { VERIFY_LAST, VERIFY_FULL };
enum rails { RAILS_EACH, RAILS_TOGETHER };
enum connect { CONNECT_AUTO, CONNECT_EP, CONNECT_IFACE };
enum thread_mode { THREAD_SINGLE, THREAD_SERIALIZED, THREAD_MULTI };
enum family { FAMILY_AUTO, FAMILY_IPV4, FAMILY_IPV6 };
enum engine {
    ENGINE_PREAD,
    ENGINE_PWRITE,
    ENGINE_PREADV,
    ENGINE_PWRITEV,
    ENGINE_MMAP,
    ENGINE_URING,
    ENGINE_REQUESTS
};
enum prefetch {
    PREFETCH_NONE,
    PREFETCH_TOUCH,
    PREFETCH_WILLNEED,
    PREFETCH_POPULATE,
    PREFETCH_PARALLEL,
    PREFETCH_HUGE
};
enum consumer { CONSUMER_COPY, CONSUMER_RESIDENT, CONSUMER_COMPUTE };
enum access { ACCESS_SEQUENTIAL, ACCESS_RANDOM };
enum share { SHARE_NONE, SHARE_DIRECTORY, SHARE_FILE };
enum memory { MEMORY_HOST, MEMORY_CUDA, MEMORY_OTHER };
enum pages { PAGES_AUTO, PAGES_NORMAL, PAGES_TRANSPARENT, PAGES_HUGE };
enum numa { NUMA_LOCAL, NUMA_NODE, NUMA_INTERLEAVED, NUMA_SLICED, NUMA_MATRIX };
enum cache { CACHE_CACHED, CACHE_COLD };

enum kernel {
#define KERNEL(id, name) KERNEL_##id,
#include "perf/spec/kernels.def"
#undef KERNEL
    KERNEL_COUNT
};

enum transport {
#define TRANSPORT(name, ...) TRANSPORT_##name,
#include "perf/spec/transports.def"
#undef TRANSPORT
    TRANSPORT_COUNT
};

/* What the planner and the scheduler need to know about a transport. */
enum trait {
    HAS_DEVICES = BIT(0),    /* its back end lists them */
    ON_UCX = BIT(1),         /* it runs on RDMA ports too, and heeds UCX's variables */
    CHOOSES_PATH = BIT(2),   /* it can pick its own transports and devices */
    ON_SOCKETS = BIT(3),     /* it runs on interfaces alone, and the kernel keeps its window */
    ON_EACH_DEVICE = BIT(4), /* with one end, a row runs on each device of a host */
    SLICES_ARRAY = BIT(5),   /* threads share one message, and a device is a pair of NUMA nodes */
    ON_MPI = BIT(9),         /* it runs in MPI workers, on interfaces and RDMA ports */
    ON_VERBS = BIT(10),      /* it runs on RDMA ports alone */
};

struct transport_info {
    unsigned ends;
    unsigned ops;
    unsigned traits;
    const char *help;
};

enum key {
#define FIELD(key, ...) KEY_##key,
#include "perf/spec/fields.def"
#undef FIELD
    KEY_COUNT
};

/* What each kind of field is stored as. Text and maps are borrowed from the row's settings. */
#define TYPE_TEXT const char *
#define TYPE_GLOBS const char * /* with commas between them */
#define TYPE_CPUS const char *
#define TYPE_MAP json_t *
#define TYPE_CHOICE unsigned
#define TYPE_FLAG bool
#define TYPE_COUNT uint64_t
#define TYPE_SIZE uint64_t
#define TYPE_SIZES struct list
#define TYPE_DURATION int64_t /* nanoseconds */
#define TYPE_NUMBER double
#define TYPE_SHARE double
#define TYPE_THREADS uint64_t
#define TYPE_PATHS uint64_t
#define TYPE_LIMIT struct quantity

struct test {
#define FIELD(key, kind, ...) TYPE_##kind key;
#include "perf/spec/fields.def"
#undef FIELD
    unsigned ends;         /* ranks in one flow */
    bool given[KEY_COUNT]; /* by the user, as opposed to a default */
};

extern const struct transport_info transports[TRANSPORT_COUNT];
/* Each ends with nullptr. */
extern const char *const transport_names[],
    *const op_names[], *const pattern_names[],
                           *const metric_names[], *const layout_names[], *const wait_names[],
                                                                             *const kernel_names[],
                                                                                 *const key_names[];

extern const char *const background_names[];

/* Builds a test from `settings`, an object of texts by key, which must outlive it. On failure
 * `culprit` is the key at fault. */
bool test_parse(struct test *test, json_t *settings, enum key *culprit, struct err *err);

/* The row's memory type. Types that we know only by name make an error for the case alone. */
enum memory test_memory(const struct test *test);

static inline bool transport_is(enum transport transport, enum trait trait)
{
    return transports[transport].traits & trait;
}

static inline bool op_is(const struct test *test, unsigned ops)
{
    return ops & BIT(test->op);
}

/* Each member of a collective is a connection with one end. */
static inline bool is_collective(const struct test *test)
{
    return op_is(test, OPS_COLLECTIVE);
}

/* Whether the connections of a case make one flow together, rather than compete. */
static inline bool is_joint(const struct test *test)
{
    return is_collective(test) || test->all_ranks;
}

static inline enum dimension metric_dimension(enum metric metric)
{
    switch (metric) {
    case METRIC_RATE: return DIM_RATE;
    case METRIC_BANDWIDTH:
    case METRIC_BUSBW:
    case METRIC_WORST_INTERVAL: return DIM_BANDWIDTH;
    default: return DIM_TIME;
    }
}

/* What its figures and limits are written in. An impact is a ratio, which ranks as a time does. */
static inline enum dimension metric_unit(enum metric metric)
{
    return metric == METRIC_IMPACT ? DIM_RATIO : metric_dimension(metric);
}

/* The percentile of the time per message that a metric stands on, or 0 for the mean. */
static inline double metric_percentile(enum metric metric)
{
    switch (metric) {
    case METRIC_P50: return 50;
    case METRIC_P99: return 99;
    case METRIC_P999: return 99.9;
    case METRIC_MAX:
    case METRIC_WORST_INTERVAL: return 100;
    default: return 0;
    }
}

/* Whether a limit can bound a metric. One that was not given fits all. */
static inline bool limit_fits(struct quantity limit, enum metric metric)
{
    const enum dimension dimension = limit.dimension == DIM_LINK ? DIM_BANDWIDTH : limit.dimension;
    return dimension == DIM_NONE || dimension == metric_unit(metric);
}

/* Such rows share one array while they follow each other in a batch. */
static inline bool sums_kept_array(const struct test *test)
{
    return test->transport == TRANSPORT_memory && test->op == OP_SUM && test->threads == 1 &&
           test->numa == NUMA_LOCAL;
}

/* Whether a file row may take each block only once between two evictions or syncs: a second time
 * would meet the page cache. */
static inline bool passes_once(const struct test *test)
{
    return test->transport == TRANSPORT_file && !test->direct &&
           (test->cache == CACHE_COLD || test->sync);
}
