/* An end is one host's sending or receiving side. One good flow proves an end sound. A bad flow
 * between a proven end and an unproven one counts against the unproven. One between two proven ends
 * lies with a switch, with an end that is only sometimes good, or with the pair. */
#include "perf/judge/blame.h"

#include <math.h>
#include <string.h>

#define PARTNERS 3
#define PAIR_RETESTS_MAX 64
#define PAIRS_NAMED_MAX 256
#define SCOUTS 3

struct end_record {
    uint32_t cases, good, bad, retests;
    const struct end_record *accuser; /* the last proven partner with which it was bad */
    bool corroborated;                /* there was more than one */
    uint32_t witnessed;               /* flows with a proven partner */
    uint32_t lapses;                  /* those that were bad, although it is proven too */
    uint16_t slot;
    bool guilty;
    const struct sample *example; /* of a bad flow */
};

enum retested { NOT_RETESTED, RETEST_ASKED, RETEST_GOOD, RETEST_BAD };

struct inquiry {
    struct blame *blame;
    struct group *group;
    struct names hosts;
    struct end_record *ends;     /* two for each host */
    struct ancestry *ancestries; /* by host; NULL without a topology */
    size_t switch_count;
    GHashTable *retested; /* by pair_key() */
    bool *open;           /* for each sample: bad, and not yet laid at any part's door */
};

#define EACH_SAMPLE(sample, inquiry)                                                               \
    EACH(sample, (inquiry)->group->samples)                                                        \
        if (!sample->pooled)

static struct end_record *end_at(const struct inquiry *inquiry, size_t host, unsigned side)
{
    return &inquiry->ends[2 * host + (inquiry->group->both_ways ? 0 : side)];
}

static struct end_record *end_of(const struct inquiry *inquiry, const struct sample *sample,
                                 unsigned side)
{
    return end_at(inquiry, sample->hosts[side], side);
}

static bool *open_of(const struct inquiry *inquiry, const struct sample *sample)
{
    return &inquiry->open[sample - inquiry->group->samples.at];
}

static void *pair_key(const struct sample *pair)
{
    return AS_KEY(hash_mix(hash_mix(1, (uint64_t)pair->hosts[0] << 16 | pair->slots[0]),
                           (uint64_t)pair->hosts[1] << 16 | pair->slots[1]));
}

static enum retested retest_of(const struct inquiry *inquiry, const struct sample *pair)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(inquiry->retested, pair_key(pair)));
}

static bool is_bad(const struct inquiry *inquiry, const struct sample *sample)
{
    return sample->outlier || sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR ||
           sample_is_lapse(inquiry->group, sample);
}

static bool is_good(const struct sample *sample)
{
    return !sample->outlier &&
           (sample->verdict == VERDICT_PASS || sample->verdict == VERDICT_UNJUDGED);
}

static void add_finding(struct inquiry *inquiry, struct finding finding)
{
    finding.group = inquiry->group;
    *PUSH(inquiry->blame->findings) = finding;
}

static bool ask_retest(struct inquiry *inquiry, const struct sample *pair)
{
    if (retest_of(inquiry, pair))
        return false;
    g_hash_table_insert(inquiry->retested, pair_key(pair), GUINT_TO_POINTER(RETEST_ASKED));
    *PUSH(inquiry->blame->retests) =
        (struct retest){&inquiry->group->like,
                        {inquiry->hosts.at[pair->hosts[0]], inquiry->hosts.at[pair->hosts[1]]},
                        {pair->slots[0], pair->slots[1]}};
    return true;
}

/* A host with several ranks takes part with the one that it was last seen with. */
static void ask_between(struct inquiry *inquiry, size_t from, size_t to)
{
    const struct end_record *ends = inquiry->ends;
    ask_retest(inquiry, &(struct sample){.hosts = {(uint32_t)from, (uint32_t)to},
                                         .slots = {ends[2 * from].slot, ends[2 * to].slot}});
}

/* A bad flow that was good when run alone is no evidence against anything. */
static void count_flows(struct inquiry *inquiry)
{
    const struct sample *cleared = NULL;
    EACH_SAMPLE(sample, inquiry)
        if (sample->number == RETEST)
            g_hash_table_insert(
                inquiry->retested, pair_key(sample),
                GUINT_TO_POINTER(is_bad(inquiry, sample) ? RETEST_BAD : RETEST_GOOD));
    EACH_SAMPLE(sample, inquiry) {
        const bool bad = is_bad(inquiry, sample);
        const bool open = *open_of(inquiry, sample) =
            bad && retest_of(inquiry, sample) != RETEST_GOOD;
        cleared = bad && !open && sample->verdict == VERDICT_FAIL ? sample : cleared;
        sample->explained = false;
        for (unsigned side = 0; side < 2; side++) {
            struct end_record *end = end_of(inquiry, sample, side);
            end->cases++;
            end->good += is_good(sample);
            end->bad += open;
            end->retests += sample->number == RETEST;
            end->example = open ? sample : end->example;
            inquiry->ends[2 * sample->hosts[side]].slot = sample->slots[side];
        }
    }
    if (cleared)
        add_finding(inquiry, (struct finding){FOUND_FINE_ALONE, .sample = cleared});
}

/* Closes the open flows of guilty ends. */
static void convict_ends(struct inquiry *inquiry)
{
    EACH_SAMPLE(sample, inquiry)
        if (*open_of(inquiry, sample) &&
            (end_of(inquiry, sample, 0)->guilty || end_of(inquiry, sample, 1)->guilty)) {
            *open_of(inquiry, sample) = false;
            sample->explained = true;
        }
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
    convict_ends(inquiry);
}

/* The switches that a flow passes, if it passes more than one. Returns their number. */
static unsigned transit(const struct inquiry *inquiry, const struct sample *sample,
                        size_t *switches)
{
    const struct ancestry *a = &inquiry->ancestries[sample->hosts[0]],
                          *b = &inquiry->ancestries[sample->hosts[1]];
    unsigned up = a->count, down = b->count;
    if (!up || !down || a->at[0] == b->at[0] || end_of(inquiry, sample, 0)->guilty ||
        end_of(inquiry, sample, 1)->guilty)
        return 0;
    for (; up > 0 && down > 0 && a->at[up - 1] == b->at[down - 1]; down--)
        up--;
    up += up < a->count; /* the one at which it turns */
    memcpy(switches, a->at, up * sizeof *switches);
    memcpy(switches + up, b->at, down * sizeof *switches);
    return up + down;
}

struct crossing {
    size_t cases, bad, height;
    uint32_t last_hosts[2];
    bool varied[2]; /* the bad flows have more than one sender, or receiver */
};

static void count_crossings(const struct inquiry *inquiry, struct crossing *crossings)
{
    size_t switches[2 * TOPOLOGY_DEPTH_MAX];
    EACH_SAMPLE(sample, inquiry)
        for (unsigned i = transit(inquiry, sample, switches); i-- > 0;) {
            struct crossing *crossing = &crossings[switches[i]];
            const bool open = *open_of(inquiry, sample);
            crossing->cases += open || is_good(sample);
            for (unsigned side = 0; open && side < 2; side++) {
                crossing->varied[side] |=
                    crossing->bad && crossing->last_hosts[side] != sample->hosts[side];
                crossing->last_hosts[side] = sample->hosts[side];
            }
            crossing->bad += open;
        }
    for (size_t host = 0; host < inquiry->hosts.count; host++)
        for (unsigned i = 0; i < inquiry->ancestries[host].count; i++)
            crossings[inquiry->ancestries[host].at[i]].height = i;
}

/* Names the switch that explains most, if nearly all that passes it is bad. An uplink can be slow
 * in one direction alone, so for a stream nearly half is enough. Of equals, the highest is named.
 */
static bool convict_switch(struct inquiry *inquiry)
{
    g_autofree struct crossing *crossings = xcalloc(inquiry->switch_count, sizeof *crossings);
    const struct crossing *worst = NULL;
    count_crossings(inquiry, crossings);
    for (const struct crossing *at = crossings; at < crossings + inquiry->switch_count; at++) {
        const double share = (double)at->bad / (double)MAX(at->cases, 1);
        const bool one_way =
            !inquiry->group->both_ways && at->height == 0 && share >= 0.45 && at->bad >= 8;
        if (at->varied[0] && at->varied[1] && (share >= 0.9 || one_way) &&
            (!worst || at->bad > worst->bad ||
             (at->bad == worst->bad && at->height > worst->height)))
            worst = at;
    }
    if (!worst)
        return false;
    size_t switches[2 * TOPOLOGY_DEPTH_MAX];
    add_finding(inquiry, (struct finding){FOUND_SWITCH, .node = (size_t)(worst - crossings)});
    EACH_SAMPLE(sample, inquiry)
        for (unsigned i = transit(inquiry, sample, switches); i-- > 0;)
            if (&crossings[switches[i]] == worst && *open_of(inquiry, sample)) {
                *open_of(inquiry, sample) = false;
                sample->explained = true;
            }
    return true;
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
    const struct ancestry *all = inquiry->ancestries;
    return all && all[a].count > 0 && all[b].count > 0 && all[a].at[0] == all[b].at[0];
}

/* Sets an end against proven ones of the opposite side. Those on its own switch come first, and
 * then its neighbours on both sides, so that a bad way to other switches is not taken for its
 * fault. */
static void retest_end(struct inquiry *inquiry, size_t host, unsigned side)
{
    const size_t hosts = inquiry->hosts.count;
    unsigned found = 0;
    for (int near = inquiry->ancestries != NULL; near >= 0; near--)
        for (size_t i = 1; i < hosts && found < PARTNERS - (unsigned)near; i++) {
            const size_t other = (host + (i % 2 ? hosts - (i + 1) / 2 : i / 2)) % hosts;
            const struct end_record *partner = end_at(inquiry, other, !side);
            if (!partner->good || partner->guilty || shares_leaf(inquiry, host, other) != near)
                continue;
            ask_between(inquiry, side ? other : host, side ? host : other);
            found++;
        }
    /* In a very small fleet, those that are still in doubt may clear each other. */
    const unsigned wanted = found < 2 ? PARTNERS + 1 : 0;
    for (size_t other = 0; other < hosts && found < wanted; other++) {
        const struct end_record *partner = end_at(inquiry, other, !side);
        if (other == host || !partner->bad || partner->good || partner->guilty)
            continue;
        ask_between(inquiry, side ? other : host, side ? host : other);
        found++;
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
            retested += ask_retest(inquiry, sample);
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

static void inquire(struct inquiry *inquiry)
{
    const struct group *group = inquiry->group;
    size_t good_ends = 0, bad_ends = 0;
    count_flows(inquiry);
    for (size_t i = 0; i < 2 * inquiry->hosts.count; i++) {
        good_ends += inquiry->ends[i].good > 0;
        bad_ends += inquiry->ends[i].bad > 0;
    }
    /* With nothing good to set against it, a bad flow says nothing about where the fault is. */
    if (good_ends == 0 && bad_ends > 0 && group->hosts > 1)
        add_finding(inquiry, (struct finding){FOUND_EVERYWHERE});
    if (good_ends == 0 && group->measured > 0 && !group->like.same_host &&
        group->samples.count <= 4 * group->hosts)
        scout(inquiry);
    if (good_ends == 0 || group->hosts < (group->like.same_host ? 2 : 3))
        return;
    if (bad_ends > 0) {
        charge_ends(inquiry);
        while (inquiry->ancestries && convict_switch(inquiry))
            ;
        charge_wavering_ends(inquiry);
        report_pairs(inquiry);
    }
    report_ends(inquiry);
}

static struct ancestry *find_ancestries(const struct groups *groups, const struct group *group,
                                        const struct topology *topology)
{
    if (topology->switches.count == 0 || group->like.same_host)
        return NULL;
    struct ancestry *ancestries = xcalloc(groups->hosts.count, sizeof *ancestries);
    const bool chosen = group->like.total.link_kind == LINK_ANY;
    for (size_t i = 0; i < groups->hosts.count; i++)
        ancestries[i] =
            topology_ancestry(topology, groups->hosts.at[i],
                              i < group->devices.count && !chosen ? group->devices.at[i] : NULL);
    return ancestries;
}

struct blame blame_find(struct groups *groups, const struct topology *topology)
{
    struct blame blame = {0};
    EACH(group, *groups) {
        struct inquiry inquiry = {&blame,
                                  group,
                                  groups->hosts,
                                  xcalloc(2 * groups->hosts.count, sizeof(struct end_record)),
                                  find_ancestries(groups, group, topology),
                                  topology->switches.count,
                                  g_hash_table_new(NULL, NULL),
                                  xcalloc(group->samples.count, sizeof(bool))};
        inquire(&inquiry);
        free(inquiry.ends);
        free(inquiry.ancestries);
        free(inquiry.open);
        g_hash_table_unref(inquiry.retested);
    }
    return blame;
}
