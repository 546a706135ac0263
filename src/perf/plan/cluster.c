#include "perf/plan/cluster.h"

#include "perf/base/alloc.h"

/* The number that `key` was first given; `next` if it is new. Takes over `key`. */
static size_t number_of(json_t *index, char *key, size_t next)
{
    if (!json_object_get(index, key))
        json_object_set_new(index, key, json_integer((json_int_t)next));
    const size_t number = (size_t)get_int(index, key);
    free(key);
    return number;
}

void cluster_add(struct cluster *cluster, json_t *description)
{
    const char *name = get_text(description, "host");
    const char *boot = get_text(description, "boot_id");
    const size_t next = cluster->host_count;
    if (!cluster->index)
        cluster->index = json_object();
    const size_t number = number_of(cluster->index, xformat("host %s %s", boot, name), next);
    if (number == next)
        *APPEND(cluster->hosts, cluster->host_count) = (struct host){
            .name = name,
            .machine = number_of(cluster->index, xformat("machine %s", *boot ? boot : name), next),
            .fingerprint = json_object_get(description, "fingerprint"),
            .devices = json_object()};
    struct host *host = &cluster->hosts[number];
    *APPEND(host->ranks, host->rank_count) = (int)cluster->rank_count;
    *APPEND(cluster->ranks, cluster->rank_count) = (struct rank){number, json_incref(description)};
}

void cluster_free(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->rank_count; i++)
        json_decref(cluster->ranks[i].description);
    for (size_t i = 0; i < cluster->host_count; i++) {
        json_decref(cluster->hosts[i].devices);
        free(cluster->hosts[i].ranks);
    }
    free(cluster->ranks);
    free(cluster->hosts);
    json_decref(cluster->index);
    *cluster = (struct cluster){0};
}
