/* Scratch files, which leave nothing behind, however the process ends. */
#pragma once

#include "loop/backend.h"

#include <sys/types.h>

/* The row's directory: its own, else $TMPDIR, else /var/tmp. */
const char *scratch_dir(const struct test *test);

/* For a directory or file that works, but cannot do what the row asks. That is an error where the
 * user named it, and unable in the default directory. */
#define fail_unfit(test, err, ...)                                                                 \
    (err_set(err, __VA_ARGS__), (err)->unable = !(test)->dir && !(test)->path, false)

/* Says, around the message in `err`, that the row's directory takes no files. Returns false. */
bool scratch_unusable(const struct test *test, struct err *err);

/* Refuses a directory that cannot hold `bytes`. */
bool scratch_has_room(const struct test *test, uint64_t bytes, struct err *err);

/* Returns a descriptor of an empty file that has no name, or -1. */
int scratch_open(const struct test *test, struct err *err);

/* For files that need a name. Its maker leaves a small process behind, which removes the folder as
 * soon as the maker has closed it or died. Start from zeroes. */
struct folder {
    bool open;
    int fd;
    int lifeline; /* to that process */
    pid_t janitor;
    char *path; /* for the one who made it */
};

/* Every link of a round comes to the same name, or with `own`, every link of one rank. Only one of
 * them makes it; the others join it later. */
bool folder_make(struct folder *folder, const struct link *link, bool own);
bool folder_join(struct folder *folder, const struct link *link);
void folder_close(struct folder *folder);

/* Opens the folder's file of this number. Returns a descriptor, or -1. */
int folder_open(const struct folder *folder, uint64_t number, int flags, struct err *err);
/* Closes a file. Some file systems report a failed write only here. */
bool scratch_close(int fd, struct err *err);
