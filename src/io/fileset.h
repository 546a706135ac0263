/* The files of a row that has many. Each is one labelled block, whose place is its number. */
#pragma once

#include "io/cache.h"
#include "io/file.h"
#include "io/label.h"
#include "io/scratch.h"

struct fileset {
    struct link *link;
    struct folder own;
    const struct folder *folder; /* the first thread's */
    uint64_t first, count;       /* this thread's files */
    uint64_t seed;               /* of what they hold, or are about to */
    struct eviction eviction;
    struct buffer staging;
};

/* `leader` is the set of the rank's first thread. For a read row, also writes the files. */
bool fileset_open(struct fileset *set, struct link *link, const struct fileset *leader);
void fileset_close(struct fileset *set);

/* Before a burst, which takes the files in order. A write row's data gets the burst's seed. */
bool fileset_prepare(struct fileset *set, const struct burst *burst);
/* After it: reads back what was written, or proves that a cold read was cold. */
bool fileset_verify(struct fileset *set, const struct burst *burst);

static inline struct labelled fileset_data(const struct fileset *set, uint64_t index)
{
    return (struct labelled){set->seed, 0, (set->first + index) * set->link->size};
}

/* Checks what was read from a file. */
bool fileset_check(const struct fileset *set, uint64_t index, const char *bytes);

/* The steps of moving a file, before scratch_close(). A write truncates, and syncs if the row says
 * so. */
int fileset_begin(const struct fileset *set, uint64_t index, struct err *err);
bool fileset_move(const struct fileset *set, int fd, char *bytes, struct err *err);
