/* Many files, with the row's threads as the work groups. A message opens, moves and closes one. */
#include "io/fileset.h"
#include "loop/solo.h"
#include "perf/base/pattern.h"

#include <sys/param.h>

struct many_link {
    struct link link;
    struct fileset set;
    struct buffer buffer;
};

static struct many_link *many_of(struct link *link)
{
    return (struct many_link *)link;
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct many_link *many = many_of(link);
    char *bytes = many->buffer.base + at->offset;
    if (link->test->op == OP_WRITE)
        label_put(bytes, link->size, 0, fileset_data(&many->set, at->index));
    const int fd = fileset_begin(&many->set, at->index, link->err);
    return fd >= 0 && fileset_move(&many->set, fd, bytes, link->err) && scratch_close(fd, link->err)
               ? POST_DONE
               : POST_FAILED;
}

SYNCHRONOUS

static bool many_open(struct link *link, json_t *address)
{
    struct many_link *many = many_of(link);
    const struct test *test = link->test;
    struct payload *payload = &link->payload;
    if (!fileset_open(&many->set, link, &many_of(link->first)->set))
        return false;
    link->checks_itself = true;
    payload->slot_bytes = roundup(link->size, 64);
    payload->slots = test->op == OP_READ && test->verify == VERIFY_FULL ? many->set.count : 1;
    if (!memory_suffices(test->threads * payload->slots * payload->slot_bytes, link->err) ||
        !buffer_map(&many->buffer, payload->slots * payload->slot_bytes, test, link->end,
                    link->err))
        return false;
    link->buffer = many->buffer;
    memset(many->buffer.base, 0, many->buffer.bytes);
    return true;
}

static bool many_prepare(struct link *link, const struct burst *burst)
{
    if (link->test->op == OP_WRITE)
        pattern_fill(many_of(link)->buffer.base, link->size, burst->seed, 0);
    return fileset_prepare(&many_of(link)->set, burst);
}

static bool many_run(struct link *link, struct burst *burst)
{
    return run_burst(link, burst, 0);
}

static bool many_verify(struct link *link, const struct burst *burst)
{
    struct many_link *many = many_of(link);
    const struct payload *payload = &link->payload;
    bool ok = fileset_verify(&many->set, burst);
    for (uint64_t i = burst->count - MIN(burst->count, payload->slots);
         ok && link->test->op == OP_READ && i < burst->count; i++)
        ok = fileset_check(&many->set, i,
                           many->buffer.base + i % payload->slots * payload->slot_bytes);
    return ok;
}

static void many_close(struct link *link)
{
    fileset_close(&many_of(link)->set);
    buffer_unmap(&many_of(link)->buffer);
}

const struct backend many_backend = {
    .link_size = sizeof(struct many_link),
    .open = many_open,
    .prepare = many_prepare,
    .run = many_run,
    .verify = many_verify,
    .close = many_close,
};
