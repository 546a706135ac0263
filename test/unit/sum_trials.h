/* The trials of a sum kernel. They need no Criterion, so that test/ports can run them too. */
#pragma once

#include "mem/sum.h"
#include "mem/summand.h"
#include "perf/base/random.h"

#include <math.h>

#define LONGEST 300000

/* Tries odd lengths at unaligned starts, and returns the first length that came out wrong, or -1.
 * The floats around the array are NaN, so a kernel that strays shows. */
static inline long first_wrong_length(enum kernel kernel)
{
    static float room[LONGEST + 64];
    sum_function *sum = sum_find(kernel);
    uint64_t seed = 2;
    for (size_t run = 0; run < 330; run++) {
        const size_t count = run < 300 ? run : next_random(&seed) % LONGEST;
        float *array = room + 1 + next_random(&seed) % 32;
        array[-1] = array[count] = NAN;
        double exact = summand_fill(array, 0, count, count + 1, SUMMAND_EXACT);
        if (sum(array, count) != exact)
            return (long)count;
        exact = summand_fill(array, 0, count, count + 1, SUMMAND_ROUNDING);
        if (!(fabs(sum(array, count) - exact) <= exact * sum_bound(kernel, count)))
            return (long)count;
    }
    return -1;
}
