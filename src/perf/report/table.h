/* The report on stdout: a line for each case as it finishes, then the skips, what went wrong and
 * the verdict. */
#pragma once

#include "perf/base/json.h"

#include <stdio.h>

struct table {
    FILE *out;
    bool live, colour;
    int name_width, hosts_width;
    size_t done, total;
    int64_t start_ns, drawn_ns;
    json_t *skips;    /* row names by path and reason */
    json_t *troubles; /* records that need explaining */
    size_t troubles_left_out;
};

/* `live` allows colour and a progress line. */
void table_start(struct table *table, FILE *out, const json_t *header, bool live);
void table_progress(struct table *table, const json_t *record);
void table_add(struct table *table, json_t *record);
void table_finish(struct table *table, const json_t *header, const json_t *summary);
