/* The verdict on one case. */
#include "perf/judge/judge.h"
#include "perf/judge/known.h"
#include "perf/judge/slowdown.h"
#include "perf/model/rails.h"

#include <math.h>
#include <string.h>

/* An end that could have slept, and is busy this much, is at the limit of its CPU. */
#define BUSY_CPU 0.93
/* A pingpong of small messages fills no queue, so it has no cause to lose this many packets. */
#define LOST_PACKETS_MAX 2
#define SMALL_MESSAGE 1024
/* By how much a short round must clear a limit, or miss it. */
#define SCREEN_MARGIN 0.03

struct outcome {
    enum verdict verdict;
    struct bound bound; /* the limits to show */
    struct err why;
};

static void start_outcome(struct outcome *outcome, const char *lack)
{
    outcome->verdict = VERDICT_UNJUDGED;
    outcome->bound = (struct bound){NAN, NAN};
    g_strlcpy(outcome->why.text, lack, sizeof outcome->why.text);
}

static bool outweighs(enum verdict verdict, enum verdict other)
{
    static const int weights[VERDICT_COUNT] = {
        [VERDICT_PASS] = 1, [VERDICT_INCONCLUSIVE] = 2, [VERDICT_FAIL] = 3, [VERDICT_ERROR] = 4};
    return weights[verdict] > weights[other];
}

/* Gives the outcome the verdict, unless it has a graver one. Returns whether it did. */
static bool worsen(struct outcome *outcome, enum verdict verdict)
{
    if (!outweighs(verdict, outcome->verdict))
        return false;
    outcome->verdict = verdict;
    *outcome->why.text = '\0';
    return true;
}

/* A percentile is that of the whole run, so that a stall in one round is not voted down by the
 * others. A worst case is an observation, not an estimate. */
static struct estimate estimate_of(struct reals rounds, double pooled, enum metric metric)
{
    const struct estimate estimate = estimate_median(rounds.at, rounds.count);
    if (metric_percentile(metric) == 0 || isnan(pooled))
        return estimate;
    if (metric_percentile(metric) == 100)
        return (struct estimate){pooled, pooled, pooled};
    if (isnan(estimate.low))
        return (struct estimate){pooled, NAN, NAN};
    return (struct estimate){pooled, fmin(estimate.low, pooled), fmax(estimate.high, pooled)};
}

/* Whatever disturbs a round makes it slower, so the better one counts. */
static struct estimate estimate_screened(struct reals rounds, enum dimension dimension)
{
    double best = NAN;
    EACH(round, rounds)
        best = dimension == DIM_TIME ? fmin(best, *round) : fmax(best, *round);
    return (struct estimate){best, best * (1 - SCREEN_MARGIN), best * (1 + SCREEN_MARGIN)};
}

static struct estimate set_figure(struct flow *flow, const struct case_result *c)
{
    const struct estimate estimate = c->screened
                                         ? estimate_screened(flow->rounds, case_dimension(c))
                                         : estimate_of(flow->rounds, flow->pooled, c->metric);
    flow->value = estimate.value;
    flow->interval = (struct interval){estimate.low, estimate.high};
    return estimate;
}

static void explain_failure(struct err *why, double value, double limit,
                            const struct case_result *c)
{
    const bool low = value < limit;
    const double ratio = low ? limit / value : value / limit;
    err_set(why, "%s is %s %s", format_apart(case_quantity(c, value), limit).text,
            low ? "below min" : "above max", format_apart(case_quantity(c, limit), value).text);
    if (ratio < 10)
        err_append(why, " by %.3g%%", fabs(value - limit) / limit * 100);
    else if (isfinite(ratio))
        err_append(why, " by a factor of %.3g", ratio);
}

/* Of two sets of limits, the stricter are shown. */
static void show_bound(struct bound *shown, struct bound bound)
{
    const double max = fmin(shown->max, bound.max);
    if (bound.min > shown->min || (isnan(shown->min) && (!shown->origin || !isnan(bound.min))))
        *shown = bound;
    shown->max = max;
}

/* A comparison with a missing limit, which is NaN, is false. */
static void hold_to(struct outcome *outcome, struct estimate estimate, struct bound bound,
                    const struct case_result *c)
{
    const bool low = estimate.low < bound.min;
    struct err *why = &outcome->why;
    show_bound(&outcome->bound, bound);
    if (isnan(bound.min) && isnan(bound.max))
        return;
    if (isnan(estimate.low)) {
        if (worsen(outcome, VERDICT_INCONCLUSIVE))
            err_set(why,
                    "a verdict takes %d rounds of measurement, and there was time for fewer; allow "
                    "more, as with --set budget=30s or --timeout",
                    ROUNDS_FOR_INTERVAL);
    } else if (estimate.high < bound.min || estimate.low > bound.max) {
        if (worsen(outcome, VERDICT_FAIL) ||
            (outcome->verdict == VERDICT_FAIL && low && bound.min == outcome->bound.min))
            explain_failure(why, estimate.value, low ? bound.min : bound.max, c);
    } else if (!low && !(estimate.high > bound.max)) {
        worsen(outcome, VERDICT_PASS);
    } else if (worsen(outcome, VERDICT_INCONCLUSIVE)) {
        err_set(why, "too close to call: its 95%% interval, from %s to %s, straddles %s %s",
                format_apart(case_quantity(c, estimate.low), low ? bound.min : bound.max).text,
                format_apart(case_quantity(c, estimate.high), low ? bound.min : bound.max).text,
                low ? "min" : "max",
                format_noted(case_quantity(c, low ? bound.min : bound.max)).text);
    }
}

static struct bound times(struct bound bound, double factor)
{
    bound.min *= factor;
    bound.max *= factor;
    return bound;
}

/* A port's own rate bounds what it can carry. Where that is unknown, the contract does. */
static void hold_to_capacity(struct outcome *outcome, double value, double trained,
                             const struct flow *flow, const struct limits *limits)
{
    const double rate = flow->link_kind == LINK_PHYSICAL && trained > 0 ? trained
                        : flow->link_kind != LINK_ANY                   ? limits->link_rate
                                                                        : 0;
    if (rate > 0 && metric_dimension(limits->facts.metric) == DIM_BANDWIDTH &&
        value > LINK_SLACK * rate && worsen(outcome, VERDICT_ERROR))
        err_set(&outcome->why,
                "%.3g Gb/s is more than a link of %.3g Gb/s can carry: the data took another path, "
                "or the rate is not the link's",
                value * 8e-9, rate * 8e-9);
}

/* What fails a flow, however fast it was. */
static void check_path(struct outcome *outcome, const struct case_result *c,
                       const struct flow *flow, const struct limits *limits)
{
    int64_t lost = 0;
    EACH(end, flow->ends)
        lost += end->lost_packets;
    const bool trained_low =
        flow->link_rate > 0 && (double)flow->link_rate * LINK_SLACK < limits->link_rate;
    const bool lossy = lost > LOST_PACKETS_MAX && c->pattern == PATTERN_PINGPONG &&
                       c->size <= SMALL_MESSAGE && !c->same_host && c->flows.count <= 1 &&
                       !c->threads && !c->background;
    struct err why;
    if (path_stands_out(
            c, flow,
            fmax(limits->link_rate, flow->link_kind == LINK_PHYSICAL ? (double)flow->link_rate : 0),
            &why) &&
        worsen(outcome, VERDICT_FAIL))
        outcome->why = why;
    if (outcome->verdict == VERDICT_ERROR || !(trained_low || lossy || limits->old_path))
        return;
    outcome->verdict = VERDICT_FAIL;
    if (trained_low)
        err_set(&outcome->why, "the link trained at %.3g Gb/s, below the contracted %.3g Gb/s",
                (double)flow->link_rate * 8e-9, limits->link_rate * 8e-9);
    else if (lossy)
        err_set(&outcome->why, "packet loss: %d small packets were lost on an idle link",
                (int)lost);
    else
        err_set(&outcome->why, "the path changed: it was calibrated on %s, and now takes %s/%s",
                limits->old_path, or_empty(flow->tl), or_empty(flow->device));
}

/* A figure may say more about a CPU than about the link. */
static void mention_cpus(struct err *why, const struct case_result *c, const struct flow *flow)
{
    const unsigned ends = MIN(flow->ends.count, 2);
    for (unsigned side = 0; side < ends; side++) {
        const struct end_details *end = &flow->ends.at[side];
        /* Of two ends on one host, the one that waited longer speaks for both. */
        if (c->same_host && ends == 2 &&
            side != (flow->ends.at[1].cpu_wait > flow->ends.at[0].cpu_wait))
            continue;
        if (end->cpu_wait > SHARED_CPU)
            err_append(why,
                       "; the CPU on %s was shared: the worker waited for it %.0f%% of the time",
                       or_empty(flow_host(flow, side)), fmin(100 * end->cpu_wait, 100));
        else if (c->wait == WAIT_SLEEP && !c->same_host && c->pattern == PATTERN_STREAM &&
                 end->cpu_use > BUSY_CPU * (double)MAX(c->threads, 1))
            err_append(why, "; a busy CPU on %s, and not the link, was the limit: try more threads",
                       or_empty(flow_host(flow, side)));
    }
}

static void set_outcome(struct flow *flow, const struct case_result *c, struct outcome *outcome)
{
    if (outcome->verdict == VERDICT_FAIL && !isnan(flow->alone))
        err_append(&outcome->why,
                   "; it is fine alone, at %s, and slow together with its hosts' other ports",
                   format_noted(case_quantity(c, flow->alone)).text);
    else if (outcome->verdict == VERDICT_FAIL || outcome->verdict == VERDICT_INCONCLUSIVE)
        mention_cpus(&outcome->why, c, flow);
    flow->min = outcome->bound.min;
    flow->max = outcome->bound.max;
    flow->limit_origin = outcome->bound.origin;
    flow->limit_source = outcome->bound.source;
    flow_set_verdict(flow, outcome->verdict, outcome->why.text);
    if (has_slow_path(c, flow)) {
        err_append(&outcome->why, "; %s", slow_paths_text(c, flow));
        flow_set_verdict(flow, outcome->verdict, outcome->why.text);
    }
}

/* Flows that a limit takes together: so many from `first`, each `stride` apart. */
struct bundle {
    struct flow *first;
    size_t count, stride;
};

static struct estimate estimate_bundle(const struct case_result *c, struct bundle bundle)
{
    if (bundle.count == 1 || bundle.count == c->flows.count) {
        const struct flow *flow = bundle.count == 1 ? bundle.first : &c->total;
        return (struct estimate){flow->value, flow->interval.low, flow->interval.high};
    }
    const size_t rounds = c->total.rounds.count;
    g_autofree double *sums = xcalloc(rounds, sizeof *sums);
    double pooled = 0;
    for (size_t i = 0; i < bundle.count; i++) {
        const struct flow *flow = &bundle.first[i * bundle.stride];
        pooled += flow->pooled;
        for (size_t round = 0; round < MIN(rounds, flow->rounds.count); round++)
            sums[round] += flow->rounds.at[round];
    }
    return estimate_of((struct reals){sums, rounds}, pooled, c->metric);
}

/* The flows of an incast share the port that they all go to, and those of several ranks theirs. A
 * time is each flow's own. */
static struct bundle bundle_of(const struct case_result *c, size_t flow, enum reach reach)
{
    const size_t ways = c->bidirectional && c->flows.count % 2 == 0 ? 2 : 1;
    const size_t connections = c->flows.count / ways;
    if (case_dimension(c) == DIM_TIME)
        return (struct bundle){&c->flows.at[flow], 1, 1};
    if (c->ports > 0 && (size_t)c->ports < c->flows.count) {
        const size_t ports = (size_t)c->ports, first = flow % ports;
        return (struct bundle){&c->flows.at[first], howmany(c->flows.count - first, ports), ports};
    }
    if (case_is_incast(c))
        return reach == REACH_PAIR ? (struct bundle){c->flows.at, c->flows.count, 1}
                                   : (struct bundle){&c->flows.at[flow % ways], connections, ways};
    return reach == REACH_PAIR ? (struct bundle){&c->flows.at[flow - flow % ways], ways, 1}
                               : (struct bundle){&c->flows.at[flow], 1, 1};
}

/* That of the port that an incast goes to, or else of the flow's own slower one. */
static double trained_rate(const struct judge *judge, const struct flow *flow, struct bundle bundle)
{
    const unsigned target = !flow->reverse;
    const struct host *host = g_hash_table_lookup(judge->limits.hosts, flow_host(flow, target));
    const struct device *port = host ? host_port(host, flow_device(flow, target)) : nullptr;
    return (double)(bundle.count == 1 ? flow->link_rate : port ? port_capacity(port) : 0);
}

static void judge_flow(struct judge *judge, const struct row *row, struct case_result *c,
                       size_t number, struct outcome *whole)
{
    struct flow *flow = &c->flows.at[number];
    const struct limits *limits = limits_find(&judge->limits, row, c, flow);
    const struct bound bounds[] = {limits->own, limits->contract};
    const struct bundle port = bundle_of(c, number, REACH_PORT);
    struct outcome outcome;
    struct bound own = {NAN, NAN}, share = {NAN, NAN};
    start_outcome(&outcome, limits->lack);
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (bounds[i].reach == REACH_TOTAL)
            continue;
        const struct bundle bundle = bundle_of(c, number, bounds[i].reach);
        hold_to(&outcome, estimate_bundle(c, bundle), bounds[i], c);
        show_bound(&share, times(bounds[i], 1 / (double)bundle.count));
        show_bound(&own, times(bounds[i], bundle.count == 1 ? 1 : NAN));
    }
    if (!c->same_host)
        hold_to_capacity(&outcome, estimate_bundle(c, port).value, trained_rate(judge, flow, port),
                         flow, limits);
    if (!judge->result->rules.measure_only)
        check_path(&outcome, c, flow, limits);
    outcome.bound = own;
    set_outcome(flow, c, &outcome);

    const bool sums = number > 0 && case_dimension(c) != DIM_TIME;
    whole->bound =
        (struct bound){share.min + (sums ? whole->bound.min : 0),
                       share.max + (sums ? whole->bound.max : 0), share.origin, share.source};
    if (!worsen(whole, flow->verdict) || flow->verdict == VERDICT_PASS)
        return;
    if (port.count > 1 || (case_dimension(c) != DIM_TIME && isnan(own.min) && isnan(own.max)))
        err_set(&whole->why, "%s", or_empty(flow->reason));
    else
        err_set(&whole->why, "%s to %s: %s", flow_host(flow, 0), flow_host(flow, 1), flow->reason);
}

/* The limits that a run applied, if it stored only those, stand in for its envelopes. */
static struct bound stored_bound(const struct judge *judge, const struct flow *total,
                                 struct bound found, double links)
{
    const bool stands = judge->result->rules.limits_in_cases && total->limit_origin &&
                        !g_str_has_prefix(total->limit_origin, "link:");
    return stands ? (struct bound){total->min, total->max, total->limit_origin, total->limit_source}
                  : times(found, found.reach == REACH_PORT ? links : 1);
}

/* Flows without ends to tell apart, or without rounds of their own, are judged by their total. */
static void judge_by_limits(struct judge *judge, const struct row *row, struct case_result *c)
{
    const struct limits *limits = limits_find(&judge->limits, row, c, &c->total);
    const struct estimate estimate = set_figure(&c->total, c);
    const bool by_flow =
        c->flows.count > 0 && c->flows.at->rounds.count > 0 && transports[c->transport].ends == 2;
    const double links = case_dimension(c) == DIM_TIME ? 1 : (double)MAX(c->links, 1);
    struct outcome outcome;
    start_outcome(&outcome, limits->lack);
    c->notation = limits_notation(&judge->limits, limits, c);
    EACH(flow, c->flows)
        if (flow->rounds.count > 0)
            set_figure(flow, c);
    for (size_t i = 0; by_flow && i < c->flows.count; i++)
        judge_flow(judge, row, c, i, &outcome);
    if (!by_flow || limits->own.reach == REACH_TOTAL)
        hold_to(&outcome, estimate, stored_bound(judge, &c->total, limits->own, links), c);
    if (!by_flow) {
        hold_to(&outcome, estimate, times(limits->contract, links), c);
        if (!c->same_host && !case_is_collective(c))
            hold_to_capacity(&outcome, estimate.value / links, (double)c->total.link_rate,
                             &c->total, limits);
        if (!judge->result->rules.measure_only)
            check_path(&outcome, c, &c->total, limits);
    }
    set_outcome(&c->total, c, &outcome);
    EACH(flow, c->flows)
        if (!by_flow || flow->verdict == VERDICT_UNJUDGED)
            flow_set_verdict(flow,
                             limits->own.reach == REACH_TOTAL || !by_flow ? c->total.verdict
                                                                          : flow->verdict,
                             nullptr);
}

/* Limits that the user gave still bind side B. */
static void judge_comparison(const struct rules *rules, double tolerance, struct case_result *c)
{
    const enum verdict by_limits = c->total.verdict;
    const struct gate gate = {tolerance, gate_of(rules, c->lap).cases};
    const struct estimate a = estimate_median(c->a.rounds.at, c->a.rounds.count);
    g_autofree char *reason = g_strdup(c->total.reason);
    if (isnan(c->a.value) || metric_percentile(c->metric) == 0) {
        c->a.value = a.value;
        c->a.interval = (struct interval){a.low, a.high};
    }
    judge_slowdown(c, &gate, slowdown_paired(&gate, c));
    if (c->total.verdict != VERDICT_FAIL && is_trouble(by_limits))
        flow_set_verdict(&c->total, by_limits, reason);
    if (rules->measure_only && c->total.verdict != VERDICT_ERROR)
        flow_set_verdict(&c->total, VERDICT_UNJUDGED, "");
    EACH(flow, c->flows)
        if (flow->verdict == VERDICT_UNJUDGED)
            flow->verdict = c->total.verdict;
}

bool slowdown_is_decided(const struct case_result *c)
{
    return gate_verdict(&(struct gate){c->tolerance},
                        (struct estimate){c->slowdown, c->slowdown_interval.low,
                                          c->slowdown_interval.high}) != VERDICT_INCONCLUSIVE;
}

void judge_case(struct judge *judge, struct case_result *c)
{
    const struct rules *rules = &judge->result->rules;
    const struct row *row = c->row.known && (size_t)c->row.value < judge->spec.count &&
                                    judge->spec.rows[c->row.value].test.metric == c->metric
                                ? &judge->spec.rows[c->row.value]
                                : nullptr;
    if (c->total.rounds.count == 0) {
        if (c->total.verdict < VERDICT_SKIP)
            case_set_unmeasured(c, VERDICT_ERROR,
                                "the stored result has no measurements for this case");
    } else if (c->a.runs.known) {
        judge_compared_runs(c, limits_tolerance(&judge->limits, row, c));
    } else {
        judge_by_limits(judge, row, c);
        if (is_comparison(judge->result))
            judge_comparison(rules, limits_tolerance(&judge->limits, row, c), c);
        else if (c->over)
            judge_cost(rules, row ? &row->test : nullptr, c);
    }
    known_accept(judge, row, c);
    if (c->total.verdict == VERDICT_UNJUDGED && row && row->test.required && !rules->measure_only &&
        !is_comparison(judge->result)) {
        g_autofree char *reason =
            xformat("the row is required, but: %s", or_empty(c->total.reason));
        flow_set_verdict(&c->total, VERDICT_ERROR, reason);
    }
}
