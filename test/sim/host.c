/* What a simulated host says of itself, and how it opens links and probes its partners. */
#include "perf/base/subnet.h"
#include "perf/model/case.h"
#include "perf/model/rails.h"
#include "state.h"

#include <math.h>

#define REPLY_NS (100 * US)
#define ENDS_MAX 4096

static void describe(const struct sim_host *host, struct reply *reply)
{
    struct description *description = PUSH(reply->descriptions);
    *description =
        (struct description){{host->name, intern("x86_64"), intern("simulated"), intern("6.1.0"),
                              .cpu_count = host->cpus, .ucx = {intern("1.17.0")}},
                             host->name,
                             .cache_bytes = 64 << 20,
                             .memory_bytes = INT64_C(256) << 30};
    description->network = intern_format("%p", (const void *)host);
    EACH(setting, host->env)
        *PUSH(description->host.env) = *setting;
    for (int64_t i = 0; i < 2 * host->cpus; i++)
        *PUSH(description->cpus) = *PUSH(description->host_cpus) = i / 2;
}

static void list_ports(const struct sim_host *host, struct reply *reply)
{
    EACH(port, host->ports) {
        struct device *device = PUSH(reply->devices);
        record_copy(device_record(), device, &port->device);
        if (port->rising)
            *PUSH(device->counters) = (struct counter){port->rising, port->bursts};
    }
}

static void list_devices(const struct sim_host *host, enum transport transport, struct reply *reply)
{
    const bool mpi = transport_is(transport, ON_MPI), ucx = mpi || transport_is(transport, ON_UCX);
    EACH(device, host->listed[transport])
        record_copy(device_record(), PUSH(reply->devices), device);
    EACH(port, host->ports)
        if (transport == TRANSPORT_verbs && port->device.kind == DEVICE_RDMA &&
            port_works(&port->device)) {
            record_copy(device_record(), PUSH(reply->devices), &port->device);
            reply->devices.at[reply->devices.count - 1].tl = intern("rc");
        }
    if (reply->devices.count > 0 || !(ucx || transport_is(transport, ON_SOCKETS)))
        return;
    EACH(port, host->ports) {
        if (!port_works(&port->device) || (mpi && !mpi_can_use(&port->device)) ||
            (port->device.kind == DEVICE_RDMA && !ucx))
            continue;
        struct device *device = PUSH(reply->devices);
        record_copy(device_record(), device, &port->device);
        device->tl = ucx ? intern(device->kind == DEVICE_IP ? "tcp"
                                  : mpi                     ? "rdma"
                                                            : "rc_mlx5")
                         : nullptr;
    }
}

static struct sim_port *port_named(const struct sim_host *host, const char *name)
{
    EACH(port, host->ports)
        if (port->device.device == name)
            return port;
    return nullptr;
}

/* A host listens on a TCP port that tells its number, which spares a search for its address. */
static void probe(struct sim *sim, const struct sim_port *own, struct probe *probe)
{
    const struct sim_port *peer = nullptr;
    EACH(port, sim->hosts.at[probe->port - 1].ports)
        EACH(address, port->device.addresses)
            peer = bare_address(*address) == probe->peer_address ? port : peer;
    if (!own || !peer || own->rail != peer->rail)
        probe->cause = CAUSE_NO_ANSWER;
    else if (own->obstacle || peer->obstacle)
        probe->cause = own->obstacle ? own->obstacle : peer->obstacle;
    else if (sim_uniform(&sim->random) >
             pow(1 - own->loss - peer->loss, 2 * (double)probe->packets))
        probe->cause = CAUSE_LOSS;
    probe->reason = intern(cause_names[probe->cause]);
}

void sim_close_ends(struct sim_rank *rank)
{
    EACH(end, rank->ends) {
        free(end->cpus.at);
        free(end->traced.at);
    }
    rank->ends.count = 0;
}

static const struct test *test_of(struct sim *sim, json_t *settings)
{
    struct test *test = g_hash_table_lookup(sim->state->tests, settings);
    if (!test) {
        g_hash_table_insert(sim->state->tests, json_incref(settings),
                            test = xcalloc(1, sizeof *test));
        if (!test_parse(test, settings, &(enum key){}, &(struct err){}))
            abort();
    }
    return test;
}

static void open_ends(struct sim *sim, int rank, const struct request *request, struct reply *reply)
{
    struct sim_rank *own = &sim->state->ranks[rank];
    const struct sim_host *host = &sim->hosts.at[rank];
    sim_close_ends(own);
    own->test = test_of(sim, request->settings);
    own->size = (double)request->size;
    if (own->test->transport == TRANSPORT_file && host->scratch_is_full) {
        reply->error = g_strdup("No space left on device");
        reply->weight = WEIGHT_REPORTED;
        return;
    }
    EACH(end, request->ends) {
        struct sim_end opened = {port_named(host, end->device.device), .initiator = end->initiator};
        if (!opened.port && transports[own->test->transport].ends == 2)
            opened.port = host->ports.at; /* UCP's choice */
        opened.hash = hash_mix(hash_mix((uint64_t)sim->now_ns, (uint64_t)rank), own->ends.count);
        opened.paths = (size_t)request->paths;
        EACH(cpu, end->cpus)
            *PUSH(opened.cpus) = *cpu;
        *PUSH(reply->ends) = (struct end_reply){
            json_integer((json_int_t)rank * ENDS_MAX + (json_int_t)own->ends.count)};
        *PUSH(own->ends) = opened;
    }
}

static void connect_ends(struct sim_rank *own, struct order_list orders)
{
    for (size_t i = 0; i < orders.count; i++) {
        const json_int_t address = json_integer_value(orders.at[i].peers);
        own->ends.at[i].peer_rank = (int)(address / ENDS_MAX);
        own->ends.at[i].peer_end = (size_t)(address % ENDS_MAX);
    }
}

static void report_ends(const struct sim *sim, struct sim_rank *own, struct reply *reply)
{
    EACH(end, own->ends) {
        struct end_reply closed = {};
        record_init(end_details_record(), PUSH(closed.details));
        closed.details.at->lost_packets = end->lost;
        sim_describe_paths(sim, (size_t)(own - sim->state->ranks), end, closed.details.at);
        *PUSH(reply->ends) = closed;
    }
    sim_close_ends(own);
}

/* Background traffic is not simulated flow by flow: it fills the queue of each port that gets it.
 */
static void serve_background(struct sim *sim, int rank, const struct request *request)
{
    const struct sim_host *host = &sim->hosts.at[rank];
    struct sim_rank *own = &sim->state->ranks[rank];
    struct reply *reply = sim_answer(sim, rank, sim->now_ns + REPLY_NS);
    if (request->phase == PHASE_OPEN)
        own->background_ends = request->ends.count;
    EACH(end, request->ends)
        port_named(host, end->device.device)->crowd += end->initiator ? 0 : end->cpus.count;
    for (size_t i = 0; i < own->background_ends; i++)
        *PUSH(reply->ends) =
            (struct end_reply){.messages = sim->background_stalls ? 1 : sim->now_ns};
    EACH(port, host->ports)
        port->crowd *= request->phase != PHASE_STOP;
}

void sim_serve(struct sim *sim, int rank, const struct request *request)
{
    if (sim->on_open && request->phase == PHASE_OPEN)
        sim->on_open(sim, &sim->hosts.at[rank], request);
    if (request->worker.slot == BACKGROUND_SLOT) {
        serve_background(sim, rank, request);
        return;
    }
    const struct sim_host *host = &sim->hosts.at[rank];
    struct sim_rank *own = &sim->state->ranks[rank];
    struct reply *reply = sim_answer(sim, rank, sim->now_ns + REPLY_NS);
    switch (request->phase) {
    case PHASE_DESCRIBE: describe(host, reply); break;
    case PHASE_PORTS: list_ports(host, reply); break;
    case PHASE_DISCOVER: list_devices(host, request->transport, reply); break;
    case PHASE_LISTEN:
        for (size_t i = 0; i < request->probes.count; i++)
            *PUSH(reply->probes) = (struct probe){.port = rank + 1};
        break;
    case PHASE_PROBE:
        EACH(asked, request->probes) {
            *PUSH(reply->probes) = *asked;
            probe(sim, port_named(host, asked->device), &reply->probes.at[reply->probes.count - 1]);
        }
        break;
    case PHASE_JOIN:
    case PHASE_FENCE: sim_join(sim, rank, request, reply); break;
    case PHASE_OPEN: open_ends(sim, rank, request, reply); break;
    case PHASE_CONNECT: connect_ends(own, request->orders); break;
    case PHASE_CLOSE: report_ends(sim, own, reply); break;
    case PHASE_PING: reply->clock_ns = sim->now_ns + REPLY_NS / 2 + sim_clock_offset(rank); break;
    default: break;
    }
}
