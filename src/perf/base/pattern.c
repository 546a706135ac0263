#include "perf/base/pattern.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

/* Little-endian, so that hosts of either byte order agree. */
static inline uint64_t word_at(uint64_t seed, uint64_t index)
{
    const uint64_t mixed = (seed * UINT64_C(0xd1342543de82ef95) + index) * 0x9e3779b97f4a7c15;
    return htole64(mixed ^ mixed >> 29);
}

void pattern_fill(void *buffer, size_t size, uint64_t seed, uint64_t position)
{
    char *out = buffer;
    while (size > 0) {
        for (; position % 8 == 0 && size >= 8; out += 8, position += 8, size -= 8) {
            const uint64_t word = word_at(seed, position / 8);
            memcpy(out, &word, 8);
        }
        const uint64_t word = word_at(seed, position / 8);
        const size_t part = MIN(8 - position % 8, size);
        memcpy(out, (const char *)&word + position % 8, part);
        out += part;
        position += part;
        size -= part;
    }
}

size_t bytes_mismatch(const char *found, const char *expected, size_t size)
{
    if (memcmp(found, expected, size) == 0)
        return size;
    size_t good = 0;
    while (good < size && found[good] == expected[good])
        good++;
    return good;
}

size_t pattern_mismatch(const void *buffer, size_t size, uint64_t seed, uint64_t position)
{
    const char *found = buffer;
    char expected[4096];
    for (size_t done = 0; done < size; done += sizeof expected) {
        const size_t part = MIN(sizeof expected, size - done);
        pattern_fill(expected, part, seed, position + done);
        const size_t good = bytes_mismatch(found + done, expected, part);
        if (good < part)
            return done + good;
    }
    return size;
}
