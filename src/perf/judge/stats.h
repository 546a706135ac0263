/* The median of a case's rounds, and its interval. docs/method.md gives the reasoning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fewer rounds give no interval at 95%. */
#define ROUNDS_FOR_INTERVAL 6

struct estimate {
    double value;
    double low, high; /* NaN when there is no interval */
};

void sort_values(double *values, size_t count);
double sorted_median(const double *values, size_t count);

/* Sorts `values`. The interval assumes only that they are independent. It holds the true median 95%
 * of the time even if it is looked at again each time that the count has doubled. */
struct estimate estimate_median(double *values, size_t count);
