/* Scratch files, which have no name and so leave nothing behind, however the process ends. */
#pragma once

#include "perf/base/err.h"

#include <stddef.h>
#include <stdint.h>

/* $TMPDIR, else /var/tmp. */
const char *scratch_default_dir(void);

/* Returns a descriptor of an empty file, or -1. Refuses, as unable, a directory that cannot hold
 * `bytes`. */
int scratch_open(const char *dir, uint64_t bytes, struct err *err);

/* Both resume after a short or interrupted call. */
bool read_fully(int fd, void *buffer, size_t size, uint64_t offset, struct err *err);
bool write_fully(int fd, const void *buffer, size_t size, uint64_t offset, struct err *err);
