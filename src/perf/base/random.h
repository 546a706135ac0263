/* A seeded generator, for orders and samples that can be had again. Not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t next_random(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    for (int i = 0; i < 2; i++)
        mixed = (mixed ^ mixed >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return mixed ^ mixed >> 32;
}

/* Fills `order` with a permutation of 0 to count - 1. */
static inline void shuffle(size_t *order, size_t count, uint64_t *state)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = next_random(state) % (i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
