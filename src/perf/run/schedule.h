/* Runs cases: decides which gets the next round, and when each has had enough. */
#pragma once

#include "perf/judge/slowdown.h"
#include "perf/run/wave.h"

/* Side B of a comparison. The plan is side A. */
struct rival {
    const struct spec *spec; /* row for row as the plan's */
    const struct cluster *cluster;
    json_t *worker;
    struct gate gate;
};

struct schedule {
    struct fleet *fleet;
    const struct plan *plan;
    struct rules *rules;
    json_t *worker;
    const struct rival *rival; /* NULL but for `ab` */
    size_t concurrency;        /* the most cases at once */
    int64_t until_ns;          /* if not 0, no batch starts after this */
    uint64_t random;
    uint64_t generation;

    /* Called with each finished record. Returning false ends the run. */
    bool (*finished)(void *context, const struct planned *planned, json_t *record);
    /* Called before each round, with the record of its first case. */
    void (*starting)(void *context, const json_t *record);
    void *context;
};

/* Runs cases that are in the order of their waves. Returns false if the run broke off. */
bool schedule_run(struct schedule *schedule, const struct planned *cases, size_t count);

/* How long that should take if every case is decided at its first look. */
double schedule_expected_ns(const struct schedule *schedule, const struct planned *cases,
                            size_t count);
