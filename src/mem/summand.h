/* Arrays of floats whose exact sum is known, and the check of a kernel's answer. */
#pragma once

#include "loop/backend.h"

enum summand {
    /* Whole numbers around zero, so small that no order of addition rounds. Any error at all means
     * that the kernel skipped or repeated data, which a bound on rounding would be too wide to
     * show. */
    SUMMAND_EXACT,
    /* Fractions with all 24 bits in use, from 0 to 1. */
    SUMMAND_ROUNDING,
};

/* Fills elements `first` to `first + count` of an array of `total`, and returns their sum. */
double summand_fill(float *array, size_t first, size_t count, size_t total, enum summand kind);

/* `bound` is the greatest relative error that the kernel's rounding can cause. Notes the real one
 * in the link's details. */
bool summand_check(struct link *link, enum summand kind, double sum, double exact, double bound);

/* The bound for positive terms, none of which passes through more than `additions` roundings. */
static inline double rounding_bound(double additions, bool wide)
{
    return additions * (wide ? 0x1p-53 : 0x1p-24);
}
