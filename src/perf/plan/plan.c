#include "perf/plan/plan.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/plan/place.h"

#include <math.h>
#include <string.h>

/* What a round spends on connecting, warming up and checking, beyond its duration. */
#define ROUND_OVERHEAD_NS (5 * MS)
#define UNKNOWN_ROUND_NS (80 * MS)
/* The slowest that we allow a scratch file to be written and read back, in bytes per second. */
#define SLOW_STORAGE 10e6

static struct paths paths_between(const struct plan *plan, const struct cluster *cluster,
                                  const struct row *row, const int ranks[2])
{
    const struct host *const hosts[] = {host_of(cluster, ranks[0]), host_of(cluster, ranks[1])};
    return row->problem ? paths_blocked(row->problem) : paths_find(&row->test, hosts, plan->store);
}

static struct planned make_case(const struct plan *plan, const struct row *row, uint64_t size,
                                const int ranks[2], struct path path)
{
    const struct test *test = &row->test;
    const json_t *description = plan->cluster->ranks[ranks[0]].description;
    const size_t cpus = place_cpu_count(plan->cluster, ranks[0], path.devices[0], test);
    if (!path.obstacle && test->threads == THREADS_ALL && cpus == 1 && !test->cpus &&
        get_int(description, "online_cpus") > 1)
        path = (struct path){.obstacle =
                                 "threads: all, but the job may use only one of the host's CPUs",
                             .fatal = true};
    if (!path.obstacle && test->file_size &&
        test->offset + MAX(test->length, size) > test->file_size)
        path = (struct path){.obstacle = "the region lies past the end of the file"};
    return (struct planned){row,
                            size,
                            {ranks[0], ranks[1]},
                            path,
                            plan->waves,
                            .threads = test->threads == THREADS_ALL ? MAX(MIN(cpus, THREADS_MAX), 1)
                                                                    : test->threads};
}

/* Takes over `members`. One that cannot run stops them all. */
static struct planned gather(struct planned *members, size_t count)
{
    struct planned whole = members[0];
    whole.members = members;
    whole.member_count = (unsigned)count;
    for (size_t i = 0; i < count; i++)
        if (members[i].path.obstacle && (!whole.path.obstacle || members[i].path.fatal))
            whole.path = members[i].path;
    return whole;
}

/* Adds the n-th path of every pair. */
static void add_wave(struct plan *plan, const struct row *row, uint64_t size,
                     const struct pairs *step, const struct paths *paths, size_t nth)
{
    struct planned *members = NULL;
    size_t count = 0;
    for (size_t i = 0; i < step->count; i++)
        if (nth < paths[i].count)
            *(step->together ? APPEND(members, count) : APPEND(plan->cases, plan->count)) =
                make_case(plan, row, size, step->at[i].ranks, paths[i].at[nth]);
    if (members)
        *APPEND(plan->cases, plan->count) = gather(members, count);
    plan->waves++;
}

static bool add_row(struct plan *plan, const struct row *row, const struct pairs *step,
                    struct err *err)
{
    struct paths *paths = xcalloc(step->count, sizeof *paths);
    size_t most = 0, total = 0;
    for (size_t i = 0; i < step->count; i++) {
        const int *ranks = step->at[i].ranks;
        paths[i] = paths_between(plan, plan->cluster, row, ranks);
        plan->crosses_hosts |= host_of(plan->cluster, ranks[0]) != host_of(plan->cluster, ranks[1]);
        most = MAX(most, paths[i].count);
        total += paths[i].count * row->test.size.count;
    }
    const bool ok =
        plan->count + total <= CASES_MAX ||
        fail(err, "the plan has more than %d cases; narrow it with --only or --pairs", CASES_MAX);
    for (unsigned size = 0; ok && size < row->test.size.count; size++)
        for (size_t nth = 0; nth < most; nth++)
            add_wave(plan, row, row->test.size.at[size], step, paths, nth);
    for (size_t i = 0; i < step->count; i++)
        free(paths[i].at);
    free(paths);
    return ok;
}

/* Rows with one end run once on each host that takes part. Also notes the ranks that do not. */
static struct pairs find_solos(struct plan *plan, const struct pairs *pairs)
{
    const struct cluster *cluster = plan->cluster;
    struct pairs solos = {0};
    bool *paired = xcalloc(cluster->rank_count, sizeof *paired);
    bool *covered = xcalloc(cluster->host_count, sizeof *covered);
    for (size_t i = 0; i < pairs->count; i++)
        paired[pairs->at[i].ranks[0]] = paired[pairs->at[i].ranks[1]] = true;
    for (int rank = 0; rank < (int)cluster->rank_count; rank++) {
        const size_t host = cluster->ranks[rank].host;
        if (!paired[rank])
            json_array_append_new(plan->idle_ranks, json_integer(rank));
        else if (!covered[host])
            *APPEND(solos.at, solos.count) = (struct pair){{rank, rank}, 0};
        covered[host] |= paired[rank];
    }
    free(paired);
    free(covered);
    return solos;
}

bool plan_make(struct plan *plan, const struct spec *spec, const struct cluster *cluster,
               const struct pairs *pairs, struct err *err)
{
    *plan = (struct plan){spec, cluster, .idle_ranks = json_array(), .store = json_object()};
    const struct pairs solos = find_solos(plan, pairs);
    const struct pairs everyone = {xcalloc(cluster->rank_count, sizeof(struct pair)),
                                   cluster->rank_count, true};
    for (int rank = 0; rank < (int)everyone.count; rank++)
        everyone.at[rank] = (struct pair){{rank, rank}, 0};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < pairs->count; first = end) {
        while (end < pairs->count && pairs->at[end].step == pairs->at[first].step)
            end++;
        const struct pairs step = {pairs->at + first, end - first, pairs->together};
        for (const struct row *row = spec->rows; ok && row < spec->rows + spec->count; row++) {
            if (row->test.ends == 2)
                ok = add_row(plan, row, &step, err);
            else if (first == 0)
                ok = add_row(plan, row, row->test.share == SHARE_NONE ? &solos : &everyone, err);
        }
    }
    free(solos.at);
    free(everyone.at);
    return ok;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->cases[i].members);
    free(plan->cases);
    json_decref(plan->idle_ranks);
    json_decref(plan->store);
    *plan = (struct plan){0};
}

/* A path that differs from the model's wins only if it is usable and the model's is not on offer.
 */
static int likeness(const struct path *path, const struct path *model)
{
    const json_t *ours = path->devices[0], *theirs = model->devices[0];
    return 4 * (strcmp(get_text(ours, "tl"), get_text(theirs, "tl")) == 0) +
           2 * (strcmp(get_text(ours, "device"), get_text(theirs, "device")) == 0) +
           !path->obstacle;
}

struct planned plan_counterpart(const struct plan *plan, const struct cluster *cluster,
                                const struct planned *model, const struct row *row,
                                const int ranks[2])
{
    if (model->members) {
        struct planned *members = xcalloc(model->member_count, sizeof *members);
        for (unsigned i = 0; i < model->member_count; i++)
            members[i] =
                plan_counterpart(plan, cluster, &model->members[i], row, model->members[i].ranks);
        return gather(members, model->member_count);
    }
    unsigned size = 0;
    while (size + 1 < model->row->test.size.count && model->row->test.size.at[size] != model->size)
        size++;
    const struct paths paths = paths_between(plan, cluster, row, ranks);
    struct path best = paths.at[0];
    for (size_t i = 1; i < paths.count; i++)
        if (likeness(&paths.at[i], &model->path) > likeness(&best, &model->path))
            best = paths.at[i];
    free(paths.at);
    struct planned counterpart = make_case(plan, row, row->test.size.at[size], ranks, best);
    counterpart.wave = model->wave;
    return counterpart;
}

int64_t case_duration_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    const bool near = case_is_within_host(plan, planned);
    if (test->duration)
        return test->duration;
    if (test->metric == METRIC_WORST_INTERVAL)
        return SECOND;
    if (planned->members)
        return 500 * MS; /* so that the moments in which the flows start hardly count */
    if (plan->short_rounds)
        return near ? 5 * MS : 30 * MS;
    return near ? 20 * MS : 100 * MS;
}

int64_t case_timeout_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    if (test->timeout)
        return test->timeout;
    const double bytes =
        test->ends == 2
            ? 0
            : fmax((double)test->file_size, (double)planned->size * (double)MAX(test->files, 1));
    const double round_ns =
        3 * (double)case_duration_ns(plan, planned) + bytes / SLOW_STORAGE * SECOND;
    return 30 * SECOND + (test->given[KEY_budget] ? test->budget : 0) +
           (int64_t)fmin(round_ns * (double)test->rounds, 1e18);
}

double case_expected_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    if (planned->path.obstacle)
        return 0;
    const double round_ns =
        test->iterations ? UNKNOWN_ROUND_NS : (double)case_duration_ns(plan, planned) * 9 / 8;
    return (round_ns + ROUND_OVERHEAD_NS) * (double)test->rounds;
}
