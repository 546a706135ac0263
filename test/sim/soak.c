/* The part and the time of a fault that came and went. */
#include "expect.h"

#define SOAK QUALIFY " --soak 60s"

TestSuite(soak, .fini = remove_scratch);

static void set_times(int64_t times_ns[2], int64_t since_s, int64_t until_s)
{
    times_ns[0] = since_s * SECOND;
    times_ns[1] = until_s * SECOND;
}

/* A port is looked at once in a lap, which is as close as the times can be. */
static void assert_times(const struct sim *sim, int64_t since_s, int64_t until_s, int64_t slack_s)
{
    const struct suspect *suspect = sim->result.summary.suspects.at;
    const int64_t start = timestamp_seconds(sim->result.started);
    cr_assert_leq(llabs(timestamp_seconds(suspect->since) - start - since_s), slack_s, "%s",
                  sim->output);
    cr_assert(until_s ? llabs(timestamp_seconds(suspect->until) - start - until_s) <= slack_s
                      : !suspect->until,
              "%s", sim->output);
}

Test(soak, a_sender_that_is_slow_for_7_seconds_is_named_with_the_time)
{
    static const char *const pairings[] = {"cover", "all", "random"};
    for (size_t i = 0; i < 6 * COUNT_OF(pairings); i++) {
        struct sim *sim = ip_fleet(4 + i % 3 * 2, 1);
        const char *path = scratch_path("soak.json");
        const int64_t since = 3 + 2 * (int64_t)i;
        set_times(port_of(sim, 2, 0)->slow_ns, since, since + 7);
        port_of(sim, 2, 0)->receive *= 4;
        assert_exit(sim, STATUS_FAILED, SOAK " --only 'tcp bw' --pairs %s --json %s",
                    pairings[i / 6], path);
        assert_named(sim, "n2", "n2");
        cr_assert_str_eq(sim->result.summary.suspects.at->direction, "send");
        assert_times(sim, since, since + 7, 3);
        const char *time = sim->result.summary.suspects.at->since;
        assert_exit(sim, STATUS_FAILED, "check %s", path);
        assert_says(sim, time);
        sim_free(sim);
    }
}

Test(soak, two_faults_at_other_times_are_both_named_without_a_contract)
{
    struct sim *sim = ip_fleet(8, 2);
    set_times(port_of(sim, 2, 0)->slow_ns, 10, 20);
    set_times(port_of(sim, 7, 1)->slow_ns, 35, 45);
    assert_exit(sim, STATUS_FAILED, "run qualify --only 'tcp*' --soak 60s");
    assert_named(sim, "n2 rail0, n7 rail1", "n2, n7");
    sim_free(sim);
}

Test(soak, a_fault_that_came_and_stayed_has_its_start)
{
    struct sim *sim = ip_fleet(6, 1);
    set_times(port_of(sim, 4, 0)->slow_ns, 40, 1000);
    assert_exit(sim, STATUS_FAILED, SOAK " --only 'tcp bw'");
    assert_named(sim, "n4", "n4");
    assert_times(sim, 40, 0, 3);
    sim_free(sim);
}

Test(soak, a_cable_that_was_slow_for_a_while_is_named_and_drains_nobody)
{
    struct sim *sim = tree_fleet(12, 1, (struct tree_shape){4, 4, 1});
    set_times(sim->tree->cables.at[6].slow_ns, 20, 30);
    assert_exit(sim, STATUS_FAILED, SOAK " --only 'rdma bw' %s", sim_tree_options(sim));
    assert_says(sim, sim_cable_name(sim->tree, &sim->tree->cables.at[6]));
    cr_assert_eq(sim->result.summary.drain.count, 0, "%s", sim->output);
    assert_times(sim, 20, 30, 3);
    sim_free(sim);
}

Test(soak, an_uplink_that_was_slow_for_a_while_drains_nobody)
{
    static const char *const pairings[] = {"cover", "all", "random"};
    for (size_t i = 0; i < 32 * COUNT_OF(pairings); i++) {
        const int64_t since = 5 + (int64_t)(i % 32);
        struct sim *sim = ip_fleet(8, 1);
        for (size_t host = 0; host < 8; host++)
            sim->hosts.at[host].leaf = i % 4 == 3 ? host % 2 : host >= 4 + i % 4;
        sim->uplinks[1] = RATE / 2;
        set_times(sim->slow_uplinks_ns, since, i % 8 < 4 ? since + 7 : 1000);
        cr_assert_neq(sim_run(sim, SOAK " --only 'tcp bw' --pairs %s", pairings[i / 32]), STATUS_OK,
                      "%zu", i);
        cr_expect_eq(sim->result.summary.drain.count, 0, "%zu: %s", i, sim->output);
        sim_free(sim);
    }
}

Test(soak, lasting_faults_get_no_time_and_a_planned_oversubscription_passes)
{
    struct sim *sim = ip_fleet(8, 1);
    set_leaves(sim, 4, 0.75 * RATE);
    assert_exit(sim, STATUS_FAILED, SOAK " --only 'tcp bw' --pairs all");
    assert_named(sim, "uplink of 4 from n5", "");
    cr_assert_null(sim->result.summary.suspects.at->since);
    set_leaves(sim, 4, 2 * RATE);
    assert_exit(sim, STATUS_FAILED, SOAK " --only 'tcp bw' --pairs all");
    assert_named(sim, CROWDED_PART, "");
    assert_exit(sim, STATUS_OK, "run qualify --soak 60s --only 'tcp bw' --pairs all --site %s",
                sim_file(sim, "version: 1\nfabrics: [{name: a, devices: rail0, rate: 200Gb/s, "
                              "oversubscription: 2}]\n"));
    set_times(port_of(sim, 2, 0)->slow_ns, 0, 30);
    assert_exit(sim, STATUS_FAILED, "run qualify --soak 60s --only 'tcp bw' --site %s",
                sim->result.rules.site.file);
    assert_named(sim, "n2", "n2");
    sim_free(sim);
}

Test(soak, that_broke_off_says_so_and_asks_to_be_resumed)
{
    struct sim *sim = ip_fleet(4, 1);
    const char *path = scratch_path("soak.json");
    sim->interrupt_ns = 20 * SECOND;
    assert_exit(sim, STATUS_ERROR, SOAK " --only 'tcp bw' --json %s", path);
    assert_says(sim, "incomplete: the soak broke off");
    sim->interrupt_ns = 0;
    assert_exit(sim, STATUS_USAGE, "run qualify --retest %s", path);
    assert_says(sim, "--resume");
    sim_free(sim);
}
