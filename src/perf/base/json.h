/* Shorthands over Jansson. A missing member reads as "", 0 or false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

const char *get_text(const json_t *object, const char *key);
int64_t get_int(const json_t *object, const char *key);
double get_real(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);

/* A string from text of unknown origin. Unless it is valid UTF-8, its high bytes become '?'. */
json_t *new_text(const char *text);
/* A number, or null for NaN. */
json_t *new_real(double value);

/* Opaque bytes as a hex string. get_bytes() returns a buffer that the caller frees. */
json_t *new_bytes(const void *bytes, size_t size);
void *get_bytes(const json_t *object, const char *key);

bool array_has(const json_t *array, const json_t *value);
