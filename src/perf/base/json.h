/* Shorthands over Jansson. A missing member reads as "", 0 or false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

const char *get_text(const json_t *object, const char *key);
int64_t get_int(const json_t *object, const char *key);
double get_real(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);
const char *text_at(const json_t *array, size_t index);
/* NaN for anything but a number. */
double real_or_nan(const json_t *value);

/* The member, which is first made with `make`, such as json_array, if it is missing. */
json_t *get_or_make(json_t *object, const char *key, json_t *(*make)(void));

/* Numbers keys in the order in which they are first seen; `index` is an object. */
size_t number_of(json_t *index, const char *key);

/* A string from text of unknown origin. Unless it is valid UTF-8, its high bytes become '?'. */
json_t *new_text(const char *text);
/* A number, or null for NaN. */
json_t *new_real(double value);

/* Opaque bytes as a hex string. get_bytes() returns a buffer that the caller frees. */
json_t *new_bytes(const void *bytes, size_t size);
void *get_bytes(const json_t *object, const char *key);

bool array_has(const json_t *array, const json_t *value);
void append_once(json_t *array, json_t *value);

/* Joins an array of texts, or the first `most` of them and a count of the rest. The caller frees
 * the result. */
char *join_texts(const json_t *texts, size_t most);

/* On one line, with more digits than any measurement has. */
void put_json(FILE *out, const json_t *value);
