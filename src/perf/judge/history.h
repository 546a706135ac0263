/* What several stored runs say about one case: the arithmetic of `compare` and `calibrate`. */
#pragma once

#include "perf/judge/slowdown.h"

/* With fewer degrees of freedom, the variation between runs counts as unknown. */
#define DEGREES_MIN 2

/* One case over the runs of one side, in log_cost(). Start from zeroes. */
struct series {
    struct moments runs;
    double within; /* the sum, over runs, of the variance of each one's median */
};

/* The record must have a value. */
void series_add(struct series *series, const json_t *record);

/* `known` is false if the runs are too few. The interval then covers only the variation within
 * them, and supports no verdict. */
struct estimate series_slowdown(const struct series *old, const struct series *new,
                                const struct gate *gate, bool *known);

/* In log_cost(), from the series' mean. */
struct margin {
    double limit;  /* that an unchanged run stays within */
    double caught; /* the slowdown that goes past that limit 19 times in 20 */
};

/* `slow_round` is the log_cost() of a round that is slow, but no rarity. */
struct margin series_margin(const struct series *series, double slow_round, size_t cases);
