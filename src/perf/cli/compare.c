/* `compare`: stored runs against stored runs. */
#include "perf/cli/commands.h"
#include "perf/cli/given.h"
#include "perf/cli/review.h"
#include "perf/cli/runs.h"
#include "perf/judge/differences.h"
#include "perf/judge/health.h"
#include "perf/judge/series.h"
#include "perf/store/journal.h"

#include <math.h>

enum { OLD, NEW };

struct compared {
    struct series sides[2];
    const char *problem; /* why a new run has no figure */
    bool expected;       /* an old run did more than skip it */
    bool reported;
    json_t *settings; /* of its row in the baseline */
};

struct comparison {
    const struct options *options;
    struct names paths[2];
    struct runs_reader readers[2];
    unsigned side; /* that is being read */
    GHashTable *numbers;
    LIST_OF(struct compared) cases;
    struct names hosts;  /* of the first run */
    GHashTable *aliases; /* from the hosts of the run that is being read to those, by their order */
    struct names spec_changes;
    struct port_fault_list faults; /* of the new runs */

    struct result result;
    struct gate gate;
    struct journal journal;
    size_t reported;
};

/* CI gives each run new hosts, so one that is not known by name is known by its place in the job.
 */
static struct compared *find_case(struct comparison *comparison, const struct stored *run,
                                  const struct case_result *c)
{
    const struct host_list hosts = run->header.hosts;
    for (size_t i = g_hash_table_size(comparison->aliases); i < hosts.count; i++) {
        if (i == comparison->hosts.count)
            *PUSH(comparison->hosts) = hosts.at[i].name;
        g_hash_table_insert(comparison->aliases, (void *)hosts.at[i].name,
                            (void *)comparison->hosts.at[i]);
    }
    bool known = true;
    for (size_t i = 0; i < hosts.count && known && hosts.count <= 64; i++)
        known = names_have(comparison->hosts, hosts.at[i].name);
    size_t number = known
                        ? known_number(comparison->numbers, AS_KEY(case_identity(c, nullptr).whole))
                        : SIZE_MAX;
    if (number == SIZE_MAX)
        number =
            number_of(comparison->numbers, AS_KEY(case_identity(c, comparison->aliases).whole));
    if (number == comparison->cases.count)
        *PUSH(comparison->cases) = (struct compared){};
    return &comparison->cases.at[number];
}

static void note_spec_changes(struct comparison *comparison, const char *row, const json_t *old,
                              const json_t *new)
{
    struct names lines = {};
    differences_of_rows(&lines, old, new);
    EACH(line, lines)
        names_add(&comparison->spec_changes, intern_format("\"%s\" %s", row, *line));
    free(lines.at);
}

static bool gather(void *context, struct stored *run, struct case_result *c, struct err *err)
{
    struct comparison *comparison = context;
    struct compared *compared = find_case(comparison, run, c);
    const enum verdict verdict = c->total.verdict;
    const unsigned side = comparison->side;
    json_t *settings = c->row.known && (size_t)c->row.value < run->header.spec.count
                           ? run->header.spec.at[c->row.value].settings
                           : nullptr;
    if (side == OLD && !compared->settings)
        compared->settings = json_incref(settings);
    else if (compared->settings && !json_equal(compared->settings, settings))
        note_spec_changes(comparison, c->name, compared->settings, settings);
    compared->expected |= side == OLD && verdict != VERDICT_SKIP;
    if (verdict < VERDICT_SKIP)
        series_add(&compared->sides[side], &c->total, case_dimension(c));
    else if (side == NEW && !compared->problem && (verdict == VERDICT_ERROR || compared->expected))
        compared->problem =
            intern_format("%s in new run %zu: %s", verdict_names[verdict],
                          comparison->readers[NEW].run + 1, or_empty(c->total.reason));
    return true;
}

/* A driver that makes a link flap is a regression, however fast it is. */
static void keep_faults(struct port_fault_list *kept, const struct result *run)
{
    struct port_fault_list faults = health_faults(run);
    EACH(fault, faults) {
        bool known = false;
        EACH(other, *kept)
            known |= other->cause == fault->cause && other->host == fault->host &&
                     other->peer == fault->peer && other->device == fault->device &&
                     other->rail == fault->rail;
        if (!known)
            *PUSH(*kept) = *fault;
    }
    port_fault_list_clear(&faults);
}

static void end_run(void *context, const struct result *run)
{
    struct comparison *comparison = context;
    if (comparison->side == NEW)
        keep_faults(&comparison->faults, run);
    EACH(compared, comparison->cases)
        series_end_run(&compared->sides[comparison->side]);
    g_hash_table_remove_all(comparison->aliases);
}

static double typical(const struct series *series, const struct case_result *c)
{
    return series->runs.count ? exp(series->runs.mean * (case_dimension(c) == DIM_TIME ? 1 : -1))
                              : NAN;
}

static void set_against_baseline(const struct comparison *comparison,
                                 const struct compared *compared, struct case_result *c)
{
    const struct series *old = &compared->sides[OLD], *new = &compared->sides[NEW];
    const size_t runs = comparison->paths[NEW].count;
    struct flow *total = &c->total;
    flow_list_clear(&c->flows);
    baseline_clear(&c->a);
    g_clear_pointer(&c->repeat, free);
    c->a.value = typical(old, c);
    c->a.runs = some(old->runs.count);
    c->a.failed = compared->expected && old->runs.count == 0;
    c->runs = new->runs.count;
    total->value = typical(new, c);
    total->min = total->max = c->slowdown = NAN;
    total->interval = c->slowdown_interval = (struct interval){NAN, NAN};
    total->limit_origin = total->limit_source = nullptr;
    if (compared->problem || (compared->expected && new->runs.count < runs)) {
        case_set_unmeasured(
            c, VERDICT_ERROR,
            compared->problem
                ? compared->problem
                : intern_format(
                      "the baseline has this case, but it is missing from %zu of %zu new runs",
                      runs - new->runs.count, runs));
    } else if (old->runs.count > 0 && new->runs.count > 0) {
        const struct estimate slowdown = series_slowdown(old, new, &comparison->gate);
        c->slowdown = slowdown.value;
        c->slowdown_interval = (struct interval){slowdown.low, slowdown.high};
    }
    if (total->rounds.count > 0)
        judge_compared_runs(c, comparison->gate.tolerance);
}

/* The first measured result of each case is the form that it takes. */
static bool report_case(void *context, struct stored *run, struct case_result *c, struct err *err)
{
    struct comparison *comparison = context;
    struct compared *compared = find_case(comparison, run, c);
    if (compared->reported ||
        (c->total.verdict >= VERDICT_SKIP && compared->sides[NEW].runs.count > 0))
        return true;
    compared->reported = true;
    comparison->reported++;
    c->row = row_of_case(comparison->result.spec, c);
    set_against_baseline(comparison, compared, c);
    return journal_add_case(&comparison->journal, c, err);
}

static bool list_sides(struct comparison *comparison, const struct options *options,
                       struct err *err)
{
    const size_t count = json_array_size(options->operands);
    const size_t old = option_value(options, OPTION_VS) ? options->old_count : count == 2;
    struct names *paths = comparison->paths;
    if (old == 0 || old >= count)
        return fail(err, "usage: perftest compare OLD NEW, or perftest compare OLD... --vs NEW...");
    return runs_list(options->operands, 0, old, (struct names){}, &paths[OLD], err) &&
           runs_list(options->operands, old, count, paths[OLD], &paths[NEW], err);
}

/* The last new run gives its hosts and rows. Its limits have no part in this. */
static bool make_header(struct comparison *comparison, struct err *err)
{
    const struct runs_reader *readers = comparison->readers;
    struct result *result = &comparison->result;
    record_copy(result_record(), result, &readers[NEW].header);
    summary_clear(&result->summary);
    if (!rules_for_comparing(&result->rules, comparison->options, err))
        return false;
    events_clear(&result->events);
    EACH(fault, comparison->faults)
        *PUSH(result->events.unreachable) = *fault;
    rail_list_clear(&result->rails);
    json_decref(result->options);
    result->options = nullptr;
    free(result->changes.at);
    result->changes = differences_between(readers[OLD].header.hosts, result->hosts);
    EACH(change, comparison->spec_changes)
        *PUSH(result->changes) = *change;
    result->caveat =
        comparison->spec_changes.count > 0
            ? intern_format("the two sides ran different specs: %s", comparison->spec_changes.at[0])
        : readers[OLD].digest == readers[NEW].digest
            ? intern("A/A: both sides hold the same measurements")
            : nullptr;
    result->complete = false;
    result->case_count = (int64_t)comparison->cases.count;
    EACH(compared, comparison->cases)
        result->rules.gate_cases += compared->expected;
    comparison->gate = gate_of(&result->rules, 0);
    if (readers[OLD].incomplete)
        *PUSH(result->events.notes) = intern("a run of the baseline is incomplete");
    if (comparison->paths[OLD].count + comparison->paths[NEW].count < 2 + DEGREES_MIN)
        *PUSH(result->events.notes) =
            intern("too few runs: a verdict takes four in all, and five a "
                   "side is better; or use `perftest ab`");
    return true;
}

static bool compare_runs(struct comparison *comparison, struct stored *cases, struct err *err)
{
    for (comparison->side = OLD; comparison->side <= NEW; comparison->side++)
        if (!runs_read(comparison->paths[comparison->side], &comparison->readers[comparison->side],
                       err))
            return false;
    bool ok = make_header(comparison, err) &&
              journal_open(&comparison->journal, nullptr, &comparison->result, err);
    for (int side = NEW; ok && side >= OLD && comparison->reported < comparison->cases.count;
         side--) {
        comparison->side = (unsigned)side;
        comparison->readers[side].visit = report_case;
        ok = runs_read(comparison->paths[side], &comparison->readers[side], err);
    }
    comparison->result.complete = !comparison->readers[NEW].incomplete;
    return ok && journal_sync(&comparison->journal, err) &&
           stored_open_fd(cases, "the comparison", journal_fd(&comparison->journal), err);
}

enum status command_compare(const struct options *options)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr),
                          aliases = g_hash_table_new(nullptr, nullptr);
    struct comparison comparison = {
        .options = options,
        .readers = {{gather, end_run, &comparison}, {gather, end_run, &comparison}},
        .numbers = numbers,
        .aliases = aliases};
    struct reports reports = named_outputs(options);
    struct stored cases = {};
    struct err err;
    struct names inputs = named_inputs(options);
    bool ok = list_sides(&comparison, options, &err) &&
              reports_check(&reports, comparison.paths[OLD], &err) &&
              reports_check(&reports, comparison.paths[NEW], &err) &&
              compare_runs(&comparison, &cases, &err);
    add_envelope_inputs(&inputs, &comparison.result.rules);
    ok = ok && reports_check(&reports, inputs, &err);
    free(inputs.at);
    const enum status status =
        ok ? review(&comparison.result, &cases, &reports, true) : complain(&err, STATUS_USAGE);
    for (int side = OLD; side <= NEW; side++) {
        free(comparison.paths[side].at);
        result_clear(&comparison.readers[side].header);
    }
    EACH(compared, comparison.cases)
        json_decref(compared->settings);
    free(comparison.cases.at);
    free(comparison.hosts.at);
    free(comparison.spec_changes.at);
    port_fault_list_clear(&comparison.faults);
    result_clear(&comparison.result);
    stored_close(&cases);
    journal_close(&comparison.journal, true);
    return status;
}
