#include "support.h"

#include "perf/model/rails.h"
#include "perf/plan/place.h"
#include "perf/plan/plan.h"

Test(pairs, neighbours_cross_hosts_as_far_as_possible)
{
    uint64_t seed = 5;
    for (int run = 0; run < 300; run++) {
        struct cluster cluster = {};
        struct pairs pairs = {};
        const size_t ranks = 2 + next_random(&seed) % 20;
        for (size_t i = 0; i < ranks; i++)
            add_rank(&cluster, (char[]){(char)('a' + next_random(&seed) % (1 + run % 5)), 0},
                     nullptr);
        pairs_neighbours(&pairs, &cluster);

        size_t fullest = 0, crossing = 0;
        unsigned used = 0;
        for (size_t i = 0; i < cluster.hosts.count; i++)
            fullest = MAX(fullest, cluster.host_ranks.at[i].count);
        for (const struct pair *pair = pairs.at; pair < pairs.at + ranks / 2; pair++) {
            used |= BIT(pair->ranks[0]) | BIT(pair->ranks[1]);
            crossing += host_of(&cluster, pair->ranks[0]) != host_of(&cluster, pair->ranks[1]);
        }
        cr_assert_eq((size_t)__builtin_popcount(used), ranks / 2 * 2);
        cr_assert_eq(crossing, MIN(ranks / 2, ranks - fullest));
        unsigned hosts = 0;
        EACH(pair, pairs)
            hosts |= BIT(host_number(&cluster, pair->ranks[0])) |
                     BIT(host_number(&cluster, pair->ranks[1]));
        cr_assert_eq(hosts, BIT(cluster.hosts.count) - 1, "a host got no turn");
        free(pairs.at);
        cluster_free(&cluster);
    }
}

Test(pairs, bisection_of_one_host_gives_each_rank_a_turn_and_invents_none)
{
    for (int ranks = 2; ranks < 10; ranks++) {
        struct cluster cluster = {};
        struct pairs pairs = {};
        unsigned used = 0;
        for (int i = 0; i < ranks; i++)
            add_rank(&cluster, "a", nullptr);
        cr_assert(pairs_make(&pairs, &(struct pairs_option){PAIRING_BISECTION}, &cluster,
                             (struct names){}, &(struct err){}));
        EACH(pair, pairs)
            used |= BIT(pair->ranks[0]) | BIT(pair->ranks[1]);
        cr_assert_eq(used, BIT(ranks) - 1, "%d ranks", ranks);
        free(pairs.at);
        cluster_free(&cluster);
    }
}

Test(pairs, all_has_each_directed_pair_once_in_disjoint_steps)
{
    enum { MOST = 17 };
    for (size_t hosts = 2; hosts <= MOST; hosts++) {
        struct cluster cluster = {};
        struct pairs pairs = {};
        struct err err;
        unsigned met[MOST] = {}, busy[2 * MOST] = {};
        for (size_t i = 0; i < hosts; i++)
            add_rank(&cluster, (char[]){(char)('a' + i), 0}, nullptr);
        cr_assert(pairs_make(&pairs, &(struct pairs_option){PAIRING_ALL}, &cluster,
                             (struct names){}, &err));
        cr_assert_eq(pairs.count, hosts * (hosts - 1));
        EACH(pair, pairs) {
            const unsigned both = BIT(pair->ranks[0]) | BIT(pair->ranks[1]);
            cr_assert(pair->step < 2 * (hosts - 1 + hosts % 2) && !(busy[pair->step] & both));
            busy[pair->step] |= both;
            met[pair->ranks[0]] |= BIT(pair->ranks[1]);
        }
        for (size_t i = 0; i < hosts; i++)
            cr_assert_eq(met[i], BIT(hosts) - 1 - BIT(i));
        free(pairs.at);
        cluster_free(&cluster);
    }
}

/* Expects the paths as "device>peer" or "skip" or "error", joined by spaces. */
static void expect_paths(const char *row, const char *ours, const char *theirs,
                         const char *expected)
{
    struct cluster cluster = {};
    struct spec spec = one_row(row);
    struct err found = {};
    struct pairs pairs = {&(struct pair){{0, 1}}, 1};
    add_rank(&cluster, "a", ours);
    add_rank(&cluster, theirs ? "b" : "a", theirs);
    struct rail_list rails = rails_find(cluster.hosts);
    struct lanes lanes = lanes_find(&spec, &cluster, rails, &(struct site){});
    struct plan plan = {&spec, &cluster, &lanes, &pairs};
    plan_rewind(&plan);
    cr_assert(plan_next(&plan));
    EACH(planned, plan.cases) {
        const struct path *path = &planned->connections.at->path;
        if (path->obstacle)
            err_append(&found, path->fatal ? " error" : " skip");
        else
            err_append(&found, " %s>%s", path->names[0], path->names[1]);
    }
    cr_expect_str_eq(found.text + 1, expected, "%s:%s", row, found.text);
    plan_free(&plan);
    lanes_free(&lanes);
    rail_list_clear(&rails);
    spec_free(&spec);
    cluster_free(&cluster);
}

#define UCT "transport: uct, op: put, metric: rate"
#define IB(name) "{'tl': 'rc_verbs', 'kind': 'rdma', 'device': '" name "'}"
#define ROCE(name, address)                                                                        \
    "{'tl': 'rc_verbs', 'kind': 'rdma', 'device': '" name "', 'addresses': ['" address "']}"
#define DEVICES(list) "{'ports': [" list "], 'devices': {'uct': [" list "]}}"

Test(paths, rdma_pairs_by_subnet_then_name_then_rail)
{
    expect_paths(UCT, DEVICES(ROCE("x", "10.0.0.1/24") "," ROCE("y", "10.0.1.1/24")),
                 DEVICES(ROCE("x", "10.0.1.2/24") "," ROCE("y", "10.0.0.2/24")), "x>y y>x");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("y") "," IB("x")), "x>x y>y");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("p") "," IB("q")), "x>p y>q");
    expect_paths(UCT, DEVICES(IB("x") "," IB("y")), DEVICES(IB("y")), "error y>y");
    expect_paths(UCT ", device: x", DEVICES(IB("x") "," IB("y")), DEVICES(IB("y")), "error");
}

Test(paths, unusable_port_or_broken_listing_is_an_error)
{
    static const char faulty[] =
        DEVICES(IB("x") ", {'kind': 'rdma', 'device': 'y', 'fault': 'down'}");
    expect_paths(UCT, DEVICES(IB("x")), faulty, "x>x error");
    expect_paths(UCT ", device: x", faulty, nullptr, "x>x");
    expect_paths(UCT, DEVICES(IB("x")),
                 "{'ports': [" IB("x") "], 'devices': {'uct': 'the worker died'}}", "error");
}

Test(place, prefers_local_then_an_idle_core_and_never_shares_a_polling_cpu)
{
    struct cluster cluster = {};
    struct placement placement = {};
    struct spec polling = one_row("transport: tcp, metric: latency");
    struct spec sleeping = one_row("transport: tcp, metric: rate");
    const struct device *device = &(struct device){.local_cpus = intern("2-4")};
    struct description description = {{intern("a")}};
    record_from(description_record(), &description, "{'cpus': [0, 0, 2, 2, 3, 2, 4, 4]}");
    cluster_add(&cluster, &description);
    description_clear(&description);
    const int expected[] = {2, 4, 3, 0, -1};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_eq(place_end(&placement, &cluster, 0, device, &polling.rows->test), expected[i]);
    cr_expect(cpu_is_local(device, 4) && !cpu_is_local(device, 0) && cpu_is_local(nullptr, 0));
    placement_undo(&placement, 0);
    for (int i = 0; i < 9; i++)
        cr_expect_geq(place_end(&placement, &cluster, 0, device, &sleeping.rows->test), 0);
    placement_free(&placement);
    spec_free(&polling);
    spec_free(&sleeping);
    cluster_free(&cluster);
}

Test(place, a_hosts_only_rank_leaves_a_binding_that_is_far_from_the_port)
{
    static const struct {
        const char *hosts, *local_cpus;
        int cpu;
    } trials[] = {{"ab", "2-3", 3}, {"ab", "1-3", 1}, {"aab", "2-3", 1}, {"a", "2-3", 1}};
    struct spec spec = one_row("transport: tcp, metric: latency");
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        struct cluster cluster = {};
        struct placement placement = {};
        for (const char *host = trials[i].hosts; *host; host++) {
            struct description description = {{intern_bytes(host, 1)}};
            record_from(description_record(), &description,
                        "{'cpus': [1, 1], 'host_cpus': [0, 0, 3, 3, 1, 1]}");
            cluster_add(&cluster, &description);
            description_clear(&description);
        }
        const struct device device = {.local_cpus = intern(trials[i].local_cpus)};
        cr_expect_eq(place_end(&placement, &cluster, 0, &device, &spec.rows->test), trials[i].cpu);
        placement_free(&placement);
        cluster_free(&cluster);
    }
    spec_free(&spec);
}
