#include "io/label.h"

#include "io/transfer.h"
#include "perf/base/pattern.h"

#include <inttypes.h>
#include <sys/param.h>

size_t label_mismatch(const char *bytes, size_t size, size_t within, struct labelled block)
{
    char expected[LABEL_EVERY];
    for (size_t done = 0; done < size; done += sizeof expected) {
        const size_t part = MIN(sizeof expected, size - done);
        pattern_fill(expected, part, block.seed, block.position + within + done);
        label_put(expected, part, within + done, block);
        const size_t good = bytes_mismatch(bytes + done, expected, part);
        if (good < part)
            return done + good;
    }
    return size;
}

bool wrong_file_data(uint64_t offset, struct err *err)
{
    return fail(err, "wrong data at offset %" PRIu64 " of the file", offset);
}

bool label_check_file(int fd, uint64_t offset, size_t size, struct labelled block,
                      struct buffer staging, struct err *err)
{
    for (size_t done = 0; done < size; done += staging.bytes) {
        const size_t part = MIN(size - done, staging.bytes);
        if (!transfer(READING, fd, staging.base, part, offset + done, err))
            return false;
        const size_t good = label_mismatch(staging.base, part, done, block);
        if (good < part)
            return wrong_file_data(offset + done + good, err);
    }
    return true;
}
