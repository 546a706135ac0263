#include "perf/judge/judge.h"

#include "perf/judge/counters.h"
#include "perf/judge/coverage.h"
#include "perf/judge/cross_check.h"
#include "perf/judge/health.h"
#include "perf/judge/known.h"
#include "perf/judge/suspects.h"
#include "perf/judge/together.h"

bool spec_restore(struct spec *spec, struct stored_row_list rows, struct err *err)
{
    EACH(stored, rows) {
        struct row *row = APPEND(spec->rows, spec->count);
        *row = (struct row){.settings = json_incref(stored->settings),
                            .origin = g_strdup(or_empty(stored->origin)),
                            .limit_origin = g_strdup(or_empty(stored->limit_origin)),
                            .number = spec->count - 1};
        if (!test_parse(&row->test, row->settings, &(enum key){}, err))
            return fail_within(err, "row %zu of its spec: ", spec->count);
    }
    return true;
}

bool judge_start(struct judge *judge, struct result *result, struct err *err)
{
    *judge = (struct judge){result, .amendments = g_hash_table_new(nullptr, nullptr)};
    if (!result->rules.judged_on)
        result->rules.judged_on = day_of(result->started ? result->started : timestamp());
    limits_start(&judge->limits, result);
    groups_start(&judge->groups, result->hosts);
    const bool ok =
        spec_restore(&judge->spec, result->spec_b.count ? result->spec_b : result->spec, err) &&
        route_map_open(&judge->routes, &result->rules.routes, err);
    EACH(name, result->rules.rows_left_out)
        *PUSH(judge->spec.left_out) = *name;
    if (!ok)
        return false;
    EACH(c, result->retest.standing) {
        judge_case(judge, c);
        groups_add(&judge->groups, c, STANDING);
    }
    return true;
}

void judge_free(struct judge *judge)
{
    if (!judge->result)
        return;
    spec_free(&judge->spec);
    limits_free(&judge->limits);
    groups_free(&judge->groups);
    layers_free(&judge->layers);
    route_map_free(&judge->routes);
    hash_table_free(judge->watch.pairs);
    free(judge->verdicts.at);
    free(judge->expected.at);
    g_hash_table_unref(judge->amendments);
    *judge = (struct judge){};
}

void judge_add(struct judge *judge, const struct case_result *c)
{
    groups_add(&judge->groups, c, (uint32_t)judge->verdicts.count);
    known_note(judge, c);
    layers_add(&judge->layers, c);
    *PUSH(judge->verdicts) = (unsigned char)c->total.verdict;
}

static void take_retests(struct judge *judge)
{
    struct case_result_list retests = judge->result->events.retests;
    for (; judge->retests_seen < retests.count; judge->retests_seen++) {
        judge_case(judge, &retests.at[judge->retests_seen]);
        groups_add(&judge->groups, &retests.at[judge->retests_seen], RETEST);
    }
}

/* A run that broke off may not have retested its outliers, so they do not count. */
static struct blame weigh_evidence(struct judge *judge, const struct topology *topology,
                                   bool only_retests)
{
    take_retests(judge);
    groups_rank(&judge->groups,
                (only_retests || judge->result->complete) && result_blames(judge->result));
    if (!result_blames(judge->result))
        return (struct blame){};
    const struct retests together = together_mark(&judge->groups);
    struct blame blame = blame_find(judge, topology, only_retests);
    EACH(retest, together)
        *PUSH(blame.retests) = *retest;
    free(together.at);
    return blame;
}

struct retests judge_retests(struct judge *judge)
{
    struct topology topology = topology_index(judge->result->rules.topology);
    struct blame blame = weigh_evidence(judge, &topology, true);
    const struct retests retests = blame.retests;
    blame.retests = (struct retests){};
    topology_free(&topology);
    blame_free(&blame);
    return retests;
}

struct retests judge_cross_checks(struct judge *judge)
{
    struct topology topology = topology_index(judge->result->rules.topology);
    struct blame blame = weigh_evidence(judge, &topology, true);
    const struct cross_checks checks = cross_checks_find(judge->result, &judge->groups, &blame);
    const struct retests due = cross_checks_due(checks, &judge->groups);
    topology_free(&topology);
    free(checks.at);
    blame_free(&blame);
    return due;
}

struct narrowing judge_regroupings(struct judge *judge)
{
    take_retests(judge);
    return result_blames(judge->result) ? regroup(&judge->groups) : (struct narrowing){};
}

/* As with flows, the outliers of a run that broke off do not count. */
static void name_culprits(struct judge *judge)
{
    struct narrowing narrowing = judge_regroupings(judge);
    culprits_name(judge->result, &judge->groups, &narrowing);
    narrowing_free(&narrowing);
    EACH(group, judge->groups)
        for (size_t i = 0;
             !judge->result->complete && group->teams.count && i < group->samples.count; i++)
            group->samples.at[i].outlier = false;
}

static void amend(struct judge *judge, struct sample *sample, enum verdict verdict,
                  const char *reason)
{
    sample->verdict = judge->verdicts.at[sample->number] = verdict;
    g_hash_table_insert(judge->amendments, GSIZE_TO_POINTER(sample->number), (void *)reason);
}

static void accept_outlier(struct judge *judge, const struct group *group, struct sample *sample,
                           enum verdict verdict)
{
    if (verdict != VERDICT_PASS && verdict != VERDICT_UNJUDGED)
        return;
    amend(judge, sample, VERDICT_KNOWN,
          intern_format("%s; a known failure", outlier_reason(group, sample)));
    sample->verdict = VERDICT_FAIL;
}

/* An outlier fails once blame has laid it at some part's door. What other hosts can do, a host may
 * not skip. */
static void overrule_cases(struct judge *judge)
{
    EACH(group, judge->groups)
        EACH(sample, group->samples) {
            const enum verdict verdict =
                sample->number >= STANDING ? VERDICT_ERROR : judge->verdicts.at[sample->number];
            if (verdict == VERDICT_SKIP && sample_is_lapse(group, sample))
                amend(judge, sample, VERDICT_ERROR,
                      intern("other hosts can run this test, and this one cannot"));
            else if (sample->outlier && sample->explained && sample->known)
                accept_outlier(judge, group, sample, verdict);
            else if (sample->outlier && sample->explained && verdict != VERDICT_FAIL &&
                     verdict != VERDICT_ERROR)
                amend(judge, sample, VERDICT_FAIL, outlier_reason(group, sample));
        }
}

/* A case passes if a planned oversubscription covers all its flows that did not, and its row does
 * not ask for a total. */
static void allow_planned_cases(struct judge *judge, const struct group *group)
{
    const struct sample *const last = group->samples.at + group->samples.count;
    const size_t row = (size_t)group->like.row.value;
    const bool own_min = row < judge->spec.count && judge->spec.rows[row].test.given[KEY_min];
    for (struct sample *first = group->samples.at, *end; group->crowding > 0 && first < last;
         first = end) {
        bool all = true, any = false;
        for (end = first; end < last && end->number == first->number; end++) {
            all &= end->planned || !is_trouble(end->verdict);
            any |= end->planned;
        }
        if (!any || !all || first->number >= judge->verdicts.count ||
            (own_min && end - first > 1) || judge->verdicts.at[first->number] == VERDICT_ERROR)
            continue;
        for (struct sample *sample = first; sample < end; sample++)
            amend(judge, sample, VERDICT_PASS,
                  intern("it shared an uplink, and got what the planned oversubscription leaves"));
    }
}

void judge_amend(const struct judge *judge, size_t number, struct case_result *c)
{
    const char *reason = g_hash_table_lookup(judge->amendments, GSIZE_TO_POINTER(number));
    if (!reason)
        return;
    const enum verdict verdict = judge->verdicts.at[number];
    g_autofree char *whole = verdict == VERDICT_ERROR
                                 ? xformat("%s: %s", reason, or_empty(c->total.reason))
                                 : g_strdup(reason);
    flow_set_verdict(&c->total, verdict, whole);
    EACH(flow, c->flows)
        if (verdict == VERDICT_PASS && is_trouble(flow->verdict))
            flow_set_verdict(flow, verdict, whole);
}

static enum verdict run_verdict(const struct result *result, bool undone)
{
    const struct summary *summary = &result->summary;
    const struct counts *counts = &summary->counts;
    bool failed = counts->fail > 0,
         broken = counts->error > 0 || !result->complete || undone ||
                  result->left_out.count + result->events.silent.count > 0;
    EACH(fault, summary->faults) {
        failed |= fault->cause >= CAUSE_LOSS;
        broken = true;
    }
    if (failed || (summary->suspects.count > 0 && !broken))
        return VERDICT_FAIL;
    if (broken || counts->pass + counts->known + counts->inconclusive + counts->unjudged == 0)
        return VERDICT_ERROR;
    if (counts->inconclusive > 0)
        return VERDICT_INCONCLUSIVE;
    return counts->pass + counts->known > 0 && summary->coverage.unmet.count == 0
               ? VERDICT_PASS
               : VERDICT_UNJUDGED;
}

void judge_conclude(struct judge *judge)
{
    struct result *result = judge->result;
    struct summary *summary = &result->summary;
    struct topology topology = topology_index(result->rules.topology);
    struct names unmatched = limits_unmatched(&judge->limits);
    if (result->rules.limits_in_cases)
        EACH(name, summary->unmatched_envelopes)
            names_add(&unmatched, *name);
    summary_clear(summary);
    summary->unmatched_envelopes = unmatched;
    summary->counters = counters_describe(result->events.counter_rises);
    if (!result->rules.measure_only)
        summary->faults = health_faults(result);

    struct blame blame = weigh_evidence(judge, &topology, false);
    if (judge->limits.has_allowances)
        known_drop_findings(&blame, &judge->groups);
    const struct cross_checks checks = cross_checks_find(result, &judge->groups, &blame);
    cross_checks_acquit(checks, &blame);
    suspects_name(result, &blame, &judge->groups, &topology);
    cross_checks_report(checks, &judge->groups, result);
    layers_conclude(&judge->layers, summary);
    free(checks.at);
    name_culprits(judge);
    overrule_cases(judge);
    EACH(group, judge->groups)
        allow_planned_cases(judge, group);
    EACH(verdict, judge->verdicts)
        ++*count_of(&summary->counts, *verdict);
    summary->groups = groups_describe(&judge->groups);
    summary->verdict = run_verdict(result, coverage_assess(judge));
    known_conclude(judge);
    blame_free(&blame);
    topology_free(&topology);
}

enum status result_status(const struct result *result)
{
    switch (result->summary.verdict) {
    case VERDICT_PASS: return STATUS_OK;
    case VERDICT_FAIL: return STATUS_FAILED;
    case VERDICT_ERROR: return STATUS_ERROR;
    default: return result->rules.measure_only ? STATUS_OK : STATUS_UNDECIDED;
    }
}
