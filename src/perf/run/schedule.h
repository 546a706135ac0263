/* Runs a plan: decides which case gets the next round, and when each has had enough. */
#pragma once

#include "perf/run/wave.h"

struct schedule {
    struct fleet *fleet;
    const struct plan *plan;
    struct rules *rules;
    json_t *worker;
    uint64_t generation;

    /* Called with each finished record. Returning false ends the run. */
    bool (*finished)(void *context, json_t *record);
    /* Called before each round, with the record of its first case. */
    void (*starting)(void *context, const json_t *record);
    void *context;
};

/* Returns whether every case finished. */
bool schedule_run(struct schedule *schedule);
