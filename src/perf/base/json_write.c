/* put_json(). Jansson's own writer would take half the time of a million-case report, so it gets
 * only the strings that need escapes, and numbers of unusual size. */
#include "perf/base/json.h"

#include <math.h>
#include <string.h>

#define DIGITS 12

static void put_by_library(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
}

static void put_string(FILE *out, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        json_auto_t *string = new_text(text);
        put_by_library(out, string);
        return;
    }
    putc_unlocked('"', out);
    fwrite_unlocked(text, 1, (size_t)(end - text), out);
    putc_unlocked('"', out);
}

/* Writes digits / 10^decimals. */
static void put_decimal(FILE *out, uint64_t digits, int decimals)
{
    char text[32], *const end = text + sizeof text, *at = end;
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    fwrite_unlocked(at, 1, (size_t)(end - at), out);
}

static void put_real(FILE *out, const json_t *value)
{
    const double number = json_real_value(value);
    double scale = 10;
    int decimals = 1;
    if (number < 1e-9 || number >= 1e15) {
        put_by_library(out, value);
        return;
    }
    while (number * scale < pow(10, DIGITS - 1)) {
        scale *= 10;
        decimals++;
    }
    put_decimal(out, (uint64_t)llround(number * scale), decimals);
}

void put_json(FILE *out, const json_t *value)
{
    const char *key, *separator = "";
    json_t *member;
    if (json_is_object(value)) {
        putc_unlocked('{', out);
        json_object_foreach((json_t *)value, key, member) {
            fputs_unlocked(separator, out);
            put_string(out, key);
            fputs_unlocked(": ", out);
            put_json(out, member);
            separator = ", ";
        }
        putc_unlocked('}', out);
    } else if (json_is_array(value)) {
        putc_unlocked('[', out);
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs_unlocked(i ? ", " : "", out);
            put_json(out, json_array_get(value, i));
        }
        putc_unlocked(']', out);
    } else if (json_is_string(value)) {
        put_string(out, json_string_value(value));
    } else if (json_is_real(value)) {
        put_real(out, value);
    } else if (json_is_integer(value) && json_integer_value(value) >= 0) {
        put_decimal(out, (uint64_t)json_integer_value(value), 0);
    } else {
        put_by_library(out, value);
    }
}
