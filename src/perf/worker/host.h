/* The machine that a worker runs on. */
#pragma once

#include "perf/model/model.h"

/* Gives the host's fingerprint, and the CPUs that the launcher and the job allow us. */
bool host_describe(const struct request *request, struct reply *reply, struct err *err);
