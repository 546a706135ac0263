/* One round of several cases at the same time: open, connect, run, rest, close. They pass through
 * each phase in step, but each has its own deadline, and a failure costs only its own case. */
#pragma once

#include "perf/plan/place.h"
#include "perf/run/fleet.h"
#include "perf/run/trial.h"

/* The links between two ranks, one for each thread at each end. */
struct flow {
    size_t parties[2];
    size_t first_links[2]; /* among those of the party */
};

/* A case's part in the wave. */
struct entrant {
    struct trial *trial;
    struct flow *flows;
    size_t first_party, party_end;
    bool failed;
    bool recorded; /* it has had its round */
};

/* A rank's part in the wave. It serves one entrant. */
struct party {
    int rank;
    size_t entrant;
    json_t *request; /* for the next phase */
    json_t *reply;
    int64_t took_ns;
    bool sound; /* its case failed, but its worker need not be replaced */
};

/* Start from zeroes, and set the fleet. */
struct wave {
    struct fleet *fleet;
    struct placement placement;
    struct entrant *entrants;
    size_t entrant_count;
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
