/* Blame by routes. A good flow clears each link that it takes. What bad flows have in common, and
 * no good flow has cleared, is at fault. */
#include "perf/judge/evidence.h"
#include "perf/judge/inquiry.h"

/* Links that are tried in one pass, each by two pairs. */
#define LINKS_TRIED_MAX 16
#define SENDERS_PER_LEAF 2

/* A link's flows, or those that pass through a switch. */
struct traffic {
    uint32_t good, bad;
    uint32_t open; /* bad between ends that are good elsewhere, and not yet explained */
};

struct survey {
    struct inquiry *inquiry;
    const struct route_map *map;
    struct traffic *links, *switches;
    LIST_OF(struct sample *) open;
};

struct route route_of(const struct inquiry *inquiry, const struct sample *sample)
{
    return group_route(&inquiry->judge->routes, inquiry->adapters, inquiry->group, sample->hosts);
}

static bool is_suspect(struct traffic traffic)
{
    return traffic.bad > 0 && traffic.bad >= 9 * traffic.good;
}

static bool has_sound_ends(const struct inquiry *inquiry, const struct sample *sample)
{
    return end_of(inquiry, sample, 0)->good && end_of(inquiry, sample, 1)->good;
}

/* A route of N links has N + 1 switches. */
static size_t nth_switch(const struct route_map *map, const struct route *route, unsigned nth)
{
    return map->links.at[nth < route->count ? route->links[nth] : route->links[nth - 1] ^ 1].from;
}

/* The traffic of each link and switch on a flow's way. Returns their number. */
static unsigned parts_of(const struct survey *survey, const struct sample *sample,
                         struct traffic **parts)
{
    const struct route route = route_of(survey->inquiry, sample);
    unsigned count = 0;
    for (unsigned i = 0; route.count > 0 && i <= route.count; i++) {
        if (i < route.count)
            parts[count++] = &survey->links[route.links[i]];
        parts[count++] = &survey->switches[nth_switch(survey->map, &route, i)];
    }
    return count;
}

static struct survey start_survey(struct inquiry *inquiry)
{
    const struct route_map *map = &inquiry->judge->routes;
    struct survey survey = {inquiry, map, xcalloc(map->links.count, sizeof *survey.links),
                            xcalloc(map->routes->switches.count, sizeof *survey.switches)};
    struct traffic *parts[2 * ROUTE_LINKS_MAX + 1];
    EACH_SAMPLE(sample, inquiry) {
        const bool open = *open_of(inquiry, sample);
        const unsigned count = parts_of(&survey, sample, parts);
        for (unsigned i = 0; i < count; i++) {
            parts[i]->good += is_good(sample);
            parts[i]->bad += open;
            parts[i]->open += open && has_sound_ends(inquiry, sample);
        }
        if (open && count > 0)
            *PUSH(survey.open) = sample;
    }
    return survey;
}

static void free_survey(struct survey *survey)
{
    free(survey->links);
    free(survey->switches);
    free(survey->open.at);
}

/* The best pairs so far with which to try a link: those that share its route with least doubt. */
struct trial {
    bool wanted;
    struct trial_pair {
        uint32_t hosts[2], doubt; /* 0 for none yet */
    } pairs[2];
};

static void offer_pair(const struct survey *survey, struct trial *trials, const uint32_t hosts[2])
{
    const struct inquiry *inquiry = survey->inquiry;
    const struct route route = group_route(survey->map, inquiry->adapters, inquiry->group, hosts);
    struct trial_pair pair = {{hosts[0], hosts[1]}};
    for (unsigned i = 0; i < route.count; i++) {
        const struct traffic traffic = survey->links[route.links[i]];
        pair.doubt += is_suspect(traffic) ? ROUTE_LINKS_MAX : !traffic.good;
    }
    for (unsigned i = 0; i < route.count; i++) {
        struct trial_pair *best = trials[route.links[i]].pairs;
        if (!trials[route.links[i]].wanted || (best[1].doubt && pair.doubt >= best[1].doubt))
            continue;
        const bool first = !best[0].doubt || pair.doubt < best[0].doubt;
        best[1] = first ? best[0] : pair;
        best[0] = first ? pair : best[0];
    }
}

static void offer_pairs(const struct survey *survey, struct trial *trials)
{
    const struct inquiry *inquiry = survey->inquiry;
    g_autofree unsigned *senders = xcalloc(survey->map->routes->switches.count, sizeof *senders);
    for (uint32_t from = 0; from < inquiry->hosts.count; from++) {
        if (inquiry->adapters[from] == NO_ADAPTER || !end_at(inquiry, from, 0)->good ||
            senders[route_leaf(survey->map, inquiry->adapters[from])]++ >= SENDERS_PER_LEAF)
            continue;
        for (uint32_t to = 0; to < inquiry->hosts.count; to++)
            if (end_at(inquiry, to, 1)->good)
                offer_pair(survey, trials, (uint32_t[]){from, to});
    }
}

/* Runs each suspect link alone, on routes that share as little as possible with the other ones. */
static void try_links(const struct survey *survey)
{
    const size_t links = survey->map->links.count;
    g_autofree struct trial *trials = xcalloc(links, sizeof *trials);
    size_t wanted = 0, tried = 0;
    for (size_t link = 0; link < links; link++)
        wanted += trials[link].wanted = is_suspect(survey->links[link]) && survey->links[link].open;
    if (wanted > 0)
        offer_pairs(survey, trials);
    for (const struct trial *trial = trials; trial < trials + links && tried < LINKS_TRIED_MAX;
         trial++) {
        bool asked = false;
        for (const struct trial_pair *pair = trial->pairs; pair < trial->pairs + 2; pair++)
            asked |= pair->doubt && ask_alone(survey->inquiry, pair->hosts[0], pair->hosts[1]);
        tried += asked;
    }
}

/* The bad flows of one cable, in each direction that is suspect, or of one switch. */
struct case_against {
    struct traffic *parts[2];
    LIST_OF(struct sample *) flows;
    const struct sample *alone; /* one of them that was bad with no other */
    bool varied;                /* they are not all of one pair */
};

static uint32_t open_of_cable(const struct survey *survey, size_t cable)
{
    const struct traffic *ways = &survey->links[2 * cable];
    return is_suspect(ways[0]) * ways[0].open + is_suspect(ways[1]) * ways[1].open;
}

/* Of equals, a cable is the smaller part. */
static struct case_against worst_part(const struct survey *survey)
{
    struct case_against worst = {};
    uint32_t most = 0;
    for (size_t cable = 0; 2 * cable < survey->map->links.count; cable++)
        if (open_of_cable(survey, cable) > most) {
            most = open_of_cable(survey, cable);
            worst =
                (struct case_against){{&survey->links[2 * cable], &survey->links[2 * cable + 1]}};
        }
    for (size_t i = 0; i < survey->map->routes->switches.count; i++)
        if (is_suspect(survey->switches[i]) && survey->switches[i].open > most) {
            most = survey->switches[i].open;
            worst = (struct case_against){{&survey->switches[i]}};
        }
    return worst;
}

static bool passes(const struct survey *survey, const struct sample *sample,
                   struct traffic *const wanted[2])
{
    struct traffic *parts[2 * ROUTE_LINKS_MAX + 1];
    for (unsigned i = parts_of(survey, sample, parts); i-- > 0;)
        if ((parts[i] == wanted[0] || parts[i] == wanted[1]) && is_suspect(*parts[i]))
            return true;
    return false;
}

static void gather(const struct survey *survey, struct case_against *against)
{
    const struct inquiry *inquiry = survey->inquiry;
    EACH(open, survey->open) {
        if (!*open_of(inquiry, *open) || !passes(survey, *open, against->parts))
            continue;
        *PUSH(against->flows) = *open;
        against->varied |= hosts_key(*open) != hosts_key(against->flows.at[0]);
        if (is_alone(inquiry, *open) && has_sound_ends(inquiry, *open))
            against->alone = *open;
    }
}

/* Adds each cable that all of the flows take. */
static void list_cables(const struct survey *survey, const struct case_against *against,
                        struct suspect *suspect)
{
    const struct route route = route_of(survey->inquiry, against->alone);
    for (unsigned i = 0; i < route.count; i++) {
        const uint32_t link = route.links[i] & ~1U;
        bool common = true;
        EACH(flow, against->flows)
            common &= passes(survey, *flow,
                             (struct traffic *[]){&survey->links[link], &survey->links[link + 1]});
        if (common)
            suspect_add_cable(suspect, survey->map, link);
    }
}

static void tell_direction(const struct case_against *against, struct suspect *suspect)
{
    const struct cable_end *ends = suspect->cables.at->ends.at;
    for (unsigned way = 0; way < 2; way++)
        if (!is_suspect(*against->parts[way]) && against->parts[way]->good > 0)
            *PUSH(suspect->evidence) = intern_format("It carries data from %s to %s normally.",
                                                     ends[way].switch_name, ends[!way].switch_name);
}

static void name_part(const struct survey *survey, const struct case_against *against)
{
    struct suspect suspect = {.kind = against->parts[1] ? SUSPECT_CABLE : SUSPECT_SWITCH};
    if (suspect.kind == SUSPECT_SWITCH)
        suspect.switch_name =
            survey->map->routes->switches.at[against->parts[0] - survey->switches].name;
    else
        list_cables(survey, against, &suspect);
    *PUSH(suspect.evidence) = intern_format(
        "%zu failed measurements, repeat tests included, have it on their routes, and "
        "their hosts did well on other routes.",
        against->flows.count);
    if (suspect.cables.count == 1)
        tell_direction(against, &suspect);
    add_part(survey->inquiry, suspect, against->alone);
}

/* A part whose flows do not make a case is set aside, so that the next gets its turn. */
static bool convict_worst(struct survey *survey)
{
    struct inquiry *inquiry = survey->inquiry;
    struct case_against against = worst_part(survey);
    struct traffic *parts[2 * ROUTE_LINKS_MAX + 1];
    if (!against.parts[0])
        return false;
    gather(survey, &against);
    if (against.alone && against.varied) {
        name_part(survey, &against);
        EACH(flow, against.flows) {
            explain(inquiry, *flow);
            for (unsigned i = parts_of(survey, *flow, parts); i-- > 0;)
                parts[i]->open -= parts[i]->open && has_sound_ends(inquiry, *flow);
        }
    }
    for (unsigned way = 0; way < 2 && against.parts[way]; way++)
        against.parts[way]->open = 0;
    free(against.flows.at);
    return true;
}

void convict_cables(struct inquiry *inquiry)
{
    if (!inquiry->adapters)
        return;
    struct survey survey = start_survey(inquiry);
    try_links(&survey);
    while (convict_worst(&survey))
        ;
    free_survey(&survey);
}

/* What the bad flows of one host have in common. */
struct common_links {
    struct route route;
    const struct sample *example;
};

static void keep_common(struct common_links *common, const struct survey *survey,
                        const struct sample *sample)
{
    const struct route route = route_of(survey->inquiry, sample);
    const struct route before = common->example ? common->route : route;
    *common = (struct common_links){.example = sample};
    for (unsigned i = 0; i < before.count; i++) {
        const uint32_t link = before.links[i];
        if ((route_has(&route, link) && is_suspect(survey->links[link])) ||
            (route_has(&route, link ^ 1) && is_suspect(survey->links[link ^ 1])))
            common->route.links[common->route.count++] = link;
    }
}

static void name_cable_or_port(struct inquiry *inquiry, size_t host,
                               const struct common_links *common)
{
    struct suspect suspect = {
        .kind = SUSPECT_CABLE,
        .action = intern("Return nothing yet. Test again with another host of that switch in the "
                         "job, which tells the cable from the host's own port.")};
    for (unsigned i = 0; i < common->route.count; i++)
        suspect_add_cable(&suspect, &inquiry->judge->routes, common->route.links[i]);
    *PUSH(suspect.hosts) = inquiry->hosts.at[host];
    add_part(inquiry, suspect, common->example);
}

void doubt_ends(struct inquiry *inquiry)
{
    if (!inquiry->adapters)
        return;
    struct survey survey = start_survey(inquiry);
    g_autofree struct common_links *hosts = xcalloc(inquiry->hosts.count, sizeof *hosts);
    EACH_SAMPLE(sample, inquiry)
        for (unsigned side = 0; side < 2 && *open_of(inquiry, sample); side++)
            if (end_of(inquiry, sample, side)->guilty)
                keep_common(&hosts[sample->hosts[side]], &survey, sample);
    EACH(open, survey.open)
        for (unsigned side = 0; side < 2; side++)
            if (hosts[(*open)->hosts[side]].route.count > 0 && end_of(inquiry, *open, side)->guilty)
                explain(inquiry, *open);
    for (size_t host = 0; host < inquiry->hosts.count; host++)
        if (hosts[host].route.count > 0) {
            end_at(inquiry, host, 0)->guilty = end_at(inquiry, host, 1)->guilty = false;
            name_cable_or_port(inquiry, host, &hosts[host]);
        }
    free_survey(&survey);
}
