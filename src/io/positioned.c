/* Engines pread, pwrite, preadv and pwritev. */
#include "io/blocks.h"
#include "io/transfer.h"
#include "loop/solo.h"
#include "perf/base/alloc.h"

#include <unistd.h>

enum variant { READ, WRITE, GENERAL };

static bool move_spans(struct blocks_link *file, enum direction direction, char *slot,
                       uint64_t offset)
{
    struct iovec *spans = file->state;
    const size_t size = file->link.size, count = howmany(size, file->span);
    for (size_t i = 0; i < count; i++)
        spans[i] = (struct iovec){slot + i * file->pitch, MIN(file->span, size - i * file->span)};
    if (file->link.test->engine >= ENGINE_PREADV)
        return transfer_spans(direction, file->fd, spans, count, offset, file->link.err);
    for (size_t i = 0; i < count; i++)
        if (!transfer(direction, file->fd, spans[i].iov_base, spans[i].iov_len,
                      offset + i * file->span, file->link.err))
            return false;
    return true;
}

/* A block in spans, or with a sync or an upload after it. */
static bool move_general(struct blocks_link *file, size_t slot_offset)
{
    const struct test *test = file->link.test;
    const bool writing = !op_is(test, OPS_READING);
    if (!move_spans(file, writing, file->buffer.base + slot_offset,
                    blocks_take(file, slot_offset, writing)))
        return false;
    if (file->twin.cuda)
        return twin_copy(&file->twin, slot_offset, file->link.size, true, file->link.err);
    return !op_is(test, OPS_FLUSHING) ||
           (test->op == OP_FSYNC ? fsync : fdatasync)(file->fd) == 0 ||
           fail(file->link.err, "cannot sync the file: %m");
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct blocks_link *file = blocks_of(link);
    const bool ok =
        variant == GENERAL
            ? move_general(file, at->offset)
            : transfer(variant == WRITE, file->fd, file->buffer.base + at->offset, link->size,
                       blocks_take(file, at->offset, variant == WRITE), link->err);
    return ok ? POST_DONE : POST_FAILED;
}

INLINE uint64_t in_flight(const struct link *link)
{
    return 0;
}

INLINE bool progress(struct link *link, enum need need)
{
    return true;
}

static bool drain(struct link *link)
{
    return blocks_sync(blocks_of(link));
}

static bool positioned_open(struct blocks_link *file)
{
    file->state = xcalloc(howmany(file->link.size, file->span), sizeof(struct iovec));
    return true;
}

static bool positioned_run(struct link *link, struct burst *burst)
{
    const struct test *test = link->test;
    if (test->span || test->engine >= ENGINE_PREADV || op_is(test, OPS_FLUSHING) ||
        blocks_of(link)->twin.cuda)
        return run_burst(link, burst, GENERAL);
    return test->op == OP_WRITE ? run_burst(link, burst, WRITE) : run_burst(link, burst, READ);
}

static void positioned_close(struct blocks_link *file)
{
    free(file->state);
}

const struct io_engine positioned_engine = {
    .open = positioned_open, .run = positioned_run, .close = positioned_close};
