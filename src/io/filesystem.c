#include "io/filesystem.h"

#include <dlfcn.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define MAGIC_XFS 0x58465342
#define MAGIC_LUSTRE 0x0bd00bd0
#define MAGIC_GPFS 0x47504653
#define MAGIC_ZFS 0x2fc12fc1

#define GPFS_INTERFACE_VERSION 1
#define GPFS_CLEAR_FILE_CACHE 1004

static enum filesystem classify(const struct statfs *status)
{
    switch ((uint32_t)status->f_type) {
    case EXT4_SUPER_MAGIC:
    case MAGIC_XFS:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC: return FS_DISK;
    case TMPFS_MAGIC:
    case RAMFS_MAGIC: return FS_MEMORY;
    case NFS_SUPER_MAGIC: return FS_NFS;
    case MAGIC_LUSTRE: return FS_LUSTRE;
    case MAGIC_GPFS: return FS_GPFS;
    case MAGIC_ZFS: return FS_ZFS;
    default: return FS_OTHER;
    }
}

enum filesystem filesystem_of(int fd)
{
    struct stat file;
    struct statfs status;
    if (fstat(fd, &file) == 0 && S_ISBLK(file.st_mode))
        return FS_DISK;
    return fstatfs(fd, &status) == 0 ? classify(&status) : FS_OTHER;
}

enum filesystem filesystem_at(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 ? classify(&status) : FS_OTHER;
}

static int (*gpfs_fcntl)(int fd, void *request);

static void load_gpfs(void)
{
    if (!dlopen("libgpfs.so", RTLD_NOW | RTLD_GLOBAL))
        dlopen("/usr/lpp/mmfs/lib/libgpfs.so", RTLD_NOW | RTLD_GLOBAL);
    *(void **)&gpfs_fcntl = dlsym(RTLD_DEFAULT, "gpfs_fcntl");
}

bool gpfs_clear_cache(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct {
        int length, version, error_offset, reserved;
        struct {
            int length, type;
        } hint;
    } request = {sizeof request, GPFS_INTERFACE_VERSION,
                 .hint = {sizeof request.hint, GPFS_CLEAR_FILE_CACHE}};
    pthread_once(&once, load_gpfs);
    return gpfs_fcntl && gpfs_fcntl(fd, &request) == 0;
}
