#include "perf/judge/stats.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_values(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
}

double sorted_median(const double *values, size_t count)
{
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* Each end of the interval may miss 2.5% of the time over all looks: 1/64 at the first, which is
 * the least that six rounds allow, and half of what is left at each doubling. */
static double risk_at(size_t count)
{
    const int doublings = ilogb((double)count / ROUNDS_FOR_INTERVAL);
    return doublings == 0 ? 1.0 / 64 : ldexp(0.025 - 1.0 / 64, -doublings);
}

/* How many values at each end can be left out: the sign test, inverted. */
static size_t trim_for(size_t count)
{
    const double risk = risk_at(count) * (1 + 1e-9);
    double log_term = -(double)count * M_LN2;
    double tail = exp(log_term);
    for (size_t trim = 0;; trim++) {
        log_term += log((double)(count - trim) / (double)(trim + 1));
        tail += exp(log_term);
        if (tail > risk)
            return trim;
    }
}

struct estimate estimate_median(double *values, size_t count)
{
    sort_values(values, count);
    struct estimate estimate = {sorted_median(values, count), NAN, NAN};
    if (count >= ROUNDS_FOR_INTERVAL) {
        const size_t trim = trim_for(count);
        estimate.low = values[trim];
        estimate.high = values[count - 1 - trim];
    }
    return estimate;
}
