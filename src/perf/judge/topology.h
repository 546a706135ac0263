/* The tree of switches, from Slurm's topology.conf. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#define TOPOLOGY_DEPTH_MAX 16

/* Start from zeroes, which is a topology that knows no host. */
struct topology {
    json_t *numbers; /* of switches, by name */
    json_t *names;   /* the other way round */
    json_t *parents; /* numbers by "host NAME" and "switch NAME"; the first mention wins */
};

bool topology_load(struct topology *topology, const char *path, struct err *err);
void topology_free(struct topology *topology);

/* A host's switches, from its own upward. */
struct ancestry {
    unsigned count;
    size_t at[TOPOLOGY_DEPTH_MAX];
};

struct ancestry topology_ancestry(const struct topology *topology, const char *host);

/* Appends the names that a list such as "n[01-04,7],login" stands for. */
bool hostlist_expand(const char *list, json_t *names, struct err *err);
