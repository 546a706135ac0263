/* A path is a chain of links: a member of the sender's bond, the cables between routers, and a
 * member of the receiver's. One good path clears all of its links, in its own direction. Of the
 * links that are left, those on the most slow paths are named. */
#include "perf/judge/hashed.h"
#include "perf/model/rails.h"

#include <math.h>
#include <string.h>

#define FLOWS_MAX 256
#define FLOWS_TOLD 6
/* A member is drained for so many slow paths. */
#define WITNESSES 3

struct link {
    uint64_t key;  /* in one direction */
    uint64_t part; /* the same in both */
    const char *host, *device, *member;
    const char *from, *to; /* of a cable */
};

struct links {
    struct link *at;
    size_t count;
};

struct slow_path {
    const struct case_result *flow;
    struct links suspects; /* its links that are not cleared */
    bool explained;
};

struct slow_paths {
    struct slow_path *at;
    size_t count;
};

static struct link member_link(const char *host, const char *device, const char *member,
                               bool receiving)
{
    const uint64_t part = hash_mix(hash_mix((uintptr_t)host, (uintptr_t)device), (uintptr_t)member);
    return (struct link){hash_mix(part, receiving), part, host, device, member};
}

static struct link cable_link(const char *rail, const char *from, const char *to)
{
    const uintptr_t a = (uintptr_t)from, b = (uintptr_t)to;
    return (struct link){hash_mix(hash_mix((uintptr_t)rail, a), b),
                         hash_mix(hash_mix((uintptr_t)rail, MIN(a, b)), MAX(a, b)), .from = from,
                         .to = to};
}

/* The caller frees the list. */
static struct links links_of(const struct case_result *c, const struct flow *flow,
                             const struct hashed_path *path)
{
    struct links links = {};
    for (unsigned receiving = 0; receiving < 2; receiving++) {
        const unsigned side = receiving ^ (c->op == OP_GET);
        const struct names members = receiving ? path->received_on : path->sent_on;
        EACH(member, members)
            *PUSH(links) =
                member_link(flow_host(flow, side), flow_device(flow, side), *member, receiving);
    }
    for (size_t i = 1; i < path->hops.count; i++)
        *PUSH(links) = cable_link(flow_rail(flow), path->hops.at[i - 1], path->hops.at[i]);
    return links;
}

static void keep_slow(struct path_record *record, const struct case_result *c,
                      const struct flow *flow)
{
    struct case_result own = *c;
    own.total = *flow;
    own.flows = (struct flow_list){};
    if (record->slow.count < FLOWS_MAX)
        record_copy(case_result_record(), PUSH(record->slow), &own);
}

static void add_flow(struct path_record *record, const struct case_result *c,
                     const struct flow *flow)
{
    g_autofree enum path_state *states = path_states(c, flow);
    if (!record->cleared) {
        record->cleared = g_hash_table_new(nullptr, nullptr);
        record->carried = g_hash_table_new(nullptr, nullptr);
    }
    for (size_t i = 0; i < flow->paths.count; i++) {
        const struct links links = links_of(c, flow, &flow->paths.at[i]);
        EACH(link, links) {
            if (link->member)
                g_hash_table_add(record->carried, AS_KEY(link->key));
            if (states[i] == PATH_GOOD)
                g_hash_table_add(record->cleared, AS_KEY(link->key));
        }
        free(links.at);
    }
    if (c->covers_paths && flow->paths.count >= PATHS_PER_LINK * LEAF_LINKS_MIN)
        record->least_paths = MIN(record->least_paths - 1, flow->paths.count - 1) + 1;
    if (has_slow_path(c, flow))
        keep_slow(record, c, flow);
}

void path_record_add(struct path_record *record, const struct case_result *c)
{
    const struct flow_list flows = case_flows(c);
    EACH(flow, flows)
        if (flow->paths.count > 0 && !c->same_host)
            add_flow(record, c, flow);
}

void path_record_free(struct path_record *record)
{
    if (record->cleared) {
        g_hash_table_unref(record->cleared);
        g_hash_table_unref(record->carried);
    }
    case_result_list_clear(&record->slow);
}

bool member_has_carried(const struct path_record *record, const char *host, const char *device,
                        const char *member, bool receiving)
{
    return record->carried &&
           g_hash_table_contains(record->carried,
                                 AS_KEY(member_link(host, device, member, receiving).key));
}

/* With traffic both ways, a slow link also holds up the answers to the other way. A router that did
 * not answer may hide the very cable. */
static bool tells_its_links(const struct case_result *c, const struct hashed_path *path)
{
    return !c->bidirectional && c->pattern == PATTERN_STREAM &&
           !names_have(path->hops, intern(UNKNOWN_HOP));
}

static struct slow_paths find_slow_paths(const struct path_record *record)
{
    struct slow_paths slow = {};
    EACH(c, record->slow) {
        g_autofree enum path_state *states = path_states(c, &c->total);
        EACH(path, c->total.paths) {
            if (states[path - c->total.paths.at] != PATH_SLOW || !tells_its_links(c, path))
                continue;
            const struct links links = links_of(c, &c->total, path);
            struct slow_path *own = PUSH(slow);
            *own = (struct slow_path){c};
            EACH(link, links)
                if (!g_hash_table_contains(record->cleared, AS_KEY(link->key)))
                    *PUSH(own->suspects) = *link;
            free(links.at);
        }
    }
    return slow;
}

static bool passes(const struct slow_path *path, uint64_t part)
{
    EACH(link, path->suspects)
        if (link->part == part)
            return !path->explained;
    return false;
}

/* Hosts of one leaf may each know its router by another address, so one cable may go by several
 * names. Its far end has just one. */
static bool may_pass(const struct slow_path *path, const struct link *wanted)
{
    EACH(link, path->suspects)
        if (link->part == wanted->part || (link->to && link->to == wanted->to))
            return true;
    return false;
}

/* The link on the most slow paths, and those that are on all the same. The caller frees them. */
static struct links likeliest_links(struct slow_paths slow, uint64_t *part)
{
    g_autoptr(GHashTable) votes = g_hash_table_new(nullptr, nullptr);
    const struct slow_path *example = nullptr;
    struct links links = {};
    size_t most = 0;
    EACH(path, slow)
        EACH(link, path->suspects) {
            const size_t count =
                GPOINTER_TO_SIZE(g_hash_table_lookup(votes, AS_KEY(link->part))) + !path->explained;
            g_hash_table_insert(votes, AS_KEY(link->part), GSIZE_TO_POINTER(count));
            if (count > most) {
                most = count;
                *part = link->part;
                example = path;
            }
        }
    for (size_t i = 0; example && i < example->suspects.count; i++) {
        bool always = true;
        EACH(path, slow)
            always &= !passes(path, *part) || may_pass(path, &example->suspects.at[i]);
        if (always)
            *PUSH(links) = example->suspects.at[i];
    }
    return links;
}

static const char *link_text(const struct link *link)
{
    return link->member ? intern_format("member %s of %s on %s", link->member,
                                        or_empty(link->device), or_empty(link->host))
                        : intern_format("the link from the router at %s to the one at %s",
                                        or_empty(link->from), or_empty(link->to));
}

static void add_hosts(struct suspect *suspect, const struct case_result *c)
{
    names_add(&suspect->tests, c->name);
    EACH(host, c->total.hosts)
        names_add(&suspect->hosts, *host);
}

static struct suspect *cable_suspect(struct suspect_list *suspects, struct links links)
{
    EACH(suspect, *suspects) {
        bool same = suspect->kind == SUSPECT_CABLE && suspect->cables.count == links.count;
        for (size_t i = 0; same && i < links.count; i++)
            same = suspect->cables.at[i].ends.at[1].address == links.at[i].to;
        if (same)
            return suspect;
    }
    struct suspect *suspect = PUSH(*suspects);
    *suspect = (struct suspect){.kind = SUSPECT_CABLE};
    EACH(link, links) {
        struct cable *cable = PUSH(suspect->cables);
        *cable = (struct cable){};
        *PUSH(cable->ends) = (struct cable_end){.address = link->from};
        *PUSH(cable->ends) = (struct cable_end){.address = link->to};
    }
    return suspect;
}

static const char *links_text(struct links links)
{
    g_autoptr(GString) text = g_string_new("");
    EACH(link, links)
        g_string_append_printf(text, "%s%s", text->len ? ", and " : "", link_text(link));
    return intern_format("The slow connections pass %s, and no good one does.%s", text->str,
                         links.count > 1 ? " So the evidence cannot tell these apart." : "");
}

static const char *links_reason(struct links links, const struct case_result *c)
{
    return intern_format("only the connections that pass %s are slow: %s, where the others read %s",
                         links.count > 1    ? "them"
                         : links.at->member ? intern_format("member %s", links.at->member)
                                            : "it",
                         format_noted(case_quantity(c, c->total.value)).text,
                         format_noted(case_quantity(c, usual_path(c, &c->total))).text);
}

/* A member may be the only way to a slow link further on, unless it is slow both ways or its rail
 * is one subnet. */
static void name_links(struct result *result, struct links links, uint64_t part,
                       struct slow_paths slow)
{
    const struct link *first = links.at;
    const struct case_result *last = nullptr;
    size_t paths = 0, flows = 0, members = 0;
    EACH(link, links)
        members += link->member != nullptr;
    struct suspect *suspect =
        members ? PUSH(result->summary.suspects) : cable_suspect(&result->summary.suspects, links);
    if (members)
        *suspect = (struct suspect){.kind = links.count == 1 ? SUSPECT_DEVICE : SUSPECT_PATH,
                                    .device = links.count == 1 ? first->device : nullptr};
    EACH(path, slow)
        if (passes(path, part)) {
            paths++;
            flows += !last || path->flow != last;
            add_hosts(suspect, last = path->flow);
            path->explained = true;
        }
    if (!last)
        return;
    if (suspect->kind == SUSPECT_DEVICE) {
        suspect->hosts.count = 0;
        names_add(&suspect->hosts, first->host);
        if (paths >= WITNESSES && (flows > 1 || !rail_is_routed(result, flow_rail(&last->total))))
            suspect->host = first->host;
    }
    suspect->reason = links_reason(links, last);
    suspect->evidence.count = 0;
    *PUSH(suspect->evidence) = links_text(links);
    suspect->action = intern(members ? "Reseat that member's cable, then try another cable and "
                                       "another switch port."
                                     : "Return no host. Find the router port that has the second "
                                       "address, and check its cable, transceivers and speed.");
}

static const char *flow_text(const struct case_result *c)
{
    const struct flow *flow = &c->total;
    const struct hashed_path *worst = &flow->paths.at[flow->worst_path.value];
    g_autofree char *hops = names_join(worst->hops, SIZE_MAX);
    const bool answered = hops[strspn(hops, "*, ")];
    return intern_format("from %s to %s, %s; the worst, %s%s%s, reads %s",
                         flow_host(flow, c->op == OP_GET), flow_host(flow, c->op != OP_GET),
                         slow_paths_text(c, flow),
                         worst->port ? intern_format("from TCP port %d", (int)worst->port)
                                     : intern_format("path index %d", (int)flow->worst_path.value),
                         answered ? " by way of " : "", answered ? hops : "",
                         format_noted(case_quantity(c, flow->value)).text);
}

static struct suspect *path_suspect(struct suspect_list *suspects, const struct case_result *c)
{
    EACH(suspect, *suspects)
        if (suspect->kind == SUSPECT_PATH && suspect->device == flow_rail(&c->total))
            return suspect;
    struct suspect *suspect = PUSH(*suspects);
    *suspect = (struct suspect){
        .kind = SUSPECT_PATH,
        .device = flow_rail(&c->total),
        .reason = flow_text(c),
        .action = intern("Return no host. Check the parallel links between these hosts' switches: "
                         "one is slow, or loses packets.")};
    *PUSH(suspect->evidence) =
        intern("The same connection was slow each time that it was run again, "
               "while others between the same ports were good.");
    return suspect;
}

static bool is_at_named_member(const struct suspect_list *suspects, const struct flow *flow)
{
    EACH(suspect, *suspects)
        for (unsigned side = 0; side < 2; side++)
            if (suspect->kind == SUSPECT_DEVICE && suspect->host &&
                suspect->host == flow_host(flow, side) &&
                suspect->device == flow_device(flow, side))
                return true;
    return false;
}

void path_record_blame(const struct path_record *record, struct result *result)
{
    struct suspect_list *suspects = &result->summary.suspects;
    const struct slow_paths slow = find_slow_paths(record);
    uint64_t part = 0;
    for (struct links links; (links = likeliest_links(slow, &part)).count > 0; free(links.at))
        name_links(result, links, part, slow);
    EACH(c, record->slow) {
        if (is_at_named_member(suspects, &c->total))
            continue;
        struct suspect *suspect = path_suspect(suspects, c);
        if (suspect->hosts.count > 0 && suspect->evidence.count < FLOWS_TOLD)
            names_add(&suspect->evidence, intern_format("Also %s.", flow_text(c)));
        add_hosts(suspect, c);
    }
    EACH(path, slow)
        free(path->suspects.at);
    free(slow.at);
}
