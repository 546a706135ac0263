#include "perf/spec/spec.h"

#include "perf/base/alloc.h"
#include "perf/base/text.h"
#include "perf/spec/document.h"
#include "perf/spec/fields.h"

#include <string.h>

/* One layer of a row's settings: the file's defaults, the row itself, or --set. */
struct layer {
    json_t *settings;
    yaml_node_t *nodes[KEY_COUNT];
};

enum { LAYER_DEFAULTS, LAYER_ROW, LAYER_SET, LAYER_COUNT };

static bool check_value(enum key key, json_t *value, struct err *err)
{
    struct test scratch;
    return field_parse(&scratch, key, value, err);
}

static void put_setting(json_t *settings, enum key key, json_t *value)
{
    json_t *old = json_object_get(settings, key_names[key]);
    if (json_is_object(old))
        json_object_update(old, value);
    else
        json_object_set_new(settings, key_names[key],
                            json_is_object(value) ? json_copy(value) : json_incref(value));
}

bool settings_assign(json_t *set, const char *assignment, struct err *err)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return fail(err, "\"%s\" is not KEY=VALUE", assignment);
    const size_t length = strlen(equals + 1);
    const bool list = length > 1 && equals[1] == '[' && equals[length] == ']';
    json_auto_t *name = json_stringn(assignment, (size_t)(equals - assignment));
    json_auto_t *value = json_string(equals + 1);
    if (!name || !value)
        return fail(err, "the text is not valid UTF-8");

    unsigned key = KEY_env;
    const char *word = json_string_value(name);
    if (strncasecmp(word, "env.", 4) == 0 && word[4])
        value = json_pack("{so}", word + 4, value);
    else if (!parse_choice(key_names, "key", word, &key, err))
        return false;
    else if (key == KEY_env)
        return fail(err, "write env.NAME=VALUE");
    if (list && (fields[key].kind == KIND_SIZES ||
                 (fields[key].kind == KIND_GLOBS && strpbrk(equals + 2, ",!"))))
        json_string_setn(value, equals + 2, length - 2);
    if (fields[key].kind == KIND_GLOBS) {
        g_auto(GStrv) parts = g_strsplit_set(json_string_value(value), " \"'", -1);
        g_autofree char *bare = g_strjoinv("", parts);
        json_string_set(value, bare);
    }
    if (!check_value(key, value, err))
        return false;
    put_setting(set, key, value);
    return true;
}

/* A list of sizes becomes the one text that --set would take. */
static json_t *read_sizes(struct document *doc, yaml_node_t *node, struct err *err)
{
    json_auto_t *texts = document_texts(doc, node, err);
    if (!texts)
        return nullptr;
    const char *words[LIST_MAX + 2] = {};
    for (size_t i = 0; i < MIN(json_array_size(texts), LIST_MAX + 1); i++) {
        words[i] = json_string_value(json_array_get(texts, i));
        if (strchr(words[i], ',')) {
            (void)fail_at(doc, node, err, "\"%s\": a comma is ambiguous; write 1000 or [8, 64]",
                          words[i]);
            return nullptr;
        }
    }
    char *joined = join_words(words);
    json_t *value = json_string(joined);
    free(joined);
    return value;
}

static json_t *read_value(struct document *doc, enum key key, yaml_node_t *node, struct err *err)
{
    if (fields[key].kind == KIND_SIZES)
        return read_sizes(doc, node, err);
    if (fields[key].kind == KIND_GLOBS)
        return json_string(document_list(doc, node, err));
    if (fields[key].kind == KIND_MAP)
        return document_object(doc, node, err);
    return json_string(document_text(doc, node, err));
}

static bool read_layer(struct document *doc, yaml_node_t *node, struct layer *layer,
                       struct err *err)
{
    json_object_clear(layer->settings);
    if (!document_mapping(doc, node, key_names, layer->nodes, err))
        return false;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!layer->nodes[key])
            continue;
        json_auto_t *value = read_value(doc, key, layer->nodes[key], err);
        if (!value)
            return false;
        if (!check_value(key, value, err))
            return located(doc, layer->nodes[key], err);
        json_object_set(layer->settings, key_names[key], value);
    }
    return true;
}

/* The index of the last of the first `count` layers that has `key`, or -1. */
static int layer_of(const struct layer *layers, int count, enum key key)
{
    for (int i = count - 1; i >= 0; i--)
        if (json_object_get(layers[i].settings, key_names[key]))
            return i;
    return -1;
}

/* Later layers win. Defaults and --set reach only the transports that have the key. */
static json_t *merge_layers(const struct layer *layers, int count)
{
    const int named = layer_of(layers, count, KEY_transport);
    const int transport =
        named < 0 ? 0 : word_index(transport_names, get_text(layers[named].settings, "transport"));
    json_t *merged = json_object();
    for (int i = 0; i < count; i++) {
        if (json_object_get(layers[i].settings, "iterations"))
            json_object_del(merged, "duration");
        if (json_object_get(layers[i].settings, "duration"))
            json_object_del(merged, "iterations");
        for (enum key key = 0; key < KEY_COUNT; key++) {
            json_t *value = json_object_get(layers[i].settings, key_names[key]);
            if (value && (i == LAYER_ROW || fields[key].transports & BIT(MAX(transport, 0))))
                put_setting(merged, key, value);
        }
    }
    return merged;
}

static bool any_matches(const json_t *globs, const char *name)
{
    for (size_t i = 0; i < json_array_size(globs); i++)
        if (glob_matches(text_at(globs, i), name))
            return true;
    return false;
}

static bool is_selected(const struct selection *selection, const char *name)
{
    return (json_array_size(selection->only) == 0 || any_matches(selection->only, name)) &&
           !any_matches(selection->skip, name);
}

/* Checks the row and, if it is selected, appends it without its origins. */
static bool add_row(struct spec *spec, struct layer *layers, const struct selection *selection,
                    enum key *culprit, struct err *err)
{
    const int last = layer_of(layers, LAYER_SET, KEY_name), named = last < 0 ? 0 : last;
    const bool selected = is_selected(selection, get_text(layers[named].settings, "name"));
    layers[LAYER_SET].settings = selected ? selection->set : nullptr;
    json_auto_t *settings = merge_layers(layers, LAYER_COUNT);
    struct test test;
    if (!test_parse(&test, settings, culprit, err)) {
        if (layer_of(layers, LAYER_COUNT, *culprit) == LAYER_SET)
            err_prefix(err, "with --set %s: ", key_names[*culprit]);
        return false;
    }
    if (selected && spec->count == ROWS_MAX)
        return fail(err, "a run has at most %d rows", ROWS_MAX);
    const struct row row = {test, settings, .number = spec->count};
    if (selected) {
        *APPEND(spec->rows, spec->count) = row;
        json_incref(settings);
    } else {
        *PUSH(spec->left_out) = intern(test.name);
    }
    return true;
}

static void name_origins(struct row *row, const struct layer *layers, const char *origin)
{
    const int layer = MAX(layer_of(layers, LAYER_COUNT, KEY_min), //
                          layer_of(layers, LAYER_COUNT, KEY_max));
    row->origin = xformat("%s", origin);
    row->limit_origin = xformat("%s%s", layer == LAYER_SET ? "--set" : origin,
                                layer == LAYER_DEFAULTS ? ", from the file's defaults" : "");
}

static bool read_row(struct spec *spec, struct document *doc, yaml_node_t *node,
                     struct layer *layers, const struct selection *selection, struct err *err)
{
    const size_t before = spec->count;
    enum key culprit = KEY_name;
    if (!read_layer(doc, node, &layers[LAYER_ROW], err))
        return false;
    if (!add_row(spec, layers, selection, &culprit, err)) {
        const int layer = layer_of(layers, LAYER_COUNT, culprit);
        return located(doc, layer < 0 || layer == LAYER_SET ? node : layers[layer].nodes[culprit],
                       err);
    }
    if (spec->count > before) {
        char *origin = xformat("%s:%zu", doc->name, node->start_mark.line + 1);
        name_origins(&spec->rows[before], layers, origin);
        free(origin);
    }
    return true;
}

static bool name_envelopes(struct spec *spec, struct document *doc, yaml_node_t *list,
                           size_t first_row, struct err *err)
{
    for (size_t i = 0; i < document_count(list); i++) {
        struct document envelope;
        if (!document_include(&envelope, doc, document_item(doc, list, i), shipped_envelopes, err))
            return false;
        if (envelope.includer)
            *PUSH(spec->envelope_files) =
                (struct spec_envelope){intern(envelope.name), first_row, spec->count};
        else
            names_add(&spec->envelopes, intern(envelope.name));
        document_close(&envelope);
    }
    return true;
}

static bool read_included(struct spec *spec, struct document *doc, yaml_node_t *list,
                          const struct selection *selection, struct err *err)
{
    for (size_t i = 0; i < document_count(list); i++) {
        struct document suite;
        if (!document_include(&suite, doc, document_item(doc, list, i), shipped_suites, err) ||
            !spec_read(spec, &suite, selection, err))
            return false;
    }
    return true;
}

static bool read_spec(struct spec *spec, struct document *doc, const struct selection *selection,
                      struct err *err)
{
    enum { VERSION, DEFAULTS, INCLUDE, TESTS, PAIRS, ENVELOPE, COUNT };
    static const char *const keys[] = {"version", "defaults", "include", "tests",
                                       "pairs",   "envelope", nullptr};
    const size_t first_row = spec->count;
    yaml_node_t *top[COUNT];
    if (!document_root(doc, keys, top, err) ||
        (top[INCLUDE] && !read_included(spec, doc, top[INCLUDE], selection, err)) ||
        (top[PAIRS] && !(spec->pairs = g_intern_string(document_text(doc, top[PAIRS], err)))))
        return false;
    yaml_node_t *tests = top[TESTS];
    if (tests ? tests->type != YAML_SEQUENCE_NODE || document_count(tests) == 0 : !top[INCLUDE])
        return fail_at(doc, tests ? tests : top[VERSION], err, "\"tests\" must list some rows");

    json_auto_t *defaults = json_object();
    json_auto_t *own = json_object();
    struct layer layers[LAYER_COUNT] = {{.settings = defaults}, {.settings = own}};
    bool ok = !top[DEFAULTS] || read_layer(doc, top[DEFAULTS], &layers[LAYER_DEFAULTS], err);
    for (size_t i = 0; ok && tests && i < document_count(tests); i++)
        ok = read_row(spec, doc, document_item(doc, tests, i), layers, selection, err);
    return ok && (!top[ENVELOPE] || name_envelopes(spec, doc, top[ENVELOPE], first_row, err));
}

bool spec_read(struct spec *spec, struct document *doc, const struct selection *selection,
               struct err *err)
{
    bool again;
    const bool ok = document_note(doc, &spec->included, &again, err) &&
                    (again || read_spec(spec, doc, selection, err));
    document_close(doc);
    return ok;
}

bool spec_add(struct spec *spec, const char *origin, json_t *settings,
              const struct selection *selection, struct err *err)
{
    const size_t before = spec->count;
    struct layer layers[LAYER_COUNT] = {[LAYER_ROW] = {.settings = settings}};
    enum key culprit;
    if (!add_row(spec, layers, selection, &culprit, err))
        return false;
    if (spec->count > before)
        name_origins(&spec->rows[before], layers, origin);
    return true;
}

static bool check_distinct(const struct spec *spec, struct err *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, nullptr);
    for (struct row *row = spec->rows; row < spec->rows + spec->count; row++) {
        const struct test *test = &row->test;
        char *key = xformat("%s\n%u\n%s\n%s\n%s", test->name, test->transport, or_empty(test->tl),
                            or_empty(test->device), get_text(row->settings, "size"));
        const struct row *twin = g_hash_table_lookup(seen, key);
        g_hash_table_insert(seen, key, row);
        if (twin)
            return fail(err, "%s: duplicate row \"%s\", as at %s; give each its own name",
                        row->origin, test->name, twin->origin);
    }
    return true;
}

bool spec_finish(const struct spec *spec, const struct selection *selection, struct err *err)
{
    size_t i;
    const char *key;
    json_t *value;
    json_array_foreach(selection->only, i, value) {
        bool used = json_object_get(selection->set, "name") && spec->count > 0;
        for (size_t row = 0; row < spec->count; row++)
            used |= glob_matches(json_string_value(value), spec->rows[row].test.name);
        for (size_t row = 0; row < spec->left_out.count; row++)
            used |= glob_matches(json_string_value(value), spec->left_out.at[row]);
        if (!used)
            return fail(err, "--only \"%s\" matches no row; see `perftest list SPEC`",
                        json_string_value(value));
    }
    json_array_foreach(selection->skip, i, value) {
        bool used = false;
        EACH(name, spec->left_out)
            used |= glob_matches(json_string_value(value), *name);
        if (!used)
            return fail(err,
                        "--skip \"%s\" matches no row; see `perftest list SPEC`. To leave out a "
                        "port, use --set 'device=!NAME'",
                        json_string_value(value));
        if (spec->count == 0)
            return fail(err, "--skip leaves no row to run");
    }
    json_object_foreach(selection->set, key, value) {
        /* Scripts pass --dir whether or not the spec has file rows. */
        bool used = strcmp(key, "dir") == 0;
        for (size_t row = 0; row < spec->count; row++)
            used |= json_object_get(spec->rows[row].settings, key) != nullptr;
        if (!used)
            return fail(err, "--set %s: no selected row has a transport with that key", key);
    }
    return check_distinct(spec, err);
}

void spec_free(struct spec *spec)
{
    for (size_t i = 0; i < spec->count; i++) {
        json_decref(spec->rows[i].settings);
        free(spec->rows[i].problem);
        free(spec->rows[i].origin);
        free(spec->rows[i].limit_origin);
    }
    free(spec->rows);
    free(spec->left_out.at);
    free(spec->envelopes.at);
    free(spec->envelope_files.at);
    free(spec->included.at);
    *spec = (struct spec){};
}
