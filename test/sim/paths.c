/* Routed fabrics and bonds, where a hash chooses each connection's way. */
#include "expect.h"
#include "perf/base/random.h"

#include <string.h>

#define TCP_ROWS QUALIFY " --only 'tcp*'"

TestSuite(paths, .fini = remove_scratch);

/* Odd hosts under one leaf and even ones under another, so that flows meet on the eight links. */
static struct sim *two_leaves(size_t hosts)
{
    struct sim *sim = ip_fleet(hosts, 1);
    EACH(host, sim->hosts)
        host->leaf = (size_t)(host - sim->hosts.at) % 2;
    sim_route_rails(sim, 8, true);
    return sim;
}

static const struct suspect *suspect_of_kind(const struct sim *sim, enum suspect_kind kind)
{
    EACH(suspect, sim->result.summary.suspects)
        if (suspect->kind == kind)
            return suspect;
    return nullptr;
}

static bool names_slow_link(const struct sim *sim)
{
    const struct sim_slow_link *slow = &sim->spines.slow;
    const struct suspect *suspect = suspect_of_kind(sim, SUSPECT_CABLE);
    for (size_t i = 0; suspect && i < suspect->cables.count; i++)
        for (int at_spine = !slow->both_ways; at_spine < 2; at_spine++)
            if (suspect->cables.at[i].ends.at[1].address ==
                sim_spine_address(slow->rail, slow->spine, slow->leaf, at_spine))
                return true;
    return false;
}

static bool blames_only_paths(const struct sim *sim)
{
    EACH(suspect, sim->result.summary.suspects)
        if (suspect->kind != SUSPECT_PATH && suspect->kind != SUSPECT_CABLE)
            return false;
    return suspect_of_kind(sim, SUSPECT_PATH) && sim->result.summary.drain.count == 0;
}

Test(paths, one_slow_link_of_eight_is_named_under_any_pairing)
{
    static const char *const pairings[] = {"cover", "all", "random", "neighbours"};
    for (size_t i = 0; i < COUNT_OF(pairings); i++) {
        struct sim *sim = two_leaves(4);
        sim->spines.slow = (struct sim_slow_link){.spine = 2, .rate = RATE / 5};
        assert_exit(sim, STATUS_FAILED, TCP_ROWS " --pairs %s", pairings[i]);
        cr_expect(blames_only_paths(sim) && names_slow_link(sim), "%s", sim->output);
        sim_free(sim);
    }
}

Test(paths, the_figure_is_the_worst_paths_and_a_stored_run_says_the_same)
{
    struct sim *sim = two_leaves(2);
    const char *path = scratch_path("run.json");
    sim->spines.slow = (struct sim_slow_link){.rate = RATE / 2};
    assert_exit(sim, STATUS_FAILED, "run qualify --only 'tcp bw' --set paths=64 --json %s", path);
    struct case_result c = first_case(path);
    cr_expect_float_eq(c.total.value / RATE, 0.5, 0.02);
    cr_expect_eq(c.total.paths.count, 64);
    cr_expect_geq(c.total.paths.at[c.total.worst_path.value].runs, RUNS_TO_CONFIRM + 6);
    assert_exit(sim, STATUS_FAILED, "check %s", path);
    assert_says(sim, "of 64 paths are slow");
    case_result_clear(&c);
    sim_free(sim);
}

Test(paths, two_links_that_the_same_paths_pass_are_both_named)
{
    struct sim *sim = two_leaves(2);
    sim->spines.slow = (struct sim_slow_link){.rate = RATE / 2};
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    cr_expect_eq(suspect_of_kind(sim, SUSPECT_CABLE)->cables.count, 2);
    assert_says(sim, "cannot tell");
    sim->spines.silent = true;
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    cr_expect(blames_only_paths(sim) && !suspect_of_kind(sim, SUSPECT_CABLE), "%s", sim->output);
    sim_free(sim);
}

Test(paths, a_host_alone_under_its_leaf_is_not_drained)
{
    struct sim *sim = two_leaves(5);
    sim->hosts.at[3].leaf = 0;
    sim->spines.slow = (struct sim_slow_link){.leaf = 1, .both_ways = true, .rate = RATE / 5};
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp bw' --set paths=64 --pairs all");
    cr_expect(blames_only_paths(sim), "%s", sim->output);
    sim_free(sim);
}

Test(paths, a_slow_port_is_no_slow_path)
{
    struct sim *sim = two_leaves(6);
    port_of(sim, 3, 0)->send /= 2;
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    assert_named(sim, "n3", "n3");
    sim_free(sim);
}

Test(paths, healthy_flows_that_meet_on_a_link_pass)
{
    struct sim *sim = two_leaves(16);
    assert_exit(sim, STATUS_OK, TCP_ROWS);
    assert_says(sim, "99.98%");
    assert_exit(sim, STATUS_OK, TCP_ROWS " --pairs all");
    assert_exit(sim, STATUS_OK, TCP_ROWS " --pairs neighbours");
    assert_exit(sim, STATUS_OK, QUALIFY " --only 'tcp bw' --set paths=8");
    sim_free(sim);
}

Test(paths, too_few_links_are_no_mere_collisions)
{
    struct sim *sim = two_leaves(16);
    sim->spines.count = 2;
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    cr_expect(suspect_of_kind(sim, SUSPECT_UPLINK) && sim->result.summary.drain.count == 0, "%s",
              sim->output);
    sim_free(sim);
}

Test(paths, a_rail_of_one_path_gets_no_case)
{
    struct sim *sim = ip_fleet(8, 2);
    assert_exit(sim, STATUS_OK, TCP_ROWS " --skip 'tcp paths'");
    const int64_t cases = sim->result.case_count;
    assert_exit(sim, STATUS_OK, TCP_ROWS);
    cr_expect_eq(sim->result.case_count, cases);
    sim_free(sim);
}

Test(paths, a_topology_shows_leaves_within_one_subnet)
{
    struct sim *sim = ip_fleet(4, 1);
    sim->hosts.at[2].leaf = sim->hosts.at[3].leaf = 1;
    sim->spines = (struct sim_spines){4, {.rate = RATE / 2}, .silent = true};
    assert_exit(sim, STATUS_FAILED, TCP_ROWS " --topology %s",
                sim_file(sim, "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"
                              "SwitchName=top Switches=a,b\n"));
    cr_expect(blames_only_paths(sim), "%s", sim->output);
    sim_free(sim);
}

Test(paths, a_path_that_stalls_is_an_error_that_says_so)
{
    struct sim *sim = two_leaves(4);
    sim->spines.slow = (struct sim_slow_link){.rate = 1};
    assert_exit(sim, STATUS_ERROR, QUALIFY " --only 'tcp paths'");
    assert_says(sim, "timeout on path");
    cr_expect_eq(sim->result.summary.drain.count, 0);
    sim_free(sim);
}

Test(paths, a_repaired_link_passes_its_retest)
{
    struct sim *sim = two_leaves(4);
    const char *first = scratch_path("first.json");
    sim->spines.slow = (struct sim_slow_link){.rate = RATE / 5};
    assert_exit(sim, STATUS_FAILED, TCP_ROWS " --json %s", first);
    assert_exit(sim, STATUS_FAILED, TCP_ROWS " --retest %s", first);
    sim->spines.slow.rate = 0;
    assert_exit(sim, STATUS_OK, TCP_ROWS " --retest %s", first);
    assert_exit(sim, STATUS_OK, "ab qualify --only 'tcp bw' --set paths=4 --b-set nodelay=true");
    sim_free(sim);
}

static struct sim *bonded_fleet(const char *bonding)
{
    struct sim *sim = ip_fleet(4, 1);
    EACH(host, sim->hosts)
        sim_bond(host->ports.at, bonding);
    return sim;
}

Test(paths, every_member_of_a_bond_is_proven_or_named)
{
    struct sim *sim = bonded_fleet("802.3ad layer3+4");
    assert_exit(sim, STATUS_OK, TCP_ROWS);
    cr_expect(!strstr(sim->result.summary.scope, "member"), "%s", sim->output);
    port_of(sim, 2, 0)->second_member = RATE / 2;
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    assert_named(sim, "n2", "n2");
    assert_says(sim, "member eth1");
    port_of(sim, 2, 0)->second_member = 0;
    port_of(sim, 2, 0)->idle_member = true;
    assert_exit(sim, STATUS_UNDECIDED, TCP_ROWS);
    assert_says(sim, "n2 rail0 member eth1 sending");
    sim_free(sim);
}

Test(paths, a_bond_that_ports_cannot_steer_is_waived_by_name)
{
    struct sim *sim = bonded_fleet("802.3ad layer2");
    assert_exit(sim, STATUS_OK, TCP_ROWS);
    assert_says(sim, "some members of rail0 sending");
    sim_free(sim);
}

/* Leaves of 2 to 6 hosts under 2 to 8 spines, on IP or RoCE, with hosts in order or dealt out. */
static struct sim *draw_routed_fleet(uint64_t *random, size_t *leaves)
{
    *leaves = 2 + next_random(random) % 4;
    const size_t each = 2 + next_random(random) % 5, rails = 1 + next_random(random) % 2;
    const bool dealt = next_random(random) % 2, roce = next_random(random) % 2;
    struct sim *sim = sim_new(*leaves * each, next_random(random));
    sim->noise = 0.002 + 0.018 * sim_uniform(random);
    for (size_t rail = 0; rail < rails; rail++)
        sim_add_rail(sim, roce ? DEVICE_RDMA : DEVICE_IP, RATE);
    for (size_t i = 0; i < sim->hosts.count; i++)
        sim->hosts.at[i].leaf = dealt ? i % *leaves : i / each;
    sim_route_rails(sim, each + next_random(random) % (9 - each), next_random(random) % 2);
    return sim;
}

Test(campaign, a_slow_hashed_link_is_named_and_healthy_routed_fleets_pass)
{
    const uint64_t first = setting("FIRST_FLEET", 0), fleets = howmany(setting("FLEETS", 400), 20);
    unsigned passed = 0, named = 0;
    for (uint64_t seed = first; seed < first + fleets; seed++) {
        uint64_t random = seed;
        size_t leaves;
        struct sim *sim = draw_routed_fleet(&random, &leaves);
        const bool passes = sim_run(sim, QUALIFY " --only '* bw' --only '* paths'") == STATUS_OK;
        cr_expect_eq(sim->result.summary.drain.count, 0, "seed %d:\n%s", (int)seed, sim->output);
        if (fleets == 1)
            puts(sim->output);
        sim->spines.slow =
            (struct sim_slow_link){.leaf = next_random(&random) % leaves,
                                   .spine = next_random(&random) % sim->spines.count,
                                   .both_ways = next_random(&random) % 2,
                                   .rate = RATE * (0.1 + 0.75 * sim_uniform(&random))};
        const bool right =
            sim_run(sim, QUALIFY " --only '* bw' --only '* paths'") == STATUS_FAILED &&
            blames_only_paths(sim) &&
            (sim->hosts.at->ports.at->device.kind == DEVICE_RDMA || names_slow_link(sim));
        cr_expect_eq(sim->result.summary.drain.count, 0, "seed %d:\n%s", (int)seed, sim->output);
        if (fleets == 1)
            puts(sim->output);
        if (!passes || !right)
            cr_log_info("seed %d: %s", (int)seed, passes ? "not named" : "healthy, and no pass");
        passed += passes;
        named += right;
        sim_free(sim);
    }
    cr_log_info(
        "of %d routed fleets, %u passed when healthy, and %u had just their slow link named",
        (int)fleets, passed, named);
    cr_assert_geq(MIN(passed, named), 0.99 * (double)fleets, "%u passed, %u named", passed, named);
}

/* No one thread fills these links. */
static struct sim *fast_ethernet(void)
{
    struct sim *sim = two_leaves(8);
    EACH(host, sim->hosts) {
        host->cpus = 64;
        host->thread_rate = 30 * GBPS;
    }
    return sim;
}

Test(paths, fast_ethernet_passes_and_says_how_far_its_paths_were_tried)
{
    struct sim *sim = fast_ethernet();
    assert_exit(sim, STATUS_OK, TCP_ROWS " --json %s", scratch_path("run.json"));
    assert_exit(sim, STATUS_OK, "check %s", scratch_path("run.json"));
    assert_says(sim, "each hashed path's TCP above 25 Gb/s");
    assert_exit(sim, STATUS_OK, TCP_ROWS " --envelope ethernet");
    assert_exit(sim, STATUS_OK, TCP_ROWS " --set rails=each");
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp bw' --set threads=1");
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp paths' --set 'min=90%% link'");
    sim_free(sim);
}

Test(paths, fast_ethernet_fails_for_a_port_or_a_path_that_is_slow)
{
    struct sim *sim = fast_ethernet();
    port_of(sim, 3, 0)->send *= 0.8;
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    assert_named(sim, "n3", "n3");
    port_of(sim, 3, 0)->send /= 0.8;
    sim->spines.slow = (struct sim_slow_link){.leaf = 1, .both_ways = true, .rate = 15 * GBPS};
    assert_exit(sim, STATUS_FAILED, TCP_ROWS);
    cr_assert(names_slow_link(sim), "%s", sim->output);
    sim_free(sim);
}
