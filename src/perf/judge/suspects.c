#include "perf/judge/suspects.h"

#include "perf/judge/evidence.h"
#include "perf/judge/judge.h"
#include "perf/judge/together.h"
#include "perf/model/rails.h"

#include <math.h>
#include <string.h>

/* What the cases say against one host. */
struct evidence {
    struct names tests, devices, sound_devices;
    bool sending, receiving; /* slow in that direction of a stream */
    bool within;             /* slow without any network */
    bool merged;             /* into its switch */
    bool lasting;            /* some of it has no time */
    struct suspect times;    /* only its `since` and `until` */
};

struct naming {
    struct result *result;
    const struct groups *groups;
    const struct topology *topology;
    struct evidence *hosts;
    GHashTable *numbers; /* of suspects, by a name that says which part they are */
};

/* The suspect for a key, made from `fresh` if it is new. */
static struct suspect *suspect_at(struct naming *naming, const char *key, struct suspect fresh)
{
    struct suspect_list *suspects = &naming->result->summary.suspects;
    const size_t number = number_of(naming->numbers, key);
    if (number == suspects->count)
        *PUSH(*suspects) = fresh;
    names_add(&suspects->at[number].hosts, fresh.host);
    return &suspects->at[number];
}

static const char *port_key(const char *host, const char *device)
{
    return intern_format("port %s %s", or_empty(host), or_empty(device));
}

static struct suspect *pair_suspect(struct naming *naming, const char *from, const char *to,
                                    const char *reason)
{
    const bool ordered = strcmp(or_empty(from), or_empty(to)) < 0;
    struct suspect *suspect = suspect_at(
        naming,
        intern_format("pair %s %s", or_empty(ordered ? from : to), or_empty(ordered ? to : from)),
        (struct suspect){.kind = SUSPECT_PAIR, .reason = reason});
    names_add(&suspect->hosts, from);
    names_add(&suspect->hosts, to);
    return suspect;
}

/* Of the faults with the same cause on the same rail. */
struct company {
    size_t hosts;
    bool rail_is_out; /* it lacks a port that works on no other host either */
    int64_t most;     /* packets that another host's counter shows as lost */
};

static struct company company_of(struct port_fault_list faults, const struct port_fault *fault)
{
    struct company company = {};
    const char *last = nullptr;
    EACH(other, faults) {
        company.rail_is_out |=
            other->rail == fault->rail && !other->host && fault->cause == CAUSE_ABSENT;
        if (other->cause != fault->cause || other->rail != fault->rail || other->peer)
            continue;
        company.hosts += other->host != last;
        last = other->host;
        company.most = MAX(company.most, other->host == fault->host ? 0 : other->packets);
    }
    return company;
}

/* What most hosts have wrong is no reason to drain any. Nor is a port that only half of them have,
 * or an address that two have.
 * Both ends count a lost packet, so only a count that stands out points to its own port. */
static void name_fault(struct naming *naming, const struct port_fault *fault)
{
    struct result *result = naming->result;
    if (fault->peer) {
        pair_suspect(naming, fault->host, fault->peer, fault_text(fault));
        return;
    }
    const struct company company = company_of(result->summary.faults, fault);
    if (!fault->host ||
        (2 * company.hosts > result->hosts.count && result->hosts.count > 1 && !fault->packets)) {
        const char *rail = or_empty(fault->rail);
        names_add(&result->summary.findings,
                  intern_format(
                      "%s has the same fault (%s) on most hosts, so none is taken out of service: "
                      "check %s",
                      rail, cause_names[fault->cause],
                      fault->cause == CAUSE_PORT_COUNT
                          ? "them against the site file"
                          : intern_format(
                                "what they share, or leave it out with --set 'device=!%s'", rail)));
        return;
    }
    if (fault->packets && 2 * fault->packets < 3 * company.most) {
        if (3 * fault->packets > 2 * company.most)
            names_add(&suspect_at(naming, intern_format("loss %s", or_empty(fault->rail)),
                                  (struct suspect){.kind = SUSPECT_PAIR,
                                                   .device = fault->device,
                                                   .reason = fault->reason})
                           ->hosts,
                      fault->host);
        return;
    }
    const bool doubtful =
        fault->cause == CAUSE_ADDRESS || company.rail_is_out ||
        (fault->cause == CAUSE_ABSENT && 2 * company.hosts == result->hosts.count &&
         result->rules.site.fabrics.count == 0);
    names_add(&suspect_at(naming, port_key(fault->host, fault->device),
                          (struct suspect){doubtful ? nullptr : fault->host, .kind = SUSPECT_DEVICE,
                                           .device = fault->device, .reason = fault->reason,
                                           .action = action_for_fault(fault)})
                   ->hosts,
              fault->host);
}

static void file_end(struct evidence *evidence, const struct finding *finding)
{
    const struct group *group = finding->group;
    const uint32_t host = finding->hosts[0];
    if (host < group->devices.count && !group->like.same_host &&
        group->like.total.link_kind != LINK_ANY)
        names_add(finding->kind == FOUND_END ? &evidence->devices : &evidence->sound_devices,
                  group->devices.at[host]);
    if (finding->kind != FOUND_END)
        return;
    names_add(&evidence->tests, group->like.name);
    evidence->lasting |= !finding->span.since;
    suspect_add_span(&evidence->times, finding->span);
    evidence->within |= group->like.same_host;
    evidence->sending |= !group->both_ways && !finding->receiving;
    evidence->receiving |= !group->both_ways && finding->receiving;
}

/* Nothing is added for ports that are already named for a fault of their own. */
static void name_host(struct naming *naming, const struct evidence *evidence, const char *host)
{
    bool others_sound = false, named = !evidence->within && evidence->devices.count > 0;
    EACH(device, evidence->sound_devices)
        others_sound |= !names_have(evidence->devices, *device);
    EACH(device, evidence->devices)
        named &= known_number(naming->numbers, port_key(host, *device)) != SIZE_MAX;
    if (named)
        return;
    const bool device = !evidence->within && others_sound && evidence->devices.count > 0;
    const bool one_way = !evidence->within && evidence->sending != evidence->receiving;
    g_autofree char *devices = names_join(evidence->devices, SIZE_MAX);
    struct suspect *suspect = suspect_at(
        naming, intern_format("host %s", or_empty(host)),
        (struct suspect){host,
                         .kind = device    ? SUSPECT_DEVICE
                                 : one_way ? SUSPECT_DIRECTION
                                           : SUSPECT_NODE,
                         .device = intern(devices),
                         .direction =
                             one_way ? intern(evidence->sending ? "send" : "receive") : nullptr});
    suspect->since = evidence->lasting ? nullptr : evidence->times.since;
    suspect->until = evidence->lasting ? nullptr : evidence->times.until;
    EACH(test, evidence->tests)
        names_add(&suspect->tests, *test);
}

static struct suspect *switch_suspect(struct naming *naming, size_t number, const char *reason)
{
    const char *name = naming->topology->switches.at[number];
    return suspect_at(naming, intern_format("switch %s", or_empty(name)),
                      (struct suspect){nullptr, name, SUSPECT_SWITCH, .reason = intern(reason)});
}

/* When every one of a switch's hosts is bad on the network, the switch is the likelier fault. */
static void merge_into_switches(struct naming *naming)
{
    const struct names hosts = naming->groups->hosts;
    g_autofree struct {
        size_t hosts, guilty;
    } *counts = xcalloc(naming->topology->switches.count, sizeof *counts);
    for (int pass = 0; pass < 2; pass++)
        for (size_t host = 0; host < hosts.count; host++) {
            struct evidence *evidence = &naming->hosts[host];
            const struct ancestry ancestry =
                topology_ancestry(naming->topology, hosts.at[host], nullptr);
            const size_t leaf = ancestry.at[0];
            if (ancestry.count > 0 && pass == 0) {
                counts[leaf].hosts++;
                counts[leaf].guilty += evidence->tests.count > 0 && !evidence->within;
            } else if (ancestry.count > 0 && counts[leaf].hosts > 1 &&
                       counts[leaf].guilty == counts[leaf].hosts) {
                struct suspect *suspect = switch_suspect(
                    naming, leaf,
                    "every host on it fails the test, with partners that pass elsewhere");
                *PUSH(suspect->hosts) = hosts.at[host];
                EACH(test, evidence->tests)
                    names_add(&suspect->tests, *test);
                evidence->merged = true;
            }
        }
}

static bool is_named(const struct naming *naming, const struct finding *finding, unsigned side)
{
    const uint32_t host = finding->hosts[side];
    const struct names devices = finding->group->devices;
    return naming->hosts[host].tests.count > 0 ||
           (host < devices.count &&
            known_number(naming->numbers,
                         port_key(naming->groups->hosts.at[host], devices.at[host])) != SIZE_MAX);
}

static void name_path(struct naming *naming, const struct finding *finding)
{
    const char *const *hosts = naming->groups->hosts.at;
    struct suspect *suspect = nullptr;
    if (finding->kind == FOUND_SWITCH) {
        suspect = switch_suspect(naming, finding->node,
                                 "traffic between it and other switches fails the test");
    } else if (finding->kind == FOUND_UPLINK) {
        suspect = suspect_at(
            naming, intern_format("uplink %zu", finding->node),
            (struct suspect){
                .kind = SUSPECT_UPLINK,
                .reason = intern(
                    "these hosts pass the test among themselves, and fail it with the others")});
        names_add(&suspect->hosts, hosts[finding->hosts[0]]);
    } else if (finding->kind == FOUND_PAIR && !is_named(naming, finding, 0) &&
               !is_named(naming, finding, 1)) {
        suspect = pair_suspect(naming, hosts[finding->hosts[0]], hosts[finding->hosts[1]],
                               intern("traffic between these two fails the test, and neither host "
                                      "is shown to be at fault"));
        if (!finding->group->both_ways)
            names_add(&suspect->senders, hosts[finding->hosts[0]]);
    }
    if (suspect)
        names_add(&suspect->tests, finding->group->like.name);
}

/* A host that takes no part has not been shown to be good. */
static void name_absent(struct naming *naming, struct names hosts, const char *reason)
{
    EACH(host, hosts)
        suspect_at(naming, intern_format("absent %s", or_empty(*host)),
                   (struct suspect){*host, .kind = SUSPECT_NODE, .reason = intern(reason)});
}

void suspects_list_drain(struct summary *summary, struct names hosts)
{
    summary->drain.count = 0;
    g_autoptr(GHashTable) drained = g_hash_table_new(nullptr, nullptr);
    EACH(suspect, summary->suspects)
        g_hash_table_add(drained, (void *)suspect->host);
    EACH(host, hosts)
        if (*host && g_hash_table_contains(drained, *host))
            *PUSH(summary->drain) = *host;
}

void suspects_name(struct result *result, const struct blame *blame, const struct groups *groups,
                   const struct topology *topology)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(nullptr, nullptr);
    g_autofree struct evidence *hosts = xcalloc(groups->hosts.count, sizeof *hosts);
    struct naming naming = {result, groups, topology, hosts, numbers};
    name_absent(&naming, result->left_out,
                "it was left out of the resumed run, so it was not tested in full");
    name_absent(&naming, result->events.silent,
                "it fell silent, and stopped answering during the run");
    EACH(fault, result->summary.faults)
        name_fault(&naming, fault);
    EACH(finding, blame->findings)
        if (finding->kind == FOUND_END || finding->kind == FOUND_SOUND_END)
            file_end(&hosts[finding->hosts[0]], finding);
    merge_into_switches(&naming);
    for (size_t host = 0; host < groups->hosts.count; host++)
        if (hosts[host].tests.count > 0 && !hosts[host].merged)
            name_host(&naming, &hosts[host], groups->hosts.at[host]);
    EACH(finding, blame->findings)
        name_path(&naming, finding);
    for (size_t host = 0; host < groups->hosts.count; host++) {
        free(hosts[host].tests.at);
        free(hosts[host].devices.at);
        free(hosts[host].sound_devices.at);
    }
    if (result_blames(result))
        path_record_blame(&groups->paths, result);
    parts_name(result, blame, groups);
    together_name(result, groups);
    evidence_complete(result, groups);
    parts_tell_times(result);
    suspects_list_drain(&result->summary, groups->hosts);
    findings_describe(result, blame, groups, topology);
}
