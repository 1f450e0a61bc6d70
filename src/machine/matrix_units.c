#include "machine/matrix_units.h"

#include <stdatomic.h>

#if defined(HD_EMULATE_AMX)
uint64_t hd_present_features(void) {
    return HEDDLE_CPU_BF16 | HEDDLE_CPU_AMX;
}

/* The twin is slow, so it runs only where a test asks for it. */
uint64_t hd_usual_features(void) {
    return 0;
}

static bool ask_for_amx(void) {
    return true;
}
#elif defined(__x86_64__) && !defined(HD_PORTABLE_ONLY)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of Linux's arch_prctl(), from 5.16 on. */
enum {
    GET_SUPPORTED_STATE = 0x1021,
    REQUEST_STATE = 0x1023,
    TILE_DATA = 18,
};

static bool has_amx(void) {
    const unsigned bf16_and_tiles = 1U << 22 | 1U << 24;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    uint64_t saved = 0;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
           (edx & bf16_and_tiles) == bf16_and_tiles &&
           syscall(SYS_arch_prctl, GET_SUPPORTED_STATE, &saved) == 0 && saved >> TILE_DATA & 1;
}

uint64_t hd_present_features(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx512bf16"))
        return 0;
    return HEDDLE_CPU_BF16 | (__builtin_cpu_is("amd") ? HEDDLE_CPU_QUICK_BF16 : 0) |
           (has_amx() ? HEDDLE_CPU_AMX : 0);
}

uint64_t hd_usual_features(void) {
    return hd_present_features();
}

/* It refuses while any thread has a stack for signals that is too small for the tiles. */
static bool ask_for_amx(void) {
    return syscall(SYS_arch_prctl, REQUEST_STATE, TILE_DATA) == 0;
}
#else
uint64_t hd_present_features(void) {
    return 0;
}

uint64_t hd_usual_features(void) {
    return 0;
}

static bool ask_for_amx(void) {
    return false;
}
#endif

/* The first answer stands, so that equal requests get equal plans. A forked child inherits it
 * together with the permission. */
static bool is_amx_granted(void) {
    static atomic_int answer;
    int unasked = 0;
    if (!answer)
        atomic_compare_exchange_strong(&answer, &unasked, ask_for_amx() ? 1 : -1);
    return answer > 0;
}

static uint64_t own_features(void) {
#ifdef HD_EMULATE_AMX
    return hd_present_features();
#else
    heddle_cpu own = HEDDLE_CPU_INIT;
    return heddle_cpu_probe(&own) == HEDDLE_OK ? own.features : 0;
#endif
}

bool hd_claim_features(uint64_t features) {
    features &= ~(uint64_t)HEDDLE_CPU_QUICK_BF16;
    return !features ||
           (!(features & ~own_features()) && (!(features & HEDDLE_CPU_AMX) || is_amx_granted()));
}

bool hd_is_amx_refused(void) {
    return own_features() & HEDDLE_CPU_AMX && !is_amx_granted();
}
