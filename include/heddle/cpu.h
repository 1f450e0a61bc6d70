/* The description of a CPU. It is plain data: plans are made from it and from nothing else of the
 * machine, so a changed or hand-written one plans for a machine that you do not have. */
#ifndef HEDDLE_CPU_H
#define HEDDLE_CPU_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

typedef enum heddle_isa {
    HEDDLE_ISA_PORTABLE = 0,
    HEDDLE_ISA_AVX2 = 1,   /* with FMA and F16C */
    HEDDLE_ISA_AVX512 = 2, /* F, BW, DQ and VL */
    HEDDLE_ISA_NEON = 3,   /* of 64-bit Arm */
} heddle_isa;

/* What an AVX-512 CPU may have beyond that set, as bits. With any other set they mean nothing. */
typedef enum heddle_cpu_feature {
    HEDDLE_CPU_BF16 = 1,       /* AVX512-BF16 */
    HEDDLE_CPU_QUICK_BF16 = 2, /* ... at twice the rate of float32, as on AMD's cores; else half */
    HEDDLE_CPU_AMX = 4,        /* matrix units for bfloat16 */
} heddle_cpu_feature;

/* One data cache. Where the cores differ, it is the one that gives each core the least. */
typedef struct heddle_cache {
    int64_t bytes; /* 0 if absent or unknown */
    int32_t line_bytes;
    int32_t cores;          /* how many of the usable cores share it */
    double bytes_per_cycle; /* what one core can draw from it, roughly; 0 if unknown */
} heddle_cache;

typedef struct heddle_cpu {
    size_t struct_size;
    char name[64];
    heddle_isa isa;           /* the widest usable one; the HEDDLE_ISA variable caps it */
    int32_t cores;            /* physical cores within the process's affinity */
    int32_t hardware_threads; /* logical CPUs within it */
    int32_t threads;          /* how many are worth running: the cores, capped by the quota */
    double quota;             /* the CPUs' worth of time that the cgroup allows; 0 if unlimited */
    heddle_cache l1, l2, l3;
    uint64_t features; /* of heddle_cpu_feature; HEDDLE_ISA caps them too */
} heddle_cpu;

/* clang-format off */
#define HEDDLE_CPU_INIT \
    {sizeof(heddle_cpu), "", HEDDLE_ISA_PORTABLE, 1, 1, 1, 0, \
     {0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, 0}
/* clang-format on */

/* Describes this machine, as the process found it at Heddle's first use. Fails if HEDDLE_ISA is set
 * to something other than a name of heddle_isa_name() or heddle_cpu_instructions(). */
HEDDLE_API heddle_status heddle_cpu_probe(heddle_cpu *cpu);

/* Records this machine in a file, within the process's affinity, quota and HEDDLE_ISA. The file is
 * hwloc's XML, without the host's name. It appears whole or not at all. */
HEDDLE_API heddle_status heddle_cpu_save(const char *path);

/* Describes another machine, for heddle_plan_options. `source` is the path of a file from
 * heddle_cpu_save() or from hwloc's lstopo, or else a synthetic topology such as
 * "package:2 l3:1(size=32MiB) l2:8(size=1MiB) l1d:1(size=48KiB) core:1 pu:2". For lstopo's files
 * the instruction set is deduced from the CPU's model, and a synthetic one gets this machine's. */
HEDDLE_API heddle_status heddle_cpu_load(const char *source, heddle_cpu *cpu);

/* "portable", "avx2", "avx512" or "neon"; NULL for a value that is no heddle_isa. */
HEDDLE_API const char *heddle_isa_name(heddle_isa isa);

/* The name of the CPU's instruction set; or with features, "avx512_bf16" or "amx". */
HEDDLE_API const char *heddle_cpu_instructions(const heddle_cpu *cpu);

/* Gives a description the instruction set and the features that such a name stands for. */
HEDDLE_API heddle_status heddle_cpu_set_instructions(heddle_cpu *cpu, const char *name);

/* Whether this process can run kernels of `isa`: they are built in, the CPU has the instructions,
 * and HEDDLE_ISA allows them. */
HEDDLE_API bool heddle_isa_available(heddle_isa isa);

/* Measures the float32 multiply-add rate of `threads` threads (0: heddle_get_num_threads()) on the
 * widest available instruction set, in GFLOP/s. Takes about a tenth of a second. */
HEDDLE_API heddle_status heddle_cpu_measure_peak(int threads, double *gflops);

HEDDLE_END_DECLARATIONS

#endif
