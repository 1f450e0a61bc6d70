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
};

hd_features hd_features_of(const heddle_cpu *cpu);

#endif
