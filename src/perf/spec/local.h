/* The rules between the keys of file, memory and gpu rows. For test.c alone. */
#pragma once

#include "perf/spec/test.h"

/* For functions that have `culprit` and `err` in scope. */
#define refuse(key, ...) (*culprit = KEY_##key, fail(err, __VA_ARGS__))

bool complete_local(struct test *test, enum key *culprit, struct err *err);
