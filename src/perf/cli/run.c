/* `run` and `ab`: from the job, through the plan and the schedule, to the reports. */
#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/base/text.h"
#include "perf/cli/commands.h"
#include "perf/cli/repeat.h"
#include "perf/cli/resume.h"
#include "perf/cli/side.h"
#include "perf/judge/differences.h"
#include "perf/report/preview.h"
#include "perf/report/summary.h"
#include "perf/report/ucx_csv.h"
#include "perf/run/retest.h"
#include "perf/run/world.h"

struct run {
    const struct options *options;
    struct fleet *fleet;
    bool comparing;
    struct side a, b;
    struct pairing pairing;
    int64_t soak_ns, start_ns;
    json_t *identity; /* the options that a resumed run must share */

    struct stored earlier;
    struct progress progress;
    json_t *absent;

    struct pairs pairs;
    struct plan plan;
    struct planned *cases; /* those of the first lap that are still to run */
    size_t count;
    struct rival rival;
    struct schedule schedule;
    struct reports reports;
    int64_t lap;
    struct err err;
};

static void on_starting(void *context, const json_t *record)
{
    table_progress(&((struct run *)context)->reports.table, record);
}

static bool on_finished(void *context, const struct planned *planned, json_t *record)
{
    struct run *run = context;
    const struct test *test = &planned->row->test;
    if (run->comparing && run->a.job.rules.measure_only &&
        record_verdict(record) < VERDICT_UNJUDGED)
        record_set_verdict(record, VERDICT_UNJUDGED, "");
    if (is_trouble(record_verdict(record)))
        json_object_set_new(record, "repeat", repeat_command(run->options, &run->plan, planned));
    if (run->lap)
        json_object_set_new(record, "lap", json_integer(run->lap));
    if (run->reports.silent)
        ucx_csv_add(stdout, json_object_get(run->a.job.batch.labels, test->name), test, record);
    return reports_add(&run->reports, record, &run->err);
}

static json_t *identify(const struct run *run)
{
    static const enum option_id ids[] = {OPTION_PAIRS,     OPTION_SEED,         OPTION_ENVELOPE,
                                         OPTION_LINK_RATE, OPTION_MEASURE_ONLY, OPTION_A_ENV,
                                         OPTION_B_ENV,     OPTION_A_SET,        OPTION_B_SET,
                                         OPTION_A_WORKER,  OPTION_B_WORKER,     OPTION_TOLERANCE};
    json_t *identity = json_pack("{ss}", "command", command_names[run->options->command]);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        for (size_t j = 0; j < json_array_size(run->options->values[ids[i]]); j++)
            json_array_append_new(get_or_make(identity, option_names[ids[i]], json_array),
                                  new_text(text_at(run->options->values[ids[i]], j)));
    return identity;
}

static bool take_options(struct run *run)
{
    const struct options *options = run->options;
    const char *pairs = option_value(options, OPTION_PAIRS),
               *soak = option_value(options, OPTION_SOAK);
    struct err *err = &run->err;
    uint64_t concurrency = INT32_MAX;
    if (pairs && !pairing_parse(&run->pairing, pairs, err))
        return fail_within(err, "--pairs: ");
    if (soak && !parse_duration(soak, &run->soak_ns, err))
        return fail_within(err, "--soak: ");
    run->pairing.seed = 1;
    const bool ok = option_count(options, OPTION_SEED, &run->pairing.seed, err) &&
                    option_count(options, OPTION_CONCURRENCY, &concurrency, err) &&
                    option_tolerance(options, &run->rival.gate.tolerance, err);
    run->schedule.concurrency = concurrency;
    run->identity = identify(run);
    return ok && (concurrency > 0 || fail(err, "--concurrency: must be at least 1"));
}

static bool prepare(struct run *run)
{
    const char *resumed = option_value(run->options, OPTION_RESUME);
    const char **json = &run->reports.paths[FORMAT_JSON];
    struct err *err = &run->err;
    if (!take_options(run) || !side_load(&run->a, 0, run->options, err))
        return false;
    if (run->comparing &&
        !(side_load(&run->b, 1, run->options, err) && sides_match(&run->a, &run->b, err) &&
          json_array_extend(run->a.job.inputs, run->b.job.inputs) == 0))
        return false;
    if (!job_name_outputs(&run->a.job, run->options, &run->reports, err))
        return false;
    if (resumed && !(stored_open(&run->earlier, resumed, err) &&
                     resume_check(&run->earlier, &run->a.job.spec, run->identity, err)))
        return false;
    for (enum format format = FORMAT_JSON + 1; resumed && format < FORMAT_COUNT; format++)
        if (run->reports.paths[format] && output_is_same(run->reports.paths[format], resumed))
            return fail(err, "%s: this command also reads that file, so it will not write it",
                        resumed);
    *json = *json ? *json : resumed;
    return run->fleet->size >= 2 ||
           fail(err, "a run takes two ranks or more; launch it as `mpirun -np 2 perftest`, and add "
                     "`-H host1,host2` to mpirun to test a fabric. See `perftest --help`.");
}

static json_t *command_line(char **argv)
{
    char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    for (; *argv; argv++)
        put_shell_word(out, *argv);
    fclose(out);
    json_t *command = new_text(text);
    free(text);
    return command;
}

/* A host that takes no part has not been shown to be good. */
static void suspect_host(json_t *result, const char *host, const char *reason)
{
    json_array_append_new(get_or_make(result, "suspects", json_array),
                          json_pack("{ss ss s[s] s[] ss}", "host", host, "kind", "node", "hosts",
                                    host, "tests", "reason", reason));
}

static json_t *make_header(const struct run *run)
{
    json_t *header = header_make(&run->plan), *hosts = json_object_get(header, "hosts"),
           *fingerprint;
    const char *host;
    json_object_update_new(
        header,
        json_pack("{sb sf so sO so}", "measure_only", run->a.job.rules.measure_only, "link_rate",
                  run->a.job.rules.link_rate, "command", command_line(run->options->argv),
                  "options", run->identity, "differences", differences_among(hosts)));
    if (run->comparing) {
        json_t *others = hosts_describe(&run->b.cluster);
        json_object_update_new(
            header, json_pack("{sf so so}", "tolerance", run->rival.gate.tolerance, "changes",
                              differences_between(hosts, others), "hosts_b", others));
    }
    json_object_foreach(run->absent, host, fingerprint) {
        json_object_set(hosts, host, fingerprint);
        json_array_append_new(get_or_make(header, "left_out", json_array), json_string(host));
        suspect_host(header, host,
                     "it was left out of the resumed run, so not all of its cases ran");
    }
    return header;
}

static bool make_plan(struct run *run)
{
    struct err *err = &run->err;
    if ((run->earlier.path &&
         !(run->absent = resume_absent_hosts(&run->earlier, &run->a.cluster, err))) ||
        !pairs_make(&run->pairs, &run->pairing, &run->a.cluster, run->absent, err) ||
        !plan_make(&run->plan, &run->a.job.spec, &run->a.cluster, &run->pairs, err))
        return false;
    run->plan.short_rounds = run->comparing;
    run->rival = (struct rival){&run->b.job.spec, &run->b.cluster, run->b.worker, run->rival.gate};
    for (size_t i = 0; i < run->plan.count; i++)
        run->rival.gate.cases += !run->plan.cases[i].path.obstacle;
    run->schedule = (struct schedule){run->fleet,
                                      &run->plan,
                                      &run->a.job.rules,
                                      run->a.worker,
                                      run->comparing ? &run->rival : NULL,
                                      run->schedule.concurrency,
                                      .random = (uint64_t)now_ns(),
                                      .finished = on_finished,
                                      .starting = on_starting,
                                      .context = run};
    return true;
}

static bool start_reports(struct run *run, bool dry)
{
    struct reports *reports = &run->reports;
    if (dry)
        *reports = (struct reports){0};
    reports->result = make_header(run);
    reports->running = true;
    reports->blames = !run->comparing && !run->a.job.rules.measure_only;
    reports->silent = json_object_get(run->a.job.batch.flags, "v");
    if (!reports_open(reports, &run->err) ||
        (run->earlier.path &&
         !resume_replay(&run->earlier, &run->a, reports, &run->progress, &run->err)))
        return false;
    run->cases = resume_remaining(&run->plan, &run->progress, &run->count);
    json_object_set_new(reports->result, "case_count",
                        json_integer((json_int_t)(run->earlier.count + run->count)));
    if (dry)
        return true;
    if (!reports_publish(reports, &run->err))
        return false;
    if (reports->silent)
        ucx_csv_start(stdout, run->a.job.batch.files, run->a.job.spec.rows->test.percentile);
    return true;
}

/* The first lap always runs whole. */
static bool run_laps(struct run *run)
{
    bool ok = schedule_run(&run->schedule, run->cases, run->count);
    const size_t *counts = run->reports.tally.counts;
    const bool any = run->reports.census.records > counts[VERDICT_SKIP] + counts[VERDICT_ERROR];
    run->schedule.until_ns = run->start_ns + run->soak_ns;
    for (run->lap = run->progress.laps + 1; ok && any && now_ns() < run->schedule.until_ns;
         run->lap++)
        ok = schedule_run(&run->schedule, run->plan.cases, run->plan.count);
    if (ok)
        json_object_set_new(run->reports.result, "case_count",
                            json_integer(run->reports.census.records));
    return ok;
}

static void read_counters(struct run *run)
{
    struct side later = {run->a.job, run->a.worker};
    struct err unused;
    if (side_survey(&later, run->fleet, &unused)) {
        json_auto_t *after = hosts_describe(&later.cluster);
        json_object_set_new(run->reports.result, "counters",
                            counters_risen(json_object_get(run->reports.result, "hosts"), after));
    }
    cluster_free(&later.cluster);
}

static void explain_break(struct run *run)
{
    const int lost = run->fleet->lost;
    if (lost < 0) {
        reports_note(&run->reports,
                     new_text(world_interrupted() ? "a signal ended the run" : run->err.text));
        return;
    }
    const char *host = host_of(&run->a.cluster, lost)->name;
    reports_note(
        &run->reports,
        json_sprintf(
            "rank %d on %s fell silent, which ended the run; --resume can leave that host out",
            lost, host));
    suspect_host(run->reports.result, host, "it fell silent");
}

static enum status measure(struct run *run)
{
    struct reports *reports = &run->reports;
    struct job *job = &run->a.job;
    bool whole = run_laps(run);
    if (whole && reports->blames)
        whole = retest_suspects(&run->schedule, &reports->census, &job->topology,
                                get_or_make(reports->result, "retests", json_array));
    if (whole && run->plan.crosses_hosts)
        read_counters(run);
    if (!whole)
        explain_break(run);
    if (reports->blames)
        reports_blame(reports, &job->topology, whole ? TRUST_RETESTS : TRUST_VERDICTS);
    reports->tally.incomplete = !whole;
    json_object_set_new(reports->result, "seconds",
                        json_real(to_seconds(now_ns() - run->start_ns)));
    return job_conclude(job, reports);
}

static enum status execute(struct run *run)
{
    const bool dry = option_value(run->options, OPTION_DRY_RUN);
    if (!prepare(run))
        return complain(&run->err, STATUS_USAGE);
    if (!side_survey(&run->a, run->fleet, &run->err) ||
        (run->comparing && !side_survey(&run->b, run->fleet, &run->err)))
        return complain(&run->err, STATUS_ERROR);
    if (!make_plan(run) || !start_reports(run, dry))
        return complain(&run->err, STATUS_USAGE);
    const double expected_s =
        MAX(schedule_expected_ns(&run->schedule, run->cases, run->count), (double)run->soak_ns) /
        SECOND;
    run->reports.table.expected_s = expected_s;
    if (!dry)
        return measure(run);
    preview_print(stdout, &run->plan, &run->pairs, run->cases, run->count, expected_s);
    return STATUS_OK;
}

enum status command_run(const struct options *options, struct fleet *fleet)
{
    struct run run = {options, fleet, options->command == COMMAND_AB, .start_ns = now_ns()};
    const enum status status = execute(&run);
    reports_free(&run.reports);
    free(run.cases);
    plan_free(&run.plan);
    free(run.pairs.at);
    json_decref(run.absent);
    free(run.progress.keys);
    stored_close(&run.earlier);
    json_decref(run.identity);
    json_decref(run.pairing.lines);
    side_free(&run.a);
    side_free(&run.b);
    return status;
}
