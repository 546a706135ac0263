#include "perf/report/output.h"

#include "perf/base/alloc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The caller frees the result. */
static char *resolve(const char *path)
{
    char *folder = xformat("%.*s.", (int)(basename(path) - path), path);
    char *real = realpath(folder, NULL);
    char *resolved = xformat("%s/%s", real ? real : folder, basename(path));
    free(folder);
    free(real);
    return resolved;
}

bool output_is_same(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    char *one = resolve(a), *other = resolve(b);
    const bool same = strcmp(one, other) == 0;
    free(one);
    free(other);
    return same;
}

bool output_check(const char *path, const json_t *inputs, struct err *err)
{
    struct stat target;
    if (!*path)
        return fail(err, "an output file needs a name");
    if (stat(path, &target) != 0)
        return true;
    if (!S_ISREG(target.st_mode))
        return fail(err, "%s: an output must be a regular file", path);
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (output_is_same(path, text_at(inputs, i)))
            return fail(err, "%s: this command also reads that file, so it will not write it",
                        path);
    return true;
}

/* The mode of the file that is replaced, or else that of any new file. */
static mode_t mode_for(const char *path)
{
    struct stat old;
    const mode_t mask = umask(0);
    umask(mask);
    return stat(path, &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask;
}

bool output_open(struct output *output, const char *path, struct err *err)
{
    /* A symbolic link stays one. */
    char *real = realpath(path, NULL);
    *output = (struct output){.path = real ? real : xformat("%s", path)};
    output->temporary = xformat("%s.XXXXXX", output->path);
    const int fd = mkostemp(output->temporary, O_CLOEXEC);
    if (fd < 0) {
        err_set(err, "cannot write %s: %m", path);
        free(output->path);
        free(output->temporary);
        return false;
    }
    fchmod(fd, mode_for(path));
    output->file = allocated(fdopen(fd, "w"));
    return true;
}

bool output_close(struct output *output, bool keep, struct err *err)
{
    bool ok = keep && fflush(output->file) == 0 && !ferror(output->file) &&
              fsync(fileno(output->file)) == 0;
    ok = fclose(output->file) == 0 && ok && rename(output->temporary, output->path) == 0;
    if (keep && !ok)
        err_set(err, "cannot write %s: %m", output->path);
    if (!ok)
        unlink(output->temporary);
    free(output->path);
    free(output->temporary);
    return ok;
}
