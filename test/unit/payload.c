#include "support.h"

#include "loop/payload.h"

/* Any one wrong bit is found at its offset, whatever the segments; so is data from another burst.
 */
Test(payload, finds_every_corruption)
{
    uint64_t seed = 6;
    for (int run = 0; run < 500; run++) {
        const size_t first = 1 + next_random(&seed) % 90, second = next_random(&seed) % 90,
                     size = first + second + 7;
        char *keys =
            xformat("transport: ucp, op: tag, metric: rate, layout: contig, recv_layout: iov, "
                    "iov: [%zu, %zu, 7], stride: %d, working_set: 2K",
                    first, second, run % 2 * 101);
        struct spec spec = one_row(keys);
        struct payload ends[2];
        struct err err;
        for (int i = 0; i < 2; i++) {
            payload_plan(&ends[i], &spec.rows->test, size, i == 0, 1);
            payload_place(&ends[i], xcalloc(ends[i].bytes, 1));
            payload_prepare(&ends[i], 3, 3, (uint64_t)run);
        }
        for (uint64_t message = 0; message < 3; message++)
            payload_keep(&ends[1], message, 0, ends[0].out.base + message * ends[0].slot_bytes,
                         size);
        cr_assert(payload_verify(&ends[1], (uint64_t)run, &err), "%s", err.text);
        cr_assert_not(payload_verify(&ends[1], (uint64_t)run + 1, &err));

        const size_t offset = next_random(&seed) % size;
        const char wrong = (char)(ends[0].out.base[offset] ^ 1 << run % 8);
        payload_keep(&ends[1], 0, offset, &wrong, 1);
        cr_assert_not(payload_verify(&ends[1], (uint64_t)run, &err));
        char *expected = xformat("offset %zu ", offset);
        expect_has(err.text, expected);
        free(expected);
        free(ends[0].memory);
        free(ends[1].memory);
        spec_free(&spec);
        free(keys);
    }
}

Test(payload, finds_a_lost_atomic)
{
    struct spec spec = one_row("transport: uct, op: add, metric: rate, size: 4");
    struct payload target;
    struct err err;
    payload_plan(&target, &spec.rows->test, 4, false, 1);
    payload_place(&target, xcalloc(target.bytes, 1));
    payload_prepare(&target, 10, 10, 7);
    payload_store(target.in.base, 4, target.first_value + 9);
    cr_expect_not(payload_verify(&target, 7, &err));
    payload_store(target.in.base, 4, target.first_value + 10);
    cr_expect(payload_verify(&target, 7, &err));
    free(target.memory);
    spec_free(&spec);
}
