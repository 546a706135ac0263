/* `calibrate`: an envelope from stored runs. */
#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/cli/commands.h"
#include "perf/cli/runs.h"
#include "perf/judge/history.h"
#include "perf/report/cells.h"
#include "perf/report/output.h"

#include <math.h>

#define RUNS_MIN (DEGREES_MIN + 1)
/* The slow limit where the runs are too few to give one, and the most that they may give. */
#define GUESSED_FACTOR 2
#define FACTOR_MAX 1000
/* The fast limit only catches a loop that did no work. */
#define FAST_FACTOR 10

static const char *const match_keys[] = {"name",   "transport", "tl",        "device",
                                         "metric", "size",      "same_host", NULL};

struct calibrated {
    json_t *match;
    struct series series;
    size_t runs, last_run;
    double *rounds; /* all of them, in log_cost() */
    size_t round_count;
};

struct calibration {
    json_t *index;
    struct calibrated *cases;
    size_t count, errors, runs;
};

static bool gather(void *context, size_t run, json_t *record, struct err *err)
{
    struct calibration *calibration = context;
    calibration->errors += record_verdict(record) == VERDICT_ERROR;
    if (record_verdict(record) >= VERDICT_SKIP)
        return true;
    const size_t number = runs_case_number(calibration->index, record, match_keys);
    if (number == calibration->count) {
        json_t *match = json_object();
        for (const char *const *key = match_keys; *key; key++)
            json_object_set(match, *key, json_object_get(record, *key));
        *APPEND(calibration->cases, calibration->count) =
            (struct calibrated){match, .last_run = SIZE_MAX};
    }
    struct calibrated *entry = &calibration->cases[number];
    size_t i;
    json_t *round;
    entry->runs += entry->last_run != run;
    entry->last_run = run;
    series_add(&entry->series, record);
    json_array_foreach(json_object_get(record, "rounds"), i, round)
        *APPEND(entry->rounds, entry->round_count) =
            log_cost(json_number_value(round), record_dimension(record));
    return true;
}

/* A JSON string is a YAML string too. */
static void put_match(FILE *out, const json_t *match)
{
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach((json_t *)match, key, value) {
        if (json_is_null(value) || (json_is_string(value) && !json_string_length(value)))
            continue;
        char *glob = glob_escape(get_text(match, key));
        json_auto_t *text = json_is_string(value) ? json_string(glob) : json_incref(value);
        fprintf(out, "%s%s: ", separator, key);
        if (json_is_integer(value))
            fputs(format_size((uint64_t)json_integer_value(value)).text, out);
        else
            put_json(out, text);
        free(glob);
        separator = ", ";
    }
}

/* Writes the entry to `out` and a line about it to `summary`. */
static void put_entry(FILE *out, FILE *summary, struct calibrated *entry, size_t cases)
{
    const enum dimension dimension = record_dimension(entry->match);
    const double sign = dimension == DIM_TIME ? 1 : -1, mean = entry->series.runs.mean;
    struct margin margin = {log(GUESSED_FACTOR)};
    struct err claim;
    err_set(&claim, "typically %s; ", format_quantity(exp(sign * mean), dimension).text);
    if (entry->runs >= RUNS_MIN) {
        if (entry->rounds)
            sort_values(entry->rounds, entry->round_count);
        margin = series_margin(
            &entry->series,
            entry->rounds ? entry->rounds[(entry->round_count - 1) * 19 / 20] : mean, cases);
        err_append(&claim, "varies %.1f%% between runs; detects a regression of %.0f%% or more",
                   100 * sqrt(entry->series.runs.squares / (entry->series.runs.count - 1)),
                   ceil(100 * expm1(fmin(margin.caught, log(2 * FACTOR_MAX)))));
    } else {
        err_append(
            &claim,
            "too few runs to know how it varies, so the limit is a guess at %d times as slow",
            GUESSED_FACTOR);
    }
    const double slow = exp(sign * (mean + fmin(margin.limit, log(FACTOR_MAX)))),
                 fast = exp(sign * (mean - log(FAST_FACTOR)));
    fprintf(out, "  # %s\n  - {", claim.text);
    put_match(out, entry->match);
    fprintf(out, ",\n     min: %s, max: %s}\n", format_quantity(fmin(slow, fast), dimension).text,
            format_quantity(fmax(slow, fast), dimension).text);
    fprintf(summary, "%s, %s, %s: %s\n", get_text(entry->match, "name"),
            path_cell(entry->match).text, format_size((uint64_t)get_int(entry->match, "size")).text,
            claim.text);
}

static void put_envelope(FILE *out, FILE *summary, struct calibration *calibration)
{
    const size_t runs = calibration->runs;
    fprintf(out,
            "# Made by `perftest calibrate`. Use it with --envelope.\nversion: 1\nsource: "
            "calibrated from %zu run%s%s\nlimits:\n",
            runs, runs == 1 ? "" : "s",
            runs < RUNS_MIN ? ", which is too few, so the limits are guesses" : "");
    for (size_t i = 0; i < calibration->count; i++)
        put_entry(out, summary, &calibration->cases[i], calibration->count);
    if (calibration->errors)
        fprintf(summary, "\n%zu cases with errors were left out.\n", calibration->errors);
    if (runs < RUNS_MIN)
        fprintf(summary,
                "\nToo few runs to know the variation between runs: that takes %d, and ten or more "
                "is better.\n",
                RUNS_MIN);
}

static bool calibrate(struct calibration *calibration, const struct options *options,
                      struct err *err)
{
    const char *path = option_value(options, OPTION_OUTPUT);
    if (json_array_size(options->operands) == 0)
        return fail(err, "usage: %s", command_table[COMMAND_CALIBRATE].usage);
    json_auto_t *paths = runs_list(options->operands, 0, json_array_size(options->operands), err);
    struct runs_reader reader = {gather, calibration};
    struct output output = {stdout};
    const bool ok = paths && (!path || output_check(path, paths, err)) &&
                    runs_read(paths, &reader, err) &&
                    (calibration->count > 0 || fail(err, "the runs hold no measured case")) &&
                    (!path || output_open(&output, path, err));
    json_decref(reader.header);
    calibration->runs = json_array_size(paths);
    if (ok)
        put_envelope(output.file, path ? stdout : stderr, calibration);
    return ok && (!path || output_close(&output, true, err));
}

enum status command_calibrate(const struct options *options)
{
    struct calibration calibration = {.index = json_object()};
    struct err err;
    const bool ok = calibrate(&calibration, options, &err);
    for (size_t i = 0; i < calibration.count; i++) {
        json_decref(calibration.cases[i].match);
        free(calibration.cases[i].rounds);
    }
    free(calibration.cases);
    json_decref(calibration.index);
    return ok ? STATUS_OK : complain(&err, STATUS_USAGE);
}
