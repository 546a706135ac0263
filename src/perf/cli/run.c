/* The run command: from the job, through the plan and the schedule, to the reports. */
#include "perf/base/alloc.h"
#include "perf/cli/commands.h"
#include "perf/cli/job.h"
#include "perf/cli/repeat.h"
#include "perf/report/journal.h"
#include "perf/report/output.h"
#include "perf/report/summary.h"
#include "perf/report/table.h"
#include "perf/report/terminal.h"
#include "perf/report/ucx_csv.h"
#include "perf/run/schedule.h"
#include "perf/run/survey.h"
#include "perf/run/world.h"

struct run {
    const struct options *options;
    struct job job;
    struct cluster cluster;
    struct pairs pairs;
    struct plan plan;
    json_t *header;
    struct tally tally;
    struct table table;
    struct journal journal;
    bool csv; /* ucx_perftest's, in place of the table */
    struct err err;
};

static void on_starting(void *context, const json_t *record)
{
    struct run *run = context;
    table_progress(&run->table, record);
}

static bool on_finished(void *context, json_t *record)
{
    struct run *run = context;
    const struct planned *planned = &run->plan.cases[get_int(record, "case")];
    const struct test *test = &planned->row->test;
    const enum verdict verdict = record_verdict(record);
    if (verdict == VERDICT_FAIL || verdict == VERDICT_INCONCLUSIVE || verdict == VERDICT_ERROR)
        json_object_set_new(record, "repeat", repeat_command(run->options, &run->plan, planned));
    tally_add(&run->tally, record);
    if (run->csv)
        ucx_csv_add(stdout, json_object_get(run->job.batch.labels, test->name), test, record);
    else
        table_add(&run->table, record);
    return journal_append(&run->journal, record, &run->err);
}

static bool prepare(struct run *run, const struct fleet *fleet)
{
    const char *json = option_value(run->options, OPTION_JSON);
    struct job *job = &run->job;
    if (!job_start(job, run->options, &run->err) ||
        !job_load(job, run->options, false, &run->err) ||
        !limits_check(&job->rules, &job->spec, &run->err) ||
        (json && !output_check(json, job->inputs, &run->err)))
        return false;
    return fleet->size >= 2 ||
           fail(&run->err,
                "a run takes two ranks or more; launch it as `mpirun -np 2 perftest`, and add "
                "`-H host1,host2` to mpirun to test a fabric. See `perftest --help`.");
}

static bool make_plan(struct run *run, struct fleet *fleet, json_t *worker)
{
    unsigned wanted = 0;
    for (size_t i = 0; i < run->job.spec.count; i++)
        wanted |= BIT(run->job.spec.rows[i].test.transport);
    if (!survey(fleet, worker, wanted, &run->cluster, &run->err))
        return false;
    pairs_neighbours(&run->pairs, &run->cluster);
    if (!plan_make(&run->plan, &run->job.spec, &run->cluster, &run->pairs, &run->err))
        return false;
    run->header = header_make(&run->plan);
    json_object_set_new(run->header, "mpi", world_library());
    json_object_set_new(run->header, "measure_only", json_boolean(run->job.rules.measure_only));
    return true;
}

static bool start_reports(struct run *run)
{
    const char *json = option_value(run->options, OPTION_JSON);
    run->tally = (struct tally){.incomplete = true, .measure_only = run->job.rules.measure_only};
    json_auto_t *summary = summary_make(run->header, &run->tally);
    if (json && !journal_open(&run->journal, json, run->header, summary, &run->err))
        return false;
    run->csv = json_object_get(run->job.batch.flags, "v");
    if (run->csv)
        ucx_csv_start(stdout, run->job.batch.files, run->job.spec.rows->test.percentile);
    else
        table_start(&run->table, stdout, run->header, terminal_is_watched());
    return true;
}

/* The result is stored first: after a signal, the launcher leaves little time. */
static enum status finish_reports(struct run *run, const struct fleet *fleet)
{
    json_t *notes = json_object_get(run->header, "notes");
    if (fleet->lost >= 0)
        json_array_append_new(notes,
                              json_sprintf("rank %d on %s fell silent, which ended the run",
                                           fleet->lost, host_of(&run->cluster, fleet->lost)->name));
    else if (run->tally.incomplete)
        json_array_append_new(
            notes, new_text(world_interrupted() ? "a signal ended the run" : run->err.text));
    json_auto_t *summary = summary_make(run->header, &run->tally);
    const bool stored = journal_finish(&run->journal, run->header, summary, &run->err);
    if (!run->csv)
        table_finish(&run->table, run->header, summary);
    const enum status status = tally_status(&run->tally);
    return stored ? status : complain(&run->err, status == STATUS_FAILED ? status : STATUS_ERROR);
}

static enum status execute(struct run *run, struct fleet *fleet)
{
    json_auto_t *worker = json_pack("{s{} si}", "env", "generation", 1);
    if (!prepare(run, fleet))
        return complain(&run->err, STATUS_USAGE);
    if (!make_plan(run, fleet, worker))
        return complain(&run->err, STATUS_ERROR);
    if (!start_reports(run))
        return complain(&run->err, STATUS_USAGE);
    struct schedule schedule = {fleet,
                                &run->plan,
                                &run->job.rules,
                                worker,
                                .finished = on_finished,
                                .starting = on_starting,
                                .context = run};
    run->tally.incomplete = !schedule_run(&schedule);
    return finish_reports(run, fleet);
}

enum status command_run(const struct options *options, struct fleet *fleet)
{
    struct run run = {.options = options};
    const enum status status = execute(&run, fleet);
    json_decref(run.header);
    plan_free(&run.plan);
    free(run.pairs.at);
    cluster_free(&run.cluster);
    job_free(&run.job);
    return status;
}
