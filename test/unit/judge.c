#include "support.h"

#include "perf/base/histogram.h"
#include "perf/judge/vet.h"

static struct limits find(const char *envelope, const char *row, const char *record,
                          const char *arch)
{
    struct rules rules = {0};
    struct spec spec;
    struct err err;
    char *text = xformat("version: 1\ntests: [{transport: uct, op: put, metric: rate, %s}]", row);
    cr_assert(spec_from(&spec, text, NULL, &err), "%s", err.text);
    cr_assert(!envelope || envelopes_from(&rules.given, envelope, &err), "%s", err.text);
    json_auto_t *facts = json_from(record);
    json_auto_t *host = json_pack("{ss ss}", "arch", arch, "cpu", "Xeon (family 6 model 45)");
    const struct limits limits = limits_find(&rules, spec.rows, facts, host);
    rules_free(&rules);
    spec_free(&spec);
    free(text);
    return limits;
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
    const struct limits limits = find(envelope, "name: a", POSIX, "x86_64");
    expect_near(limits.min, 2);
    cr_expect_str_eq(limits.origin, "t:4");
    expect_near(find(envelope, "name: a", "{'tl': 'posix', 'size': 17}", "x86_64").min, 1);
    expect_near(find(envelope, "name: put rate", POSIX, "x86_64").min, 3);
    expect_near(find(envelope, "name: a, min: 9 pps", POSIX, "x86_64").min, 9);
    cr_expect(isnan(find(envelope, "name: a", "{'tl': 'sysv', 'size': 8}", "x86_64").min));
}

Test(limits, defaults_follow_the_architecture)
{
    const double x86 = find(NULL, "name: put rate", POSIX, "x86_64").min;
    const struct limits arm = find(NULL, "name: put rate", POSIX, "aarch64");
    expect_near(arm.min, x86 / 3);
    expect_has(arm.origin, "aarch64");
    expect_near(find(NULL, "name: put rate", POSIX, "ppc64le").min, x86 / 3);
    expect_near(find("version: 1\nlimits: [{scale: 2}]", "name: put rate", POSIX, "x86_64").min,
                x86 / 2);
    cr_expect(isnan(find(NULL, "name: put rate", POSIX, "riscv64").min));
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
    struct rules rules = {0};
    struct err err;
    cr_assert(envelopes_from(&rules.given, "version: 1\nlimits: [{name: Row, min: 1 GB/s}]", &err));
    cr_assert_not(vet_limits(&rules, &spec, &err));
    expect_has(err.text, "t:2:10: row \"Row\" needs a rate");
    rules_free(&rules);
    spec_free(&spec);
}

static bool accepts_names(const char *names, const char *only, struct err *err)
{
    struct spec spec;
    struct rules rules = {0};
    json_auto_t *globs = json_pack("[s]", only);
    cr_assert(spec_from(&spec,
                        "version: 1\ndefaults: {transport: tcp, metric: rate}\n"
                        "tests: [{name: Put rate 8}, {name: add}, {name: fadd}]",
                        &(struct selection){globs}, err));
    char *text = xformat("version: 1\nlimits: [{name: [%s], min: 1 pps}]", names);
    cr_assert(envelopes_from(&rules.given, text, err));
    const bool accepted = vet_limits(&rules, &spec, err);
    free(text);
    rules_free(&rules);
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

static enum verdict judge(const char *row, const char *record)
{
    struct spec spec = one_row(row);
    struct rules rules = {0};
    json_auto_t *parsed = json_from(record);
    const enum verdict verdict = judge_record(parsed, &rules, spec.rows, NULL);
    rules_free(&rules);
    spec_free(&spec);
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
    cr_expect_eq(judge(row, "{'rounds': []}"), VERDICT_INCONCLUSIVE);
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
        struct tally tally;
        enum status status;
    } cases[] = {
        {{{[VERDICT_PASS] = 1, [VERDICT_SKIP] = 1, [VERDICT_UNJUDGED] = 1}}, 0},
        {{{[VERDICT_FAIL] = 1, [VERDICT_ERROR] = 1}, .incomplete = true}, 1},
        {{{[VERDICT_PASS] = 1, [VERDICT_ERROR] = 1, [VERDICT_INCONCLUSIVE] = 1}}, 3},
        {{{[VERDICT_PASS] = 1}, .incomplete = true}, 3},
        {{{[VERDICT_SKIP] = 1}, .measure_only = true}, 3},
        {{{[VERDICT_PASS] = 1, [VERDICT_INCONCLUSIVE] = 1}}, 4},
        {{{[VERDICT_UNJUDGED] = 1}}, 4},
        {{{[VERDICT_UNJUDGED] = 1}, .measure_only = true}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(tally_status(&cases[i].tally), cases[i].status, "case %zu", i);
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
    json_auto_t *sent = histogram_to_json(&histogram);
    histogram_merge_json(&merged, sent);
    sort_values(values, COUNT);
    for (size_t rank = 1; rank < COUNT; rank += 37)
        cr_assert_leq(
            fabs(histogram_percentile(&merged, (double)rank / 100) * 1e12 / values[rank - 1] - 1),
            0.004);
    expect_near(histogram_percentile(&merged, 100), values[COUNT - 1] * 1e-12);
}
