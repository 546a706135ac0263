#include "perf/judge/limits.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/spec/document.h"

#include <math.h>
#include <string.h>

struct facts {
    const char *text[MATCH_SIZE];
    json_int_t size;
    enum metric metric;
    double link_rate; /* of all the links that the case uses; 0 when not given */
};

static bool alternative_holds(const json_t *alternative, enum match match,
                              const struct facts *facts)
{
    if (match == MATCH_SIZE)
        return facts->size >= json_integer_value(json_array_get(alternative, 0)) &&
               facts->size <= json_integer_value(json_array_get(alternative, 1));
    const char *glob = json_string_value(alternative);
    return strcasecmp(glob, facts->text[match]) == 0 ||
           (strpbrk(glob, "*?[\\") && glob_matches(glob, facts->text[match]));
}

/* The number of keys on which the entry matches, or -1. */
static int specificity(const struct entry *entry, const struct facts *facts)
{
    int keys = 0;
    if (!entry_fits(entry, facts->metric))
        return -1;
    /* The name comes last, since its globs cost most. */
    for (enum match match = MATCH_COUNT; match-- > 0;) {
        bool holds = !entry->match[match];
        for (size_t i = 0; !holds && i < json_array_size(entry->match[match]); i++)
            holds = alternative_holds(json_array_get(entry->match[match], i), match, facts);
        if (!holds)
            return -1;
        keys += entry->match[match] != NULL;
    }
    return keys;
}

struct winner {
    const struct envelope *envelope;
    const struct entry *entry;
};

/* Scales compete only with scales. An earlier envelope's winner stands. */
static void choose(const struct envelope *envelope, const struct facts *facts, bool scales,
                   struct winner *winner)
{
    int most = 0;
    if (winner->entry)
        return;
    for (const struct entry *entry = envelope->entries; entry < envelope->entries + envelope->count;
         entry++) {
        const int keys = (entry->scale > 0) == scales ? specificity(entry, facts) : -1;
        if (keys >= most) {
            most = keys;
            *winner = (struct winner){envelope, entry};
        }
    }
}

/* A shipped envelope, such as an architecture's, loaded when first needed. */
static const struct envelopes *shipped(struct rules *rules, const char *name)
{
    if (!rules->default_numbers)
        rules->default_numbers = json_object();
    const size_t number = number_of(rules->default_numbers, name);
    if (number == rules->default_count) {
        struct envelopes *envelopes = APPEND(rules->defaults, rules->default_count);
        const struct shipped *file = shipped_find(shipped_envelopes, name);
        struct document doc;
        struct err never;
        *envelopes = (struct envelopes){0};
        if (file && document_open_shipped(&doc, file, &never))
            envelopes_read(envelopes, &doc, &never);
    }
    return &rules->defaults[number];
}

static double in_base_units(struct quantity limit, const struct facts *facts)
{
    if (limit.dimension == DIM_LINK)
        return facts->link_rate > 0 ? limit.value * facts->link_rate : NAN;
    return limit.dimension == DIM_NONE ? NAN : limit.value;
}

/* Goes on from what earlier envelopes gave. */
static void search(const struct envelopes *envelopes, const struct facts *facts,
                   struct winner *bounds, struct winner *scale)
{
    for (size_t i = 0; i < envelopes->count && !bounds->entry; i++) {
        choose(&envelopes->at[i], facts, true, scale);
        choose(&envelopes->at[i], facts, false, bounds);
    }
}

static struct limits limits_of(struct winner bounds, struct winner scale, const struct facts *facts)
{
    struct limits limits = {NAN, NAN, .lack = "no limit applies"};
    if (!bounds.entry)
        return limits;
    /* A share of the link is a contract, which no architecture loosens. */
    const bool scaled =
        scale.entry && !bounds.entry->exempt && bounds.entry->min.dimension != DIM_LINK;
    const double factor = scaled ? scale.entry->scale : 1;
    const int length = snprintf(limits.origin, sizeof limits.origin / 2, "%.200s:%zu",
                                bounds.envelope->name, bounds.entry->line);
    if (scaled)
        snprintf(limits.origin + length, sizeof limits.origin / 2, ", scaled by %g at %.200s:%zu",
                 factor, scale.envelope->name, scale.entry->line);
    limits.min = in_base_units(bounds.entry->min, facts) / factor;
    limits.max = in_base_units(bounds.entry->max, facts) * factor;
    limits.source = json_string_value(bounds.entry->source);
    limits.lack =
        bounds.entry->exempt ? "its envelope says not to judge it" : "its limit needs --link-rate";
    return limits;
}

/* With --link-rate, the envelope `link` binds too, unless the winner speaks of the link itself. */
static struct limits from_envelopes(struct rules *rules, const struct facts *facts, bool contracted)
{
    struct winner bounds = {0}, scale = {0}, contract = {0};
    search(&rules->given, facts, &bounds, &scale);
    if (!rules->given_only)
        search(shipped(rules, facts->text[MATCH_ARCH]), facts, &bounds, &scale);
    const struct limits limits = limits_of(bounds, scale, facts);
    if (!contracted ||
        (bounds.entry && (bounds.entry->exempt || bounds.entry->min.dimension == DIM_LINK)))
        return limits;
    search(shipped(rules, "link"), facts, &contract, &scale);
    struct limits stricter = limits_of(contract, scale, facts);
    stricter.max = limits.max;
    return !contract.entry || stricter.min <= limits.min ? limits : stricter;
}

static struct facts facts_of(const struct rules *rules, const struct test *test,
                             const json_t *record, const json_t *fingerprint)
{
    return (struct facts){
        {[MATCH_NAME] = test->name,
         [MATCH_ARCH] = get_text(fingerprint, "arch"),
         [MATCH_CPU] = get_text(fingerprint, "cpu"),
         [MATCH_TRANSPORT] = transport_names[test->transport],
         [MATCH_TL] = get_text(record, "tl"),
         [MATCH_DEVICE] = get_text(record, "device"),
         [MATCH_METRIC] = metric_names[test->metric],
         [MATCH_WAIT] = wait_names[test->wait],
         [MATCH_SAME_HOST] = get_flag(record, "same_host") ? "true" : "false",
         [MATCH_LOCAL] = json_is_false(json_object_get(record, "local")) ? "false" : "true"},
        get_int(record, "size"),
        test->metric,
        rules->link_rate * record_links(record)};
}

static void mark_matched(struct rules *rules, const struct facts *facts)
{
    struct envelope *const given = rules->given.at;
    for (size_t i = 0, named = 0; i < rules->given.count; i++) {
        named = given[i].is_base ? named : i;
        for (size_t j = 0; j < given[i].count && !given[named].matched; j++)
            given[named].matched = specificity(&given[i].entries[j], facts) >= 0;
    }
}

void limits_witness(struct rules *rules, const struct row *row, const json_t *record,
                    const json_t *fingerprint)
{
    const struct facts facts = facts_of(rules, &row->test, record, fingerprint);
    mark_matched(rules, &facts);
}

json_t *limits_unmatched(const struct rules *rules)
{
    json_t *names = json_array();
    for (size_t i = 0; i < rules->given.count && !rules->measure_only; i++)
        if (!rules->given.at[i].is_base && !rules->given.at[i].matched)
            json_array_append_new(names, new_text(rules->given.at[i].name));
    return names;
}

struct limits limits_find(struct rules *rules, const struct row *row, const json_t *record,
                          const json_t *fingerprint)
{
    const struct test *test = &row->test;
    if (rules->measure_only)
        return (struct limits){NAN, NAN, .lack = ""};
    const struct facts facts = facts_of(rules, test, record, fingerprint);
    mark_matched(rules, &facts);
    if (!test->given[KEY_min] && !test->given[KEY_max])
        return from_envelopes(rules, &facts,
                              rules->link_rate > 0 &&
                                  strcmp(get_text(record, "link_kind"), "side") != 0);
    struct limits limits = {in_base_units(test->min, &facts), in_base_units(test->max, &facts),
                            .lack = "its limit needs --link-rate"};
    snprintf(limits.origin, sizeof limits.origin, "%s", row->limit_origin);
    return limits;
}

void rules_free(struct rules *rules)
{
    envelopes_free(&rules->given);
    for (size_t i = 0; i < rules->default_count; i++)
        envelopes_free(&rules->defaults[i]);
    free(rules->defaults);
    json_decref(rules->default_numbers);
}
