#include "perf/plan/paths.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <arpa/inet.h>
#include <string.h>

#define SHARED_SUBNET 3

struct search {
    const struct test *test;
    const struct host *const *hosts;
    const json_t *devices[2];
    bool same_host;
    json_t *store;
    struct paths found;
};

static bool is_literal(const char *name)
{
    return name && !is_glob(name);
}

static bool has(const json_t *device, const char *key, const char *value)
{
    return strcmp(get_text(device, key), value) == 0;
}

/* Equal values share one copy, however many cases point to them. Takes over `value`. */
static json_t *keep(struct search *search, json_t *value)
{
    char *key = allocated(json_dumps(value, JSON_ENCODE_ANY));
    if (!json_object_get(search->store, key))
        json_object_set(search->store, key, value);
    json_decref(value);
    json_t *kept = json_object_get(search->store, key);
    free(key);
    return kept;
}

/* Takes over `obstacle`. */
static void block(struct search *search, const json_t *device, bool fatal, json_t *obstacle)
{
    const struct test *test = search->test;
    if (!device)
        device = keep(search, json_pack("{ss* ss*}", "tl", test->tl, "device", test->device));
    *APPEND(search->found.at, search->found.count) = (struct path){
        {device, device}, .obstacle = json_string_value(keep(search, obstacle)), .fatal = fatal};
}

struct subnet {
    int family, prefix;
    unsigned char bytes[16];
};

static struct subnet parse_subnet(const char *text)
{
    char address[INET6_ADDRSTRLEN] = "";
    const size_t length = strcspn(text, "/");
    memcpy(address, text, MIN(length, sizeof address - 1));
    struct subnet subnet = {.family = strchr(text, ':') ? AF_INET6 : AF_INET,
                            .prefix = text[length] ? (int)strtol(text + length + 1, NULL, 10) : 0};
    inet_pton(subnet.family, address, subnet.bytes);
    return subnet;
}

/* Two hosts with the very same address are on separate private networks. */
static bool share_subnet(const struct subnet *a, const struct subnet *b)
{
    for (int bit = 0; bit < MIN(MAX(a->prefix, b->prefix), 128); bit++)
        if ((a->bytes[bit / 8] ^ b->bytes[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) != 0;
}

/* Picks an address at each end. Returns 0 if there are none of one family, else more for a shared
 * subnet than for a route, and then more for IPv4. */
static int pick_addresses(const struct search *search, struct path *path)
{
    static const int families[] = {[FAMILY_IPV4] = AF_INET, [FAMILY_IPV6] = AF_INET6};
    const int wanted = families[search->test->family];
    int best = 0;
    size_t i, j;
    json_t *ours, *theirs;
    json_array_foreach(json_object_get(path->devices[0], "addresses"), i, ours) {
        const struct subnet a = parse_subnet(json_string_value(ours));
        json_array_foreach(json_object_get(path->devices[1], "addresses"), j, theirs) {
            const struct subnet b = parse_subnet(json_string_value(theirs));
            if (a.family != b.family || (wanted && a.family != wanted))
                continue;
            const bool direct = share_subnet(&a, &b) || (search->same_host && ours == theirs);
            const int score = (direct ? SHARED_SUBNET : 1) + (a.family == AF_INET);
            if (score > best) {
                best = score;
                path->addresses[0] = json_string_value(ours);
                path->addresses[1] = json_string_value(theirs);
            }
        }
    }
    return best;
}

/* Counts a host's devices of the same UCX transport as `device`, up to `until`. */
static size_t count_rails(const json_t *devices, const json_t *device, const json_t *until)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(devices) && json_array_get(devices, i) != until; i++)
        count += has(json_array_get(devices, i), "tl", get_text(device, "tl"));
    return count;
}

/* How well two devices go together; 0 if they do not. */
static int affinity(const struct search *search, struct path *path)
{
    const struct test *test = search->test;
    const json_t *ours = path->devices[0], *theirs = path->devices[1];
    const bool ip = has(ours, "kind", "ip");
    const bool same_name = has(theirs, "device", get_text(ours, "device"));
    if (!has(theirs, "tl", get_text(ours, "tl")))
        return 0;
    const int reach = pick_addresses(search, path);
    if (ip && reach == 0)
        return 0;
    if (test->peer_device)
        return glob_matches(test->peer_device, get_text(theirs, "device"));
    if (search->same_host)
        return same_name;
    if (reach >= SHARED_SUBNET)
        return 3 + same_name;
    if (same_name)
        return !ip || is_literal(test->device) ? 2 : 0;
    return !ip &&
           count_rails(search->devices[0], ours, NULL) ==
               count_rails(search->devices[1], ours, NULL) &&
           count_rails(search->devices[0], ours, ours) ==
               count_rails(search->devices[1], ours, theirs);
}

static void add_partnered(struct search *search, const json_t *device)
{
    struct path best = {0};
    int most = 0;
    size_t i;
    json_t *partner;
    json_array_foreach(search->devices[1], i, partner) {
        struct path path = {.devices = {device, partner}};
        const int score = affinity(search, &path);
        if (score > most) {
            best = path;
            most = score;
        }
    }
    const struct test *test = search->test;
    const bool fatal = is_literal(test->device) || test->peer_device;
    if (most > 0)
        *APPEND(search->found.at, search->found.count) = best;
    else if (search->same_host && !test->peer_device)
        block(search, device, fatal, json_string("it has no address of that family"));
    else
        block(search, device, fatal,
              json_sprintf("%s has no device on the same subnet or rail; name one with device or "
                           "peer_device",
                           search->hosts[1]->name));
}

static void consider(struct search *search, const json_t *device)
{
    const bool named = is_literal(search->test->device);
    const bool loopback = get_flag(device, "loopback");
    if (search->same_host && has(device, "kind", "ip") && !loopback) {
        if (named)
            block(
                search, device, true,
                json_string("within one host, IP traffic would take loopback and not this device"));
    } else if (!search->same_host && (has(device, "kind", "shm") || (loopback && named))) {
        block(search, device, false, json_string("it does not reach another host"));
    } else if (search->same_host || named || !(loopback || get_flag(device, "bridge"))) {
        add_partnered(search, device);
    }
}

static const char *ucx_setting(const struct search *search, const char *name)
{
    const char *value = get_text(search->test->env, name);
    return *value ? value : get_text(json_object_get(search->hosts[0]->fingerprint, "env"), name);
}

static bool wants_rdma(const struct test *test)
{
    return test->tl && strcasecmp(test->tl, "rdma") == 0;
}

static size_t tl_preference(const json_t *device)
{
    static const char *const best_first[] = {"rc_mlx5", "rc_verbs", "srd", NULL};
    return (size_t)word_index(best_first, get_text(device, "tl")); /* the rest come last */
}

/* `tl: rdma` takes each RDMA port once, through its best reliable transport. */
static bool is_best_on_port(const struct search *search, const json_t *device)
{
    size_t i;
    json_t *other;
    json_array_foreach(search->devices[0], i, other)
        if (has(other, "device", get_text(device, "device")) &&
            tl_preference(other) < tl_preference(device))
            return false;
    return tl_preference(device) != SIZE_MAX || json_object_get(device, "fault");
}

static bool is_wanted(const struct search *search, const json_t *device)
{
    const struct test *test = search->test;
    const char *name = get_text(device, "device");
    if (test->device && !glob_matches(test->device, name))
        return false;
    if (wants_rdma(test) ? !is_best_on_port(search, device)
                         : test->tl && !glob_matches(test->tl, get_text(device, "tl")))
        return false;
    const char *allowed = ucx_setting(search, "UCX_NET_DEVICES");
    return test->transport != TRANSPORT_ucp ||
           (!get_flag(device, "helper") &&
            (test->device || has(device, "kind", "shm") || !*allowed || strchr(allowed, '^') ||
             list_has(allowed, "all") || list_has(allowed, name)));
}

static bool ucp_chooses(const struct test *test)
{
    return test->transport == TRANSPORT_ucp && test->tl &&
           (strcasecmp(test->tl, "auto") == 0 || strchr(test->tl, ','));
}

/* The network devices that UCP may use when it chooses. Within a host, IP stays on loopback. */
static json_t *net_devices(const struct search *search, int side, const char *named)
{
    json_t *list = json_string(named ? named : "");
    if (named || !search->same_host || *ucx_setting(search, "UCX_NET_DEVICES"))
        return list;
    size_t i;
    json_t *device;
    json_array_foreach(search->devices[side], i, device) {
        const char *names = json_string_value(list);
        const char *name = get_text(device, "device");
        if ((has(device, "kind", "rdma") || get_flag(device, "loopback")) &&
            !list_has(names, name)) {
            json_t *longer = json_sprintf("%s%s%s", names, *names ? "," : "", name);
            json_decref(list);
            list = longer;
        }
    }
    return list;
}

static bool offers(const json_t *devices, const char *key, const char *name)
{
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (strcasecmp(get_text(json_array_get(devices, i), key), name) == 0)
            return true;
    return false;
}

/* Blocks the row if a host lacks any name of a comma-separated list. */
static bool require_all(struct search *search, int side, const char *key, const char *list)
{
    char *copy = xformat("%s", list ? list : "auto");
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        const char *name = strsep(&rest, ",");
        ok = strcasecmp(name, "auto") == 0 || offers(search->devices[side], key, name);
        if (!ok)
            block(search, NULL, true,
                  json_sprintf("%s %s is absent on %s", key, name, search->hosts[side]->name));
    }
    free(copy);
    return ok;
}

/* One path, on which UCP picks among the transports that the row allows. */
static void add_chosen(struct search *search)
{
    const struct test *test = search->test;
    struct path path = {0};
    for (int side = 0; side < 2; side++) {
        const char *named = side && test->peer_device ? test->peer_device : test->device;
        if (!require_all(search, side, "tl", test->tl) ||
            !require_all(search, side, "device", named))
            return;
        path.devices[side] =
            keep(search, json_pack("{ss ss so}", "tl", test->tl ? test->tl : "auto", "device",
                                   named ? named : "auto", "net_devices",
                                   net_devices(search, side, named)));
    }
    *APPEND(search->found.at, search->found.count) = path;
}

static void add_each_found(struct search *search)
{
    const struct test *test = search->test;
    size_t i;
    json_t *device;
    json_array_foreach(search->devices[0], i, device)
        if (!json_object_get(device, "fault") && is_wanted(search, device))
            consider(search, device);

    bool usable = false;
    for (i = 0; i < search->found.count; i++)
        usable |= !search->found.at[i].obstacle;
    for (i = 0; i < search->found.count && !usable; i++)
        search->found.at[i].fatal |= test->tl || test->device;

    for (int side = 0; side < (search->same_host ? 1 : 2); side++)
        json_array_foreach(search->devices[side], i, device)
            if (json_object_get(device, "fault") && is_wanted(search, device))
                block(search, device, true,
                      json_sprintf("on %s, %s", search->hosts[side]->name,
                                   get_text(device, "fault")));

    if (search->found.count == 0 && wants_rdma(test) && !test->device &&
        !offers(search->devices[1], "kind", "rdma"))
        block(search, NULL, false, json_string("neither host has an RDMA port"));
    else if (search->found.count == 0 && (test->tl || test->device))
        block(
            search, NULL, true,
            json_sprintf("%s%s%s is absent on %s, or cannot carry this row; see `perftest devices`",
                         test->tl ? test->tl : "", test->tl && test->device ? "/" : "",
                         test->device ? test->device : "", search->hosts[0]->name));
    else if (search->found.count == 0)
        block(search, NULL, false, json_string("no device reaches the peer"));
}

/* The devices of a transport with one end. Where a kind of device is missing, the worker lists
 * one that says why it is "absent". */
static void add_each_own(struct search *search)
{
    const struct test *test = search->test;
    size_t i;
    json_t *device;
    json_array_foreach(search->devices[0], i, device)
        if (is_wanted(search, device))
            *APPEND(search->found.at, search->found.count) =
                (struct path){{device, device},
                              .obstacle = json_string_value(json_object_get(device, "absent")),
                              .fatal = test->device};
    if (search->found.count == 0)
        block(search, NULL, true,
              json_sprintf("no such device is on %s; see `perftest devices`",
                           search->hosts[0]->name));
}

struct paths paths_blocked(const char *problem)
{
    struct paths paths = {0};
    *APPEND(paths.at, paths.count) = (struct path){.obstacle = problem, .fatal = true};
    return paths;
}

struct paths paths_find(const struct test *test, const struct host *const hosts[2], json_t *store)
{
    struct search search = {test, hosts, .same_host = hosts[0] == hosts[1], .store = store};
    const bool solo = transports[test->transport].ends == 1;
    if (solo && test->transport != TRANSPORT_gpu && test->numa != NUMA_MATRIX)
        return paths_blocked(NULL);

    for (int side = 0; side < 2; side++) {
        search.devices[side] =
            json_object_get(hosts[side]->devices, transport_names[test->transport]);
        if (json_is_string(search.devices[side])) {
            block(&search, NULL, true,
                  json_sprintf("cannot list the devices of %s: %s", hosts[side]->name,
                               json_string_value(search.devices[side])));
            return search.found;
        }
    }
    /* A user who steers UCP through its own variables wants the path that those give. */
    const bool steered =
        test->transport == TRANSPORT_ucp && !test->tl && !test->device &&
        (*ucx_setting(&search, "UCX_TLS") || *ucx_setting(&search, "UCX_NET_DEVICES"));
    if (solo)
        add_each_own(&search);
    else if (steered || ucp_chooses(test))
        add_chosen(&search);
    else
        add_each_found(&search);
    return search.found;
}

bool path_is_named(const struct test *test)
{
    const bool chosen = !test->tl || wants_rdma(test) || strcasecmp(test->tl, "auto") == 0;
    return (!chosen && is_literal(test->tl) && test->transport != TRANSPORT_gpu) || test->dir ||
           test->path || (test->transport == TRANSPORT_tcp && is_literal(test->device));
}

json_t *path_end(const struct path *path, int side)
{
    json_t *end = path->devices[side] ? json_copy((json_t *)path->devices[side]) : json_object();
    const char *address = path->addresses[side];
    if (address)
        json_object_set_new(end, "address", json_stringn(address, strcspn(address, "/")));
    if (has(end, "kind", "ip") || has(end, "kind", "rdma"))
        json_object_set(end, "net_devices", json_object_get(end, "device"));
    return end;
}
