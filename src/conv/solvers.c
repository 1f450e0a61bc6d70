/* The table of solvers. */
#include "conv/solver.h"

#include "base/memory.h"
#include "conv/direct.h"
#include "conv/gradient.h"
#include "conv/lanewise.h"
#include "conv/winograd.h"

static const hd_conv_solver data_solvers[] = {
    {"direct-general", &hd_direct_method, HD_DIRECT_GENERAL},
    {"direct-1x1", &hd_direct_method, HD_DIRECT_1X1},
    {"direct-few-inputs", &hd_direct_method, HD_DIRECT_FEW_INPUTS},
    {"direct-few-outputs", &hd_direct_method, HD_DIRECT_FEW_OUTPUTS},
    {"direct-grouped", &hd_lanewise_method, HD_LANEWISE_GROUPED},
    {"direct-depthwise", &hd_lanewise_method, HD_LANEWISE_DEPTHWISE},
    {"winograd-f2-fused", &hd_winograd_fused_method, 2},
    {"winograd-f2-staged", &hd_winograd_staged_method, 2},
    {"winograd-f4-fused", &hd_winograd_fused_method, 4},
    {"winograd-f4-staged", &hd_winograd_staged_method, 4},
    {"winograd-f6-fused", &hd_winograd_fused_method, 6},
    {"winograd-f6-staged", &hd_winograd_staged_method, 6},
};

static const hd_conv_solver gradient_solvers[] = {
    {"direct-general", &hd_direct_gradient_method, 0},
    {"direct-grouped", &hd_lanewise_gradient_method, HD_LANEWISE_GROUPED},
    {"direct-depthwise", &hd_lanewise_gradient_method, HD_LANEWISE_DEPTHWISE},
    {"winograd-f4-fused", &hd_fused_gradient_method, 4},
    {"winograd-f4-sliced", &hd_sliced_gradient_method, 4},
    {"winograd-f4-staged", &hd_staged_gradient_method, 4},
    {"winograd-f4-split", &hd_split_gradient_method, 4},
    {"winograd-f6-fused", &hd_fused_gradient_method, 6},
    {"winograd-f6-sliced", &hd_sliced_gradient_method, 6},
    {"winograd-f6-staged", &hd_staged_gradient_method, 6},
    {"winograd-f6-split", &hd_split_gradient_method, 6},
};

_Static_assert(HD_COUNT(data_solvers) <= HD_CONV_MAX_SOLVERS &&
                   HD_COUNT(gradient_solvers) <= HD_CONV_MAX_SOLVERS,
               "a plan must hold all rivals");

const hd_conv_solver *hd_conv_solver_at(heddle_conv_pass pass, size_t index) {
    if (pass == HEDDLE_CONV_FORWARD || pass == HEDDLE_CONV_BACKWARD_DATA)
        return index < HD_COUNT(data_solvers) ? &data_solvers[index] : NULL;
    if (pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return index < HD_COUNT(gradient_solvers) ? &gradient_solvers[index] : NULL;
    return NULL;
}

const char *heddle_conv_algorithm_name(heddle_conv_pass pass, size_t index) {
    const hd_conv_solver *solver = hd_conv_solver_at(pass, index);
    return solver ? solver->name : NULL;
}

void hd_conv_offer(const hd_conv_search *search, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    int64_t bytes = candidate->shared_bytes;
    hd_reserve(&bytes, candidate->workers, candidate->worker_bytes);
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && !conv->packed_weights) {
        hd_reserve(&bytes, hd_packed_floats(conv, search->target->simd, candidate->packing),
                   sizeof(float));
        candidate->cycles += hd_packing_cycles(conv, search->target, candidate->packing);
    }
    candidate->solver = search->solver;
    candidate->workspace_bytes = (int64_t)hd_workspace_bytes(bytes);
    search->visit(search->visitor, candidate);
}
