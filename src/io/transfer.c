#include "io/transfer.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

bool transfer_failed(enum direction direction, int64_t result, uint64_t offset, struct err *err)
{
    if (result == 0)
        return fail(err, "the file ends early, at offset %" PRIu64, offset);
    return fail(err, "cannot %s at offset %" PRIu64 ": %m", direction == READING ? "read" : "write",
                offset);
}

bool transfer(enum direction direction, int fd, void *buffer, size_t size, uint64_t offset,
              struct err *err)
{
    for (size_t done = 0; done < size;) {
        char *rest = (char *)buffer + done;
        const off_t at = (off_t)(offset + done);
        const ssize_t moved = direction == READING ? pread(fd, rest, size - done, at)
                                                   : pwrite(fd, rest, size - done, at);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return transfer_failed(direction, moved, offset + done, err);
    }
    return true;
}

/* The kernel cuts a call of over 0x7ffff000 bytes short, so that needs no case of its own. */
bool transfer_spans(enum direction direction, int fd, struct iovec *spans, size_t count,
                    uint64_t offset, struct err *err)
{
    for (size_t within = 0; count > 0;) {
        const struct iovec whole = *spans;
        const int batch = (int)MIN(count, IOV_MAX);
        *spans = (struct iovec){(char *)whole.iov_base + within, whole.iov_len - within};
        const ssize_t moved = direction == READING ? preadv(fd, spans, batch, (off_t)offset)
                                                   : pwritev(fd, spans, batch, (off_t)offset);
        *spans = whole;
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return transfer_failed(direction, moved, offset, err);
        offset += (uint64_t)MAX(moved, 0);
        for (within += (size_t)MAX(moved, 0); count > 0 && within >= spans->iov_len; count--)
            within -= spans++->iov_len;
    }
    return true;
}
