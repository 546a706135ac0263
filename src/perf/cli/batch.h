/* Rows from ucx_perftest's command line and batch files. */
#pragma once

#include "perf/spec/spec.h"

struct batch {
    json_t *flags;  /* those of the command line; NULL if it has none */
    json_t *files;  /* an array of paths */
    json_t *labels; /* by row name: the row's label in each file */
};

/* Adds one row or, with batch files, one for each combination of their lines. */
bool batch_load(struct batch *batch, const json_t *words, struct spec *spec,
                const struct selection *selection, struct err *err);
void batch_free(struct batch *batch);
