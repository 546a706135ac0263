/* The host's cache of one file. Nothing here touches any other file's. What cannot be proven, but
 * need not stop the row, goes into the link's details as "unproven". */
#pragma once

#include "io/filesystem.h"
#include "loop/backend.h"

/* What a cold read is later proven with. */
struct eviction {
    enum filesystem filesystem;
    bool seen_empty;        /* the page cache was seen to hold nothing of the file */
    uint64_t fetched_bytes; /* by this process, up to then */
};

/* Before a cold or direct burst: writes the file out and drops it from the cache. Fails if a read
 * could not be cold. */
bool cache_evict(struct link *link, int fd, uint64_t bytes, struct eviction *eviction);

/* After a cold burst: fails unless `bytes` came from storage since the eviction. */
bool cache_was_missed(struct link *link, const struct eviction *eviction, uint64_t bytes);

/* After a synced burst: drops the file from the cache, so that a part of it is read back from
 * storage. */
bool cache_evict_written(struct link *link, int fd, uint64_t offset, uint64_t bytes);

/* Counts the pages of a mapping that are in memory. */
bool cache_count_resident(char *map, uint64_t bytes, uint64_t *pages);
