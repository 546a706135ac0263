/* What the kernel says about a network interface or an RDMA port. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

/* A new object with "device", its "kind" (shm, ip or rdma) and, where they are known:
 *   addresses   "address/prefix" of an interface, or of the one under a RoCE port
 *   loopback, bridge   true for lo, and for a bridge with no physical port
 *   local_cpus, numa_node, link_rate (bytes per second), mtu, firmware
 *   virtual       true where no hardware stands behind the link rate
 *   beside_rdma   true for an interface of a host that has RDMA devices
 *   counters      of errors, by name
 * The caller adds "tl". */
json_t *device_describe(const char *name, const char *kind);

/* Adds what is known of a PCI device by its address: its place, and its link as "pcie". */
void device_add_pci(json_t *device, const char *address);

/* Appends each interface that is up and has an address. */
bool device_list_interfaces(json_t *devices, struct err *err);

/* Appends, with a "fault", each cabled RDMA port that `devices` lacks. */
void device_add_unusable_ports(json_t *devices);

/* Whether an interface, or an RDMA device or port, has this name. */
bool device_exists(const char *name);
