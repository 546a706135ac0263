#include "tools/schema.h"

#include "perf/model/model.h"
#include "perf/spec/document.h"
#include "perf/spec/fields.h"

#define DIALECT "http://json-schema.org/draft-07/schema#"

static void print(json_t *schema)
{
    json_dumpf(allocated(schema), stdout, JSON_INDENT(2));
    putchar('\n');
}

static json_t *typed(const char *type)
{
    return json_pack("{ss}", "type", type);
}

static json_t *key_schema(enum key key)
{
    const struct field *field = &fields[key];
    json_t *schema = json_pack("{ss}", "description", field->help);
    json_t *scalar = json_pack("{s[ss]}", "type", "string", "number");
    for (const char *const *choice = field->choices; choice && *choice; choice++)
        json_array_append_new(get_or_make(schema, "enum", json_array), json_string(*choice));
    if (field->kind == KIND_FLAG)
        json_object_set_new(schema, "type", json_string("boolean"));
    else if (field->kind == KIND_MAP)
        json_object_set_new(schema, "type", json_string("object"));
    else if (field->kind == KIND_SIZES || field->kind == KIND_GLOBS)
        json_object_set_new(schema, "anyOf",
                            json_pack("[O{ss sO}]", scalar, "type", "array", "items", scalar));
    else if (field->kind == KIND_LIMIT || field->kind == KIND_DURATION || field->kind == KIND_SHARE)
        json_object_update_new(schema, json_pack("{ss ss}", "type", "string", "pattern",
                                                 "^[0-9.][0-9.eE+-]*\\s*[^0-9.\\s]"));
    else if (!field->choices)
        json_object_update(schema, scalar);
    json_decref(scalar);
    return schema;
}

void print_spec_schema(void)
{
    json_t *keys = json_object();
    for (enum key key = 0; key < KEY_COUNT; key++)
        json_object_set_new(keys, key_names[key], key_schema(key));
    json_auto_t *row = json_pack("{ss}", "$ref", "#/definitions/row");
    json_auto_t *schema = json_pack(
        "{ss ss ss ss s[s] sb s{s{si} sO s{s[ss] s{ss}} s{ss si sO}} s{s{ss sb so}}}", "$schema",
        DIALECT, "title", "perftest spec", "description",
        "Keywords in lower case. `perftest validate` also checks units, and which keys go "
        "together.",
        "type", "object", "required", "version", "additionalProperties", false, "properties",
        "version", "const", FORMAT_VERSION, "defaults", row, "include", "type", "string", "array",
        "items", "type", "string", "tests", "type", "array", "minItems", 1, "items", row,
        "definitions", "row", "type", "object", "additionalProperties", false, "properties", keys);
    json_t *top = json_object_get(schema, "properties");
    json_object_set_new(top, "pairs", typed("string"));
    json_object_set(top, "envelope", json_object_get(top, "include"));
    print(schema);
}

static json_t *array_of(json_t *items)
{
    return json_pack("{ss so}", "type", "array", "items", items);
}

static json_t *object_of(json_t *values)
{
    return json_pack("{ss so}", "type", "object", "additionalProperties", values);
}

static json_t *or_null(json_t *schema)
{
    return json_pack("{s[oo]}", "anyOf", schema, typed("null"));
}

static json_t *reference(json_t *definitions, const struct record_type *type, size_t first);

static json_t *value_schema(json_t *definitions, const struct member *member)
{
    switch (member->kind) {
    case MEMBER_NAME:
    case MEMBER_TEXT: return typed("string");
    case MEMBER_FLAG:
    case MEMBER_MAYBE_FLAG: return typed("boolean");
    case MEMBER_INT:
    case MEMBER_MAYBE_INT: return typed("integer");
    case MEMBER_REAL:
    case MEMBER_FIGURE: return typed("number");
    case MEMBER_JSON: return json_object();
    case MEMBER_CHOICE: {
        json_t *choices = json_array();
        for (const char *const *choice = member->choices; *choice; choice++)
            json_array_append_new(choices, json_string(*choice));
        return json_pack("{so}", "enum", choices);
    }
    case MEMBER_NAMES: return array_of(typed("string"));
    case MEMBER_INTS: return array_of(typed("integer"));
    case MEMBER_INTERVAL: return array_of(typed("number"));
    case MEMBER_REALS: return array_of(or_null(typed("number")));
    case MEMBER_POINTS: return array_of(array_of(typed("number")));
    case MEMBER_LIST: return array_of(reference(definitions, member->type(), 0));
    case MEMBER_MAP: return object_of(reference(definitions, member->type(), 1));
    case MEMBER_VALUES: {
        json_t *forms = json_array();
        for (const struct member *value = member->type()->members + 1; value->key; value++)
            json_array_append_new(forms, value_schema(definitions, value));
        return object_of(json_pack("{so}", "anyOf", forms));
    }
    default: return reference(definitions, member->type(), 0);
    }
}

static void add_members(json_t *definitions, json_t *schema, const struct member *member)
{
    for (; member->key; member++) {
        if (member->kind == MEMBER_INLINE) {
            add_members(definitions, schema, member->type()->members);
            continue;
        }
        json_t *value = value_schema(definitions, member);
        value = member->presence == NULLABLE ? or_null(value) : value;
        if (*member->help)
            json_object_set_new(value, "description", json_string(member->help));
        json_object_set_new(json_object_get(schema, "properties"), member->key, value);
        if (member->presence != IF_SET)
            json_array_append_new(get_or_make(schema, "required", json_array),
                                  json_string(member->key));
    }
}

static json_t *record_schema(json_t *definitions, const struct record_type *type, size_t first)
{
    json_t *schema =
        json_pack("{ss sb s{}}", "type", "object", "additionalProperties", false, "properties");
    add_members(definitions, schema, type->members + first);
    return schema;
}

/* The members before `first` are the record's key in a map. */
static json_t *reference(json_t *definitions, const struct record_type *type, size_t first)
{
    if (!json_object_get(definitions, type->name))
        json_object_set_new(definitions, type->name, record_schema(definitions, type, first));
    return json_pack("{ss+}", "$ref", "#/definitions/", type->name);
}

void print_result_schema(void)
{
    json_t *definitions = json_object();
    json_auto_t *schema = json_pack("{ss ss}", "$schema", DIALECT, "title", "perftest result");
    json_object_update_new(schema, record_schema(definitions, result_record(), 0));
    json_object_set_new(json_object_get(schema, "properties"), "results",
                        array_of(reference(definitions, case_result_record(), 0)));
    json_array_append_new(json_object_get(schema, "required"), json_string("results"));
    json_object_set_new(schema, "definitions", definitions);
    print(schema);
}
