/* The output files. Each is written from the run's cases, one at a time, and then from what is
 * known of them all. */
#pragma once

#include "perf/judge/census.h"
#include "perf/report/digest.h"

enum format {
    FORMAT_JSON,
    FORMAT_JUNIT,
    FORMAT_CSV,
    FORMAT_HTML,
    FORMAT_MARKDOWN,
    FORMAT_DRAIN,
    FORMAT_COUNT
};

struct outcome {
    const json_t *result; /* the header with the summary */
    const struct digest *digest;
    const struct census *census;
};

/* A file is its head, each case, and its tail. Any of the three may be NULL. */
struct writer {
    void (*head)(FILE *out, const struct outcome *outcome);
    void (*add)(FILE *out, const json_t *record);
    void (*tail)(FILE *out, const struct outcome *outcome);
};

extern const struct writer junit_writer, csv_writer, html_writer, markdown_writer;
