/* `compare`: stored runs against stored runs. */
#include "perf/base/alloc.h"
#include "perf/cli/commands.h"
#include "perf/cli/job.h"
#include "perf/cli/runs.h"
#include "perf/judge/differences.h"
#include "perf/judge/history.h"
#include "perf/report/summary.h"

#include <math.h>

enum { OLD, NEW };

struct compared {
    struct series sides[2];
    json_t *problem; /* why a new run has no figure */
    bool expected;   /* an old run did more than skip it */
    bool reported;
};

struct comparison {
    struct job job;
    struct reports reports;
    struct gate gate;
    json_t *paths[2];
    unsigned side; /* that is being read */
    json_t *index;
    struct compared *cases;
    size_t count;
    bool too_few;
};

/* Hosts are no part of a case's identity, since CI gives each run a new one. */
static struct compared *find_case(struct comparison *comparison, const json_t *record)
{
    static const char *const keys[] = {"name", "transport", "tl",    "device",
                                       "size", "metric",    "ranks", NULL};
    const size_t number = runs_case_number(comparison->index, record, keys);
    if (number == comparison->count)
        *APPEND(comparison->cases, comparison->count) = (struct compared){0};
    return &comparison->cases[number];
}

/* A soak's later laps are no new runs, so only their errors count. */
static bool gather(void *context, size_t run, json_t *record, struct err *err)
{
    struct comparison *comparison = context;
    struct compared *compared = find_case(comparison, record);
    const enum verdict verdict = record_verdict(record);
    compared->expected |= comparison->side == OLD && verdict != VERDICT_SKIP;
    if (verdict < VERDICT_SKIP && !get_int(record, "lap") &&
        compared->sides[comparison->side].runs.count <= run)
        series_add(&compared->sides[comparison->side], record);
    else if (comparison->side == NEW && !compared->problem &&
             (verdict == VERDICT_ERROR || (verdict == VERDICT_SKIP && compared->expected)))
        compared->problem = json_sprintf("%s in new run %zu: %s", verdict_names[verdict], run + 1,
                                         get_text(record, "reason"));
    return true;
}

static json_t *typical(const struct series *series, const json_t *record)
{
    return series->runs.count
               ? new_real(exp(series->runs.mean * (record_dimension(record) == DIM_TIME ? 1 : -1)))
               : json_null();
}

static void judge_case(struct comparison *comparison, const struct compared *compared,
                       json_t *record)
{
    const struct series *old = &compared->sides[OLD], *new = &compared->sides[NEW];
    const size_t runs = json_array_size(comparison->paths[NEW]);
    struct err why;
    bool known;
    if (compared->problem || (compared->expected && new->runs.count < runs)) {
        err_set(&why, "the baseline has this case, but it is missing from %zu of %zu new runs",
                runs - new->runs.count, runs);
        judge_unmeasured(record, &(struct test){0}, VERDICT_ERROR,
                         compared->problem ? json_string_value(compared->problem) : why.text);
        return;
    }
    if (!new->runs.count)
        return;
    json_object_set_new(record, "value", typical(new, record));
    if (!old->runs.count) {
        record_set_verdict(record, VERDICT_UNJUDGED, "the baseline has no figure for this case");
        return;
    }
    judge_slowdown(record, &comparison->gate, series_slowdown(old, new, &comparison->gate, &known));
    comparison->too_few |= !known;
    if (!known)
        record_set_verdict(record, VERDICT_INCONCLUSIVE,
                           "too few runs to know the variation between runs; the interval covers "
                           "only that within them");
}

/* The first record of each case is the form that its result takes. */
static bool report_case(void *context, size_t run, json_t *record, struct err *err)
{
    static const char *const outdated[] = {
        "min", "max", "limit_origin", "limit_source", "slowdown", "slowdown_interval", "interval"};
    struct comparison *comparison = context;
    struct compared *compared = find_case(comparison, record);
    if (compared->reported)
        return true;
    compared->reported = true;
    for (size_t i = 0; i < COUNT_OF(outdated); i++)
        json_object_set_new(record, outdated[i], json_null());
    json_object_del(record, "repeat");
    json_object_set_new(record, "a",
                        json_pack("{so si}", "value", typical(&compared->sides[OLD], record),
                                  "runs", compared->sides[OLD].runs.count));
    json_object_set_new(record, "runs", json_integer(compared->sides[NEW].runs.count));
    judge_case(comparison, compared, record);
    return reports_add(&comparison->reports, record, err);
}

static bool list_sides(struct comparison *comparison, const struct options *options,
                       struct err *err)
{
    const size_t count = json_array_size(options->operands);
    const size_t old = option_value(options, OPTION_VS) ? options->old_count : count == 2;
    if (old == 0 || old >= count)
        return fail(err, "usage: perftest compare OLD NEW, or perftest compare OLD... --vs NEW...");
    return (comparison->paths[OLD] = runs_list(options->operands, 0, old, err)) &&
           (comparison->paths[NEW] = runs_list(options->operands, old, count, err)) &&
           json_array_extend(comparison->job.inputs, comparison->paths[OLD]) == 0 &&
           json_array_extend(comparison->job.inputs, comparison->paths[NEW]) == 0;
}

static void make_header(struct comparison *comparison, const json_t *old, json_t *new)
{
    json_t *header = comparison->reports.result = json_copy(new);
    summary_remove(header);
    json_object_del(header, "retests");
    json_object_del(header, "options");
    json_object_update_new(
        header,
        json_pack("{sf sb sI so s[]}", "tolerance", comparison->gate.tolerance, "measure_only",
                  false, "case_count", (json_int_t)comparison->count, "changes",
                  differences_between(json_object_get(old, "hosts"), json_object_get(new, "hosts")),
                  "notes"));
    for (size_t i = 0; i < comparison->count; i++)
        comparison->gate.cases += comparison->cases[i].expected;
}

static bool compare_runs(struct comparison *comparison, struct runs_reader *readers,
                         struct err *err)
{
    struct reports *reports = &comparison->reports;
    for (comparison->side = OLD; comparison->side <= NEW; comparison->side++)
        if (!runs_read(comparison->paths[comparison->side], &readers[comparison->side], err))
            return false;
    make_header(comparison, readers[OLD].header, readers[NEW].header);
    bool ok = reports_open(reports, err);
    for (int side = NEW; ok && side >= OLD && reports->census.records < comparison->count; side--) {
        readers[side].visit = report_case;
        ok = runs_read(comparison->paths[side], &readers[side], err);
    }
    reports->tally.incomplete = readers[NEW].incomplete;
    if (readers[OLD].incomplete)
        reports_note(reports, json_string("a run of the baseline is incomplete"));
    if (comparison->too_few)
        reports_note(reports, json_string("too few runs: a verdict takes four in all, and five a "
                                          "side is better; or use `perftest ab`"));
    return ok;
}

enum status command_compare(const struct options *options)
{
    struct comparison comparison = {.index = json_object()};
    struct runs_reader readers[] = {{gather, &comparison}, {gather, &comparison}};
    struct err err;
    const bool ok = job_start(&comparison.job, options, &err) &&
                    option_tolerance(options, &comparison.gate.tolerance, &err) &&
                    list_sides(&comparison, options, &err) &&
                    job_name_outputs(&comparison.job, options, &comparison.reports, &err) &&
                    compare_runs(&comparison, readers, &err);
    const enum status status =
        ok ? job_conclude(&comparison.job, &comparison.reports) : complain(&err, STATUS_USAGE);
    for (size_t i = 0; i < comparison.count; i++)
        json_decref(comparison.cases[i].problem);
    for (int side = OLD; side <= NEW; side++) {
        json_decref(comparison.paths[side]);
        json_decref(readers[side].header);
    }
    free(comparison.cases);
    json_decref(comparison.index);
    reports_free(&comparison.reports);
    job_free(&comparison.job);
    return status;
}
