#include "perf/base/json.h"

#include "perf/base/alloc.h"

#include <math.h>
#include <string.h>

const char *get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double get_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *text_at(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

double real_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *get_or_make(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, make());
    return json_object_get(object, key);
}

size_t number_of(json_t *index, const char *key)
{
    const json_t *known = json_object_get(index, key);
    if (known)
        return (size_t)json_integer_value(known);
    json_object_set_new_nocheck(index, key, json_integer((json_int_t)json_object_size(index)));
    return json_object_size(index) - 1;
}

json_t *new_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = xformat("%s", text);
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

json_t *new_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *new_bytes(const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = xcalloc(size, 2);
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = ((const unsigned char *)bytes)[i];
        hex[2 * i] = digits[byte >> 4];
        hex[2 * i + 1] = digits[byte & 15];
    }
    json_t *string = json_stringn(hex, 2 * size);
    free(hex);
    return string;
}

void *get_bytes(const json_t *object, const char *key)
{
    const char *hex = get_text(object, key);
    const size_t size = strlen(hex) / 2;
    unsigned char *bytes = xcalloc(size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return bytes;
}

bool array_has(const json_t *array, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return true;
    return false;
}

void append_once(json_t *array, json_t *value)
{
    if (!array_has(array, value))
        json_array_append(array, value);
}

char *join_texts(const json_t *texts, size_t most)
{
    char *joined = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&joined, &size));
    for (size_t i = 0; i < MIN(json_array_size(texts), most); i++)
        fprintf(out, "%s%s", i ? ", " : "", text_at(texts, i));
    if (json_array_size(texts) > most)
        fprintf(out, " and %zu more", json_array_size(texts) - most);
    fclose(out);
    return joined;
}
