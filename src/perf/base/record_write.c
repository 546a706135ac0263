/* From records to JSON. Jansson's own writer would take most of the time of a million-case report,
 * so it gets only the strings that need escapes, and numbers of unusual size. */
#include "perf/base/record.h"

#define DIGITS 12

static inline void append(GString *out, const char *bytes, size_t length)
{
    if (out->len + length >= out->allocated_len) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, bytes, length);
    out->str[out->len += length] = '\0';
}

#define APPEND_LITERAL(out, text) append(out, text, sizeof(text) - 1)

static void append_json(GString *out, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    g_string_append(out, text ? text : "null");
}

static void append_string(GString *out, const char *text)
{
    const char *const end = plain_end(text, text + strlen(text));
    if (*end) {
        json_auto_t *string = new_text(text);
        append_json(out, string);
        return;
    }
    g_string_append_c(out, '"');
    append(out, text, (size_t)(end - text));
    g_string_append_c(out, '"');
}

/* Writes digits / 10^decimals. */
static void append_decimal(GString *out, uint64_t digits, int decimals)
{
    char text[40], *const end = text + sizeof text, *at = end;
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;
    /* Two digits to a division, since each division waits for the one before. */
    for (; digits || end - at <= decimals; digits /= 100) {
        *--at = (char)('0' + digits % 100 % 10);
        *--at = (char)('0' + digits % 100 / 10);
    }
    at += *at == '0' && end - at > decimals + 1;
    if (decimals > 0) {
        append(out, at, (size_t)(end - decimals - at));
        at = end - decimals - 1;
        *at = '.';
    }
    append(out, at, (size_t)(end - at));
}

static void append_int(GString *out, int64_t number)
{
    if (number < 0)
        g_string_append_c(out, '-');
    append_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

void append_real(GString *out, double number)
{
    double scale = 10;
    int decimals = 1;
    if (number == 0) {
        APPEND_LITERAL(out, "0.0");
        return;
    }
    if (!(number >= 1e-9 && number < 1e15)) {
        json_auto_t *value = new_real(number);
        append_json(out, value);
        return;
    }
    for (; number * scale < 1e11; decimals++)
        scale *= 10;
    append_decimal(out, (uint64_t)(int64_t)rint(number * scale), decimals);
}

static void append_value(GString *out, const struct member *member, const void *value);

/* `separator` comes before each member but the first. */
static void append_members(GString *out, const struct member *member, const char *record,
                           const char *separator, bool *first)
{
    for (; member->key; member++) {
        const void *value = record + member->offset;
        if (member->kind == MEMBER_INLINE) {
            append_members(out, member->type()->members, value, separator, first);
            continue;
        }
        const bool empty = member->presence != ALWAYS && member_is_empty(member, value);
        if (empty && member->presence == IF_SET)
            continue;
        if (!*first)
            separator[2] ? append(out, separator, 3) : append(out, separator, 2);
        *first = false;
        g_string_append_c(out, '"');
        append(out, member->key, member->key_length);
        APPEND_LITERAL(out, "\": ");
        if (empty)
            APPEND_LITERAL(out, "null");
        else
            append_value(out, member, value);
    }
}

static void append_object(GString *out, const struct member *members, const void *record,
                          const char *separator)
{
    g_string_append_c(out, '{');
    append_members(out, members, record, separator, &(bool){true});
    g_string_append_c(out, '}');
}

static void append_entry(GString *out, const struct member *map, const char *entry)
{
    const struct member *value = map->type()->members + 1;
    append_string(out, or_empty(*(const char *const *)entry));
    APPEND_LITERAL(out, ": ");
    if (map->kind == MEMBER_MAP) {
        append_object(out, value, entry, ", ");
        return;
    }
    value += value[1].key && !member_is_empty(value + 1, entry + value[1].offset);
    append_value(out, value, entry + value->offset);
}

static void append_list(GString *out, const struct member *member, const struct any_list *list)
{
    size_t size;
    const struct member element = member_element(member, &size);
    const bool keyed = member->kind >= MEMBER_MAP, points = member->kind == MEMBER_POINTS;
    g_string_append_c(out, keyed ? '{' : '[');
    for (size_t i = 0; i + points < list->count; i += 1 + points) {
        if (i > 0)
            APPEND_LITERAL(out, ", ");
        if (keyed)
            append_entry(out, member, list->at + i * size);
        else
            append_value(out, points ? &(struct member){.kind = MEMBER_INTERVAL} : &element,
                         list->at + i * size);
    }
    g_string_append_c(out, keyed ? '}' : ']');
}

static void append_value(GString *out, const struct member *member, const void *value)
{
    const struct optional *optional = value;
    switch (member->kind) {
    case MEMBER_NAME:
    case MEMBER_TEXT: append_string(out, or_empty(*(const char *const *)value)); break;
    case MEMBER_FLAG: g_string_append(out, *(const bool *)value ? "true" : "false"); break;
    case MEMBER_MAYBE_FLAG: g_string_append(out, optional->value ? "true" : "false"); break;
    case MEMBER_INT: append_int(out, *(const int64_t *)value); break;
    case MEMBER_MAYBE_INT: append_int(out, optional->value); break;
    case MEMBER_REAL:
    case MEMBER_FIGURE: append_real(out, *(const double *)value); break;
    case MEMBER_INTERVAL:
        g_string_append_c(out, '[');
        append_real(out, ((const double *)value)[0]);
        APPEND_LITERAL(out, ", ");
        append_real(out, ((const double *)value)[1]);
        g_string_append_c(out, ']');
        break;
    case MEMBER_JSON: append_json(out, *(json_t *const *)value); break;
    case MEMBER_CHOICE: append_string(out, member->choices[*(const unsigned *)value]); break;
    case MEMBER_RECORD: append_object(out, member->type()->members, value, ", "); break;
    default: append_list(out, member, value);
    }
}

void record_write(GString *out, const struct record_type *type, const void *record, bool indent)
{
    append_object(out, type->members, record, indent ? ",\n " : ", ");
}
