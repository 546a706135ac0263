/* Which CPU each end runs on. */
#pragma once

#include "perf/plan/cluster.h"

/* The CPUs given out to ends that run at the same time. Start from zeroes. */
struct placement {
    struct seat {
        size_t machine;
        int cpu, core;
        bool polls;
    } * seats;
    size_t count;
};

/* Picks one of the rank's CPUs: a free one before a shared one, then one local to the device, then
 * one on an idle core. An end that polls shares with no other; if it would have to, returns -1. */
int place_end(struct placement *placement, const struct cluster *cluster, int rank,
              const json_t *device, const struct test *test);

/* How many CPUs the end can choose from. */
size_t place_cpu_count(const struct cluster *cluster, int rank, const json_t *device,
                       const struct test *test);

/* True too where the device has no known place. */
bool cpu_is_local(const json_t *device, int cpu);
