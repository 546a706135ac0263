#include "support.h"

#include "mem/sum.h"
#include "mem/summand.h"

#define LONGEST 300000

/* The floats around the array are NaN, so a kernel that strays shows. */
Test(sum, every_kernel_on_odd_lengths_and_unaligned_starts)
{
    static float room[LONGEST + 64];
    uint64_t seed = 2;
    int kernels = 0;
    for (enum kernel kernel = KERNEL_AUTO + 1; kernel < KERNEL_WARP; kernel++) {
        sum_function *sum = sum_find(kernel);
        kernels += sum != NULL;
        for (size_t run = 0; sum && run < 330; run++) {
            const size_t count = run < 300 ? run : next_random(&seed) % LONGEST;
            float *array = room + 1 + next_random(&seed) % 32;
            array[-1] = array[count] = NAN;
            double exact = summand_fill(array, 0, count, count + 1, SUMMAND_EXACT);
            cr_assert_eq(sum(array, count), exact, "%s of %zu", kernel_names[kernel], count);
            exact = summand_fill(array, 0, count, count + 1, SUMMAND_ROUNDING);
            cr_assert_leq(fabs(sum(array, count) - exact), exact * sum_bound(kernel, count));
        }
    }
    cr_expect_geq(kernels, 6);
}

Test(sum, one_skipped_element_is_an_error)
{
    static float array[LONGEST];
    struct err err;
    struct link link = {.err = &err};
    const double exact = summand_fill(array, 0, LONGEST, LONGEST, SUMMAND_EXACT);
    sum_function *sum = sum_find(sum_default());
    cr_expect(!summand_check(&link, SUMMAND_EXACT, sum(array, LONGEST - 1), exact, 0));
    cr_expect(!summand_check(&link, SUMMAND_ROUNDING, 1.001, 1, 1e-4));
    cr_expect(!summand_check(&link, SUMMAND_ROUNDING, NAN, 1, 1e-4));
}
