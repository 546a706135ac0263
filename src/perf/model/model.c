#include "perf/model/model.h"

#include "config.h"

#include <string.h>
#include <time.h>

const char *const verdict_names[] = {"pass",  "fail", "inconclusive", "unjudged",
                                     "known", "skip", "error",        nullptr};
const char *const known_state_names[] = {"known", "expired", "passes again", nullptr};
const char *const change_state_names[] = {"stands",    "known",  "gone", "tolerated",
                                          "recovered", "faster", nullptr};
const char *const device_kind_names[] = {"", "shm", "ip", "rdma", "gpu", "numa", nullptr};
const char *const port_state_names[] = {"up",         "down",     "no address",
                                        "no carrier", "inactive", nullptr};
const char *const link_kind_names[] = {"", "side", "any", "virtual", nullptr};
const char *const pairing_names[] = {"neighbours", "cover", "all",  "random", "bisection",
                                     "incast",     "host",  "file", nullptr};
const char *const match_names[] = {"name", "arch",      "cpu",    "transport", "op",   "layout",
                                   "tl",   "device",    "fabric", "host",      "mtu",  "metric",
                                   "wait", "same_host", "local",  "size",      nullptr};
const char *const cause_names[] = {
    "none",     "absent",     "down",         "link layer", "duplicate address",
    "no route", "no answer",  "blocked port", "arp",        "path mtu",
    "loss",     "flap",       "errors",       "rate",       "mtu",
    "firmware", "port count", nullptr};
const char *const suspect_kind_names[] = {"node",   "direction", "device", "pair",     "switch",
                                          "uplink", "cable",     "path",   "software", nullptr};
const char *const phase_names[] = {"describe",  "discover", "ports", "listen",  "probe", "host",
                                   "join",      "fence",    "open",  "connect", "prime", "run",
                                   "load",      "rest",     "close", "stop",    "ping",  "cancel",
                                   "heartbeat", "exit",     nullptr};
const char *const weight_names[] = {"cancelled", "timeout", "reported", "gone", nullptr};
const char *const dimension_names[] = {"none", "time",  "rate", "bandwidth",
                                       "link", "ratio", nullptr};
const char *const notation_names[] = {"", "B/s", "MiB/s", "b/s", "pps", "IOPS", nullptr};

/* Each table stands in a function, so that its rows can call their struct `self`. */
/* clang-format off */
#define RECORD(name) const struct record_type *name##_record(void) { \
    typedef struct name self; \
    static const struct member members[] = {
#define KEYED(member, key, kind, ...) \
    {key, sizeof(key) - 1, offsetof(self, member), MEMBER_##kind, __VA_ARGS__},
#define FIELD(member, kind, ...) \
    {#member, sizeof(#member) - 1, offsetof(self, member), MEMBER_##kind, __VA_ARGS__},
#define CHOICE(member, type, ...) FIELD(member, CHOICE, __VA_ARGS__, nullptr, type##_names)
#define NESTED(member, kind, type, ...) FIELD(member, kind, __VA_ARGS__, type##_record)
#define END(name) {0}}; \
    static void *blank; \
    static const struct record_type type = {#name, sizeof(self), members, &blank}; \
    return &type; }
/* clang-format on */
#include "perf/model/tables.def"

const char *setting_of(struct setting_list settings, const char *name)
{
    EACH(setting, settings)
        if (strcmp(or_empty(setting->name), name) == 0)
            return setting->value;
    return nullptr;
}

void setting_put(struct setting_list *settings, const char *name, const char *value)
{
    const struct setting fresh = {intern(name), intern(value)};
    EACH(setting, *settings)
        if (setting->name == fresh.name) {
            *setting = fresh;
            return;
        }
    *PUSH(*settings) = fresh;
}

void result_begin(struct result *result, const char *scope)
{
    result->version = RESULT_VERSION;
    result->tool = intern(RESULT_TOOL);
    result->release = intern(PACKAGE_VERSION);
    result->started = timestamp();
    result->summary.verdict = VERDICT_ERROR;
    result->summary.scope = intern(scope);
}

const struct listing *host_listing(const struct host *host, enum transport transport)
{
    EACH(listing, host->devices)
        if (strcmp(or_empty(listing->transport), transport_names[transport]) == 0)
            return listing;
    return nullptr;
}

struct device_list host_devices(const struct host *host, enum transport transport)
{
    const struct listing *listing = host_listing(host, transport);
    return listing ? listing->devices : (struct device_list){};
}

const char *host_listing_error(const struct host *host, enum transport transport)
{
    const struct listing *listing = host_listing(host, transport);
    return listing && listing->error
               ? intern_format("cannot list the devices of %s: %s", host->name, listing->error)
               : nullptr;
}

const struct device *host_port(const struct host *host, const char *name)
{
    EACH(port, host->ports)
        if (name && port->device == name)
            return port;
    return nullptr;
}

const char *cable_text(const struct cable *cable)
{
    g_autoptr(GString) text = g_string_new("");
    EACH(end, cable->ends) {
        g_string_append_printf(text, "%s%s", text->len ? " - " : "",
                               or_empty(end->switch_name ? end->switch_name : end->address));
        if (end->port)
            g_string_append_printf(text, " port %lld", (long long)end->port);
    }
    return intern(text->str);
}

const char *day_of(const char *time)
{
    return intern_format("%.10s", or_empty(time));
}

const char *timestamp_of(int64_t seconds)
{
    static time_t last;
    static const char *text;
    if (seconds != last || !text) {
        char formatted[32];
        last = (time_t)seconds;
        strftime(formatted, sizeof formatted, "%FT%TZ", gmtime_r(&last, &(struct tm){}));
        text = intern(formatted);
    }
    return text;
}

const char *timestamp(void)
{
    return timestamp_of(time(nullptr));
}

int64_t timestamp_seconds(const char *text)
{
    static const char *last;
    static int64_t seconds;
    if (text != last) {
        struct tm parts = {};
        seconds = text && strptime(text, "%FT%TZ", &parts) ? timegm(&parts) : 0;
        last = text;
    }
    return seconds;
}
