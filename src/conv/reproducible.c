#include "conv/reproducible.h"

#include "conv/cpu/winograd/winograd.h"
#include "conv/reductions/reductions.h"

/* Middling values, so that the standard choice is a fair one on either side of them. The gradient's
 * blocking must have tasks enough for a large machine. */
enum {
    STANDARD_BATCH = 4,
    STANDARD_THREADS = 4,
    STANDARD_GRADIENT_THREADS = 16,
};

void hd_conv_standardize(hd_conv *conv, hd_target *target) {
    const bool gradient = conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    const int threads = gradient ? STANDARD_GRADIENT_THREADS : STANDARD_THREADS;
    const hd_core_caches core = hd_standard_caches(target->simd);
    const heddle_cpu own = target->cpu;
    target->cpu = (heddle_cpu)HEDDLE_CPU_INIT;
    target->cpu.isa = own.isa;
    target->cpu.features = own.features;
    target->cpu.cores = threads;
    target->cpu.l1.bytes = core.l1;
    target->cpu.l2.bytes = core.l2;
    target->cpu.l3 = (heddle_cache){
        .bytes = threads * (INT64_C(8) << 20), .cores = threads, .bytes_per_cycle = 8};
    target->cold_weights = false;
    target->max_workspace_bytes = SIZE_MAX;
    hd_target_set_threads(target, threads);
    if (gradient)
        return;
    conv->batch = STANDARD_BATCH;
    conv->packed_weights = true;
}

static bool is_winograd(const hd_solver *solver) {
    return solver->method == &hd_winograd_fused_method ||
           solver->method == &hd_winograd_staged_method;
}

static bool sum_alike(const hd_solver *a, const hd_solver *b) {
    return a == b || (is_winograd(a) && is_winograd(b) && a->variant == b->variant);
}

const char *hd_conv_propose_like(const hd_conv_search *search) {
    const hd_conv_candidate *standard = search->standard;
    if (!sum_alike(search->solver, standard->solver))
        return "would round differently from the algorithm that reproducible plans take";
    if (search->conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS || hd_is_reduction(search->solver))
        return hd_conv_method_of(search->solver)->propose(search);

    hd_conv_candidate candidate = *standard;
    const int threads = search->target->threads;
    if (threads < standard->workers || standard->workers == STANDARD_GRADIENT_THREADS)
        candidate.workers = threads;
    candidate.cycles *= (double)standard->workers / candidate.workers;
    hd_conv_offer(search, &candidate);
    return NULL;
}
