#include "perf/judge/health.h"

#include "perf/base/subnet.h"
#include "perf/base/text.h"
#include "perf/judge/counters.h"
#include "perf/judge/limits.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"

#include <string.h>

/* One rail, while its ports are looked at. */
struct inspection {
    const struct result *result;
    struct port_fault_list *faults;
    const struct rail *rail;
    const struct fabric *fabric;
    struct device usual;
    size_t addressed; /* working ports with an address */
    const char *host;
    const struct device *port; /* that host's; may be nullptr */
};

static void add_fault(const struct inspection *at, enum cause cause, const char *reason)
{
    *PUSH(*at->faults) = (struct port_fault){
        cause,          at->host, nullptr, at->port ? at->port->device : at->rail->name,
        at->rail->name, reason};
}

static const char *why_down(const struct device *port)
{
    switch (port->state) {
    case PORT_NO_ADDRESS: return "it has no IP address, where other hosts' ports have one";
    case PORT_NO_CARRIER: return "no carrier; check the cable and the switch port";
    case PORT_INACTIVE: return "it is cabled, but not active; check the subnet manager";
    default:
        return port->kind == DEVICE_IP ? "it is down; bring it up with `ip link set`"
                                       : "it is down, with no carrier; check the cable and the "
                                         "switch port";
    }
}

/* A site may give a RoCE port's MTU as Ethernet's or as RDMA's. */
static bool has_mtu(const struct device *port, int64_t mtu)
{
    return !mtu || !port->mtu || port->mtu == mtu ||
           (port->kind == DEVICE_RDMA && roce_mtu(port->mtu) == mtu);
}

/* An interface gives its board's name after the version. */
static bool has_firmware(const struct device *port, const char *version)
{
    const char *own = or_empty(port->firmware);
    return !version || (g_ascii_strncasecmp(own, version, strlen(version)) == 0 &&
                        (!own[strlen(version)] || own[strlen(version)] == ' '));
}

static void check_rate(const struct inspection *at)
{
    const double trained = (double)at->port->link_rate * LINK_SLACK;
    const double contract = contracted_rate(&at->result->rules, at->fabric, at->port->beside_rdma);
    const bool by_fleet = contract == 0 && !at->port->virtual && at->result->hosts.count > 2;
    const double wanted = by_fleet ? (double)at->usual.link_rate : contract;
    if (trained > 0 && trained < wanted)
        add_fault(at, CAUSE_RATE,
                  intern_format("%s trained at %.3g Gb/s, below %s %.3g Gb/s; check the cable",
                                at->port->members ? "a member of the bond" : "the link",
                                (double)at->port->link_rate * 8e-9,
                                by_fleet ? "the other hosts'" : "the contracted", wanted * 8e-9));
}

static void check_working_port(const struct inspection *at)
{
    const struct device *port = at->port;
    if (port->link_layer != at->usual.link_layer)
        add_fault(at, CAUSE_LINK_LAYER,
                  intern_format("unlike link layers: it is %s, and the other hosts' are %s",
                                or_empty(port->link_layer), or_empty(at->usual.link_layer)));
    else if (!port->addresses.count && 2 * at->addressed >= at->result->hosts.count)
        add_fault(at, CAUSE_NO_ROUTE,
                  intern("it has no routable GID, since its interface has no IP address"));
    check_rate(at);
    if (bond_fault(port, &at->usual))
        add_fault(at, CAUSE_RATE, bond_fault(port, &at->usual));
    if (at->fabric && !has_mtu(port, at->fabric->mtu))
        add_fault(at, CAUSE_MTU,
                  intern_format("its MTU is %d, and the site file says %d", (int)port->mtu,
                                (int)at->fabric->mtu));
    if (at->fabric && !has_firmware(port, at->fabric->firmware))
        add_fault(at, CAUSE_FIRMWARE,
                  intern_format("its firmware is %s, and the site file says %s",
                                port->firmware ? port->firmware : "not known",
                                at->fabric->firmware));
    EACH(counter, port->counters)
        if (counter_is_stuck(counter->name, counter->value))
            add_fault(at, CAUSE_ERRORS,
                      intern_format("%s stands at its maximum, %d, and counts no more; check the "
                                    "cable, and reset it with `perfquery -R`",
                                    counter->name, (int)counter->value));
}

static void *address_key(const struct device *port)
{
    return port_works(port) && port->addresses.count ? (void *)bare_address(port->addresses.at[0])
                                                     : nullptr;
}

/* Either port may be the one that is wrong, and either may get the other's traffic. */
static void check_addresses(struct inspection *at, const struct device *const *ports)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    const struct host_list hosts = at->result->hosts;
    g_autofree size_t *holders = xcalloc(hosts.count, sizeof *holders);
    for (size_t host = 0; host < hosts.count; host++)
        holders[number_of(numbers, address_key(ports[host]))]++;
    for (size_t host = 0; host < hosts.count; host++) {
        const char *address = address_key(ports[host]);
        at->host = hosts.at[host].name;
        at->port = ports[host];
        if (address && holders[known_number(numbers, address)] > 1)
            add_fault(at, CAUSE_ADDRESS,
                      intern_format("another host has its address, %s, too", address));
    }
}

static void check_rail(struct inspection *at, const struct device *const *ports)
{
    const struct host_list hosts = at->result->hosts;
    const bool owed = at->rail->owed || (at->fabric && !at->fabric->count);
    at->usual = rail_usual_port(ports, hosts.count);
    for (size_t host = 0; host < hosts.count; host++)
        at->addressed += port_works(ports[host]) && ports[host]->addresses.count > 0;
    for (size_t host = 0; host < hosts.count; host++) {
        at->host = hosts.at[host].name;
        at->port = ports[host];
        if (names_have(at->result->unpaired, at->host))
            continue;
        if (port_works(at->port))
            check_working_port(at);
        else if (at->port && (owed || port_is_in_use(at->port)))
            add_fault(at, CAUSE_DOWN, intern(why_down(at->port)));
        else if (owed)
            add_fault(at, CAUSE_ABSENT, intern("it is absent, although other hosts have it"));
    }
    if (at->rail->kind == DEVICE_IP)
        check_addresses(at, ports);
}

/* Ports count by their rails, since a host may call them otherwise. A port that is already named as
 * down or absent explains a short count. */
static void check_count(const struct result *result, const struct device *const *ports,
                        const struct fabric *fabric, struct port_fault_list *faults)
{
    const struct site *site = &result->rules.site;
    EACH(rail, result->rails)
        if (rail->waived && rail->owed && site_rail_fabric(site, rail) == fabric)
            return;
    struct ints rails = {};
    EACH(rail, result->rails)
        if (site_rail_fabric(site, rail) == fabric)
            *PUSH(rails) = rail - result->rails.at;
    EACH(host, result->hosts) {
        int64_t named = 0;
        int64_t working = 0;
        EACH(number, rails) {
            working += port_works(
                ports[(size_t)*number * result->hosts.count + (size_t)(host - result->hosts.at)]);
            EACH(fault, *faults)
                named += fault->host == host->name && fault->cause <= CAUSE_DOWN &&
                         fault->rail == result->rails.at[*number].name;
        }
        if (working + named < MAX(fabric->count, 1) && host->ports.count > 0)
            *PUSH(*faults) = (struct port_fault){
                CAUSE_PORT_COUNT,
                host->name,
                nullptr,
                fabric->name,
                fabric->name,
                intern_format("it has %d working ports among %s, and the site file says %d",
                              (int)working, fabric->devices, (int)MAX(fabric->count, 1))};
    }
    free(rails.at);
}

struct port_fault_list health_faults(const struct result *result)
{
    const struct site *site = &result->rules.site;
    g_autofree const struct device **ports = rails_ports(result->rails, result->hosts);
    struct port_fault_list faults = {};
    EACH(rail, result->rails) {
        const struct fabric *fabric = site_rail_fabric(site, rail);
        if (fabric ? !fabric->untested && (rail->rows.count > 0 || !rail->waived)
                   : rail->rows.count > 0)
            check_rail(&(struct inspection){result, &faults, rail, fabric},
                       ports + (rail - result->rails.at) * result->hosts.count);
    }
    EACH(fabric, site->fabrics)
        if (!fabric->untested)
            check_count(result, ports, fabric, &faults);
    EACH(fault, result->events.unreachable)
        *PUSH(faults) = *fault;
    counters_check(result, &faults);
    return faults;
}

bool check_contract_is_clear(const struct result *result, struct err *err)
{
    g_autofree const struct device **ports = rails_ports(result->rails, result->hosts);
    int64_t first = 0;
    bool unlike = false;
    err_set(err, "--link-rate is one contract, but the networks differ:");
    EACH(rail, result->rails) {
        const struct device usual = rail_usual_port(
            ports + (rail - result->rails.at) * result->hosts.count, result->hosts.count);
        if (rail->rows.count == 0 || usual.beside_rdma || !usual.link_rate ||
            site_rail_fabric(&result->rules.site, rail))
            continue;
        first = first ? first : usual.link_rate;
        unlike |= usual.link_rate != first;
        err_append(err, " %s at %g Gb/s;", rail->name, (double)usual.link_rate * 8e-9);
    }
    err_append(err, " say which is under contract with --set device=NAME, or with --site and a "
                    "file that starts from this one");
    return !unlike || result->rules.link_rate == 0 || result->rules.measure_only;
}
