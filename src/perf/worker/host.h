/* The machine that a worker runs on. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#include <pthread.h>

/* Adds the host's name and fingerprint, and the CPUs that the launcher and the job allow us. */
bool host_describe(json_t *reply, struct err *err);

/* Pins the calling thread to the end's "cpu", and prefers its device's "numa_node" for memory. */
bool host_place(const json_t *end, struct err *err);

/* Starts a thread that may use any CPU of the job, not only its starter's. Returns an errno. */
int host_start_helper(pthread_t *thread, void *(*work)(void *), void *arg);
