/* `check` and `report`: one stored run, judged again or as it stands. */
#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/cli/commands.h"
#include "perf/cli/job.h"
#include "perf/judge/vet.h"
#include "perf/report/stored.h"
#include "perf/report/summary.h"

#include <string.h>

struct review {
    struct job job;
    struct stored stored;
    struct reports reports;
    bool judging;
    struct err err;
};

static bool load_rows(struct review *review)
{
    size_t i;
    json_t *stored;
    struct spec *spec = &review->job.spec;
    json_array_foreach(json_object_get(review->stored.header, "spec"), i, stored) {
        struct row *row = APPEND(spec->rows, spec->count);
        enum key culprit;
        *row = (struct row){.settings = json_incref(json_object_get(stored, "settings")),
                            .origin = xformat("%s", get_text(stored, "origin")),
                            .limit_origin = xformat("%s", get_text(stored, "limit_origin"))};
        if (!test_parse(&row->test, row->settings, &culprit, &review->err))
            return fail_within(&review->err, "%s: row %zu of its spec: ", review->stored.path,
                               i + 1);
    }
    return vet_limits(&review->job.rules, spec, &review->err);
}

/* A case without a row, as in a result that another tool put together, has no limits of its own. */
static void judge_again(struct review *review, json_t *record)
{
    const struct spec *spec = &review->job.spec;
    const size_t number =
        json_object_get(record, "row") ? (size_t)get_int(record, "row") : SIZE_MAX;
    const enum metric metric = (enum metric)word_index(metric_names, get_text(record, "metric"));
    const json_t *hosts = json_object_get(record, "hosts");
    const bool known = number < spec->count && spec->rows[number].test.metric == metric;
    struct row row;
    if (known)
        row = spec->rows[number];
    else
        row = (struct row){.test = {.transport = (unsigned)word_index(
                                        transport_names, get_text(record, "transport")),
                                    .metric = metric}};
    row.test.name = get_text(record, "name");
    json_object_del(record, "slowdown");
    json_object_del(record, "slowdown_interval");
    if (!json_object_get(record, "same_host"))
        json_object_set_new(record, "same_host",
                            json_boolean(json_array_size(hosts) < 2 ||
                                         strcmp(text_at(hosts, 0), text_at(hosts, 1)) == 0));
    if (json_array_size(json_object_get(record, "rounds")) > 0)
        judge_record(record, &review->job.rules, &row, stored_fingerprint(&review->stored, record));
    else if (record_verdict(record) < VERDICT_SKIP)
        judge_unmeasured(record, &row.test, VERDICT_ERROR,
                         "the stored case has no rounds to judge");
}

/* Retests belong to the groups that the cases have just made again. */
static void replay_retests(struct review *review)
{
    struct census *census = &review->reports.census;
    size_t i;
    json_t *record;
    json_array_foreach(json_object_get(review->reports.result, "retests"), i, record) {
        const size_t group = (size_t)get_int(record, "group");
        if (stored_flaw(record) || group >= census->group_count ||
            !json_equal(json_object_get(record, "name"),
                        json_object_get(census->groups[group].facts, "name")))
            continue;
        judge_again(review, record);
        census_add_retest(census, group, record);
    }
}

static void renew_header(struct review *review)
{
    json_t *header = review->reports.result;
    struct rules *rules = &review->job.rules;
    summary_remove(header);
    json_object_del(header, "tolerance");
    json_object_del(header, "options"); /* so that it cannot be resumed under its first limits */
    rules->link_rate = rules->link_rate > 0 ? rules->link_rate : get_real(header, "link_rate");
    json_object_set_new(header, "link_rate", json_real(rules->link_rate));
    json_object_set_new(header, "measure_only", json_boolean(rules->measure_only));
}

static bool read_run(struct review *review, const struct options *options)
{
    struct reports *reports = &review->reports;
    struct stored *stored = &review->stored;
    struct err *err = &review->err;
    if (json_array_size(options->operands) != 1)
        return fail(err, "usage: %s", command_table[options->command].usage);
    if (!job_start(&review->job, options, err) ||
        !stored_open(stored, text_at(options->operands, 0), err))
        return false;
    json_array_append_new(review->job.inputs, json_string_nocheck(stored->path));
    reports->result = json_copy(stored->header);
    reports->blames = review->judging && !review->job.rules.measure_only;
    if (review->judging)
        renew_header(review);
    if (!job_name_outputs(&review->job, options, reports, err) ||
        (review->judging && !load_rows(review)))
        return false;
    bool ok = reports_open(reports, err);
    for (json_t *record; ok && (record = stored_next(stored, err)); json_decref(record)) {
        if (review->judging)
            judge_again(review, record);
        ok = reports_add(reports, record, err);
    }
    reports->tally.incomplete = !stored_is_complete(stored);
    return ok && !stored->failed;
}

static enum status review_run(const struct options *options, bool judging)
{
    struct review review = {.judging = judging};
    struct err err;
    enum status status;
    if (!read_run(&review, options)) {
        status = complain(&review.err, STATUS_USAGE);
    } else if (judging) {
        replay_retests(&review);
        /* An outlier that its own run retested, and did not find slow again, stays cleared. */
        if (review.reports.blames)
            reports_blame(&review.reports, &review.job.topology,
                          json_array_size(json_object_get(review.reports.result, "retests"))
                              ? TRUST_VERDICTS
                              : TRUST_ALL);
        status = job_conclude(&review.job, &review.reports);
    } else {
        status = reports_finish(&review.reports, &err) ? STATUS_OK : complain(&err, STATUS_ERROR);
    }
    reports_free(&review.reports);
    stored_close(&review.stored);
    job_free(&review.job);
    return status;
}

enum status command_check(const struct options *options)
{
    return review_run(options, true);
}

enum status command_report(const struct options *options)
{
    return review_run(options, false);
}
