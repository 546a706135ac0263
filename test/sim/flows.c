/* Cases of several flows, on links whose truth is known. */
#include "expect.h"

#include <math.h>

TestSuite(flows, .fini = remove_scratch);

static struct case_result measure(struct sim *sim, enum status status, const char *row,
                                  const char *options)
{
    const char *path = scratch_path("flows.json");
    assert_exit(
        sim, status, "run %s --json %s %s",
        sim_file(sim, "version: 1\ntests: [{name: row, size: 1MiB, metric: bandwidth, %s}]", row),
        path, options);
    return first_case(path);
}

static void assert_near(double value, double truth)
{
    cr_assert_leq(fabs(value / truth - 1), 0.02, "%g, where %g is true", value, truth);
}

static const char *const rows[] = {"transport: tcp", "transport: ucp, tl: tcp, op: tag",
                                   "transport: ucp, tl: tcp, op: put",
                                   "transport: ucp, tl: tcp, op: get"};

Test(flows, each_direction_has_its_own_figure)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sim *sim = ip_fleet(2, 1);
        sim->noise = 0.002;
        port_of(sim, 2, 0)->send /= 4;
        struct case_result c = measure(
            sim, STATUS_OK, intern_format("%s, bidirectional: true", rows[i]), "--measure-only");
        assert_near(c.total.value, 1.25 * EFFICIENCY * RATE);
        assert_near(fmin(c.flows.at[0].value, c.flows.at[1].value), EFFICIENCY * RATE / 4);
        case_result_clear(&c);
        sim_free(sim);
    }
}

Test(flows, a_bisection_adds_up_unlike_links)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sim *sim = ip_fleet(6, 1);
        sim->noise = 0.002;
        port_of(sim, 2, 0)->send = port_of(sim, 2, 0)->receive /= 4;
        struct case_result c = measure(sim, STATUS_OK, rows[i], "--measure-only --pairs bisection");
        assert_near(c.total.value, 2.25 * EFFICIENCY * RATE);
        cr_assert_gt(c.overlap, 0.9);
        case_result_clear(&c);
        sim_free(sim);
    }
}

Test(flows, an_incast_reads_the_port_that_it_shares)
{
    struct sim *sim = ip_fleet(5, 1);
    sim->noise = 0.002;
    port_of(sim, 3, 0)->send /= 10;
    struct case_result c = measure(sim, STATUS_OK, rows[0], "--measure-only --pairs incast");
    assert_near(c.total.value, EFFICIENCY * RATE);
    case_result_clear(&c);
    sim_free(sim);
}

Test(flows, the_limit_of_a_port_binds_each_flow_of_a_bisection)
{
    struct sim *sim = sim_new(32, 1);
    sim_add_rail(sim, DEVICE_RDMA, 400 * GBPS);
    for (size_t host = 1; host <= 32; host++)
        port_of(sim, host, 0)->send = port_of(sim, host, 0)->receive = 397 * GBPS;
    sim->noise = sim->spikes = 0;
    assert_exit(sim, STATUS_OK, "run qualify --only 'rdma bw' --pairs bisection --envelope ib-ndr");
    for (size_t host = 1; host <= 32; host++)
        port_of(sim, host, 0)->send = 25 * GBPS;
    assert_exit(sim, STATUS_FAILED,
                "run qualify --only 'rdma bw' --pairs bisection --envelope ib-ndr");
    sim_free(sim);
}

Test(flows, one_slow_flow_fails_a_bisection_whose_total_would_pass)
{
    struct sim *sim = ip_fleet(32, 1);
    port_of(sim, 7, 0)->send *= 0.5;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp bw' --pairs bisection");
    assert_named(sim, "n7", "n7");
    sim_free(sim);
}

Test(flows, an_odd_host_has_its_turn_in_a_bisection)
{
    struct sim *sim = ip_fleet(5, 1);
    port_of(sim, 5, 0)->receive *= 0.5;
    assert_exit(sim, STATUS_FAILED, QUALIFY " --only 'tcp bw' --pairs bisection");
    assert_named(sim, "n5", "n5");
    sim_free(sim);
}

Test(flows, identical_sides_of_ab_pass_and_a_slower_side_fails)
{
    struct sim *sim = ip_fleet(2, 2);
    const char *line = "ab tcp --only 'tcp bw' --set size=1MiB --a-set device=rail0";
    assert_exit(sim, STATUS_OK, "%s --b-set device=rail0", line);
    port_of(sim, 1, 1)->send *= 0.9;
    assert_exit(sim, STATUS_FAILED, "%s --b-set device=rail1", line);
    sim_free(sim);
}

Test(flows, one_bad_round_does_not_leave_a_healthy_bisection_open)
{
    unsigned passed = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct sim *sim = ip_fleet(8, 2);
        sim->random = seed;
        passed += sim_run(sim, QUALIFY " --only 'tcp bw' --pairs bisection") == STATUS_OK;
        sim_free(sim);
    }
    cr_assert_geq(passed, 90, "%u", passed);
}
