/* An InfiniBand subnet as cables, which say nothing of what is up and what is down. */
#pragma once

#include "perf/topology/tree.h"

enum node_kind { NODE_SWITCH, NODE_ADAPTER, NODE_ROUTER };

struct subnet_node {
    enum node_kind kind;
    char *id;          /* such as "S-0002c90300001234"; it holds the GUID */
    char *description; /* may be empty */
    size_t line;       /* of its first mention */
    GPtrArray *peers;  /* each node that it has a cable to, once */

    /* The rest is subnet_attach()'s. */
    const char *name, *device; /* interned; an adapter's name is its host's, or NULL */
    unsigned adapters, level;
    struct subnet_node *joined_to; /* leads to one switch for all that reach each other so far */
};

/* Names the nodes, finds the levels of the switches, and adds the result to `tree`. */
bool subnet_attach(GPtrArray *nodes, struct tree *tree, struct err *err);
