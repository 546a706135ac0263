#include "perf/judge/suspects.h"

#include "perf/base/alloc.h"

#include <string.h>

/* What is known against one host. */
struct dossier {
    json_t *tests, *devices, *sound_devices;
    bool sending, receiving; /* slow in that direction of a stream */
    bool within;             /* slow without any network */
    bool merged;             /* into its switch */
};

static json_t *test_of(const struct census *census, const struct finding *finding)
{
    return json_object_get(census->groups[finding->group].facts, "name");
}

static void file_end(struct dossier *dossier, const struct finding *finding,
                     const struct census *census)
{
    const struct group *group = &census->groups[finding->group];
    json_t *device = json_array_get(census->device_names, finding->device);
    const bool named =
        json_string_length(device) > 0 && strcmp(json_string_value(device), "auto") != 0;
    if (!dossier->tests)
        *dossier = (struct dossier){json_array(), json_array(), json_array()};
    if (named && !group->within_host)
        append_once(finding->kind == FOUND_END ? dossier->devices : dossier->sound_devices, device);
    if (finding->kind != FOUND_END)
        return;
    append_once(dossier->tests, test_of(census, finding));
    dossier->within |= group->within_host;
    dossier->sending |= !group->both_ways && !finding->receiving;
    dossier->receiving |= !group->both_ways && finding->receiving;
}

static json_t *describe_host(const struct dossier *dossier, const char *host)
{
    bool others_sound = false;
    for (size_t i = 0; i < json_array_size(dossier->sound_devices); i++)
        others_sound |= !array_has(dossier->devices, json_array_get(dossier->sound_devices, i));
    const bool device = !dossier->within && others_sound && json_array_size(dossier->devices) > 0;
    const bool one_way = !dossier->within && dossier->sending != dossier->receiving;
    const char *way = dossier->sending ? "send" : "receive";
    char *devices = join_texts(dossier->devices, SIZE_MAX);
    json_t *reason =
        dossier->within
            ? json_sprintf("it is bad on its own, where other hosts are good")
            : json_sprintf("it is bad with good partners%s%s%s%s%s%s",
                           one_way ? " when it has to " : "", one_way ? way : "",
                           one_way ? ", and not found so the other way" : "", device ? ", on " : "",
                           device ? devices : "", device ? " but not on its other devices" : "");
    json_t *suspect = json_pack("{ss ss s[s] ss* ss* sO so}", "host", host, "kind",
                                device    ? "device"
                                : one_way ? "direction"
                                          : "node",
                                "hosts", host, "device", device ? devices : NULL, "direction",
                                one_way ? way : NULL, "tests", dossier->tests, "reason", reason);
    free(devices);
    return suspect;
}

static bool is_guilty(const struct dossier *dossier)
{
    return json_array_size(dossier->tests) > 0;
}

/* The suspect for a key, made from `fresh` if it is new. Takes over both. */
static json_t *suspect_at(json_t *suspects, char *key, json_t *fresh)
{
    if (!json_object_get(suspects, key))
        json_object_set(suspects, key, fresh);
    json_t *suspect = json_object_get(suspects, key);
    json_decref(fresh);
    free(key);
    return suspect;
}

static json_t *switch_suspect(json_t *suspects, const char *name, const char *reason)
{
    return suspect_at(suspects, xformat("switch %s", name),
                      json_pack("{ss ss s[] s[] ss}", "switch", name, "kind", "switch", "hosts",
                                "tests", "reason", reason));
}

/* When every one of a switch's hosts is bad on the network, the switch is the likelier fault. */
static void merge_into_switches(json_t *suspects, struct dossier *dossiers,
                                const struct census *census, const struct topology *topology)
{
    const size_t hosts = json_array_size(census->host_names);
    struct {
        size_t hosts, guilty;
    } *counts = xcalloc(json_array_size(topology->names), sizeof *counts);
    for (int pass = 0; pass < 2; pass++)
        for (size_t host = 0; host < hosts; host++) {
            const struct ancestry ancestry =
                topology_ancestry(topology, text_at(census->host_names, host));
            const size_t leaf = ancestry.at[0];
            if (ancestry.count > 0 && pass == 0) {
                counts[leaf].hosts++;
                counts[leaf].guilty += is_guilty(&dossiers[host]) && !dossiers[host].within;
            } else if (ancestry.count > 0 && counts[leaf].hosts > 1 &&
                       counts[leaf].guilty == counts[leaf].hosts) {
                json_t *suspect = switch_suspect(suspects, text_at(topology->names, leaf),
                                                 "every host on it is bad with good partners");
                json_array_append(json_object_get(suspect, "hosts"),
                                  json_array_get(census->host_names, host));
                for (size_t i = 0; i < json_array_size(dossiers[host].tests); i++)
                    append_once(json_object_get(suspect, "tests"),
                                json_array_get(dossiers[host].tests, i));
                dossiers[host].merged = true;
            }
        }
    free(counts);
}

static void add_pair(json_t *suspects, const struct finding *finding, const struct census *census)
{
    const uint32_t *hosts = finding->hosts;
    const char *from = text_at(census->host_names, hosts[0]),
               *to = text_at(census->host_names, hosts[1]);
    json_t *suspect = suspect_at(
        suspects, xformat("pair %u %u", MIN(hosts[0], hosts[1]), MAX(hosts[0], hosts[1])),
        json_pack("{ss s[ss] s[] s[] ss}", "kind", "pair", "hosts", from, to, "tests", "senders",
                  "reason", "the path between them is bad, and neither host is shown to be"));
    append_once(json_object_get(suspect, "tests"), test_of(census, finding));
    if (!census->groups[finding->group].both_ways)
        append_once(json_object_get(suspect, "senders"),
                    json_array_get(census->host_names, hosts[0]));
}

json_t *suspects_make(const struct blame *blame, const struct census *census,
                      const struct topology *topology)
{
    const size_t hosts = json_array_size(census->host_names);
    const struct finding *const end = blame->findings + blame->finding_count;
    struct dossier *dossiers = xcalloc(hosts, sizeof *dossiers);
    json_auto_t *suspects = json_object();
    for (const struct finding *finding = blame->findings; finding < end; finding++)
        if (finding->kind == FOUND_END || finding->kind == FOUND_SOUND_END)
            file_end(&dossiers[finding->hosts[0]], finding, census);
    merge_into_switches(suspects, dossiers, census, topology);
    for (size_t host = 0; host < hosts; host++)
        if (is_guilty(&dossiers[host]) && !dossiers[host].merged)
            suspect_at(suspects, xformat("host %zu", host),
                       describe_host(&dossiers[host], text_at(census->host_names, host)));
    for (const struct finding *finding = blame->findings; finding < end; finding++) {
        if (finding->kind == FOUND_SWITCH) {
            json_t *suspect =
                switch_suspect(suspects, text_at(topology->names, finding->node),
                               "traffic that passes between it and other switches is bad");
            append_once(json_object_get(suspect, "tests"), test_of(census, finding));
        } else if (finding->kind == FOUND_PAIR && !is_guilty(&dossiers[finding->hosts[0]]) &&
                   !is_guilty(&dossiers[finding->hosts[1]])) {
            add_pair(suspects, finding, census);
        }
    }
    for (size_t host = 0; host < hosts; host++) {
        json_decref(dossiers[host].tests);
        json_decref(dossiers[host].devices);
        json_decref(dossiers[host].sound_devices);
    }
    free(dossiers);
    json_t *list = json_array(), *suspect;
    const char *key;
    json_object_foreach(suspects, key, suspect)
        json_array_append(list, suspect);
    return list;
}

json_t *suspects_drain(const json_t *suspects)
{
    json_t *hosts = json_array();
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        json_t *host = json_object_get(json_array_get(suspects, i), "host");
        if (json_is_string(host))
            append_once(hosts, host);
    }
    return hosts;
}
