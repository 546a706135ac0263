/* Names each sum kernel of this CPU, with its outcome. */
#include "../unit/sum_trials.h"

#include <stdio.h>

int main(void)
{
    for (enum kernel kernel = KERNEL_AUTO + 1; kernel < KERNEL_WARP; kernel++)
        if (sum_find(kernel))
            printf("%s %s\n", kernel_names[kernel],
                   first_wrong_length(kernel) < 0 ? "right" : "wrong");
    return 0;
}
