/* The machine that a worker runs on. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

/* Adds the host's name and fingerprint, and the CPUs that the launcher allows us. */
bool host_describe(json_t *reply, struct err *err);

/* Pins the calling thread to the end's "cpu", and prefers its device's "numa_node" for memory. */
bool host_place(const json_t *end, struct err *err);
