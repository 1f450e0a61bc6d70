/* This machine's description, probed once, and the thread count that follows from it. */
#include "machine/cpu.h"

#include "base/arithmetic.h"
#include "base/lock.h"
#include "base/status.h"
#include "heddle/run.h"
#include "machine/features.h"

#include <errno.h>
#include <hwloc/linux.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static heddle_cpu this_cpu;
static atomic_bool probed;
static atomic_int chosen_threads;

/* Under OMP_PROC_BIND, OpenMP has already tied the first thread to one place. Its list of places
 * tells what the process was given. */
static void add_openmp_places(hwloc_cpuset_t allowed) {
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int cpus[count + 1];
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            hwloc_bitmap_set(allowed, (unsigned)cpus[i]);
    }
}

/* Under HWLOC_XMLFILE, which clusters set to spare each process the discovery, hwloc says that the
 * process may use every CPU. And it gives no answer while threads keep coming and going. Then the
 * calling thread's binding stands for the process's. */
static bool find_binding(const hd_topology *own) {
    return (hwloc_topology_is_thissystem(own->topology) &&
            hwloc_get_cpubind(own->topology, own->allowed, HWLOC_CPUBIND_PROCESS) == 0) ||
           hwloc_linux_get_tid_cpubind(own->topology, 0, own->allowed) == 0;
}

/* hwloc's x86 component moves the thread to each CPU in turn, whatever its affinity. On other
 * architectures the name is unknown, which gives EINVAL. */
static bool load_without_moving(hd_topology *own) {
    const unsigned long leave_out = HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST;
    return hwloc_topology_init(&own->topology) == 0 &&
           (hwloc_topology_set_components(own->topology, leave_out, "x86") == 0 ||
            errno == EINVAL) &&
           hwloc_topology_load(own->topology) == 0;
}

/* Some sandboxes list no caches in /sys, and only that component finds them. It is harmless to a
 * thread that may run on every CPU. */
static bool load_missing_caches(hd_topology *own) {
    if (hwloc_get_nbobjs_by_type(own->topology, HWLOC_OBJ_L1CACHE) != 0 ||
        !hwloc_topology_is_thissystem(own->topology) ||
        hwloc_linux_get_tid_cpubind(own->topology, 0, own->allowed) != 0 ||
        !hwloc_bitmap_isincluded(hwloc_topology_get_complete_cpuset(own->topology), own->allowed))
        return true;
    hwloc_topology_destroy(own->topology);
    own->topology = NULL;
    return hwloc_topology_init(&own->topology) == 0 && hwloc_topology_load(own->topology) == 0;
}

heddle_status hd_topology_open(hd_topology *own) {
    *own = (hd_topology){.allowed = hwloc_bitmap_alloc()};
    if (!own->allowed || !load_without_moving(own) || !load_missing_caches(own) ||
        !find_binding(own))
        return HD_FAIL(hd_status_of_errno(), "hwloc cannot describe this machine: %s",
                       strerror(errno));
    add_openmp_places(own->allowed);
    return HEDDLE_OK;
}

void hd_topology_close(hd_topology *own) {
    if (own->topology)
        hwloc_topology_destroy(own->topology);
    hwloc_bitmap_free(own->allowed);
}

static heddle_status describe_this_cpu(void) {
    hd_topology own;
    const heddle_status status = hd_topology_open(&own);
    this_cpu.struct_size = sizeof this_cpu;
    if (status == HEDDLE_OK)
        hd_describe_cpu(own.topology, own.allowed, hd_cgroup_quota(""), &this_cpu);
    hd_topology_close(&own);
    HD_TRY(status);
    return hd_find_instructions(getenv("HEDDLE_ISA"), &this_cpu);
}

/* Only a success is remembered: memory or descriptors may be lacking for a moment. */
static heddle_status probe(void) {
    if (probed)
        return HEDDLE_OK;
    hd_lock(HD_LOCK_PROBE);
    const heddle_status status = probed ? HEDDLE_OK : describe_this_cpu();
    probed = status == HEDDLE_OK;
    hd_unlock(HD_LOCK_PROBE);
    return status;
}

heddle_status heddle_cpu_probe(heddle_cpu *cpu) {
    HD_TRY(probe());
    return hd_export_struct("cpu", cpu, &this_cpu);
}

heddle_status hd_import_cpu(const heddle_cpu *theirs, heddle_cpu *cpu) {
    const int64_t largest_cache = INT64_C(1) << 40;
    *cpu = (heddle_cpu)HEDDLE_CPU_INIT;
    if (!theirs)
        return heddle_cpu_probe(cpu);
    HD_TRY(hd_import_struct("cpu", cpu, theirs));
    cpu->name[sizeof cpu->name - 1] = '\0';
    HD_TRY(hd_check_range("cpu.isa", cpu->isa, 0, HD_ISA_COUNT - 1));
    cpu->features = hd_usable_features(cpu);
    HD_TRY(hd_check_range("cpu.threads", cpu->threads, 1, HEDDLE_MAX_THREADS));
    HD_TRY(hd_check_range("cpu.l1.bytes", cpu->l1.bytes, 0, largest_cache));
    HD_TRY(hd_check_range("cpu.l2.bytes", cpu->l2.bytes, 0, largest_cache));
    if (!(cpu->l3.bytes_per_cycle >= 0))
        return HD_FAIL(HEDDLE_INVALID, "cpu.l3.bytes_per_cycle is %g", cpu->l3.bytes_per_cycle);
    return hd_check_range("cpu.l3.bytes", cpu->l3.bytes, 0, largest_cache);
}

heddle_status heddle_set_num_threads(int threads) {
    HD_TRY(hd_check_range("threads", threads, 0, HEDDLE_MAX_THREADS));
    atomic_store(&chosen_threads, threads);
    return HEDDLE_OK;
}

int heddle_get_num_threads(void) {
    const int chosen = atomic_load(&chosen_threads);
    if (chosen)
        return chosen;
    return probe() == HEDDLE_OK ? (int)hd_min(this_cpu.threads, omp_get_max_threads()) : 1;
}
