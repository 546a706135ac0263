#include "io/scratch.h"

#include "perf/base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

const char *scratch_default_dir(void)
{
    const char *dir = getenv("TMPDIR");
    return dir && *dir ? dir : "/var/tmp";
}

static int open_nameless(const char *dir)
{
    int fd = open(dir, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    /* NFS and some others lack O_TMPFILE. There, an empty file has a name for an instant. */
    char *path = xformat("%s/.perftest-XXXXXX", dir);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

int scratch_open(const char *dir, uint64_t bytes, struct err *err)
{
    struct statvfs space;
    const int fd = open_nameless(dir);
    if (fd < 0) {
        (void)fail_unable(err, "cannot make a file in %s: %m", dir);
        return -1;
    }
    if (fstatvfs(fd, &space) == 0 && space.f_blocks && space.f_bavail * space.f_frsize < bytes) {
        (void)fail_unable(err, "%s has %" PRIu64 " bytes free, and the file needs %" PRIu64, dir,
                          (uint64_t)space.f_bavail * space.f_frsize, bytes);
        close(fd);
        return -1;
    }
    return fd;
}

bool read_fully(int fd, void *buffer, size_t size, uint64_t offset, struct err *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return fail(err, "the file ends early, at offset %" PRIu64, offset + done);
        if (got < 0 && errno != EINTR)
            return fail(err, "cannot read at offset %" PRIu64 ": %m", offset + done);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool write_fully(int fd, const void *buffer, size_t size, uint64_t offset, struct err *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(fd, (const char *)buffer + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return fail(err, "cannot write at offset %" PRIu64 ": %m", offset + done);
        done += (size_t)MAX(put, 0);
    }
    return true;
}
