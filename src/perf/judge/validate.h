/* Refuses, before anything runs, limits that could only be passed over in silence. */
#pragma once

#include "perf/model/model.h"
#include "perf/spec/spec.h"

bool validate_limits(const struct rules *rules, const struct spec *spec, struct err *err);
