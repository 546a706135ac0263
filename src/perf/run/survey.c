#include "perf/run/survey.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"

#define SURVEY_NS (30 * SECOND)

static bool describe_ranks(struct fleet *fleet, json_t *worker, struct cluster *cluster,
                           struct err *err)
{
    json_t **replies = xcalloc((size_t)fleet->size, sizeof(json_t *));
    int rank;
    for (rank = 0; rank < fleet->size; rank++)
        fleet_ask(fleet, rank, json_pack("{ss sO}", "phase", "describe", "worker", worker),
                  SURVEY_NS);
    for (json_t *reply; (reply = fleet_next(fleet, &rank));)
        replies[rank] = reply;

    bool ok = true;
    for (rank = 0; rank < fleet->size; rank++) {
        if (ok && !json_object_get(replies[rank], "host"))
            ok = fail(err, "rank %d: %s", rank,
                      replies[rank] ? get_text(replies[rank], "error") : "interrupted");
        if (ok)
            cluster_add(cluster, replies[rank]);
        json_decref(replies[rank]);
    }
    free(replies);
    return ok;
}

static void list_devices(struct fleet *fleet, json_t *worker, const char *transport,
                         struct cluster *cluster)
{
    int rank;
    for (size_t i = 0; i < cluster->host_count; i++)
        fleet_ask(
            fleet, cluster->hosts[i].ranks[0],
            json_pack("{ss sO ss}", "phase", "discover", "worker", worker, "transport", transport),
            SURVEY_NS);
    for (json_t *reply; (reply = fleet_next(fleet, &rank)); json_decref(reply)) {
        json_t *error = json_object_get(reply, "error");
        json_object_set(host_of(cluster, rank)->devices, transport,
                        error ? error : json_object_get(reply, "devices"));
    }
}

bool survey(struct fleet *fleet, json_t *worker, unsigned wanted, struct cluster *cluster,
            struct err *err)
{
    if (!describe_ranks(fleet, worker, cluster, err))
        return false;
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        if (wanted & BIT(transport) && transport != TRANSPORT_file && transport != TRANSPORT_null)
            list_devices(fleet, worker, transport_names[transport], cluster);
    return true;
}
