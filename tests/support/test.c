#include "support/test.h"

#include "machine/matrix_units.h"

#include <stdlib.h>
#include <string.h>

void check_status(heddle_status actual, heddle_status expected, const char *words, const char *file,
                  int line) {
    const char *message = actual == HEDDLE_OK ? "" : heddle_error_message();
    if (actual == expected && strstr(message, words))
        return;
    print_error("got status %d \"%s\", expected %d \"%s\"\n", actual, message, expected, words);
    _fail(file, line);
    __builtin_unreachable();
}

bool is_emulated(void) {
    return getenv("HEDDLE_TEST_EMULATED") != NULL;
}

int thinning(void) {
#ifdef HD_SANITIZE
    return 3;
#else
    return is_emulated() ? 9 : 1;
#endif
}

heddle_isa first_isa(void) {
    const heddle_isa first = is_emulated() ? next_isa(HEDDLE_ISA_PORTABLE) : HEDDLE_ISA_PORTABLE;
    assert_non_null(heddle_isa_name(first));
    return first;
}

heddle_isa next_isa(heddle_isa isa) {
    do
        isa++;
    while (heddle_isa_name(isa) && !heddle_isa_available(isa));
    return isa;
}

heddle_cpu cpu_with(heddle_isa isa) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    cpu.isa = isa;
    cpu.features = hd_claim_features(hd_present_features()) ? hd_present_features() : cpu.features;
    return cpu;
}

bool has_amx(void) {
    return cpu_with(HEDDLE_ISA_AVX512).features & HEDDLE_CPU_AMX;
}

bool needs_matrix_units(const char *algorithm) {
    return strncmp(algorithm, "split", 5) == 0 || strcmp(algorithm, "direct-split") == 0 ||
           strcmp(algorithm, "direct-bfloat16") == 0;
}

void last_job_first(void *pool, int count, heddle_job *job, void *argument) {
    (void)pool;
    while (count--)
        job(argument, count);
}

/* LLVM's OpenMP loses some memory whenever a team grows. A program may give a list of its own. */
__attribute__((weak)) const char *foreign_leaks = "leak:libomp.so";

const char *__lsan_default_suppressions(void) { /* NOLINT */
    return foreign_leaks;
}
