/* From the command line of `run` and `ab` to a plan, and to the header of its result. */
#include "perf/base/text.h"
#include "perf/cli/resume.h"
#include "perf/cli/run.h"
#include "perf/judge/differences.h"
#include "perf/judge/health.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"

#include <string.h>

/* The options that a resumed run must share. */
static json_t *fixed_options(const struct run *run)
{
    static const enum option_id ids[] = {OPTION_PAIRS,     OPTION_SEED,         OPTION_ENVELOPE,
                                         OPTION_LINK_RATE, OPTION_MEASURE_ONLY, OPTION_A_ENV,
                                         OPTION_B_ENV,     OPTION_A_SET,        OPTION_B_SET,
                                         OPTION_A_WORKER,  OPTION_B_WORKER,     OPTION_TOLERANCE};
    json_t *options = json_pack("{ss}", "command", command_names[run->options->command]);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        for (size_t j = 0; j < json_array_size(run->options->values[ids[i]]); j++)
            json_array_append_new(get_or_make(options, option_names[ids[i]], json_array),
                                  new_text(text_at(run->options->values[ids[i]], j)));
    if (run->retest.earlier.path)
        json_object_update_missing(options, run->retest.earlier.header.options);
    if (run->pairing.lines) {
        g_autofree char *lines = json_dumps(run->pairing.lines, 0);
        json_object_set_new(
            options, "pairs file",
            json_sprintf("%016llx", (unsigned long long)hash_text(0, or_empty(lines))));
    }
    return options;
}

static bool take_ports(struct run *run, const char *text)
{
    struct request *model = &run->schedule.model;
    char *end;
    model->first_port = model->last_port = strtol(text, &end, 10);
    if (*end == '-')
        model->last_port = strtol(end + 1, &end, 10);
    if (*end || model->first_port < 1 || model->first_port > model->last_port ||
        model->last_port > UINT16_MAX)
        return fail(&run->err, "--ports: \"%s\" is not a range such as 8445-8450", text);
    const char *range = intern_format("%d-%d", (int)model->first_port, (int)model->last_port);
    run->result.listening_ports = range;
    setting_put(&run->a.worker.env, "UCX_TCP_PORT_RANGE", range);
    setting_put(&run->b.worker.env, "UCX_TCP_PORT_RANGE", range);
    return true;
}

static bool take_labels(struct run *run)
{
    const json_t *labels = run->options->values[OPTION_LABEL];
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *text = text_at(labels, i), *equals = strchr(text, '=');
        if (!equals || equals == text)
            return fail(&run->err, "--label: \"%s\" is not KEY=VALUE", text);
        setting_put(&run->result.labels, intern_bytes(text, (size_t)(equals - text)), equals + 1);
    }
    return true;
}

static bool take_options(struct run *run)
{
    const struct options *options = run->options;
    const char *pairs = option_value(options, OPTION_PAIRS),
               *soak = option_value(options, OPTION_SOAK),
               *ports = option_value(options, OPTION_PORTS);
    struct err *err = &run->err;
    uint64_t concurrency = INT32_MAX;
    const struct result *retested = &run->retest.earlier.header;
    const char *seed = retest_option(&run->retest, OPTION_SEED);
    if (retest_option(&run->retest, OPTION_PAIRS))
        run->a.job.spec.pairs = retest_option(&run->retest, OPTION_PAIRS);
    concurrency = retested->concurrency ? (uint64_t)retested->concurrency : concurrency;
    run->soak_ns = (int64_t)(retested->soak_seconds * SECOND);
    ports = ports ? ports : retested->listening_ports;
    pairs = pairs ? pairs : run->a.job.spec.pairs;
    if (pairs && !pairs_parse(&run->pairing, pairs, err))
        return fail_within(err, "--pairs: ");
    if (soak && !parse_duration(soak, &run->soak_ns, err))
        return fail_within(err, "--soak: ");
    run->pairing.seed = 1;
    const bool ok =
        (!seed || parse_count(seed, &run->pairing.seed, err)) &&
        option_count(options, OPTION_SEED, &run->pairing.seed, err) &&
        option_count(options, OPTION_CONCURRENCY, &concurrency, err) &&
        (!run->comparing || option_tolerance(options, &run->a.job.rules.tolerance, err)) &&
        (!ports || take_ports(run, ports)) && take_labels(run);
    run->schedule.concurrency = concurrency;
    return ok && (concurrency > 0 || fail(err, "--concurrency: must be at least 1"));
}

static struct stored_row_list describe_rows(const struct spec *spec)
{
    struct stored_row_list rows = {};
    for (const struct row *row = spec->rows; row < spec->rows + spec->count; row++)
        *PUSH(rows) = (struct stored_row){intern(row->origin), intern(row->limit_origin),
                                          json_incref(row->settings)};
    return rows;
}

static void start_result(struct run *run)
{
    struct result *result = &run->result;
    result_begin(result, "the run has not ended");
    result->command = options_command(run->options);
    result->options = fixed_options(run);
    result->rank_count = run->fleet->control->size;
    result->spec = describe_rows(&run->a.job.spec);
    result->spec_b = describe_rows(&run->b.job.spec);
    record_copy(rules_record(), &result->rules, &run->a.job.rules);
    result->rules.soak = run->soak_ns > 0;
    result->soak_seconds = to_seconds(run->soak_ns);
    result->concurrency =
        run->schedule.concurrency < INT32_MAX ? (int64_t)run->schedule.concurrency : 0;
}

/* A run that has ended has nothing to go on from, and its verdict is not this run's. */
static bool open_earlier(struct run *run, const char *path)
{
    const char **json = &run->reports.paths[FORMAT_JSON];
    if (!stored_open(&run->earlier, path, &run->err))
        return false;
    for (enum format format = FORMAT_JSON + 1; format < FORMAT_COUNT; format++)
        if (run->reports.paths[format] && output_is_same(run->reports.paths[format], path))
            return fail(&run->err, "%s: this command also reads that file, so it will not write it",
                        path);
    if (run->earlier.header.complete && !*json)
        return fail(
            &run->err,
            "cannot resume %s: that run is complete. `perftest check` gives its verdict; to "
            "measure again, name a file for the new result with --json",
            path);
    *json = *json ? *json : path;
    if (can_resume(&run->earlier.header))
        return resume_check(&run->earlier, &run->result, &run->err);
    stored_close(&run->earlier);
    *PUSH(run->result.events.notes) =
        intern_format("%s had nothing left to resume, so everything was measured afresh", path);
    return true;
}

bool run_read_inputs(struct run *run)
{
    const char *resumed = option_value(run->options, OPTION_RESUME),
               *retested = option_value(run->options, OPTION_RETEST);
    struct err *err = &run->err;
    if (!side_load(&run->a, 0, run->options, err) ||
        (retested && !retest_open(&run->retest, retested, &run->a.job, run->options, err)) ||
        (run->comparing &&
         !(side_load(&run->b, 1, run->options, err) && sides_match(&run->a, &run->b, err))) ||
        !take_options(run) || !reports_check(&run->reports, run->a.job.inputs, err) ||
        !reports_check(&run->reports, run->b.job.inputs, err))
        return false;
    start_result(run);
    return (!resumed || open_earlier(run, resumed)) &&
           (run->fleet->control->size >= 2 ||
            fail(err,
                 "a run takes two ranks or more; launch it as `mpirun -np 2 perftest`, and add "
                 "`-H host1,host2` to mpirun to test a fabric. See `perftest --help`."));
}

/* A verdict on a fabric owes every host a turn, both ways. */
static void settle_pairing(struct run *run)
{
    const bool several = run->a.cluster.hosts.count > 1;
    const struct rules *earlier = &run->earlier.header.rules;
    if (!option_value(run->options, OPTION_PAIRS)) {
        if (!run->a.job.spec.pairs && !run->comparing && !run->result.rules.measure_only)
            run->pairing.kind = PAIRING_COVER;
        if (run->pairing.kind == PAIRING_COVER &&
            (!several || (run->earlier.path && earlier->limits_in_cases)))
            run->pairing.kind = PAIRING_NEIGHBOURS;
    }
    run->result.rules.pairing = run->pairing.kind;
}

static void note_unpaired(struct run *run)
{
    const struct cluster *cluster = &run->a.cluster;
    g_autofree bool *paired = xcalloc(cluster->ranks.count, sizeof *paired);
    g_autofree bool *taking_part = xcalloc(cluster->hosts.count, sizeof *taking_part);
    EACH(pair, run->pairs)
        for (int side = 0; side < 2; side++)
            paired[pair->ranks[side]] = taking_part[host_number(cluster, pair->ranks[side])] = true;
    for (int rank = 0; rank < (int)cluster->ranks.count; rank++)
        if (!paired[rank])
            *PUSH(run->result.events.notes) = intern_format(
                "rank %d on %s sat out: it has no partner", rank, host_of(cluster, rank)->name);
    for (size_t host = 0; host < cluster->hosts.count; host++)
        if (!taking_part[host])
            *PUSH(run->result.unpaired) = cluster->hosts.at[host].name;
}

static void start_plan(struct run *run, struct side *side, struct rail_list rails)
{
    side->lanes = lanes_find(&side->job.spec, &side->cluster, rails, &run->result.rules.site);
    side->lanes.faults = &run->faults;
    side->plan = (struct plan){&side->job.spec,
                               &side->cluster,
                               &side->lanes,
                               &run->pairs,
                               run->pairing.kind == PAIRING_COVER && side->cluster.hosts.count > 1,
                               run->comparing};
    side->plan.pairs_all_hosts = pairing_takes_all(run->pairing.kind);
    side->plan.topology = topology_index(run->result.rules.topology);
    side->plan.soaks = run->result.rules.soak;
    side->plan.screens = !run->result.rules.measure_only && !run->result.rules.soak;
}

/* Of the hosts as they are now, which a resumed run's result does not show. */
static void find_faults(struct run *run)
{
    struct result now = run->result;
    now.hosts = run->a.cluster.hosts;
    port_fault_list_clear(&run->faults);
    run->faults = health_faults(&now);
}

bool run_take_inventory(struct run *run)
{
    struct result *result = &run->result;
    struct err *err = &run->err;
    EACH(host, run->a.cluster.hosts)
        record_copy(host_record(), PUSH(result->hosts), host);
    EACH(host, run->b.cluster.hosts)
        record_copy(host_record(), PUSH(result->hosts_b), host);
    result->differences = differences_among(result->hosts);
    if (run->comparing)
        result->changes = differences_between(result->hosts, result->hosts_b);
    if (!side_check_variables(&run->a, &result->events.notes, err) ||
        (run->comparing && !(side_check_variables(&run->b, &result->events.notes, err) &&
                             sides_differ(&run->a, &run->b, &result->caveat, err))) ||
        (run->earlier.path && !resume_adopt(&run->earlier, result, &run->a.cluster, err)))
        return false;
    settle_pairing(run);
    if (!pairs_make(&run->pairs, &run->pairing, &run->a.cluster, result->left_out, err))
        return false;
    note_unpaired(run);
    if (result->rails.count == 0 && (result->hosts.count > 1 || result->rules.site.file))
        result->rails = rails_find(result->hosts);
    start_plan(run, &run->a, result->rails);
    if (run->comparing)
        start_plan(run, &run->b, result->rails);
    if (!plan_fits(&run->a.plan, err))
        return false;
    find_faults(run);
    EACH(fault, run->faults)
        if (run->earlier.path && fault->cause <= CAUSE_DOWN)
            *PUSH(result->events.unreachable) = *fault;
    if (check_contract_is_clear(result, err))
        return true;
    site_draft(stdout, result->hosts, result->rails);
    return false;
}

void run_make_plan(struct run *run)
{
    struct result *result = &run->result;
    find_faults(run);
    if (run->a.cluster.hosts.count > 1)
        run->a.plan.rail_covers = pairs_follow_fabric(&run->pairs, &run->a.lanes, &result->rules);
    run->survey = plan_survey(&run->a.plan, run->schedule.concurrency);
    result->crosses_hosts = run->a.plan.crosses_hosts;
    result->case_count = (int64_t)run->survey.cases;
    if (run->comparing)
        result->rules.gate_cases += (int64_t)(run->survey.cases - run->survey.blocked);
}
