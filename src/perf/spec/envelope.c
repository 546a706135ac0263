#include "perf/spec/envelope.h"

#include "perf/base/alloc.h"
#include "perf/spec/document.h"
#include "perf/spec/fields.h"

#include <string.h>

#define ENTRIES_MAX 50000
#define ENVELOPES_MAX 256
#define GROUP_DEPTH_MAX 8

enum { AT_MIN = MATCH_COUNT, AT_MAX, AT_SCALE, AT_JUDGE, AT_SOURCE, AT_LIMITS, AT_COUNT };

static const char *const entry_keys[] = {
    "name",  "arch", "cpu", "transport", "tl",    "device", "metric", "wait",   "same_host",
    "local", "size", "min", "max",       "scale", "judge",  "source", "limits", NULL};

static bool parse_size_range(const char *text, json_t **range, struct err *err)
{
    struct list sizes;
    if (strchr(text, ','))
        return fail(err, "\"%s\": a comma is ambiguous; write 1000 or [8, 64]", text);
    if (!parse_sizes(text, &sizes, err))
        return false;
    *range = json_pack("[II]", (json_int_t)sizes.at[0], (json_int_t)sizes.at[sizes.count - 1]);
    return true;
}

/* Checks one alternative, and puts it in the form in which it is compared. */
static bool parse_alternative(enum match match, const char *text, json_t **value, struct err *err)
{
    static const char *const *const choices[MATCH_COUNT] = {[MATCH_TRANSPORT] = transport_names,
                                                            [MATCH_METRIC] = metric_names,
                                                            [MATCH_WAIT] = wait_names};
    unsigned index;
    bool flag;
    if (match == MATCH_SIZE)
        return parse_size_range(text, value, err);
    if (!*text)
        return fail(err, "needs a value");
    if (choices[match] && !parse_choice(choices[match], "value", text, &index, err))
        return false;
    if (match == MATCH_SAME_HOST || match == MATCH_LOCAL) {
        if (!parse_flag(text, &flag, err))
            return false;
        text = flag ? "true" : "false";
    }
    *value = json_string(text);
    return true;
}

static bool read_match(struct document *doc, yaml_node_t *node, enum match match,
                       struct entry *entry, struct err *err)
{
    json_t *texts = entry->match[match] = document_texts(doc, node, err);
    for (size_t i = 0; i < json_array_size(texts); i++) {
        json_t *value;
        if (!parse_alternative(match, json_string_value(json_array_get(texts, i)), &value, err)) {
            err_prefix(err, "%s: ", entry_keys[match]);
            return located(doc, document_item(doc, node, i), err);
        }
        json_array_set_new(texts, i, value);
    }
    return texts != NULL;
}

static bool parse_effect(int key, const char *text, struct entry *entry, struct err *err)
{
    bool judge;
    switch (key) {
    case AT_MIN: return parse_quantity(text, &entry->min, err);
    case AT_MAX: return parse_quantity(text, &entry->max, err);
    case AT_SCALE:
        return parse_number(text, &entry->scale, err) &&
               ((entry->scale >= 1e-6 && entry->scale <= 1e6) ||
                fail(err, "must be from 1e-6 to 1e6"));
    case AT_JUDGE:
        if (!parse_flag(text, &judge, err))
            return false;
        entry->exempt = !judge;
        return true;
    default: entry->source = json_string(text); return true;
    }
}

static bool read_entry(struct document *doc, yaml_node_t *node, yaml_node_t **values,
                       struct entry *entry, struct err *err)
{
    *entry = (struct entry){.line = node->start_mark.line + 1, //
                            .column = node->start_mark.column + 1};
    for (enum match match = 0; match < MATCH_COUNT; match++)
        if (values[match] && !read_match(doc, values[match], match, entry, err))
            return false;
    for (int key = AT_MIN; key <= AT_SOURCE; key++) {
        const char *text = values[key] ? document_text(doc, values[key], err) : "";
        if (!text)
            return false;
        if (values[key] && !parse_effect(key, text, entry, err)) {
            err_prefix(err, "%s: ", entry_keys[key]);
            return located(doc, values[key], err);
        }
    }
    if (!limits_agree(entry->min, entry->max, err))
        return located(doc, values[AT_MIN], err);
    if ((values[AT_MIN] || values[AT_MAX]) + (entry->scale > 0) + entry->exempt != 1)
        return fail_at(doc, node, err,
                       "an entry does one of three things: min and max, scale, or judge: false");
    return true;
}

/* An item with `limits` of its own is a group, whose keys its members inherit. */
static bool read_entries(struct envelope *envelope, struct document *doc, yaml_node_t *list,
                         yaml_node_t *const *inherited, int depth, struct err *err)
{
    if (list->type != YAML_SEQUENCE_NODE || document_count(list) == 0)
        return fail_at(doc, list, err, "\"limits\" must list some entries");
    if (depth > GROUP_DEPTH_MAX)
        return fail_at(doc, list, err, "groups nest deeper than %d levels", GROUP_DEPTH_MAX);
    for (size_t i = 0; i < document_count(list); i++) {
        yaml_node_t *node = document_item(doc, list, i);
        yaml_node_t *values[AT_COUNT];
        if (!document_mapping(doc, node, entry_keys, values, err))
            return false;
        for (int key = 0; key < AT_LIMITS; key++)
            values[key] = values[key] ? values[key] : inherited[key];
        if (envelope->count == ENTRIES_MAX)
            return fail_at(doc, node, err, "an envelope has at most %d entries", ENTRIES_MAX);
        if (values[AT_LIMITS]
                ? !read_entries(envelope, doc, values[AT_LIMITS], values, depth + 1, err)
                : !read_entry(doc, node, values, APPEND(envelope->entries, envelope->count), err))
            return false;
    }
    return true;
}

static bool read_envelope(struct envelopes *envelopes, struct document *doc, struct err *err)
{
    enum { VERSION, SOURCE, BASE, LIMITS, COUNT };
    static const char *const keys[] = {"version", "source", "base", "limits", NULL};
    yaml_node_t *top[COUNT];
    if (!document_root(doc, keys, top, err))
        return false;
    if (!top[LIMITS] && !top[BASE])
        return fail_at(doc, top[VERSION], err, "an envelope needs \"limits\"");
    if (envelopes->count == ENVELOPES_MAX)
        return fail(err, "a run has at most %d envelopes", ENVELOPES_MAX);

    struct envelope *envelope = APPEND(envelopes->at, envelopes->count);
    *envelope = (struct envelope){.name = xformat("%s", doc->name)};
    yaml_node_t *const inherited[AT_COUNT] = {[AT_SOURCE] = top[SOURCE]};
    if (top[LIMITS] && !read_entries(envelope, doc, top[LIMITS], inherited, 0, err))
        return false;

    for (size_t i = 0; top[BASE] && i < document_count(top[BASE]); i++) {
        struct document base;
        const size_t first = envelopes->count;
        if (!document_open_named(&base, doc, document_item(doc, top[BASE], i), shipped_envelopes,
                                 err) ||
            !envelopes_read(envelopes, &base, err))
            return false;
        envelopes->at[first].is_base = true;
    }
    return true;
}

bool envelopes_read(struct envelopes *envelopes, struct document *doc, struct err *err)
{
    const bool ok = read_envelope(envelopes, doc, err);
    document_close(doc);
    return ok;
}

bool envelopes_load(struct envelopes *envelopes, const char *name, struct err *err)
{
    struct document doc;
    return document_open(&doc, name, shipped_envelopes, "envelope", err) &&
           envelopes_read(envelopes, &doc, err);
}

void envelopes_free(struct envelopes *envelopes)
{
    for (size_t i = 0; i < envelopes->count; i++) {
        struct envelope *envelope = &envelopes->at[i];
        for (size_t j = 0; j < envelope->count; j++) {
            for (enum match match = 0; match < MATCH_COUNT; match++)
                json_decref(envelope->entries[j].match[match]);
            json_decref(envelope->entries[j].source);
        }
        free(envelope->entries);
        free(envelope->name);
    }
    free(envelopes->at);
    *envelopes = (struct envelopes){0};
}
