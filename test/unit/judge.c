#include "support.h"

#include "perf/base/histogram.h"
#include "perf/judge/counters.h"
#include "perf/judge/hashed.h"
#include "perf/judge/health.h"
#include "perf/judge/judge.h"
#include "perf/judge/stats.h"
#include "perf/judge/validate.h"

/* A complete result on one host, with a judge that knows the spec's rows. */
struct court {
    struct result result;
    struct judge judge;
};

static void court_open(struct court *court, struct spec spec, const char *envelope,
                       const char *arch)
{
    struct result *result = &court->result;
    struct err err;
    record_init(result_record(), result);
    result->complete = true;
    *PUSH(result->hosts) =
        (struct host){intern("h"), intern(arch), intern("Xeon (family 6 model 45)")};
    *PUSH(result->spec) = (struct stored_row){.settings = json_incref(spec.rows->settings)};
    spec_free(&spec);
    cr_assert(!envelope || envelopes_from(&result->rules.envelopes, envelope, &err), "%s",
              err.text);
    cr_assert(judge_start(&court->judge, result, &err), "%s", err.text);
}

static void court_close(struct court *court)
{
    judge_free(&court->judge);
    result_clear(&court->result);
}

static struct case_result case_of(const struct court *court, const char *members)
{
    const struct test *test = &court->judge.spec.rows->test;
    struct case_result c;
    record_init(case_result_record(), &c);
    record_from(case_result_record(), &c, "{'row': 0, 'hosts': ['h', 'h'], 'ranks': [0, 1]}");
    record_from(case_result_record(), &c, members);
    c.name = intern(test->name);
    c.transport = test->transport;
    c.op = test->op;
    c.metric = test->metric;
    return c;
}

static struct bound find(const char *envelope, const char *row, const char *members,
                         const char *arch)
{
    struct court court;
    struct spec spec;
    struct err err;
    g_autofree char *text =
        xformat("version: 1\ntests: [{transport: uct, op: put, metric: rate, %s}]", row);
    cr_assert(spec_from(&spec, text, nullptr, &err), "%s", err.text);
    court_open(&court, spec, envelope, arch);
    struct case_result c = case_of(&court, members);
    const struct bound bound =
        limits_find(&court.judge.limits, court.judge.spec.rows, &c, &c.total)->own;
    case_result_clear(&c);
    court_close(&court);
    return bound;
}

#define POSIX "{'tl': 'posix', 'size': 8}"

Test(limits, most_keys_win_and_then_the_later)
{
    static const char envelope[] = "version: 1\nlimits:\n"
                                   "- {name: a, tl: posix, min: 1 pps}\n"
                                   "- {name: A, size: 4..16, min: 2 pps}\n"
                                   "- {name: '*', min: 3 pps}\n"
                                   "- {name: a, tl: posix, size: 8, max: 1 us}\n"
                                   "- {tl: sysv, same_host: no, size: 8, judge: false}\n";
    const struct bound limits = find(envelope, "name: a", POSIX, "x86_64");
    expect_near(limits.min, 2);
    cr_expect_str_eq(limits.origin, "t:4");
    expect_near(find(envelope, "name: a", "{'tl': 'posix', 'size': 17}", "x86_64").min, 1);
    expect_near(find(envelope, "name: put rate", POSIX, "x86_64").min, 3);
    expect_near(find(envelope, "name: a, min: 9 pps", POSIX, "x86_64").min, 9);
    cr_expect(isnan(find(envelope, "name: a", "{'tl': 'sysv', 'size': 8}", "x86_64").min));
}

Test(limits, defaults_follow_the_architecture)
{
    const double x86 = find(nullptr, "name: put rate", POSIX, "x86_64").min;
    const struct bound arm = find(nullptr, "name: put rate", POSIX, "aarch64");
    expect_near(arm.min, x86 / 3);
    expect_has(arm.origin, "aarch64");
    expect_near(find(nullptr, "name: put rate", POSIX, "ppc64le").min, x86 / 3);
    expect_near(find("version: 1\nlimits: [{scale: 2}]", "name: put rate", POSIX, "x86_64").min,
                x86 / 2);
    cr_expect(isnan(find(nullptr, "name: put rate", POSIX, "riscv64").min));
}

Test(limits, upstream)
{
    static const char upstream[] = "version: 1\nbase: ucx-upstream";
    expect_near(find(upstream, "name: put rate", POSIX, "x86_64").min, 0.8e6 / 5);
    expect_near(find(upstream, "name: put rate", POSIX, "aarch64").max, 80e6 * 15);
    cr_expect(isnan(
        find(upstream, "name: put rate", "{'tl': 'rc_verbs', 'local': false}", "x86_64").min));
}

Test(limits, wrong_unit_for_a_named_row_is_refused)
{
    struct spec spec = one_row("transport: tcp, metric: rate");
    struct rules rules = {};
    struct err err;
    cr_assert(
        envelopes_from(&rules.envelopes, "version: 1\nlimits: [{name: Row, min: 1 GB/s}]", &err));
    cr_assert_not(validate_limits(&rules, &spec, &err));
    expect_has(err.text, "t:2:10: row \"Row\" needs a rate");
    rules_clear(&rules);
    spec_free(&spec);
}

static bool accepts_names(const char *names, const char *only, struct err *err)
{
    struct spec spec;
    struct rules rules = {};
    json_auto_t *globs = json_pack("[s]", only);
    cr_assert(spec_from(&spec,
                        "version: 1\ndefaults: {transport: tcp, metric: rate}\n"
                        "tests: [{name: Put rate 8}, {name: add}, {name: fadd}]",
                        &(struct selection){globs}, err));
    char *text = xformat("version: 1\nlimits: [{name: [%s], min: 1 pps}]", names);
    cr_assert(envelopes_from(&rules.envelopes, text, err));
    const bool accepted = validate_limits(&rules, &spec, err);
    free(text);
    rules_clear(&rules);
    spec_free(&spec);
    return accepted;
}

Test(limits, misspelt_name_is_refused_and_another_suites_is_not)
{
    static const char *const slips[] = {"add, put rat 8", "put rates 8", "Put rtae 8",
                                        "put_rate-8",     "put  rate 8", "but rate 8",
                                        "'put rate 8 '"};
    static const char *const others[] = {"put rate 9", "put rate 80",           "get rate 8",
                                         "add",        "put rate 8, put rat 8", "put rat 8*"};
    struct err err;
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        cr_assert_not(accepts_names(slips[i], "*", &err), "%s", slips[i]);
        expect_has(err.text, "did you mean \"put rate 8\"?");
    }
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_expect(accepts_names(others[i], "*", &err), "%s", err.text);
    cr_expect(accepts_names("FAdd", "add", &err), "%s", err.text);
}

static enum verdict judge(const char *row, const char *members)
{
    struct court court;
    court_open(&court, one_row(row), nullptr, "riscv64");
    struct case_result c = case_of(&court, members);
    judge_case(&court.judge, &c);
    const enum verdict verdict = c.total.verdict;
    case_result_clear(&c);
    court_close(&court);
    return verdict;
}

Test(verdict, follows_the_interval)
{
    static const char row[] = "transport: tcp, metric: rate, min: 10 pps, max: 20 pps";
    cr_expect_eq(judge(row, "{'rounds': [10, 12, 13, 14, 15, 20]}"), VERDICT_PASS);
    cr_expect_eq(judge(row, "{'rounds': [9, 12, 13, 14, 15, 16]}"), VERDICT_INCONCLUSIVE);
    cr_expect_eq(judge(row, "{'rounds': [9, 12, 13, 14, 15, 16, 12, 12, 12, 12, 12, 12]}"),
                 VERDICT_PASS);
    cr_expect_eq(judge(row, "{'rounds': [1, 2, 3, 4, 5, 9.9]}"), VERDICT_FAIL);
    cr_expect_eq(judge(row, "{'rounds': [21, 22, 23, 24, 25, 26]}"), VERDICT_FAIL);
    cr_expect_eq(judge(row, "{'rounds': [15, 15, 15, 15, 15]}"), VERDICT_INCONCLUSIVE);
    cr_expect_eq(judge(row, "{'rounds': []}"), VERDICT_ERROR);
}

Test(verdict, one_believable_round_does_not_excuse_a_figure_above_the_link)
{
    static const char row[] = "transport: tcp, metric: bandwidth, min: 90 B/s";
    cr_expect_eq(judge(row, "{'metric': 'bandwidth', 'link_rate': 100,"
                            "'rounds': [95, 300, 300, 300, 300, 300]}"),
                 VERDICT_ERROR);
    cr_expect_eq(judge(row, "{'metric': 'bandwidth', 'link_rate': 100,"
                            "'rounds': [95, 95, 95, 95, 95, 110]}"),
                 VERDICT_PASS);
}

Test(verdict, a_bad_tail_is_not_voted_down)
{
    static const char record[] = "{'pooled': 5, 'rounds': [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 5]}";
    cr_expect_eq(judge("transport: tcp, metric: p99, max: 2 s", record), VERDICT_INCONCLUSIVE);
    cr_expect_eq(judge("transport: tcp, metric: max, max: 2 s", record), VERDICT_FAIL);
}

Test(verdict, exit_statuses)
{
    static const struct {
        unsigned verdicts;
        enum status status;
        bool incomplete, measure_only;
    } runs[] = {
        {BIT(VERDICT_PASS) | BIT(VERDICT_SKIP) | BIT(VERDICT_UNJUDGED), 0},
        {BIT(VERDICT_FAIL) | BIT(VERDICT_ERROR), 1, .incomplete = true},
        {BIT(VERDICT_PASS) | BIT(VERDICT_ERROR) | BIT(VERDICT_INCONCLUSIVE), 3},
        {BIT(VERDICT_PASS), 3, .incomplete = true},
        {BIT(VERDICT_SKIP), 3, .measure_only = true},
        {BIT(VERDICT_PASS) | BIT(VERDICT_INCONCLUSIVE), 4},
        {BIT(VERDICT_UNJUDGED), 4},
        {BIT(VERDICT_UNJUDGED), 0, .measure_only = true},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct court court;
        court_open(&court, one_row("transport: tcp, metric: rate"), nullptr, "riscv64");
        court.result.complete = !runs[i].incomplete;
        court.result.rules.measure_only = runs[i].measure_only;
        struct case_result c = case_of(&court, "{'same_host': true, 'value': 1}");
        for (c.total.verdict = 0; c.total.verdict < VERDICT_COUNT; c.total.verdict++, c.size++)
            if (runs[i].verdicts & BIT(c.total.verdict))
                judge_add(&court.judge, &c);
        judge_conclude(&court.judge);
        cr_expect_eq(result_status(&court.result), runs[i].status, "run %zu: %s", i,
                     court.result.summary.scope);
        case_result_clear(&c);
        court_close(&court);
    }
}

Test(health, rises_of_one_counter_add_up)
{
    const struct counter_rise rise = {intern("n1"), intern("ib0"), intern("symbol_error"), 3};
    const struct names lines =
        counters_describe((struct counter_rise_list){(struct counter_rise[]){rise, rise}, 2});
    cr_assert_eq(lines.count, 1);
    cr_expect_str_eq(lines.at[0], "n1 ib0: symbol_error rose by 6");
    free(lines.at);
}

/* The true median is 0, and the tails are heavy. A false pass is a low end above it, at any look.
 */
Test(stats, repeated_looks_keep_the_stated_risk)
{
    enum { RUNS = 20000, MOST = 96 };
    uint64_t seed = 3;
    int misses = 0;
    for (int run = 0; run < RUNS; run++) {
        double values[MOST];
        bool missed = false;
        for (size_t count = ROUNDS_FOR_INTERVAL, have = 0; count <= MOST; count *= 2) {
            for (; have < count; have++)
                values[have] = tan(M_PI * (uniform(&seed) - 0.5));
            missed |= estimate_median(values, count).low > 0;
        }
        misses += missed;
    }
    cr_expect(misses <= RUNS * 0.025 && misses >= RUNS * 0.012, "%d", misses);
}

Test(histogram, percentiles_are_within_their_bound)
{
    enum { COUNT = 10000 };
    static struct histogram histogram, merged;
    static double values[COUNT];
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = floor(exp(uniform(&seed) * 30));
        histogram_add(&histogram, (uint64_t)values[i]);
    }
    struct ints sent = {};
    histogram_pack(&histogram, &sent);
    histogram_merge(&merged, sent);
    free(sent.at);
    sort_values(values, COUNT);
    for (size_t rank = 1; rank < COUNT; rank += 37)
        cr_assert_leq(
            fabs(histogram_percentile(&merged, (double)rank / 100) * 1e12 / values[rank - 1] - 1),
            0.004);
    expect_near(histogram_percentile(&merged, 100), values[COUNT - 1] * 1e-12);
}

Test(hashed, paths_that_ride_a_burst_do_not_fail_one_at_the_links_rate)
{
    struct hashed_path paths[] = {{.value = 147}, {.value = 146}, {.value = 148}, {.value = 99}};
    const struct case_result c = {.metric = METRIC_BANDWIDTH,
                                  .deviation = NAN,
                                  .total = {.paths = {paths, 4}, .worst_path = some(3)}};
    struct err why;
    cr_expect(path_stands_out(&c, &c.total, 0, &why));
    cr_expect(path_stands_out(&c, &c.total, 150, &why));
    cr_expect_not(path_stands_out(&c, &c.total, 100, &why));
    paths[3].value = 70;
    cr_expect(path_stands_out(&c, &c.total, 100, &why));
}
