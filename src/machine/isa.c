/* Which instruction sets this process can run. */
#include "base/status.h"
#include "machine/cpu.h"

#include <strings.h>

const char *heddle_isa_name(heddle_isa isa) {
    static const char *const names[HD_ISA_COUNT] = {"portable", "avx2", "avx512", "neon"};
    return (unsigned)isa < HD_ISA_COUNT ? names[isa] : NULL;
}

static heddle_isa widest_present(void) {
#if defined(__x86_64__) && !defined(HD_PORTABLE_ONLY)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return HEDDLE_ISA_PORTABLE;
#ifndef HD_EMULATE_AVX512
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return HEDDLE_ISA_AVX2;
#endif
    return HEDDLE_ISA_AVX512;
#elif defined(__aarch64__) && !defined(HD_PORTABLE_ONLY)
    return HEDDLE_ISA_NEON;
#else
    return HEDDLE_ISA_PORTABLE;
#endif
}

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
