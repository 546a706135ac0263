#include "support.h"

#include "perf/plan/place.h"
#include "perf/plan/plan.h"

Test(pairs, neighbours_cross_hosts_as_far_as_possible)
{
    uint64_t seed = 5;
    for (int run = 0; run < 300; run++) {
        struct cluster cluster = {0};
        struct pairs pairs = {0};
        const size_t ranks = 2 + next_random(&seed) % 20;
        for (size_t i = 0; i < ranks; i++)
            add_rank(&cluster, (char[]){(char)('a' + next_random(&seed) % (1 + run % 5)), 0}, NULL);
        pairs_neighbours(&pairs, &cluster);

        size_t fullest = 0, crossing = 0;
        unsigned used = 0;
        for (size_t i = 0; i < cluster.host_count; i++)
            fullest = MAX(fullest, cluster.hosts[i].rank_count);
        for (const struct pair *pair = pairs.at; pair < pairs.at + pairs.count; pair++) {
            used |= BIT(pair->ranks[0]) | BIT(pair->ranks[1]);
            crossing += host_of(&cluster, pair->ranks[0]) != host_of(&cluster, pair->ranks[1]);
        }
        cr_assert(pairs.count == ranks / 2 && (size_t)__builtin_popcount(used) == ranks / 2 * 2);
        cr_assert_eq(crossing, MIN(ranks / 2, ranks - fullest));
        free(pairs.at);
        cluster_free(&cluster);
    }
}

/* Expects the paths as "device>peer" or "skip" or "error", joined by spaces. */
static void expect_paths(const char *row, const char *ours, const char *theirs,
                         const char *expected)
{
    struct cluster cluster = {0};
    struct spec spec = one_row(row);
    struct err found = {0};
    json_auto_t *store = json_object();
    add_rank(&cluster, "a", ours);
    add_rank(&cluster, theirs ? "b" : "a", theirs);
    const struct host *const hosts[] = {host_of(&cluster, 0), host_of(&cluster, 1)};
    const struct paths paths = paths_find(&spec.rows->test, hosts, store);
    for (const struct path *path = paths.at; path < paths.at + paths.count; path++) {
        if (path->obstacle)
            err_append(&found, path->fatal ? " error" : " skip");
        else
            err_append(&found, " %s>%s", get_text(path->devices[0], "device"),
                       get_text(path->devices[1], "device"));
    }
    cr_expect_str_eq(found.text + 1, expected, "%s:%s", row, found.text);
    free(paths.at);
    spec_free(&spec);
    cluster_free(&cluster);
}

#define UCT "transport: uct, op: put, metric: rate"
#define IB(name) "{'tl': 'rc_verbs', 'kind': 'rdma', 'device': '" name "'}"
#define ROCE(name, address)                                                                        \
    "{'tl': 'rc_verbs', 'kind': 'rdma', 'device': '" name "', 'addresses': ['" address "']}"
#define DEVICES(list) "{'uct': [" list "]}"

Test(paths, rdma_pairs_by_subnet_then_name_then_rail)
{
    expect_paths(UCT, DEVICES(ROCE("x", "10.0.0.1/24") "," ROCE("y", "10.0.1.1/24")),
                 DEVICES(ROCE("x", "10.0.1.2/24") "," ROCE("y", "10.0.0.2/24")), "x>y y>x");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("y") "," IB("x")), "x>x y>y");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("p") "," IB("q")), "x>p y>q");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("y")), "skip y>y");
    expect_paths(UCT ", device: x", DEVICES(IB("x") "," IB("y")), DEVICES(IB("y")), "error");
}

Test(paths, unusable_port_or_broken_listing_is_an_error)
{
    static const char faulty[] =
        DEVICES(IB("x") ", {'kind': 'rdma', 'device': 'y', 'fault': 'down'}");
    expect_paths(UCT, DEVICES(IB("x")), faulty, "x>x error");
    expect_paths(UCT ", device: x", faulty, NULL, "x>x");
    expect_paths(UCT, DEVICES(IB("x")), "{'uct': 'the worker died'}", "error");
}

Test(place, prefers_local_then_an_idle_core_and_never_shares_a_polling_cpu)
{
    struct cluster cluster = {0};
    struct placement placement = {0};
    struct spec polling = one_row("transport: tcp, metric: latency");
    struct spec sleeping = one_row("transport: tcp, metric: rate");
    json_auto_t *device = json_from("{'local_cpus': '2-4'}");
    add_rank(&cluster, "a", NULL);
    json_object_set_new(cluster.ranks->description, "cpus",
                        json_from("[[0, 0], [2, 2], [3, 2], [4, 4]]"));
    const int expected[] = {2, 4, 3, 0, -1};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_eq(place_end(&placement, &cluster, 0, device, &polling.rows->test), expected[i]);
    cr_expect(cpu_is_local(device, 4) && !cpu_is_local(device, 0) && cpu_is_local(NULL, 0));
    placement.count = 0;
    for (int i = 0; i < 9; i++)
        cr_expect_geq(place_end(&placement, &cluster, 0, device, &sleeping.rows->test), 0);
    free(placement.seats);
    spec_free(&polling);
    spec_free(&sleeping);
    cluster_free(&cluster);
}
