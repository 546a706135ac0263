#include "perf/plan/paths.h"

#include "perf/base/subnet.h"
#include "perf/base/text.h"
#include "perf/plan/mpi_paths.h"

#include <string.h>
#include <sys/socket.h>

static bool is_literal(const char *name)
{
    return name && !is_glob(name) && !strchr(name, '!');
}

bool pick_addresses(enum family family, const struct device *ours, const struct device *theirs,
                    const char *addresses[2])
{
    static const int families[] = {[FAMILY_IPV4] = AF_INET, [FAMILY_IPV6] = AF_INET6};
    int best = 0;
    EACH(own, ours->addresses) {
        const struct subnet a = subnet_parse(*own);
        EACH(other, theirs->addresses) {
            const struct subnet b = subnet_parse(*other);
            if (a.family != b.family || (families[family] && a.family != families[family]))
                continue;
            const int score =
                (subnet_is_shared(&a, &b) || own == other ? 3 : 1) + (a.family == AF_INET);
            if (score > best) {
                best = score;
                addresses[0] = *own;
                addresses[1] = *other;
            }
        }
    }
    return best > 0;
}

struct path path_blocked(const struct test *test, bool fatal, const char *obstacle)
{
    const char *device = intern(test->device);
    return (struct path){intern(test->tl), {device, device}, .obstacle = obstacle, .fatal = fatal};
}

/* On a host without RDMA, `--set device=eth1` asks nothing of a suite's RDMA rows. */
static bool names_plain_interface(const struct test *test, const struct host *host)
{
    bool found = false;
    EACH(port, host->ports) {
        if (port->kind == DEVICE_RDMA)
            return false;
        found |= devices_take(test->device, or_empty(port->device));
    }
    return found;
}

struct path path_missing(const struct test *test, const struct host *host)
{
    const bool named = is_literal(test->device) && !names_plain_interface(test, host);
    if (test->transport == TRANSPORT_mpi && mpi_absence(host))
        return path_blocked(test, false, mpi_absence(host));
    if (wants_gpu_ports(test) && !named)
        return path_blocked(test, false, "no host has both a GPU and an RDMA port");
    if (wants_rdma(test) && !named)
        return path_blocked(test, false, "no host has an RDMA port for this test");
    if (!test->tl && !test->device)
        return path_blocked(test, false, "no device reaches the peer");
    return path_blocked(
        test, true,
        intern_format("%s%s%s is absent on %s, or cannot carry this row; see `perftest devices`",
                      or_empty(test->tl), test->tl && test->device ? "/" : "",
                      or_empty(test->device), host->name));
}

struct path path_between(const struct test *test, const struct device *ours,
                         const struct device *theirs)
{
    struct path path = {ours->tl, {ours->device, theirs->device}, .devices = {ours, theirs}};
    if (ours->kind == DEVICE_IP || ours->kind == DEVICE_RDMA)
        memcpy(path.net_devices, path.names, sizeof path.names);
    if (ours->kind == DEVICE_IP && !pick_addresses(test->family, ours, theirs, path.addresses)) {
        path.obstacle = "it has no address of that family";
        path.fatal = names_device(test, ours->device) || test->peer_device;
    }
    return path;
}

const char *ucx_setting(const struct test *test, const struct host *host, const char *name)
{
    const char *value = get_text(test->env, name);
    return *value ? value : or_empty(setting_of(host->env, name));
}

static size_t tl_preference(const struct device *device)
{
    static const char *const best_first[] = {"rc_mlx5", "rc_verbs", "srd", "rc", nullptr};
    return (size_t)word_index(best_first, or_empty(device->tl)); /* the rest come last */
}

/* `tl: rdma` takes each RDMA port once, through its best reliable transport. Transports that reach
 * only GPU memory, or only a DPU, must be asked for. */
bool takes_tl(const struct test *test, struct device_list devices, const struct device *device)
{
    if (transport_is(test->transport, ON_MPI))
        return mpi_takes(test, devices, device);
    if (transport_is(test->transport, CHOOSES_PATH) && device->helper)
        return false;
    if (!wants_rdma(test))
        return test->tl ? glob_matches(test->tl, or_empty(device->tl))
                        : !list_has("rc_gda,gga_mlx5", or_empty(device->tl));
    EACH(other, devices)
        if (other->device == device->device && tl_preference(other) < tl_preference(device))
            return false;
    return tl_preference(device) != SIZE_MAX || device->fault;
}

bool names_device(const struct test *test, const char *device)
{
    g_autofree char *card = g_strndup(or_empty(device), strcspn(or_empty(device), ":"));
    return test->device && device &&
           (list_has(test->device, device) || list_has(test->device, card));
}

const char *excluded_by(const struct test *test, const struct host *host, const char *device)
{
    if (!devices_take(test->device, or_empty(device)))
        return "device";
    const char *allowed = ucx_setting(test, host, "UCX_NET_DEVICES");
    const bool on_ucx = transport_is(test->transport, ON_UCX) ||
                        (transport_is(test->transport, ON_MPI) && strchr(or_empty(device), ':'));
    if (!on_ucx || !*allowed || list_has(allowed, "all") || names_device(test, device))
        return nullptr;
    const bool negated = *allowed == '^';
    return devices_take(allowed + negated, or_empty(device)) == negated ? "UCX_NET_DEVICES"
                                                                        : nullptr;
}

/* A user who steers UCP through its own variables wants the path that those give. */
static bool chooses(const struct test *test, const struct host *host)
{
    if (transport_is(test->transport, ON_MPI))
        return mpi_chooses(test, host, false);
    if (!transport_is(test->transport, CHOOSES_PATH))
        return false;
    return test->tl ? strcasecmp(test->tl, "auto") == 0 || strchr(test->tl, ',')
                    : !test->device && (*ucx_setting(test, host, "UCX_TLS") ||
                                        *ucx_setting(test, host, "UCX_NET_DEVICES"));
}

bool paths_follow_rails(const struct row *row, const struct host *host)
{
    return !row->problem && transports[row->test.transport].ends == 2 && !chooses(&row->test, host);
}

/* The network devices that UCP may use when it chooses. Within a host, IP stays on loopback. */
static const char *net_devices(const struct test *test, const struct host *host, const char *globs,
                               bool same_host)
{
    struct names names = {};
    if (!globs && (!same_host || *ucx_setting(test, host, "UCX_NET_DEVICES")))
        return nullptr;
    const struct device_list devices = host_devices(host, test->transport);
    EACH(device, devices)
        if (device->kind != DEVICE_SHM && devices_take(globs, or_empty(device->device)) &&
            (!same_host || device->kind == DEVICE_RDMA || device->loopback))
            names_add(&names, device->device);
    *PUSH(names) = nullptr;
    g_autofree char *joined = g_strjoinv(",", (char **)names.at);
    free(names.at);
    return is_literal(globs) && !*joined ? intern(globs) : intern(joined);
}

/* The first item of a list of transports or devices that a host lacks, or nullptr. */
static const char *first_absent(const struct test *test, const struct host *host, const char *list,
                                bool tls)
{
    const struct device_list devices = host_devices(host, test->transport);
    g_auto(GStrv) items = g_strsplit(or_empty(list), ",", -1);
    for (char **item = items; *item; item++) {
        bool found = **item == '!' || strcasecmp(*item, "auto") == 0;
        EACH(device, devices)
            found |= devices_take(*item, or_empty(tls ? device->tl : device->device));
        if (!found)
            return intern_format("%s %s is absent on %s", tls ? "tl" : "device", *item, host->name);
    }
    return nullptr;
}

/* One path, on which UCP picks among the transports that the row allows. */
static struct path chosen_path(const struct test *test, const struct host *const hosts[2])
{
    struct path path = {intern(test->tl ? test->tl : "auto")};
    for (int side = 0; side < 2; side++) {
        const char *named = side && test->peer_device ? test->peer_device : test->device;
        named = named && strcasecmp(named, "auto") != 0 ? named : nullptr;
        const char *absent = first_absent(test, hosts[side], test->tl, true);
        if (absent || (absent = first_absent(test, hosts[side], named, false)))
            return path_blocked(test, true, absent);
        path.net_devices[side] = net_devices(test, hosts[side], named, hosts[0] == hosts[1]);
        path.names[side] =
            named && path.net_devices[side] ? path.net_devices[side] : intern("auto");
    }
    return path;
}

static struct path blocked_on(const struct device *device, bool fatal, const char *obstacle)
{
    return (struct path){device->tl,
                         {device->device, device->device},
                         .devices = {device, device},
                         .obstacle = obstacle,
                         .fatal = fatal};
}

static bool is_wanted(const struct test *test, const struct host *host, const struct device *device)
{
    const bool networked = device->kind == DEVICE_IP || device->kind == DEVICE_RDMA;
    const bool idle = device->kind == DEVICE_RDMA && device->state == PORT_NO_ADDRESS;
    return takes_tl(test, host_devices(host, test->transport), device) &&
           (!idle || names_device(test, device->device)) &&
           (networked ? !excluded_by(test, host, device->device)
                      : devices_take(test->device, or_empty(device->device)));
}

static struct path own_partner(const struct test *test, const struct host *host,
                               const struct device *device)
{
    const struct device_list devices = host_devices(host, test->transport);
    if (!test->peer_device)
        return path_between(test, device, device);
    EACH(partner, devices)
        if (partner->tl == device->tl && devices_take(test->peer_device, or_empty(partner->device)))
            return path_between(test, device, partner);
    return blocked_on(
        device, true,
        intern_format("peer_device %s is absent on %s", test->peer_device, host->name));
}

static void add_within_host(struct paths *paths, const struct test *test, const struct host *host)
{
    const struct device_list devices = host_devices(host, test->transport);
    bool usable = false;
    EACH(device, devices) {
        if (!is_wanted(test, host, device) || lacks_gpu(test, device))
            continue;
        if (device->fault)
            *PUSH(*paths) =
                blocked_on(device, true, intern_format("on %s, %s", host->name, device->fault));
        else if (device->kind != DEVICE_IP || device->loopback)
            *PUSH(*paths) = own_partner(test, host, device);
        else if (names_device(test, device->device))
            *PUSH(*paths) =
                blocked_on(device, true,
                           "within one host, IP traffic would take loopback and not this device");
    }
    EACH(path, *paths)
        usable |= !path->obstacle;
    EACH(path, *paths)
        path->fatal |= !usable && (test->tl || test->device);
    const char *absent =
        is_literal(test->device) ? first_absent(test, host, test->device, false) : nullptr;
    const struct path missing =
        paths->count && absent ? path_blocked(test, true, absent) : path_missing(test, host);
    if (paths->count == 0 || absent)
        *PUSH(*paths) = missing;
}

/* Where a kind of device is missing, the worker lists one that says why it is absent. */
static void add_each_own(struct paths *paths, const struct test *test, const struct host *host)
{
    const struct device_list devices = host_devices(host, test->transport);
    EACH(device, devices)
        if (is_wanted(test, host, device))
            *PUSH(*paths) = blocked_on(device, test->device, device->absent);
    if (paths->count == 0)
        *PUSH(*paths) = path_blocked(
            test, true,
            intern_format("no such device is on %s; see `perftest devices`", host->name));
}

struct paths paths_find(const struct row *row, const struct host *const hosts[2])
{
    const struct test *test = &row->test;
    const bool solo = transports[test->transport].ends == 1;
    struct paths paths = {};
    if (row->problem ||
        (solo && !transport_is(test->transport, ON_EACH_DEVICE) && test->numa != NUMA_MATRIX)) {
        *PUSH(paths) = (struct path){.obstacle = row->problem, .fatal = true};
        return paths;
    }
    for (int side = 0; side < 2 && paths.count == 0; side++) {
        const char *error = host_listing_error(hosts[side], test->transport);
        if (error)
            *PUSH(paths) = path_blocked(test, true, error);
    }
    if (paths.count > 0)
        return paths;
    if (solo)
        add_each_own(&paths, test, hosts[0]);
    else if (test->transport == TRANSPORT_mpi && mpi_chooses(test, hosts[0], hosts[0] == hosts[1]))
        *PUSH(paths) = mpi_chosen_path(test, hosts[0]);
    else if (chooses(test, hosts[0]))
        *PUSH(paths) = chosen_path(test, hosts);
    else
        add_within_host(&paths, test, hosts[0]);
    return paths;
}

bool path_is_named(const struct test *test)
{
    const bool chosen = !test->tl || wants_rdma(test) || transport_is(test->transport, ON_VERBS) ||
                        strcasecmp(test->tl, "auto") == 0;
    return (!chosen && is_literal(test->tl) && !transport_is(test->transport, ON_EACH_DEVICE)) ||
           (transport_is(test->transport, ON_SOCKETS) && is_literal(test->device));
}

struct end path_end(const struct path *path, int side)
{
    return (struct end){path->devices[side]
                            ? *path->devices[side]
                            : (struct device){.device = path->names[side], .tl = path->tl},
                        bare_address(path->addresses[side]), path->net_devices[side], side == 0};
}
