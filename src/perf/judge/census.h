/* Every case of a run in a few bytes, grouped with the cases that do the same on other hosts. */
#pragma once

#include "perf/judge/verdict.h"

struct sample {
    uint32_t number; /* of its record in the run */
    int32_t ranks[2];
    uint32_t hosts[2];
    uint32_t peer_device;
    float value, best; /* NaN without a figure; `best` is the fast end of its interval */
    uint8_t verdict;
    bool retest;
    bool outlier;   /* too far from the fleet's median */
    bool explained; /* by a suspect that blame has named */
};

struct group {
    json_t *facts; /* the first record, with the path that was asked for */
    uint32_t device;
    bool within_host;
    bool both_ways; /* a slow direction would show at either end */
    bool pulled;    /* the data flows to the initiator */
    struct sample *samples;
    size_t count;
    double median, best, worst; /* set by census_rank() */
    double threshold;           /* past which a figure is an outlier; NaN for too few */
};

struct census {
    struct group *groups;
    size_t group_count;
    uint32_t records;
    json_t *group_numbers, *host_numbers, *device_numbers;
    json_t *host_names, *device_names; /* arrays, by number */
};

void census_start(struct census *census);
void census_free(struct census *census);

/* Takes the run's records in their order. Skips and totals of several flows are only counted. */
void census_add(struct census *census, const json_t *record);
/* Adds a retest to a group. */
void census_add_retest(struct census *census, size_t group, const json_t *record);

/* Sets each group's figures, and finds the outliers. Retests do not move the figures. */
void census_rank(struct census *census);

/* Why an outlier fails. */
void census_explain(const struct group *group, const struct sample *sample, struct err *why);

/* A new array that describes each group of more than one case. */
json_t *census_describe(const struct census *census);
