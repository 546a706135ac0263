#include "perf/plan/cluster.h"

#include "perf/base/alloc.h"

void cluster_add(struct cluster *cluster, json_t *description)
{
    const char *name = get_text(description, "host");
    const char *boot = get_text(description, "boot_id");
    const size_t next = cluster->host_count;
    if (!cluster->index)
        cluster->index = json_pack("{s{} s{}}", "hosts", "machines");
    char *identity = xformat("%s %s", boot, name);
    const size_t number = number_of(json_object_get(cluster->index, "hosts"), identity);
    free(identity);
    if (number == next)
        *APPEND(cluster->hosts, cluster->host_count) = (struct host){
            .name = name,
            .machine = number_of(json_object_get(cluster->index, "machines"), *boot ? boot : name),
            .fingerprint = json_object_get(description, "fingerprint"),
            .devices = json_object()};
    struct host *host = &cluster->hosts[number];
    const struct rank rank = {number, host->rank_count, json_incref(description)};
    *APPEND(host->ranks, host->rank_count) = (int)cluster->rank_count;
    *APPEND(cluster->ranks, cluster->rank_count) = rank;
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
