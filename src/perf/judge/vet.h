/* Refuses, before anything runs, limits that could only be passed over in silence. */
#pragma once

#include "perf/judge/limits.h"

bool vet_limits(const struct rules *rules, const struct spec *spec, struct err *err);
