/* Rows that are measured beside background traffic. */
#include "expect.h"

#include <string.h>

#define IDLE_S 20e-6

TestSuite(congestion, .fini = remove_scratch);

static const char *spec_of(struct sim *sim, const char *keys)
{
    return sim_file(sim, "version: 1\ntests:\n- {name: loaded, transport: tcp, %s}\n", keys);
}

static struct sim *fleet_with_queues(size_t hosts, double queue_s)
{
    struct sim *sim = ip_fleet(hosts, 1);
    EACH(host, sim->hosts)
        host->ports.at->queue = queue_s;
    return sim;
}

Test(congestion, the_impact_is_what_the_queue_predicts)
{
    static const char *const kinds[] = {"stream", "incast", "alltoall"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct sim *sim = fleet_with_queues(4, 400e-6);
        const char *path = scratch_path("run.json");
        assert_exit(sim, STATUS_FAILED, "run %s --set background=%s --json %s",
                    spec_of(sim, "metric: impact, max: 2x, background: stream"), kinds[i], path);
        struct case_result c = first_case(path);
        const double queues = c.background == BACKGROUND_ALLTOALL ? 2 : 1;
        cr_expect_float_eq(c.total.value / (1 + queues * 200e-6 / IDLE_S), 1, 0.05, "%s",
                           sim->output);
        cr_expect_float_eq(c.impact / c.total.value, 1, 1e-4);
        cr_expect_float_eq(c.idle / IDLE_S, 1, 0.05);
        assert_says(sim, "max 2x");
        assert_exit(sim, STATUS_FAILED, "check %s", path);
        case_result_clear(&c);
        sim_free(sim);
    }
}

Test(congestion, a_stream_has_its_share_and_no_contract)
{
    struct sim *sim = ip_fleet(5, 1);
    const char *path = scratch_path("run.json");
    assert_exit(sim, STATUS_OK, "run %s --json %s",
                spec_of(sim, "pattern: stream, size: 1MiB, min: 1 GB/s, background: incast"), path);
    struct case_result c = first_case(path);
    cr_expect_float_eq(c.impact, 4, 0.2, "%g", c.impact);
    cr_expect_eq(c.background_hosts.count, 3);
    assert_exit(sim, STATUS_OK, "run congestion --link-rate 200Gb/s");
    case_result_clear(&c);
    sim_free(sim);
}

Test(congestion, the_one_port_with_a_deep_queue_is_named)
{
    struct sim *sim = fleet_with_queues(6, 1e-3);
    assert_exit(sim, STATUS_OK, "run congestion");
    port_of(sim, 3, 0)->queue = 50e-3;
    assert_exit(sim, STATUS_FAILED, "run congestion");
    assert_named(sim, "n3", "n3");
    sim_free(sim);
}

Test(congestion, traffic_that_does_not_flow_is_no_pass)
{
    struct sim *sim = fleet_with_queues(4, 1e-3);
    sim->background_stalls = true;
    assert_exit(sim, STATUS_ERROR, "run %s",
                spec_of(sim, "metric: impact, max: 1e6x, background: incast"));
    assert_says(sim, "carried nothing");
    sim_free(sim);
}

Test(congestion, a_larger_fleet_takes_no_longer)
{
    double seconds[2];
    for (size_t i = 0; i < 2; i++) {
        struct sim *sim = fleet_with_queues(i ? 64 : 16, 1e-3);
        assert_exit(sim, STATUS_OK, "run congestion --only 'tcp incast latency'");
        seconds[i] = sim->result.seconds;
        sim_free(sim);
    }
    cr_expect_lt(seconds[1], 1.2 * seconds[0]);
}

Test(congestion, an_impact_can_be_calibrated_and_compared)
{
    struct sim *sim = fleet_with_queues(4, 1e-3);
    const char *spec = spec_of(sim, "metric: impact, background: incast"),
               *path = scratch_path("run.json"), *envelope = scratch_path("envelope.yaml");
    assert_exit(sim, STATUS_OK, "run %s --measure-only --json %s", spec, path);
    sim_run(sim, "calibrate %s -o %s", path, envelope);
    assert_exit(sim, STATUS_OK, "run %s --envelope %s", spec, envelope);
    assert_exit(sim, STATUS_OK, "ab %s --b-set nodelay=true", spec);
    EACH(host, sim->hosts)
        host->ports.at->queue *= 10;
    assert_exit(sim, STATUS_FAILED, "run %s --envelope %s", spec, envelope);
    sim_free(sim);
}

static size_t openings, classed_openings;

static void count_classes(struct sim *sim, const struct sim_host *host,
                          const struct request *request)
{
    if (request->worker.slot != BACKGROUND_SLOT)
        return;
    openings++;
    classed_openings += json_object_get(request->settings, "traffic_class") &&
                        json_object_get(request->settings, "service_level");
}

Test(congestion, the_traffic_of_a_verbs_row_is_of_its_class)
{
    struct sim *sim = sim_new(4, 1);
    sim_add_rail(sim, DEVICE_RDMA, RATE);
    sim->on_open = count_classes;
    const char *spec =
        sim_file(sim, "version: 1\ntests: [{name: a, transport: verbs, op: send, metric: latency, "
                      "background: incast, traffic_class: 106, service_level: 3}]");
    assert_exit(sim, STATUS_OK, "run %s --measure-only", spec);
    cr_assert(openings > 0 && classed_openings == openings);
    assert_exit(sim, STATUS_USAGE, "run %s --set tl=ud", spec);
    assert_says(sim, "background needs tl rc");
    sim_free(sim);
}
