/* Op handoff: a shared file system as the link between two ranks. Each end writes its own two
 * files, one of messages and one of counts, and reads the other's. Every access opens and closes
 * its file, which is what makes a write visible to another NFS client. */
#include "io/file.h"
#include "io/filesystem.h"
#include "io/scratch.h"
#include "io/transfer.h"
#include "loop/loop.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

/* A stream's burst: the sender cannot know what has been read, so it never writes a slot twice. */
#define STREAM_BYTES (16 << 20)
#define STREAM_SLOTS_MAX 4096

enum kind { MESSAGES, COUNTS };

/* Each is written twice, so that a read that overlaps a write can be told from a whole one. */
struct turn_counts {
    uint64_t messages, signals;
};

struct handoff_link {
    struct link link;
    struct folder folder;
    struct buffer buffer;
    struct turn_counts sent, seen;
    uint64_t received;
    int read_flags;
    bool broken;
};

static struct handoff_link *handoff_of(struct link *link)
{
    return (struct handoff_link *)link;
}

/* Writes our own file, or reads the peer's. */
static bool access_file(struct handoff_link *handoff, enum direction direction, enum kind kind,
                        void *bytes, size_t size, uint64_t offset)
{
    struct link *link = &handoff->link;
    const bool initiators = link->initiator == (direction == WRITING);
    const int fd = folder_open(&handoff->folder, 2 * kind + initiators,
                               direction == WRITING ? O_WRONLY : handoff->read_flags, link->err);
    handoff->broken |= fd < 0 || !transfer(direction, fd, bytes, size, offset, link->err) ||
                       !scratch_close(fd, link->err);
    return !handoff->broken;
}

static bool publish_counts(struct handoff_link *handoff)
{
    struct turn_counts twice[] = {handoff->sent, handoff->sent};
    return access_file(handoff, WRITING, COUNTS, twice, sizeof twice, 0);
}

static void read_counts(struct handoff_link *handoff)
{
    struct turn_counts twice[2];
    if (access_file(handoff, READING, COUNTS, twice, sizeof twice, 0) &&
        twice[0].messages == twice[1].messages && twice[0].signals == twice[1].signals)
        handoff->seen = twice[0];
}

INLINE enum posted post(struct link *link, int variant, bool echo, const struct cursor *at)
{
    struct handoff_link *handoff = handoff_of(link);
    handoff->sent.messages++;
    return access_file(handoff, WRITING, MESSAGES, link->payload.out.base + at->offset, link->size,
                       at->offset) &&
                   publish_counts(handoff)
               ? POST_DONE
               : POST_FAILED;
}

INLINE bool arrived(struct link *link, int variant, const struct cursor *at)
{
    struct handoff_link *handoff = handoff_of(link);
    if (handoff->seen.messages == handoff->received)
        read_counts(handoff);
    if (handoff->seen.messages == handoff->received)
        return false;
    handoff->received++;
    return access_file(handoff, READING, MESSAGES, link->payload.in.base + at->offset, link->size,
                       at->offset);
}

INLINE uint64_t in_flight(const struct link *link)
{
    return 0;
}

INLINE bool progress(struct link *link, enum need need)
{
    sched_yield();
    return !handoff_of(link)->broken;
}

static bool drain(struct link *link)
{
    return true;
}

static bool notify(struct link *link)
{
    handoff_of(link)->sent.signals++;
    return publish_counts(handoff_of(link));
}

static bool notified(struct link *link, uint64_t count)
{
    read_counts(handoff_of(link));
    return handoff_of(link)->seen.signals >= count;
}

static bool make_files(struct handoff_link *handoff)
{
    struct link *link = &handoff->link;
    bool ok = scratch_has_room(link->test, link->payload.bytes, link->err) &&
              folder_make(&handoff->folder, link, false);
    for (unsigned number = 0; ok && number < 4; number++) {
        const int fd = folder_open(&handoff->folder, number, O_WRONLY | O_CREAT, link->err);
        ok = fd >= 0 &&
             transfer(WRITING, fd, (struct turn_counts[2]){{0}}, 2 * sizeof(struct turn_counts), 0,
                      link->err) &&
             scratch_close(fd, link->err);
    }
    return ok;
}

static bool handoff_open(struct link *link, json_t *address)
{
    struct handoff_link *handoff = handoff_of(link);
    const bool stream = link->test->pattern == PATTERN_STREAM;
    payload_plan(&link->payload, link->test, link->size, link->initiator,
                 stream ? MIN(howmany(STREAM_BYTES, link->size), STREAM_SLOTS_MAX) : 1);
    if (stream)
        link->burst_max = link->payload.slots;
    link->details.dir = intern(scratch_dir(link->test));
    if (!buffer_map(&handoff->buffer, link->payload.bytes, link->test, link->end, link->err))
        return false;
    payload_place(&link->payload, handoff->buffer.base);
    link->buffer = handoff->buffer;
    return !link->initiator || make_files(handoff);
}

static bool handoff_connect(struct link *link, const json_t *address)
{
    struct handoff_link *handoff = handoff_of(link);
    if (!folder_join(&handoff->folder, link))
        return false;
    /* An NFS client keeps its cached pages while a file's size and times stay the same, and so
     * would never see a rewrite within one tick of the server's clock. NFS needs no alignment. */
    handoff->read_flags = O_RDONLY | (filesystem_of(handoff->folder.fd) == FS_NFS ? O_DIRECT : 0);
    return true;
}

static bool handoff_run(struct link *link, struct burst *burst)
{
    return run_burst(link, burst, 0);
}

static void handoff_close(struct link *link)
{
    folder_close(&handoff_of(link)->folder);
    buffer_unmap(&handoff_of(link)->buffer);
}

const struct backend handoff_backend = {
    .link_size = sizeof(struct handoff_link),
    .open = handoff_open,
    .connect = handoff_connect,
    .run = handoff_run,
    .close = handoff_close,
};
