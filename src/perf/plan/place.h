/* Which CPU each end runs on. */
#pragma once

#include "perf/plan/cluster.h"

/* The CPUs given out to ends that run at the same time. Start from zeroes. */
struct placement {
    LIST_OF(struct seat {
        size_t machine, before; /* one more than the number of the machine's seat before this */
        int cpu, core;
        bool polls;
    })
    seats;
    size_t *last_seats; /* likewise, for each machine */
};

/* Picks one of the rank's CPUs: a free one before a shared one, then one local to the device, then
 * one on an idle core. An end that polls shares with no other; if it would have to, returns -1. */
int place_end(struct placement *placement, const struct cluster *cluster, int rank,
              const struct device *device, const struct test *test);
/* Takes back all but the first `count` seats. */
void placement_undo(struct placement *placement, size_t count);
void placement_free(struct placement *placement);

/* How many CPUs the end can choose from. */
size_t place_cpu_count(const struct cluster *cluster, int rank, const struct device *device,
                       const struct test *test);

/* True too where the device has no known place. */
bool cpu_is_local(const struct device *device, int cpu);
