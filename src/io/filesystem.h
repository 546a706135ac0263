/* What differs between file systems, for a row that must get past their caches. */
#pragma once

#include "perf/base/err.h"

enum filesystem {
    FS_OTHER,  /* nothing is known; the kernel may or may not count its reads */
    FS_DISK,   /* a local one, or a block device: the kernel counts what is read from storage */
    FS_MEMORY, /* has no storage */
    FS_NFS,    /* caches in the page cache; some kernels do not count its reads */
    FS_LUSTRE, /* likewise; it counts no direct read, and its own threads read ahead */
    FS_GPFS,   /* caches in its pagepool, which only direct I/O passes by */
    FS_ZFS,    /* caches in its ARC, even for direct reads, and counts a hit as a read */
};

enum filesystem filesystem_of(int fd);
enum filesystem filesystem_at(const char *path);

/* Gives GPFS the hint to drop a file from its pagepool. False where that needs a library that is
 * absent, or the hint is refused. */
bool gpfs_clear_cache(int fd);
