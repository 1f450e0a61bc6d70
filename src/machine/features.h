/* What a kernel may need of a CPU, as bits. An instruction set has those of the ones it includes.
 */
#ifndef HD_MACHINE_FEATURES_H
#define HD_MACHINE_FEATURES_H

#include "heddle/cpu.h"

typedef unsigned hd_features;

enum {
    HD_HAS_AVX2 = 1 << 0,   /* with FMA and F16C */
    HD_HAS_AVX512 = 1 << 1, /* F, BW, DQ and VL */
    HD_HAS_NEON = 1 << 2,
    HD_HAS_BF16 = 1 << 3, /* this and the next two are those of heddle_cpu_feature */
    HD_HAS_QUICK_BF16 = 1 << 4,
    HD_HAS_AMX = 1 << 5,
};

/* Those of a description's own `features` that mean something beside the rest of it. */
uint64_t hd_usable_features(const heddle_cpu *cpu);

hd_features hd_features_of(const heddle_cpu *cpu);

#endif
