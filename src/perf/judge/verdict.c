#include "perf/judge/verdict.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <math.h>
#include <string.h>

/* Nominal rates are rounded, and a short round gains from a link's burst. */
#define LINK_SLACK 1.05

const char *const verdict_names[] = {"pass",  "fail", "inconclusive", "unjudged", "skip",
                                     "error", NULL};

enum verdict record_verdict(const json_t *record)
{
    const int index = word_index(verdict_names, get_text(record, "verdict"));
    return index < 0 ? VERDICT_ERROR : (enum verdict)index;
}

enum dimension record_dimension(const json_t *record)
{
    return metric_dimension((enum metric)word_index(metric_names, get_text(record, "metric")));
}

void record_set_verdict(json_t *record, enum verdict verdict, const char *reason)
{
    json_object_set_new(record, "verdict", json_string_nocheck(verdict_names[verdict]));
    json_object_set_new(record, "reason", new_text(reason));
}

double *record_rounds(const json_t *record, size_t *count)
{
    const json_t *rounds = json_object_get(record, "rounds");
    *count = json_array_size(rounds);
    double *values = xcalloc(*count, sizeof *values);
    for (size_t i = 0; i < *count; i++)
        values[i] = json_number_value(json_array_get(rounds, i));
    return values;
}

/* A percentile is that of the whole run, so that a stall in one round is not voted down by the
 * others. A worst case is an observation, not an estimate. */
static struct estimate estimate_record(const json_t *record, enum metric metric)
{
    size_t count;
    double *values = record_rounds(record, &count);
    struct estimate estimate = estimate_median(values, count);
    free(values);
    if (metric_percentile(metric) == 0 || !json_object_get(record, "pooled"))
        return estimate;
    const double pooled = get_real(record, "pooled");
    if (metric_percentile(metric) == 100)
        return (struct estimate){pooled, pooled, pooled};
    if (isnan(estimate.low))
        return (struct estimate){pooled, NAN, NAN};
    return (struct estimate){pooled, fmin(estimate.low, pooled), fmax(estimate.high, pooled)};
}

static void set_figures(json_t *record, struct estimate estimate, const struct limits *limits)
{
    json_object_set_new(record, "value", new_real(estimate.value));
    json_object_set_new(record, "interval",
                        isnan(estimate.low) ? json_null()
                                            : json_pack("[ff]", estimate.low, estimate.high));
    json_object_set_new(record, "min", new_real(limits->min));
    json_object_set_new(record, "max", new_real(limits->max));
    json_object_set_new(record, "limit_origin",
                        *limits->origin ? new_text(limits->origin) : json_null());
    json_object_set_new(record, "limit_source",
                        limits->source ? json_string(limits->source) : json_null());
}

static enum verdict set_verdict(json_t *record, enum verdict verdict, const char *reason,
                                bool required)
{
    const bool demanded = required && (verdict == VERDICT_SKIP || verdict == VERDICT_UNJUDGED);
    char *text = xformat("%s%s", demanded ? "the row is required, but: " : "", reason);
    verdict = demanded ? VERDICT_ERROR : verdict;
    record_set_verdict(record, verdict, text);
    free(text);
    return verdict;
}

static void explain_failure(struct err *why, double value, double limit, enum dimension dimension)
{
    const bool low = value < limit;
    const double ratio = low ? limit / value : value / limit;
    char *extent = ratio < 10        ? xformat(" by %.3g%%", fabs(value - limit) / limit * 100)
                   : isfinite(ratio) ? xformat(" by a factor of %.3g", ratio)
                                     : xformat("%s", "");
    err_set(why, "%s is %s %s%s", format_quantity(value, dimension).text,
            low ? "below min" : "above max", format_quantity(limit, dimension).text, extent);
    free(extent);
}

/* A comparison with a missing limit, which is NaN, is false. */
static enum verdict compare(struct estimate estimate, const struct limits *limits,
                            enum dimension dimension, struct err *why)
{
    if (isnan(limits->min) && isnan(limits->max)) {
        err_set(why, "%s", limits->lack);
        return VERDICT_UNJUDGED;
    }
    if (isnan(estimate.low)) {
        err_set(why, "a verdict takes %d rounds; raise budget or timeout", ROUNDS_FOR_INTERVAL);
        return VERDICT_INCONCLUSIVE;
    }
    const bool low = estimate.low < limits->min;
    if (estimate.high < limits->min || estimate.low > limits->max) {
        explain_failure(why, estimate.value, low ? limits->min : limits->max, dimension);
        return VERDICT_FAIL;
    }
    if (!low && !(estimate.high > limits->max))
        return VERDICT_PASS;
    err_set(why, "the interval from %s to %s straddles %s %s",
            format_quantity(estimate.low, dimension).text,
            format_quantity(estimate.high, dimension).text, low ? "min" : "max",
            format_quantity(low ? limits->min : limits->max, dimension).text);
    return VERDICT_INCONCLUSIVE;
}

/* A port's own rate bounds what it can carry. Where that is unknown, the contract does. */
static enum verdict hold_to_link(enum verdict verdict, double value, const struct rules *rules,
                                 const json_t *record, struct err *why)
{
    if (get_flag(record, "same_host"))
        return verdict;
    const char *kind = get_text(record, "link_kind");
    const double trained = get_real(record, "link_rate");
    const bool contracted = rules->link_rate > 0 && strcmp(kind, "side") != 0;
    const double rate = !*kind && trained > 0                    ? trained
                        : contracted && strcmp(kind, "any") != 0 ? rules->link_rate
                                                                 : NAN;
    if (record_dimension(record) == DIM_BANDWIDTH &&
        value > LINK_SLACK * rate * record_links(record)) {
        err_set(
            why,
            "%.3g Gb/s is more than a link of %.3g Gb/s can carry: the data took another path, or "
            "the rate is not the link's",
            value * 8e-9 / record_links(record), rate * 8e-9);
        return VERDICT_ERROR;
    }
    if (!contracted || rules->measure_only || trained == 0 ||
        trained * LINK_SLACK >= rules->link_rate)
        return verdict;
    err_set(why, "the link trained at %.3g Gb/s, below the contracted %.3g Gb/s", trained * 8e-9,
            rules->link_rate * 8e-9);
    return VERDICT_FAIL;
}

enum verdict judge_record(json_t *record, struct rules *rules, const struct row *row,
                          const json_t *fingerprint)
{
    const struct test *test = &row->test;
    const struct estimate estimate = estimate_record(record, test->metric);
    const struct limits limits = limits_find(rules, row, record, fingerprint);
    struct err why = {0};
    enum verdict verdict = compare(estimate, &limits, metric_dimension(test->metric), &why);
    verdict = hold_to_link(verdict, estimate.value, rules, record, &why);
    set_figures(record, estimate, &limits);
    return set_verdict(record, verdict, why.text,
                       test->required && !rules->measure_only && !rules->given_only);
}

void judge_unmeasured(json_t *record, const struct test *test, enum verdict verdict,
                      const char *reason)
{
    set_figures(record, (struct estimate){NAN, NAN, NAN}, &(struct limits){.min = NAN, .max = NAN});
    json_object_set_new(record, "rounds", json_array());
    set_verdict(record, verdict, reason, test->required);
}

void tally_add(struct tally *tally, const json_t *record)
{
    const enum verdict verdict = record_verdict(record);
    tally->counts[verdict]++;
    if (!get_flag(record, "same_host")) {
        tally->unjudged_across_hosts += verdict == VERDICT_UNJUDGED;
        tally->judged_across_hosts += verdict <= VERDICT_INCONCLUSIVE;
    }
}

enum verdict tally_verdict(const struct tally *tally)
{
    const size_t *counts = tally->counts;
    const size_t measured =
        counts[VERDICT_PASS] + counts[VERDICT_INCONCLUSIVE] + counts[VERDICT_UNJUDGED];
    if (counts[VERDICT_FAIL])
        return VERDICT_FAIL;
    if (counts[VERDICT_ERROR] || !measured || tally->incomplete)
        return VERDICT_ERROR;
    if (counts[VERDICT_INCONCLUSIVE])
        return VERDICT_INCONCLUSIVE;
    return counts[VERDICT_PASS] && !tally->envelope_unmatched ? VERDICT_PASS : VERDICT_UNJUDGED;
}

enum status tally_status(const struct tally *tally)
{
    switch (tally_verdict(tally)) {
    case VERDICT_PASS: return STATUS_OK;
    case VERDICT_FAIL: return STATUS_FAILED;
    case VERDICT_ERROR: return STATUS_ERROR;
    default: return tally->measure_only ? STATUS_OK : STATUS_UNDECIDED;
    }
}
