/* Which instruction sets this process can run. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/cpu.h"
#include "machine/features.h"
#include "machine/matrix_units.h"

#include <strings.h>

const char *heddle_isa_name(heddle_isa isa) {
    static const char *const names[HD_ISA_COUNT] = {"portable", "avx2", "avx512", "neon"};
    return (unsigned)isa < HD_ISA_COUNT ? names[isa] : NULL;
}

uint64_t hd_usable_features(const heddle_cpu *cpu) {
    return cpu->isa == HEDDLE_ISA_AVX512 && cpu->features & HEDDLE_CPU_BF16
               ? cpu->features & (HEDDLE_CPU_BF16 | HEDDLE_CPU_QUICK_BF16 | HEDDLE_CPU_AMX)
               : 0;
}

const char *heddle_cpu_instructions(const heddle_cpu *cpu) {
    if (!cpu)
        return NULL;
    const uint64_t features = cpu->struct_size >= sizeof *cpu ? hd_usable_features(cpu) : 0;
    return features & HEDDLE_CPU_AMX ? "amx" : features ? "avx512_bf16" : heddle_isa_name(cpu->isa);
}

/* `what` is the name's origin, for the message. The CPU keeps its rate of AVX512-BF16. */
static heddle_status read_instructions(const char *what, const char *name, heddle_cpu *cpu) {
    static const uint64_t steps[] = {0, HEDDLE_CPU_BF16, HEDDLE_CPU_BF16 | HEDDLE_CPU_AMX};
    heddle_cpu named = *cpu;
    for (named.isa = HEDDLE_ISA_PORTABLE; heddle_isa_name(named.isa); named.isa++) {
        for (size_t i = 0; i < HD_COUNT(steps); i++) {
            named.features = steps[i] ? steps[i] | (cpu->features & HEDDLE_CPU_QUICK_BF16) : 0;
            if (strcasecmp(name, heddle_cpu_instructions(&named)) == 0) {
                *cpu = named;
                return HEDDLE_OK;
            }
        }
    }
    return HD_FAIL(HEDDLE_INVALID,
                   "%s is \"%.40s\", but must be portable, avx2, avx512, avx512_bf16, amx or neon",
                   what, name);
}

heddle_status heddle_cpu_set_instructions(heddle_cpu *cpu, const char *name) {
    HD_REQUIRE(cpu);
    HD_REQUIRE(name);
    heddle_cpu own = HEDDLE_CPU_INIT;
    HD_TRY(hd_import_struct("cpu", &own, cpu));
    HD_TRY(read_instructions("isa", name, &own));
    return hd_export_struct("cpu", cpu, &own);
}

hd_features hd_features_of(const heddle_cpu *cpu) {
    _Static_assert(HD_HAS_AMX == HEDDLE_CPU_AMX * HD_HAS_BF16, "they are in the same order");
    switch (cpu->isa) {
    case HEDDLE_ISA_AVX512:
        return HD_HAS_AVX512 | HD_HAS_AVX2 | (hd_features)hd_usable_features(cpu) * HD_HAS_BF16;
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

heddle_status hd_find_instructions(const char *cap, heddle_cpu *cpu) {
    cpu->isa = widest_present();
    cpu->features = hd_usual_features();
    if (cap && *cap) {
        heddle_cpu named = HEDDLE_CPU_INIT;
        named.features = hd_present_features();
        HD_TRY(read_instructions("HEDDLE_ISA", cap, &named));
        cpu->isa = common_to(named.isa, cpu->isa);
        cpu->features = named.features & hd_present_features();
    }
    cpu->features = hd_usable_features(cpu);
    return HEDDLE_OK;
}

bool heddle_isa_available(heddle_isa isa) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    return heddle_cpu_probe(&cpu) == HEDDLE_OK && heddle_isa_name(isa) &&
           common_to(isa, cpu.isa) == isa;
}
