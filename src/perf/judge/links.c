/* What a run owes of the fabric: each link between switches that a route between its ports takes,
 * or without routes, the way into and out of each switch of the topology. */
#include "perf/judge/coverage.h"

#include "perf/model/rails.h"

enum { OWED = 1, CROSSED = 2, JUDGED = 4, LACKING = 8 };

size_t *group_adapters(const struct judge *judge, const struct group *group)
{
    if (!has_routes(&judge->routes) || group->like.same_host ||
        group->like.total.link_kind == LINK_ANY)
        return nullptr;
    size_t *adapters = xcalloc(judge->groups.hosts.count, sizeof *adapters);
    bool any = false;
    for (size_t i = 0; i < judge->groups.hosts.count; i++) {
        const struct host *host =
            g_hash_table_lookup(judge->limits.hosts, judge->groups.hosts.at[i]);
        adapters[i] = host && i < group->devices.count
                          ? route_place(&judge->routes, host, group->devices.at[i]).adapter
                          : NO_ADAPTER;
        any |= adapters[i] != NO_ADAPTER;
    }
    if (!any)
        g_clear_pointer(&adapters, free);
    return adapters;
}

struct route group_route(const struct route_map *map, const size_t *adapters,
                         const struct group *group, const uint32_t hosts[2])
{
    struct route route = {};
    if (adapters &&
        route_add(&route, map, adapters[hosts[group->pulled]], adapters[hosts[!group->pulled]]) &&
        group->both_ways)
        route_add(&route, map, adapters[hosts[!group->pulled]], adapters[hosts[group->pulled]]);
    return route;
}

static unsigned proof_of(const struct sample *sample)
{
    return sample->verdict == VERDICT_PASS || sample->verdict == VERDICT_FAIL || sample->excused
               ? CROSSED | JUDGED
               : CROSSED;
}

/* A port that was never measured is a gap of its own, and brings no links with it. */
static void mark_owed(const struct judge *judge, const struct group *group, const size_t *adapters,
                      unsigned char *links)
{
    const struct route_map *map = &judge->routes;
    const size_t hosts = judge->groups.hosts.count;
    g_autofree bool *measured = xcalloc(hosts, sizeof *measured);
    g_autofree bool *leaves = xcalloc(map->routes->switches.count, sizeof *leaves);
    EACH(sample, group->samples)
        for (unsigned side = 0; side < 2; side++)
            measured[sample->hosts[side]] |= !isnan(sample->value);
    for (size_t from = 0; from < hosts; from++) {
        if (!measured[from] || adapters[from] == NO_ADAPTER ||
            leaves[route_leaf(map, adapters[from])])
            continue;
        leaves[route_leaf(map, adapters[from])] = true;
        for (size_t to = 0; to < hosts; to++) {
            struct route route = {};
            route_add(&route, map, adapters[from], measured[to] ? adapters[to] : NO_ADAPTER);
            for (unsigned i = 0; i < route.count; i++)
                links[route.links[i]] |= OWED;
        }
    }
}

/* A collective, a search for paths and a layer's cost do not take the run's pairs. */
static bool is_of_pairs(const struct group *group)
{
    return group->teams.count == 0 && !group->like.covers_paths && !group->like.over;
}

/* Returns whether the routes place any of the group's ports. */
static bool add_group(const struct judge *judge, const struct group *group, unsigned char *links)
{
    g_autofree size_t *adapters = group_adapters(judge, group);
    if (!adapters || group->measured == 0)
        return false;
    mark_owed(judge, group, adapters, links);
    EACH(sample, group->samples) {
        const struct route route = group_route(&judge->routes, adapters, group, sample->hosts);
        for (unsigned i = 0; !isnan(sample->value) && i < route.count; i++)
            links[route.links[i]] |= proof_of(sample);
    }
    return true;
}

/* Likewise for a test, by its first group. It may cross a link on any of its rails. */
static bool add_test(const struct judge *judge, const struct group *first, unsigned char *all)
{
    g_autofree unsigned char *links = xcalloc(judge->routes.links.count, 1);
    bool placed = false;
    EACH(group, judge->groups) {
        if (!is_same_test(group, first))
            continue;
        if (group < first)
            return false;
        placed |= is_of_pairs(group) && add_group(judge, group, links);
    }
    for (size_t link = 0; link < judge->routes.links.count; link++)
        all[link] |= links[link] | (links[link] == OWED ? LACKING : 0);
    return placed;
}

static bool owes_links(const struct result *result)
{
    return result->rules.pairing == PAIRING_COVER || result->rules.pairing == PAIRING_ALL;
}

static void waive_some(struct coverage *coverage, const struct result *result)
{
    coverage_waive(coverage,
                   (struct gap){.what = intern("some links between switches"),
                                .reason = intern_format("--pairs %s leaves them out",
                                                        pairing_names[result->rules.pairing])});
}

static void settle_link(const struct judge *judge, struct coverage *coverage, uint32_t link,
                        unsigned state)
{
    if ((state & (JUDGED | LACKING)) == JUDGED) {
        coverage_meet(coverage);
    } else if (!owes_links(judge->result)) {
        waive_some(coverage, judge->result);
    } else {
        struct cable cable = route_cable(&judge->routes, link);
        coverage_miss(
            coverage,
            (struct gap){
                .what = intern_format("cable %s", cable_text(&cable)),
                .reason = intern(
                    state & LACKING
                        ? "a row sent nothing through it that way; give --routes to the run itself"
                        : "no limit decided a flow through it from its first switch")});
        cable_clear(&cable);
    }
}

/* Routes that do not fit the hosts would leave cables untested without a word. */
static void check_places(const struct judge *judge, struct coverage *coverage)
{
    const struct result *result = judge->result;
    g_autofree const struct device **ports = rails_ports(result->rails, result->hosts);
    EACH(rail, result->rails) {
        struct names stale = {}, unknown = {};
        size_t placed = 0;
        for (size_t i = 0; rail->rows.count > 0 && i < result->hosts.count; i++) {
            const struct device *port = ports[(rail - result->rails.at) * result->hosts.count + i];
            const struct plug plug = route_place(&judge->routes, &result->hosts.at[i],
                                                 port_works(port) ? port->device : nullptr);
            placed += plug.adapter != NO_ADAPTER;
            if (port_works(port) && plug.adapter == NO_ADAPTER)
                *PUSH(*(plug.stale ? &stale : &unknown)) = result->hosts.at[i].name;
        }
        g_autofree char *names = names_join(stale.count ? stale : unknown, 4);
        if (stale.count > 0 || (placed > 0 && unknown.count > 0))
            coverage_miss(
                coverage,
                (struct gap){
                    nullptr, rail->name, intern_format("the routes of %s on %s", rail->name, names),
                    intern(stale.count
                               ? "the files have other LIDs for those ports; save both again"
                               : "the files do not have those ports; save both again")});
        free(stale.at);
        free(unknown.at);
    }
}

/* Only a stream can show that a cable is slow, so the other rows count where there is none. */
static const char *cover_routes(const struct judge *judge, struct coverage *coverage)
{
    const size_t count = judge->routes.links.count;
    g_autofree unsigned char *links = xcalloc(count, 1);
    size_t owed = 0, tested = 0;
    bool placed = false;
    for (int streams = 1; streams >= 0 && !placed; streams--)
        EACH(group, judge->groups)
            if ((case_dimension(&group->like) != DIM_TIME) == streams)
                placed |= add_test(judge, group, links);
    for (uint32_t link = 0; link < count; link++) {
        if (links[link] & OWED)
            settle_link(judge, coverage, link, links[link]);
        owed += link % 2 && (links[link] | links[link - 1]) & OWED;
        tested += link % 2 && (links[link] & links[link - 1] & JUDGED);
    }
    check_places(judge, coverage);
    if (!placed)
        coverage_miss(
            coverage,
            (struct gap){.what = intern("the cables of --routes"),
                         .reason = intern("the files have none of the ports that were measured")});
    else if (2 * owed < count)
        coverage_waive(
            coverage,
            (struct gap){.what = intern_format("%zu cables between switches", count / 2 - owed),
                         .reason = intern("no route between the run's ports takes them")});
    return owed > 0 ? intern_format("; %zu of %zu cables between switches were tested both ways",
                                    tested, count / 2)
                    : nullptr;
}

/* Two for each switch: out of the hosts below it, and into them. */
static void add_uplinks(const struct judge *judge, const struct group *group,
                        const struct topology *topology, unsigned char *ways)
{
    g_autofree struct ancestry *all = group_ancestries(&judge->groups, group, topology);
    g_autofree size_t *below = xcalloc(topology->switches.count, sizeof *below);
    g_autofree bool *counted = xcalloc(judge->groups.hosts.count, sizeof *counted);
    size_t placed = 0;
    EACH(sample, group->samples)
        for (unsigned side = 0; all && !isnan(sample->value) && side < 2; side++) {
            const struct ancestry *own = &all[sample->hosts[side]],
                                  *other = &all[sample->hosts[!side]];
            for (unsigned i = 0; i < own->count; i++) {
                below[own->at[i]] += !counted[sample->hosts[side]];
                for (unsigned way = 0; way < 2 && !ancestry_has(other, own->at[i]); way++)
                    if (group->both_ways || way == (side ^ group->pulled))
                        ways[2 * own->at[i] + way] |= proof_of(sample);
            }
            placed += own->count > 0 && !counted[sample->hosts[side]];
            counted[sample->hosts[side]] = true;
        }
    for (size_t i = 0; i < 2 * topology->switches.count; i++)
        ways[i] |= below[i / 2] > 0 && below[i / 2] < placed ? OWED : 0;
}

static void cover_uplinks(const struct judge *judge, struct coverage *coverage)
{
    struct topology topology = topology_index(judge->result->rules.topology);
    g_autofree unsigned char *ways = xcalloc(topology.switches.count, 2);
    bool any = false;
    EACH(group, judge->groups)
        if (is_of_pairs(group))
            add_uplinks(judge, group, &topology, ways);
    for (size_t i = 0; i < 2 * topology.switches.count; i++) {
        any |= ways[i] & OWED;
        if ((ways[i] & (OWED | JUDGED)) == (OWED | JUDGED))
            coverage_meet(coverage);
        else if (ways[i] & OWED && !owes_links(judge->result))
            waive_some(coverage, judge->result);
        else if (ways[i] & OWED)
            coverage_miss(coverage, (struct gap){.what = intern_format("the way %s switch %s",
                                                                       i % 2 ? "into" : "out of",
                                                                       topology.switches.at[i / 2]),
                                                 .reason = intern("no judged flow took it")});
    }
    if (any && topology.has_parallel_ways)
        coverage_waive(
            coverage, (struct gap){.what = intern("each cable between switches"),
                                   .reason = intern(
                                       "without --routes, it is not known which one a flow took")});
    topology_free(&topology);
}

static void note_planned(const struct judge *judge, struct coverage *coverage)
{
    EACH(group, judge->groups)
        if (group->crowding > 0)
            coverage_waive(
                coverage,
                (struct gap){nullptr, flow_rail(&group->like.total),
                             intern_format("the full rate on %s for flows that share an uplink",
                                           or_empty(flow_rail(&group->like.total))),
                             intern_format("\"%s\" is fine alone and slow together, at %.1f:1, "
                                           "which the site file allows",
                                           group->like.name, group->crowding)});
}

const char *cover_links(const struct judge *judge, struct coverage *coverage)
{
    note_planned(judge, coverage);
    if (judge->result->retest.of)
        return nullptr;
    if (has_routes(&judge->routes))
        return cover_routes(judge, coverage);
    if (judge->result->rules.topology.count > 0)
        cover_uplinks(judge, coverage);
    return nullptr;
}
