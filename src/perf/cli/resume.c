#include "perf/cli/resume.h"

#include "perf/cli/terms.h"
#include "perf/judge/differences.h"

#define START_AFRESH "Drop --resume to start afresh"

/* The same limit in other units is the same limit. */
static struct rules without_notation(const struct rules *rules)
{
    struct rules plain;
    record_copy(rules_record(), &plain, rules);
    EACH(fabric, plain.site.fabrics)
        fabric->notation = NOTATION_USUAL;
    EACH(envelope, plain.envelopes.files)
        EACH(entry, envelope->entries)
            entry->min.notation = entry->max.notation = NOTATION_USUAL;
    return plain;
}

static const char *changed_rules(const struct rules *earlier, const struct rules *fresh)
{
    if (earlier->limits_in_cases)
        return nullptr;
    struct rules old = without_notation(earlier), new = without_notation(fresh);
    const char *changed =
        !record_equal(envelopes_record(), &old.envelopes, &new.envelopes) ? "an envelope"
        : !record_equal(site_record(), &old.site, &new.site)              ? "the site file"
        : !record_equal(rules_record(), &(struct rules){.topology = old.topology},
                        &(struct rules){.topology = new.topology})
            ? "the topology"
        : !record_equal(routes_record(), &old.routes, &new.routes) ? "the fabric's routing"
                                                                   : nullptr;
    rules_clear(&old);
    rules_clear(&new);
    return changed;
}

bool resume_check(const struct stored *earlier, const struct result *fresh, struct err *err)
{
    const struct result *old = &earlier->header;
    const char *option = terms_first_difference(old->options, fresh->options);
    const char *rules = changed_rules(&old->rules, &fresh->rules);
    *err = (struct err){};
    if (old->spec.count != fresh->spec.count)
        err_set(err, "it ran a different spec, with %zu rows and not %zu", old->spec.count,
                fresh->spec.count);
    for (size_t i = 0; !*err->text && i < fresh->spec.count; i++) {
        const char *key =
            terms_first_difference(old->spec.at[i].settings, fresh->spec.at[i].settings);
        if (key)
            err_set(err, "it ran a different spec: see \"%s\" at %s", key,
                    fresh->spec.at[i].origin);
    }
    if (!*err->text && option)
        err_set(err, "it ran with a different --%s", option);
    /* The result speaks for all its cases, so it cannot drop what the first part ran under. */
    if (!*err->text && old->soak_seconds > fresh->soak_seconds + 0.001)
        err_set(err, "it ran with --soak %gs", old->soak_seconds);
    if (!*err->text && old->listening_ports && old->listening_ports != fresh->listening_ports)
        err_set(err, "it ran with --ports %s", old->listening_ports);
    if (!*err->text && old->concurrency &&
        !(fresh->concurrency && fresh->concurrency <= old->concurrency))
        err_set(err, "it ran with --concurrency %d", (int)old->concurrency);
    if (!*err->text && rules)
        err_set(err, "%s has changed since it ran", rules);
    if (!*err->text)
        return true;
    err_append(err, ". " START_AFRESH ", or repeat its command:%s", or_empty(old->command));
    return fail_within(err, "cannot resume %s: ", earlier->path);
}

/* One result must be of one configuration. */
static bool check_hosts(struct host_list before, struct host_list now, struct err *err)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(nullptr, nullptr);
    EACH(host, before)
        g_hash_table_insert(by_name, (void *)host->name, host);
    EACH(host, now) {
        const struct host *old = g_hash_table_lookup(by_name, host->name);
        if (!old || old->binding.count != host->binding.count)
            return fail(
                err,
                "it had %zu ranks on %s, not %zu; a resumed run may only leave whole hosts out",
                old ? old->binding.count : 0, host->name, host->binding.count);
        const char *change = differences_in_software(old, host);
        if (change)
            return fail(err, "%s has changed since it ran: %s", host->name, change);
    }
    return true;
}

static void swap_bindings(struct host *a, struct host *b)
{
    const struct binding_list binding = a->binding;
    a->binding = b->binding;
    b->binding = binding;
}

bool resume_adopt(const struct stored *earlier, struct result *fresh, const struct cluster *cluster,
                  struct err *err)
{
    const struct result *old = &earlier->header;
    struct host_list now = fresh->hosts;
    if (!check_hosts(old->hosts, now, err) || !check_hosts(old->hosts_b, fresh->hosts_b, err)) {
        err_append(err, ". " START_AFRESH);
        return fail_within(err, "cannot resume %s: ", earlier->path);
    }
    fresh->hosts = (struct host_list){};
    EACH(host, old->hosts) {
        const size_t number = known_number(cluster->host_numbers, host->name);
        struct host *kept = PUSH(fresh->hosts);
        /* Release 0.1.0 took no inventory of ports. */
        record_copy(host_record(), kept,
                    number != SIZE_MAX && !host->ports.count ? &now.at[number] : host);
        if (number == SIZE_MAX)
            *PUSH(fresh->left_out) = host->name;
        else
            swap_bindings(kept, &now.at[number]);
    }
    host_list_clear(&now);
    fresh->started = old->started;
    EACH(rail, old->rails)
        record_copy(rail_record(), PUSH(fresh->rails), rail);
    EACH(shipped, old->rules.shipped_envelopes)
        record_copy(envelopes_record(), PUSH(fresh->rules.shipped_envelopes), shipped);
    return true;
}

static void renumber(struct flow *flow, const struct cluster *cluster)
{
    for (size_t i = 0; i < MIN(flow->hosts.count, flow->ranks.count); i++)
        flow->ranks.at[i] =
            cluster_rank(cluster, flow->hosts.at[i], i < flow->slots.count ? flow->slots.at[i] : 0);
}

void resume_renumber(struct case_result *c, const struct cluster *cluster)
{
    renumber(&c->total, cluster);
    EACH(flow, c->flows)
        renumber(flow, cluster);
}

bool resume_has(GHashTable *finished, const struct plan *const plans[2],
                const struct planned_case *planned)
{
    struct case_result c;
    const struct planned_case other =
        plans[1] ? plan_counterpart(plans[1], planned) : (struct planned_case){};
    case_start_result(plans[plans[1] != nullptr], plans[1] ? &other : planned, &c);
    const bool found = g_hash_table_contains(finished, case_key(&c));
    case_result_clear(&c);
    free(other.connections.at);
    return found;
}
