/* The CSV of `ucx_perftest -v`. */
#pragma once

#include "perf/model/model.h"

#include <stdio.h>

/* `batches` is an array of the batch files' paths. */
void ucx_csv_start(FILE *out, const json_t *batches, double percentile);

/* `labels` is an array with the row's label in each batch file. A case without a figure gets empty
 * cells, and its reason goes to stderr. */
void ucx_csv_add(FILE *out, const json_t *labels, const struct case_result *c);
