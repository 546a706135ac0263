/* What one thread notes while it runs, and the timing that an end's threads make together. */
#pragma once

#include "loop/backend.h"

/* Time on the clock, over some bursts. */
struct span {
    int64_t start_ns;
    int64_t timed_ns, received_ns; /* as in struct timing */
    uint64_t count, peer_count;
};

struct notes {
    struct span whole;
    struct span *intervals;
    size_t interval_count;
    struct histogram *histogram;
    struct ints curve;
    uint64_t lump; /* the link's */
    int64_t round_trip_ns;
    int64_t busy_ns, wall_ns;      /* CPU time and real time, around the bursts */
    int64_t waited_ns, elapsed_ns; /* for a CPU, and in all, from the first burst to the last */
    int first_cpu, last_cpu;
};

void span_add(struct span *span, const struct burst *burst);

/* How long the calling thread has waited for a CPU so far. */
int64_t cpu_waited_ns(void);

/* Frees what the notes hold. */
struct timing timing_from(struct notes *notes, size_t threads);
