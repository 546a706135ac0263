/* Who talks to whom. */
#pragma once

#include "perf/plan/cluster.h"

struct pair {
    int ranks[2];  /* the initiator, then the responder */
    unsigned step; /* pairs of one step can run at the same time */
};

/* Pairs come in the order of their steps. */
struct pairs {
    struct pair *at;
    size_t count;
    bool together; /* a step's pairs compete, and make one case with their total */
};

enum pairing_kind {
    PAIRING_NEIGHBOURS,
    PAIRING_ALL,
    PAIRING_RANDOM,
    PAIRING_BISECTION,
    PAIRING_INCAST,
    PAIRING_FILE,
};

/* What --pairs asks for. */
struct pairing {
    enum pairing_kind kind;
    const char *argument; /* incast's target or the file's path; may be NULL */
    uint64_t steps;       /* of a random sample */
    uint64_t seed;
    json_t *lines; /* of the file */
};

/* The pairing borrows from `text`. The caller releases `lines`. */
bool pairing_parse(struct pairing *pairing, const char *text, struct err *err);

/* A pair file may name hosts in `absent`, an object or NULL; those lines are passed over. */
bool pairs_make(struct pairs *pairs, const struct pairing *pairing, const struct cluster *cluster,
                const json_t *absent, struct err *err);

/* Gives each rank one partner, on another host as far as possible. An odd rank gets none. */
void pairs_neighbours(struct pairs *pairs, const struct cluster *cluster);
