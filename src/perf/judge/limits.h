/* Which limits apply to a flow. */
#pragma once

#include "perf/model/case.h"
#include "perf/spec/spec.h"

/* What a limit is about, where a case has several flows. */
enum reach {
    REACH_PORT,  /* all that one port carries one way */
    REACH_PAIR,  /* that, both ways together */
    REACH_TOTAL, /* the whole case */
};

struct bound {
    double min, max;    /* NaN where there is none */
    const char *origin; /* the entry that won, and any that scaled it */
    const char *source; /* where that entry says its figures come from */
    enum reach reach;
};

/* What an entry can match on. Texts are interned. */
struct facts {
    const char *text[MATCH_SIZE];
    const char *peer; /* the second host */
    int64_t size;
    const struct row *row; /* nullptr for a case whose row is not known */
    enum metric metric;
    bool side;        /* an interface beside RDMA */
    bool chosen;      /* UCP picked the path */
    bool falls_short; /* no one connection fills the link */
};

struct limits {
    struct facts facts;
    struct bound own;      /* from the row or an envelope */
    struct bound contract; /* binds beside that */
    double link_rate;      /* that was contracted for one port; 0 if none */
    const char *rail;
    bool under_contract;    /* it is held to a share of that rate */
    const char *lack;       /* when there are no limits: why */
    const char *old_path;   /* if a calibrated envelope has the case on another path: that one */
    enum notation notation; /* of its own limit */
    double tolerance;       /* of a comparison */
    struct known_failure known; /* without `until` if it is not expected to fail */
};

struct limit_finder {
    struct result *result;
    GHashTable *hosts;         /* fingerprints, by name */
    GPtrArray *found;          /* the limits for each distinct set of facts */
    GHashTable *by_hash;       /* the same */
    GHashTable *matched;       /* entries of the given envelopes that some case has matched */
    GHashTable *bound_fabrics; /* whose contract has bound a case; nullptr stands for --link-rate */
    bool has_allowances;       /* some row or entry gives a tolerance or a known failure */
    bool paths_capped;         /* some path was asked for less than its link has */
    bool by_host, by_mtu;      /* some entry matches on that */
};

void limits_start(struct limit_finder *finder, struct result *result);
void limits_free(struct limit_finder *finder);

/* For a flow that was measured. The result lasts as long as the finder. */
const struct limits *limits_find(struct limit_finder *finder, const struct row *row,
                                 const struct case_result *c, const struct flow *flow);

/* allowance.c: the strictest tolerance of a case's flows. */
double limits_tolerance(struct limit_finder *finder, const struct row *row,
                        const struct case_result *c);
/* For limits.c. */
bool rules_have_allowances(const struct result *result);
void limits_allow(struct limit_finder *finder, struct limits *limits);

/* A bit for each key on which an entry does not match; MATCH_METRIC too if its units do not fit. */
unsigned entry_misses(const struct entry *entry, const struct facts *facts);
bool condition_holds(const struct condition *condition, const struct facts *facts);
bool envelope_is_for(const struct envelope *envelope, const struct facts *facts);
bool entry_is_calibrated(const struct entry *entry);

/* Each given envelope of which nothing, its bases included, has matched. The caller frees the list.
 */
struct names limits_unmatched(const struct limit_finder *finder);

/* The rate that a device is contracted for, or 0. --link-rate is not for an interface beside RDMA.
 */
double contracted_rate(const struct rules *rules, const struct fabric *fabric, bool side);

/* The units of the user's own limit, or else of the contract. */
enum notation limits_notation(const struct limit_finder *finder, const struct limits *limits,
                              const struct case_result *c);

/* What a flow's limit is, in words, such as "90% of the contracted 200 Gb/s". */
const char *limit_basis(const struct result *result, const struct case_result *c,
                        const struct flow *flow);

/* Nominal rates are rounded, and a short round gains from a link's burst. */
#define LINK_SLACK 1.05
