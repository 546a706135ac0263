#include "perf/report/ucx_csv.h"

#include "perf/base/text.h"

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
void ucx_csv_add(FILE *out, const json_t *labels, const struct test *test, const json_t *record)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        put_csv_text(out, json_string_value(json_array_get(labels, i)));
        fputc(',', out);
    }
    if (*get_text(record, "reason"))
        fprintf(stderr, "perftest: %s: %s: %s\n", test->name, get_text(record, "verdict"),
                get_text(record, "reason"));
    const double value = get_real(record, "value");
    const double size = (double)get_int(record, "size");
    const double threads = (double)test->threads;
    const enum dimension dimension = metric_dimension(test->metric);
    if (value > 0) {
        const double rate = dimension == DIM_TIME   ? threads / value
                            : dimension == DIM_RATE ? value
                                                    : value / size;
        const double us = threads / rate * 1e6;
        const double mib = rate * size / (1 << 20);
        fprintf(out, "%lld,%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f\n",
                (long long)get_int(record, "iterations") * (long long)test->threads,
                get_real(json_object_get(record, "percentiles"), "requested") * 1e6, us, us, mib,
                mib, rate, rate);
    } else {
        fputs(",,,,,,,\n", out);
    }
    fflush(out);
}
