/* An end is one host's sending or receiving side. One good flow proves an end sound. A bad flow
 * between a proven end and an unproven one counts against the unproven. One between two proven ends
 * lies with a switch, with an end that is only sometimes good, or with the pair. */
#include "perf/judge/inquiry.h"

#define PARTNERS 3
#define PAIR_RETESTS_MAX 64
#define PAIRS_NAMED_MAX 256
#define SCOUTS 3

static bool ask_retest(struct inquiry *inquiry, const struct sample *pair,
                       enum retest_manner manner)
{
    const enum retested before = retest_of(inquiry, pair);
    if (before != NOT_RETESTED && (before != RETEST_BAD_IN_COMPANY || manner != RUN_ALONE))
        return false;
    g_hash_table_insert(inquiry->retested, pair_key(pair), GUINT_TO_POINTER(RETEST_ASKED));
    *PUSH(inquiry->blame->retests) = retest_like(inquiry->group, inquiry->hosts, pair, manner);
    return true;
}

static bool ask_hosts(struct inquiry *inquiry, size_t from, size_t to, enum retest_manner manner)
{
    const struct end_record *ends = inquiry->ends;
    return ask_retest(inquiry,
                      &(struct sample){.hosts = {(uint32_t)from, (uint32_t)to},
                                       .slots = {ends[2 * from].slot, ends[2 * to].slot}},
                      manner);
}

bool ask_between(struct inquiry *inquiry, size_t from, size_t to)
{
    return ask_hosts(inquiry, from, to, RUN_APART);
}

bool ask_alone(struct inquiry *inquiry, size_t from, size_t to)
{
    return ask_hosts(inquiry, from, to, RUN_ALONE);
}

bool ask_again_alone(struct inquiry *inquiry, const struct sample *pair)
{
    return ask_retest(inquiry, pair, RUN_ALONE);
}

/* A follow-up speaks only for its own moment. */
static void note_retests(struct inquiry *inquiry)
{
    EACH_SAMPLE(sample, inquiry) {
        void *step = GUINT_TO_POINTER(sample->step), *other;
        if (!is_bad(inquiry, sample) && sample->verdict != VERDICT_INCONCLUSIVE)
            continue;
        const bool first = !g_hash_table_lookup_extended(inquiry->bad_steps, step, nullptr, &other);
        g_hash_table_insert(inquiry->bad_steps, step,
                            first || other == hosts_key(sample) ? hosts_key(sample) : nullptr);
    }
    EACH_SAMPLE(sample, inquiry)
        if (sample->number == RETEST && !sample->follow_up)
            g_hash_table_insert(inquiry->retested, pair_key(sample),
                                GUINT_TO_POINTER(!is_bad(inquiry, sample) ? RETEST_GOOD
                                                 : is_alone(inquiry, sample)
                                                     ? RETEST_BAD
                                                     : RETEST_BAD_IN_COMPANY));
}

/* A bad flow that was good when run alone is no evidence against anything. */
static void count_flows(struct inquiry *inquiry)
{
    note_retests(inquiry);
    EACH_SAMPLE(sample, inquiry) {
        const bool bad = is_bad(inquiry, sample);
        const bool open = *open_of(inquiry, sample) =
            bad && !sample->follow_up && retest_of(inquiry, sample) != RETEST_GOOD;
        sample->explained = sample->crowded = sample->planned = false;
        for (unsigned side = 0; side < 2; side++) {
            struct end_record *end = end_of(inquiry, sample, side);
            end->cases++;
            end->good += is_good(sample);
            end->good_partner = is_good(sample) ? sample->hosts[!side] : end->good_partner;
            end->bad += open;
            end->retests += sample->number == RETEST && !sample->follow_up;
            end->example = open ? sample : end->example;
            inquiry->ends[2 * sample->hosts[side]].slot = sample->slots[side];
        }
    }
}

static void report_cleared(struct inquiry *inquiry)
{
    const struct sample *cleared = nullptr;
    EACH_SAMPLE(sample, inquiry)
        if (sample->verdict == VERDICT_FAIL && !sample->follow_up && !sample->explained &&
            !sample->planned && retest_of(inquiry, sample) == RETEST_GOOD)
            cleared = sample;
    if (cleared)
        add_finding(inquiry, (struct finding){FOUND_FINE_ALONE, .sample = cleared});
}

/* Closes the open flows of guilty ends. */
static void convict_ends(struct inquiry *inquiry)
{
    EACH_SAMPLE(sample, inquiry)
        if (has_guilty_end(inquiry, sample))
            explain(inquiry, sample);
}

/* With one partner alone, however often, the fault may be the pair's. */
static void accuse(struct end_record *end, const struct end_record *partner)
{
    end->corroborated |= end->accuser && end->accuser != partner;
    end->accuser = partner;
}

/* Within a host there is no partner, and any bad case counts. */
static void charge_ends(struct inquiry *inquiry)
{
    const bool solo = inquiry->group->like.same_host;
    EACH_SAMPLE(sample, inquiry)
        for (unsigned side = 0; side < 2 && *open_of(inquiry, sample); side++) {
            struct end_record *end = end_of(inquiry, sample, side);
            const struct end_record *partner = end_of(inquiry, sample, !side);
            if (!solo && (end->good || !partner->good))
                continue;
            accuse(end, partner);
            end->guilty = solo || end->corroborated;
        }
    doubt_ends(inquiry);
    convict_ends(inquiry);
}

/* An end that is bad with three quarters of its proven partners is at fault, good moments or not.
 */
static void charge_wavering_ends(struct inquiry *inquiry)
{
    EACH_SAMPLE(sample, inquiry)
        for (unsigned side = 0; side < 2; side++) {
            struct end_record *end = end_of(inquiry, sample, side);
            const struct end_record *other = end_of(inquiry, sample, !side);
            if (end->guilty || other->guilty || !other->good)
                continue;
            end->witnessed += sample->number != RETEST;
            if (!*open_of(inquiry, sample))
                continue;
            end->lapses += sample->number != RETEST;
            accuse(end, other);
        }
    for (struct end_record *end = inquiry->ends; end < inquiry->ends + 2 * inquiry->hosts.count;
         end++)
        end->guilty |= end->corroborated && end->lapses >= (inquiry->group->both_ways ? 5 : 3) &&
                       4 * end->lapses >= 3 * end->witnessed;
    convict_ends(inquiry);
}

static bool shares_leaf(const struct inquiry *inquiry, size_t a, size_t b)
{
    return leaf_name(inquiry, a) && leaf_name(inquiry, a) == leaf_name(inquiry, b);
}

/* Sets an end against proven ones of the opposite side. Those on its own switch come first, and
 * then its neighbours, so that a bad way to other switches is not taken for its fault. It also
 * meets ends that have trouble of their own: if they share that bad way, they clear it. So may
 * a partner with which its other direction is good. */
void retest_end(struct inquiry *inquiry, size_t host, unsigned side)
{
    const size_t hosts = inquiry->hosts.count;
    const struct end_record *opposite = end_at(inquiry, host, !side);
    unsigned proven = 0, troubled[2] = {};
    if (opposite->good)
        ask_between(inquiry, side ? opposite->good_partner : host,
                    side ? host : opposite->good_partner);
    for (int near = inquiry->ancestries != nullptr; near >= 0; near--)
        for (size_t i = 1; i < hosts; i++) {
            const size_t other = nth_neighbour(host, i, hosts);
            const struct end_record *partner = end_at(inquiry, other, !side);
            if (shares_leaf(inquiry, host, other) != near)
                continue;
            const bool proves =
                partner->good && !partner->guilty && proven < PARTNERS - (unsigned)near;
            const bool shares = partner->bad > 0 && troubled[!partner->good] < 2 * PARTNERS &&
                                (partner->bad > 1 || partner->example->hosts[side] != host);
            if (proves || shares)
                ask_between(inquiry, side ? other : host, side ? host : other);
            proven += proves;
            troubled[!partner->good] += shares;
        }
}

static void report_ends(struct inquiry *inquiry)
{
    const struct group *group = inquiry->group;
    for (size_t i = 0; i < 2 * inquiry->hosts.count; i++) {
        const struct end_record *end = &inquiry->ends[i];
        if (end->guilty || end->good)
            add_finding(inquiry, (struct finding){end->guilty ? FOUND_END : FOUND_SOUND_END,
                                                  .hosts = {(uint32_t)(i / 2)},
                                                  .receiving = (i % 2 == 1) != group->pulled,
                                                  .sample = end->example});
        if (group->like.same_host)
            continue;
        /* Only its other direction can tell a slow node from a slow direction. */
        if (end->guilty || (end->bad && !end->good) ||
            (!end->cases && !group->both_ways && inquiry->ends[i ^ 1].guilty))
            retest_end(inquiry, i / 2, i % 2);
    }
}

static void report_pairs(struct inquiry *inquiry)
{
    const bool pulled = inquiry->group->pulled, solo = inquiry->group->like.same_host;
    size_t named = 0, retested = 0;
    EACH_SAMPLE(sample, inquiry)
        retested += sample->number == RETEST && *open_of(inquiry, sample);
    EACH_SAMPLE(sample, inquiry) {
        const struct end_record *from = end_of(inquiry, sample, 0),
                                *to = end_of(inquiry, sample, 1);
        const bool open = *open_of(inquiry, sample);
        /* An end that was never good is a question for that end's own retests first. */
        const bool settled = (from->good || from->retests) && (to->good || to->retests);
        if (((solo && sample->explained) || (open && settled)) && retested < PAIR_RETESTS_MAX)
            retested += ask_retest(inquiry, sample, RUN_APART);
        sample->explained |= open;
        if (open && named++ < PAIRS_NAMED_MAX)
            add_finding(inquiry,
                        (struct finding){FOUND_PAIR,
                                         .hosts = {sample->hosts[pulled], sample->hosts[!pulled]},
                                         .sample = sample});
    }
}

/* In a ring, a few bad hosts can spoil every flow. Other pairs may then find a good one. */
static void scout(struct inquiry *inquiry)
{
    size_t hosts[SCOUTS + 2], count = 0;
    for (size_t host = 0; host < inquiry->hosts.count && count < COUNT_OF(hosts); host++)
        if (end_at(inquiry, host, 0)->bad || end_at(inquiry, host, 1)->bad)
            hosts[count++] = host;
    for (size_t i = 0; count > 3 && i + 2 < count; i++)
        ask_between(inquiry, hosts[i], hosts[i + 2]);
}

static void inquire(struct inquiry *inquiry, bool only_retests)
{
    const struct group *group = inquiry->group;
    size_t good_ends = 0, bad_ends = 0;
    count_flows(inquiry);
    for (size_t i = 0; i < 2 * inquiry->hosts.count; i++) {
        good_ends += inquiry->ends[i].good > 0;
        bad_ends += inquiry->ends[i].bad > 0;
    }
    if (convict_crowding(inquiry) && only_retests)
        return;
    /* With nothing good to set against it, a bad flow says nothing about where the fault is. */
    if (good_ends == 0 && bad_ends > 0 && group->hosts > 1)
        add_finding(inquiry, (struct finding){FOUND_EVERYWHERE});
    if (good_ends == 0 && group->measured > 0 && !group->like.same_host &&
        group->samples.count <= 4 * group->hosts)
        scout(inquiry);
    if (good_ends == 0 || group->hosts < (group->like.same_host ? 2 : 3)) {
        convict_episodes(inquiry);
        return;
    }
    if (bad_ends > 0) {
        convict_cables(inquiry);
        charge_ends(inquiry);
    }
    convict_episodes(inquiry);
    if (bad_ends > 0) {
        convict_fabric(inquiry);
        charge_wavering_ends(inquiry);
        report_pairs(inquiry);
    }
    report_ends(inquiry);
}

struct ancestry *group_ancestries(const struct groups *groups, const struct group *group,
                                  const struct topology *topology)
{
    if (topology->switches.count == 0 || group->like.same_host)
        return nullptr;
    struct ancestry *ancestries = xcalloc(groups->hosts.count, sizeof *ancestries);
    const bool chosen = group->like.total.link_kind == LINK_ANY;
    for (size_t i = 0; i < groups->hosts.count; i++)
        ancestries[i] =
            topology_ancestry(topology, groups->hosts.at[i],
                              i < group->devices.count && !chosen ? group->devices.at[i] : nullptr);
    return ancestries;
}

struct blame blame_find(struct judge *judge, const struct topology *topology, bool only_retests)
{
    struct groups *groups = &judge->groups;
    struct blame blame = {};
    EACH(group, *groups) {
        /* What a layer costs says nothing against a host. */
        if (group->like.over)
            continue;
        struct inquiry inquiry = {&blame,
                                  judge,
                                  group,
                                  groups->hosts,
                                  xcalloc(2 * groups->hosts.count, sizeof(struct end_record)),
                                  group_ancestries(groups, group, topology),
                                  topology->switches,
                                  group_adapters(judge, group),
                                  g_hash_table_new(nullptr, nullptr),
                                  g_hash_table_new(nullptr, nullptr),
                                  xcalloc(group->samples.count, sizeof(bool))};
        group->crowding = 0;
        inquire(&inquiry, only_retests);
        report_cleared(&inquiry);
        free(inquiry.ends);
        free(inquiry.ancestries);
        free(inquiry.adapters);
        free(inquiry.open);
        g_hash_table_unref(inquiry.retested);
        g_hash_table_unref(inquiry.bad_steps);
    }
    return blame;
}

void blame_free(struct blame *blame)
{
    free(blame->findings.at);
    suspect_list_clear(&blame->parts);
    free(blame->retests.at);
}
