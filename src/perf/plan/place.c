#include "perf/plan/place.h"

bool cpu_is_local(const struct device *device, int cpu)
{
    static const char *parsed;
    static cpu_set_t cpus;
    static bool known;
    if (!device || !device->local_cpus)
        return true;
    if (parsed != device->local_cpus)
        known = parse_cpus(parsed = device->local_cpus, &cpus, &(struct err){});
    return !known || (cpu >= 0 && CPU_ISSET(cpu, &cpus));
}

static bool has_local_cpu(struct ints cpus, const struct device *device)
{
    for (size_t i = 0; i < cpus.count; i += 2)
        if (cpu_is_local(device, (int)cpus.at[i]))
            return true;
    return false;
}

/* Whether a row may leave the CPUs to which the launcher bound its rank. One with one end has its
 * host to itself. One for all ports at once needs CPUs near each. And a launcher binds a host's
 * only rank with no regard to where the port is. */
static bool may_use_host(const struct cluster *cluster, int rank, const struct device *device,
                         const struct test *test)
{
    if (test->ends == 1)
        return test->share == SHARE_NONE && (test->threads != 1 || device);
    return cluster->hosts.count > 1 &&
           (test->rails == RAILS_TOGETHER ||
            (cluster->host_ranks.at[host_number(cluster, rank)].count == 1 &&
             !has_local_cpu(cluster->ranks.at[rank].cpus, device)));
}

/* A row's own list overrides the launcher's. On a device that stands for a NUMA node, it stays on
 * that node. Returns each CPU and its core, borrowed or in `made`. */
static struct ints candidates(const struct cluster *cluster, int rank, const struct device *device,
                              const struct test *test, struct ints *made)
{
    const struct rank *own = &cluster->ranks.at[rank];
    const struct ints allowed =
        may_use_host(cluster, rank, device, test) ? own->host_cpus : own->cpus;
    cpu_set_t named;
    if (test->cpus && parse_cpus(test->cpus, &named, &(struct err){})) {
        for (int number = 0; number < 2 * CPU_SETSIZE; number++)
            if (CPU_ISSET(number / 2, &named))
                *PUSH(*made) = number / 2;
    } else if (device && device->kind == DEVICE_NUMA) {
        for (size_t i = 0; i < allowed.count; i++)
            if (cpu_is_local(device, (int)allowed.at[i - i % 2]))
                *PUSH(*made) = allowed.at[i];
    } else {
        return allowed;
    }
    return *made;
}

size_t place_cpu_count(const struct cluster *cluster, int rank, const struct device *device,
                       const struct test *test)
{
    struct ints made = {};
    const size_t count = candidates(cluster, rank, device, test, &made).count / 2;
    free(made.at);
    return count;
}

/* Lower is better; SIZE_MAX is out of the question. */
static size_t seat_cost(const struct placement *placement, struct seat seat, bool local)
{
    size_t sharers = 0;
    bool busy_core = false;
    for (size_t i = seat.before; i > 0; i = placement->seats.at[i - 1].before) {
        const struct seat *other = &placement->seats.at[i - 1];
        if (other->cpu == seat.cpu && (other->polls || seat.polls))
            return SIZE_MAX;
        sharers += other->cpu == seat.cpu;
        busy_core |= other->core == seat.core;
    }
    return 4 * sharers + (local ? 0 : 2) + busy_core;
}

int place_end(struct placement *placement, const struct cluster *cluster, int rank,
              const struct device *device, const struct test *test)
{
    struct ints made = {};
    const struct ints cpus = candidates(cluster, rank, device, test, &made);
    const size_t machine = cluster->ranks.at[rank].machine;
    struct seat best = {.cpu = -1};
    size_t least = SIZE_MAX;
    if (!placement->last_seats)
        placement->last_seats = xcalloc(cluster->hosts.count, sizeof *placement->last_seats);
    for (size_t i = 0; i < cpus.count && least > 0; i += 2) {
        const struct seat seat = {machine, placement->last_seats[machine], (int)cpus.at[i],
                                  (int)cpus.at[i + 1], test->wait == WAIT_POLL};
        const size_t cost = seat_cost(placement, seat, cpu_is_local(device, seat.cpu));
        if (cost < least) {
            best = seat;
            least = cost;
        }
    }
    free(made.at);
    if (best.cpu >= 0) {
        *PUSH(placement->seats) = best;
        placement->last_seats[machine] = placement->seats.count;
    }
    return best.cpu;
}

void placement_undo(struct placement *placement, size_t count)
{
    while (placement->seats.count > count) {
        const struct seat *seat = &placement->seats.at[--placement->seats.count];
        placement->last_seats[seat->machine] = seat->before;
    }
}

void placement_free(struct placement *placement)
{
    free(placement->seats.at);
    free(placement->last_seats);
    *placement = (struct placement){};
}
