#include "perf/plan/together.h"

#include "perf/model/case.h"
#include "perf/plan/place.h"

/* What the plain plan would run between two hosts, port by port, and on each rank by rank. */
struct offer {
    LIST_OF(const struct connection *) connections;
    size_t ports, last_step;
};

struct gathering {
    const struct plan *plan;
    struct planned_case model;
    bool both_ways;
    struct planned_cases made;
    size_t *free_from; /* each host's first step without a case */
};

/* A screened case is stored port by port, so it may have no figure that is only the whole's. */
static bool can_screen(const struct plan *plan, const struct test *test)
{
    return !plan->short_rounds && test->paths == 1 && !test->bidirectional &&
           metric_percentile(test->metric) == 0 && !test->given[KEY_percentile] && !test->intervals;
}

bool row_is_gathered(const struct plan *plan, const struct test *test)
{
    return !plan->pairs->together && !test->given[KEY_over] && !test->background &&
           test->paths != PATHS_COVER &&
           (test->screen
                ? can_screen(plan, test) && !test->peer_device && plan->cluster->hosts.count > 1
                : test->rails == RAILS_TOGETHER);
}

/* A screened port is stored by its direction, so it keeps to those that a pairing names. */
bool row_goes_both_ways(const struct plan *plan, const struct test *test)
{
    return test->rails == RAILS_TOGETHER && row_is_gathered(plan, test) &&
           plan->cluster->hosts.count > 1 && (!test->screen || plan->both_ways);
}

static bool has_one_way_faults(const struct lanes *lanes)
{
    for (size_t i = 0; lanes->faults && i < lanes->faults->count; i++)
        if (lanes->faults->at[i].peer)
            return true;
    return false;
}

static void add_case(struct gathering *at, struct planned_case planned)
{
    const struct connection *first = planned.connections.at;
    if (first && !case_obstacle(&planned)) {
        size_t *one = &at->free_from[host_number(at->plan->cluster, first->ranks[0])],
               *other = &at->free_from[host_number(at->plan->cluster, first->ranks[1])];
        planned.step = MAX(*one, *other);
        *one = *other = planned.step + 1;
    }
    *PUSH(at->made) = planned;
}

/* A case of `count` of the offer's connections from `first`, in which ports and ranks both take
 * turns. `ways` has a bit for each direction. */
static void add_together(struct gathering *at, struct planned_case planned,
                         const struct offer *offer, size_t first, size_t count, unsigned ways)
{
    const size_t ranks = offer->connections.count / offer->ports;
    for (size_t i = first; i < first + count; i++) {
        const struct connection *connection =
            offer->connections.at[i % offer->ports * ranks + i % ranks];
        if (ways & BIT(0))
            *PUSH(planned.connections) = *connection;
        if (ways & BIT(1))
            *PUSH(planned.connections) = connection_reversed(connection);
    }
    planned.ports = MIN(count, offer->ports) * (size_t)__builtin_popcount(ways);
    add_case(at, planned);
}

/* The connections that two hosts can have at once. An end that polls shares its CPU with none. */
static size_t room_for(const struct gathering *at, const int ranks[2])
{
    const struct cluster *cluster = at->plan->cluster;
    const struct test *test = &at->model.row->test;
    const size_t ends =
        cluster->ranks.at[ranks[0]].machine == cluster->ranks.at[ranks[1]].machine ? 2 : 1;
    if (test->wait != WAIT_POLL)
        return SIZE_MAX;
    const size_t cpus = MIN(place_cpu_count(cluster, ranks[0], nullptr, test),
                            place_cpu_count(cluster, ranks[1], nullptr, test));
    return MAX(cpus / ends / at->model.threads, 1);
}

static void add_offer(struct gathering *at, const struct offer *offer)
{
    struct planned_case planned = at->model;
    const size_t room = room_for(at, offer->connections.at[0]->ranks);
    const size_t ways = at->both_ways ? 2 : 1;
    const size_t ranks = planned.split ? 1 : offer->connections.count / offer->ports;
    const size_t count = MAX(offer->ports, MIN(ranks, room));
    /* TCP's acknowledgements wait behind the other way's data, so it takes longer to settle than a
     * soak's rounds last. */
    const bool by_turns =
        at->plan->soaks && transport_is(planned.row->test.transport, ON_SOCKETS) && planned.split;
    if (planned.row->test.rails == RAILS_EACH) {
        for (size_t i = 0; i < offer->ports; i++)
            add_together(at, planned, offer, i, 1, BIT(0));
    } else if (by_turns && MAX(count, ranks) <= room) {
        for (unsigned way = 0; way < ways; way++)
            add_together(at, planned, offer, 0, count, BIT(way));
    } else if (ways * MAX(count, ranks) <= room) {
        add_together(at, planned, offer, 0, count, BIT(ways) - 1);
    } else {
        planned.apart = intern("testing all ports at once takes a CPU for each, and the job has "
                               "too few; launch with `mpirun --bind-to none`");
        for (unsigned way = 0; way < ways; way++)
            for (size_t first = 0; first < count; first += room)
                add_together(at, planned, offer, first, MIN(room, count - first), BIT(way));
    }
}

/* A port that is out, or a way that is blocked, is a case of its own. */
static bool add_if_blocked(struct gathering *at, const struct planned_case *plain,
                           bool one_way_faults)
{
    const struct connection *forth = plain->connections.at;
    struct connection ways[] = {*forth, connection_reversed(forth)};
    if (at->both_ways && one_way_faults) {
        const struct planned_case back =
            plan_one(at->plan, plain->row, plain->size, ways[1].ranks, &ways[1].path);
        ways[1] = *back.connections.at;
        free(back.connections.at);
    }
    const size_t count = at->both_ways && (!forth->path.obstacle || forth->path.rail) ? 2 : 1;
    if (!ways[0].path.obstacle && !ways[count - 1].path.obstacle)
        return false;
    for (size_t way = 0; way < count; way++) {
        struct planned_case planned = {plain->row, plain->size, 0, plain->threads};
        *PUSH(planned.connections) = ways[way];
        add_case(at, planned);
    }
    return true;
}

/* Within a host, the ranks that take one path compete, and there are no ports to tell apart. */
static void add_within_host(struct gathering *at, const struct offer *offer)
{
    struct planned_case planned = {at->model.row, at->model.size, 0, at->model.threads};
    EACH(connection, offer->connections) {
        *PUSH(planned.connections) = **connection;
        if (at->model.split || connection == offer->connections.at + offer->connections.count - 1) {
            add_case(at, planned);
            planned.connections = at->model.connections;
        }
    }
}

/* Two transports on one port would only share it. */
static void *offer_key(const struct plan *plan, const struct planned_case *plain)
{
    const struct connection *connection = plain->connections.at;
    const uint64_t hosts = hash_mix(hash_mix(1, host_number(plan->cluster, connection->ranks[0])),
                                    host_number(plan->cluster, connection->ranks[1]));
    return AS_KEY(hash_mix(hosts, !connection->path.rail ? plain->step
                                  : wants_rdma(&plain->row->test)
                                      ? 0
                                      : (uintptr_t)connection->path.tl));
}

static void gather(struct gathering *at, struct planned_cases plain)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    const bool one_way_faults = has_one_way_faults(at->plan->lanes);
    LIST_OF(struct offer) offers = {};
    EACH(planned, plain) {
        if (add_if_blocked(at, planned, one_way_faults))
            continue;
        const size_t number = number_of(numbers, offer_key(at->plan, planned));
        if (number >= offers.count)
            *PUSH(offers) = (struct offer){.last_step = SIZE_MAX};
        struct offer *offer = &offers.at[number];
        offer->ports += offer->last_step != planned->step;
        offer->last_step = planned->step;
        *PUSH(offer->connections) = planned->connections.at;
    }
    EACH(offer, offers) {
        const int *ranks = offer->connections.at[0]->ranks;
        if (host_number(at->plan->cluster, ranks[0]) == host_number(at->plan->cluster, ranks[1]))
            add_within_host(at, offer);
        else
            add_offer(at, offer);
        free(offer->connections.at);
    }
    free(offers.at);
}

static int by_step(const void *one, const void *other, void *unused)
{
    const struct planned_case *a = one, *b = other;
    return (a->step > b->step) - (a->step < b->step);
}

void cases_gather(const struct plan *plan, struct planned_cases *cases, size_t first, size_t *steps)
{
    if (first == cases->count)
        return;
    const struct planned_case *plain = &cases->at[first];
    const struct test *test = &plain->row->test;
    g_autofree size_t *free_from = xcalloc(plan->cluster->hosts.count, sizeof *free_from);
    struct gathering at = {plan,
                           {plain->row, plain->size, 0, plain->threads},
                           row_goes_both_ways(plan, test) && test->pattern == PATTERN_STREAM &&
                               !test->bidirectional,
                           .free_from = free_from};
    at.model.split = test->screen;
    at.model.stage = plan->short_rounds || test->paths > 1                       ? STAGE_PLAIN
                     : test->screen && plan->screens && !test->given[KEY_rounds] ? STAGE_SCREEN
                                                                                 : STAGE_FULL;
    gather(&at, (struct planned_cases){cases->at + first, cases->count - first});
    g_qsort_with_data(at.made.at, (int)at.made.count, sizeof *at.made.at, by_step, nullptr);
    while (cases->count > first)
        free(cases->at[--cases->count].connections.at);
    EACH(planned, at.made) {
        planned->step += *steps;
        *PUSH(*cases) = *planned;
    }
    *steps = cases->at[cases->count - 1].step + 1;
    free(at.made.at);
}

struct planned_case case_of_port(const struct planned_case *planned, size_t port)
{
    struct planned_case part = {planned->row, planned->size, planned->step, planned->threads};
    for (size_t i = port; i < planned->connections.count; i += planned->ports) {
        *PUSH(part.connections) = planned->connections.at[i];
        part.connections.at[part.connections.count - 1].ballast = false;
    }
    part.ports = 1;
    return part;
}

bool case_is_wanted(const struct plan *plan, struct planned_case *planned)
{
    bool any = false;
    if (!planned->split)
        return plan->wants(plan->context, planned);
    for (size_t port = 0; port < planned->ports; port++) {
        const struct planned_case part = case_of_port(planned, port);
        planned->connections.at[port].ballast = !plan->wants(plan->context, &part);
        any |= !planned->connections.at[port].ballast;
        free(part.connections.at);
    }
    return any;
}
