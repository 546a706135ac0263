#include "perf/report/ucx_csv.h"

#include "perf/base/text.h"

#include <math.h>
#include <string.h>

void ucx_csv_start(FILE *out, const json_t *batches, double percentile)
{
    for (size_t i = 0; i < json_array_size(batches); i++) {
        put_csv_text(out, basename(json_string_value(json_array_get(batches, i))));
        fputc(',', out);
    }
    fprintf(
        out,
        "iterations,%.1f_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n",
        percentile);
}

/* ucx_perftest's "avg" is that of its last report interval. We have one interval, so it equals
 * "overall". */
void ucx_csv_add(FILE *out, const json_t *labels, const struct case_result *c)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        put_csv_text(out, json_string_value(json_array_get(labels, i)));
        fputc(',', out);
    }
    if (c->total.reason)
        fprintf(stderr, "perftest: %s: %s: %s\n", c->name, verdict_names[c->total.verdict],
                c->total.reason);
    const double value = c->total.value, size = (double)c->size,
                 threads = (double)MAX(c->threads, 1);
    const enum dimension dimension = metric_dimension(c->metric);
    if (value > 0) {
        const double rate = dimension == DIM_TIME   ? threads / value
                            : dimension == DIM_RATE ? value
                                                    : value / size;
        const double us = threads / rate * 1e6;
        const double mib = rate * size / (1 << 20);
        fprintf(out, "%lld,%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n",
                (long long)c->total.iterations * MAX(c->threads, 1),
                fmax(c->percentiles.requested, 0) * 1e6, us, us, mib, mib, rate, rate);
    } else {
        fputs(",,,,,,,\n", out);
    }
    fflush(out);
}
