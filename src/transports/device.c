#include "transports/device.h"

#include "perf/base/alloc.h"
#include "perf/base/sysfs.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#define NET "/sys/class/net/"
#define RDMA "/sys/class/infiniband/"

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

static void add_locality(json_t *device, const char *class, const char *name)
{
    const struct line cpus = sysfs_line("%s%s/device/local_cpulist", class, name);
    const struct line node = sysfs_line("%s%s/device/numa_node", class, name);
    if (*cpus.text)
        json_object_set_new(device, "local_cpus", new_text(cpus.text));
    if (*node.text && *node.text != '-')
        json_object_set_new(device, "numa_node", json_integer(strtol(node.text, NULL, 10)));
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
    add_locality(device, NET, name);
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
    add_locality(device, RDMA, card);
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
