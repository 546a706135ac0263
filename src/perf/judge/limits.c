#include "perf/judge/limits.h"

#include "perf/base/text.h"
#include "perf/judge/hashed.h"
#include "perf/model/rails.h"
#include "perf/rules/envelope.h"
#include "perf/rules/site.h"

#include <math.h>
#include <string.h>

/* The share of a link that the contract asks for. */
#define FULL_LINK 0.9

static bool text_matches(const char *glob, const char *text)
{
    return strcasecmp(glob = or_empty(glob), text = or_empty(text)) == 0 ||
           (strpbrk(glob, "*?[\\") && glob_matches(glob, text));
}

/* As in a site file, a domain does not count. */
static bool host_matches(const char *glob, const char *host)
{
    g_autofree char *wanted = short_host_name(or_empty(glob));
    g_autofree char *own = short_host_name(or_empty(host));
    return text_matches(glob, host) || (!is_glob(or_empty(glob)) && strcmp(wanted, own) == 0);
}

bool condition_holds(const struct condition *condition, const struct facts *facts)
{
    for (size_t i = 0; i + 1 < condition->sizes.count; i += 2)
        if (facts->size >= condition->sizes.at[i] && facts->size <= condition->sizes.at[i + 1])
            return true;
    EACH(glob, condition->values)
        if (condition->key == MATCH_HOST
                ? host_matches(*glob, facts->text[MATCH_HOST]) || host_matches(*glob, facts->peer)
                : condition->key < MATCH_SIZE && text_matches(*glob, facts->text[condition->key]))
            return true;
    return false;
}

unsigned entry_misses(const struct entry *entry, const struct facts *facts)
{
    unsigned misses = entry_fits(entry, facts->metric) ? 0 : BIT(MATCH_METRIC);
    EACH(condition, entry->match)
        misses |= condition_holds(condition, facts) ? 0 : BIT(condition->key);
    return misses;
}

/* The name comes last, since its globs cost most. */
static bool entry_matches(const struct entry *entry, const struct facts *facts)
{
    for (size_t i = entry->match.count; i-- > 0;)
        if (!condition_holds(&entry->match.at[i], facts))
            return false;
    return entry_fits(entry, facts->metric);
}

bool envelope_is_for(const struct envelope *envelope, const struct facts *facts)
{
    return envelope->rows.count == 0 || names_have(envelope->rows, facts->text[MATCH_NAME]);
}

bool entry_is_calibrated(const struct entry *entry)
{
    return g_str_has_prefix(or_empty(entry->source), "calibrated from ");
}

struct winner {
    const struct envelope *envelope;
    const struct entry *entry;
};

struct winners {
    struct winner bounds, scale;
    const struct entry *min, *max; /* of the same file as `bounds`: the best that gives each */
};

/* Of two entries for the very same cases, neither is an exception to the other. */
static void offer_bound(const struct entry **best, const struct entry *entry, bool is_max)
{
    const struct entry *rival = *best ? *best : &(struct entry){};
    const struct limit new = is_max ? entry->max : entry->min,
                       old = is_max ? rival->max : rival->min;
    const bool looser =
        new.dimension == old.dimension && (is_max ? new.value > old.value : new.value < old.value);
    if (new.dimension != DIM_NONE && entry->match.count >= rival->match.count &&
        !(looser && entries_match_alike(entry, rival)))
        *best = entry;
}

/* In a user's file, an entry with only a max leaves the min of a wider one in force. */
static void take_bounds(struct winners *winners, const struct envelope *envelope,
                        const struct entry *entry)
{
    if (envelope->is_shipped) {
        winners->min = winners->max = winners->bounds.entry;
    } else {
        offer_bound(&winners->min, entry, false);
        offer_bound(&winners->max, entry, true);
    }
}

/* The entry that won, with the bounds that others give it. */
static struct entry winning_entry(const struct winners *winners)
{
    struct entry entry = *winners->bounds.entry;
    if (!entry.exempt) {
        entry.min = winners->min ? winners->min->min : entry.min;
        entry.max = winners->max ? winners->max->max : entry.max;
    }
    return entry;
}

/* Within a file, most keys win, and then the later entry. Scales compete only with scales. What an
 * earlier envelope gave stands, and a scale after the one that gave the bounds does not count. */
static void search(struct envelope_list envelopes, const struct facts *facts,
                   struct winners *winners, GHashTable *matched)
{
    EACH(envelope, envelopes) {
        const bool settled = winners->bounds.entry;
        if (settled && !matched)
            return;
        if (!envelope_is_for(envelope, facts))
            continue;
        EACH(entry, envelope->entries) {
            if (!(entry_gives_bounds(entry) || entry->scale > 0) || !entry_matches(entry, facts))
                continue;
            struct winner *best = entry->scale > 0 ? &winners->scale : &winners->bounds;
            if (matched)
                g_hash_table_add(matched, entry);
            if (!settled && (!best->entry || (best->envelope == envelope &&
                                              entry->match.count >= best->entry->match.count)))
                *best = (struct winner){envelope, entry};
            if (!settled && entry->scale == 0)
                take_bounds(winners, envelope, entry);
        }
    }
}

static double in_base_units(struct quantity limit, double link_rate)
{
    if (limit.dimension == DIM_LINK)
        return link_rate > 0 ? limit.value * link_rate : NAN;
    return limit.dimension == DIM_NONE ? NAN : limit.value;
}

static struct bound bound_of(struct winners winners, double link_rate)
{
    if (!winners.bounds.entry)
        return (struct bound){NAN, NAN};
    const struct entry won = winning_entry(&winners), *entry = &won, *scale = winners.scale.entry;
    /* A share of the link is a contract, which no architecture loosens. */
    const bool of_link = entry->min.dimension == DIM_LINK;
    const double factor = scale && !entry->exempt && !of_link ? scale->scale : 1;
    const char *origin = intern_format("%s:%d", winners.bounds.envelope->name, (int)entry->line);
    for (int is_max = 0; is_max < 2 && !entry->exempt; is_max++) {
        const struct entry *giver = is_max ? winners.max : winners.min;
        if (giver && giver != winners.bounds.entry)
            origin = intern_format("%s, with the %s of line %d", origin, is_max ? "max" : "min",
                                   (int)giver->line);
    }
    if (scale && factor != 1)
        origin = intern_format("%s, scaled by %g at %s:%d", origin, factor,
                               winners.scale.envelope->name, (int)scale->line);
    return (struct bound){in_base_units(limit_quantity(entry->min), link_rate) / factor,
                          in_base_units(limit_quantity(entry->max), link_rate) * factor, origin,
                          entry->source,
                          of_link || winners.bounds.envelope->is_shipped ? REACH_PORT : REACH_PAIR};
}

/* A limit on the fast side alone gates nothing, so the slow side's comes from the user's first
 * envelope that has one. */
static struct bound with_slow_side(struct bound bound, const struct rules *rules,
                                   const struct facts *facts, double link_rate)
{
    const bool time = metric_dimension(facts->metric) == DIM_TIME;
    if (!isnan(time ? bound.max : bound.min) || isnan(time ? bound.min : bound.max))
        return bound;
    EACH(envelope, rules->envelopes.files) {
        struct winners winners = {};
        search((struct envelope_list){envelope, 1}, facts, &winners, nullptr);
        struct bound other = bound_of(winners, link_rate);
        if (winners.bounds.entry && winners.bounds.entry->exempt)
            break;
        if (!isnan(time ? other.max : other.min)) {
            *(time ? &other.min : &other.max) = time ? bound.min : bound.max;
            other.origin = intern_format("%s, with the %s of %s", other.origin,
                                         time ? "min" : "max", bound.origin);
            return other;
        }
    }
    return bound;
}

double contracted_rate(const struct rules *rules, const struct fabric *fabric, bool side)
{
    return fabric && fabric->rate > 0 ? fabric->rate : side ? 0 : rules->link_rate;
}

/* Where UCP has left the path that was calibrated, no entry would match. */
static const char *find_old_path(struct limit_finder *finder, const struct facts *facts)
{
    const unsigned path = BIT(MATCH_TL) | BIT(MATCH_DEVICE);
    EACH(envelope, finder->result->rules.envelopes.files)
        EACH(entry, envelope->entries) {
            const struct condition *tl = entry_condition(entry, MATCH_TL),
                                   *device = entry_condition(entry, MATCH_DEVICE);
            if (!tl || !tl->values.count || !entry_is_calibrated(entry) ||
                entry_misses(entry, facts) & ~path)
                continue;
            g_hash_table_add(finder->matched, entry);
            return intern_format("%s/%s (%s:%d)", tl->values.at[0],
                                 device && device->values.count ? device->values.at[0] : "",
                                 envelope->name, (int)entry->line);
        }
    return nullptr;
}

/* The rate of which an entry's shares are taken. */
static double within_reach(const struct facts *facts, struct winners winners, double rate)
{
    return facts->falls_short && winners.bounds.entry && winners.bounds.envelope->is_shipped
               ? fmin(rate, CONNECTION_RATE)
               : rate;
}

/* The contract binds too, unless the winner speaks of the link itself, or says not to judge. */
static void work_out(struct limit_finder *finder, struct limits *limits,
                     const struct fabric *fabric)
{
    struct rules *rules = &finder->result->rules;
    const struct facts *facts = &limits->facts;
    const struct test *test = facts->row ? &facts->row->test : &(struct test){};
    const double contracted = contracted_rate(rules, fabric, facts->side);
    const double asked = contracted_rate(rules, fabric, false);
    struct winners winners = {}, contract = {};
    search(rules->envelopes.files, facts, &winners, finder->matched);
    if (facts->chosen && !(winners.bounds.entry && !winners.bounds.envelope->is_shipped))
        limits->old_path = find_old_path(finder, facts);
    if (isnan(rules->tolerance)) {
        search(rules_shipped(rules, facts->text[MATCH_ARCH]), facts, &winners, nullptr);
        EACH(name, rules->suite_envelopes)
            search(rules_shipped(rules, *name), facts, &winners, nullptr);
    }
    const bool own = test->given[KEY_min] || test->given[KEY_max];
    const struct entry *entry = own ? nullptr : winners.bounds.entry;
    const bool of_link =
        (entry ? winning_entry(&winners).min.dimension : test->min.dimension) == DIM_LINK;
    const bool exempt = entry && entry->exempt;
    limits->own =
        own ? (struct bound){in_base_units(test->min, asked), in_base_units(test->max, asked),
                             intern(facts->row->limit_origin),
                             .reach = of_link || test->max.dimension == DIM_LINK ||
                                              (test->rails == RAILS_TOGETHER && !test->screen &&
                                               facts->text[MATCH_SAME_HOST][0] == 'f')
                                          ? REACH_PORT
                                          : REACH_TOTAL}
            : bound_of(winners, within_reach(facts, winners, asked));
    limits->own = with_slow_side(limits->own, rules, facts, asked);
    if (own)
        limits->notation = MAX(test->min.notation, test->max.notation);
    else if (entry &&
             (!winners.bounds.envelope->is_shipped || entry->min.notation == NOTATION_BITS))
        limits->notation = MAX(entry->min.notation, entry->max.notation);
    limits->lack = exempt         ? "its file of limits says judge: false"
                   : own || entry ? "its limit needs --link-rate"
                                  : "no limit applies";
    if (contracted > 0 && !test->background)
        search(rules_shipped(rules, intern("link")), facts, &contract, nullptr);
    if (contract.bounds.entry && contract.bounds.entry->exempt)
        contract = (struct winners){};
    /* The share that a collective must reach is too small to show that a port has its rate. */
    limits->under_contract =
        !facts->falls_short &&
        ((contract.bounds.entry && !is_collective(test)) || (of_link && asked > 0));
    finder->paths_capped |= facts->falls_short && (contract.bounds.entry || of_link);
    if (limits->under_contract)
        g_hash_table_add(finder->bound_fabrics,
                         fabric && fabric->rate > 0 ? (void *)fabric : nullptr);
    contract = of_link || exempt ? (struct winners){} : contract;
    limits->contract = bound_of(contract, within_reach(facts, contract, contracted));
    limits->link_rate = contracted;
}

static const char *layout_of(const struct row *row)
{
    return row ? layout_names[row->test.iov.count > 1 ? LAYOUT_IOV : row->test.layout] : nullptr;
}

static const char *mtu_of(const struct host *host, const struct flow *flow)
{
    const struct device *port = host ? host_port(host, flow->device) : nullptr;
    return port && port->mtu ? intern_format("%d", (int)port->mtu) : nullptr;
}

/* A rail has one contract, whatever each host calls its port. Where UCP chose, the first device
 * stands for the flow. */
static const struct fabric *fabric_of(const struct result *result, const struct flow *flow)
{
    const struct site *site = &result->rules.site;
    const struct rail *rail = rail_named(result, flow_rail(flow));
    if (rail)
        return site_rail_fabric(site, rail);
    g_autofree char *first = g_strndup(flow->device, strcspn(or_empty(flow->device), ","));
    const struct fabric *fabric = site_fabric(site, first);
    return fabric ? fabric : site_fabric(site, flow->peer_device);
}

/* Row `tcp paths` tries one connection at a time. If not even the good ones fill a fast link, our
 * own limits ask for no more than one can carry, and `tcp bw` is left to prove the rate. */
static bool falls_short(const struct result *result, const struct row *row,
                        const struct case_result *c, const struct flow *flow)
{
    if (!row || row->test.paths != PATHS_COVER || !transport_is(c->transport, ON_SOCKETS) ||
        c->metric != METRIC_BANDWIDTH)
        return false;
    const double rate = contracted_rate(&result->rules, fabric_of(result, flow), false);
    return rate > CONNECTION_RATE && usual_path(c, flow) < FULL_LINK * rate;
}

static uint64_t hash_facts(const struct facts *facts, const struct flow *flow)
{
    uint64_t hash = hash_mix(hash_mix((uintptr_t)facts->row, (uint64_t)facts->size),
                             facts->side + 2 * facts->chosen + 4 * facts->falls_short);
    for (size_t i = 0; i < MATCH_SIZE; i++)
        hash = hash_mix(hash, (uintptr_t)facts->text[i]);
    return hash_mix(hash_mix(hash, (uintptr_t)facts->peer),
                    hash_mix((uintptr_t)flow->peer_device, (uintptr_t)flow_rail(flow)));
}

/* Of a collective's members, the first and the last that some entry names. */
static const char *host_to_match(const struct limit_finder *finder, const struct case_result *c,
                                 const struct flow *flow, unsigned side)
{
    for (size_t i = 0; case_is_collective(c) && i < flow->hosts.count; i++) {
        const char *host = flow->hosts.at[side ? flow->hosts.count - 1 - i : i];
        EACH(envelope, finder->result->rules.envelopes.files)
            EACH(entry, envelope->entries) {
                const struct condition *named = entry_condition(entry, MATCH_HOST);
                if (named && condition_holds(named, &(struct facts){{[MATCH_HOST] = host}, host}))
                    return host;
            }
    }
    return flow_host(flow, side);
}

const struct limits *limits_find(struct limit_finder *finder, const struct row *row,
                                 const struct case_result *c, const struct flow *flow)
{
    const struct host *host = g_hash_table_lookup(finder->hosts, flow_host(flow, 0));
    struct facts facts = {
        {[MATCH_NAME] = c->name,
         [MATCH_ARCH] = host ? host->arch : nullptr,
         [MATCH_CPU] = host ? host->cpu : nullptr,
         [MATCH_TRANSPORT] = transport_names[c->transport],
         [MATCH_OP] = op_names[c->op],
         [MATCH_LAYOUT] = layout_of(row),
         [MATCH_TL] = flow->tl,
         [MATCH_DEVICE] = flow->device,
         [MATCH_HOST] = finder->by_host ? host_to_match(finder, c, flow, 0) : nullptr,
         [MATCH_MTU] = finder->by_mtu ? mtu_of(host, flow) : nullptr,
         [MATCH_METRIC] = metric_names[c->metric],
         [MATCH_WAIT] = wait_names[row ? row->test.wait : c->wait],
         [MATCH_SAME_HOST] = c->same_host ? "true" : "false",
         [MATCH_LOCAL] = flow->local.known && !flow->local.value ? "false" : "true"},
        finder->by_host ? host_to_match(finder, c, flow, 1) : nullptr,
        c->size,
        row,
        c->metric,
        flow->link_kind == LINK_SIDE,
        flow->asked.tl != nullptr,
        falls_short(finder->result, row, c, flow)};
    void *key = AS_KEY(hash_facts(&facts, flow));
    struct limits *limits = g_hash_table_lookup(finder->by_hash, key);
    if (limits)
        return limits;
    const struct fabric *fabric = c->same_host ? nullptr : fabric_of(finder->result, flow);
    facts.text[MATCH_FABRIC] = fabric ? fabric->name : nullptr;
    *(limits = xcalloc(1, sizeof *limits)) =
        (struct limits){facts, {NAN, NAN}, {NAN, NAN}, .lack = "", .rail = flow_rail(flow)};
    if (finder->result->rules.measure_only)
        limits->link_rate = contracted_rate(&finder->result->rules, fabric, facts.side);
    else
        work_out(finder, limits, fabric);
    if (finder->has_allowances)
        limits_allow(finder, limits);
    g_ptr_array_add(finder->found, limits);
    g_hash_table_insert(finder->by_hash, key, limits);
    return limits;
}

enum notation limits_notation(const struct limit_finder *finder, const struct limits *limits,
                              const struct case_result *c)
{
    const struct rules *rules = &finder->result->rules;
    enum notation contract = rules->link_notation;
    if (limits->notation)
        return limits->notation;
    if (case_dimension(c) == DIM_RATE && c->transport == TRANSPORT_file)
        return NOTATION_IOPS;
    if (case_dimension(c) != DIM_BANDWIDTH || c->same_host)
        return NOTATION_USUAL;
    EACH(fabric, rules->site.fabrics)
        if (fabric->rate > 0 && (!contract || fabric->name == limits->facts.text[MATCH_FABRIC]))
            contract = fabric->notation;
    return contract;
}

const char *limit_basis(const struct result *result, const struct case_result *c,
                        const struct flow *flow)
{
    const char *origin = or_empty(flow->limit_origin), *line = strrchr(origin, ':');
    const double rate =
        c->same_host ? 0 : contracted_rate(&result->rules, fabric_of(result, flow), false);
    g_autofree char *file = g_strndup(origin, strcspn(origin, ":"));
    if (!line)
        return *origin ? intern_format("set by %s", origin) : nullptr;
    if (strcmp(file, "link") == 0 && rate > 0 && flow->min > 0)
        return intern_format("%.3g%% of the contracted %s%s",
                             100 * flow->min / rate /
                                 (flow == &c->total ? (double)MAX(c->links, 1) : 1),
                             format_noted(case_quantity(c, rate)).text,
                             flow == &c->total && c->links > 1 ? ", for each port" : "");
    EACH(row, result->spec)
        if (row->limit_origin == flow->limit_origin)
            return intern("the test's own limit");
    EACH(envelope, result->rules.envelopes.files)
        if (strcmp(file, or_empty(envelope->name)) == 0 && !envelope->is_shipped)
            return intern_format(g_str_has_prefix(or_empty(flow->limit_source), "calibrated from ")
                                     ? "calibrated from earlier runs, in %s"
                                     : "the limit in %s",
                                 file);
    return intern_format("perftest's built-in limit for %s", file);
}

struct names limits_unmatched(const struct limit_finder *finder)
{
    const struct rules *rules = &finder->result->rules;
    struct names names = {};
    bool matched = rules->measure_only, owes = false;
    /* An envelope's bases come after it. */
    for (size_t i = rules->envelopes.files.count; i-- > 0;) {
        const struct envelope *envelope = &rules->envelopes.files.at[i];
        EACH(entry, envelope->entries) {
            matched |= g_hash_table_contains(finder->matched, entry);
            owes |= entry_gives_bounds(entry) || entry->scale > 0 ||
                    (entry_sets_tolerance(entry, rules) && !entry->optional);
        }
        if (!envelope->is_base && owes && !matched) {
            *PUSH(names) = nullptr;
            memmove(names.at + 1, names.at, (names.count - 1) * sizeof *names.at);
            names.at[0] = envelope->name;
        }
        matched = envelope->is_base ? matched : rules->measure_only;
        owes &= envelope->is_base;
    }
    return names;
}

void limits_start(struct limit_finder *finder, struct result *result)
{
    struct rules *rules = &result->rules;
    *finder = (struct limit_finder){result,
                                    g_hash_table_new(nullptr, nullptr),
                                    g_ptr_array_new_with_free_func(free),
                                    g_hash_table_new(nullptr, nullptr),
                                    g_hash_table_new(nullptr, nullptr),
                                    g_hash_table_new(nullptr, nullptr)};
    finder->has_allowances = rules_have_allowances(result);
    EACH(host, result->hosts) {
        g_hash_table_insert(finder->hosts, (void *)host->name, host);
        if (isnan(rules->tolerance))
            rules_shipped(rules, host->arch);
    }
    rules_shipped(rules, intern("link"));
    EACH(name, rules->suite_envelopes)
        rules_shipped(rules, *name);
    EACH(envelope, rules->envelopes.files)
        EACH(entry, envelope->entries) {
            finder->by_host |= entry_condition(entry, MATCH_HOST) != nullptr;
            finder->by_mtu |= entry_condition(entry, MATCH_MTU) != nullptr;
        }
}

void limits_free(struct limit_finder *finder)
{
    g_hash_table_unref(finder->hosts);
    g_ptr_array_unref(finder->found);
    g_hash_table_unref(finder->by_hash);
    g_hash_table_unref(finder->matched);
    g_hash_table_unref(finder->bound_fabrics);
}
