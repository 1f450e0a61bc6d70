/* What planners and dispatchers know of each instruction set without compiling for it. */
#ifndef HD_SIMD_SHAPE_H
#define HD_SIMD_SHAPE_H

#include "heddle/cpu.h"

enum {
    HD_PORTABLE_LANES = 4,
    HD_PORTABLE_REGISTERS = 16,
    HD_AVX2_LANES = 8,
    HD_AVX2_REGISTERS = 16,
    HD_AVX512_LANES = 16,
    HD_AVX512_REGISTERS = 32,
    HD_NEON_LANES = 4,
    HD_NEON_REGISTERS = 32,
};

typedef struct {
    int lanes; /* floats per vector */
    int registers;
} hd_simd_shape;

static inline hd_simd_shape hd_simd_shape_of(heddle_isa isa) {
    static const hd_simd_shape shapes[] = {
        [HEDDLE_ISA_PORTABLE] = {HD_PORTABLE_LANES, HD_PORTABLE_REGISTERS},
        [HEDDLE_ISA_AVX2] = {HD_AVX2_LANES, HD_AVX2_REGISTERS},
        [HEDDLE_ISA_AVX512] = {HD_AVX512_LANES, HD_AVX512_REGISTERS},
        [HEDDLE_ISA_NEON] = {HD_NEON_LANES, HD_NEON_REGISTERS},
    };
    return shapes[isa];
}

/* A kernel file exports one table, named by HD_KERNEL(name). The first macro declares its builds;
 * the second points to the one for an instruction set that heddle_isa_available() accepts, and
 * is a constant if that is. */
#define HD_DECLARE_KERNELS(type, name)                                                             \
    extern const type name##_portable, name##_avx2, name##_avx512, name##_neon

#if defined(__x86_64__) && !defined(HD_PORTABLE_ONLY)
#define HD_KERNELS_FOR(name, isa)                                                                  \
    ((isa) == HEDDLE_ISA_AVX512 ? &name##_avx512                                                   \
     : (isa) == HEDDLE_ISA_AVX2 ? &name##_avx2                                                     \
                                : &name##_portable)
#elif defined(__aarch64__) && !defined(HD_PORTABLE_ONLY)
#define HD_KERNELS_FOR(name, isa) ((isa) == HEDDLE_ISA_NEON ? &name##_neon : &name##_portable)
#else
#define HD_KERNELS_FOR(name, isa) (&name##_portable + 0 * (isa))
#endif

#endif
