#include "io/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool cache_count_resident(char *map, uint64_t bytes, uint64_t *pages)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char resident[4096];
    *pages = 0;
    for (uint64_t done = 0; done < bytes; done += sizeof resident * page) {
        const size_t part = MIN(bytes - done, sizeof resident * page);
        if (mincore(map + done, part, resident) != 0)
            return false;
        for (size_t i = 0; i < howmany(part, page); i++)
            *pages += resident[i] & 1;
    }
    return true;
}

/* The kernel calls every page of another's read-only file resident. There, the proof is left to
 * cache_was_missed(). */
static bool count_resident(int fd, uint64_t bytes, uint64_t *pages, struct err *err)
{
    struct stat file;
    *pages = 0;
    if (fstat(fd, &file) == 0 && file.st_uid != geteuid())
        return true;
    char *map = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    const bool ok = (map != MAP_FAILED && cache_count_resident(map, bytes, pages)) ||
                    fail_unable(err, "cannot tell whether the file is cached: %m");
    if (map != MAP_FAILED)
        munmap(map, bytes);
    return ok;
}

bool cache_evict(int fd, uint64_t bytes, struct err *err)
{
    uint64_t pages = 0;
    /* A page that readahead is still filling survives one attempt. */
    for (int attempt = 0; attempt < 5; attempt++) {
        if ((fdatasync(fd) != 0 && errno != EINVAL && errno != EROFS) ||
            (errno = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED)) != 0)
            return fail(err, "cannot evict the file: %m");
        if (!count_resident(fd, bytes, &pages, err))
            return false;
        if (pages == 0)
            return true;
        usleep(1000 << attempt);
    }
    return fail_unable(err, "the file stays in memory, as on tmpfs or when another program maps "
                            "it, so it cannot be made cold");
}

uint64_t cache_fetched_bytes(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock * 512;
}

bool cache_was_missed(uint64_t before, uint64_t bytes, struct err *err)
{
    return cache_fetched_bytes() - before >= bytes / 10 * 9 ||
           fail_unable(err, "the cold read ran warm: its data did not come from storage");
}
