#include "perf/worker/host.h"

#include "perf/base/alloc.h"
#include "perf/base/sysfs.h"
#include "transports/ucx.h"

#include <hwloc.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Each is [number, core], where hardware threads of one core share the second. */
static json_t *allowed_cpus(hwloc_topology_t topology, bool bound)
{
    json_t *cpus = json_array();
    hwloc_cpuset_t allowed =
        allocated(hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology)));
    if (bound)
        hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD);
    for (int cpu = hwloc_bitmap_first(allowed); cpu >= 0; cpu = hwloc_bitmap_next(allowed, cpu)) {
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, (unsigned)cpu);
        hwloc_obj_t core =
            unit ? hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit) : NULL;
        json_array_append_new(
            cpus, json_pack("[ii]", cpu, core ? hwloc_bitmap_first(core->cpuset) : cpu));
    }
    hwloc_bitmap_free(allowed);
    return cpus;
}

static const char *cpu_info(hwloc_topology_t topology, const char *name)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *value =
        hwloc_obj_get_info_by_name(package ? package : hwloc_get_root_obj(topology), name);
    return value ? value : "";
}

/* The family and model numbers tell generations apart where the marketing name does not. */
static json_t *cpu_model(hwloc_topology_t topology)
{
    const char *family = cpu_info(topology, "CPUFamilyNumber");
    char *model =
        *family ? xformat("%s (family %s model %s)", cpu_info(topology, "CPUModel"), family,
                          cpu_info(topology, "CPUModelNumber"))
                : xformat("%s%s", cpu_info(topology, "CPUModel"), cpu_info(topology, "CPUPart"));
    json_t *text = new_text(model);
    free(model);
    return text;
}

/* Memory is in whole GiB, since like hosts differ by a few pages. */
static json_t *describe_memory(hwloc_topology_t topology)
{
    const struct hwloc_obj *cache = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L1CACHE, 0);
    const long page = sysconf(_SC_PAGESIZE);
    return json_pack("{si si si si si}", "cpu_count", (int)sysconf(_SC_NPROCESSORS_ONLN),
                     "numa_nodes", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE),
                     "memory_gib", (int)((sysconf(_SC_PHYS_PAGES) * page + (1 << 29)) >> 30),
                     "page_size", (int)page, "cache_line",
                     cache ? (int)cache->attr->cache.linesize : 0);
}

static json_t *ucx_settings(void)
{
    json_t *settings = json_object();
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && strncmp(*entry, "UCX_", 4) == 0)
            json_object_setn_new(settings, *entry, (size_t)(equals - *entry), new_text(equals + 1));
    }
    return settings;
}

bool host_describe(json_t *reply, struct err *err)
{
    struct utsname system;
    hwloc_topology_t topology;
    /* Plugins find I/O devices, which we do not need, and take long to load. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    setenv("HWLOC_COMPONENTS", "-x86", 0);
    if (uname(&system) != 0 || hwloc_topology_init(&topology) != 0)
        return fail(err, "cannot identify the host: %m");
    const bool loaded = hwloc_topology_load(topology) == 0;
    if (loaded) {
        json_t *cpus = allowed_cpus(topology, true);
        const int first = (int)json_integer_value(json_array_get(json_array_get(cpus, 0), 0));
        json_object_set_new(reply, "cpus", cpus);
        json_object_set_new(reply, "host_cpus", allowed_cpus(topology, false));
        json_object_set_new(reply, "online_cpus", json_integer(sysconf(_SC_NPROCESSORS_ONLN)));
        json_object_set_new(reply, "host", new_text(system.nodename));
        json_object_set_new(reply, "boot_id",
                            new_text(sysfs_line("/proc/sys/kernel/random/boot_id").text));
        json_object_set_new(
            reply, "fingerprint",
            json_pack(
                "{so so so so so so}", "arch", new_text(system.machine), "cpu", cpu_model(topology),
                "kernel", new_text(system.release), "governor",
                new_text(sysfs_line("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", first)
                             .text),
                "ucx", ucx_describe(), "env", ucx_settings()));
        json_object_update_new(json_object_get(reply, "fingerprint"), describe_memory(topology));
    }
    hwloc_topology_destroy(topology);
    return loaded || fail(err, "hwloc cannot read the host's topology");
}
