#include "plan/target.h"

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "base/status.h"
#include "machine/cpu.h"
#include "machine/matrix_units.h"

#include <stdatomic.h>
#include <string.h>

static atomic_bool all_reproducible;
static atomic_int usual_arithmetic;

void heddle_set_reproducible(bool reproducible) {
    atomic_store(&all_reproducible, reproducible);
}

bool heddle_get_reproducible(void) {
    return atomic_load(&all_reproducible);
}

const char *heddle_arithmetic_name(heddle_arithmetic arithmetic) {
    static const char *const names[] = {"auto", "float32", "bfloat16"};
    return (unsigned)arithmetic < HD_COUNT(names) ? names[arithmetic] : NULL;
}

static heddle_status check_arithmetic(heddle_arithmetic arithmetic) {
    return hd_check_range("arithmetic", arithmetic, 0, HEDDLE_ARITHMETIC_BFLOAT16);
}

heddle_status heddle_set_arithmetic(heddle_arithmetic arithmetic) {
    HD_TRY(check_arithmetic(arithmetic));
    atomic_store(&usual_arithmetic, arithmetic);
    return HEDDLE_OK;
}

heddle_arithmetic heddle_get_arithmetic(void) {
    return (heddle_arithmetic)atomic_load(&usual_arithmetic);
}

void hd_target_set_limits(hd_target *target, const heddle_plan_options *options) {
    target->max_workspace_bytes = options->max_workspace_bytes;
    target->max_packed_bytes = options->max_packed_bytes;
    if (options->algorithm && strcmp(options->algorithm, "auto") != 0)
        strncpy(target->algorithm, options->algorithm, sizeof target->algorithm - 1);
}

heddle_status hd_target_from_options(const heddle_plan_options *options, hd_target *target) {
    if (options->gpu)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "options.gpu is set, but this operation is for CPUs only");
    HD_TRY(hd_check_range("threads", options->threads, 0, HEDDLE_MAX_THREADS));
    HD_TRY(check_arithmetic(options->arithmetic));

    memset(target, 0, sizeof *target);
    HD_TRY(hd_import_cpu(options->cpu, &target->cpu));
    target->simd = hd_simd_shape_of(target->cpu.isa);
    target->reproducible = options->reproducible || heddle_get_reproducible();
    target->cold_weights = options->cold_weights;
    target->arithmetic = options->arithmetic ? options->arithmetic : heddle_get_arithmetic();
    hd_target_set_limits(target, options);
    hd_target_set_threads(target, options->threads ? (int)options->threads
                                  : options->cpu   ? target->cpu.threads
                                                   : heddle_get_num_threads());
    return HEDDLE_OK;
}

void hd_settle_features(hd_target *target, bool multiplies_matrices) {
    if (!multiplies_matrices)
        target->arithmetic = HEDDLE_ARITHMETIC_AUTO;
    if (!multiplies_matrices || target->arithmetic == HEDDLE_ARITHMETIC_FLOAT32)
        target->cpu.features = 0;
    if (target->cpu.features & HEDDLE_CPU_AMX && hd_is_amx_refused())
        target->cpu.features &= ~(uint64_t)HEDDLE_CPU_AMX;
}

heddle_status hd_context_for_target(const hd_target *target, const heddle_context *theirs,
                                    heddle_context *context) {
    if (!heddle_isa_available(target->cpu.isa) || !hd_claim_features(target->cpu.features))
        return HD_FAIL(HEDDLE_UNSUPPORTED, "the plan is for %s, which this process cannot run",
                       heddle_cpu_instructions(&target->cpu));
    *context = (heddle_context)HEDDLE_CONTEXT_INIT;
    HD_TRY(hd_import_struct("context", context, theirs));
    hd_default_pool(context, &target->threads);
    return HEDDLE_OK;
}

void hd_target_set_threads(hd_target *target, int threads) {
    target->threads = threads;
    target->l1 = heddle_cache_share(&target->cpu, 1, threads);
    target->l2 = heddle_cache_share(&target->cpu, 2, threads);
    target->l3 = heddle_cache_share(&target->cpu, 3, threads);
    target->shared_l3 = heddle_cache_share(&target->cpu, 3, 1);
}

int64_t hd_packed_cap(const hd_target *target) {
    return target->max_packed_bytes < HD_HUGE ? (int64_t)target->max_packed_bytes : HD_HUGE;
}

heddle_status hd_refuse_packed_cap(const hd_target *target, int64_t least) {
    return HD_FAIL(HEDDLE_UNSUPPORTED,
                   "max_packed_bytes is %zu, but the least that will do is %" PRId64 " bytes",
                   target->max_packed_bytes, least);
}

bool hd_target_allows(const hd_target *target, const char *name) {
    const size_t length = strlen(target->algorithm);
    return length == 0 || (strncmp(name, target->algorithm, length) == 0 &&
                           (name[length] == '\0' || name[length] == '-'));
}
