#include "perf/plan/plan.h"

#include "perf/model/rails.h"
#include "perf/plan/collectives.h"
#include "perf/plan/hashing.h"
#include "perf/plan/place.h"
#include "perf/plan/together.h"
#include "perf/spec/memory_size.h"

#include <math.h>
#include <string.h>

/* A part ends with the step of the pairing in which it gets this many cases. */
#define PART_CASES 2048
#define STEP_CASES_MAX 20e6

static bool takes_lanes(const struct plan *plan, const struct row *row, const int ranks[2])
{
    return host_number(plan->cluster, ranks[0]) != host_number(plan->cluster, ranks[1]) &&
           plan->lanes->of_rows[row->number].count > 0;
}

static bool path_on_lane(const struct plan *plan, const struct row *row, const struct lane *lane,
                         const int ranks[2], struct path *path)
{
    const size_t hosts[] = {host_number(plan->cluster, ranks[0]),
                            host_number(plan->cluster, ranks[1])};
    return lane_path(plan->lanes, lane, &row->test, hosts, path);
}

static struct paths paths_between(const struct plan *plan, const struct row *row,
                                  const int ranks[2])
{
    const struct host *const hosts[] = {host_of(plan->cluster, ranks[0]),
                                        host_of(plan->cluster, ranks[1])};
    struct paths paths = {};
    struct path path;
    if (!takes_lanes(plan, row, ranks))
        return paths_find(row, hosts);
    EACH(lane, plan->lanes->of_rows[row->number])
        if (path_on_lane(plan, row, lane, ranks, &path))
            *PUSH(paths) = path;
    if (paths.count == 0)
        *PUSH(paths) = path_missing(&row->test, hosts[0]);
    return paths;
}

/* One size serves all hosts, so that they can be compared. */
static uint64_t size_at(const struct plan *plan, const struct row *row, unsigned index)
{
    return memory_row_sizes_itself(&row->test)
               ? memory_row_size(&row->test, (uint64_t)plan->cluster->most_cache_bytes,
                                 (uint64_t)plan->cluster->least_memory_bytes)
               : row->test.size.at[index];
}

/* Whether the plan's current step has a case between the hosts of these ranks. */
static bool plan_has_hosts(const struct plan *plan, const int ranks[2])
{
    const struct cluster *cluster = plan->cluster;
    for (size_t i = plan->cases.count; i-- > 0 && plan->cases.at[i].step == plan->steps;) {
        const int *others = plan->cases.at[i].connections.at->ranks;
        if (host_number(cluster, others[0]) == host_number(cluster, ranks[0]) &&
            host_number(cluster, others[1]) == host_number(cluster, ranks[1]))
            return true;
    }
    return false;
}

/* Turns a case's one connection into one for each rank of its hosts that has a partner. Within a
 * host, the first half of its ranks send to the second. */
static void plan_spread_over_ranks(const struct plan *plan, struct planned_case *planned)
{
    const struct connection first = *planned->connections.at;
    const struct ints from =
                          plan->cluster->host_ranks.at[host_number(plan->cluster, first.ranks[0])],
                      to = plan->cluster->host_ranks.at[host_number(plan->cluster, first.ranks[1])];
    const size_t skipped = from.at == to.at ? to.count / 2 : 0;
    planned->connections.count = 0;
    for (size_t i = 0; i < (skipped ? skipped : MIN(from.count, to.count)); i++)
        *PUSH(planned->connections) =
            (struct connection){{(int)from.at[i], (int)to.at[skipped + i]}, first.path};
}

/* A TCP row that loads or screens all ports needs a thread for each part of the fastest that one
 * can carry. One number serves all hosts, so that they can be compared. Each thread has a CPU each
 * way. */
static size_t threads_to_fill(const struct cluster *cluster, const struct test *test)
{
    if (!transport_is(test->transport, ON_SOCKETS) ||
        !(test->rails == RAILS_TOGETHER || test->screen) || test->metric != METRIC_BANDWIDTH ||
        test->given[KEY_threads] || test->given[KEY_streams] || test->cpus || test->paths != 1 ||
        test->wait != WAIT_SLEEP || cluster->hosts.count < 2)
        return test->threads;
    const size_t wanted = (size_t)ceil((double)cluster->most_ip_rate / CONNECTION_RATE);
    return MAX(MIN(wanted, cluster->least_cpus / 2), 1);
}

/* The first connection settles the number of threads. */
static void add_connection(const struct plan *plan, struct planned_case *planned,
                           const int ranks[2], struct path path)
{
    const struct test *test = &planned->row->test;
    size_t threads = threads_to_fill(plan->cluster, test);
    if (threads == THREADS_ALL)
        threads = place_cpu_count(plan->cluster, ranks[0], path.devices[0], test);
    if (!path.obstacle && test->threads == THREADS_ALL && threads == 1 && !test->cpus &&
        test->numa != NUMA_MATRIX && host_of(plan->cluster, ranks[0])->cpu_count > 1)
        path = (struct path){.obstacle =
                                 "threads: all, but the job may use only one of the host's CPUs",
                             .fatal = true};
    if (!path.obstacle && test->file_size &&
        test->offset + MAX(test->length, planned->size) > test->file_size)
        path = (struct path){.obstacle = "the region lies past the end of the file"};
    if (!path.obstacle && (test->paths > 1 || test->background) && plan->pairs->together)
        path = (struct path){.obstacle = "paths and background need pairs that can run alone, so "
                                         "not --pairs bisection or incast",
                             .fatal = true};
    if (planned->connections.count == 0)
        planned->threads = (unsigned)CLAMP(threads, 1, THREADS_MAX);
    *PUSH(planned->connections) = (struct connection){{ranks[0], ranks[1]}, path};
    if (test->all_ranks)
        plan_spread_over_ranks(plan, planned);
}

/* Adds to the plan's current step a case, or a connection of its one case. */
static void add_to_step(struct plan *plan, const struct row *row, uint64_t size, bool together,
                        const int ranks[2], struct path path)
{
    struct planned_cases *cases = &plan->cases;
    if (row->test.all_ranks && plan_has_hosts(plan, ranks))
        return;
    if (!together || row->test.all_ranks || cases->count == 0 ||
        cases->at[cases->count - 1].step != plan->steps)
        *PUSH(*cases) = (struct planned_case){row, size, plan->steps};
    add_connection(plan, &cases->at[cases->count - 1], ranks, path);
    plan->crosses_hosts |=
        host_number(plan->cluster, ranks[0]) != host_number(plan->cluster, ranks[1]);
}

static bool is_needed(const struct plan *plan, const struct test *test, const struct pair *pair)
{
    if ((pair->way_back || pair->mirror) && row_goes_both_ways(plan, test))
        return false;
    return !pair->way_back || test->background ||
           !(test->pattern == PATTERN_PINGPONG || test->bidirectional || test->peer_device);
}

/* The n-th path of every pair makes a step. */
static void add_off_lanes(struct plan *plan, const struct row *row, uint64_t size,
                          struct pairs pairs)
{
    g_autofree struct paths *paths = xcalloc(pairs.count, sizeof *paths);
    size_t most = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        if (is_needed(plan, &row->test, &pairs.at[i]) && !takes_lanes(plan, row, pairs.at[i].ranks))
            paths[i] = paths_between(plan, row, pairs.at[i].ranks);
        most = MAX(most, paths[i].count);
    }
    for (size_t nth = 0; nth < most; nth++, plan->steps++)
        for (size_t i = 0; i < pairs.count; i++)
            if (nth < paths[i].count)
                add_to_step(plan, row, size, pairs.together, pairs.at[i].ranks, paths[i].at[nth]);
    for (size_t i = 0; i < pairs.count; i++)
        free(paths[i].at);
}

static void add_on_lane(struct plan *plan, const struct row *row, uint64_t size,
                        const struct lane *lane, struct pairs pairs)
{
    struct path path;
    EACH(pair, pairs)
        if (is_needed(plan, &row->test, pair) && takes_lanes(plan, row, pair->ranks) &&
            path_on_lane(plan, row, lane, pair->ranks, &path))
            add_to_step(plan, row, size, pairs.together, pair->ranks, path);
    plan->steps++;
}

/* The ring passes by a port that is out. That port keeps one case, which says so. */
struct pairs plan_rail_pairs(const struct plan *plan, size_t rail)
{
    const struct cluster *cluster = plan->cluster;
    const struct device *const *ports = plan->lanes->ports + rail * cluster->hosts.count;
    struct pairs pairs = {.together = plan->pairs->together};
    if (!plan->covers) {
        EACH(pair, *plan->pairs)
            *PUSH(pairs) = *pair;
        return pairs;
    }
    g_autofree bool *chosen = xcalloc(cluster->hosts.count, sizeof *chosen);
    for (size_t host = 0; host < cluster->hosts.count; host++) {
        const bool out = lanes_fault(plan->lanes, rail, host, SIZE_MAX) != nullptr;
        chosen[host] = !out && (plan->lanes->rails.at[rail].owed || port_is_in_use(ports[host]));
        if (out)
            *PUSH(pairs) = (struct pair){{first_rank(cluster, host),
                                          first_rank(cluster, (host + 1) % cluster->hosts.count)}};
    }
    pairs_cover_rail(&pairs, plan->rail_covers ? plan->rail_covers[rail] : COVER_RING, plan->pairs,
                     cluster, chosen);
    EACH(pair, *plan->pairs)
        if (pair->added)
            *PUSH(pairs) = *pair;
    return pairs;
}

/* `of_rails` is nullptr where every rail has the plan's own pairs. */
static void add_row(struct plan *plan, const struct row *row, unsigned step,
                    const struct pairs *of_rails)
{
    const struct pairs common = pairs_of_step(plan->pairs, step);
    for (unsigned i = 0; i < row->test.size.count; i++) {
        const size_t first = plan->cases.count;
        /* To say that a lane cannot run, a few pairs do as well as a million. */
        EACH(lane, plan->lanes->of_rows[row->number])
            if (!lane->blocked.obstacle || !row->test.screen || step < 3)
                add_on_lane(plan, row, row->test.size.at[i], lane,
                            of_rails && !lane->blocked.obstacle && !row->test.peer_device
                                ? pairs_of_step(&of_rails[lane->rail], step)
                                : common);
        add_off_lanes(plan, row, row->test.size.at[i], common);
        if (row_is_gathered(plan, &row->test))
            cases_gather(plan, &plan->cases, first, &plan->steps);
    }
}

static void add_row_of_paths(struct plan *plan, const struct row *row, unsigned step)
{
    EACH(lane, plan->lanes->of_rows[row->number]) {
        const struct pairs pairs =
            lane->blocked.obstacle ? (struct pairs){} : pairs_with_paths(plan, lane->rail, step);
        for (unsigned i = 0; pairs.count > 0 && i < row->test.size.count; i++)
            for (unsigned own = pairs.at->step; own <= pairs.at[pairs.count - 1].step; own++)
                add_on_lane(plan, row, row->test.size.at[i], lane, pairs_of_step(&pairs, own));
        free(pairs.at);
    }
}

/* A row with one end runs once on each host that takes part or, if it shares, on every rank. */
static void add_solo_row(struct plan *plan, const struct row *row, const bool *paired)
{
    const struct cluster *cluster = plan->cluster;
    struct pairs solos = {.together = row->test.share != SHARE_NONE};
    g_autofree bool *covered = xcalloc(cluster->hosts.count, sizeof *covered);
    for (int rank = 0; rank < (int)cluster->ranks.count; rank++)
        if (solos.together || (paired[rank] && !covered[host_number(cluster, rank)])) {
            *PUSH(solos) = (struct pair){{rank, rank}};
            covered[host_number(cluster, rank)] = true;
        }
    for (unsigned i = 0; i < row->test.size.count; i++)
        add_off_lanes(plan, row, size_at(plan, row, i), solos);
    free(solos.at);
}

static void find_pairs(struct plan *plan)
{
    const size_t rails = plan->covers ? plan->lanes->rails.count : 0;
    plan->of_rails = rails ? xcalloc(rails, sizeof *plan->of_rails) : nullptr;
    plan->paired = xcalloc(plan->cluster->ranks.count, sizeof *plan->paired);
    plan->pairing_steps = rails ? 3 : 0;
    plan->both_ways = plan->covers;
    EACH(pair, *plan->pairs) {
        plan->paired[pair->ranks[0]] = plan->paired[pair->ranks[1]] = true;
        plan->both_ways |= pair->way_back || pair->mirror;
        plan->pairing_steps = MAX(plan->pairing_steps, pair->step + 1);
    }
    for (size_t rail = 0; rail < rails; rail++) {
        if (plan->lanes->rails.at[rail].rows.count > 0)
            plan->of_rails[rail] = plan_rail_pairs(plan, rail);
        EACH(pair, plan->of_rails[rail])
            plan->pairing_steps = MAX(plan->pairing_steps, pair->step + 1);
    }
}

bool plan_fits(const struct plan *plan, struct err *err)
{
    const double pairs = (double)pairs_of_step(plan->pairs, 0).count;
    double cases = 0;
    for (size_t i = 0; i < plan->spec->count; i++)
        cases += pairs * plan->spec->rows[i].test.size.count *
                 (double)MAX(plan->lanes->of_rows[i].count, 1);
    return cases <= STEP_CASES_MAX ||
           fail(err,
                "the plan is too large: its rows, sizes and rails make %.0f cases for the %.0f "
                "pairs that run at once, and the limit is 20,000,000; use --only, or fewer sizes",
                cases, pairs);
}

void plan_rewind(struct plan *plan)
{
    if (!plan->paired)
        find_pairs(plan);
    plan->steps = plan->next_pairing_step = 0;
}

void planned_cases_clear(struct planned_cases *cases)
{
    EACH(planned, *cases)
        free(planned->connections.at);
    free(cases->at);
    *cases = (struct planned_cases){};
}

static void drop_unwanted(struct plan *plan, size_t first)
{
    struct planned_cases *cases = &plan->cases;
    size_t kept = first;
    for (size_t i = first; i < cases->count; i++)
        if (case_is_wanted(plan, &cases->at[i]))
            cases->at[kept++] = cases->at[i];
        else
            free(cases->at[i].connections.at);
    cases->count = kept;
}

bool plan_next(struct plan *plan)
{
    planned_cases_clear(&plan->cases);
    while (plan->next_pairing_step < plan->pairing_steps && plan->cases.count < PART_CASES) {
        const unsigned step = plan->next_pairing_step++;
        const size_t first = plan->cases.count;
        for (size_t i = 0; i < plan->spec->count; i++) {
            const struct row *row = &plan->spec->rows[i];
            if (row->test.paths == PATHS_COVER)
                add_row_of_paths(plan, row, step);
            else if (row->test.ends == 2)
                add_row(plan, row, step, plan->of_rails);
            else if (step == 0 && is_collective(&row->test))
                plan_add_collective(plan, row, plan->paired);
            else if (step == 0)
                add_solo_row(plan, row, plan->paired);
        }
        if (plan->wants)
            drop_unwanted(plan, first);
    }
    return plan->cases.count > 0;
}

void plan_forget_pairs(struct plan *plan)
{
    for (size_t rail = 0; plan->of_rails && rail < plan->lanes->rails.count; rail++)
        free(plan->of_rails[rail].at);
    free(plan->of_rails);
    free(plan->paired);
    plan->of_rails = nullptr;
    plan->paired = nullptr;
}

void plan_free(struct plan *plan)
{
    if (plan->topology.numbers)
        topology_free(&plan->topology);
    planned_cases_clear(&plan->cases);
    plan_forget_pairs(plan);
    free(plan->rail_covers);
    *plan = (struct plan){};
}

/* A path that differs from the model wins only if it is usable and the model is not on offer. */
static int likeness(const struct path *path, const struct path *model)
{
    return 8 * (path->tl == model->tl) + 4 * (model->rail && path->rail == model->rail) +
           2 * (path->names[0] == model->names[0]) + !path->obstacle;
}

static void add_alike(const struct plan *plan, struct planned_case *planned, const int ranks[2],
                      const struct path *model)
{
    const struct paths paths = paths_between(plan, planned->row, ranks);
    const struct path *best = paths.at;
    EACH(path, paths)
        best = likeness(path, model) > likeness(best, model) ? path : best;
    add_connection(plan, planned, ranks, *best);
    free(paths.at);
}

struct planned_case plan_one(const struct plan *plan, const struct row *row, uint64_t size,
                             const int ranks[2], const struct path *like)
{
    struct planned_case planned = {row, size};
    add_alike(plan, &planned, ranks, like);
    return planned;
}

void plan_together(const struct plan *plan, const struct row *row, uint64_t size,
                   const int ranks[2], struct planned_cases *cases, size_t *step)
{
    const struct paths paths = paths_between(plan, row, ranks);
    const size_t first = cases->count;
    EACH(path, paths) {
        *PUSH(*cases) = (struct planned_case){row, size, (size_t)(path - paths.at)};
        add_connection(plan, &cases->at[cases->count - 1], ranks, *path);
    }
    cases_gather(plan, cases, first, &(size_t){*step + 1});
    for (struct planned_case *planned = cases->at + first; planned < cases->at + cases->count;
         planned++) {
        planned->stage = planned->ports ? STAGE_RETEST : STAGE_PLAIN;
        *step = planned->step;
    }
    free(paths.at);
}

struct planned_case plan_counterpart(const struct plan *plan, const struct planned_case *model)
{
    const struct row *row = &plan->spec->rows[model->row->number];
    const struct list *sizes = &model->row->test.size;
    unsigned size = 0;
    while (size + 1 < sizes->count && sizes->at[size] != model->size)
        size++;
    struct planned_case planned = {row, size_at(plan, row, size), model->step,
                                   .ports = model->ports, .apart = model->apart};
    if (is_collective(&row->test))
        return plan_group_like(plan, planned, model);
    EACH(connection, model->connections)
        if (!model->row->test.all_ranks || connection == model->connections.at)
            add_alike(plan, &planned, connection->ranks, &connection->path);
    return planned;
}

const struct path *case_obstacle(const struct planned_case *planned)
{
    const struct path *worst = nullptr;
    for (size_t i = 0; i < planned->connections.count; i++) {
        const struct path *path = &planned->connections.at[i].path;
        worst = path->obstacle && (!worst || path->fatal) ? path : worst;
    }
    return worst;
}
