/* Which instruction sets this process can run. */
#include "base/status.h"
#include "machine/cpu.h"
#include "machine/features.h"

#include <strings.h>

const char *heddle_isa_name(heddle_isa isa) {
    static const char *const names[HD_ISA_COUNT] = {"portable", "avx2", "avx512", "neon"};
    return (unsigned)isa < HD_ISA_COUNT ? names[isa] : NULL;
}

hd_features hd_features_of(const heddle_cpu *cpu) {
    switch (cpu->isa) {
    case HEDDLE_ISA_AVX512:
        return HD_HAS_AVX512 | HD_HAS_AVX2;
    case HEDDLE_ISA_AVX2:
        return HD_HAS_AVX2;
    case HEDDLE_ISA_NEON:
        return HD_HAS_NEON;
    case HEDDLE_ISA_PORTABLE:
        break;
    }
    return 0;
}

#if defined(__x86_64__) && !defined(HD_PORTABLE_ONLY)
#include <cpuid.h>

/* All that the kernels' flags in src/CMakeLists.txt let the compiler use, as a hypervisor can hide
 * any one feature. The built-in also asks whether the system saves the registers, but in Clang 14
 * it does not know F16C. */
static bool has_avx2(void) {
    const unsigned needed = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                            bit_XSAVE | bit_AVX | bit_FMA | bit_F16C;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & needed) == needed &&
           __builtin_cpu_supports("avx2");
}

static bool has_avx512(void) {
#ifdef HD_EMULATE_AVX512
    return true;
#else
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
}

static heddle_isa widest_present(void) {
    __builtin_cpu_init(); /* a caller's constructor may run before the one that does this */
    return !has_avx2() ? HEDDLE_ISA_PORTABLE : has_avx512() ? HEDDLE_ISA_AVX512 : HEDDLE_ISA_AVX2;
}
#elif defined(__aarch64__) && !defined(HD_PORTABLE_ONLY)
static heddle_isa widest_present(void) {
    return HEDDLE_ISA_NEON;
}
#else
static heddle_isa widest_present(void) {
    return HEDDLE_ISA_PORTABLE;
}
#endif

/* The widest set that a CPU with `a` and a CPU with `b` both have. */
static heddle_isa common_to(heddle_isa a, heddle_isa b) {
    if ((a == HEDDLE_ISA_NEON) != (b == HEDDLE_ISA_NEON))
        return HEDDLE_ISA_PORTABLE;
    return a < b ? a : b;
}

heddle_status hd_widest_isa(const char *cap, heddle_isa *isa) {
    *isa = widest_present();
    if (!cap || !*cap)
        return HEDDLE_OK;
    for (heddle_isa named = HEDDLE_ISA_PORTABLE; heddle_isa_name(named); named++) {
        if (strcasecmp(cap, heddle_isa_name(named)) == 0) {
            *isa = common_to(named, *isa);
            return HEDDLE_OK;
        }
    }
    return HD_FAIL(HEDDLE_INVALID,
                   "HEDDLE_ISA is \"%.40s\", but must be portable, avx2, avx512 or neon", cap);
}

bool heddle_isa_available(heddle_isa isa) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    return heddle_cpu_probe(&cpu) == HEDDLE_OK && heddle_isa_name(isa) &&
           common_to(isa, cpu.isa) == isa;
}
