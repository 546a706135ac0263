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

static bool entry_fits(const struct entry *entry, enum metric metric)
{
    return limit_fits(entry->min, metric) && limit_fits(entry->max, metric);
}

/* The number of keys on which the entry matches, or -1. */
static int specificity(const struct entry *entry, const struct facts *facts)
{
    int keys = 0;
    for (enum match match = 0; match < MATCH_COUNT; match++) {
        bool holds = !entry->match[match];
        for (size_t i = 0; !holds && i < json_array_size(entry->match[match]); i++)
            holds = alternative_holds(json_array_get(entry->match[match], i), match, facts);
        if (!holds)
            return -1;
        keys += entry->match[match] != NULL;
    }
    return entry_fits(entry, facts->metric) ? keys : -1;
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

/* The shipped envelope named after an architecture, loaded when first needed. */
static const struct envelopes *defaults_for(struct rules *rules, const char *arch)
{
    if (!rules->default_numbers)
        rules->default_numbers = json_object();
    if (!json_object_get(rules->default_numbers, arch)) {
        struct err err;
        json_object_set_new(rules->default_numbers, arch,
                            json_integer((json_int_t)rules->default_count));
        struct envelopes *envelopes = APPEND(rules->defaults, rules->default_count);
        *envelopes = (struct envelopes){0};
        const struct shipped *file = shipped_find(shipped_envelopes, arch);
        struct document doc;
        if (file && document_open_shipped(&doc, file, &err))
            envelopes_read(envelopes, &doc, &err);
    }
    return &rules->defaults[get_int(rules->default_numbers, arch)];
}

static double in_base_units(const struct rules *rules, struct quantity limit)
{
    if (limit.dimension == DIM_LINK)
        return rules->link_rate > 0 ? limit.value * rules->link_rate : NAN;
    return limit.dimension == DIM_NONE ? NAN : limit.value;
}

static struct limits from_envelopes(struct rules *rules, const struct facts *facts)
{
    const struct envelopes *const layers[] = {&rules->given,
                                              defaults_for(rules, facts->text[MATCH_ARCH])};
    struct winner bounds = {0}, scale = {0};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
        for (size_t i = 0; i < layers[layer]->count && !bounds.entry; i++) {
            choose(&layers[layer]->at[i], facts, true, &scale);
            choose(&layers[layer]->at[i], facts, false, &bounds);
        }
    struct limits limits = {NAN, NAN, .lack = "no limit applies"};
    if (!bounds.entry)
        return limits;

    const double factor = scale.entry && !bounds.entry->exempt ? scale.entry->scale : 1;
    const int length = snprintf(limits.origin, sizeof limits.origin / 2, "%.200s:%zu",
                                bounds.envelope->name, bounds.entry->line);
    if (scale.entry && !bounds.entry->exempt)
        snprintf(limits.origin + length, sizeof limits.origin / 2, ", scaled by %g at %.200s:%zu",
                 factor, scale.envelope->name, scale.entry->line);
    limits.min = in_base_units(rules, bounds.entry->min) / factor;
    limits.max = in_base_units(rules, bounds.entry->max) * factor;
    limits.source = json_string_value(bounds.entry->source);
    limits.lack =
        bounds.entry->exempt ? "its envelope says not to judge it" : "its limit needs --link-rate";
    return limits;
}

struct limits limits_find(struct rules *rules, const struct row *row, const json_t *record,
                          const json_t *fingerprint)
{
    const struct test *test = &row->test;
    if (rules->measure_only)
        return (struct limits){NAN, NAN, .lack = ""};
    if (test->given[KEY_min] || test->given[KEY_max]) {
        struct limits limits = {in_base_units(rules, test->min), in_base_units(rules, test->max),
                                .lack = "its limit needs --link-rate"};
        snprintf(limits.origin, sizeof limits.origin, "%s", row->limit_origin);
        return limits;
    }
    const struct facts facts = {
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
        test->metric};
    return from_envelopes(rules, &facts);
}

static bool needs_link_rate(const struct rules *rules, struct quantity min, struct quantity max)
{
    return rules->link_rate == 0 && (min.dimension == DIM_LINK || max.dimension == DIM_LINK);
}

/* `metrics` has, for each row name in lower case, a bit for each metric that it measures. */
static bool check_entry(const struct rules *rules, const struct entry *entry, const json_t *metrics,
                        struct err *err)
{
    if (needs_link_rate(rules, entry->min, entry->max))
        return fail(err, "a limit in %% link needs --link-rate, such as --link-rate 200Gb/s");
    size_t i;
    json_t *name;
    json_array_foreach(entry->match[MATCH_NAME], i, name) {
        char *key = lower_case(json_string_value(name));
        const int64_t measured = entry->match[MATCH_METRIC] ? 0 : get_int(metrics, key);
        free(key);
        bool fits = measured == 0;
        for (enum metric metric = 0; metric_names[metric]; metric++)
            fits |= measured & BIT(metric) && entry_fits(entry, metric);
        if (!fits)
            return fail(err, "row \"%s\" needs %s", json_string_value(name),
                        dimension_name(metric_dimension(__builtin_ctzll(measured))));
    }
    return true;
}

bool limits_check(const struct rules *rules, const struct spec *spec, struct err *err)
{
    if (rules->measure_only)
        return true;
    json_auto_t *metrics = json_object();
    for (const struct row *row = spec->rows; row < spec->rows + spec->count; row++) {
        if (needs_link_rate(rules, row->test.min, row->test.max))
            return fail(err,
                        "%s: a limit in %% link needs --link-rate, such as --link-rate 200Gb/s",
                        row->limit_origin);
        char *key = lower_case(row->test.name);
        json_object_set_new(metrics, key,
                            json_integer(get_int(metrics, key) | BIT(row->test.metric)));
        free(key);
    }
    for (size_t i = 0; i < rules->given.count; i++) {
        const struct envelope *envelope = &rules->given.at[i];
        for (const struct entry *entry = envelope->entries;
             entry < envelope->entries + envelope->count; entry++)
            if (!check_entry(rules, entry, metrics, err))
                return fail_within(err, "%s:%zu:%zu: ", envelope->name, entry->line, entry->column);
    }
    return true;
}

void rules_free(struct rules *rules)
{
    envelopes_free(&rules->given);
    for (size_t i = 0; i < rules->default_count; i++)
        envelopes_free(&rules->defaults[i]);
    free(rules->defaults);
    json_decref(rules->default_numbers);
}
