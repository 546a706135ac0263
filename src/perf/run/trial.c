#include "perf/run/trial.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/plan/place.h"

#include <math.h>
#include <string.h>

#define WARMUP_MAX 10000
#define GROWTH_MAX 100
/* A stream ends with one round trip. A round of this many keeps that below 1% of its time. */
#define ROUND_TRIPS 100
#define STRETCH_MAX_NS (2 * SECOND)

void trial_start(struct trial *trial, const struct plan *plan, const struct planned *planned,
                 const struct row *row, const json_t *worker)
{
    const struct test *test = &row->test;
    *trial = (struct trial){plan,
                            planned,
                            row,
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

static uint64_t next_count(const struct trial *trial)
{
    return trial->row->test.iterations ? trial->count : roundup(trial->count, trial->granule);
}

/* The receiver of a two-sided stream sees what was delivered; the sender only what was buffered. */
static unsigned sampled_side(const struct trial *trial)
{
    const struct test *test = &trial->row->test;
    return case_ends(trial->planned) == 2 && test->pattern == PATTERN_STREAM &&
           op_is(test, OPS_TWO_SIDED);
}

json_t *trial_order(const struct trial *trial, unsigned side)
{
    const struct test *test = &trial->row->test;
    const uint64_t count = next_count(trial);
    /* Filling the window makes a transport grow its pools before the clock starts. */
    const uint64_t warmup = test->given[KEY_warmup]
                                ? test->warmup
                                : MAX(MIN(count / 8, WARMUP_MAX), MIN(count, 2 * test->window));
    const bool sampled =
        metric_percentile(test->metric) > 0 || test->given[KEY_percentile] || test->intervals;
    const uint64_t chunk = test->intervals ? MAX(count / test->intervals, 1) : 1;
    return json_pack("{sI sI sI}", "count", (json_int_t)count, "warmup", (json_int_t)warmup,
                     "chunk", (json_int_t)(sampled && side == sampled_side(trial) ? chunk : 0));
}

/* From the first thread's start to the last one's end. */
static int64_t span_ns(const json_t *timings)
{
    int64_t first = INT64_MAX, last = 0;
    size_t i;
    json_t *timing;
    json_array_foreach(timings, i, timing) {
        first = MIN(first, get_int(timing, "start_ns"));
        last = MAX(last, get_int(timing, "start_ns") + get_int(timing, "timed_ns"));
    }
    return last - first;
}

/* Turns the time that one pass of the loop took into the row's metric. */
static double figure(const struct trial *trial, double seconds)
{
    const struct test *test = &trial->row->test;
    const double per_message = test->pattern == PATTERN_PINGPONG ? seconds / 2 : seconds;
    const double rate = (double)test->threads * (test->bidirectional ? 2 : 1) / per_message;
    switch (metric_dimension(test->metric)) {
    case DIM_TIME: return per_message;
    case DIM_RATE: return rate;
    default: return rate * (double)trial->planned->size;
    }
}

static void record_percentiles(struct trial *trial)
{
    const struct test *test = &trial->row->test;
    const double share = test->pattern == PATTERN_PINGPONG ? 0.5 : 1;
    json_t *percentiles = json_object();
    for (enum metric metric = METRIC_P50; metric <= METRIC_MAX; metric++)
        json_object_set_new(
            percentiles, metric_names[metric],
            new_real(share * histogram_percentile(trial->histogram, metric_percentile(metric))));
    if (test->given[KEY_percentile])
        json_object_set_new(
            percentiles, "requested",
            new_real(share * histogram_percentile(trial->histogram, test->percentile)));
    json_object_set_new(trial->record, "percentiles", percentiles);
}

/* Returns the round's own percentile, if the metric is one. */
static double take_histograms(struct trial *trial, const json_t *timings)
{
    const double percentile = metric_percentile(trial->row->test.metric);
    if (!json_object_get(json_array_get(timings, 0), "histogram"))
        return NAN;
    struct histogram *round = xcalloc(1, sizeof *round);
    if (!trial->histogram)
        trial->histogram = xcalloc(1, sizeof *trial->histogram);
    size_t i;
    json_t *timing;
    json_array_foreach(timings, i, timing) {
        histogram_merge_json(round, json_object_get(timing, "histogram"));
        histogram_merge_json(trial->histogram, json_object_get(timing, "histogram"));
    }
    const double seconds = percentile > 0 ? histogram_percentile(round, percentile) : NAN;
    free(round);
    record_percentiles(trial);
    if (percentile > 0)
        json_object_set_new(
            trial->record, "pooled",
            new_real(figure(trial, histogram_percentile(trial->histogram, percentile))));
    return seconds;
}

static json_t *end_of(struct trial *trial, unsigned side)
{
    if (!json_object_get(trial->record, "ends"))
        json_object_set_new(trial->record, "ends", json_array());
    json_t *ends = json_object_get(trial->record, "ends");
    while (json_array_size(ends) <= side)
        json_array_append_new(ends, json_object());
    return json_array_get(ends, side);
}

/* Notes where the end really ran. Returns false if it shared a CPU with one in `seen`. */
static bool take_placement(struct trial *trial, unsigned side, const json_t *timings, json_t *seen)
{
    const struct planned *planned = trial->planned;
    const size_t machine = host_of(trial->plan->cluster, planned->ranks[side])->machine;
    json_t *end = end_of(trial, side);
    json_t *cpus = json_array();
    bool apart = true, local = true;
    double use = 0;
    size_t i, when;
    json_t *timing, *cpu;
    json_array_foreach(timings, i, timing) {
        use += get_real(timing, "cpu_use");
        json_array_foreach(json_object_get(timing, "cpus"), when, cpu) {
            json_auto_t *place = json_pack("[IIO]", (json_int_t)machine, (json_int_t)when, cpu);
            apart &= !array_has(seen, place);
            local &= cpu_is_local(planned->path.devices[side], (int)json_integer_value(cpu));
            json_array_append(seen, place);
            if (!array_has(cpus, cpu))
                json_array_append(cpus, cpu);
        }
    }
    const double rounds = (double)trial_rounds(trial);
    json_object_set_new(end, "cpus", cpus);
    json_object_set_new(end, "cpu_use",
                        json_real((get_real(end, "cpu_use") * rounds + use) / (rounds + 1)));
    if (!local || !json_object_get(trial->record, "local"))
        json_object_set_new(trial->record, "local", json_boolean(local));
    return apart;
}

static void record_round(struct trial *trial, json_t *const timings[2])
{
    json_auto_t *seen = json_array();
    bool apart = true;
    for (unsigned side = 0; side < case_ends(trial->planned); side++)
        apart &= take_placement(trial, side, timings[side], seen);
    if (!apart && trial->row->test.wait == WAIT_POLL) {
        trial_stop(trial, VERDICT_ERROR, "two polling ends shared a CPU: something moved a worker");
        return;
    }
    const double percentile = take_histograms(trial, timings[sampled_side(trial)]);
    const double mean = to_seconds(span_ns(timings[0])) / (double)next_count(trial);
    json_array_append_new(
        json_object_get(trial->record, "rounds"),
        json_real(figure(trial, isnan(percentile) ? mean : fmax(percentile, 1e-12))));
    json_object_set_new(trial->record, "iterations", json_integer((json_int_t)next_count(trial)));
}

static int64_t round_trip_ns(const struct trial *trial, json_t *const timings[2])
{
    return MIN(trial->round_trip_ns, get_int(json_array_get(timings[0], 0), "round_trip_ns"));
}

/* How many times longer than this run the next should be. */
static double growth(const struct trial *trial, json_t *const timings[2])
{
    const struct test *test = &trial->row->test;
    int64_t goal_ns = case_duration_ns(trial->plan, trial->planned);
    if (!test->duration && test->pattern == PATTERN_STREAM && !op_is(test, OPS_FETCHING))
        goal_ns = MAX(goal_ns, MIN(ROUND_TRIPS * round_trip_ns(trial, timings), STRETCH_MAX_NS));
    return fmin((double)goal_ns / (double)span_ns(timings[0]), GROWTH_MAX);
}

bool trial_accepts(const struct trial *trial, json_t *const timings[2])
{
    return trial->row->test.iterations || (trial->calibrated && growth(trial, timings) <= 3);
}

void trial_take_run(struct trial *trial, json_t *const timings[2], bool recorded)
{
    if (recorded)
        record_round(trial, timings);
    if (trial->row->test.iterations)
        return;
    /* One slow run must not shrink the count, or the next would be short and slow too. */
    const double factor = growth(trial, timings);
    trial->count =
        (uint64_t)ceil((double)next_count(trial) * (factor > 1 ? factor : fmin(1, 2 * factor)));
    trial->calibrated |= factor <= 8;
    trial->round_trip_ns = round_trip_ns(trial, timings);
}

void trial_take_details(struct trial *trial, unsigned side, const json_t *details)
{
    json_t *end = end_of(trial, side);
    const json_int_t earlier = get_int(end, "retransmits");
    json_object_set(end, "device", json_object_get(trial->planned->path.devices[side], "device"));
    json_object_update(end, (json_t *)details);
    if (json_object_get(details, "retransmits"))
        json_object_set_new(end, "retransmits",
                            json_integer(earlier + get_int(details, "retransmits")));
    if (side == 0) {
        json_object_set(trial->record, "tl", json_object_get(details, "tl"));
        json_object_set(trial->record, "device", json_object_get(details, "device"));
    }
}
