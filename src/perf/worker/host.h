/* The machine that a worker runs on. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

/* Adds the host's name and fingerprint, and the CPUs that the launcher and the job allow us. */
bool host_describe(json_t *reply, struct err *err);
