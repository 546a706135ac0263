/* Going on from a run that broke off. */
#pragma once

#include "perf/cli/side.h"
#include "perf/plan/plan.h"
#include "perf/report/reports.h"
#include "perf/report/stored.h"

/* Refuses a stored run of another spec or other options. `options` is the header's member. */
bool resume_check(const struct stored *stored, const struct spec *spec, const json_t *options,
                  struct err *err);

/* The stored run's hosts that this launch lacks, as a new object. NULL if this launch has a host
 * that the stored run did not. */
json_t *resume_absent_hosts(const struct stored *stored, const struct cluster *cluster,
                            struct err *err);

/* What the stored run has finished. */
struct progress {
    uint64_t *keys; /* of the cases of the first lap, in order */
    size_t count;
    int64_t laps; /* begun */
};

/* Adds every stored case to the reports, under this launch's rank numbers. */
bool resume_replay(struct stored *stored, struct side *side, struct reports *reports,
                   struct progress *progress, struct err *err);

/* The plan's cases that are still to run, in an array that the caller frees. */
struct planned *resume_remaining(const struct plan *plan, const struct progress *progress,
                                 size_t *count);
