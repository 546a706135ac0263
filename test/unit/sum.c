#include "sum_trials.h"
#include "support.h"

Test(sum, every_kernel_on_odd_lengths_and_unaligned_starts)
{
    int kernels = 0;
    for (enum kernel kernel = KERNEL_AUTO + 1; kernel < KERNEL_WARP; kernel++) {
        if (!sum_find(kernel))
            continue;
        const long length = first_wrong_length(kernel);
        cr_expect_eq(length, -1, "%s of %ld", kernel_names[kernel], length);
        kernels++;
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
