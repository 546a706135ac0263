/* Making or finding the file of a row, and each thread's slice and buffers. */
#include "io/blocks.h"
#include "io/shelf.h"
#include "io/transfer.h"
#include "perf/base/alloc.h"
#include "perf/base/pattern.h"
#include "perf/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_FILE_BYTES (16 << 20)
#define PAGE 4096
#define LINE 64
/* Written blocks differ over this much, which is more than any file system compresses at once. */
#define WRITE_RING_BYTES (1 << 20)
/* With `verify: full`, the clock stops for a check each time this much has been read. */
#define FULL_CHECK_BYTES (4 << 20)
#define SLOTS_MAX 4096
#define COMPUTE_BYTES (128 << 20)

/* How many threads, over all ranks, divide the region. */
static uint64_t parts_of(const struct link *link)
{
    return link->test->share == SHARE_FILE ? link->width : link->test->threads;
}

static uint64_t scratch_bytes(const struct link *link)
{
    const struct test *test = link->test;
    const uint64_t least = test->length ? test->length : link->size * parts_of(link);
    return test->file_size
               ? test->file_size
               : test->offset +
                     (test->op == OP_LOAD || test->length ? least : MAX(least, DEFAULT_FILE_BYTES));
}

/* A file for reading is synced, or the kernel would write it out during a timed read. Storage
 * starts on each part while the next is made. */
static bool fill_file(struct blocks_link *file)
{
    const struct test *test = file->link.test;
    const bool synced =
        op_is(test, OPS_READING) || test->share == SHARE_FILE || blocks_are_synced(test);
    for (uint64_t offset = 0; offset < file->file_bytes; offset += STAGING_BYTES) {
        const size_t part = MIN(file->file_bytes - offset, STAGING_BYTES);
        pattern_fill(file->staging.base, part, file->file_seed, offset);
        if (!transfer(WRITING, file->plain_fd, file->staging.base, part, offset, file->link.err))
            return scratch_unusable(test, file->link.err);
        if (synced)
            sync_file_range(file->plain_fd, (off_t)offset, (off_t)part, SYNC_FILE_RANGE_WRITE);
    }
    return !synced || fsync(file->plain_fd) == 0 ||
           fail(file->link.err, "cannot sync the file: %m");
}

static bool open_given(struct blocks_link *file)
{
    struct link *link = &file->link;
    const char *path = link->test->path;
    struct stat status;
    link->details.path = intern(path);
    if ((file->plain_fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
        fstat(file->plain_fd, &status) != 0)
        return fail(link->err, "cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return fail(link->err, "%s is neither a file nor a block device", path);
    fcntl(file->plain_fd, F_SETFL, 0);
    file->file_bytes = (uint64_t)MAX(lseek(file->plain_fd, 0, SEEK_END), 0);
    return true;
}

/* ZFS and btrfs do not log the writes to a file without a name, so its sync would do nothing. A
 * file server may not let such a file be opened again. */
static bool needs_name(const struct test *test)
{
    const enum filesystem filesystem = filesystem_at(scratch_dir(test));
    return test->share == SHARE_FILE || blocks_are_synced(test) ||
           (filesystem != FS_DISK && filesystem != FS_MEMORY && filesystem != FS_OTHER);
}

static bool write_file(struct blocks_link *file)
{
    struct link *link = &file->link;
    const struct test *test = link->test;
    const bool shared = test->share == SHARE_FILE, named = needs_name(test);
    const uint64_t files = shared ? 1 : link->width / test->threads;
    if (!scratch_has_room(test, file->file_bytes * files, link->err) ||
        (named && !folder_make(&file->folder, link, !shared)))
        return false;
    file->plain_fd = named ? folder_open(&file->folder, 0, O_RDWR | O_CREAT, link->err)
                           : scratch_open(test, link->err);
    return file->plain_fd >= 0 && fill_file(file);
}

static void drop_file(struct blocks_link *file)
{
    if (file->plain_fd >= 0)
        close(file->plain_fd);
    file->plain_fd = -1;
    folder_close(&file->folder);
}

/* A quota shows only when a write fails, and kept files may be what used it up. */
static bool take_or_write_file(struct blocks_link *file)
{
    struct shelved kept;
    if (shelf_take(file->link.test, file->file_bytes, &kept)) {
        file->plain_fd = kept.fd;
        file->folder = kept.folder;
        file->file_seed = kept.seed;
        return true;
    }
    if (write_file(file))
        return true;
    drop_file(file);
    return shelf_clear() && write_file(file);
}

/* Of a file for all ranks, the first rank makes it and the others join it when they connect. */
static bool make_file(struct blocks_link *file)
{
    struct link *link = &file->link;
    const bool shared = link->test->share == SHARE_FILE;
    file->file_bytes = scratch_bytes(link);
    file->file_seed = hash_text(shared ? 0 : link->index, link->token);
    link->details.dir = intern(scratch_dir(link->test));
    if (shelf_suits(link->test))
        return file->to_keep = take_or_write_file(file);
    return (shared && link->index > 0) || write_file(file);
}

static bool cut_slice(struct blocks_link *file, uint64_t file_bytes)
{
    struct link *link = &file->link;
    const struct test *test = link->test;
    const uint64_t rest = file_bytes - MIN(test->offset, file_bytes);
    const uint64_t length = test->op == OP_LOAD ? link->size : test->length ? test->length : rest;
    const bool past_end = length > rest || rest == 0;
    if (past_end || (file->blocks = length / link->size / parts_of(link)) == 0) {
        if (past_end)
            err_set(link->err,
                    "the region lies past the end of the file, which has %" PRIu64 " bytes",
                    file_bytes);
        else
            err_set(link->err, "the region, of %" PRIu64 " bytes, lacks a block for each thread",
                    length);
        link->err->unable = !test->path; /* a scratch file's size is not its directory's fault */
        return false;
    }
    file->start = test->offset + link->index % parts_of(link) * file->blocks * link->size;
    file->order_bits = test->access == ACCESS_RANDOM
                           ? 64 - (unsigned)__builtin_clzll(file->blocks) - powerof2(file->blocks)
                           : 0;
    link->details.file_size = (int64_t)file_bytes;
    link->details.region_size = (int64_t)(file->blocks * link->size * parts_of(link));
    return true;
}

static bool map_slots(struct blocks_link *file)
{
    struct link *link = &file->link;
    const struct test *test = link->test;
    struct payload *payload = &link->payload;
    const size_t align = test->direct ? PAGE : LINE;
    const bool reading = op_is(test, OPS_READING);
    file->kept = MIN(link->size, test->consumer == CONSUMER_COMPUTE    ? COMPUTE_BYTES
                                 : test->consumer == CONSUMER_RESIDENT ? PAGE
                                                                       : SIZE_MAX);
    file->span = test->span ? MIN(test->span, link->size) : file->kept;
    file->pitch = roundup(file->span, align) + (test->span ? align : 0);
    payload->slot_bytes = howmany(file->kept, file->span) * file->pitch;
    /* Direct blocks complete out of order, and a late one must not hold up those behind it. */
    const size_t in_flight = test->window * (test->direct && test->window > 1 ? 2 : 1);
    const size_t ring = !reading                      ? WRITE_RING_BYTES
                        : test->verify == VERIFY_FULL ? FULL_CHECK_BYTES
                                                      : 0;
    payload->slots =
        MAX(in_flight, MIN(ring / MAX(link->size, payload->slot_bytes / 2), SLOTS_MAX));
    /* A pass that starts afresh cannot stop for a check, so it must keep every block. */
    if (reading && test->verify == VERIFY_FULL && blocks_start_afresh(test))
        payload->slots = MAX(in_flight, file->blocks);
    file->offsets = xcalloc(payload->slots, sizeof *file->offsets);
    if (!buffer_map(&file->buffer, payload->slots * payload->slot_bytes, test, link->end,
                    link->err))
        return false;
    link->buffer = file->buffer;
    memset(file->buffer.base, 0, file->buffer.bytes);
    return test_memory(test) == MEMORY_HOST || twin_open(&file->twin, 0, file->buffer, link->err);
}

static void bound_bursts(struct blocks_link *file)
{
    struct link *link = &file->link;
    const struct test *test = link->test;
    const bool reading = op_is(test, OPS_READING);
    if (blocks_start_afresh(test))
        link->granule = file->blocks;
    /* A block may be neither read twice in a cold burst, nor written twice at once. */
    if (blocks_start_afresh(test) || passes_once(test) ||
        (!reading &&
         (test->verify == VERIFY_FULL || (test->window > 1 && file->blocks < link->payload.slots))))
        link->burst_max = file->blocks;
    link->checks_itself = !reading;
}

bool blocks_open(struct link *link, json_t *address)
{
    struct blocks_link *file = blocks_of(link), *first = blocks_of(link->first);
    const struct test *test = link->test;
    file->plain_fd = file->direct_fd = -1;
    if (!op_is(test, OPS_READING))
        link->details.includes_sync = some(blocks_are_synced(test));
    if (!buffer_map(&file->staging, STAGING_BYTES, nullptr, nullptr, link->err) ||
        (file == first && !(test->path ? open_given(file) : make_file(file))) ||
        !cut_slice(file, first->file_bytes) || !map_slots(file))
        return false;
    bound_bursts(file);
    return true;
}

/* Some file systems would quietly take a misaligned request through the cache. */
static bool open_direct(struct blocks_link *file)
{
    struct link *link = &file->link;
    const enum filesystem filesystem = filesystem_of(file->plain_fd);
    uint64_t align = filesystem == FS_LUSTRE || filesystem == FS_GPFS ? PAGE : 512;
#ifdef STATX_DIOALIGN
    struct statx status;
    if (statx(file->plain_fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
        status.stx_mask & STATX_DIOALIGN)
        align = MAX(align, status.stx_dio_offset_align);
#endif
    if (link->size % align || link->test->offset % align || file->span % align)
        return fail(link->err,
                    "misaligned direct I/O: size, span and offset must be multiples of %" PRIu64
                    " bytes here",
                    align);
    char *path = xformat("/proc/self/fd/%d", file->plain_fd);
    file->direct_fd =
        open(path, (op_is(link->test, OPS_READING) ? O_RDONLY : O_WRONLY) | O_DIRECT | O_CLOEXEC);
    free(path);
    return file->direct_fd >= 0 ||
           fail_unfit(link->test, link->err, "the file system does not allow direct I/O: %m");
}

bool blocks_connect(struct link *link, const json_t *address)
{
    struct blocks_link *file = blocks_of(link), *first = blocks_of(link->first);
    const struct test *test = link->test;
    if (file == first && file->plain_fd < 0 &&
        !(folder_join(&file->folder, link) &&
          (file->plain_fd = folder_open(&file->folder, 0, O_RDWR, link->err)) >= 0))
        return false;
    if (file == first && test->direct && !open_direct(file))
        return false;
    file->fd = test->direct ? first->direct_fd : first->plain_fd;
    /* Reads leave even the file's access time alone, where we own it. */
    fcntl(file->fd, F_SETFL, fcntl(file->fd, F_GETFL) | O_NOATIME);
    if (test->engine != ENGINE_MMAP)
        posix_fadvise(file->fd, 0, 0,
                      test->access == ACCESS_RANDOM ? POSIX_FADV_RANDOM : POSIX_FADV_SEQUENTIAL);
    file->engine = test->engine == ENGINE_MMAP    ? &mapped_engine
                   : test->engine == ENGINE_URING ? &uring_engine
                                                  : &positioned_engine;
    return !file->engine->open || file->engine->open(file);
}

void blocks_close(struct link *link)
{
    struct blocks_link *file = blocks_of(link);
    if (file->state)
        file->engine->close(file);
    if (file->direct_fd >= 0)
        close(file->direct_fd);
    if (file->to_keep)
        shelf_put((struct shelved){file->plain_fd, file->folder, file->file_bytes, file->file_seed,
                                   link->details.dir});
    else
        drop_file(file);
    twin_close(&file->twin);
    buffer_unmap(&file->buffer);
    buffer_unmap(&file->staging);
    free(file->offsets);
}
