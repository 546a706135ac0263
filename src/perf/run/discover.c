#include "perf/run/discover.h"

#include "perf/plan/mpi_paths.h"

static bool describe_ranks(struct fleet *fleet, struct request request, struct cluster *cluster,
                           struct err *err)
{
    const int size = fleet->control->size;
    g_autofree struct reply *replies = xcalloc((size_t)size, sizeof *replies);
    int rank;
    for (rank = 0; rank < size; rank++)
        fleet_ask(fleet, rank, &request, DISCOVER_NS);
    for (struct reply reply; fleet_next(fleet, &rank, &reply);)
        replies[rank] = reply;

    bool ok = true;
    for (rank = 0; rank < size; rank++) {
        struct reply *reply = &replies[rank];
        if (ok && (reply->error || reply->descriptions.count == 0))
            ok = fail(err, "rank %d: %s", rank, reply->error ? reply->error : "interrupted");
        if (ok)
            cluster_add(cluster, reply->descriptions.at);
        reply_clear(reply);
    }
    return ok;
}

void ask_each_host(struct fleet *fleet, const struct cluster *cluster, struct request request)
{
    for (size_t host = cluster->hosts.count; host-- > 0;)
        fleet_ask(fleet, first_rank(cluster, host), &request, DISCOVER_NS);
}

static struct device_list take_devices(struct reply *reply)
{
    const struct device_list devices = reply->devices;
    reply->devices = (struct device_list){};
    return devices;
}

static bool list_ports(struct fleet *fleet, const struct worker_id *worker, struct cluster *cluster,
                       struct err *err)
{
    bool ok = true;
    int rank;
    ask_each_host(fleet, cluster, (struct request){.phase = PHASE_PORTS, .worker = *worker});
    for (struct reply reply; fleet_next(fleet, &rank, &reply); reply_clear(&reply)) {
        cluster_set_ports(cluster, rank, take_devices(&reply));
        if (reply.error)
            ok = fail(err, "rank %d on %s: %s", rank, host_of(cluster, rank)->name, reply.error);
    }
    return ok;
}

static void take_mpi(struct cluster *cluster, struct host *host, const struct worker_id *worker,
                     const struct reply *reply)
{
    host->measured_mpi = reply->library;
    mpi_take_settings(cluster, host, reply->settings, worker->env);
    EACH(unknown, reply->unknown_names)
        setting_put(&cluster->unknown_names, unknown->name, unknown->value);
}

static void list_devices(struct fleet *fleet, const struct worker_id *worker,
                         enum transport transport, struct names variables, struct cluster *cluster)
{
    struct request request = {
        .phase = PHASE_DISCOVER, .worker = *worker, .transport = transport, .names = variables};
    int rank;
    request.worker.mpi = transport_is(transport, ON_MPI);
    ask_each_host(fleet, cluster, request);
    for (struct reply reply; fleet_next(fleet, &rank, &reply); reply_clear(&reply)) {
        if (request.worker.mpi)
            take_mpi(cluster, host_of(cluster, rank), worker, &reply);
        *PUSH(host_of(cluster, rank)->devices) = (struct listing){
            intern(transport_names[transport]),
            reply.error ? (struct device_list){} : take_devices(&reply), intern(reply.error)};
    }
}

bool discover(struct fleet *fleet, const struct worker_id *worker, unsigned wanted,
              struct names variables, struct cluster *cluster, struct err *err)
{
    if (!describe_ranks(
            fleet, (struct request){.phase = PHASE_DESCRIBE, .worker = *worker, .names = variables},
            cluster, err) ||
        !list_ports(fleet, worker, cluster, err))
        return false;
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        if (wanted & BIT(transport) && transport_is(transport, HAS_DEVICES))
            list_devices(fleet, worker, transport, variables, cluster);
    return !fleet_is_interrupted(fleet) || fail(err, "a signal ended the run");
}
