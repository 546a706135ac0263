#include "perf/plan/lanes.h"

#include "perf/base/text.h"
#include "perf/model/rails.h"
#include "perf/rules/site.h"

#include <string.h>

struct search {
    struct lanes *lanes;
    const struct row *row;
    struct lane_list *found;
    struct host_list hosts;
};

static struct device_list devices_of(const struct search *search, size_t host)
{
    return host_devices(&search->hosts.at[host], search->row->test.transport);
}

static void add_blocked(struct search *search, struct path path)
{
    *PUSH(*search->found) = (struct lane){path};
}

/* The lanes from `first` on are those of this rail. */
static struct lane *lane_for(struct search *search, size_t first, size_t rail, const char *tl)
{
    for (size_t i = first; i < search->found->count; i++)
        if (search->found->at[i].tl == tl)
            return &search->found->at[i];
    struct lane *lane = PUSH(*search->found);
    *lane = (struct lane){
        .rail = rail, .tl = tl, .devices = xcalloc(search->hosts.count, sizeof(struct device *))};
    return lane;
}

static bool could_run_on(const struct test *test, enum device_kind kind)
{
    if (transport_is(test->transport, ON_MPI))
        return !test->given[KEY_over] || kind == DEVICE_RDMA;
    if (transport_is(test->transport, ON_VERBS))
        return kind == DEVICE_RDMA;
    if (!transport_is(test->transport, ON_UCX))
        return kind == DEVICE_IP;
    return !test->tl || (kind == DEVICE_IP ? glob_matches(test->tl, "tcp") : wants_rdma(test));
}

/* A rail is taken if any host's name for it is, and none is left out by name. Otherwise returns
 * why not. */
static const char *check_wanted(const struct search *search, const struct device *const *ports,
                                bool *named)
{
    const struct test *test = &search->row->test;
    const char *why = nullptr, *last = nullptr;
    bool taken = false;
    for (size_t host = 0; host < search->hosts.count; host++) {
        if (!ports[host] || ports[host]->device == last)
            continue;
        last = ports[host]->device;
        if (devices_exclude(test->device, last))
            return "device";
        const char *own = excluded_by(test, &search->hosts.at[host], last);
        why = own ? own : why;
        taken |= !own;
        *named |= names_device(test, last);
    }
    return taken ? nullptr : why ? why : "device";
}

static void add_listed(struct search *search, size_t number, const struct device *const *ports)
{
    const struct test *test = &search->row->test;
    const size_t first = search->found->count;
    bool faulty = false, any_works = false;
    for (size_t host = 0; host < search->hosts.count; host++) {
        const struct device_list devices = devices_of(search, host);
        any_works |= port_works(ports[host]);
        EACH(device, devices) {
            if (!ports[host] || device->device != ports[host]->device ||
                !takes_tl(test, devices, device))
                continue;
            faulty |= device->fault != nullptr;
            /* `tl: rdma` is one lane, whichever transport is each host's best. */
            const bool same = wants_rdma(test) && search->found->count > first;
            if (!device->fault)
                lane_for(search, first, number, same ? search->found->at[first].tl : device->tl)
                    ->devices[host] = device;
        }
    }
    const struct rail *rail = &search->lanes->rails.at[number];
    if (search->found->count == first && (faulty || (!any_works && rail->owed)) &&
        could_run_on(test, rail->kind))
        lane_for(search, first, number, nullptr);
}

/* Returns how many hosts have the rail in use, or for a row from GPU memory, a GPU on it. */
static size_t count_users(const struct search *search, const struct device *const *ports)
{
    const struct test *test = &search->row->test;
    size_t users = 0;
    for (size_t host = 0; host < search->hosts.count; host++) {
        const struct device_list devices = devices_of(search, host);
        bool equipped = !wants_gpu_ports(test);
        for (size_t i = 0; !equipped && i < devices.count; i++)
            equipped = devices.at[i].gpu != nullptr;
        users += equipped && port_is_in_use(ports[host]);
    }
    return users;
}

static void add_rail(struct search *search, size_t number, const struct site *site)
{
    const struct test *test = &search->row->test;
    struct rail *rail = &search->lanes->rails.at[number];
    const struct device *const *ports = search->lanes->ports + number * search->hosts.count;
    const struct fabric *fabric = site_rail_fabric(site, rail);
    const size_t before = search->found->count;
    bool named = false;
    if (rail->kind == DEVICE_RDMA && !transport_is(test->transport, ON_UCX | ON_VERBS | ON_MPI))
        return;
    if (rail->kind != DEVICE_RDMA && transport_is(test->transport, ON_VERBS))
        return;
    const char *why = check_wanted(search, ports, &named);
    if (fabric && fabric->untested)
        rail->waived = intern_format(WAIVED_BY_SITE "%s", fabric->name);
    else if (why && rail->owed && !rail->waived && could_run_on(test, rail->kind))
        rail->waived = intern_format("left out by %s", why);
    if (why || (fabric && fabric->untested) || (!rail->owed && rail->waived && !named && !fabric))
        return;
    rail->owed |= (named && !test->peer_device) || (fabric && !fabric->count);
    if (count_users(search, ports) == 0 && !named && (!rail->owed || wants_gpu_ports(test)))
        return;
    add_listed(search, number, ports);
    if (search->found->count > before && !test->peer_device && test->paths != PATHS_COVER) {
        if (!rail->rows.count || rail->rows.at[rail->rows.count - 1] < (int64_t)search->row->number)
            *PUSH(rail->rows) = (int64_t)search->row->number;
    }
}

/* Each name in the list, if it is no glob, must be some host's port. */
static void require_names(struct search *search, const char *key, const char *list)
{
    g_auto(GStrv) items = g_strsplit(or_empty(list), ",", -1);
    for (char **item = items; *item && **items != '^'; item++) {
        bool found = is_glob(*item) || **item == '!' || strcasecmp(*item, "all") == 0 ||
                     strcasecmp(*item, "memory") == 0;
        EACH(host, search->hosts)
            for (size_t i = 0; !found && i < host->ports.count; i++)
                found = devices_take(*item, or_empty(host->ports.at[i].device));
        if (!found) {
            add_blocked(search,
                        path_blocked(&search->row->test, true,
                                     intern_format("%s %s is absent on every host; see `perftest "
                                                   "devices`",
                                                   key, *item)));
            return;
        }
    }
}

static void add_unreaching(struct search *search)
{
    const struct test *test = &search->row->test;
    const struct device_list devices = devices_of(search, 0);
    const bool alone = search->found->count == 0 && (test->tl || test->device);
    EACH(device, devices)
        if ((device->kind == DEVICE_SHM ||
             (device->loopback && names_device(test, device->device))) &&
            takes_tl(test, devices, device) && devices_take(test->device, or_empty(device->device)))
            add_blocked(search, (struct path){device->tl,
                                              {device->device, device->device},
                                              .devices = {device, device},
                                              .obstacle = "it does not reach another host",
                                              .fatal = alone});
}

static void find_for_row(struct search *search, const struct site *site)
{
    const struct test *test = &search->row->test;
    for (size_t rail = 0; rail < search->lanes->rails.count; rail++)
        add_rail(search, rail, site);
    add_unreaching(search);
    if (search->found->count > 0)
        require_names(search, "device", test->device);
    if (transport_is(test->transport, ON_UCX) && !test->device)
        require_names(search,
                      "UCX_NET_DEVICES:", ucx_setting(test, search->hosts.at, "UCX_NET_DEVICES"));
    EACH(host, search->hosts) {
        const char *error = host_listing_error(host, test->transport);
        if (search->found->count == 0 && error)
            add_blocked(search, path_blocked(test, true, error));
    }
    if (search->found->count == 0)
        add_blocked(search, path_missing(test, search->hosts.at));
}

struct lanes lanes_find(const struct spec *spec, const struct cluster *cluster,
                        struct rail_list rails, const struct site *site)
{
    struct lanes lanes = {cluster, rails, rails_ports(rails, cluster->hosts),
                          xcalloc(spec->count, sizeof *lanes.of_rows), spec->count};
    for (size_t i = 0; cluster->hosts.count > 1 && i < spec->count; i++)
        if (paths_follow_rails(&spec->rows[i], cluster->hosts.at))
            find_for_row(
                &(struct search){&lanes, &spec->rows[i], &lanes.of_rows[i], cluster->hosts}, site);
    EACH(rail, rails)
        if (rail->rows.count > 0)
            rail->waived = nullptr;
    return lanes;
}

void lanes_free(struct lanes *lanes)
{
    for (size_t i = 0; i < lanes->row_count; i++) {
        EACH(lane, lanes->of_rows[i])
            free(lane->devices);
        free(lanes->of_rows[i].at);
    }
    free(lanes->of_rows);
    free(lanes->ports);
    *lanes = (struct lanes){};
}

const struct port_fault *lanes_fault(const struct lanes *lanes, size_t rail, size_t host,
                                     size_t peer)
{
    const struct host *hosts = lanes->cluster->hosts.at;
    if (!lanes->faults)
        return nullptr;
    EACH(fault, *lanes->faults)
        if (fault->cause <= CAUSE_LOSS && fault->rail == lanes->rails.at[rail].name &&
            (!fault->host || fault->host == hosts[host].name) &&
            (!fault->peer || (peer != SIZE_MAX && fault->peer == hosts[peer].name)))
            return fault;
    return nullptr;
}

static const struct device *named_peer(const struct test *test, const struct host *host,
                                       const struct device *device)
{
    const struct listing *listing = host_listing(host, test->transport);
    for (size_t i = 0; listing && device && i < listing->devices.count; i++) {
        const struct device *peer = &listing->devices.at[i];
        if (peer->tl == device->tl && devices_take(test->peer_device, or_empty(peer->device)))
            return peer;
    }
    return nullptr;
}

static const char *why_unusable(const struct test *test, const struct host *host,
                                const struct device *port, const char *tl)
{
    const struct device_list devices = host_devices(host, test->transport);
    const char *error = host_listing_error(host, test->transport);
    if (error)
        return error;
    EACH(device, devices)
        if (port && device->device == port->device && device->fault)
            return intern_format("on %s, %s", host->name, device->fault);
    return intern_format("%s%s%s is absent on %s, or is down", or_empty(tl), tl ? "/" : "",
                         port ? port->device : "the port", host->name);
}

/* `tl: rdma` takes the best transport that both ends have. */
static void agree_on_tl(const struct test *test, const struct host *const hosts[2],
                        const struct device *devices[2])
{
    for (int side = 0; side < 2 && devices[0]->tl != devices[1]->tl; side++) {
        const struct listing *listing = host_listing(hosts[side], test->transport);
        EACH(other, listing->devices)
            if (other->device == devices[side]->device && other->tl == devices[!side]->tl)
                devices[side] = other;
    }
}

bool lane_path(const struct lanes *lanes, const struct lane *lane, const struct test *test,
               const size_t numbers[2], struct path *path)
{
    *path = lane->blocked;
    if (path->obstacle)
        return true;
    const struct rail *rail = &lanes->rails.at[lane->rail];
    const struct host_list all = lanes->cluster->hosts;
    const struct host *const hosts[] = {&all.at[numbers[0]], &all.at[numbers[1]]};
    const struct device *const *ports = lanes->ports + lane->rail * all.count;
    const struct device *devices[] = {lane->devices[numbers[0]], lane->devices[numbers[1]]};
    if (test->peer_device && devices[0] && !(devices[1] = named_peer(test, hosts[1], devices[0]))) {
        *path = path_blocked(
            test, true,
            intern_format("peer_device %s is absent on %s", test->peer_device, hosts[1]->name));
        path->names[0] = devices[0]->device;
        return true;
    }
    if (test->peer_device ? !devices[0] && !names_device(test, rail->name)
                          : !rail->owed && !(port_is_in_use(ports[numbers[0]]) &&
                                             port_is_in_use(ports[numbers[1]])))
        return false;
    if (devices[0] && devices[1]) {
        agree_on_tl(test, hosts, devices);
        *path = path_between(test, devices[0], devices[1]);
    }
    for (int side = 0; side < 2; side++) {
        const struct device *port = ports[numbers[side]];
        const struct port_fault *fault =
            test->peer_device
                ? nullptr
                : lanes_fault(lanes, lane->rail, numbers[side], side ? SIZE_MAX : numbers[1]);
        path->names[side] = path->names[side] ? path->names[side]
                            : port            ? port->device
                                              : rail->name;
        if (path->port_fault || (!fault && devices[side]))
            continue;
        path->obstacle =
            !fault ? why_unusable(test, hosts[side], port, lane->tl) : fault_text(fault);
        path->port_fault = fault != nullptr;
        path->fatal = true;
    }
    path->tl = path->tl ? path->tl : lane->tl;
    path->rail = rail->name;
    return true;
}
