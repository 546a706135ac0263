#include "io/scratch.h"

#include "io/filesystem.h"
#include "perf/base/alloc.h"
#include "perf/base/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

const char *scratch_dir(const struct test *test)
{
    const char *dir = test->dir ? test->dir : getenv("TMPDIR");
    return dir && *dir ? dir : "/var/tmp";
}

bool scratch_unusable(const struct test *test, struct err *err)
{
    err_append(err, "; name another with --dir");
    return fail_within(err, "cannot use the %s directory %s: ",
                       test->dir ? "scratch" : "default scratch", scratch_dir(test));
}

bool scratch_has_room(const struct test *test, uint64_t bytes, struct err *err)
{
    struct statvfs space;
    if (statvfs(scratch_dir(test), &space) != 0)
        return fail(err, "%m") || scratch_unusable(test, err);
    const uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    if (space.f_flag & ST_RDONLY)
        err_set(err, "it is read-only");
    else if (space.f_blocks && free_bytes < bytes)
        err_set(err, "it is too full, with %" PRIu64 " bytes free where the row needs %" PRIu64,
                free_bytes, bytes);
    else if (filesystem_at(scratch_dir(test)) == FS_MEMORY && !memory_suffices(bytes, err))
        err_prefix(err, "its files count as memory, and ");
    else
        return true;
    return scratch_unusable(test, err);
}

int scratch_open(const struct test *test, struct err *err)
{
    const char *dir = scratch_dir(test);
    int fd = open(dir, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EOPNOTSUPP) {
        /* Without O_TMPFILE, an empty file has a name for an instant. */
        char *path = xformat("%s/.perftest-XXXXXX", dir);
        fd = mkostemp(path, O_CLOEXEC);
        if (fd >= 0)
            unlink(path);
        free(path);
    }
    if (fd < 0) {
        err_set(err, "%m");
        scratch_unusable(test, err);
    }
    return fd;
}

/* The token is 128 random bits, so the name is nobody else's. The caller frees it. */
static char *folder_path(const struct link *link, bool own)
{
    return xformat("%s/.perftest-%s-%zu", scratch_dir(link->test), link->token,
                   own ? link->first->index : 0);
}

/* In a session of its own, it outlives the signals that end the worker's process group. On NFS, a
 * file that a peer still has open can outlast the first attempt. */
static bool start_janitor(struct folder *folder, struct err *err)
{
    static char script[] =
        "trap '' HUP INT TERM; read -r _; rm -rf -- \"$0\" || { sleep 2; rm -rf -- \"$0\"; }";
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(err, "cannot make a pipe: %m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addclose(&actions, WORKER_FD);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int error = posix_spawn(&folder->janitor, "/bin/sh", &actions, &attributes,
                                  (char *[]){"sh", "-c", script, folder->path, nullptr},
                                  (char *[]){"PATH=/usr/bin:/bin", nullptr});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    folder->lifeline = ends[1];
    if (error == 0)
        return true;
    close(ends[1]);
    folder->janitor = 0;
    errno = error;
    return fail(err, "cannot start /bin/sh: %m");
}

static bool enter(struct folder *folder, const char *path)
{
    folder->fd = open(path, O_DIRECTORY | O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    return folder->open = folder->fd >= 0;
}

bool folder_make(struct folder *folder, const struct link *link, bool own)
{
    folder->path = folder_path(link, own);
    return start_janitor(folder, link->err) &&
           ((mkdir(folder->path, 0700) == 0 && enter(folder, folder->path)) ||
            fail(link->err, "%m") || scratch_unusable(link->test, link->err));
}

bool folder_join(struct folder *folder, const struct link *link)
{
    char *path = folder_path(link, false);
    const bool ok =
        folder->open || enter(folder, path) ||
        fail_unfit(link->test, link->err,
                   "%s is not shared between the hosts (%m); name a shared one with --dir",
                   scratch_dir(link->test));
    free(path);
    return ok;
}

/* Returns false if something had killed it. */
static bool send_janitor(const struct folder *folder)
{
    int status = 0;
    close(folder->lifeline);
    waitpid(folder->janitor, &status, 0);
    return !WIFSIGNALED(status);
}

void folder_close(struct folder *folder)
{
    if (folder->open)
        close(folder->fd);
    if (folder->janitor && !send_janitor(folder) && start_janitor(folder, &(struct err){}))
        send_janitor(folder);
    free(folder->path);
    *folder = (struct folder){};
}

int folder_open(const struct folder *folder, uint64_t number, int flags, struct err *err)
{
    char name[24];
    snprintf(name, sizeof name, "%" PRIu64, number);
    const int fd = openat(folder->fd, name, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        err_set(err, "cannot open scratch file %s: %m", name);
    return fd;
}

bool scratch_close(int fd, struct err *err)
{
    return close(fd) == 0 || fail(err, "a write failed when its file was closed: %m");
}
