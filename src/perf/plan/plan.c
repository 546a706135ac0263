#include "perf/plan/plan.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"

/* Wave by wave: each size, then the n-th path of every pair. */
static bool add_row(struct plan *plan, const struct row *row, const struct pair *pairs,
                    size_t count, struct err *err)
{
    struct paths *paths = xcalloc(count, sizeof *paths);
    size_t most = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct host *const hosts[] = {host_of(plan->cluster, pairs[i].ranks[0]),
                                            host_of(plan->cluster, pairs[i].ranks[1])};
        paths[i] =
            row->problem ? paths_blocked(row->problem) : paths_find(&row->test, hosts, plan->store);
        plan->crosses_hosts |= hosts[0] != hosts[1];
        most = MAX(most, paths[i].count);
        total += paths[i].count * row->test.size.count;
    }
    const bool ok = plan->count + total <= CASES_MAX ||
                    fail(err, "the plan has more than %d cases; narrow it with --only", CASES_MAX);
    for (unsigned size = 0; ok && size < row->test.size.count; size++)
        for (size_t nth = 0; nth < most; nth++, plan->waves++)
            for (size_t i = 0; i < count; i++)
                if (nth < paths[i].count)
                    *APPEND(plan->cases, plan->count) =
                        (struct planned){row,
                                         row->test.size.at[size],
                                         {pairs[i].ranks[0], pairs[i].ranks[1]},
                                         paths[i].at[nth],
                                         plan->waves};
    for (size_t i = 0; i < count; i++)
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
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < pairs->count; first = end) {
        while (end < pairs->count && pairs->at[end].step == pairs->at[first].step)
            end++;
        for (const struct row *row = spec->rows; ok && row < spec->rows + spec->count; row++) {
            if (transports[row->test.transport].ends == 2)
                ok = add_row(plan, row, pairs->at + first, end - first, err);
            else if (first == 0)
                ok = add_row(plan, row, solos.at, solos.count, err);
        }
    }
    free(solos.at);
    return ok;
}

void plan_free(struct plan *plan)
{
    free(plan->cases);
    json_decref(plan->idle_ranks);
    json_decref(plan->store);
    *plan = (struct plan){0};
}

static bool is_within_host(const struct plan *plan, const struct planned *planned)
{
    return host_of(plan->cluster, planned->ranks[0]) == host_of(plan->cluster, planned->ranks[1]);
}

int64_t case_duration_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    if (test->duration)
        return test->duration;
    if (test->metric == METRIC_WORST_INTERVAL)
        return SECOND;
    return is_within_host(plan, planned) ? 20 * MS : 100 * MS;
}

int64_t case_timeout_ns(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    const double planned_ns = (double)case_duration_ns(plan, planned) * (double)test->rounds;
    return test->timeout ? test->timeout : 30 * SECOND + (int64_t)MIN(3 * planned_ns, 1e18);
}

json_t *case_record(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    const json_t *device = planned->path.devices[0];
    json_t *ranks = json_array();
    json_t *hosts = json_array();
    for (unsigned side = 0; side < case_ends(planned); side++) {
        json_array_append_new(ranks, json_integer(planned->ranks[side]));
        json_array_append_new(hosts,
                              json_string(host_of(plan->cluster, planned->ranks[side])->name));
    }
    return json_pack(
        "{ss ss sO? sO? sI so so ss ss ss ss sb sI sI}", "name", test->name, "transport",
        transport_names[test->transport], "tl", json_object_get(device, "tl"), "device",
        json_object_get(device, "device"), "size", (json_int_t)planned->size, "ranks", ranks,
        "hosts", hosts, "metric", metric_names[test->metric], "op", op_names[test->op], "pattern",
        pattern_names[test->pattern], "wait", wait_names[test->wait], "same_host",
        is_within_host(plan, planned), "row", (json_int_t)(planned->row - plan->spec->rows), "case",
        (json_int_t)(planned - plan->cases));
}
