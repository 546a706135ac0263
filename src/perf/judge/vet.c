#include "perf/judge/vet.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"

#include <ctype.h>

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

/* A new object that maps each name without a glob, in lower case, to its entry's number. */
static json_t *plain_names(const struct envelope *envelope)
{
    json_t *names = json_object();
    for (size_t number = 0; number < envelope->count; number++) {
        size_t i;
        json_t *name;
        json_array_foreach(envelope->entries[number].match[MATCH_NAME], i, name) {
            char *key = lower_case(json_string_value(name));
            if (!is_glob(key))
                json_object_set_new(names, key, json_integer((json_int_t)number));
            free(key);
        }
    }
    return names;
}

/* The list, among `groups`, of the names with the same digits. Another number is no slip. */
static json_t *group_of(json_t *groups, const char *name)
{
    char *digits = xformat("%s", name), *end = digits;
    for (; *name; name++)
        if (isdigit((unsigned char)*name))
            *end++ = *name;
    *end = '\0';
    json_t *group = get_or_make(groups, digits, json_array);
    free(digits);
    return group;
}

/* A name that no row has may belong to another suite. But if it is one slip from a row that the
 * envelope does not name, that row would get looser limits than were meant. */
static bool check_names(const struct envelope *envelope, const struct spec *spec, json_t *metrics,
                        struct err *err)
{
    json_auto_t *names = plain_names(envelope);
    json_auto_t *unnamed = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(metrics, name, value)
        if (!json_object_get(names, name))
            json_array_append_new(group_of(unnamed, name), json_string(name));
    json_object_foreach(names, name, value) {
        if (json_object_get(metrics, name) || json_object_get(spec->left_out, name))
            continue;
        const struct entry *entry = &envelope->entries[json_integer_value(value)];
        const json_t *rows = group_of(unnamed, name);
        for (size_t i = 0; i < json_array_size(rows); i++)
            if (is_slip(name, text_at(rows, i)))
                return fail(err,
                            "%s:%zu:%zu: no row is called \"%s\"; did you mean \"%s\"? If it is "
                            "another suite's row, end its name with *",
                            envelope->name, entry->line, entry->column, name, text_at(rows, i));
    }
    return true;
}

bool vet_limits(const struct rules *rules, const struct spec *spec, struct err *err)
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
        if (!shipped_find(shipped_envelopes, envelope->name) &&
            !check_names(envelope, spec, metrics, err))
            return false;
    }
    return true;
}
