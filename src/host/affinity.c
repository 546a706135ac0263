#include "host/affinity.h"

#include <numa.h>
#include <numaif.h>
#include <string.h>

/* A policy that the user set, with numactl for one, stays in force. */
static void prefer_node(const json_t *node)
{
    static _Thread_local bool ours;
    int policy;
    if (!ours && (!node || get_mempolicy(&policy, NULL, 0, NULL, 0) != 0 || policy != MPOL_DEFAULT))
        return;
    struct bitmask *nodes = numa_allocate_nodemask();
    if (node)
        numa_bitmask_setbit(nodes, (unsigned)json_integer_value(node));
    set_mempolicy(node ? MPOL_PREFERRED : MPOL_DEFAULT, nodes->maskp, nodes->size + 1);
    numa_bitmask_free(nodes);
    ours = node != NULL;
}

bool host_place(const json_t *end, struct err *err)
{
    const int cpu = (int)get_int(end, "cpu");
    struct bitmask *cpus = numa_bitmask_setbit(numa_allocate_cpumask(), (unsigned)cpu);
    const bool ok =
        numa_sched_setaffinity(0, cpus) == 0 || fail(err, "cannot run on CPU %d: %m", cpu);
    numa_bitmask_free(cpus);
    prefer_node(json_object_get(end, "numa_node"));
    return ok;
}

int host_start_helper(pthread_t *thread, void *(*work)(void *), void *arg)
{
    pthread_attr_t attributes;
    cpu_set_t any;
    memset(&any, 0xff, sizeof any);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof any, &any);
    const int error = pthread_create(thread, &attributes, work, arg);
    pthread_attr_destroy(&attributes);
    return error;
}
