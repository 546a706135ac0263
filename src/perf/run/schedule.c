#include "perf/run/schedule.h"

#include "perf/base/random.h"
#include "perf/judge/stats.h"
#include "perf/plan/background.h"
#include "perf/plan/survey.h"
#include "perf/plan/together.h"
#include "perf/run/confirm.h"
#include "perf/run/impact.h"
#include "perf/run/layer.h"
#include "perf/spec/layer.h"

/* The cases of a batch take turns, a round each, so that no case's rounds all share one moment's
 * noise. A longer batch would keep results waiting. */
#define BATCH_NS (1500 * MS)
#define MPI_BATCH_NS (10 * SECOND)
#define SHARING_BATCH_NS (60 * SECOND)
#define BUDGET_NS (5 * SECOND)
#define COMPARISON_BUDGET_NS (10 * SECOND)
/* About how many pairs of rounds a comparison takes, for each round that a plain case does. */
#define COMPARISON_FACTOR 8
#define SCREEN_ROUNDS_MAX 3

struct scheduled_case {
    struct measurement sides[2]; /* the second only in a comparison, or of the layer below */
    struct planned_case counterpart;
    struct row *lower;
    size_t goal;       /* rounds before the next verdict */
    size_t judged;     /* rounds at the last one */
    uint64_t turns[2]; /* the generation in which each side last ran */
    bool finished;
};

struct scheduled_cases {
    struct scheduled_case *at;
    size_t count;
};

static int64_t budget_ns(const struct schedule *schedule, const struct test *test)
{
    return test->given[KEY_budget] ? test->budget
           : schedule->plans[1]    ? COMPARISON_BUDGET_NS
                                   : BUDGET_NS;
}

/* What is usual is known best once all of a step's cases are judged. */
static void judge_step(struct schedule *schedule, struct scheduled_cases step)
{
    EACH(own, step) {
        struct measurement *m = own->sides;
        const size_t rounds = measurement_rounds(m);
        const enum stage stage = m->planned->stage;
        if (own->finished || own->lower || rounds < own->goal || rounds == own->judged)
            continue;
        ports_judge(schedule->judge, m->planned, &m->result);
        if (!own->judged && (stage == STAGE_SCREEN || stage == STAGE_FULL))
            screen_note(schedule->screen, m);
        own->judged = rounds;
    }
}

static bool needs_rounds(const struct schedule *schedule, const struct measurement *m)
{
    const struct planned_case *planned = m->planned;
    EACH(flow, m->result.flows)
        if (planned->ports && !planned->split && flow->verdict == VERDICT_INCONCLUSIVE)
            return true;
    if (!planned->split)
        return m->result.total.verdict == VERDICT_INCONCLUSIVE;
    for (size_t port = 0; port < planned->ports; port++)
        if (!planned->connections.at[port].ballast &&
            (planned->stage == STAGE_SCREEN
                 ? screen_look(schedule->screen, planned, &m->result, port) != LOOK_FINE
                 : case_port(&m->result, port).verdict == VERDICT_INCONCLUSIVE))
            return true;
    return false;
}

/* An undecided case doubles its rounds, while that fits its budget. It is never started over. */
static bool is_decided(const struct schedule *schedule, struct scheduled_case *own)
{
    struct measurement *m = own->sides;
    const size_t rounds = measurement_rounds(m);
    if (own->lower)
        return layer_is_decided(schedule->judge, m, m + 1);
    if (m->stopped)
        return true;
    if (rounds < own->goal)
        return false;
    if (!needs_rounds(schedule, m) || m->sweep)
        return true;
    /* More rounds would outlast a fault that has just come, and vote it down. */
    if (m->planned->stage == STAGE_FULL && schedule->judge->result->rules.soak &&
        case_has_turned(&m->result))
        return true;
    if (m->planned->stage == STAGE_SCREEN)
        return ++own->goal > SCREEN_ROUNDS_MAX;
    own->goal = rounds < ROUNDS_FOR_INTERVAL ? ROUNDS_FOR_INTERVAL : 2 * rounds;
    const int64_t more_ns = m->spent_ns / (int64_t)rounds * (int64_t)(own->goal - rounds);
    /* Where we chose long rounds, as for flows that compete, one bad round is not to leave the case
     * open. */
    const bool chosen = m->planned->ports > 1 || !(m->test->duration || m->test->iterations);
    const bool owed = chosen && rounds <= ROUNDS_FOR_INTERVAL && !m->test->given[KEY_budget];
    return (!owed && m->spent_ns + more_ns > budget_ns(schedule, m->test)) ||
           2 * more_ns > measurement_remaining_ns(m);
}

/* What only one side can do is no skip: that side has lost something, or tests something else. */
static void explain_stop(const struct measurement *a, struct measurement *b)
{
    const bool skipped[] = {a->stopped && a->result.total.verdict == VERDICT_SKIP,
                            b->stopped && b->result.total.verdict == VERDICT_SKIP};
    if (skipped[0] && skipped[1])
        return;
    const bool blame_a = a->stopped && (!b->stopped || skipped[1]);
    g_autofree char *reason = xformat("side %s: %s", blame_a ? "A" : "B",
                                      or_empty((blame_a ? a : b)->result.total.reason));
    case_set_unmeasured(&b->result, VERDICT_ERROR, reason);
}

static void keep_side_a(const struct flow *a, int64_t size, struct baseline *kept)
{
    kept->tl = a->tl;
    kept->device = a->device;
    kept->size = size;
    while (kept->rounds.count < a->rounds.count) {
        const double round = a->rounds.at[kept->rounds.count];
        *PUSH(kept->rounds) = round;
    }
}

/* A comparison may look after every pair of rounds. Its result is side B's. */
static bool is_compared(const struct schedule *schedule, struct scheduled_case *own)
{
    struct measurement *a = &own->sides[0], *b = &own->sides[1];
    const int64_t rounds = (int64_t)measurement_rounds(a), spent_ns = a->spent_ns + b->spent_ns;
    keep_side_a(&a->result.total, a->result.size, &b->result.a);
    if (a->stopped || b->stopped) {
        explain_stop(a, b);
        return true;
    }
    /* With equal counts, what a round costs besides its messages weighs the same on both. */
    for (size_t i = 0; i < a->flow_count && a->flow_count == b->flow_count; i++)
        if (!a->test->iterations && !b->test->iterations && a->planned->size == b->planned->size)
            a->counts[i] = b->counts[i] = MIN(a->counts[i], b->counts[i]);
    if (rounds < (int64_t)own->goal)
        return false;
    judge_case(schedule->judge, &b->result);
    return spent_ns >= budget_ns(schedule, a->test) ||
           4 * spent_ns / rounds >= MIN(measurement_remaining_ns(a), measurement_remaining_ns(b)) ||
           slowdown_is_decided(&b->result);
}

/* What a lost rank did to a case is no result: a resumed run does that case again. */
static bool lost_a_rank(const struct schedule *schedule, const struct planned_case *planned)
{
    bool lost = false;
    EACH(connection, planned->connections)
        lost |= schedule->fleet->ranks[connection->ranks[0]].lost ||
                schedule->fleet->ranks[connection->ranks[1]].lost;
    return lost;
}

bool schedule_finish_port(struct schedule *schedule, const struct planned_case *planned,
                          size_t port, const struct case_result *c, size_t flow)
{
    struct case_result part = case_part(c, case_flows(c).at[flow]);
    const struct planned_case alone = case_of_port(planned, port);
    part.total.reason = nullptr; /* it borrows all but this and its commands */
    if (part.total.rounds.count == 0)
        flow_set_verdict(&part.total, c->total.verdict, c->total.reason);
    else
        judge_case(schedule->judge, &part);
    EACH(other, c->flows)
        if (case_dimension(c) != DIM_TIME && flow_host(other, 0) == flow_host(&part.total, 0))
            part.host_total = fmax(part.host_total, 0) + other->value;
    const bool ok =
        schedule->finished(schedule->context, isnan(part.total.alone) ? &alone : planned, &part);
    free(part.total.reason);
    free(part.repeat);
    free(part.repeat_alone);
    free(alone.connections.at);
    return ok;
}

static bool finish(struct schedule *schedule, const struct planned_case *planned,
                   struct case_result *c)
{
    bool ok = true;
    if (planned->stage != STAGE_PLAIN && planned->stage != STAGE_RETEST)
        return doubts_take(schedule, planned, c);
    for (size_t port = 0; ok && planned->split && port < planned->ports; port++)
        ok = schedule_finish_port(schedule, planned, port, c, port);
    return ok && (planned->split || schedule->finished(schedule->context, planned, c));
}

static bool report_decided(struct schedule *schedule, struct scheduled_cases step)
{
    const bool comparing = schedule->plans[1];
    if (!comparing)
        judge_step(schedule, step);
    EACH(own, step) {
        struct case_result *c = &own->sides[comparing].result;
        if (own->finished || lost_a_rank(schedule, own->sides->planned) ||
            !(comparing ? is_compared(schedule, own) : is_decided(schedule, own)))
            continue;
        own->finished = true;
        c->seconds = to_seconds(own->sides[0].spent_ns + own->sides[1].spent_ns);
        if (!finish(schedule, own->sides->planned, c))
            return false;
    }
    return true;
}

/* Pairs on the same host would compete for its devices, so they go one after another. */
static void fill_round(struct schedule *schedule, struct round *round, struct scheduled_cases step,
                       unsigned side)
{
    EACH(own, step) {
        struct measurement *m = &own->sides[side];
        if (round->cases.count >=
            MIN(schedule->concurrency, background_concurrency(own->sides->plan, own->sides->test)))
            return;
        if (own->finished || !m->plan || m->stopped || own->turns[side] == schedule->generation ||
            round_has_hosts(round, m))
            continue;
        if (m->planned->stage == STAGE_SCREEN && !m->calibrated)
            screen_seed(schedule->screen, m);
        if (round_add(round, m) ||
            (round->cases.count == 0 && measurement_share_cpus(m) && round_add(round, m)))
            own->turns[side] = schedule->generation;
        else if (round->cases.count == 0)
            measurement_stop(
                m, VERDICT_ERROR,
                "both ends poll, and would share a CPU; give each thread its own, as with "
                "`mpirun --bind-to none`, or set wait: sleep");
    }
}

/* Gives one round to one side of each unfinished case of a step. */
static bool take_turn(struct schedule *schedule, struct scheduled_cases step, unsigned side)
{
    for (bool ran = true; ran;) {
        struct round round = {schedule->fleet, schedule->model};
        fill_round(schedule, &round, step, side);
        ran = round.cases.count > 0;
        if (ran)
            schedule->starting(schedule->context, &round.cases.at->m->result);
        round_run_with_background(&round, schedule->generation);
        schedule->suspended_ns += round.suspended_ns;
        if (fleet_is_interrupted(schedule->fleet) ||
            (!schedule->plans[1] && !report_decided(schedule, step)) ||
            fleet_is_broken(schedule->fleet))
            return false;
    }
    return true;
}

/* A coin decides which side goes first, so that drift cannot favour either. */
static bool take_turns(struct schedule *schedule, struct scheduled_cases step)
{
    if (!schedule->plans[1] && !step.at->lower)
        return take_turn(schedule, step, 0);
    const unsigned coin = next_random(&schedule->random) & 1;
    return take_turn(schedule, step, coin) && take_turn(schedule, step, !coin) &&
           report_decided(schedule, step);
}

static void start_case(const struct schedule *schedule, struct scheduled_case *own,
                       const struct planned_case *planned)
{
    own->goal = case_first_rounds(planned);
    measurement_start(&own->sides[0], schedule->plans[0], planned, schedule->workers[0]);
    if (schedule->plans[1]) {
        own->counterpart = plan_counterpart(schedule->plans[1], planned);
        measurement_start(&own->sides[1], schedule->plans[1], &own->counterpart,
                          schedule->workers[1]);
    } else if (planned->row->test.given[KEY_over]) {
        own->lower = row_through(planned->row, planned->row->test.over, false);
        own->counterpart = plan_through(schedule->plans[0], planned, own->lower);
        measurement_start(&own->sides[1], schedule->plans[0], &own->counterpart,
                          schedule->workers[0]);
    }
    own->sides[0].result.cross_check = schedule->cross_checks;
    own->sides[0].result.lap = own->sides[1].result.lap = schedule->lap;
    own->sides[0].result.step = own->sides[1].result.step = schedule->steps;
}

static bool run_batch(struct schedule *schedule, struct planned_cases cases)
{
    const struct scheduled_cases batch = {xcalloc(cases.count, sizeof *batch.at), cases.count};
    for (size_t i = 0; i < cases.count; i++) {
        schedule->steps += i == 0 || cases.at[i].step != cases.at[i - 1].step;
        start_case(schedule, &batch.at[i], &cases.at[i]);
    }
    bool ok = true;
    for (bool open = true; ok && open;) {
        schedule->generation++;
        for (size_t first = 0, end; ok && first < cases.count; first = end) {
            end = first + step_at(cases, first).count;
            ok = take_turns(schedule, (struct scheduled_cases){batch.at + first, end - first});
        }
        open = false;
        EACH(own, batch)
            open |= !own->finished;
    }
    for (size_t i = 0; i < cases.count; i++) {
        measurement_free(&batch.at[i].sides[0]);
        measurement_free(&batch.at[i].sides[1]);
        free(batch.at[i].counterpart.connections.at);
        row_through_free(batch.at[i].lower);
    }
    free(batch.at);
    return ok && schedule->between(schedule->context);
}

double schedule_expected_ns(const struct schedule *schedule, double planned_ns)
{
    return planned_ns * (schedule->plans[1] ? COMPARISON_FACTOR : 1);
}

static bool is_over(struct schedule *schedule)
{
    return schedule->until_ns && fleet_now_ns(schedule->fleet) > schedule->until_ns;
}

/* MPI cases of one batch share the start of their workers, loads their files, and sums their array.
 * Each takes longer than their rounds. */
static double batch_ns(struct planned_cases cases, size_t next)
{
    const struct test *test = &cases.at[next].row->test,
                      *last = &cases.at[next - (next > 0)].row->test;
    if (test->transport == TRANSPORT_mpi && last->transport == TRANSPORT_mpi)
        return MPI_BATCH_NS;
    return test->op == last->op && op_is(test, BIT(OP_LOAD) | BIT(OP_SUM)) ? SHARING_BATCH_NS
                                                                           : BATCH_NS;
}

static struct planned_cases batch_at(const struct schedule *schedule, struct planned_cases cases,
                                     size_t first)
{
    size_t end = first;
    for (double planned_ns = 0;
         end < cases.count && schedule_expected_ns(schedule, planned_ns) < batch_ns(cases, end);) {
        const struct planned_cases step = step_at(cases, end);
        planned_ns += step_expected_ns(schedule->plans[0], step, schedule->concurrency);
        end += step.count;
    }
    return (struct planned_cases){cases.at + first, end - first};
}

bool schedule_run(struct schedule *schedule, struct planned_cases cases)
{
    bool ok = true;
    for (size_t first = 0; ok && first < cases.count;) {
        const struct planned_cases batch = batch_at(schedule, cases, first);
        ok = run_batch(schedule, batch);
        first += batch.count;
    }
    return ok;
}

/* A soak looks for faults that come and go, so its doubts cannot wait. */
bool schedule_run_plan(struct schedule *schedule, struct plan *plan)
{
    bool ok = true;
    schedule->screen = screen_new(plan->cluster);
    schedule->doubts = doubts_new();
    for (plan_rewind(plan); ok && !is_over(schedule) && plan_next(plan);)
        for (size_t first = 0; ok && !is_over(schedule) && first < plan->cases.count;) {
            const struct planned_cases batch = batch_at(schedule, plan->cases, first);
            ok = run_batch(schedule, batch) &&
                 doubts_settle(schedule, schedule->judge->result->rules.soak);
            first += batch.count;
        }
    ok = ok && doubts_settle(schedule, true);
    doubts_free(schedule->doubts);
    screen_free(schedule->screen);
    schedule->doubts = nullptr;
    schedule->screen = nullptr;
    return ok;
}
