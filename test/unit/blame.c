#include "support.h"

#include "perf/judge/differences.h"
#include "perf/judge/suspects.h"
#include "perf/plan/pairs.h"

#define HOSTS 12

typedef bool fault(int from, int to, int rail);

static struct topology four_leaves(void)
{
    struct topology topology = {0};
    struct err err;
    cr_assert(
        topology_load(
            &topology,
            file_with("SwitchName=leaf0 Nodes=n[0-2]\r\nswitchname=leaf1 Nodes=n[3-5]\n"
                      "SwitchName=leaf2 Nodes=n[6-7],n8\nSwitchName=leaf3 Nodes=n[9-11] # last\n"
                      "SwitchName=top Switches=leaf[0-3]"),
            &err),
        "%s", err.text);
    return topology;
}

/* Every directed pair on two rails, with 1% of noise and no limits. */
static void expect_suspects(int fleet, fault *is_slow, struct topology topology,
                            const char *expected)
{
    struct census census;
    struct err found = {0};
    uint64_t seed = 1;
    census_start(&census);
    for (int i = 0; i < fleet * fleet * 2; i++) {
        const int from = i / 2 / fleet, to = i / 2 % fleet, rail = i % 2;
        const double value = (is_slow(from, to, rail) ? 5e9 : 1e10) * (1 + 0.01 * normal(&seed));
        json_auto_t *record =
            json_pack("{ss ss ss so s[oo] s[ii] sf s[ff]}", "name", "bw", "metric", "bandwidth",
                      "verdict", "unjudged", "device", json_sprintf("rail%d", rail), "hosts",
                      json_sprintf("n%d", from), json_sprintf("n%d", to), "ranks", from, to,
                      "value", value, "interval", value * 0.99, value * 1.01);
        if (from != to)
            census_add(&census, record);
    }
    census_rank(&census);
    struct blame blame = blame_find(&census, &topology, TRUST_ALL);
    json_auto_t *suspects = suspects_make(&blame, &census, &topology);
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        char *hosts = join_texts(json_object_get(suspect, "hosts"), HOSTS);
        err_append(&found, "%s(%s)%s%s%s;", get_text(suspect, "kind"), hosts,
                   get_text(suspect, "direction"), get_text(suspect, "device"),
                   get_text(suspect, "switch"));
        free(hosts);
    }
    cr_expect_str_eq(found.text, expected);
    blame_free(&blame);
    census_free(&census);
    topology_free(&topology);
}

#define SCENARIO(name, condition, topology, expected)                                              \
    static bool name(int from, int to, int rail)                                                   \
    {                                                                                              \
        return condition;                                                                          \
    }                                                                                              \
    Test(blame, name)                                                                              \
    {                                                                                              \
        expect_suspects(HOSTS, name, topology, expected);                                          \
    }

#define FLAT ((struct topology){0})

SCENARIO(healthy, false, four_leaves(), "")
SCENARIO(uniformly_slow, true, FLAT, "")
SCENARIO(node, from == 3 || to == 3, four_leaves(), "node(n3);")
SCENARIO(two_nodes, from == 3 || to == 3 || from == 9 || to == 9, FLAT, "node(n3);node(n9);")
SCENARIO(sender, from == 5, FLAT, "direction(n5)send;")
SCENARIO(receiver, to == 0, FLAT, "direction(n0)receive;")
SCENARIO(device, (from == 2 || to == 2) && rail == 1, FLAT, "device(n2)rail1;")
SCENARIO(one_pair, from + to == 7 && from * to == 6, FLAT, "pair(n1, n6);")
SCENARIO(node_and_pair, from == 3 || to == 3 || (from == 7 && to == 8), FLAT,
         "node(n3);pair(n7, n8);")
SCENARIO(node_with_one_good_partner, (from == 3 || to == 3) && from + to != 3, FLAT, "node(n3);")
SCENARIO(uplink, (from / 3 == 1) != (to / 3 == 1), four_leaves(), "switch()leaf1;")
SCENARIO(whole_leaf, from / 3 == 2 || to / 3 == 2, four_leaves(), "switch(n6, n7, n8)leaf2;")

static int slow_hosts;

static bool touches_a_slow_host(int from, int to, int rail)
{
    return from < slow_hosts || to < slow_hosts;
}

Test(blame, any_minority_of_slow_hosts)
{
    for (int fleet = 3; fleet <= HOSTS; fleet++) {
        struct err expected = {0};
        for (slow_hosts = 1; 2 * slow_hosts < fleet; slow_hosts++) {
            err_append(&expected, "node(n%d);", slow_hosts - 1);
            expect_suspects(fleet, touches_a_slow_host, FLAT, expected.text);
        }
    }
}

/* A host, or a pair, fails every case. Noise leaves a share of the other cases undecided. */
struct simulation {
    int host, partner; /* -1: the host is bad with every partner */
    double undecided;
    uint64_t seed;
};

static json_t *simulate_case(struct simulation *fleet, int from, int to)
{
    const int other = from == fleet->host ? to : to == fleet->host ? from : -1;
    const bool bad = other >= 0 && (fleet->partner < 0 || fleet->partner == other);
    const char *healthy = uniform(&fleet->seed) < fleet->undecided ? "inconclusive" : "pass";
    return json_pack("{ss ss ss s[oo] s[ii]}", "name", "bw", "metric", "bandwidth", "verdict",
                     bad ? "fail" : healthy, "hosts", json_sprintf("n%d", from),
                     json_sprintf("n%d", to), "ranks", from, to);
}

/* Runs all pairs, or each host with one neighbour, and then every retest that blame asks for. */
static json_t *simulate_suspects(struct simulation *fleet, int hosts, bool all, int laps)
{
    struct census census;
    census_start(&census);
    for (int i = 0; i < laps * hosts * hosts; i++) {
        const int from = i / hosts % hosts, to = i % hosts;
        json_auto_t *record = simulate_case(fleet, from, to);
        if (all ? from != to : to == (from ^ 1))
            census_add(&census, record);
    }
    census_rank(&census);
    struct blame blame;
    while ((blame = blame_find(&census, &FLAT, TRUST_RETESTS)).retest_count > 0) {
        for (const struct retest *at = blame.retests; at < blame.retests + blame.retest_count;
             at++) {
            json_auto_t *record = simulate_case(fleet, at->ranks[0], at->ranks[1]);
            census_add_retest(&census, 0, record);
        }
        blame_free(&blame);
    }
    json_t *suspects = suspects_make(&blame, &census, &FLAT);
    blame_free(&blame);
    census_free(&census);
    return suspects;
}

Test(blame, neither_noise_nor_repeats_drain_a_healthy_host)
{
    uint64_t seed = 1;
    for (int i = 0; i < 4000; i++) {
        const int hosts = 4 + 2 * (int)(next_random(&seed) % 4);
        const int host = (int)(next_random(&seed) % (uint64_t)hosts);
        struct simulation fleet = {host, i & 1 ? host ^ 1 : -1, 0.25 * (i >> 2 & 3),
                                   next_random(&seed)};
        json_auto_t *suspects = simulate_suspects(&fleet, hosts, i & 2, i & 16 ? 5 : 1);
        json_auto_t *drain = suspects_drain(suspects);
        json_auto_t *faulty =
            fleet.partner < 0 ? json_pack("[o]", json_sprintf("n%d", host)) : json_array();
        cr_assert(json_equal(drain, faulty) ? fleet.undecided > 0 || json_array_size(suspects) == 1
                                            : fleet.undecided > 0 && json_array_size(drain) == 0,
                  "fleet %d, of %d hosts, with n%d at fault: %s", i, hosts, host,
                  json_dumps(suspects, 0));
    }
}

Test(blame, slow_memory_of_one_host)
{
    struct census census;
    const struct topology none = {0};
    census_start(&census);
    for (int host = 0; host < HOSTS; host++) {
        const double value = host == 7 ? 6e10 : 1e11 + 1e9 * host;
        json_auto_t *record =
            json_pack("{ss ss ss s[o] s[i] sf s[ff]}", "name", "sum", "metric", "bandwidth",
                      "verdict", "pass", "hosts", json_sprintf("n%d", host), "ranks", host, "value",
                      value, "interval", value, value);
        census_add(&census, record);
    }
    census_rank(&census);
    struct blame blame = blame_find(&census, &none, TRUST_RETESTS);
    cr_assert(blame.retest_count == 1 && blame.retests->ranks[0] == 7);
    blame_free(&blame);
    census_add_retest(&census, 0,
                      json_from("{'metric': 'bandwidth', 'verdict': 'pass', 'hosts': ['n7'], "
                                "'ranks': [7], 'value': 6e10, 'interval': [6e10, 6e10]}"));
    blame = blame_find(&census, &none, TRUST_RETESTS);
    json_auto_t *suspects = suspects_make(&blame, &census, &none);
    cr_expect(json_equal(suspects_drain(suspects), json_from("['n7']")));
}

Test(differences, counters_that_rose)
{
    json_auto_t *before = json_from("{'n1': {'devices': {'uct': [{'device': 'ib0', 'counters': "
                                    "{'symbol_error': 4, 'link_downed': 1}}]}}}");
    json_auto_t *after = json_from("{'n1': {'devices': {'uct': [{'device': 'ib0', 'counters': "
                                   "{'symbol_error': 9, 'link_downed': 1}}]}}}");
    json_auto_t *lines = counters_risen(before, after);
    cr_expect(json_equal(lines, json_from("['n1 ib0: symbol_error rose by 5']")));
}

Test(topology, host_lists)
{
    struct err err;
    json_auto_t *names = json_array();
    json_auto_t *expected =
        json_from("['r1n08', 'r1n09', 'r1n10', 'r2n08', 'r2n09', 'r2n10', 'login']");
    cr_expect(hostlist_expand("r[1,2]n[08-10],login", names, &err) && json_equal(names, expected));
    cr_expect(!hostlist_expand("n[3-1]", names, &err) && !hostlist_expand("n[1-2", names, &err));
    cr_expect(!hostlist_expand("n[0-999999999]", names, &err));
}

Test(pairs, all_has_each_directed_pair_once_in_disjoint_steps)
{
    for (size_t hosts = 2; hosts <= HOSTS + 1; hosts++) {
        struct cluster cluster = {0};
        struct pairs pairs = {0};
        struct err err;
        unsigned met[HOSTS + 1] = {0}, busy[2 * HOSTS + 2] = {0};
        for (size_t i = 0; i < hosts; i++)
            add_rank(&cluster, (char[]){(char)('a' + i), 0}, NULL);
        cr_assert(pairs_make(&pairs, &(struct pairing){PAIRING_ALL}, &cluster, NULL, &err));
        cr_assert_eq(pairs.count, hosts * (hosts - 1));
        for (const struct pair *pair = pairs.at; pair < pairs.at + pairs.count; pair++) {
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
