/* From an hwloc topology to a heddle_cpu. */
#include "base/arithmetic.h"
#include "heddle/run.h"
#include "machine/cpu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* What lies within an object and has an allowed CPU. */
typedef struct {
    int32_t cores, hardware_threads;
} usable;

/* A topology may have no core objects: then each logical CPU is one. */
static int32_t cores_of(usable found) {
    return found.cores ? found.cores : found.hardware_threads;
}

static void keep_tighter(heddle_cache *tightest, hwloc_obj_t object, int32_t cores) {
    const heddle_cache cache = {(int64_t)object->attr->cache.size,
                                (int32_t)object->attr->cache.linesize, .cores = cores};
    if (cores && (!tightest->cores || cache.bytes / cores < tightest->bytes / tightest->cores))
        *tightest = cache;
}

/* Leaves the tightest cache of each level in `cpu`. hwloc's look-ups by type would find none where
 * unlike cores have a level of cache at different depths. */
static usable survey(hwloc_obj_t object, hwloc_const_cpuset_t allowed, heddle_cpu *cpu) {
    usable found = {0, object->type == HWLOC_OBJ_PU &&
                           hwloc_bitmap_intersects(object->cpuset, allowed)};
    for (hwloc_obj_t child = object->first_child; child; child = child->next_sibling) {
        const usable part = survey(child, allowed, cpu);
        found.cores += part.cores;
        found.hardware_threads += part.hardware_threads;
    }
    if (object->type == HWLOC_OBJ_CORE)
        found.cores = found.hardware_threads > 0;
    if (hwloc_obj_type_is_dcache(object->type) && object->attr->cache.depth <= 3)
        keep_tighter(
            (heddle_cache *[]){&cpu->l1, &cpu->l2, &cpu->l3}[object->attr->cache.depth - 1], object,
            cores_of(found));
    return found;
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
    cpu->l1 = cpu->l2 = cpu->l3 = (heddle_cache){0};
    const usable found = survey(hwloc_get_root_obj(topology), allowed, cpu);
    cpu->cores = (int32_t)hd_max(1, cores_of(found));
    cpu->hardware_threads = (int32_t)hd_max(1, found.hardware_threads);
    cpu->quota = quota;
    const double busy = quota > 0 ? fmin(ceil(quota), cpu->cores) : cpu->cores;
    cpu->threads = (int32_t)fmin(busy, HEDDLE_MAX_THREADS);
    cpu->l3.bytes_per_cycle = cpu->l3.bytes ? l3_bytes_per_cycle(topology) : 0;
}
