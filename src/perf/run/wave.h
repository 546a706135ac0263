/* One round of several cases at the same time: open, connect, run, rest, close. They pass through
 * each phase in step, but each has its own deadline, and a failure costs only the cases that share
 * a worker with it. */
#pragma once

#include "perf/plan/place.h"
#include "perf/run/fleet.h"
#include "perf/run/trial.h"

/* A trial's links, one for each thread at each end. */
struct flow {
    struct trial *trial;
    size_t parties[2];
    size_t first_links[2]; /* among those of the party */
    json_t *timings[2];
};

/* A rank's part in the wave. */
struct party {
    int rank;
    json_t *links;       /* what it is to open */
    struct trial *trial; /* any of those that it serves: they share a row, a size and a worker */
    json_t *reply;
    int64_t took_ns;
    bool failed;
};

/* Start from zeroes, and set the fleet. */
struct wave {
    struct fleet *fleet;
    struct placement placement;
    struct flow *flows;
    size_t flow_count;
    struct party *parties;
    size_t party_count;
};

/* Whether a trial's hosts are already at work in this wave. */
bool wave_has_hosts(const struct wave *wave, const struct trial *trial);

/* Returns false, and changes nothing, if the trial polls and there are no CPUs left for it. */
bool wave_add(struct wave *wave, struct trial *trial);

/* Adds one round to each trial, or stops it. Leaves the wave empty. Workers that were started in
 * another `generation` are replaced. */
void wave_run(struct wave *wave, uint64_t generation);
