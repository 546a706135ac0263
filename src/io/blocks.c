/* Before and after each burst on one file: eviction, and the check of the data. */
#include "io/blocks.h"

#include "io/transfer.h"
#include "perf/base/pattern.h"

#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

bool blocks_sync(struct blocks_link *file)
{
    const bool wanted = file->unsynced;
    file->unsynced = false;
    return !wanted || fdatasync(file->fd) == 0 || fail(file->link.err, "cannot sync the file: %m");
}

static size_t slots_used(const struct blocks_link *file, const struct burst *burst)
{
    return MIN(burst->count, file->link.payload.slots);
}

static char *span_at(const struct blocks_link *file, size_t slot, size_t within)
{
    return file->buffer.base + slot * file->link.payload.slot_bytes +
           within / file->span * file->pitch;
}

static bool warm_slice(struct blocks_link *file)
{
    const uint64_t end = file->start + file->blocks * file->link.size;
    for (uint64_t offset = file->start; !file->warm && offset < end; offset += STAGING_BYTES)
        if (!transfer(READING, blocks_of(file->link.first)->plain_fd, file->staging.base,
                      MIN(end - offset, STAGING_BYTES), offset, file->link.err))
            return false;
    return file->warm = true;
}

static bool blocks_prepare(struct link *link, const struct burst *burst)
{
    struct blocks_link *file = blocks_of(link);
    const struct test *test = link->test;
    const bool reading = op_is(test, OPS_READING);
    file->seed = burst->seed;
    file->burst_first = file->next = blocks_start_afresh(test) ? 0 : file->next;
    for (size_t slot = 0; !reading && slot < slots_used(file, burst); slot++)
        for (size_t within = 0; within < link->size; within += file->span)
            pattern_fill(span_at(file, slot, within), MIN(file->span, link->size - within),
                         burst->seed, slot * link->size + within);
    /* What was written before the clock starts must not be synced on the clock. */
    file->unsynced = blocks_are_synced(test);
    if (!blocks_sync(file))
        return false;
    file->unsynced = test->sync;
    /* A file that the row was given may never have been read. */
    if (reading && test->cache != CACHE_COLD && (test->path || test->share == SHARE_FILE))
        return warm_slice(file);
    return link->thread > 0 || (test->cache != CACHE_COLD && !test->direct) ||
           cache_evict(link, file->plain_fd, file->file_bytes, &file->eviction);
}

static bool blocks_run(struct link *link, struct burst *burst)
{
    return blocks_of(link)->engine->run(link, burst);
}

/* A scratch file's data is known. A given file's is what a plain read gives. */
static bool check_read(struct blocks_link *file, const char *bytes, size_t size, uint64_t offset)
{
    const struct blocks_link *first = blocks_of(file->link.first);
    size_t good = 0;
    if (!file->link.test->path)
        good = pattern_mismatch(bytes, size, first->file_seed, offset);
    for (size_t done = 0; file->link.test->path && good == done && done < size;
         done += STAGING_BYTES) {
        const size_t part = MIN(size - done, STAGING_BYTES);
        if (!transfer(READING, first->plain_fd, file->staging.base, part, offset + done,
                      file->link.err))
            return false;
        good += bytes_mismatch(bytes + done, file->staging.base, part);
    }
    return good == size || wrong_file_data(offset + good, file->link.err);
}

static bool verify_read(struct blocks_link *file, const struct burst *burst)
{
    struct link *link = &file->link;
    const uint64_t bytes = burst->count * link->size * link->test->threads;
    if (link->thread == 0 && link->test->cache == CACHE_COLD &&
        !cache_was_missed(link, &file->eviction,
                          link->test->share == SHARE_FILE ? bytes / 2 : bytes))
        return false;
    if (file->twin.cuda) {
        memset(file->buffer.base, 0, file->buffer.bytes);
        if (!twin_copy(&file->twin, 0, file->buffer.bytes, false, link->err))
            return false;
    }
    for (size_t slot = 0; slot < slots_used(file, burst); slot++)
        for (size_t within = 0; within < file->kept; within += file->span)
            if (!check_read(file, span_at(file, slot, within), MIN(file->span, file->kept - within),
                            file->offsets[slot] + link->size - file->kept + within))
                return false;
    return true;
}

/* Whichever thread comes first evicts for all, since the others' reads would undo the proof. */
static bool evict_written(struct blocks_link *file, const struct burst *burst)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct link *link = &file->link;
    struct blocks_link *first = blocks_of(link->first);
    pthread_mutex_lock(&lock);
    const bool ok = first->evicted_seed == burst->seed + 1 ||
                    cache_evict_written(link, first->plain_fd, first->start,
                                        file->blocks * link->size * link->test->threads);
    first->evicted_seed = burst->seed + 1;
    pthread_mutex_unlock(&lock);
    /* A whole slice comes back faster in order. And a later write to part of a page would have to
     * read the rest of it on the clock. */
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    file->warm = burst->count < file->blocks && (link->size | file->start) % page == 0;
    return ok && warm_slice(file);
}

/* Reads back the last write to each block. */
static bool verify_written(struct blocks_link *file, const struct burst *burst)
{
    struct link *link = &file->link;
    if (blocks_are_synced(link->test) && !evict_written(file, burst))
        return false;
    for (uint64_t message = burst->count - MIN(burst->count, file->blocks); message < burst->count;
         message++) {
        const uint64_t offset = block_offset(file, (file->burst_first + message) % file->blocks);
        if (!label_check_file(blocks_of(link->first)->plain_fd, offset, link->size,
                              block_data(file, message % link->payload.slots, offset),
                              file->staging, link->err))
            return false;
    }
    return true;
}

static bool blocks_verify(struct link *link, const struct burst *burst)
{
    struct blocks_link *file = blocks_of(link);
    return (!file->engine->finish || file->engine->finish(file, burst)) &&
           (op_is(link->test, OPS_READING) ? verify_read(file, burst)
                                           : verify_written(file, burst));
}

static void blocks_release(struct link *link)
{
    struct blocks_link *file = blocks_of(link);
    if (file->engine->release)
        file->engine->release(file);
}

const struct backend blocks_backend = {
    .link_size = sizeof(struct blocks_link),
    .open = blocks_open,
    .connect = blocks_connect,
    .prepare = blocks_prepare,
    .run = blocks_run,
    .verify = blocks_verify,
    .release = blocks_release,
    .close = blocks_close,
};
