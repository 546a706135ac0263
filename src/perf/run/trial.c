#include "perf/run/trial.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/plan/record.h"

#include <math.h>

#define WARMUP_MAX 10000
#define GROWTH_MAX 100
/* What happens in a run that only finds the count is not reported, so those runs stay short. */
#define PILOT_NS (4 * MS)
/* A stream ends with one round trip. A round of this many keeps that below 1% of its time. */
#define ROUND_TRIPS 100
#define STRETCH_MAX_NS (2 * SECOND)

void trial_start(struct trial *trial, const struct plan *plan, const struct planned *planned,
                 const json_t *worker)
{
    const struct test *test = &planned->row->test;
    *trial = (struct trial){plan,
                            planned,
                            planned->row,
                            .worker = json_deep_copy(worker),
                            .record = case_record(plan, planned),
                            .count = MAX(test->iterations, 1),
                            .granule = 1,
                            .calibrated = test->iterations > 0,
                            .round_trip_ns = INT64_MAX};
    json_object_set_new(trial->record, "rounds", json_array());
    if (test->env)
        json_object_update_missing(json_object_get(trial->worker, "env"), test->env);
    if (planned->path.obstacle)
        trial_stop(trial, planned->path.fatal ? VERDICT_ERROR : VERDICT_SKIP,
                   planned->path.obstacle);
}

void trial_free(struct trial *trial)
{
    json_decref(trial->worker);
    json_decref(trial->record);
    free(trial->histogram);
    *trial = (struct trial){0};
}

size_t trial_rounds(const struct trial *trial)
{
    return json_array_size(json_object_get(trial->record, "rounds"));
}

int64_t trial_remaining_ns(const struct trial *trial)
{
    return case_timeout_ns(trial->plan, trial->planned) - trial->spent_ns;
}

void trial_stop(struct trial *trial, enum verdict verdict, const char *reason)
{
    if (!trial->stopped)
        judge_unmeasured(trial->record, &trial->row->test, verdict, reason);
    trial->stopped = true;
}

uint64_t trial_count(const struct trial *trial)
{
    return trial->row->test.iterations ? trial->count : roundup(trial->count, trial->granule);
}

/* Ranks that share a file system start together, but could not evict or sync between passes
 * together. */
static bool has_fixed_count(const struct trial *trial)
{
    return trial->row->test.iterations ||
           (trial->planned->members && passes_once(&trial->row->test));
}

static uint64_t warmup_count(const struct trial *trial)
{
    const struct test *test = &trial->row->test;
    const uint64_t count = trial_count(trial);
    if (test->given[KEY_warmup] || passes_once(test))
        return test->warmup;
    /* Filling the window makes a transport grow its pools before the clock starts. */
    const uint64_t filling = test->transport == TRANSPORT_tcp ? 1 : 2 * test->window;
    return MAX(MIN(count / 8, WARMUP_MAX), MIN(count, test->ends == 2 ? filling : 1));
}

json_t *trial_order(const struct trial *trial, unsigned side)
{
    const struct test *test = &trial->row->test;
    const uint64_t count = trial_count(trial);
    const bool sampled =
        metric_percentile(test->metric) > 0 || test->given[KEY_percentile] || test->intervals;
    const uint64_t chunk = test->intervals ? MAX(count / test->intervals, 1) : 1;
    return json_pack("{sI sI sI}", "count", (json_int_t)count, "warmup",
                     (json_int_t)warmup_count(trial), "chunk",
                     (json_int_t)(sampled && side == trial_sampled_side(trial) ? chunk : 0));
}

static int64_t round_trip_ns(const struct trial *trial, json_t *const timings[2])
{
    return MIN(trial->round_trip_ns, get_int(json_array_get(timings[0], 0), "round_trip_ns"));
}

static double goal_ns(const struct trial *trial, json_t *const timings[2])
{
    const struct test *test = &trial->row->test;
    const int64_t duration_ns = case_duration_ns(trial->plan, trial->planned);
    if (test->duration || test->pattern != PATTERN_STREAM || op_is(test, OPS_FETCHING))
        return (double)duration_ns;
    return (double)MAX(duration_ns,
                       MIN(ROUND_TRIPS * round_trip_ns(trial, timings), STRETCH_MAX_NS));
}

bool trial_accepts(const struct trial *trial, json_t *const timings[2])
{
    return has_fixed_count(trial) ||
           (trial->calibrated &&
            3 * (double)trial_span_ns(trial, timings[0]) >= goal_ns(trial, timings));
}

void trial_take_run(struct trial *trial, json_t *const timings[2], bool recorded)
{
    if (recorded)
        trial_record_round(trial, timings);
    if (has_fixed_count(trial))
        return;
    const double span_ns = (double)trial_span_ns(trial, timings[0]);
    const double pilot_ns = fmin(goal_ns(trial, timings) / 4, PILOT_NS);
    trial->calibrated |= span_ns >= pilot_ns / 2;
    double factor = trial->calibrated ? goal_ns(trial, timings) / span_ns
                                      : fmin(pilot_ns / span_ns, GROWTH_MAX);
    /* One slow run must not shrink the count by much, or the next would be short and slow too. */
    if (factor < 1)
        factor = fmin(1, fmax(1.25 * factor, fmin(2 * factor, 0.5)));
    trial->count = (uint64_t)ceil((double)trial_count(trial) * factor);
    trial->round_trip_ns = round_trip_ns(trial, timings);
}
