/* The cases, the hosts and the fabric, as the page's scripts read them. */
#include "perf/judge/differences.h"
#include "perf/judge/judge.h"
#include "perf/judge/slowdown.h"
#include "perf/report/decision.h"
#include "perf/report/formats.h"
#include "perf/report/markup.h"
#include "perf/report/wording.h"
#include "perf/rules/topology.h"

#define ROUNDS_MAX 24
/* Over all cases. */
#define FLOWS_MAX 50000

struct describer {
    const struct page *page;
    struct names *footnotes;
    size_t flows;
};

static json_t *new_cells(struct cells cells)
{
    json_t *array = json_array();
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        json_array_append_new(array, new_text(cells.at[i].text));
    return array;
}

/* The JSON of a record, as a result has it. */
static json_t *new_record(const struct record_type *type, const void *record)
{
    g_autoptr(GString) text = g_string_new("");
    record_write(text, type, record, false);
    json_t *value = json_loads(text->str, 0, nullptr);
    return value ? value : json_object();
}

static json_t *describe_flows(struct describer *at, const struct case_result *c)
{
    const struct flow_list flows = case_flows(c);
    json_t *all = json_array();
    EACH(flow, flows)
        if (flows.count == 1 || at->flows++ < FLOWS_MAX)
            json_array_append_new(all, json_pack("[oooos]", maybe_text(flow_host(flow, 0)),
                                                 maybe_text(flow_host(flow, 1)),
                                                 maybe_text(flow_rail(flow)), new_real(flow->value),
                                                 verdict_names[flow->verdict]));
    return all;
}

/* What only some kinds of case have, each with its heading. */
static json_t *describe_details(const struct case_result *c)
{
    const struct flow *total = &c->total;
    const struct end_details *end = total->ends.count ? total->ends.at : &(struct end_details){};
    struct setting_list details = {};
    json_t *all = json_object();
    if (c->over && !isnan(c->cost))
        setting_put(&details, intern("Layer below"),
                    intern_format("%s reads %s; this takes %+.1f%% time", c->over,
                                  figure_cell(c, c->below.value).text, 100 * c->cost));
    if (c->background)
        setting_put(&details, intern("Other traffic"),
                    intern_format("%s, at %s in all", background_names[c->background],
                                  format_link_rate(c->background_rate).text));
    if (c->screened)
        setting_put(
            &details, intern("Method"),
            intern("a quick check, well clear of the limit; a doubtful one is measured in full"));
    if (total->together > 1 && !isnan(c->host_total))
        setting_put(&details, intern("Load"),
                    intern_format("one of %d flows at once; its sender carried %s in all",
                                  (int)total->together, figure_cell(c, c->host_total).text));
    if (c->source)
        setting_put(&details, intern("From"), c->source);
    for (size_t i = 0; i < c->replaces.count; i++) {
        const struct replaced_case *old = &c->replaces.at[i];
        setting_put(&details, intern_format("Replaces (%zu)", i + 1),
                    intern_format("%s%s%s on %s, in %s", verdict_names[old->verdict],
                                  isnan(old->value) ? "" : " at ", figure_cell(c, old->value).text,
                                  or_empty(date_text(old->started)), or_empty(old->source)));
    }
    if (end->mpi.version)
        setting_put(&details, intern("MPI"),
                    intern_format("%s%s%s", end->mpi.version, end->pml ? ", over " : "",
                                  or_empty(end->pml)));
    EACH(detail, details)
        json_object_set_new(all, detail->name, new_text(detail->value));
    free(details.at);
    return all;
}

static json_t *describe_case(struct describer *at, const struct case_result *c, bool retest)
{
    const struct result *result = at->page->result;
    const struct flow *total = &c->total;
    const struct suspect *suspect = digest_suspect(at->page->digest, c);
    const bool limited = !isnan(total->min) || !isnan(total->max);
    json_t *described = json_pack(
        "{so so ss sI ss ss so so so so ss so so* so* si so* so so* so*}", "cells",
        new_cells(case_cells(c, is_comparison(result))), "name", new_text(c->name), "transport",
        transport_names[c->transport], "size", (json_int_t)c->size, "metric",
        metric_names[c->metric], "notation", notation_names[c->notation], "value",
        new_real(total->value), "interval",
        c->screened ? json_null() : new_interval(total->interval), "min", new_real(total->min),
        "max", new_real(total->max), "verdict", verdict_names[total->verdict], "reason",
        new_text(or_empty(total->reason)), "repeat", c->repeat ? new_text(c->repeat) : nullptr,
        "basis", limited ? maybe_text(limit_basis(result, c, total)) : nullptr, "source",
        (int)footnote_of(at->footnotes, limited ? total->limit_origin : nullptr,
                         total->limit_source),
        "suspect", suspect ? json_integer(suspect - result->summary.suspects.at) : nullptr, "flows",
        describe_flows(at, c), "started", c->started ? new_text(c->started) : nullptr, "retest",
        retest ? json_true() : nullptr);
    if (is_comparison(result))
        json_object_set_new(described, "against",
                            json_pack("{so so so so}", "a", new_real(c->a.value), "slowdown",
                                      new_real(c->slowdown), "interval",
                                      new_interval(c->slowdown_interval), "tolerance",
                                      new_real(c->tolerance)));
    if (case_is_collective(c))
        json_object_set_new(described, "members", new_names(total->hosts));
    if (c->repeat_alone)
        json_object_set_new(described, "alone", new_text(c->repeat_alone));
    json_object_set_new(described, "note", new_text(case_note(c).text));
    json_object_set_new(described, "details", describe_details(c));
    for (size_t i = 0; i + 1 < c->distribution.count; i += 2)
        json_array_append_new(get_or_make(described, "distribution", json_array),
                              json_pack("[ff]", c->distribution.at[i], c->distribution.at[i + 1]));
    for (size_t i = 0; i < MIN(total->rounds.count, ROUNDS_MAX); i++)
        json_array_append_new(get_or_make(described, "rounds", json_array),
                              new_real(total->rounds.at[i]));
    return described;
}

static json_t *describe_cases(const struct page *page, struct names *footnotes)
{
    const struct case_result_list retests = page->result->events.retests;
    struct describer at = {page, footnotes};
    json_t *cases = json_array();
    EACH(c, page->digest->troubles)
        json_array_append_new(cases, describe_case(&at, c, false));
    EACH(c, page->digest->others)
        json_array_append_new(cases, describe_case(&at, c, false));
    for (size_t i = 0; i < MIN(retests.count, DIGEST_MAX); i++)
        json_array_append_new(cases, describe_case(&at, &retests.at[i], true));
    return cases;
}

static json_t *describe_port(const struct device *port)
{
    json_t *counters = json_object();
    EACH(counter, port->counters)
        if (counter->value)
            json_object_set_new(counters, or_empty(counter->name), json_integer(counter->value));
    return json_pack("{so ss sI sI so so so so so so sb}", "device",
                     new_text(or_empty(port->device)), "state", port_state_names[port->state],
                     "rate", (json_int_t)port->link_rate, "mtu", (json_int_t)port->mtu, "firmware",
                     maybe_text(port->firmware), "driver", maybe_text(port->driver), "pcie",
                     maybe_text(port->pcie), "pci",
                     maybe_text(port->pci ? basename(port->pci) : nullptr), "address",
                     maybe_text(port->addresses.count ? port->addresses.at[0]
                                : port->lid           ? intern_format("LID %d", (int)port->lid)
                                                      : nullptr),
                     "counters", counters, "counted", port->counters.count > 0);
}

/* The ports have their own table. */
static json_t *describe_host(const struct result *result, const struct host *host)
{
    struct host bare = *host;
    bare.devices = host->ports.count ? (struct listing_list){} : host->devices;
    const struct setting_list traits = host_traits(&bare);
    json_t *own = json_object(), *ports = json_array(), *earlier = json_array();
    EACH(trait, traits)
        json_object_set_new(own, trait->name, new_text(trait->value));
    EACH(source, result->merged)
        EACH(suspect, source->suspects)
            if (suspect->host == host->name)
                json_array_append_new(earlier, new_text(earlier_fault(result, source, suspect)));
    EACH(port, host->ports)
        if (!port->loopback)
            json_array_append_new(ports, describe_port(port));
    free(traits.at);
    return json_pack("{so so so so}", "name", new_text(or_empty(host->name)), "earlier", earlier,
                     "traits", own, "ports", ports);
}

/* For each rail, and for "" too: the number of each host's switch, or -1. */
static json_t *describe_leaves(const struct page *page, const struct topology *topology)
{
    const struct rail_list rails = page->result->rails;
    json_t *all = json_object();
    for (size_t i = 0; i <= rails.count; i++) {
        const struct rail *rail = i < rails.count ? &rails.at[i] : &(struct rail){};
        g_autoptr(GHashTable) ports = g_hash_table_new(nullptr, nullptr);
        json_t *leaves = json_array();
        EACH(port, rail->ports)
            g_hash_table_insert(ports, (void *)port->name, (void *)port->value);
        EACH(host, page->groups->hosts) {
            const struct ancestry ancestry =
                topology_ancestry(topology, or_empty(*host), g_hash_table_lookup(ports, *host));
            json_array_append_new(leaves,
                                  json_integer(ancestry.count ? (json_int_t)ancestry.at[0] : -1));
        }
        json_object_set_new(all, or_empty(rail->name), leaves);
    }
    return all;
}

static json_t *describe_fabric(const struct page *page)
{
    const struct switch_link_list links = page->result->rules.topology;
    if (links.count == 0)
        return json_null();
    struct topology topology = topology_index(links);
    json_t *cables = json_array();
    EACH(link, links)
        if (!link->is_host)
            json_array_append_new(
                cables, json_pack("[oo]", maybe_text(link->parent), maybe_text(link->child)));
    json_t *fabric = json_pack("{so so so}", "switches", new_names(topology.switches), "links",
                               cables, "leaves", describe_leaves(page, &topology));
    topology_free(&topology);
    return fabric;
}

json_t *html_data(const struct page *page, struct names *footnotes)
{
    const struct result *result = page->result;
    const struct digest *digest = page->digest;
    json_t *hosts = json_array(), *suspects = json_array(), *rises = json_array(),
           *skips = json_object();
    EACH(host, result->hosts)
        json_array_append_new(hosts, describe_host(result, host));
    for (size_t i = 0; i < MIN(result->summary.suspects.count, DIGEST_MAX); i++) {
        struct suspect part = result->summary.suspects.at[i];
        part.readings.count = part.evidence.count = 0;
        json_array_append_new(suspects, new_record(suspect_record(), &part));
    }
    EACH(rise, result->events.counter_rises)
        json_array_append_new(rises, new_record(counter_rise_record(), rise));
    EACH(skipped, digest->skips)
        json_object_set_new(skips, skipped->why, new_names(skipped->rows));
    return json_pack(
        "{sb sf sf so so so so so sI sI sI so so so so so so}", "comparison", is_comparison(result),
        "false_alarm", FALSE_ALARM_RISK, "false_pass", FALSE_PASS_RISK, "release",
        maybe_text(result->release), "command", maybe_text(result->command), "hosts", hosts,
        "heading", new_cells(heading_cells(is_comparison(result))), "cases",
        describe_cases(page, footnotes), "count",
        (json_int_t)(digest->trouble_count + digest->other_count), "troubles",
        (json_int_t)digest->trouble_count, "retests", (json_int_t)result->events.retests.count,
        "groups", html_groups(page->groups), "names", new_names(page->groups->hosts), "skips",
        skips, "suspects", suspects, "rises", rises, "fabric", describe_fabric(page));
}
