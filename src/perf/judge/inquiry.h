/* The inquiry into one group, which blame.c holds into its ends and pairs, and the files that
 * are named below into what lies between them. */
#pragma once

#include "perf/judge/judge.h"

struct end_record {
    uint32_t cases, good, bad, retests;
    const struct end_record *accuser; /* the last proven partner with which it was bad */
    bool corroborated;                /* there was more than one */
    uint32_t witnessed;               /* flows with a proven partner */
    uint32_t lapses;                  /* those that were bad, although it is proven too */
    uint32_t good_partner;            /* the last, if it has one */
    uint16_t slot;
    bool guilty;
    const struct sample *example; /* of a bad flow */
};

enum retested {
    NOT_RETESTED,
    RETEST_ASKED,
    RETEST_GOOD,
    RETEST_BAD,
    RETEST_BAD_IN_COMPANY, /* beside other retests that were bad */
};

struct inquiry {
    struct blame *blame;
    const struct judge *judge;
    struct group *group;
    struct names hosts;
    struct end_record *ends;     /* two for each host */
    struct ancestry *ancestries; /* by host; nullptr without a topology */
    struct names switches;       /* of that topology */
    size_t *adapters;            /* see group_adapters() */
    GHashTable *retested;        /* by pair_key() */
    GHashTable *bad_steps; /* the hosts_key() of a step's one bad pair, or nullptr for several */
    bool *open;            /* for each sample: bad, and not yet laid at any part's door */
};

#define EACH_SAMPLE(sample, inquiry)                                                               \
    EACH(sample, (inquiry)->group->samples)                                                        \
        if (!sample->pooled && !sample->jammed)

static inline struct end_record *end_at(const struct inquiry *inquiry, size_t host, unsigned side)
{
    return &inquiry->ends[2 * host + (inquiry->group->both_ways ? 0 : side)];
}

static inline struct end_record *end_of(const struct inquiry *inquiry, const struct sample *sample,
                                        unsigned side)
{
    return end_at(inquiry, sample->hosts[side], side);
}

static inline bool *open_of(const struct inquiry *inquiry, const struct sample *sample)
{
    return &inquiry->open[sample - inquiry->group->samples.at];
}

static inline bool is_good(const struct sample *sample)
{
    return sample->hashed || (!sample->outlier && (sample->verdict == VERDICT_PASS ||
                                                   sample->verdict == VERDICT_UNJUDGED));
}

/* The same for both directions. */
static inline void *hosts_key(const struct sample *pair)
{
    return host_pair_key(pair->hosts[0], pair->hosts[1]);
}

static inline void *pair_key(const struct sample *pair)
{
    return AS_KEY(hash_mix(hash_mix(1, (uint64_t)pair->hosts[0] << 16 | pair->slots[0]),
                           (uint64_t)pair->hosts[1] << 16 | pair->slots[1]));
}

static inline enum retested retest_of(const struct inquiry *inquiry, const struct sample *pair)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(inquiry->retested, pair_key(pair)));
}

static inline bool is_bad(const struct inquiry *inquiry, const struct sample *sample)
{
    if (sample->hashed)
        return false;
    return sample->outlier || sample->verdict == VERDICT_FAIL || sample->verdict == VERDICT_ERROR ||
           sample_is_lapse(inquiry->group, sample);
}

/* Whether a bad flow's pair was the only bad one at its time. */
static inline bool is_alone(const struct inquiry *inquiry, const struct sample *sample)
{
    return sample->step
               ? g_hash_table_lookup(inquiry->bad_steps, GUINT_TO_POINTER(sample->step)) != nullptr
               : sample->number == RETEST;
}

/* nullptr if it is not known. */
static inline const char *leaf_name(const struct inquiry *inquiry, size_t host)
{
    const struct route_map *map = &inquiry->judge->routes;
    if (inquiry->adapters && inquiry->adapters[host] != NO_ADAPTER)
        return map->routes->switches.at[route_leaf(map, inquiry->adapters[host])].name;
    return inquiry->ancestries && inquiry->ancestries[host].count > 0
               ? inquiry->switches.at[inquiry->ancestries[host].at[0]]
               : nullptr;
}

static inline struct retest retest_like(const struct group *group, struct names hosts,
                                        const struct sample *pair, enum retest_manner manner)
{
    return (struct retest){&group->like,
                           {hosts.at[pair->hosts[0]], hosts.at[pair->hosts[1]]},
                           {pair->slots[0], pair->slots[1]},
                           manner};
}

static inline struct finding *add_finding(struct inquiry *inquiry, struct finding finding)
{
    finding.group = inquiry->group;
    struct finding *added = PUSH(inquiry->blame->findings);
    *added = finding;
    return added;
}

static inline bool has_guilty_end(const struct inquiry *inquiry, const struct sample *sample)
{
    return end_of(inquiry, sample, 0)->guilty || end_of(inquiry, sample, 1)->guilty;
}

/* Lays a flow, if it is open, at the door of a part that was just named. */
static inline void explain(struct inquiry *inquiry, struct sample *sample)
{
    sample->explained |= *open_of(inquiry, sample);
    *open_of(inquiry, sample) = false;
}

/* Each asks for a retest, unless the pair has had one, and returns whether it did. A host with
 * several ranks takes part with the one that it was last seen with. */
bool ask_between(struct inquiry *inquiry, size_t from, size_t to);
bool ask_alone(struct inquiry *inquiry, size_t from, size_t to);
bool ask_again_alone(struct inquiry *inquiry, const struct sample *pair);
/* Sets an end against partners that would prove it sound or bad. */
void retest_end(struct inquiry *inquiry, size_t host, unsigned side);

/* crowding.c: closes the flows that are slow only beside others, and names their uplink unless that
 * was planned. Returns whether it has asked for retests. */
bool convict_crowding(struct inquiry *inquiry);

/* cables.c: names the cables and switches that the routes of the open flows have in common. */
void convict_cables(struct inquiry *inquiry);
/* Acquits a guilty end whose bad flows all took one such cable, and names both as candidates. */
void doubt_ends(struct inquiry *inquiry);
struct route route_of(const struct inquiry *inquiry, const struct sample *sample);

/* episodes.c: in a soak, names the parts that were bad for a time. */
void convict_episodes(struct inquiry *inquiry);

/* fabric.c: names the switches, or without a topology the uplinks, that the open flows follow. */
void convict_fabric(struct inquiry *inquiry);

#define SOAK_AGAIN                                                                                 \
    "Return nothing yet. Look in the logs of the hosts and switches for that time, and soak "      \
    "again."

/* parts.c: takes over a suspect in the fabric, for which that bad flow speaks. */
struct finding *add_part(struct inquiry *inquiry, struct suspect suspect,
                         const struct sample *sample);
void suspect_add_cable(struct suspect *suspect, const struct route_map *map, uint32_t link);
