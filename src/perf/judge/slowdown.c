#include "perf/judge/slowdown.h"

#include "perf/base/alloc.h"

#include <math.h>

struct estimate slowdown_from_pairs(const struct gate *gate, double *differences, size_t count)
{
    sort_values(differences, count);
    const long low = trim_at_any_time(count, FALSE_ALARM_RISK / (double)MAX(gate->cases, 1));
    const long high = trim_at_any_time(count, FALSE_PASS_RISK);
    return (struct estimate){expm1(sorted_median(differences, count)),
                             low < 0 ? NAN : expm1(differences[low]),
                             high < 0 ? NAN : expm1(differences[count - 1 - (size_t)high])};
}

struct estimate slowdown_paired(const struct gate *gate, const json_t *a, const json_t *b)
{
    const enum dimension dimension = record_dimension(a);
    size_t count, count_b;
    double *differences = record_rounds(a, &count);
    double *rounds_b = record_rounds(b, &count_b);
    count = MIN(count, count_b);
    for (size_t i = 0; i < count; i++)
        differences[i] = log_cost(rounds_b[i] / differences[i], dimension);
    const struct estimate slowdown = slowdown_from_pairs(gate, differences, count);
    free(differences);
    free(rounds_b);
    return slowdown;
}

enum verdict gate_verdict(const struct gate *gate, struct estimate slowdown)
{
    if (slowdown.low > gate->tolerance)
        return VERDICT_FAIL;
    return slowdown.high <= gate->tolerance && !isnan(slowdown.low) ? VERDICT_PASS
                                                                    : VERDICT_INCONCLUSIVE;
}

void judge_slowdown(json_t *record, const struct gate *gate, struct estimate slowdown)
{
    const enum verdict verdict = gate_verdict(gate, slowdown);
    struct err why = {0};
    json_object_set_new(record, "slowdown", new_real(slowdown.value));
    json_object_set_new(record, "slowdown_interval",
                        isfinite(slowdown.low + slowdown.high)
                            ? json_pack("[ff]", slowdown.low, slowdown.high)
                            : json_null());
    json_object_set_new(record, "tolerance", json_real(gate->tolerance));
    if (verdict == VERDICT_FAIL)
        err_set(&why, "%.1f%% slower, and at least %.1f%%, which is past the tolerance of %g%%",
                100 * slowdown.value, 100 * slowdown.low, 100 * gate->tolerance);
    else if (isnan(slowdown.low))
        err_set(&why, "too few rounds for an interval; raise budget");
    else if (verdict == VERDICT_INCONCLUSIVE)
        err_set(&why,
                "the slowdown's interval, from %+.1f%% to %+.1f%%, straddles the tolerance of %g%%",
                100 * slowdown.low, 100 * slowdown.high, 100 * gate->tolerance);
    record_set_verdict(record, verdict, why.text);
}

static bool has_stopped(const json_t *record)
{
    return json_object_get(record, "verdict") && !json_is_number(json_object_get(record, "value"));
}

/* What only one side can do is no skip: that side has lost something, or tests something else. */
static void judge_stopped(const json_t *a, json_t *b)
{
    if (has_stopped(a) && has_stopped(b) && record_verdict(a) == VERDICT_SKIP &&
        record_verdict(b) == VERDICT_SKIP)
        return;
    const bool blame_a = has_stopped(a) && (!has_stopped(b) || record_verdict(b) == VERDICT_SKIP);
    char *reason = xformat("side %s: %s", blame_a ? "A" : "B", get_text(blame_a ? a : b, "reason"));
    judge_unmeasured(b, &(struct test){0}, VERDICT_ERROR, reason);
    free(reason);
}

void judge_comparison(const json_t *a, json_t *b, const struct gate *gate)
{
    static const char *const kept[] = {"tl", "device", "size", "value", "interval", "rounds"};
    json_t *side_a = get_or_make(b, "a", json_object);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(side_a, kept[i], json_object_get(a, kept[i]));
    json_object_set(b, "key", json_object_get(a, "key"));
    if (has_stopped(a) || has_stopped(b)) {
        judge_stopped(a, b);
        return;
    }
    /* Limits that the user gave still bind side B. */
    const enum verdict by_limits = record_verdict(b);
    json_auto_t *reason = json_incref(json_object_get(b, "reason"));
    judge_slowdown(b, gate, slowdown_paired(gate, a, b));
    if (record_verdict(b) != VERDICT_FAIL && by_limits != VERDICT_PASS &&
        by_limits != VERDICT_UNJUDGED)
        record_set_verdict(b, by_limits, json_string_value(reason));
}
