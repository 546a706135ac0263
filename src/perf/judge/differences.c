#include "perf/judge/differences.h"

#include "perf/base/alloc.h"

#include <string.h>

#define HOSTS_NAMED 8

/* Adds each value beneath `value` to `flat`, as text, under its path. */
static void flatten(json_t *flat, const char *path, const json_t *value)
{
    const char *key;
    json_t *member;
    if (json_is_string(value)) {
        json_object_set(flat, path, (json_t *)value);
    } else if (json_is_object(value)) {
        json_object_foreach((json_t *)value, key, member) {
            char *longer = xformat("%s%s%s", path, *path ? " " : "", key);
            flatten(flat, longer, member);
            free(longer);
        }
    } else if (value) {
        char *text = allocated(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT));
        json_object_set_new(flat, path, json_string(text));
        free(text);
    }
}

/* Each device once, however many transports list it. Returns a new object, by name. */
static json_t *devices_by_name(const json_t *fingerprint)
{
    json_t *named = json_object(), *devices, *device;
    const char *transport;
    size_t i;
    json_object_foreach(json_object_get(fingerprint, "devices"), transport, devices)
        json_array_foreach(devices, i, device)
            if (json_object_get(device, "device"))
                json_object_set(named, get_text(device, "device"), device);
    return named;
}

json_t *host_traits(const json_t *fingerprint)
{
    static const char *const device_traits[] = {"kind",   "firmware", "link_rate", "mtu",
                                                "driver", "pcie",     "model"};
    json_auto_t *rest =
        json_is_object(fingerprint) ? json_copy((json_t *)fingerprint) : json_object();
    json_auto_t *devices = devices_by_name(fingerprint);
    json_t *flat = json_object(), *device;
    const char *name;
    /* Ranks' numbers differ from host to host; the first one's CPUs should not. */
    json_object_set(
        rest, "binding",
        json_object_iter_value(json_object_iter(json_object_get(fingerprint, "binding"))));
    json_object_del(rest, "devices");
    json_object_foreach(devices, name, device)
        for (size_t i = 0; i < COUNT_OF(device_traits); i++) {
            char *path = xformat("%s %s", name, device_traits[i]);
            if (strcmp(device_traits[i], "link_rate") == 0 && get_real(device, "link_rate") > 0)
                json_object_set_new(flat, path,
                                    json_sprintf("%g Gb/s", get_real(device, "link_rate") * 8e-9));
            else
                flatten(flat, path, json_object_get(device, device_traits[i]));
            free(path);
        }
    flatten(flat, "", rest);
    return flat;
}

static const char *shown(const json_t *flat, const char *trait)
{
    return *get_text(flat, trait) ? get_text(flat, trait) : "none";
}

/* `holders` has, for each value of the trait, the hosts that have it. */
static void describe_minorities(json_t *lines, const char *trait, json_t *holders)
{
    const char *value, *usual = "";
    json_t *hosts;
    json_object_foreach(holders, value, hosts)
        if (json_array_size(hosts) > json_array_size(json_object_get(holders, usual)))
            usual = value;
    json_object_foreach(holders, value, hosts) {
        char *names = join_texts(hosts, HOSTS_NAMED);
        if (strcmp(value, usual) != 0)
            json_array_append_new(
                lines,
                json_sprintf("%s: %s on %s, but %s on %zu other%s", trait, value, names, usual,
                             json_array_size(json_object_get(holders, usual)),
                             json_array_size(json_object_get(holders, usual)) == 1 ? "" : "s"));
        free(names);
    }
}

json_t *differences_among(const json_t *hosts)
{
    json_auto_t *flats = json_object();
    json_auto_t *all = json_object();
    json_t *lines = json_array(), *value, *flat;
    const char *host, *trait;
    json_object_foreach((json_t *)hosts, host, value) {
        json_object_set_new(flats, host, host_traits(value));
        json_object_update_missing(all, json_object_get(flats, host));
    }
    json_object_foreach(all, trait, value) {
        json_auto_t *holders = json_object();
        json_object_foreach(flats, host, flat)
            json_array_append_new(get_or_make(holders, shown(flat, trait), json_array),
                                  json_string(host));
        describe_minorities(lines, trait, holders);
    }
    return lines;
}

json_t *differences_between(const json_t *a, const json_t *b)
{
    json_auto_t *changes = json_object(); /* the hosts of each */
    json_t *lines = json_array(), *fingerprint, *value;
    const char *host, *key;
    void *in_order = json_object_iter((json_t *)a);
    json_object_foreach((json_t *)b, host, fingerprint) {
        const bool same = json_object_get(a, host);
        json_auto_t *before =
            host_traits(same ? json_object_get(a, host) : json_object_iter_value(in_order));
        json_auto_t *after = host_traits(fingerprint);
        if (!same && in_order)
            json_object_set_new(before, "host", json_string(json_object_iter_key(in_order)));
        if (!same)
            json_object_set_new(after, "host", json_string(host));
        json_auto_t *all = json_copy(before);
        json_object_update(all, after);
        json_object_foreach(all, key, value) {
            char *change = xformat("%s: %s -> %s", key, shown(before, key), shown(after, key));
            if (strcmp(shown(before, key), shown(after, key)) != 0)
                json_array_append_new(get_or_make(changes, change, json_array), json_string(host));
            free(change);
        }
        in_order = json_object_iter_next((json_t *)a, in_order);
    }
    json_object_foreach(changes, key, value) {
        char *names = join_texts(value, HOSTS_NAMED);
        json_array_append_new(lines, json_array_size(value) == json_object_size(b)
                                         ? json_string(key)
                                         : json_sprintf("%s on %s", key, names));
        free(names);
    }
    return lines;
}

json_t *counters_risen(const json_t *before, const json_t *after)
{
    json_t *lines = json_array(), *fingerprint, *device, *count;
    const char *host, *name, *counter;
    json_object_foreach((json_t *)after, host, fingerprint) {
        json_auto_t *earlier = devices_by_name(json_object_get(before, host));
        json_auto_t *later = devices_by_name(fingerprint);
        json_object_foreach(later, name, device) {
            const json_t *start = json_object_get(json_object_get(earlier, name), "counters");
            json_object_foreach(json_object_get(device, "counters"), counter, count)
                if (start && json_integer_value(count) > get_int(start, counter))
                    json_array_append_new(
                        lines, json_sprintf("%s %s: %s rose by %lld", host, name, counter,
                                            (long long)(json_integer_value(count) -
                                                        get_int(start, counter))));
        }
    }
    return lines;
}
