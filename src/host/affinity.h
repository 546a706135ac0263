/* Which CPUs and NUMA nodes a thread uses. */
#pragma once

#include "perf/base/err.h"
#include "perf/base/record.h"

#include <pthread.h>

/* Pins the calling thread, and prefers its device's node for memory. */
bool affinity_place(int cpu, struct optional node, struct err *err);

/* Starts a thread that may use any CPU of the job, not only its starter's. Returns an errno. */
int affinity_start_helper(pthread_t *thread, void *(*work)(void *), void *arg);
