#include "perf/plan/record.h"

#include "perf/base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

uint64_t case_key(const struct plan *plan, const struct planned *planned)
{
    const json_t *device = planned->path.devices[0];
    uint64_t key = hash_text(planned->row->number + 1, get_text(device, "tl"));
    key = hash_text(key + planned->size, get_text(device, "device"));
    for (unsigned i = 0; i < case_flows(planned); i++)
        for (unsigned side = 0; side < 2; side++) {
            const int rank = case_flow(planned, i)->ranks[side];
            key = hash_text(key + plan->cluster->ranks[rank].slot,
                            host_of(plan->cluster, rank)->name);
        }
    /* Two unusable ports of one name, one at each end, are two cases. */
    return hash_text(key, planned->path.obstacle ? planned->path.obstacle : "");
}

/* The initiators and then the responders. An incast's one responder is listed once. Returns the
 * number of responders. */
static unsigned add_ranks(json_t *record, const struct plan *plan, const struct planned *planned)
{
    json_t *ranks = get_or_make(record, "ranks", json_array);
    json_t *hosts = get_or_make(record, "hosts", json_array);
    unsigned responders = 0;
    for (unsigned side = 0; side < case_ends(planned); side++)
        for (unsigned i = 0; i < case_flows(planned); i++) {
            const int rank = case_flow(planned, i)->ranks[side];
            if (i > 0 && rank == planned->ranks[side])
                continue;
            json_array_append_new(ranks, json_integer(rank));
            json_array_append_new(hosts, json_string(host_of(plan->cluster, rank)->name));
            responders += side;
        }
    return responders;
}

/* What the judge needs in order to hold a case to its link. Each is left out where it is usual. */
static void add_link(json_t *record, const struct planned *planned, unsigned responders)
{
    const json_t *const *devices = planned->path.devices;
    const unsigned links = responders * (planned->row->test.bidirectional ? 2 : 1);
    const int64_t trained = MIN(get_int(devices[0], "link_rate"), get_int(devices[1], "link_rate"));
    if (links > 1)
        json_object_set_new(record, "links", json_integer(links));
    if (trained > 0)
        json_object_set_new(record, "link_rate", json_integer(trained));
    const char *kind = !devices[0] || get_flag(devices[0], "beside_rdma") ? "side"
                       : !json_object_get(devices[0], "kind")             ? "any"
                       : get_flag(devices[0], "virtual") || get_flag(devices[1], "virtual")
                           ? "virtual"
                           : NULL;
    if (kind)
        json_object_set_new(record, "link_kind", json_string(kind));
    if (strcmp(get_text(devices[0], "device"), get_text(devices[1], "device")) != 0)
        json_object_set(record, "peer_device", json_object_get(devices[1], "device"));
}

json_t *case_record(const struct plan *plan, const struct planned *planned)
{
    const struct test *test = &planned->row->test;
    const json_t *device = planned->path.devices[0];
    const bool same_host = case_is_within_host(plan, planned);
    char key[17];
    snprintf(key, sizeof key, "%016" PRIx64, case_key(plan, planned));
    json_t *record = json_pack(
        "{ss ss sO? sO? sI s[] s[] ss ss ss ss sb sI ss}", "name", test->name, "transport",
        transport_names[test->transport], "tl", json_object_get(device, "tl"), "device",
        json_object_get(device, "device"), "size", (json_int_t)planned->size, "ranks", "hosts",
        "metric", metric_names[test->metric], "op", op_names[test->op], "pattern",
        pattern_names[test->pattern], "wait", wait_names[test->wait], "same_host", same_host, "row",
        (json_int_t)planned->row->number, "key", key);
    const unsigned responders = add_ranks(record, plan, planned);
    if (!same_host)
        add_link(record, planned, responders);
    if (planned->members)
        json_object_set_new(record, "flows", json_array());
    if (planned->threads > 1)
        json_object_set_new(record, "threads", json_integer(planned->threads));
    if (test->bidirectional)
        json_object_set_new(record, "bidirectional", json_true());
    if (test->given[KEY_offset])
        json_object_set_new(record, "offset", json_integer((json_int_t)test->offset));
    if (test->given[KEY_deviation])
        json_object_set_new(record, "deviation", json_real(test->deviation));
    return record;
}
