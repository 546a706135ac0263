#include "perf/judge/regroup.h"

#include <math.h>

#define SMALL_TEAM 3
#define PARTNERS 2
/* Where no host is known to be good, each suspect meets so many others. */
#define SCOUTS 3
/* Suspects that are good with each other share a bad way to the rest. */
#define FELLOWS 6
/* A slow suspect meets so many islands, in case its partners all lay beyond a slow uplink. */
#define ISLANDS 8
/* With so many retests and no good team, the fault is everywhere. */
#define FRUITLESS_MAX 60

struct standing {
    bool present, cleared;
    size_t cleared_in; /* the hosts of the largest good team that it was in */
    bool accounted;    /* for by its flows, or by another collective */
    bool guilty;
    size_t joined; /* one more than a host that leads to its island: those that good teams link */
    size_t teams;
    size_t accusers; /* pairs with a cleared host in which it stood out */
    const struct team *example;
};

struct search {
    struct narrowing *narrowing;
    struct group *group;
    struct names names;
    struct standing *hosts;
    size_t cleared;
    GHashTable *known; /* the teams that were retested or are asked for, and how each fared */
};

static uint64_t key_with(uint64_t key, size_t host)
{
    return key + hash_mix(1, host);
}

static uint64_t team_key(const struct search *search, const struct team *team)
{
    uint64_t key = 0;
    EACH_IN_TEAM(sample, search->group, team)
        key = key_with(key, sample->hosts[0]);
    return key;
}

static void ask(struct search *search, struct ints hosts)
{
    uint64_t key = 0;
    EACH(host, hosts)
        key = key_with(key, (size_t)*host);
    if (g_hash_table_contains(search->known, AS_KEY(key)))
        return;
    g_hash_table_insert(search->known, AS_KEY(key), nullptr);
    struct regrouping asked = {&search->group->like};
    EACH(host, hosts)
        *PUSH(asked.hosts) = search->names.at[*host];
    *PUSH(search->narrowing->asked) = asked;
}

static void ask_part(struct search *search, const struct team *team, size_t first, size_t count)
{
    struct ints hosts = {};
    for (size_t i = first; i < first + count; i++)
        *PUSH(hosts) = team_samples(search->group, team)[i].hosts[0];
    ask(search, hosts);
    free(hosts.at);
}

static void ask_pair(struct search *search, size_t a, size_t b)
{
    ask(search, (struct ints){(int64_t[]){(int64_t)MIN(a, b), (int64_t)MAX(a, b)}, 2});
}

/* Hosts that were good in larger teams show what a team of that size should reach. */
static void ask_witness(struct search *search, size_t size)
{
    struct ints hosts = {};
    for (size_t host = 0; host < search->names.count && hosts.count < size; host++)
        if (search->hosts[host].cleared_in > size)
            *PUSH(hosts) = (int64_t)host;
    if (hosts.count == size)
        ask(search, hosts);
    free(hosts.at);
}

static size_t island_of(const struct search *search, size_t host)
{
    while (search->hosts[host].joined)
        host = search->hosts[host].joined - 1;
    return host;
}

static void join_islands(struct search *search, size_t a, size_t b)
{
    a = island_of(search, a);
    b = island_of(search, b);
    if (a != b)
        search->hosts[MAX(a, b)].joined = MIN(a, b) + 1;
}

static void ask_islands(struct search *search, size_t host)
{
    g_autoptr(GHashTable) met = g_hash_table_new(nullptr, nullptr);
    for (size_t nth = 1; nth < search->names.count && g_hash_table_size(met) < ISLANDS; nth++) {
        const size_t other = nth_neighbour(host, nth, search->names.count);
        if (search->hosts[other].cleared && g_hash_table_add(met, AS_KEY(island_of(search, other))))
            ask_pair(search, host, other);
    }
}

static void ask_partners(struct search *search, size_t host)
{
    const struct standing *own = &search->hosts[host];
    if (own->guilty && !isnan(team_samples(search->group, own->example)->value))
        ask_islands(search, host);
    const size_t count = search->names.count,
                 wanted = search->cleared < PARTNERS ? SCOUTS : PARTNERS;
    for (size_t nth = 1, met = 0, fellows = 0; nth < count; nth++) {
        const size_t other = nth_neighbour(host, nth, search->names.count);
        const struct standing *partner = &search->hosts[other];
        if (search->cleared < PARTNERS ? partner->present && met++ < wanted
            : partner->cleared         ? met++ < wanted
                                       : own->guilty && partner->guilty && fellows++ < FELLOWS)
            ask_pair(search, host, other);
    }
}

static void take_standings(struct search *search)
{
    const struct group *group = search->group;
    EACH(team, group->teams) {
        if (team_samples(group, team)->number == RETEST)
            g_hash_table_insert(search->known, AS_KEY(team_key(search, team)), team);
        EACH_IN_TEAM(sample, group, team) {
            struct standing *host = &search->hosts[sample->hosts[0]];
            search->cleared += !host->cleared && team_is_good(group, team);
            host->cleared |= team_is_good(group, team);
            host->cleared_in = MAX(host->cleared_in, team_is_good(group, team) ? team->hosts : 0);
            host->present = true;
            host->teams++;
            if (team_is_good(group, team))
                join_islands(search, team_samples(group, team)->hosts[0], sample->hosts[0]);
        }
    }
    g_autoptr(GHashTable) counted = g_hash_table_new(nullptr, nullptr);
    EACH(team, group->teams) {
        const struct sample *pair = team_samples(group, team);
        if (team->hosts != 2 || !team_is_bad(group, team) || !team_stands_out(group, team) ||
            !g_hash_table_add(counted, AS_KEY(team_key(search, team))))
            continue;
        for (unsigned side = 0; side < 2; side++) {
            struct standing *host = &search->hosts[pair[side].hosts[0]];
            if (host->cleared || !search->hosts[pair[!side].hosts[0]].cleared)
                continue;
            host->guilty = ++host->accusers >= PARTNERS;
            host->example = team;
        }
    }
}

/* Each of its hosts was good in some other team. */
static void repeat(struct search *search, struct team *team)
{
    const struct group *group = search->group;
    const struct team *again = g_hash_table_lookup(search->known, AS_KEY(team_key(search, team)));
    const char *test = group->like.name;
    ask_part(search, team, 0, team->hosts);
    if (!again)
        return;
    EACH_IN_TEAM(sample, group, team)
        sample->explained = !team_is_good(group, again);
    if (isnan(team_samples(group, again)->value))
        names_add(&search->narrowing->findings,
                  intern_format(
                      "\"%s\" does not complete on some hosts together, though each passes in a "
                      "smaller group: begin with the host that its error names",
                      test));
    else if (!team_is_good(group, again))
        names_add(
            &search->narrowing->findings,
            intern_format("\"%s\" fails on some hosts together, though each passes in a smaller "
                          "group: check the links between their switches, and that the limit "
                          "suits so many hosts",
                          test));
    else if (!team_samples(group, team)->outlier ||
             team_samples(group, team)->verdict == VERDICT_FAIL)
        names_add(
            &search->narrowing->findings,
            intern_format("\"%s\" went wrong once, and was good when the same hosts ran it again: "
                          "the fault comes and goes, or shows only beside other traffic",
                          test));
}

static void narrow(struct search *search, struct team *team)
{
    const struct sample *first = team_samples(search->group, team);
    bool accounted = first->known, doubtful = false;
    EACH_IN_TEAM(sample, search->group, team) {
        accounted |= search->hosts[sample->hosts[0]].accounted;
        doubtful |= !search->hosts[sample->hosts[0]].cleared;
    }
    EACH_IN_TEAM(sample, search->group, team)
        sample->explained = accounted || doubtful;
    if (accounted || team->hosts < 2)
        return;
    if (!doubtful) {
        if (first->number != RETEST)
            repeat(search, team);
        return;
    }
    /* Of an odd number, both halves have the middle host, so that they are of one size. */
    const size_t half = team->hosts > SMALL_TEAM ? (team->hosts + 1) / 2 : 2;
    if (team->hosts > SMALL_TEAM) {
        ask_part(search, team, 0, half);
        ask_part(search, team, team->hosts - half, half);
    } else {
        EACH_IN_TEAM(sample, search->group, team)
            if (!search->hosts[sample->hosts[0]].cleared)
                ask_partners(search, sample->hosts[0]);
    }
    ask_witness(search, half);
}

static bool is_bad_flow(const struct sample *sample)
{
    return sample->explained || sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR;
}

static bool may_share_rail(const struct group *a, const struct group *b)
{
    return flow_rail(&a->like.total) == flow_rail(&b->like.total) ||
           a->like.total.link_kind == LINK_ANY || b->like.total.link_kind == LINK_ANY;
}

static void take_other_evidence(struct search *search, const struct groups *groups)
{
    EACH(other, *groups)
        if (other->teams.count == 0 && !other->like.same_host &&
            may_share_rail(other, search->group))
            EACH(sample, other->samples)
                for (unsigned side = 0; side < 2 && sample->number != RETEST && is_bad_flow(sample);
                     side++)
                    search->hosts[sample->hosts[side]].accounted = true;
    EACH(culprit, search->narrowing->culprits)
        search->hosts[culprit->host].accounted |= may_share_rail(culprit->group, search->group);
}

static void search_group(struct search *search, const struct groups *groups)
{
    struct group *group = search->group;
    size_t retests = 0;
    take_other_evidence(search, groups);
    take_standings(search);
    const size_t before = search->narrowing->asked.count;
    EACH(team, group->teams) {
        retests += team_samples(group, team)->number == RETEST;
        if (team_is_bad(group, team))
            narrow(search, team);
    }
    while (!search->cleared && retests >= FRUITLESS_MAX && search->narrowing->asked.count > before)
        free(search->narrowing->asked.at[--search->narrowing->asked.count].hosts.at);
    if (!search->cleared && retests > 0)
        names_add(
            &search->narrowing->findings,
            intern_format("\"%s\" fails on every group of hosts that was tried, so no one host is "
                          "to blame: check the limit, and MPI's settings",
                          group->like.name));
    for (uint32_t host = 0; host < search->names.count; host++)
        if (search->hosts[host].guilty)
            *PUSH(search->narrowing->culprits) = (struct culprit){
                group, host, search->hosts[host].example, search->hosts[host].teams};
}

/* Within a host there is nothing to narrow. */
static bool needs_search(struct group *group)
{
    bool bad = false;
    teams_rank(group);
    EACH(team, group->teams) {
        bad |= team_is_bad(group, team);
        EACH_IN_TEAM(sample, group, team)
            sample->explained = group->like.same_host && sample->outlier;
    }
    return bad && !group->like.same_host;
}

/* One collective at a time, since the host that it finds may account for the others. */
struct narrowing regroup(struct groups *groups)
{
    struct narrowing narrowing = {};
    EACH(group, *groups) {
        if (group->teams.count == 0 || !needs_search(group) || narrowing.asked.count > 0)
            continue;
        g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
        g_autofree struct standing *hosts = xcalloc(groups->hosts.count, sizeof *hosts);
        search_group(&(struct search){&narrowing, group, groups->hosts, hosts, .known = known},
                     groups);
    }
    return narrowing;
}

void narrowing_free(struct narrowing *narrowing)
{
    EACH(asked, narrowing->asked)
        free(asked->hosts.at);
    free(narrowing->asked.at);
    free(narrowing->culprits.at);
    free(narrowing->findings.at);
}
