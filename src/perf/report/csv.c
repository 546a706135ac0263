/* A line for each case, with figures in base units. */
#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/report/cells.h"
#include "perf/report/formats.h"

#define WHOLE (-2)
#define LAST (-1)

static const struct {
    const char *heading, *key;
    int index;
} columns[] = {
    {"name", "name", WHOLE},
    {"transport", "transport", WHOLE},
    {"tl", "tl", WHOLE},
    {"device", "device", WHOLE},
    {"size", "size", WHOLE},
    {"host", "hosts", 0},
    {"peer_host", "hosts", LAST},
    {"rank", "ranks", 0},
    {"peer_rank", "ranks", LAST},
    {"lap", "lap", WHOLE},
    {"metric", "metric", WHOLE},
    {"value", "value", WHOLE},
    {"low", "interval", 0},
    {"high", "interval", 1},
    {"min", "min", WHOLE},
    {"max", "max", WHOLE},
    {"slowdown", "slowdown", WHOLE},
    {"slowdown_low", "slowdown_interval", 0},
    {"slowdown_high", "slowdown_interval", 1},
    {"verdict", "verdict", WHOLE},
    {"reason", "reason", WHOLE},
};

static void csv_head(FILE *out, const struct outcome *outcome)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        fprintf(out, "%s%c", columns[i].heading, i + 1 < COUNT_OF(columns) ? ',' : '\n');
}

static void csv_add(FILE *out, const json_t *record)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const json_t *value = json_object_get(record, columns[i].key);
        if (columns[i].index != WHOLE)
            value =
                json_array_get(value, columns[i].index == LAST ? MAX(json_array_size(value), 2) - 1
                                                               : (size_t)columns[i].index);
        if (json_is_string(value))
            put_csv_text(out, json_string_value(value));
        else if (json_is_number(value))
            put_json(out, value);
        fputc(i + 1 < COUNT_OF(columns) ? ',' : '\n', out);
    }
}

/* A table of passing cases must not stand for a run that broke off. */
static void csv_tail(FILE *out, const struct outcome *outcome)
{
    char *counts = counts_text(outcome->result);
    json_auto_t *run =
        json_pack("{ss ss ss}", "name", "the run", "verdict", "error", "reason", counts);
    if (!get_flag(outcome->result, "complete"))
        csv_add(out, run);
    free(counts);
}

const struct writer csv_writer = {csv_head, csv_add, csv_tail};
