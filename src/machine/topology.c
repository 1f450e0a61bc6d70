/* From an hwloc topology to a heddle_cpu. */
#include "base/arithmetic.h"
#include "heddle/run.h"
#include "machine/cpu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The objects of a type that lie in `within` and have an allowed CPU. */
static int32_t count_usable(hwloc_topology_t topology, hwloc_obj_type_t type,
                            hwloc_const_cpuset_t within, hwloc_const_cpuset_t allowed) {
    int32_t count = 0;
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_inside_cpuset_by_type(topology, within, type, object)))
        count += hwloc_bitmap_intersects(object->cpuset, allowed);
    return count;
}

/* A topology may have no core objects: then each logical CPU is one. */
static int32_t count_cores(hwloc_topology_t topology, hwloc_const_cpuset_t within,
                           hwloc_const_cpuset_t allowed) {
    const int32_t cores = count_usable(topology, HWLOC_OBJ_CORE, within, allowed);
    return cores ? cores : count_usable(topology, HWLOC_OBJ_PU, within, allowed);
}

static heddle_cache tightest_cache(hwloc_topology_t topology, hwloc_obj_type_t type,
                                   hwloc_const_cpuset_t allowed) {
    heddle_cache tightest = {0};
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_by_type(topology, type, object))) {
        const heddle_cache cache = {.bytes = (int64_t)object->attr->cache.size,
                                    .line_bytes = (int32_t)object->attr->cache.linesize,
                                    .cores = count_cores(topology, object->cpuset, allowed)};
        if (cache.cores &&
            (!tightest.cores || cache.bytes / cache.cores < tightest.bytes / tightest.cores))
            tightest = cache;
    }
    return tightest;
}

const char *hd_cpu_info(hwloc_topology_t topology, const char *name) {
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *value = package ? hwloc_obj_get_info_by_name(package, name) : NULL;
    if (!value)
        value = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), name);
    return value ? value : "";
}

/* AMD builds each L3 into a complex of a few cores. Elsewhere it lies across a ring or a mesh, and
 * gives one core not much more than memory does. The figures were fitted with the cost model. */
static double l3_bytes_per_cycle(hwloc_topology_t topology) {
    return strcmp(hd_cpu_info(topology, "CPUVendor"), "AuthenticAMD") == 0 ? 16 : 8.5;
}

/* Linux gives an Arm CPU no name, but the numbers of its maker and its core. */
static void name_cpu(hwloc_topology_t topology, char *name, size_t bytes) {
    const char *model = hd_cpu_info(topology, "CPUModel"), *part = hd_cpu_info(topology, "CPUPart");
    memset(name, 0, bytes); /* it becomes part of cache keys */
    if (!*model && *part)
        snprintf(name, bytes, "Arm CPU %s:%s", hd_cpu_info(topology, "CPUImplementer"), part);
    else
        snprintf(name, bytes, "%s", *model ? model : "unknown CPU");
}

void hd_describe_cpu(hwloc_topology_t topology, hwloc_const_cpuset_t allowed, double quota,
                     heddle_cpu *cpu) {
    name_cpu(topology, cpu->name, sizeof cpu->name);
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
    cpu->cores = (int32_t)hd_max(1, count_cores(topology, all, allowed));
    cpu->hardware_threads = (int32_t)hd_max(1, count_usable(topology, HWLOC_OBJ_PU, all, allowed));
    cpu->quota = quota;
    const double busy = quota > 0 ? fmin(ceil(quota), cpu->cores) : cpu->cores;
    cpu->threads = (int32_t)fmin(busy, HEDDLE_MAX_THREADS);
    cpu->l1 = tightest_cache(topology, HWLOC_OBJ_L1CACHE, allowed);
    cpu->l2 = tightest_cache(topology, HWLOC_OBJ_L2CACHE, allowed);
    cpu->l3 = tightest_cache(topology, HWLOC_OBJ_L3CACHE, allowed);
    cpu->l3.bytes_per_cycle = cpu->l3.bytes ? l3_bytes_per_cycle(topology) : 0;
}
