/* Rails: the ports of different hosts that belong together. */
#pragma once

#include "perf/model/model.h"

/* Ports go together by subnet and then by name. RDMA ports of hosts that name them differently go
 * by their slots, or else, like any ports of one make, by their order. A host has at most one port
 * on a rail. A rail is owed if at least half of the hosts have a port on it, in whatever state, and
 * some host uses it. */
struct rail_list rails_find(struct host_list hosts);

/* Each host's port on each rail, or nullptr: rail by rail, and host by host. The caller frees the
 * array, which points into `hosts`. */
const struct device **rails_ports(struct rail_list rails, struct host_list hosts);

/* Of a rail's working ports, the usual rate, MTU, firmware and link layer. Of two rates that are
 * equally usual, the higher. */
struct device rail_usual_port(const struct device *const *ports, size_t hosts);

/* That of its first address, as a name; nullptr if it has none. */
const char *port_subnet(const struct device *port);

/* Whether its ports are on several subnets. Routers may then hash flows onto parallel links. */
bool rail_is_routed(const struct result *result, const char *rail);

/* What a working port lacks as a bond, or nullptr. */
const char *bond_fault(const struct device *port, const struct device *usual);

/* The largest of RDMA's MTUs that fits an Ethernet interface's, beside the most that RoCE's headers
 * take. */
static inline int roce_mtu(int64_t interface_mtu)
{
    int mtu = 4096;
    while (mtu > 256 && mtu + 96 > interface_mtu)
        mtu /= 2;
    return mtu;
}

/* The rail that a flow names, or nullptr. */
static inline const struct rail *rail_named(const struct result *result, const char *name)
{
    EACH(rail, result->rails)
        if (rail->name == name)
            return rail;
    return nullptr;
}

/* What a port can carry at most. Its `link_rate` is what one connection can. */
static inline int64_t port_capacity(const struct device *port)
{
    return port->link_rate * MAX(port->members, 1);
}

/* The part and what is wrong with it, as a name. */
const char *fault_text(const struct port_fault *fault);

/* Open MPI's TCP is for IPv4 alone, unless its builder asked for more. */
bool mpi_can_use(const struct device *port);

static inline bool port_works(const struct device *port)
{
    return port && port->state == PORT_UP;
}

static inline bool port_is_in_use(const struct device *port)
{
    return port && port->state != PORT_DOWN && port->state != PORT_NO_ADDRESS;
}
