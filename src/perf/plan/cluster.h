/* The ranks of a run and their hosts, as the workers described them. */
#pragma once

#include "perf/model/model.h"

struct rank {
    size_t host;
    size_t slot;                 /* its place among its host's ranks */
    size_t machine;              /* hosts under one kernel, such as containers, share CPUs */
    struct ints cpus, host_cpus; /* as in struct description */
    const char *network;         /* likewise */
};

struct cluster {
    LIST_OF(struct rank) ranks;
    struct host_list hosts;
    LIST_OF(struct ints) host_ranks; /* for each host */
    GHashTable *host_numbers, *machine_numbers;
    int64_t most_cache_bytes, least_memory_bytes; /* of any host */
    int64_t most_ip_rate;                         /* of any interface that hardware has trained */
    size_t least_cpus;                            /* that the job has on any host */
    struct setting_list unknown_names;            /* as in struct description */
    struct setting_list withheld; /* the launcher's settings that MPI rows do not get */
};

/* Adds the next rank. */
void cluster_add(struct cluster *cluster, const struct description *description);
/* Its host takes over the list. */
void cluster_set_ports(struct cluster *cluster, int rank, struct device_list ports);
void cluster_free(struct cluster *cluster);

/* The rank in that place on a host, or -1. */
int cluster_rank(const struct cluster *cluster, const char *host, int64_t slot);

static inline size_t host_number(const struct cluster *cluster, int rank)
{
    return cluster->ranks.at[rank].host;
}

static inline struct host *host_of(const struct cluster *cluster, int rank)
{
    return &cluster->hosts.at[host_number(cluster, rank)];
}

static inline int first_rank(const struct cluster *cluster, size_t host)
{
    return (int)cluster->host_ranks.at[host].at[0];
}
