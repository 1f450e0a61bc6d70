/* This machine's description, probed once, and the thread count that follows from it. */
#include "machine/cpu.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "heddle/run.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    heddle_cpu cpu;
    heddle_status status;
    char message[HD_MESSAGE_BYTES];
} probed = {.cpu = HEDDLE_CPU_INIT};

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

heddle_status hd_topology_open(hd_topology *own) {
    *own = (hd_topology){.allowed = hwloc_bitmap_alloc()};
    if (!own->allowed || hwloc_topology_init(&own->topology) != 0 ||
        hwloc_topology_load(own->topology) != 0 ||
        hwloc_get_cpubind(own->topology, own->allowed, HWLOC_CPUBIND_PROCESS) != 0)
        return HD_FAIL(HEDDLE_SYSTEM_ERROR, "hwloc cannot describe this machine: %s",
                       strerror(errno));
    add_openmp_places(own->allowed);
    return HEDDLE_OK;
}

void hd_topology_close(hd_topology *own) {
    if (own->topology)
        hwloc_topology_destroy(own->topology);
    hwloc_bitmap_free(own->allowed);
}

static void probe(void) {
    hd_topology own;
    probed.status = hd_topology_open(&own);
    if (probed.status == HEDDLE_OK)
        hd_describe_cpu(own.topology, own.allowed, hd_cgroup_quota(""), &probed.cpu);
    hd_topology_close(&own);
    if (probed.status == HEDDLE_OK)
        probed.status = hd_widest_isa(getenv("HEDDLE_ISA"), &probed.cpu.isa);
    snprintf(probed.message, sizeof probed.message, "%s", heddle_error_message());
}

static const heddle_cpu *this_cpu(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe);
    return &probed.cpu;
}

heddle_status heddle_cpu_probe(heddle_cpu *cpu) {
    const heddle_cpu *found = this_cpu();
    if (probed.status != HEDDLE_OK)
        return HD_FAIL(probed.status, "%s", probed.message);
    return hd_export_struct("cpu", cpu, found);
}

heddle_status hd_import_cpu(const heddle_cpu *theirs, heddle_cpu *cpu) {
    const int64_t largest_cache = INT64_C(1) << 40;
    *cpu = (heddle_cpu)HEDDLE_CPU_INIT;
    if (!theirs)
        return heddle_cpu_probe(cpu);
    HD_TRY(hd_import_struct("cpu", cpu, theirs));
    cpu->name[sizeof cpu->name - 1] = '\0';
    HD_TRY(hd_check_range("cpu.isa", cpu->isa, 0, HD_ISA_COUNT - 1));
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
    return chosen ? chosen : (int)hd_min(this_cpu()->threads, omp_get_max_threads());
}
