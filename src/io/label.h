/* Data for timed writes. Making it anew for each block would be timed too, so a block is pattern
 * that was made beforehand, and each page of it starts with a label of where it belongs. */
#pragma once

#include "host/buffer.h"

#include <string.h>

#define LABEL_EVERY 4096

struct labelled {
    uint64_t seed;
    uint64_t position; /* in the pattern, of the block's first byte */
    uint64_t place;    /* differs for every block of a round, by at least the block's size */
};

static inline uint64_t label_of(struct labelled block, size_t within)
{
    return (block.place + within + block.seed) * UINT64_C(0x9e3779b97f4a7c15) >> 8 ^ block.seed
                                                                                         << 40;
}

/* `bytes` is the part of the block that starts `within` it. */
static inline void label_put(char *bytes, size_t size, size_t within, struct labelled block)
{
    for (size_t page = within / LABEL_EVERY * LABEL_EVERY; page < within + size;
         page += LABEL_EVERY) {
        const uint64_t label = label_of(block, page);
        if (page >= within && page + sizeof label <= within + size) {
            memcpy(bytes + (page - within), &label, sizeof label);
            continue;
        }
        for (size_t i = page < within ? within - page : 0;
             i < sizeof label && page + i < within + size; i++)
            bytes[page + i - within] = ((const char *)&label)[i];
    }
}

/* The index of the first wrong byte of such a part, or `size`. */
size_t label_mismatch(const char *bytes, size_t size, size_t within, struct labelled block);

/* Reads a block back from `offset` of a file, through `staging`, and checks it. */
bool label_check_file(int fd, uint64_t offset, size_t size, struct labelled block,
                      struct buffer staging, struct err *err);

bool wrong_file_data(uint64_t offset, struct err *err);
