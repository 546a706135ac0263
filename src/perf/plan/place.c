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

/* A row's own list overrides the launcher's. Returns a new array of [number, core]. */
static json_t *candidates(const struct cluster *cluster, int rank, const struct test *test)
{
    cpu_set_t named;
    struct err never;
    if (!test->cpus || !parse_cpus(test->cpus, &named, &never))
        return json_incref(json_object_get(cluster->ranks[rank].description, "cpus"));
    json_t *cpus = json_array();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &named))
            json_array_append_new(cpus, json_pack("[ii]", cpu, cpu));
    return cpus;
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
    json_auto_t *cpus = candidates(cluster, rank, test);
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
