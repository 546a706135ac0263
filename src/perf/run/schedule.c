#include "perf/run/schedule.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/run/world.h"

/* The cases of a batch take turns, a round each, so that no case's rounds all share one moment's
 * noise. A longer batch would keep results waiting. */
#define BATCH_NS (1500 * MS)
#define UNKNOWN_CASE_NS (500 * MS)

struct entrant {
    struct trial trial;
    size_t goal;   /* rounds before the next verdict */
    uint64_t turn; /* the generation in which it last ran */
    bool finished;
};

/* An undecided case doubles its rounds, while that fits its budget. It is never started over. */
static bool is_decided(struct schedule *schedule, struct entrant *entrant)
{
    struct trial *trial = &entrant->trial;
    const size_t rounds = trial_rounds(trial);
    if (trial->stopped)
        return true;
    if (rounds < entrant->goal)
        return false;
    const struct host *host = host_of(schedule->plan->cluster, trial->planned->ranks[0]);
    if (judge_record(trial->record, schedule->rules, trial->row, host->fingerprint) !=
        VERDICT_INCONCLUSIVE)
        return true;
    entrant->goal = rounds < ROUNDS_FOR_INTERVAL ? ROUNDS_FOR_INTERVAL : 2 * rounds;
    const int64_t more_ns = trial->spent_ns / (int64_t)rounds * (int64_t)(entrant->goal - rounds);
    return trial->spent_ns + more_ns > trial->row->test.budget ||
           2 * more_ns > trial_remaining_ns(trial);
}

static bool report_decided(struct schedule *schedule, struct entrant *first, struct entrant *end)
{
    for (struct entrant *entrant = first; entrant < end; entrant++) {
        if (entrant->finished || !is_decided(schedule, entrant))
            continue;
        entrant->finished = true;
        if (!schedule->finished(schedule->context, entrant->trial.record))
            return false;
    }
    return true;
}

/* Pairs on the same host would compete for its devices, so they go one after another. */
static void fill_wave(struct schedule *schedule, struct wave *wave, struct entrant *first,
                      struct entrant *end)
{
    for (struct entrant *entrant = first; entrant < end; entrant++) {
        struct trial *trial = &entrant->trial;
        if (entrant->finished || trial->stopped || entrant->turn == schedule->generation ||
            wave_has_hosts(wave, trial))
            continue;
        if (wave_add(wave, trial))
            entrant->turn = schedule->generation;
        else if (wave->flow_count == 0)
            trial_stop(trial, VERDICT_ERROR,
                       "two polling ends would share a CPU; give each thread its own, as with "
                       "`mpirun --bind-to none`, or set wait: sleep");
    }
}

/* Gives one round to each unfinished case of one wave of the plan. */
static bool take_turn(struct schedule *schedule, struct entrant *first, struct entrant *end)
{
    for (bool ran = true; ran;) {
        struct wave wave = {.fleet = schedule->fleet};
        fill_wave(schedule, &wave, first, end);
        ran = wave.flow_count > 0;
        if (ran)
            schedule->starting(schedule->context, wave.flows->trial->record);
        wave_run(&wave, schedule->generation);
        if (world_interrupted() || !report_decided(schedule, first, end) ||
            fleet_is_broken(schedule->fleet))
            return false;
    }
    return true;
}

static bool run_batch(struct schedule *schedule, const struct planned *cases, size_t count)
{
    struct entrant *entrants = xcalloc(count, sizeof *entrants);
    for (size_t i = 0; i < count; i++) {
        trial_start(&entrants[i].trial, schedule->plan, &cases[i], cases[i].row, schedule->worker);
        entrants[i].goal = cases[i].row->test.rounds;
    }
    bool ok = true;
    for (bool open = true; ok && open;) {
        schedule->generation++;
        for (size_t first = 0, end = 0; ok && first < count; first = end) {
            while (end < count && cases[end].wave == cases[first].wave)
                end++;
            ok = take_turn(schedule, entrants + first, entrants + end);
        }
        open = false;
        for (size_t i = 0; i < count; i++)
            open |= !entrants[i].finished;
    }
    for (size_t i = 0; i < count; i++)
        trial_free(&entrants[i].trial);
    free(entrants);
    return ok;
}

static double expected_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    if (planned->path.obstacle)
        return 0;
    return test->iterations ? UNKNOWN_CASE_NS
                            : (double)case_duration_ns(plan, planned) * (double)test->rounds;
}

bool schedule_run(struct schedule *schedule)
{
    const struct plan *plan = schedule->plan;
    for (size_t first = 0, end = 0; first < plan->count; first = end) {
        for (double planned_ns = 0; end < plan->count && planned_ns < BATCH_NS;) {
            const size_t wave = plan->cases[end].wave;
            planned_ns += expected_ns(plan, &plan->cases[end]);
            while (end < plan->count && plan->cases[end].wave == wave)
                end++;
        }
        if (!run_batch(schedule, plan->cases + first, end - first))
            return false;
    }
    return true;
}
