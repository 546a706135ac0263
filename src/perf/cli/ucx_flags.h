/* ucx_perftest's flags, and the ordinary row that a set of them stands for. A set is a JSON object
 * of arguments by flag letter. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#include <stdio.h>

/* Whether the argument of a word such as "-fs" is the next word. */
bool ucx_flag_takes_next(const char *word);

/* Adds an array of words to `flags`; a later flag wins. Batch files go into the array `batches`, or
 * are refused if that is NULL. */
bool ucx_flags_parse(json_t *flags, const json_t *words, json_t *batches, struct err *err);

/* The settings of the row, as a new object without a name. `minimal` gives only what identifies the
 * test. Returns NULL if the flags name no test. */
json_t *ucx_flags_row(const json_t *flags, bool minimal);

void ucx_flags_help(FILE *out);
