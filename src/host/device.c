#include "host/device.h"

#include "perf/base/alloc.h"
#include "perf/base/sysfs.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NET "/sys/class/net/"
#define RDMA "/sys/class/infiniband/"
#define VMWARE "0x15ad"

/* Link-local IPv6 addresses are left out: every interface shares their subnet. */
static json_t *format_address(const struct ifaddrs *entry)
{
    const int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : 0;
    const size_t offset = family == AF_INET ? offsetof(struct sockaddr_in, sin_addr)
                                            : offsetof(struct sockaddr_in6, sin6_addr);
    if (family != AF_INET && family != AF_INET6)
        return NULL;
    const void *address = (const char *)entry->ifa_addr + offset;
    if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL((const struct in6_addr *)address))
        return NULL;
    int prefix = 0;
    for (size_t i = 0; i < (family == AF_INET ? 4 : 16); i++)
        prefix += __builtin_popcount(((const unsigned char *)entry->ifa_netmask)[offset + i]);
    char text[INET6_ADDRSTRLEN];
    return json_sprintf("%s/%d", inet_ntop(family, address, text, sizeof text), prefix);
}

static void add_addresses(json_t *device, const char *interface)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    json_t *addresses = json_array();
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        if (strcmp(entry->ifa_name, interface) != 0)
            continue;
        json_array_append_new(addresses, format_address(entry));
        if (entry->ifa_flags & IFF_LOOPBACK)
            json_object_set_new(device, "loopback", json_true());
    }
    json_object_set_new(device, "addresses", addresses);
    freeifaddrs(all);
}

/* `folder` is a PCI device's, or a link to it. */
static void add_locality(json_t *device, const char *folder)
{
    const struct line cpus = sysfs_line("%s/local_cpulist", folder);
    const struct line node = sysfs_line("%s/numa_node", folder);
    const struct line width = sysfs_line("%s/current_link_width", folder);
    if (*cpus.text)
        json_object_set_new(device, "local_cpus", new_text(cpus.text));
    if (*node.text && *node.text != '-')
        json_object_set_new(device, "numa_node", json_integer(strtol(node.text, NULL, 10)));
    if (*width.text)
        json_object_set_new(
            device, "pcie",
            json_sprintf("%s x%s", sysfs_line("%s/current_link_speed", folder).text, width.text));
}

void device_add_pci(json_t *device, const char *address)
{
    char *folder = xformat("/sys/bus/pci/devices/%s", address);
    add_locality(device, folder);
    free(folder);
}

/* A hypervisor's devices state a rate too, but are not held to it. */
static void add_hardware(json_t *device, const char *class, const char *name)
{
    char *folder = xformat("%s%s/device", class, name);
    add_locality(device, folder);
    if (!json_object_get(device, "pcie") || strstr(sysfs_line("%s/vendor", folder).text, VMWARE))
        json_object_set_new(device, "virtual", json_true());
    free(folder);
}

/* Takes over `folder`. */
static void add_counters(json_t *device, char *folder, const char *const *names)
{
    for (; *names; names++) {
        const struct line line = sysfs_line("%s/%s", folder, *names);
        if (*line.text)
            json_object_set_new(get_or_make(device, "counters", json_object), basename(*names),
                                json_integer(strtoll(line.text, NULL, 10)));
    }
    free(folder);
}

static void add_firmware(json_t *device, const char *name)
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (void *)&info};
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    if (ioctl(fd, SIOCETHTOOL, &request) == 0) {
        json_object_set_new(device, "driver",
                            json_sprintf("%.32s %.32s", info.driver, info.version));
        if (*info.fw_version)
            json_object_set_new(device, "firmware", json_sprintf("%.32s", info.fw_version));
    }
    close(fd);
}

static void add_number(json_t *device, const char *key, struct line line, double factor)
{
    const double value = strtod(line.text, NULL) * factor;
    if (value > 0)
        json_object_set_new(device, key, json_integer((json_int_t)value));
}

static void describe_interface(json_t *device, const char *name)
{
    add_addresses(device, name);
    static const char *const counters[] = {"statistics/rx_errors",
                                           "statistics/tx_errors",
                                           "statistics/rx_crc_errors",
                                           "statistics/rx_missed_errors",
                                           "statistics/tx_dropped",
                                           "carrier_changes",
                                           NULL};
    add_hardware(device, NET, name);
    add_firmware(device, name);
    add_counters(device, xformat(NET "%s", name), counters);
    if (sysfs_exists(RDMA "*"))
        json_object_set_new(device, "beside_rdma", json_true());
    add_number(device, "link_rate", sysfs_line(NET "%s/speed", name), 1e6 / 8);
    add_number(device, "mtu", sysfs_line(NET "%s/mtu", name), 1);
    if (sysfs_exists(NET "%s/bridge", name) && !sysfs_exists(NET "%s/lower_*/device", name) &&
        !sysfs_exists(NET "%s/lower_*/lower_*/device", name))
        json_object_set_new(device, "bridge", json_true());
}

/* UCX calls a port DEVICE:NUMBER. */
static void describe_port(json_t *device, const char *name)
{
    char *card = xformat("%s", name);
    const char *port = "1";
    char *colon = strrchr(card, ':');
    if (colon) {
        *colon = '\0';
        port = colon + 1;
    }
    const struct line interface = sysfs_line(RDMA "%s/ports/%s/gid_attrs/ndevs/0", card, port);
    const struct line firmware = sysfs_line(RDMA "%s/fw_ver", card);
    if (*interface.text) {
        add_addresses(device, interface.text);
        add_number(device, "mtu", sysfs_line(NET "%s/mtu", interface.text), 1);
    }
    if (*firmware.text)
        json_object_set_new(device, "firmware", new_text(firmware.text));
    static const char *const counters[] = {"symbol_error",
                                           "link_downed",
                                           "link_error_recovery",
                                           "port_rcv_errors",
                                           "port_xmit_discards",
                                           "local_link_integrity_errors",
                                           "excessive_buffer_overrun_errors",
                                           NULL};
    add_hardware(device, RDMA, card);
    add_counters(device, xformat(RDMA "%s/ports/%s/counters", card, port), counters);
    add_number(device, "link_rate", sysfs_line(RDMA "%s/ports/%s/rate", card, port), 1e9 / 8);
    free(card);
}

json_t *device_describe(const char *name, const char *kind)
{
    json_t *device = json_pack("{so ss}", "device", new_text(name), "kind", kind);
    if (strcmp(kind, "ip") == 0)
        describe_interface(device, name);
    else if (strcmp(kind, "rdma") == 0)
        describe_port(device, name);
    return device;
}

static bool is_listed(const json_t *devices, const char *name)
{
    size_t i;
    json_t *device;
    json_array_foreach(devices, i, device)
        if (strcmp(get_text(device, "device"), name) == 0)
            return true;
    return false;
}

bool device_list_interfaces(json_t *devices, struct err *err)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return fail(err, "cannot list the network interfaces: %m");
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        json_auto_t *address = format_address(entry);
        if (address && entry->ifa_flags & IFF_UP && !is_listed(devices, entry->ifa_name))
            json_array_append_new(devices, device_describe(entry->ifa_name, "ip"));
    }
    freeifaddrs(all);
    return true;
}

void device_add_unusable_ports(json_t *devices)
{
    glob_t ports;
    if (glob(RDMA "*/ports/*", 0, NULL, &ports) != 0)
        return;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        const char *path = ports.gl_pathv[i];
        const char *card = path + strlen(RDMA);
        char *name = xformat("%.*s:%s", (int)strcspn(card, "/"), card, basename(path));
        const struct line state = sysfs_line("%s/state", path);
        if (strstr(sysfs_line("%s/phys_state", path).text, "LinkUp") && !is_listed(devices, name)) {
            json_t *device = device_describe(name, "rdma");
            json_object_set_new(
                device, "fault",
                json_sprintf("%s is cabled, but %s", name,
                             strstr(state.text, "ACTIVE")
                                 ? "UCX cannot use it; check the verbs provider, /dev/infiniband "
                                   "and `ulimit -l`"
                                 : "not active; check the subnet manager"));
            json_array_append_new(devices, device);
        }
        free(name);
    }
    globfree(&ports);
}

bool device_exists(const char *name)
{
    const int card = (int)strcspn(name, ":");
    return if_nametoindex(name) != 0 ||
           (card > 0 &&
            sysfs_exists(RDMA "%.*s/ports/%s", card, name, name[card] ? name + card + 1 : "*"));
}
