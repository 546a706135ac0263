#include "perf/plan/collectives.h"

#include "perf/model/rails.h"

static const struct lane_list *lanes_of(const struct plan *plan, const struct row *row)
{
    return &plan->lanes->of_rows[row->number];
}

/* Returns false if the lane is not for this host. */
static bool own_path(const struct plan *plan, const struct row *row, const struct lane *lane,
                     size_t host, struct path *path)
{
    return lane_path(plan->lanes, lane, &row->test, (size_t[]){host, host}, path);
}

static void add_member(struct planned_case *planned, int64_t rank, struct path path)
{
    planned->threads = 1;
    *PUSH(planned->connections) = (struct connection){{(int)rank, (int)rank}, path};
}

static struct paths paths_off_lanes(const struct plan *plan, const struct row *row,
                                    struct ints ranks)
{
    return paths_find(
        row, (const struct host *[]){host_of(plan->cluster, (int)ranks.at[0]),
                                     host_of(plan->cluster, (int)ranks.at[ranks.count - 1])});
}

/* On `lane`, or if that is nullptr on `path`. */
static struct planned_case group_on(const struct plan *plan, const struct row *row, uint64_t size,
                                    struct ints ranks, const struct lane *lane, struct path path)
{
    struct planned_case planned = {row, size};
    EACH(rank, ranks) {
        if (lane && !own_path(plan, row, lane, host_number(plan->cluster, (int)*rank), &path))
            path = path_missing(&row->test, host_of(plan->cluster, (int)*rank));
        add_member(&planned, *rank, path);
    }
    return planned;
}

struct planned_case plan_group(const struct plan *plan, const struct row *row, uint64_t size,
                               struct ints ranks, const struct path *like)
{
    g_assert(ranks.count > 0 && ranks.at);
    const struct lane *best = nullptr;
    const bool crosses = host_number(plan->cluster, (int)ranks.at[0]) !=
                         host_number(plan->cluster, (int)ranks.at[ranks.count - 1]);
    EACH(lane, *lanes_of(plan, row))
        if (!best ||
            (!lane->blocked.obstacle && plan->lanes->rails.at[lane->rail].name == like->rail))
            best = lane;
    if (best && (crosses || ranks.count == 1))
        return group_on(plan, row, size, ranks, best, *like);
    const struct paths paths = paths_off_lanes(plan, row, ranks);
    const struct path *path = paths.at;
    EACH(other, paths)
        path = other->names[0] == like->names[0] ? other : path;
    const struct planned_case planned = group_on(plan, row, size, ranks, nullptr, *path);
    free(paths.at);
    return planned;
}

struct planned_case plan_group_like(const struct plan *plan, struct planned_case planned,
                                    const struct planned_case *model)
{
    struct ints ranks = {};
    EACH(member, model->connections)
        *PUSH(ranks) = member->ranks[0];
    const size_t step = planned.step;
    planned = plan_group(plan, planned.row, planned.size, ranks, &model->connections.at->path);
    planned.step = step;
    free(ranks.at);
    return planned;
}

/* Groups are made of units: hosts or, where there is only one, its ranks. */
static struct ints ranks_of(const struct cluster *cluster, const int64_t *units, size_t count)
{
    struct ints ranks = {};
    for (const int64_t *unit = units; unit < units + count; unit++)
        if (cluster->hosts.count == 1)
            *PUSH(ranks) = *unit;
        else
            EACH(rank, cluster->host_ranks.at[*unit])
                *PUSH(ranks) = *rank;
    return ranks;
}

static void add_group(struct plan *plan, const struct row *row, uint64_t size, struct ints units,
                      const struct lane *lane, struct path path)
{
    const struct ints ranks = ranks_of(plan->cluster, units.at, units.count);
    struct planned_case planned = group_on(plan, row, size, ranks, lane, path);
    planned.step = plan->steps;
    plan->crosses_hosts |= plan->cluster->hosts.count > 1 && units.count > 1;
    *PUSH(plan->cases) = planned;
    free(ranks.at);
}

/* Only groups of one size can be set against each other, so a last one borrows from its neighbour,
 * and runs after it. */
static void add_groups(struct plan *plan, const struct row *row, uint64_t size, struct ints units,
                       const struct lane *lane, struct path path)
{
    const size_t each = row->test.group_size ? MIN(row->test.group_size, units.count) : units.count;
    for (size_t first = 0; first < units.count; first += each) {
        plan->steps += first + each > units.count;
        add_group(plan, row, size, (struct ints){units.at + MIN(first, units.count - each), each},
                  lane, path);
    }
    plan->steps++;
}

static bool has_bad_way(const struct plan *plan, const struct lane *lane, size_t host)
{
    const struct port_fault_list *faults = plan->lanes->faults;
    for (size_t i = 0; faults && i < faults->count; i++)
        if (faults->at[i].peer && faults->at[i].host == plan->cluster->hosts.at[host].name &&
            faults->at[i].rail == plan->lanes->rails.at[lane->rail].name)
            return true;
    return false;
}

/* The groups pass by a host that is out, which keeps a case that says so. */
static void add_on_lane(struct plan *plan, const struct row *row, uint64_t size, struct ints hosts,
                        const struct lane *lane)
{
    struct ints fit = {};
    struct path path;
    EACH(host, hosts) {
        if (!own_path(plan, row, lane, (size_t)*host, &path))
            continue;
        if (!path.obstacle && has_bad_way(plan, lane, (size_t)*host)) {
            path.obstacle = "it does not reach some of the other hosts";
            path.fatal = path.port_fault = true;
        }
        if (path.obstacle)
            add_group(plan, row, size, (struct ints){host, 1}, nullptr, path);
        else
            *PUSH(fit) = *host;
    }
    if (fit.count > 1)
        add_groups(plan, row, size, fit, lane, path);
    plan->steps++;
    free(fit.at);
}

static void add_at_size(struct plan *plan, const struct row *row, uint64_t size, struct ints units)
{
    if (units.count > 1 && lanes_of(plan, row)->count > 0) {
        EACH(lane, *lanes_of(plan, row))
            if (lane->blocked.obstacle)
                add_groups(plan, row, size, units, nullptr, lane->blocked);
            else
                add_on_lane(plan, row, size, units, lane);
        return;
    }
    const struct ints ranks = ranks_of(plan->cluster, units.at, units.count);
    const struct paths paths = paths_off_lanes(plan, row, ranks);
    EACH(path, paths)
        add_groups(plan, row, size, units, nullptr, *path);
    free(paths.at);
    free(ranks.at);
}

void plan_add_collective(struct plan *plan, const struct row *row, const bool *paired)
{
    const struct cluster *cluster = plan->cluster;
    struct ints units = {};
    for (size_t host = 0; cluster->hosts.count > 1 && host < cluster->hosts.count; host++) {
        bool takes_part = false;
        EACH(rank, cluster->host_ranks.at[host])
            takes_part |= paired[*rank];
        if (takes_part)
            *PUSH(units) = (int64_t)host;
    }
    for (size_t rank = 0; cluster->hosts.count == 1 && rank < cluster->ranks.count; rank++)
        *PUSH(units) = (int64_t)rank;
    for (unsigned i = 0; units.count > 0 && i < row->test.size.count; i++)
        add_at_size(plan, row, row->test.size.at[i], units);
    free(units.at);
}

/* `size` is as in OSU's programs, and the bandwidths are as in nccl-tests. */
double case_joint_factor(const struct planned_case *planned)
{
    const struct test *test = &planned->row->test;
    const double members = (double)planned->connections.count;
    if (!is_collective(test))
        return test->all_ranks && metric_dimension(test->metric) != DIM_TIME ? members : 1;
    if (metric_dimension(test->metric) != DIM_BANDWIDTH)
        return 1;
    const double buffer = op_is(test, BIT(OP_ALLGATHER) | BIT(OP_ALLTOALL)) ? members : 1;
    if (test->metric != METRIC_BUSBW || test->op == OP_BCAST)
        return buffer;
    return buffer * (test->op == OP_ALLREDUCE ? 2 : 1) * (members - 1) / members;
}
