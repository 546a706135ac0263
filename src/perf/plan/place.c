#include "perf/plan/place.h"

#include "perf/base/alloc.h"

#include <string.h>

/* Where the device has no known place, every CPU is local. */
static cpu_set_t local_cpus(const json_t *device)
{
    cpu_set_t cpus;
    struct err unknown;
    if (!parse_cpus(get_text(device, "local_cpus"), &cpus, &unknown))
        memset(&cpus, 0xff, sizeof cpus);
    return cpus;
}

bool cpu_is_local(const json_t *device, int cpu)
{
    const cpu_set_t cpus = local_cpus(device);
    return CPU_ISSET(cpu, &cpus);
}

/* A row's own list overrides the launcher's. A row with one end has its host to itself, so its
 * threads are not held to the core that the launcher gave the rank. On a device that stands for a
 * NUMA node, it stays on that node. Returns a new array of [number, core]. */
static json_t *candidates(const struct cluster *cluster, int rank, const json_t *device,
                          const struct test *test)
{
    const bool alone = test->ends == 1 && test->share == SHARE_NONE;
    const bool confined = test->transport == TRANSPORT_memory && device;
    json_t *allowed =
        json_object_get(cluster->ranks[rank].description,
                        alone && (test->threads != 1 || device) ? "host_cpus" : "cpus");
    if (!test->cpus && !confined)
        return json_incref(allowed);
    json_t *cpus = json_array(), *cpu;
    cpu_set_t named;
    struct err never;
    size_t i;
    if (test->cpus && parse_cpus(test->cpus, &named, &never)) {
        for (int number = 0; number < CPU_SETSIZE; number++)
            if (CPU_ISSET(number, &named))
                json_array_append_new(cpus, json_pack("[ii]", number, number));
    } else {
        json_array_foreach(allowed, i, cpu)
            if (cpu_is_local(device, (int)json_integer_value(json_array_get(cpu, 0))))
                json_array_append(cpus, cpu);
    }
    return cpus;
}

size_t place_cpu_count(const struct cluster *cluster, int rank, const json_t *device,
                       const struct test *test)
{
    json_auto_t *cpus = candidates(cluster, rank, device, test);
    return json_array_size(cpus);
}

/* Lower is better; SIZE_MAX is out of the question. */
static size_t seat_cost(const struct placement *placement, struct seat seat, const cpu_set_t *local)
{
    size_t sharers = 0;
    bool busy_core = false;
    for (const struct seat *other = placement->seats; other < placement->seats + placement->count;
         other++) {
        if (other->machine != seat.machine)
            continue;
        if (other->cpu == seat.cpu && (other->polls || seat.polls))
            return SIZE_MAX;
        sharers += other->cpu == seat.cpu;
        busy_core |= other->core == seat.core;
    }
    return 4 * sharers + (CPU_ISSET(seat.cpu, local) ? 0 : 2) + busy_core;
}

int place_end(struct placement *placement, const struct cluster *cluster, int rank,
              const json_t *device, const struct test *test)
{
    const cpu_set_t local = local_cpus(device);
    json_auto_t *cpus = candidates(cluster, rank, device, test);
    struct seat best = {.cpu = -1};
    size_t least = SIZE_MAX, i;
    json_t *cpu;
    json_array_foreach(cpus, i, cpu) {
        const struct seat seat = {
            host_of(cluster, rank)->machine, (int)json_integer_value(json_array_get(cpu, 0)),
            (int)json_integer_value(json_array_get(cpu, 1)), test->wait == WAIT_POLL};
        const size_t cost = seat_cost(placement, seat, &local);
        if (cost < least) {
            best = seat;
            least = cost;
        }
        if (cost == 0)
            break;
    }
    if (best.cpu >= 0)
        *APPEND(placement->seats, placement->count) = best;
    return best.cpu;
}
