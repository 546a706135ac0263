/* pread and pwrite, in order, over a scratch file. Each message is one block of the file. */
#include "io/cache.h"
#include "io/scratch.h"
#include "mem/buffer.h"
#include "perf/base/alloc.h"
#include "perf/base/pattern.h"
#include "transports/solo.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FILE_BYTES (16 << 20)
#define STAGING_BYTES (1 << 20)
#define FILE_SEED 0x66696c65

enum variant { READ, WRITE };

struct file_link {
    struct link link;
    int fd;
    uint64_t bytes;
    struct buffer block, staging;
    uint64_t fetched_bytes; /* before this leg */
    bool unsynced;
};

static struct file_link *file_of(struct link *link)
{
    return (struct file_link *)link;
}

/* A write starts with its own offset, so that no two blocks are alike. */
static void label_block(char *block, size_t size, uint64_t offset, uint64_t seed)
{
    const uint64_t label = offset / size + seed;
    memcpy(block, &label, MIN(size, sizeof label));
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct file_link *file = file_of(link);
    char *block = file->block.base;
    if (variant == READ)
        return read_fully(file->fd, block, link->size, at->offset, link->err) ? POST_DONE
                                                                              : POST_FAILED;
    label_block(block, link->size, at->offset, link->payload.first_value);
    return write_fully(file->fd, block, link->size, at->offset, link->err) ? POST_DONE
                                                                           : POST_FAILED;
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
    struct file_link *file = file_of(link);
    const bool wanted = file->unsynced;
    file->unsynced = false;
    return !wanted || fdatasync(file->fd) == 0 || fail(link->err, "cannot sync the file: %m");
}

static bool fill_file(struct file_link *file)
{
    for (uint64_t offset = 0; offset < file->bytes; offset += STAGING_BYTES) {
        const size_t part = MIN(file->bytes - offset, STAGING_BYTES);
        pattern_fill(file->staging.base, part, FILE_SEED, offset);
        if (!write_fully(file->fd, file->staging.base, part, offset, file->link.err))
            return false;
    }
    return true;
}

static bool file_open(struct link *link, json_t *address)
{
    struct file_link *file = file_of(link);
    const struct test *test = link->test;
    const char *dir = test->dir ? test->dir : scratch_default_dir();
    const uint64_t wanted = test->file_size ? test->file_size : DEFAULT_FILE_BYTES;
    const uint64_t blocks = MAX(wanted / link->size, 1);
    file->bytes = blocks * link->size;
    link->payload.slot_bytes = link->size;
    link->payload.slots = link->granule = blocks;
    if (test->cache == CACHE_COLD)
        link->leg_max = blocks;
    json_object_set_new(link->details, "dir", new_text(dir));
    json_object_set_new(link->details, "file_size", json_integer((json_int_t)file->bytes));
    if (test->op == OP_WRITE)
        json_object_set_new(link->details, "includes_sync", json_boolean(test->sync));

    file->fd = scratch_open(dir, file->bytes, link->err);
    return file->fd >= 0 && buffer_map(&file->block, link->size, link->err) &&
           buffer_map(&file->staging, STAGING_BYTES, link->err) && fill_file(file);
}

static bool file_prepare(struct link *link, const struct leg *leg)
{
    struct file_link *file = file_of(link);
    pattern_fill(file->block.base, link->size, leg->seed, 0);
    link->payload.first_value = leg->seed;
    /* What was written before the clock starts must not be synced on the clock. */
    file->unsynced = link->test->sync;
    if (!drain(link) ||
        (link->test->cache == CACHE_COLD && !cache_evict(file->fd, file->bytes, link->err)))
        return false;
    file->unsynced = link->test->sync;
    file->fetched_bytes = cache_fetched_bytes();
    return true;
}

static bool file_run(struct link *link, struct leg *leg)
{
    return link->test->op == OP_READ ? run_leg(link, leg, READ) : run_leg(link, leg, WRITE);
}

static bool wrong_data(struct link *link, uint64_t offset)
{
    return fail(link->err, "wrong data at offset %" PRIu64 " of the file", offset);
}

static bool verify_read(struct file_link *file, const struct leg *leg)
{
    struct link *link = &file->link;
    const uint64_t offset = (leg->count - 1) % link->payload.slots * link->size;
    const size_t good = pattern_mismatch(file->block.base, link->size, FILE_SEED, offset);
    if (good < link->size)
        return wrong_data(link, offset + good);
    if (link->test->cache == CACHE_COLD &&
        cache_fetched_bytes() - file->fetched_bytes < leg->count * link->size / 2)
        return fail_unable(link->err, "the cold read ran warm: its data did not come from storage");
    return true;
}

static bool verify_written(struct file_link *file, const struct leg *leg)
{
    struct link *link = &file->link;
    const uint64_t written = MIN(leg->count, link->payload.slots) * link->size;
    for (uint64_t start = 0; start < written; start += STAGING_BYTES) {
        const size_t staged = MIN(written - start, STAGING_BYTES);
        if (!read_fully(file->fd, file->staging.base, staged, start, link->err))
            return false;
        for (size_t done = 0; done < staged;) {
            const size_t within = (start + done) % link->size;
            const size_t part = MIN(staged - done, link->size - within);
            const char *found = file->staging.base + done;
            label_block(file->block.base, link->size, start + done - within, leg->seed);
            if (memcmp(found, file->block.base + within, part) != 0) {
                size_t i = 0;
                while (found[i] == file->block.base[within + i])
                    i++;
                return wrong_data(link, start + done + i);
            }
            done += part;
        }
    }
    return true;
}

static bool file_verify(struct link *link, const struct leg *leg)
{
    return link->test->op == OP_READ ? verify_read(file_of(link), leg)
                                     : verify_written(file_of(link), leg);
}

static void file_close(struct link *link)
{
    struct file_link *file = file_of(link);
    if (file->fd >= 0)
        close(file->fd);
    buffer_unmap(&file->block);
    buffer_unmap(&file->staging);
}

const struct backend file_backend = {
    .link_size = sizeof(struct file_link),
    .open = file_open,
    .prepare = file_prepare,
    .run = file_run,
    .verify = file_verify,
    .close = file_close,
};
