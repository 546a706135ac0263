/* From the workers' times to the figures in a trial's record. */
#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/plan/place.h"
#include "perf/run/trial.h"

#include <math.h>

/* The receiver of a two-sided stream sees what was delivered; the sender only what was buffered. */
unsigned trial_sampled_side(const struct trial *trial)
{
    const struct test *test = &trial->row->test;
    return test->ends == 2 && test->pattern == PATTERN_STREAM && op_is(test, OPS_TWO_SIDED);
}

/* From the first thread's start to the last one's end. Only a flow's own threads share a clock. */
static int64_t flow_span_ns(const struct trial *trial, const json_t *timings, size_t flow)
{
    const size_t threads = trial->planned->threads;
    int64_t first = INT64_MAX, last = 0;
    for (size_t i = flow * threads; i < (flow + 1) * threads; i++) {
        const json_t *timing = json_array_get(timings, i);
        first = MIN(first, get_int(timing, "start_ns"));
        last = MAX(last, get_int(timing, "start_ns") + get_int(timing, "timed_ns"));
    }
    return MAX(last - first, 1);
}

int64_t trial_span_ns(const struct trial *trial, const json_t *timings)
{
    int64_t longest = 0;
    for (unsigned flow = 0; flow < case_flows(trial->planned); flow++)
        longest = MAX(longest, flow_span_ns(trial, timings, flow));
    return longest;
}

/* Turns the time that one pass of the loop took, in each of `flows` flows, into the row's metric.
 */
static double figure(const struct trial *trial, double seconds, unsigned flows)
{
    const struct test *test = &trial->row->test;
    const double per_message = test->pattern == PATTERN_PINGPONG ? seconds / 2 : seconds;
    const double rate =
        (double)trial->planned->threads * flows * (test->bidirectional ? 2 : 1) / per_message;
    /* A memory row's threads each take a slice of the one array. */
    const double slices =
        test->transport == TRANSPORT_memory && test->op != OP_CHASE ? trial->planned->threads : 1;
    switch (metric_dimension(test->metric)) {
    case DIM_TIME:
        return per_message * (test->metric == METRIC_LOAD_TIME ? (double)trial->granule : 1);
    case DIM_RATE: return rate / slices;
    default: return rate / slices * (double)trial->planned->size;
    }
}

static void record_percentiles(struct trial *trial)
{
    static const double quantiles[] = {0, 1, 10, 25, 50, 75, 90, 95, 99, 99.9, 99.99, 100};
    const struct test *test = &trial->row->test;
    const double share = test->pattern == PATTERN_PINGPONG ? 0.5 : 1;
    json_t *percentiles = json_object();
    json_t *distribution = json_array();
    for (enum metric metric = METRIC_P50; metric <= METRIC_MAX; metric++)
        json_object_set_new(
            percentiles, metric_names[metric],
            new_real(share * histogram_percentile(trial->histogram, metric_percentile(metric))));
    if (test->given[KEY_percentile])
        json_object_set_new(
            percentiles, "requested",
            new_real(share * histogram_percentile(trial->histogram, test->percentile)));
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        json_array_append_new(
            distribution, json_pack("[ff]", quantiles[i],
                                    share * histogram_percentile(trial->histogram, quantiles[i])));
    json_object_set_new(trial->record, "percentiles", percentiles);
    json_object_set_new(trial->record, "distribution", distribution);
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
            new_real(figure(trial, histogram_percentile(trial->histogram, percentile),
                            case_flows(trial->planned))));
    return seconds;
}

static json_t *end_of(struct trial *trial, unsigned side)
{
    json_t *ends = get_or_make(trial->record, "ends", json_array);
    while (json_array_size(ends) <= side)
        json_array_append_new(ends, json_object());
    return json_array_get(ends, side);
}

/* Folds this round into a mean over the rounds. */
static void update_mean(const struct trial *trial, json_t *object, const char *key, double value)
{
    const double rounds = (double)trial_rounds(trial);
    json_object_set_new(object, key,
                        json_real((get_real(object, key) * rounds + value) / (rounds + 1)));
}

/* Notes where the end really ran. Returns false if it shared a CPU with one in `seen`. */
static bool take_placement(struct trial *trial, unsigned side, const json_t *timings, json_t *seen)
{
    json_t *end = end_of(trial, side);
    json_t *cpus = json_array();
    bool apart = true, local = true;
    double use = 0;
    size_t i, when;
    json_t *timing, *cpu;
    json_array_foreach(timings, i, timing) {
        const struct planned *flow =
            case_flow(trial->planned, (unsigned)i / trial->planned->threads);
        const size_t machine = host_of(trial->plan->cluster, flow->ranks[side])->machine;
        use += get_real(timing, "cpu_use") / case_flows(trial->planned);
        json_array_foreach(json_object_get(timing, "cpus"), when, cpu) {
            const size_t place[] = {machine, when, (size_t)json_integer_value(cpu)};
            apart &= !json_object_getn(seen, (const char *)place, sizeof place);
            local &= cpu_is_local(flow->path.devices[side], (int)json_integer_value(cpu));
            json_object_setn_new_nocheck(seen, (const char *)place, sizeof place, json_true());
            append_once(cpus, cpu);
        }
    }
    json_object_set_new(end, "cpus", cpus);
    update_mean(trial, end, "cpu_use", use);
    if (!local || !json_object_get(trial->record, "local"))
        json_object_set_new(trial->record, "local", json_boolean(local));
    return apart;
}

static void take_flows(struct trial *trial, const json_t *timings)
{
    json_t *flows = json_object_get(trial->record, "flows");
    for (unsigned i = 0; flows && i < case_flows(trial->planned); i++) {
        const int *ranks = case_flow(trial->planned, i)->ranks;
        const double seconds =
            to_seconds(flow_span_ns(trial, timings, i)) / (double)trial_count(trial);
        if (i == json_array_size(flows))
            json_array_append_new(flows, json_pack("{s[ss]}", "hosts",
                                                   host_of(trial->plan->cluster, ranks[0])->name,
                                                   host_of(trial->plan->cluster, ranks[1])->name));
        update_mean(trial, json_array_get(flows, i), "value", figure(trial, seconds, 1));
    }
}

void trial_record_round(struct trial *trial, json_t *const timings[2])
{
    json_auto_t *seen = json_object();
    bool apart = true;
    for (unsigned side = 0; side < case_ends(trial->planned); side++)
        apart &= take_placement(trial, side, timings[side], seen);
    if (!apart && trial->row->test.wait == WAIT_POLL) {
        trial_stop(trial, VERDICT_ERROR, "two polling ends shared a CPU: something moved a worker");
        return;
    }
    take_flows(trial, timings[0]);
    const double percentile = take_histograms(trial, timings[trial_sampled_side(trial)]);
    const double mean = to_seconds(trial_span_ns(trial, timings[0])) / (double)trial_count(trial);
    json_array_append_new(
        json_object_get(trial->record, "rounds"),
        json_real(figure(trial, isnan(percentile) ? mean : fmax(percentile, 1e-12),
                         case_flows(trial->planned))));
    json_object_set_new(trial->record, "iterations", json_integer((json_int_t)trial_count(trial)));
}

/* Where UCP chose the path, the record shows its choice, and keeps what was "asked". */
static void take_path(json_t *record, const char *key, const json_t *details)
{
    json_t *used = json_object_get(details, key), *asked = json_object_get(record, key);
    if (!used || json_equal(used, asked))
        return;
    if (!json_object_get(json_object_get(record, "asked"), key))
        json_object_set(get_or_make(record, "asked", json_object), key, asked);
    json_object_set(record, key, used);
}

void trial_take_details(struct trial *trial, unsigned side, const json_t *details)
{
    json_t *end = end_of(trial, side);
    const json_int_t retransmits = get_int(end, "retransmits") + get_int(details, "retransmits");
    const double error = fmax(get_real(end, "relative_error"), get_real(details, "relative_error"));
    json_object_set(end, "device", json_object_get(trial->planned->path.devices[side], "device"));
    json_object_update(end, (json_t *)details);
    if (json_object_get(details, "retransmits"))
        json_object_set_new(end, "retransmits", json_integer(retransmits));
    if (json_object_get(details, "relative_error")) {
        json_object_set_new(end, "relative_error", json_real(error));
        json_object_set_new(trial->record, "relative_error", json_real(error));
    }
    if (side == 0) {
        json_object_set(trial->record, "includes_sync", json_object_get(details, "includes_sync"));
        take_path(trial->record, "tl", details);
        take_path(trial->record, "device", details);
    }
}
