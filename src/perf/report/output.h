/* A file that replaces its predecessor in one step, or not at all. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#include <stdio.h>

struct output {
    FILE *file;
    char *path, *temporary;
};

/* Refuses a path that is not a regular file, or that is one of `inputs`, an array of paths. */
bool output_check(const char *path, const json_t *inputs, struct err *err);

/* Whether two paths name one file, which need not exist yet. */
bool output_is_same(const char *a, const char *b);

bool output_open(struct output *output, const char *path, struct err *err);
/* Puts the file in place if `keep` is true and all of it was written. Releases it either way. */
bool output_close(struct output *output, bool keep, struct err *err);
