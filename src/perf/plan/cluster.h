/* The ranks of a run and their hosts, as the workers described them. */
#pragma once

#include "perf/spec/test.h"

struct host {
    const char *name;
    size_t machine; /* hosts under one kernel, such as containers, share CPUs and this number */
    json_t *fingerprint;
    json_t *devices; /* by transport: an array, or the text of why there is none */
    int *ranks;
    size_t rank_count;
};

struct rank {
    size_t host;
    size_t slot;         /* its place among its host's ranks */
    json_t *description; /* with its own "cpus" and the "host_cpus", each as [number, core] */
};

struct cluster {
    struct rank *ranks;
    size_t rank_count;
    struct host *hosts;
    size_t host_count;
    json_t *index; /* numbers of hosts and machines by name */
};

/* Adds the next rank, from its worker's answer to "describe". */
void cluster_add(struct cluster *cluster, json_t *description);
void cluster_free(struct cluster *cluster);

static inline const struct host *host_of(const struct cluster *cluster, int rank)
{
    return &cluster->hosts[cluster->ranks[rank].host];
}
