#include "mem/summand.h"

#include <math.h>
#include <sys/param.h>

double summand_fill(float *array, size_t first, size_t count, size_t total, enum summand kind)
{
    /* A random walk of `total` such steps stays far below 2^24. */
    const int64_t amplitude = (int64_t)fmax(1, fmin(1000, 0x1p20 / sqrt((double)total)));
    const float scale = kind == SUMMAND_EXACT ? 1 : 0x1p-24F;
    int64_t sum = 0;
    for (size_t i = first; i < first + count; i++) {
        uint64_t mixed = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
        /* Never 0, so that no single element can be skipped unseen. */
        const int64_t step = (int64_t)((mixed >> 40) * (uint64_t)amplitude >> 24) + 1;
        const int64_t value = kind == SUMMAND_EXACT ? step - 2 * step * (int64_t)(mixed >> 39 & 1)
                                                    : (int64_t)(mixed >> 40 | 1);
        array[i] = (float)value * scale;
        sum += value;
    }
    return (double)sum * scale;
}

bool summand_check(struct link *link, enum summand kind, double sum, double exact, double bound)
{
    if (kind == SUMMAND_EXACT)
        return sum == exact ||
               fail(link->err, "wrong data: the kernel summed whole numbers to %.0f, not %.0f", sum,
                    exact);
    const double error = exact > 0 ? fabs(sum - exact) / exact : fabs(sum);
    if (!(error <= bound))
        return fail(link->err,
                    "wrong data: the sum's relative error is %.2g, and this kernel's bound is %.2g",
                    error, bound);
    link->details.relative_error = fmax(error, link->details.relative_error);
    link->details.error_bound = bound;
    return true;
}
