/* Which CPUs and NUMA nodes a thread uses. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/json.h"

#include <pthread.h>

/* Pins the calling thread to the end's "cpu", and prefers its device's "numa_node" for memory. */
bool host_place(const json_t *end, struct err *err);

/* Starts a thread that may use any CPU of the job, not only its starter's. Returns an errno. */
int host_start_helper(pthread_t *thread, void *(*work)(void *), void *arg);
