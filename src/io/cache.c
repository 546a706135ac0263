#include "io/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

static bool count_resident(int fd, uint64_t bytes, uint64_t *pages, struct err *err)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char resident[4096];
    char *map = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    bool ok = map != MAP_FAILED;
    *pages = 0;
    for (uint64_t done = 0; ok && done < bytes; done += sizeof resident * page) {
        const size_t part = MIN(bytes - done, sizeof resident * page);
        ok = mincore(map + done, part, resident) == 0;
        for (size_t i = 0; ok && i < howmany(part, page); i++)
            *pages += resident[i] & 1;
    }
    if (!ok)
        (void)fail_unable(err, "cannot tell whether the file is cached: %m");
    if (map != MAP_FAILED)
        munmap(map, bytes);
    return ok;
}

bool cache_evict(int fd, uint64_t bytes, struct err *err)
{
    uint64_t pages = 0;
    /* A page that readahead is still filling survives one attempt. */
    for (int attempt = 0; attempt < 5; attempt++) {
        if (fdatasync(fd) != 0 || (errno = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED)) != 0)
            return fail(err, "cannot evict the file: %m");
        if (!count_resident(fd, bytes, &pages, err))
            return false;
        if (pages == 0)
            return true;
        usleep(1000 << attempt);
    }
    return fail_unable(err, "the file stays in memory, as on tmpfs, so it cannot be made cold");
}

uint64_t cache_fetched_bytes(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}
