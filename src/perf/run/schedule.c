#include "perf/run/schedule.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/base/random.h"
#include "perf/run/world.h"

/* The cases of a batch take turns, a round each, so that no case's rounds all share one moment's
 * noise. A longer batch would keep results waiting. */
#define BATCH_NS (1500 * MS)
#define BUDGET_NS (5 * SECOND)
#define COMPARISON_BUDGET_NS (10 * SECOND)
/* About how many pairs of rounds a comparison takes, for each round that a plain case does. */
#define COMPARISON_FACTOR 8

struct contest {
    struct trial sides[2]; /* the second only in a comparison */
    struct planned counterpart;
    size_t goal;       /* rounds before the next verdict */
    uint64_t turns[2]; /* the generation in which each side last ran */
    bool finished;
};

static int64_t budget_ns(const struct schedule *schedule, const struct test *test)
{
    return test->given[KEY_budget] ? test->budget
           : schedule->rival       ? COMPARISON_BUDGET_NS
                                   : BUDGET_NS;
}

static enum verdict judge_trial(const struct schedule *schedule, struct trial *trial)
{
    const struct host *host = host_of(schedule->plan->cluster, trial->planned->ranks[0]);
    return judge_record(trial->record, schedule->rules, trial->row, host->fingerprint);
}

/* An undecided case doubles its rounds, while that fits its budget. It is never started over. */
static bool is_decided(const struct schedule *schedule, struct contest *contest)
{
    struct trial *trial = contest->sides;
    const size_t rounds = trial_rounds(trial);
    if (trial->stopped)
        return true;
    if (rounds < contest->goal)
        return false;
    if (judge_trial(schedule, trial) != VERDICT_INCONCLUSIVE)
        return true;
    contest->goal = rounds < ROUNDS_FOR_INTERVAL ? ROUNDS_FOR_INTERVAL : 2 * rounds;
    const int64_t more_ns = trial->spent_ns / (int64_t)rounds * (int64_t)(contest->goal - rounds);
    return trial->spent_ns + more_ns > budget_ns(schedule, &trial->row->test) ||
           2 * more_ns > trial_remaining_ns(trial);
}

/* A comparison may look after every pair of rounds. */
static bool is_compared(const struct schedule *schedule, struct contest *contest)
{
    struct trial *a = &contest->sides[0], *b = &contest->sides[1];
    const int64_t rounds = (int64_t)trial_rounds(a);
    if (!a->stopped && !b->stopped) {
        /* With equal counts, what a round costs besides its messages weighs the same on both. */
        if (!a->row->test.iterations && !b->row->test.iterations &&
            a->planned->size == b->planned->size)
            a->count = b->count = MIN(a->count, b->count);
        const int64_t spent_ns = a->spent_ns + b->spent_ns;
        const bool affordable =
            spent_ns < budget_ns(schedule, &a->row->test) &&
            4 * spent_ns / rounds < MIN(trial_remaining_ns(a), trial_remaining_ns(b));
        if (rounds < (int64_t)contest->goal ||
            (affordable && gate_verdict(&schedule->rival->gate,
                                        slowdown_paired(&schedule->rival->gate, a->record,
                                                        b->record)) == VERDICT_INCONCLUSIVE))
            return false;
        judge_trial(schedule, a);
        judge_trial(schedule, b);
    }
    judge_comparison(a->record, b->record, &schedule->rival->gate);
    return true;
}

/* What a lost rank did to a case is no result: a resumed run does that case again. */
static bool lost_a_rank(const struct schedule *schedule, const struct planned *planned)
{
    bool lost = false;
    for (unsigned i = 0; i < 2 * case_flows(planned); i++)
        lost |= schedule->fleet->members[case_flow(planned, i / 2)->ranks[i % 2]].lost;
    return lost;
}

static bool report_decided(struct schedule *schedule, struct contest *first, struct contest *end)
{
    for (struct contest *contest = first; contest < end; contest++) {
        const struct trial *sides = contest->sides;
        if (contest->finished || lost_a_rank(schedule, sides->planned) ||
            !(schedule->rival ? is_compared(schedule, contest) : is_decided(schedule, contest)))
            continue;
        json_t *record = sides[schedule->rival != NULL].record;
        contest->finished = true;
        json_object_set_new(record, "seconds",
                            json_real(to_seconds(sides[0].spent_ns + sides[1].spent_ns)));
        if (!schedule->finished(schedule->context, sides->planned, record))
            return false;
    }
    return true;
}

/* Pairs on the same host would compete for its devices, so they go one after another. */
static void fill_wave(struct schedule *schedule, struct wave *wave, struct contest *first,
                      struct contest *end, unsigned side)
{
    for (struct contest *contest = first;
         contest < end && wave->entrant_count < schedule->concurrency; contest++) {
        struct trial *trial = &contest->sides[side];
        if (contest->finished || trial->stopped || contest->turns[side] == schedule->generation ||
            wave_has_hosts(wave, trial))
            continue;
        if (wave_add(wave, trial))
            contest->turns[side] = schedule->generation;
        else if (wave->entrant_count == 0)
            trial_stop(trial, VERDICT_ERROR,
                       "two polling ends would share a CPU; give each thread its own, as with "
                       "`mpirun --bind-to none`, or set wait: sleep");
    }
}

/* Gives one round to one side of each unfinished case of one wave of the plan. */
static bool take_turn(struct schedule *schedule, struct contest *first, struct contest *end,
                      unsigned side)
{
    for (bool ran = true; ran;) {
        struct wave wave = {.fleet = schedule->fleet};
        fill_wave(schedule, &wave, first, end, side);
        ran = wave.entrant_count > 0;
        if (ran)
            schedule->starting(schedule->context, wave.entrants->trial->record);
        wave_run(&wave, schedule->generation);
        if (world_interrupted() || (!schedule->rival && !report_decided(schedule, first, end)) ||
            fleet_is_broken(schedule->fleet))
            return false;
    }
    return true;
}

/* A coin decides which side goes first, so that drift cannot favour either. */
static bool take_turns(struct schedule *schedule, struct contest *first, struct contest *end)
{
    if (!schedule->rival)
        return take_turn(schedule, first, end, 0);
    const unsigned coin = next_random(&schedule->random) & 1;
    return take_turn(schedule, first, end, coin) && take_turn(schedule, first, end, !coin) &&
           report_decided(schedule, first, end);
}

static void start_contest(const struct schedule *schedule, struct contest *contest,
                          const struct planned *planned)
{
    const struct rival *rival = schedule->rival;
    contest->goal = planned->row->test.rounds;
    trial_start(&contest->sides[0], schedule->plan, planned, schedule->worker);
    if (!rival)
        return;
    contest->counterpart =
        plan_counterpart(schedule->plan, rival->cluster, planned,
                         &rival->spec->rows[planned->row->number], planned->ranks);
    trial_start(&contest->sides[1], schedule->plan, &contest->counterpart, rival->worker);
}

static size_t wave_end(const struct planned *cases, size_t count, size_t first)
{
    size_t end = first;
    while (end < count && cases[end].wave == cases[first].wave)
        end++;
    return end;
}

static bool run_batch(struct schedule *schedule, const struct planned *cases, size_t count)
{
    struct contest *contests = xcalloc(count, sizeof *contests);
    for (size_t i = 0; i < count; i++)
        start_contest(schedule, &contests[i], &cases[i]);
    bool ok = true;
    for (bool open = true; ok && open;) {
        schedule->generation++;
        for (size_t first = 0, end; ok && first < count; first = end) {
            end = wave_end(cases, count, first);
            ok = take_turns(schedule, contests + first, contests + end);
        }
        open = false;
        for (size_t i = 0; i < count; i++)
            open |= !contests[i].finished;
    }
    for (size_t i = 0; i < count; i++) {
        trial_free(&contests[i].sides[0]);
        trial_free(&contests[i].sides[1]);
        free(contests[i].counterpart.members);
    }
    free(contests);
    return ok;
}

/* Cases of one wave, which go one after another as far as they share a host. */
static double wave_expected_ns(const struct schedule *schedule, const struct planned *cases,
                               size_t count)
{
    const struct cluster *cluster = schedule->plan->cluster;
    size_t *uses = xcalloc(cluster->host_count, sizeof *uses);
    size_t turns = (count - 1) / schedule->concurrency + 1;
    double longest_ns = 0;
    for (const struct planned *planned = cases; planned < cases + count; planned++) {
        const size_t used = ++uses[cluster->ranks[planned->ranks[0]].host];
        turns = MAX(turns, used);
        longest_ns = MAX(longest_ns, case_expected_ns(schedule->plan, planned));
    }
    free(uses);
    return longest_ns * (double)turns;
}

double schedule_expected_ns(const struct schedule *schedule, const struct planned *cases,
                            size_t count)
{
    double total_ns = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = wave_end(cases, count, first);
        total_ns += wave_expected_ns(schedule, cases + first, end - first);
    }
    return total_ns * (schedule->rival ? COMPARISON_FACTOR : 1);
}

bool schedule_run(struct schedule *schedule, const struct planned *cases, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (schedule->until_ns && now_ns() > schedule->until_ns)
            break;
        for (double planned_ns = 0; end < count && planned_ns < BATCH_NS;) {
            const size_t next = wave_end(cases, count, end);
            planned_ns += schedule_expected_ns(schedule, cases + end, next - end);
            end = next;
        }
        if (!run_batch(schedule, cases + first, end - first))
            return false;
    }
    return true;
}
