/* Fail, repair, retest and merge. */
#include "expect.h"

#define FIRST scratch_path("first.json")
#define AGAIN scratch_path("again.json")
#define FINAL scratch_path("final.json")

TestSuite(retest, .fini = remove_scratch);

static enum status retest(struct sim *sim, const char *options)
{
    return sim_run(sim, "run qualify --retest %s --json %s %s", FIRST, AGAIN, options);
}

/* Leaves the merged result as the fleet's last. */
static enum status merge(struct sim *sim, const char *earlier, const char *later)
{
    struct stored stored;
    struct err err;
    const enum status status = sim_run(sim, "merge %s %s -o %s", earlier, later, FINAL);
    if (status == STATUS_USAGE)
        return status;
    cr_assert(stored_open(&stored, FINAL, &err), "%s", err.text);
    result_clear(&sim->result);
    record_copy(result_record(), &sim->result, &stored.header);
    stored_close(&stored);
    return status;
}

/* Later jobs get only so many of the hosts. */
static void launch_on(struct sim *sim, int hosts)
{
    sim->control.size = hosts;
    sim->hosts.count = (size_t)hosts;
}

static struct sim *failed_fleet(const char *options)
{
    struct sim *sim = ip_fleet(16, 2);
    port_of(sim, 3, 1)->send /= 2;
    assert_exit(sim, STATUS_FAILED, QUALIFY " %s --json %s", options, FIRST);
    assert_named(sim, "n3 rail1", "n3");
    return sim;
}

Test(retest, clears_a_part_only_once_it_is_repaired)
{
    static const char *const pairings[] = {"", "--pairs all", "--pairs random --seed 5"};
    for (size_t i = 0; i < COUNT_OF(pairings); i++) {
        struct sim *sim = failed_fleet(pairings[i]);
        const int64_t first_ns = sim->now_ns, cases = sim->result.case_count;
        assert_gives(sim, retest(sim, ""), STATUS_FAILED);
        assert_named(sim, "n3 rail1", "n3");
        assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
        assert_named(sim, "n3 rail1", "n3");

        port_of(sim, 3, 1)->send *= 2;
        assert_gives(sim, retest(sim, ""), STATUS_OK);
        cr_expect(3 * sim->now_ns < first_ns && 8 * sim->result.case_count < cases, "%s",
                  sim->output);
        assert_exit(sim, STATUS_OK, "check %s", AGAIN);
        assert_gives(sim, merge(sim, AGAIN, FIRST), STATUS_OK);
        cr_expect_eq(sim->result.merged.at[0].suspects.at[0].host, intern("n3"));
        cr_expect_gt(sim->result.merged.at[0].replaced, 0);
        assert_exit(sim, STATUS_OK, "check %s", FINAL);
        assert_exit(sim, STATUS_USAGE, "run --retest %s", FINAL);
        assert_says(sim, "nothing to retest");
        sim_free(sim);
    }
}

Test(retest, needs_only_the_suspect_and_partners_and_passes_nothing_that_it_left_out)
{
    struct sim *sim = ip_fleet(8, 1);
    port_of(sim, 2, 0)->send /= 2;
    port_of(sim, 7, 0)->receive /= 2;
    const char *site = sim_file(
        sim, "version: 1\nhosts: n[1-8]\nfabrics: [{name: a, devices: rail0, rate: 200Gb/s}]");
    assert_exit(sim, STATUS_FAILED, "run qualify --site %s --json %s", site, FIRST);
    port_of(sim, 2, 0)->send *= 2;
    port_of(sim, 7, 0)->receive *= 2;
    launch_on(sim, 4);
    assert_gives(sim, retest(sim, ""), STATUS_ERROR);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
    assert_named(sim, "n7", "n7");

    const char *rest = scratch_path("rest.json");
    sim->hosts.at += 4;
    assert_exit(sim, STATUS_OK, "run --retest %s --json %s", FINAL, rest);
    assert_exit(sim, STATUS_OK, "merge %s %s", FINAL, rest);
    assert_exit(sim, STATUS_OK, "merge %s %s %s", FIRST, AGAIN, rest);
    sim->hosts.at -= 4;
    launch_on(sim, 8);
    sim_free(sim);
}

Test(retest, on_other_terms_is_refused_by_both_commands)
{
    static const char *const terms[][2] = {
        {"--link-rate 100Gb/s", "--link-rate was 200 Gb/s"},
        {"--link-rate 200Gb/s --set size=64KiB", "\"size\""},
        {"--link-rate 200Gb/s --measure-only", "--measure-only"},
        {"--link-rate 200Gb/s --concurrency 1", "less load"},
        {"--link-rate 200Gb/s --envelope ethernet", "envelopes"}};
    struct sim *sim = failed_fleet("--only tcp*");
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        assert_gives(sim, retest(sim, terms[i][0]), STATUS_USAGE);
        assert_says(sim, terms[i][1]);
        sim_run(sim, "run qualify --only tcp* %s --json %s", terms[i][0], AGAIN);
        assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_USAGE);
        assert_says(sim, terms[i][1]);
    }
    assert_gives(sim, merge(sim, FIRST, FIRST), STATUS_USAGE);
    sim_free(sim);
}

Test(retest, finds_the_port_that_the_repair_harmed)
{
    struct sim *sim = failed_fleet("--only tcp*");
    port_of(sim, 3, 1)->send *= 2;
    port_of(sim, 3, 0)->receive /= 2;
    assert_gives(sim, retest(sim, ""), STATUS_FAILED);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
    assert_named(sim, "n3 rail0", "n3");
    sim_free(sim);
}

Test(retest, of_fewer_rows_clears_no_other)
{
    struct sim *sim = failed_fleet("");
    port_of(sim, 3, 1)->send *= 2;
    assert_gives(sim, retest(sim, "--only *latency"), STATUS_ERROR);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
    sim_free(sim);
}

Test(retest, of_pairs_alone_does_not_clear_what_failed_together)
{
    struct sim *sim = ip_fleet(8, 1);
    for (size_t host = 4; host < 8; host++)
        sim->hosts.at[host].leaf = 1;
    sim->uplinks[1] = 2 * RATE;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only tcp* --pairs all --json %s", FIRST);
    g_autoptr(GString) pairs = g_string_new("");
    for (int i = 0; i < 64; i++)
        if (i / 8 != i % 8)
            g_string_append_printf(pairs, "n%d n%d\n", 1 + i / 8, 1 + i % 8);
    assert_exit(sim, STATUS_OK, QUALIFY " --only tcp* --pairs %s --json %s",
                sim_file(sim, "%s", pairs->str), AGAIN);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
    assert_gives(sim, retest(sim, ""), STATUS_FAILED);
    sim->uplinks[1] = 0;
    assert_gives(sim, retest(sim, ""), STATUS_OK);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_OK);
    sim_free(sim);
}

Test(retest, of_a_new_host_joins_the_fleet_and_a_later_failure_stands)
{
    struct sim *sim = ip_fleet(6, 1);
    launch_on(sim, 5);
    assert_exit(sim, STATUS_OK, QUALIFY " --json %s", FIRST);
    launch_on(sim, 6);
    assert_exit(sim, STATUS_OK, QUALIFY " --pairs host:n6 --json %s", AGAIN);
    assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_OK);
    assert_says(sim, "6 hosts, 6 ports, each tested both ways");
    for (size_t host = 2; host <= 6; host += 4) {
        const char *name = sim->hosts.at[host - 1].name;
        port_of(sim, host, 0)->receive /= 2;
        assert_exit(sim, STATUS_FAILED, QUALIFY " --pairs host:%s --json %s", name, AGAIN);
        assert_named(sim, name, name);
        assert_gives(sim, merge(sim, FIRST, AGAIN), STATUS_FAILED);
        assert_named(sim, name, name);
        port_of(sim, host, 0)->receive *= 2;
    }
    sim_free(sim);
}

/* The same seed without faults is the fleet after its repair. */
Test(retest, of_drawn_faults_passes_only_the_repaired_fleet)
{
    const char *count = getenv("FLEETS");
    for (uint64_t seed = 0; seed < (count ? strtoul(count, nullptr, 10) : 60); seed++) {
        struct trial broken = trial_draw(seed + (2 << 20), 24, 1 + seed % 2);
        struct trial mended = trial_draw(seed + (2 << 20), 24, 0);
        broken.sim->noise = broken.sim->spikes = mended.sim->noise = mended.sim->spikes = 0;
        const enum status first =
            sim_run(broken.sim, "run qualify %s --json %s", broken.options, FIRST);
        const struct names drain = broken.sim->result.summary.drain;
        g_autofree char *before = names_join(drain, SIZE_MAX);
        cr_assert_neq(retest(broken.sim, ""), STATUS_OK, "%s\n%s", broken.story,
                      broken.sim->output);
        if (broken.sim->result.complete) {
            cr_assert_eq(merge(broken.sim, FIRST, AGAIN), first, "%s\n%s", broken.story,
                         broken.sim->output);
            g_autofree char *after = names_join(broken.sim->result.summary.drain, SIZE_MAX);
            cr_assert_str_eq(after, before, "%s\n%s", broken.story, broken.sim->output);
        }
        cr_assert_eq(retest(mended.sim, ""), STATUS_OK, "%s\n%s", broken.story, mended.sim->output);
        cr_assert_eq(merge(mended.sim, FIRST, AGAIN), STATUS_OK, "%s\n%s", broken.story,
                     mended.sim->output);
        trial_free(&broken);
        trial_free(&mended);
    }
}

static void assert_ports(struct sim *sim, const struct sim_host *host,
                         const struct request *request)
{
    cr_assert(request->first_port == 8445 && request->last_port == 8450);
}

Test(retest, listens_on_the_ports_of_the_first_run)
{
    struct sim *sim = ip_fleet(4, 1);
    port_of(sim, 2, 0)->send /= 2;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --ports 8445-8450 --json %s", FIRST);
    sim->on_open = assert_ports;
    assert_exit(sim, STATUS_FAILED, "run qualify --retest %s", FIRST);
    sim_free(sim);
}
