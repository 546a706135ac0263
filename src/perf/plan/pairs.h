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
};

/* Gives each rank one partner, on another host as far as possible. An odd rank gets none. */
void pairs_neighbours(struct pairs *pairs, const struct cluster *cluster);
