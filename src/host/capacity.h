/* How much of the host this job may use. */
#pragma once

#include <hwloc.h>
#include <sched.h>
#include <stdint.h>

/* The sum of the last-level caches above the CPUs of a loaded topology, which holds only those of
 * the job's cpuset. 0 where the host does not say. */
uint64_t capacity_cache_bytes(hwloc_topology_t topology);

/* The least of the host's memory, that of the job's NUMA nodes, and its cgroup's limit. */
uint64_t capacity_memory_bytes(void);

/* The tightest memory limit of a process's cgroup and those above it, in version 1 or 2, or
 * UINT64_MAX. `process` is its folder in /proc. */
uint64_t capacity_cgroup_bytes(const char *process);

/* The CPUs of the job's cpuset, whichever of them the launcher bound this rank to. */
cpu_set_t capacity_cpus(void);
