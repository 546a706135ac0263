/* UCX names a shared-memory file, fills it, and only then unlinks it. So that a worker which is
 * killed in between leaves nothing, this takes the place of the C library's shm_open(), and first
 * tells the supervisor the name. */
#include "perf/base/channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int shm_open(const char *name, int flags, mode_t mode)
{
    int (*const library)(const char *, int, mode_t) = dlsym(RTLD_NEXT, "shm_open");
    if (flags & O_EXCL) {
        const int taken = library(name, O_RDONLY, 0);
        if (taken >= 0)
            close(taken);
        else if (errno == ENOENT)
            (void)!write(SEGMENTS_FD, name, strlen(name) + 1);
    }
    return library(name, flags, mode);
}
