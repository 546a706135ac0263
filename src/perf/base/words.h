/* Files of words: a record to a line, words apart by blanks, and # before a comment. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

/* Returns a new array with an object for each line that has words: its "line" number and its
 * "words". Returns NULL on failure. */
json_t *words_read(const char *path, struct err *err);

/* Reads a whole input file, of at most 8 MiB, and adds a NUL. No-break spaces become spaces. The
 * caller frees the result. */
char *file_read(const char *path, size_t *size, struct err *err);
