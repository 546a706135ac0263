/* A case while it is being measured: how many messages its next round gets, and what the rounds so
 * far have shown. trial.c finds the count. Workers report only times; figure.c makes figures. */
#pragma once

#include "perf/base/histogram.h"
#include "perf/judge/verdict.h"
#include "perf/plan/plan.h"

struct trial {
    const struct plan *plan;
    const struct planned *planned;
    const struct row *row; /* the planned one */
    json_t *worker;        /* which worker runs it, as in supervisor.h */
    json_t *record;

    int64_t spent_ns;
    bool stopped; /* by a skip or an error, which the record then holds */

    uint64_t count, granule;
    bool calibrated; /* until then, runs only find the count and are not recorded */
    int64_t round_trip_ns;
    struct histogram *histogram;
};

/* `worker` is borrowed; the row's own environment is added to a copy. */
void trial_start(struct trial *trial, const struct plan *plan, const struct planned *planned,
                 const json_t *worker);
void trial_free(struct trial *trial);

size_t trial_rounds(const struct trial *trial);
int64_t trial_remaining_ns(const struct trial *trial);
void trial_stop(struct trial *trial, enum verdict verdict, const char *reason);

/* The messages that each link gets in the next run. */
uint64_t trial_count(const struct trial *trial);

/* What one link of the end `side` is to do in the next run, as a new object. */
json_t *trial_order(const struct trial *trial, unsigned side);

/* A run's timings are, for each side, an array with one for each thread of each flow. A run counts
 * as a round only if its count was well founded and it came near the row's duration. */
bool trial_accepts(const struct trial *trial, json_t *const timings[2]);
void trial_take_run(struct trial *trial, json_t *const timings[2], bool recorded);

/* figure.c */

/* The time that a run took: that of its slowest flow. */
int64_t trial_span_ns(const struct trial *trial, const json_t *timings);
/* The end whose times go into the histogram. */
unsigned trial_sampled_side(const struct trial *trial);
void trial_record_round(struct trial *trial, json_t *const timings[2]);
/* Takes what a closed link says that it used. */
void trial_take_details(struct trial *trial, unsigned side, const json_t *details);
