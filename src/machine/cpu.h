/* Finding out about the CPU. */
#ifndef HD_MACHINE_CPU_H
#define HD_MACHINE_CPU_H

#include "heddle/cpu.h"

#include <hwloc.h>

enum {
    HD_ISA_COUNT = HEDDLE_ISA_NEON + 1
};

/* Sets the widest instruction set and the features that are built in, present, and allowed by
 * `cap`: the value of HEDDLE_ISA, or NULL. */
heddle_status hd_find_instructions(const char *cap, heddle_cpu *cpu);

/* The tightest CPU quota on this process's cgroups and their ancestors, in CPUs; 0 if there is
 * none. `root` stands before /proc and /sys, and is "" outside the tests. */
double hd_cgroup_quota(const char *root);

/* This machine, and the CPUs that the process may use. Close it even if opening fails. */
typedef struct {
    hwloc_topology_t topology;
    hwloc_cpuset_t allowed;
} hd_topology;

heddle_status hd_topology_open(hd_topology *own);
void hd_topology_close(hd_topology *own);

/* One of hwloc's infos on the first package or on the whole machine; "" if there is none. */
const char *hd_cpu_info(hwloc_topology_t topology, const char *name);

/* By the CPU's model. `cpu` keeps its own if the topology does not even name an architecture. */
void hd_guess_instructions(hwloc_topology_t topology, heddle_cpu *cpu);

/* Fills in all but the instruction set, for a process that may use the CPUs in `allowed`. */
void hd_describe_cpu(hwloc_topology_t topology, hwloc_const_cpuset_t allowed, double quota,
                     heddle_cpu *cpu);

/* Takes in a caller's description, or this machine's if `theirs` is NULL. */
heddle_status hd_import_cpu(const heddle_cpu *theirs, heddle_cpu *cpu);

#endif
