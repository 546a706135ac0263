/* Who is named, at the shipped thresholds: 90% of the link, and 10% from the fleet's median. */
#include "expect.h"

#include "perf/base/random.h"

TestSuite(blame, .fini = remove_scratch);

static void set_share(struct sim_port *port, double share)
{
    port->send = port->receive = share * RATE;
}

Test(blame, the_contract_is_90_percent_of_the_link)
{
    for (size_t hosts = 4; hosts <= 9; hosts++) {
        struct sim *sim = ip_fleet(hosts, 2);
        sim->noise = 0.003;
        set_share(port_of(sim, 3, 1), 0.915);
        assert_exit(sim, STATUS_OK, QUALIFY);
        set_share(port_of(sim, 3, 1), 0.885);
        assert_exit(sim, STATUS_FAILED, QUALIFY);
        assert_named(sim, "n3 rail1", "n3");
        sim_free(sim);
    }
}

Test(blame, without_a_contract_a_port_may_be_10_percent_slower_than_the_fleet)
{
    struct sim *sim = ip_fleet(8, 2);
    sim->noise = 0.003;
    set_share(port_of(sim, 5, 0), EFFICIENCY / 1.08);
    assert_exit(sim, STATUS_OK, "run qualify");
    set_share(port_of(sim, 5, 0), EFFICIENCY / 1.12);
    assert_exit(sim, STATUS_FAILED, "run qualify");
    assert_named(sim, "n5 rail0", "n5");
    sim_free(sim);
}

Test(blame, each_host_has_a_turn_both_ways)
{
    for (size_t hosts = 3; hosts <= 7; hosts++)
        for (size_t slow = 0; slow < 2 * hosts; slow++) {
            struct sim *sim = ip_fleet(hosts, 1);
            struct sim_port *port = port_of(sim, slow / 2 + 1, 0);
            const char *name = sim->hosts.at[slow / 2].name;
            *(slow % 2 ? &port->send : &port->receive) *= 0.8;
            assert_exit(sim, STATUS_FAILED,
                        "run tcp --only 'tcp bw' --set size=1MiB --link-rate 200Gb/s");
            assert_named(sim, name, name);
            cr_assert_str_eq(sim->result.summary.suspects.at->direction,
                             slow % 2 ? "send" : "receive");
            sim_free(sim);
        }
}

Test(blame, two_hosts_fail_and_neither_is_drained)
{
    struct sim *sim = ip_fleet(2, 1);
    port_of(sim, 2, 0)->send *= 0.5;
    assert_exit(sim, STATUS_FAILED, QUALIFY);
    cr_assert_eq(sim->result.summary.drain.count, 0);
    sim_free(sim);
}

Test(blame, a_slow_pair_drains_neither_host)
{
    struct sim *sim = ip_fleet(8, 1);
    sim->slow_pair = (typeof(sim->slow_pair)){{1, 5}, 0.8 * RATE};
    assert_exit(sim, STATUS_FAILED, QUALIFY " --pairs all");
    assert_named(sim, "n2-n6", "");
    sim_free(sim);
}

Test(blame, two_slow_neighbours_spare_the_rest_under_any_pairing)
{
    static const char *const pairings[] = {"cover", "all", "random", "neighbours"};
    for (size_t i = 0; i < COUNT_OF(pairings); i++) {
        struct sim *sim = ip_fleet(8, 1);
        set_share(port_of(sim, 3, 0), 0.85);
        set_share(port_of(sim, 4, 0), 0.5);
        assert_exit(sim, STATUS_FAILED, QUALIFY " --pairs %s", pairings[i]);
        assert_named(sim, "n3, n4", "n3, n4");
        sim_free(sim);
    }
}

Test(blame, a_slow_uplink_names_its_switch)
{
    struct sim *sim = ip_fleet(12, 1);
    for (size_t host = 0; host < 12; host++)
        sim->hosts.at[host].leaf = host / 4;
    sim->uplinks[1] = 0.8 * RATE;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --topology %s",
                sim_file(sim, "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-8]\n"
                              "SwitchName=c Nodes=n[9-12]\nSwitchName=top Switches=a,b,c\n"));
    assert_named(sim, "b", "");
    sim_free(sim);
}

Test(blame, without_a_topology_a_slow_uplink_is_one_suspect_and_drains_nobody)
{
    static const char *const pairings[] = {"cover", "all", "random --seed 1", "random --seed 2",
                                           "random:2 --seed 3"};
    for (size_t behind = 2; behind <= 6; behind++)
        for (size_t i = 0; i < COUNT_OF(pairings); i++) {
            struct sim *sim = ip_fleet(12, 1);
            for (size_t host = 12 - behind; host < 12; host++)
                sim->hosts.at[host].leaf = 1;
            sim->uplinks[1] = 0.75 * RATE;
            assert_exit(sim, STATUS_FAILED, QUALIFY " --pairs %s", pairings[i]);
            assert_named(sim, intern_format("uplink of %zu from n%zu", behind, 13 - behind), "");
            sim_free(sim);
        }
}

Test(blame, a_slow_uplink_drains_nobody_wherever_its_hosts_stand)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct sim *sim = ip_fleet(16, 1);
        size_t order[16];
        sim->random = seed;
        shuffle(order, 16, &sim->random);
        for (size_t i = 0; i < 2 + seed % 7; i++)
            sim->hosts.at[order[i]].leaf = 1;
        sim->uplinks[1] = 0.5 * RATE;
        assert_exit(sim, STATUS_FAILED, QUALIFY " --pairs %s", seed % 2 ? "cover" : "random");
        cr_expect_eq(sim->result.summary.drain.count, 0, "seed %d:\n%s", (int)seed, sim->output);
        sim_free(sim);
    }
}

Test(blame, an_address_that_two_hosts_have_drains_neither)
{
    struct sim *sim = ip_fleet(6, 2);
    port_of(sim, 3, 1)->device.addresses.at[0] = port_of(sim, 1, 1)->device.addresses.at[0];
    assert_exit(sim, STATUS_ERROR, QUALIFY);
    assert_named(sim, "n1 rail1, n3 rail1", "");
    assert_says(sim, "another host has its address, 10.1.0.1, too");
    sim_free(sim);
}

Test(blame, containers_with_one_name_are_tested_apart)
{
    struct sim *sim = ip_fleet(4, 1);
    sim->hosts.at[2].name = sim->hosts.at[1].name;
    set_share(port_of(sim, 3, 0), 0.5);
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp*'");
    assert_named(sim, "n2#2", "n2#2");
    sim_free(sim);
}

Test(blame, a_host_is_not_drained_for_lacking_an_interface_that_works_nowhere)
{
    struct sim *sim = ip_fleet(3, 2);
    port_of(sim, 1, 1)->obstacle = port_of(sim, 2, 1)->obstacle = CAUSE_NO_ROUTE;
    device_clear(&sim->hosts.at[2].ports.at[--sim->hosts.at[2].ports.count].device);
    assert_exit(sim, STATUS_ERROR, QUALIFY);
    cr_assert_eq(sim->result.summary.drain.count, 0, "%s", sim->output);
    sim_free(sim);
}

Test(blame, a_contract_that_nobody_meets_drains_nobody)
{
    struct sim *sim = ip_fleet(6, 1);
    for (size_t host = 1; host <= 6; host++)
        set_share(port_of(sim, host, 0), 0.8);
    assert_exit(sim, STATUS_FAILED, QUALIFY);
    assert_named(sim, "", "");
    sim_free(sim);
}

Test(blame, a_silent_host_is_named_unless_rank_0_hears_nobody)
{
    struct sim *sim = ip_fleet(6, 1);
    sim->hosts.at[3].silent_ns = 100 * MS;
    assert_exit(sim, STATUS_ERROR, QUALIFY);
    assert_named(sim, "n4", "n4");
    for (size_t host = 1; host < 6; host++)
        sim->hosts.at[host].silent_ns = 100 * MS;
    assert_exit(sim, STATUS_ERROR, QUALIFY);
    assert_named(sim, "", "");
    sim_free(sim);
}

Test(blame, a_suspended_job_goes_on)
{
    struct sim *sim = ip_fleet(6, 1);
    sim->suspend_ns = 100 * MS;
    assert_exit(sim, STATUS_OK, QUALIFY);
    assert_says(sim, "stood still for 60 s");
    sim_free(sim);
}

Test(blame, a_soak_with_one_slow_lap_fails_and_so_does_its_check)
{
    struct sim *sim = ip_fleet(4, 1);
    const char *path = scratch_path("soak.json");
    port_of(sim, 2, 0)->slow_ns[0] = 20 * SECOND;
    port_of(sim, 2, 0)->slow_ns[1] = 27 * SECOND;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp bw' --soak 60s --json %s", path);
    EACH(host, sim->result.summary.drain)
        cr_assert_str_eq(*host, "n2");
    assert_exit(sim, STATUS_FAILED, "check %s", path);
    assert_exit(sim, STATUS_FAILED, "check %s --json %s", path, scratch_path("again.json"));
    sim_free(sim);
}

Test(blame, a_resumed_run_that_lacks_a_host_is_no_pass)
{
    struct sim *whole = ip_fleet(5, 1), *rest = ip_fleet(4, 1);
    const char *path = scratch_path("run.json");
    whole->hosts.at[4].silent_ns = SECOND / 10;
    assert_exit(whole, STATUS_ERROR, QUALIFY " --json %s", path);
    assert_exit(rest, STATUS_ERROR, QUALIFY " --resume %s", path);
    assert_named(rest, "n5", "n5");
    sim_free(whole);
    sim_free(rest);
}

Test(blame, a_resumed_run_keeps_the_options_of_its_first_part)
{
    static const char *const options[] = {"--concurrency 1", "--soak 5s", "--ports 9000-9020"},
                             *const lesser[] = {"--concurrency 2", "--soak 1s",
                                                "--ports 9000-9001"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct sim *sim = ip_fleet(6, 1);
        const char *path = scratch_path("run.json");
        sim->interrupt_ns = SECOND / 2;
        assert_exit(sim, STATUS_ERROR, QUALIFY " --json %s %s", path, options[i]);
        sim->interrupt_ns = 0;
        assert_exit(sim, STATUS_USAGE, QUALIFY " --resume %s", path);
        assert_exit(sim, STATUS_USAGE, QUALIFY " --resume %s %s", path, lesser[i]);
        assert_says(sim, intern_format("it ran with %s", options[i]));
        assert_exit(sim, STATUS_OK, QUALIFY " --resume %s %s", path, options[i]);
        sim_free(sim);
    }
}
