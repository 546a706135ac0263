#include "perf/run/reach.h"

#include "perf/base/subnet.h"
#include "perf/model/case.h"
#include "perf/model/rails.h"

#define PROBE_NS (15 * SECOND)
#define FIRST_PACKETS 1000
#define SECOND_PACKETS 4000
#define PARTNERS 3

/* From one port to another of its rail. */
struct attempt {
    size_t rail, hosts[2];
    bool planned; /* the plan has this pair */
    unsigned tries, failures;
    bool pending;
    enum cause cause; /* of the last failure */
    const char *reason;
};

/* What is known of a port, as the caller and as the one that is called. */
struct port {
    int64_t listening; /* on this TCP port; 0 if not */
    const char *address;
    bool covered[2], troubled, faulty;
    unsigned good[2], bad[2];
    const struct attempt *failure;
};

struct check {
    struct fleet *fleet;
    const struct lanes *lanes;
    struct request model;
    size_t hosts;
    struct port *ports;
    LIST_OF(struct attempt) attempts;
    GHashTable *numbers; /* of attempts */
};

static struct port *port_of(const struct check *check, const struct attempt *attempt, int side)
{
    return &check->ports[attempt->rail * check->hosts + attempt->hosts[side]];
}

static const struct device *device_of(const struct check *check, const struct port *port)
{
    return check->lanes->ports[port - check->ports];
}

/* Sends each host its probes, and frees them. Returns the replies, by host. */
static struct reply *exchange(struct check *check, enum phase phase, struct probe_list *probes)
{
    const struct cluster *cluster = check->lanes->cluster;
    struct reply *replies = xcalloc(check->hosts, sizeof *replies);
    struct request request = check->model;
    int rank;
    request.phase = phase;
    for (size_t host = check->hosts; host-- > 0; probe_list_clear(&probes[host]))
        if ((request.probes = probes[host]).count > 0)
            fleet_ask(check->fleet, first_rank(cluster, host), &request, PROBE_NS);
    for (struct reply reply; fleet_next(check->fleet, &rank, &reply);)
        replies[host_number(cluster, rank)] = reply;
    free(probes);
    return replies;
}

static void free_replies(const struct check *check, struct reply *replies)
{
    for (size_t host = 0; host < check->hosts; host++)
        reply_clear(&replies[host]);
    free(replies);
}

/* The address is the one that a row would take to the next host that works. */
static const char *listening_address(const struct check *check, size_t rail, size_t host)
{
    const struct device *const *ports = check->lanes->ports + rail * check->hosts;
    const char *addresses[2] = {};
    if (!port_works(ports[host]) || lanes_fault(check->lanes, rail, host, SIZE_MAX))
        return nullptr;
    for (size_t i = 1; i < check->hosts && !addresses[0]; i++)
        if (port_works(ports[(host + i) % check->hosts]))
            pick_addresses(FAMILY_AUTO, ports[host], ports[(host + i) % check->hosts], addresses);
    return addresses[0];
}

static void listen_on_all(struct check *check)
{
    const struct rail_list rails = check->lanes->rails;
    struct probe_list *probes = xcalloc(check->hosts, sizeof *probes);
    for (size_t i = 0; i < rails.count * check->hosts; i++) {
        const struct rail *rail = &rails.at[i / check->hosts];
        if (rail->kind == DEVICE_IP && rail->rows.count > 0 &&
            (check->ports[i].address =
                 listening_address(check, i / check->hosts, i % check->hosts)))
            *PUSH(probes[i % check->hosts]) = (struct probe){check->lanes->ports[i]->device,
                                                             bare_address(check->ports[i].address)};
    }
    struct reply *replies = exchange(check, PHASE_LISTEN, probes);
    g_autofree size_t *taken = xcalloc(check->hosts, sizeof *taken);
    for (size_t i = 0; i < rails.count * check->hosts; i++) {
        const struct reply *reply = &replies[i % check->hosts];
        if (check->ports[i].address && taken[i % check->hosts] < reply->probes.count)
            check->ports[i].listening = reply->probes.at[taken[i % check->hosts]++].port;
    }
    free_replies(check, replies);
}

/* Returns nullptr if the two ports cannot try each other. */
static struct attempt *want(struct check *check, size_t rail, size_t from, size_t to)
{
    const struct attempt fresh = {rail, {from, to}};
    const struct port *caller = port_of(check, &fresh, 0), *called = port_of(check, &fresh, 1);
    if (from == to || !caller->listening || !called->listening ||
        subnet_parse(caller->address).family != subnet_parse(called->address).family)
        return nullptr;
    const size_t number = number_of(
        check->numbers, GSIZE_TO_POINTER((size_t)(caller - check->ports) * check->hosts + to));
    if (number >= check->attempts.count)
        *PUSH(check->attempts) = fresh;
    check->attempts.at[number].pending = true;
    return &check->attempts.at[number];
}

/* The plan's first pairs, until each port has called and been called. */
static void want_planned(struct check *check, const struct plan *plan, size_t rail)
{
    const struct pairs pairs = plan_rail_pairs(plan, rail);
    EACH(pair, pairs) {
        const size_t from = host_number(plan->cluster, pair->ranks[0]),
                     to = host_number(plan->cluster, pair->ranks[1]);
        bool *calls = &check->ports[rail * check->hosts + from].covered[0],
             *called = &check->ports[rail * check->hosts + to].covered[1];
        struct attempt *attempt = *calls && *called ? nullptr : want(check, rail, from, to);
        if (attempt)
            attempt->planned = *calls = *called = true;
    }
    free(pairs.at);
}

static void take_outcome(struct check *check, struct attempt *attempt, const struct probe *probe)
{
    attempt->tries++;
    if (probe->cause == CAUSE_NONE)
        return;
    attempt->failures++;
    attempt->cause = probe->cause;
    attempt->reason = probe->reason;
    for (int side = 0; side < 2; side++) {
        port_of(check, attempt, side)->troubled = true;
        if (probe->cause == CAUSE_BLOCKED &&
            device_of(check, port_of(check, attempt, side))->arp_flux) {
            attempt->cause = CAUSE_ARP;
            attempt->reason = intern("traffic arrives on the other port of the same subnet, which "
                                     "answers ARP too; set net.ipv4.conf.all.arp_ignore=1 and "
                                     "arp_announce=2, and route by source address");
        }
    }
}

static void try_pending(struct check *check, int64_t packets)
{
    struct probe_list *probes = xcalloc(check->hosts, sizeof *probes);
    EACH(attempt, check->attempts) {
        const struct port *caller = port_of(check, attempt, 0),
                          *called = port_of(check, attempt, 1);
        const struct subnet from = subnet_parse(caller->address),
                            to = subnet_parse(called->address);
        if (attempt->pending)
            *PUSH(probes[attempt->hosts[0]]) =
                (struct probe){device_of(check, caller)->device, bare_address(caller->address),
                               bare_address(called->address),    called->listening,
                               subnet_is_shared(&from, &to),     packets};
    }
    struct reply *replies = exchange(check, PHASE_PROBE, probes);
    g_autofree size_t *taken = xcalloc(check->hosts, sizeof *taken);
    EACH(attempt, check->attempts) {
        const struct probe_list answers = replies[attempt->hosts[0]].probes;
        if (attempt->pending && taken[attempt->hosts[0]] < answers.count)
            take_outcome(check, attempt, &answers.at[taken[attempt->hosts[0]]++]);
        attempt->pending = false;
    }
    free_replies(check, replies);
}

/* Partners on either side, and untroubled ones first. */
static void want_partners(struct check *check, size_t rail, size_t host)
{
    unsigned found = 0;
    for (int troubled = 0; troubled < 2; troubled++)
        for (size_t i = 1; i < MIN(check->hosts, 64) && found < PARTNERS; i++) {
            const size_t other = nth_neighbour(host, i, check->hosts);
            if (check->ports[rail * check->hosts + other].troubled == troubled)
                found += want(check, rail, host, other) && want(check, rail, other, host);
        }
}

static void want_second_opinions(struct check *check)
{
    EACH(attempt, check->attempts)
        attempt->pending = attempt->failures > 0;
    for (size_t i = 0; i < check->lanes->rails.count * check->hosts; i++)
        if (check->ports[i].troubled)
            want_partners(check, i / check->hosts, i % check->hosts);
}

/* A failure counts against a port only if its partner has done the same well with another. */
static void weigh_attempts(struct check *check)
{
    EACH(attempt, check->attempts)
        for (int side = 0; side < 2; side++)
            port_of(check, attempt, side)->good[side] += attempt->tries && !attempt->failures;
    EACH(attempt, check->attempts)
        for (int side = 0; attempt->failures && side < 2; side++)
            if (port_of(check, attempt, !side)->good[!side]) {
                struct port *port = port_of(check, attempt, side);
                port->bad[side]++;
                /* The caller knows best why it failed. */
                port->failure = side == 0 || !port->bad[0] ? attempt : port->failure;
            }
}

/* A port that loses few packets is sometimes lucky. */
static bool is_faulty(const struct port *port)
{
    const unsigned bad = port->bad[0] + port->bad[1], good = port->good[0] + port->good[1];
    return (port->bad[0] >= 2 && !port->good[0]) || (port->bad[1] >= 2 && !port->good[1]) ||
           (bad >= 4 && bad >= 3 * good && port->failure->cause == CAUSE_LOSS);
}

/* Where nothing gets through, or most hosts have one wrong setting, no host is to blame. */
static const struct attempt *common_failure(const struct check *check, size_t rail)
{
    const struct attempt *failure = nullptr, *arp = nullptr;
    size_t good = 0, flux = 0;
    EACH(attempt, check->attempts)
        if (attempt->rail == rail && attempt->failures > 1) {
            failure = attempt;
            arp = attempt->cause == CAUSE_ARP ? attempt : arp;
        }
    for (const struct port *port = check->ports + rail * check->hosts;
         port < check->ports + (rail + 1) * check->hosts; port++) {
        good += port->good[0];
        flux += port->listening && device_of(check, port)->arp_flux;
    }
    return arp && 2 * flux > check->hosts ? arp : good == 0 && check->hosts > 2 ? failure : nullptr;
}

static void name_faults(struct check *check, size_t rail, struct port_fault_list *faults)
{
    const struct host *hosts = check->lanes->cluster->hosts.at;
    const char *name = check->lanes->rails.at[rail].name;
    const struct attempt *common = common_failure(check, rail);
    if (common) {
        *PUSH(*faults) = (struct port_fault){common->cause, .rail = name, .reason = common->reason};
        return;
    }
    for (size_t host = 0; host < check->hosts; host++) {
        struct port *port = &check->ports[rail * check->hosts + host];
        if ((port->faulty = is_faulty(port)))
            *PUSH(*faults) = (struct port_fault){port->failure->cause,
                                                 hosts[host].name,
                                                 nullptr,
                                                 device_of(check, port)->device,
                                                 name,
                                                 port->failure->reason};
    }
    EACH(attempt, check->attempts)
        if (attempt->rail == rail && attempt->planned && attempt->failures > 1 &&
            !port_of(check, attempt, 0)->faulty && !port_of(check, attempt, 1)->faulty)
            *PUSH(*faults) =
                (struct port_fault){attempt->cause,
                                    hosts[attempt->hosts[0]].name,
                                    hosts[attempt->hosts[1]].name,
                                    device_of(check, port_of(check, attempt, 0))->device,
                                    name,
                                    attempt->reason};
}

void reach_check(struct fleet *fleet, const struct plan *plan, struct request model, bool for_loss,
                 struct port_fault_list *faults)
{
    const struct rail_list rails = plan->lanes->rails;
    const size_t hosts = plan->cluster->hosts.count;
    g_autofree char *token = g_uuid_string_random();
    model.token = token;
    struct check check = {fleet,
                          plan->lanes,
                          model,
                          hosts,
                          xcalloc(rails.count * hosts, sizeof *check.ports),
                          .numbers = g_hash_table_new(nullptr, nullptr)};
    listen_on_all(&check);
    for (size_t rail = 0; rail < rails.count; rail++)
        if (rails.at[rail].kind == DEVICE_IP && rails.at[rail].rows.count > 0)
            want_planned(&check, plan, rail);
    try_pending(&check, for_loss ? FIRST_PACKETS : 0);
    want_second_opinions(&check);
    try_pending(&check, for_loss ? SECOND_PACKETS : 0);
    weigh_attempts(&check);
    /* A host that has gone refuses its partners, and that is no fault of its ports. */
    for (size_t rail = 0; rail < rails.count && !fleet_is_broken(fleet); rail++)
        name_faults(&check, rail, faults);

    model.phase = PHASE_STOP;
    for (size_t host = 0; host < hosts && !fleet_is_interrupted(fleet); host++)
        fleet_ask(fleet, first_rank(plan->cluster, host), &model, PROBE_NS);
    fleet_settle(fleet);
    free(check.ports);
    free(check.attempts.at);
    g_hash_table_unref(check.numbers);
}
