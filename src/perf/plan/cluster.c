#include "perf/plan/cluster.h"

static struct ints copy_every(struct ints from, size_t stride)
{
    struct ints copy = {};
    for (size_t i = 0; i < from.count - from.count % 2; i += stride)
        *PUSH(copy) = from.at[i];
    return copy;
}

/* Hosts that have one name, as in a fresh image, are told apart by a number. */
static const char *unique_name(const struct cluster *cluster, const char *name, size_t machine,
                               const char *network)
{
    const char *unique = name;
    for (int twin = 2;; twin++) {
        const size_t known = known_number(cluster->host_numbers, unique);
        const struct rank *first =
            known == SIZE_MAX ? nullptr : &cluster->ranks.at[first_rank(cluster, known)];
        if (!first || (first->machine == machine && first->network == network))
            return unique;
        unique = intern_format("%s#%d", or_empty(name), twin);
    }
}

void cluster_add(struct cluster *cluster, const struct description *description)
{
    if (!cluster->host_numbers) {
        cluster->host_numbers = g_hash_table_new(nullptr, nullptr);
        cluster->machine_numbers = g_hash_table_new(nullptr, nullptr);
    }
    const size_t machine =
        number_of(cluster->machine_numbers,
                  description->boot_id ? description->boot_id : description->host.name);
    const char *name = unique_name(cluster, description->host.name, machine, description->network);
    const size_t number = number_of(cluster->host_numbers, name);
    if (number == cluster->hosts.count) {
        record_copy(host_record(), PUSH(cluster->hosts), &description->host);
        cluster->hosts.at[number].name = name;
        *PUSH(cluster->host_ranks) = (struct ints){};
    }
    struct ints *ranks = &cluster->host_ranks.at[number];
    *PUSH(cluster->hosts.at[number].binding) = (struct binding){
        intern_format("%zu", cluster->ranks.count), copy_every(description->cpus, 2)};
    *PUSH(*ranks) = (int64_t)cluster->ranks.count;
    *PUSH(cluster->ranks) = (struct rank){number,
                                          ranks->count - 1,
                                          machine,
                                          copy_every(description->cpus, 1),
                                          copy_every(description->host_cpus, 1),
                                          description->network};
    cluster->most_cache_bytes = MAX(cluster->most_cache_bytes, description->cache_bytes);
    if (!cluster->least_memory_bytes || description->memory_bytes < cluster->least_memory_bytes)
        cluster->least_memory_bytes = description->memory_bytes;
    if (!cluster->least_cpus || description->host_cpus.count / 2 < cluster->least_cpus)
        cluster->least_cpus = description->host_cpus.count / 2;
    EACH(unknown, description->unknown_names)
        setting_put(&cluster->unknown_names, unknown->name, unknown->value);
}

void cluster_set_ports(struct cluster *cluster, int rank, struct device_list ports)
{
    host_of(cluster, rank)->ports = ports;
    EACH(port, ports)
        if (port->kind == DEVICE_IP && !port->virtual)
            cluster->most_ip_rate = MAX(cluster->most_ip_rate, port->link_rate);
}

void cluster_free(struct cluster *cluster)
{
    EACH(rank, cluster->ranks) {
        free(rank->cpus.at);
        free(rank->host_cpus.at);
    }
    EACH(ranks, cluster->host_ranks)
        free(ranks->at);
    free(cluster->ranks.at);
    free(cluster->host_ranks.at);
    host_list_clear(&cluster->hosts);
    setting_list_clear(&cluster->withheld);
    setting_list_clear(&cluster->unknown_names);
    if (cluster->host_numbers) {
        g_hash_table_unref(cluster->host_numbers);
        g_hash_table_unref(cluster->machine_numbers);
    }
    *cluster = (struct cluster){};
}

int cluster_rank(const struct cluster *cluster, const char *host, int64_t slot)
{
    const size_t number = known_number(cluster->host_numbers, host);
    return number != SIZE_MAX && (size_t)slot < cluster->host_ranks.at[number].count
               ? (int)cluster->host_ranks.at[number].at[slot]
               : -1;
}
