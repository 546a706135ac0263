/* Positioned reads and writes that go on after a short or interrupted call. */
#pragma once

#include "perf/base/err.h"

#include <stdint.h>
#include <sys/uio.h>

enum direction { READING, WRITING };

bool transfer(enum direction direction, int fd, void *buffer, size_t size, uint64_t offset,
              struct err *err);

/* As few calls as IOV_MAX and the kernel's limit on one call's bytes allow. Leaves `spans` as they
 * were. */
bool transfer_spans(enum direction direction, int fd, struct iovec *spans, size_t count,
                    uint64_t offset, struct err *err);

/* Sets `err` for a call that moved nothing: 0 at the end of the file, else -1 with errno. */
bool transfer_failed(enum direction direction, int64_t result, uint64_t offset, struct err *err);
