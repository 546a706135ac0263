#include "perf/plan/background.h"

#include "perf/spec/fields.h"

/* The hosts of one case, with its own two. */
#define COMPANY 8
/* One connection backs off after each loss, so it takes several to keep a queue full. */
#define CONNECTIONS 8
#define MESSAGE (64 << 10)

size_t background_concurrency(const struct plan *plan, const struct test *test)
{
    return test->background == BACKGROUND_NONE || test->background == BACKGROUND_STREAM
               ? SIZE_MAX
               : MAX(plan->cluster->hosts.count / COMPANY, 1);
}

static enum op stream_op(const struct test *test)
{
    const unsigned ops = transports[test->transport].ops;
    return ops & BIT(OP_TAG) ? OP_TAG : ops & BIT(OP_PUT) ? OP_PUT : OP_SEND;
}

/* The traffic shares the measured row's path and queues. Reno fills a queue until it overflows,
 * whatever the host's own congestion control would do. */
static json_t *stream_settings(const struct row *measured)
{
    static const enum key kept[] = {KEY_transport,     KEY_tl,         KEY_family,
                                    KEY_env,           KEY_cpus,       KEY_congestion,
                                    KEY_gid,           KEY_mtu,        KEY_traffic_class,
                                    KEY_service_level, KEY_pkey_index, KEY_rdma_cm};
    const struct test *test = &measured->test;
    json_t *settings = json_pack("{ssssssss}", "name", "background", "pattern", "stream", "size",
                                 format_size(MESSAGE).text, "wait", "sleep");
    if (fields[KEY_op].transports & BIT(test->transport))
        json_object_set_new(settings, "op", json_string(op_names[stream_op(test)]));
    if (test->transport == TRANSPORT_tcp)
        json_object_set_new(settings, "congestion", json_string("reno"));
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (json_object_get(measured->settings, key_names[kept[i]]))
            json_object_set(settings, key_names[kept[i]],
                            json_object_get(measured->settings, key_names[kept[i]]));
    return settings;
}

/* Returns false if the two have no way like the measured one. */
static bool find_like(const struct plan *plan, const struct planned_case *measured, int from,
                      int to, struct connection *found)
{
    const struct path *like = &measured->connections.at->path;
    const struct planned_case one =
        plan_one(plan, measured->row, measured->size, (int[]){from, to}, like);
    *found = *one.connections.at;
    free(one.connections.at);
    return !found->path.obstacle && found->path.rail == like->rail && found->path.tl == like->tl;
}

static void connect_like(struct background_plan *own, const struct plan *plan,
                         const struct planned_case *measured, int64_t from, int64_t to)
{
    struct connection connection;
    if (find_like(plan, measured, (int)from, (int)to, &connection))
        *PUSH(own->planned.connections) = connection;
}

/* The case's two ranks, and then others from all over the fleet, so that their traffic crosses it.
 */
static struct ints choose_company(const struct plan *plan, const struct planned_case *measured,
                                  const bool *busy, size_t nth, size_t count)
{
    const int *ranks = measured->connections.at->ranks;
    struct ints spare = {}, company = {};
    for (size_t host = 0, seen = 0; host < plan->cluster->hosts.count; host++)
        if (!busy[host] && seen++ % count == nth &&
            find_like(plan, measured, first_rank(plan->cluster, host), ranks[1],
                      &(struct connection){}))
            *PUSH(spare) = first_rank(plan->cluster, host);
    *PUSH(company) = ranks[0];
    *PUSH(company) = ranks[1];
    const size_t taken = case_is_within_host(plan, measured) ? 0 : MIN(spare.count, COMPANY - 2);
    for (size_t i = 0; i < taken; i++)
        *PUSH(company) = spare.at[i * spare.count / taken];
    free(spare.at);
    return company;
}

/* Returns how many of the connections go to the case's responder. */
static size_t connect_company(struct background_plan *own, const struct plan *plan,
                              const struct planned_case *measured, struct ints company)
{
    const enum background kind = measured->row->test.background;
    const size_t others = company.count - 2;
    /* The pair's own send queues are no part of the fabric, but one sender alone congests nothing.
     */
    const bool joins = kind == BACKGROUND_STREAM || others < 2;
    if (joins)
        *PUSH(own->planned.connections) = *measured->connections.at;
    for (size_t i = 0; kind == BACKGROUND_STREAM && i < others / 2; i++)
        connect_like(own, plan, measured, company.at[2 + i], company.at[2 + others / 2 + i]);
    for (size_t i = 0; kind == BACKGROUND_INCAST && i < others; i++)
        connect_like(own, plan, measured, company.at[2 + i], company.at[1]);
    for (size_t from = joins ? 0 : 2; kind == BACKGROUND_ALLTOALL && from < company.count; from++)
        for (size_t to = 0; to < company.count; to++)
            if (from != to && !(from == 0 && to == 1))
                connect_like(own, plan, measured, company.at[from], company.at[to]);
    size_t senders = 0;
    EACH(connection, own->planned.connections)
        senders += connection->ranks[1] == company.at[1];
    return senders;
}

void background_plan_make(struct background_plan *own, const struct plan *plan,
                          const struct planned_case *measured, const bool *busy, size_t nth,
                          size_t count)
{
    const struct test *test = &measured->row->test;
    const struct ints company = choose_company(plan, measured, busy, nth, count);
    *own = (struct background_plan){{.settings = stream_settings(measured->row)},
                                    {&own->row, MESSAGE}};
    test_parse(&own->row.test, own->row.settings, &(enum key){}, &(struct err){});
    const size_t senders = connect_company(own, plan, measured, company);
    /* A stream gets its share by the connection, so it meets one from each sender. */
    const bool for_latency =
        test->pattern == PATTERN_PINGPONG ||
        (op_is(test, OPS_FETCHING) && metric_dimension(test->metric) == DIM_TIME);
    own->planned.threads = for_latency ? (unsigned)MAX(CONNECTIONS / MAX(senders, 1), 1) : 1;
    free(company.at);
}

void background_plan_free(struct background_plan *own)
{
    json_decref(own->row.settings);
    free(own->planned.connections.at);
}
