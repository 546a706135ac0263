/* Engine uring. Cached blocks are queued without a system call, and one call submits them and
 * waits. A direct block goes at once: the kernel would hold a batch back from an idle device until
 * it had prepared all of it, and would merge neighbours into fewer requests than the row says. */
#include "config.h"
#include "io/blocks.h"

#ifdef HAVE_URING
#include "io/transfer.h"
#include "loop/solo.h"
#include "perf/base/alloc.h"

#include <errno.h>
#include <liburing.h>

/* What the kernel takes as one registered buffer, and the most that one request moves. */
#define PIECE_BYTES (1U << 30)
#define IDLE SIZE_MAX

#ifndef IORING_SETUP_COOP_TASKRUN
#define IORING_SETUP_COOP_TASKRUN (1U << 8)
#endif

struct uring {
    struct io_uring ring;
    bool open, registered;
    enum direction direction;
    uint64_t in_flight;
    size_t done[]; /* for each slot: the bytes of its block that have moved, or IDLE */
};

INLINE void queue(struct blocks_link *file, size_t slot)
{
    struct uring *uring = file->state;
    struct io_uring_sqe *request = io_uring_get_sqe(&uring->ring);
    const size_t done = uring->done[slot];
    static const int opcodes[2][2] = {{IORING_OP_READ, IORING_OP_WRITE},
                                      {IORING_OP_READ_FIXED, IORING_OP_WRITE_FIXED}};
    io_uring_prep_rw(opcodes[uring->registered][uring->direction], request, 0,
                     file->buffer.base + slot * file->link.payload.slot_bytes + done,
                     (unsigned)MIN(file->link.size - done, PIECE_BYTES),
                     file->offsets[slot] + done);
    request->flags = IOSQE_FIXED_FILE;
    request->user_data = slot;
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct blocks_link *file = blocks_of(link);
    struct uring *uring = file->state;
    const size_t slot = slot_number(file, at->offset);
    if (uring->done[slot] != IDLE)
        return POST_BUSY;
    blocks_take(file, at->offset, variant == WRITING);
    uring->done[slot] = 0;
    uring->in_flight++;
    queue(file, slot);
    /* If this fails, so does progress(), which submits it again. */
    if (link->test->direct && uring->in_flight < link->test->window)
        io_uring_submit(&uring->ring);
    return POST_QUEUED;
}

INLINE uint64_t in_flight(const struct link *link)
{
    return ((const struct uring *)((const struct blocks_link *)link)->state)->in_flight;
}

/* A short or interrupted request is queued again for the rest. */
static bool complete(struct blocks_link *file, size_t slot, int result)
{
    struct uring *uring = file->state;
    if (unlikely(result <= 0) && result != -EINTR && result != -EAGAIN) {
        errno = -result;
        return transfer_failed(uring->direction, result, file->offsets[slot] + uring->done[slot],
                               file->link.err);
    }
    if ((uring->done[slot] += (size_t)MAX(result, 0)) < file->link.size) {
        queue(file, slot);
    } else {
        uring->done[slot] = IDLE;
        uring->in_flight--;
    }
    return true;
}

INLINE bool progress(struct link *link, enum need need)
{
    struct blocks_link *file = blocks_of(link);
    struct io_uring *ring = &((struct uring *)file->state)->ring;
    struct io_uring_cqe *completion;
    unsigned head, seen = 0;
    errno = -io_uring_submit_and_wait(ring, 1);
    bool ok = errno <= 0 || errno == EINTR || fail(link->err, "io_uring failed: %m");
    io_uring_for_each_cqe(ring, head, completion)
    {
        ok = ok && complete(file, completion->user_data, completion->res);
        seen++;
    }
    io_uring_cq_advance(ring, seen);
    return ok;
}

static bool drain(struct link *link)
{
    while (in_flight(link) > 0)
        if (!progress(link, NEED_SEND))
            return false;
    return blocks_sync(blocks_of(link));
}

/* Registered buffers spare a direct request the pinning of its pages, but count as locked memory.
 */
static bool register_buffers(struct blocks_link *file)
{
    struct uring *uring = file->state;
    const struct test *test = file->link.test;
    if (test->given[KEY_registered] && !test->registered)
        return true;
    errno = file->buffer.bytes > PIECE_BYTES
                ? E2BIG
                : -io_uring_register_buffers(
                      &uring->ring, &(struct iovec){file->buffer.base, file->buffer.bytes}, 1);
    uring->registered = errno == 0;
    return uring->registered || !test->registered ||
           fail(file->link.err,
                "cannot register %s of buffers: %m; they may be at most 1 GiB, and within the "
                "memlock limit (`ulimit -l`)",
                format_size(file->buffer.bytes).text);
}

static bool uring_open(struct blocks_link *file)
{
    struct link *link = &file->link;
    struct uring *uring = file->state =
        xcalloc(1, sizeof *uring + link->payload.slots * sizeof *uring->done);
    uring->direction = link->test->op == OP_WRITE ? WRITING : READING;
    memset(uring->done, 0xff, link->payload.slots * sizeof *uring->done);
    /* Since Linux 5.19, completions can wait for our next call instead of interrupting us. */
    const unsigned window = (unsigned)link->test->window;
    if ((errno = -io_uring_queue_init(window, &uring->ring, IORING_SETUP_COOP_TASKRUN)) == EINVAL)
        errno = -io_uring_queue_init(window, &uring->ring, 0);
    if (errno == ENOMEM)
        return fail(link->err, "cannot set up io_uring: %m; raise the memlock limit (`ulimit -l`)");
    if (errno == EINVAL)
        return fail(link->err, "io_uring takes a window of at most 32,768");
    if (errno)
        return fail_unable(link->err, "io_uring is denied or absent here: %m");
    uring->open = true;
    if ((errno = -io_uring_register_files(&uring->ring, &file->fd, 1)) != 0)
        return fail(link->err, "io_uring cannot take the file: %m");
    const bool ok = register_buffers(file);
    link->details.registered = some(uring->registered);
    return ok;
}

static bool uring_run(struct link *link, struct burst *burst)
{
    return link->test->op == OP_WRITE ? run_burst(link, burst, WRITING)
                                      : run_burst(link, burst, READING);
}

/* The kernel frees a ring later, so its hold on the file and on locked memory is ended here. */
static void uring_close(struct blocks_link *file)
{
    struct uring *uring = file->state;
    if (uring->open) {
        io_uring_unregister_buffers(&uring->ring);
        io_uring_unregister_files(&uring->ring);
        io_uring_queue_exit(&uring->ring);
    }
    free(uring);
}

const struct io_engine uring_engine = {.open = uring_open, .run = uring_run, .close = uring_close};
#else
static bool uring_open(struct blocks_link *file)
{
    return fail_unable(file->link.err,
                       "this build has no io_uring; install liburing-dev and build again");
}

const struct io_engine uring_engine = {.open = uring_open};
#endif
