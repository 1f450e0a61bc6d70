/* The table of solvers. */
#include "conv/solver.h"

#include "conv/cpu/direct/direct.h"
#include "conv/cpu/gradient/gradient.h"
#include "conv/cpu/lanewise/lanewise.h"
#include "conv/cpu/split/split.h"
#include "conv/cpu/winograd/winograd.h"
#include "conv/reductions/reductions.h"

/* A direct solver adds up each product of a weight and a value as it is. So it is exact on whole
 * numbers, and a weight of zero shuts a finite value out. */
#define DIRECT .error_bound = 1e-6, .exact = true
#define SPLIT .error_bound = 6e-6
#define WINOGRAD(tile) tile, .error_bound = (tile) == 2 ? 6e-7 : (tile) == 4 ? 2.2e-6 : 8e-6

/* The errors of a reduction's terms are independent, so their sum has no larger a relative error
 * than the worst of them. Reductions come last, as they weigh their first estimates against the
 * best candidate so far. The bounds leave out the rounding of a 16-bit result. */
/* clang-format off */
#define REDUCTIONS                                                                                 \
    {"direct-planes", &hd_planes_method, 0, DIRECT},                                               \
    {"direct-stacked", &hd_stacked_method, 0, DIRECT},                                             \
    {"direct-taps", &hd_taps_method, 0, DIRECT},                                                   \
    {"direct-transposing", &hd_transposing_method, 0, DIRECT},                                     \
    {"winograd-planes", &hd_planes_method, WINOGRAD(6)},                                           \
    {"winograd-subimages", &hd_subimages_method, WINOGRAD(6)},                                     \
    {"winograd-pieces", &hd_pieces_method, WINOGRAD(6)},                                           \
    {"winograd-phases", &hd_phases_method, WINOGRAD(6)},                                           \
    {"winograd-transposing", &hd_transposing_method, WINOGRAD(6)},                                 \
    {"split-planes", &hd_planes_method, 0, SPLIT},                                                 \
    {"split-transposing", &hd_transposing_method, 0, SPLIT},                                       \
    {"direct-widening", &hd_widening_method, 0, DIRECT},                                           \
    {"winograd-widening", &hd_widening_method, WINOGRAD(6)},                                       \
    {"split-widening", &hd_widening_method, 0, SPLIT}
/* clang-format on */

static const hd_solver data_solvers[] = {
    {"direct-general", &hd_direct_method, HD_DIRECT_GENERAL, DIRECT},
    {"direct-1x1", &hd_direct_method, HD_DIRECT_1X1, DIRECT},
    {"direct-few-inputs", &hd_direct_method, HD_DIRECT_FEW_INPUTS, DIRECT},
    {"direct-few-outputs", &hd_direct_method, HD_DIRECT_FEW_OUTPUTS, DIRECT},
    {"direct-grouped", &hd_lanewise_method, HD_LANEWISE_GROUPED, DIRECT},
    {"direct-depthwise", &hd_lanewise_method, HD_LANEWISE_DEPTHWISE, DIRECT},
    {"direct-bfloat16", &hd_split_method, 1, DIRECT},
    {"direct-split", &hd_split_method, 3, DIRECT},
    {"split-general", &hd_split_method, 2, SPLIT},
    {"winograd-f2-fused", &hd_winograd_fused_method, WINOGRAD(2)},
    {"winograd-f2-staged", &hd_winograd_staged_method, WINOGRAD(2)},
    {"winograd-f4-fused", &hd_winograd_fused_method, WINOGRAD(4)},
    {"winograd-f4-staged", &hd_winograd_staged_method, WINOGRAD(4)},
    {"winograd-f4-cubic", &hd_winograd_fused_method, HD_CUBES, .error_bound = 5e-6},
    {"winograd-f6-fused", &hd_winograd_fused_method, WINOGRAD(6)},
    {"winograd-f6-staged", &hd_winograd_staged_method, WINOGRAD(6)},
    REDUCTIONS,
};

static const hd_solver gradient_solvers[] = {
    {"direct-general", &hd_direct_gradient_method, 0, DIRECT},
    {"direct-grouped", &hd_lanewise_gradient_method, HD_LANEWISE_GROUPED, DIRECT},
    {"direct-depthwise", &hd_lanewise_gradient_method, HD_LANEWISE_DEPTHWISE, DIRECT},
    {"direct-bfloat16", &hd_split_products_gradient_method, 1, DIRECT},
    {"direct-split", &hd_split_products_gradient_method, 3, DIRECT},
    {"split-general", &hd_split_products_gradient_method, 2, SPLIT},
    {"winograd-f4-fused", &hd_fused_gradient_method, WINOGRAD(4)},
    {"winograd-f4-sliced", &hd_sliced_gradient_method, WINOGRAD(4)},
    {"winograd-f4-staged", &hd_staged_gradient_method, WINOGRAD(4)},
    {"winograd-f4-split", &hd_split_gradient_method, WINOGRAD(4)},
    {"winograd-f6-fused", &hd_fused_gradient_method, WINOGRAD(6)},
    {"winograd-f6-sliced", &hd_sliced_gradient_method, WINOGRAD(6)},
    {"winograd-f6-staged", &hd_staged_gradient_method, WINOGRAD(6)},
    {"winograd-f6-split", &hd_split_gradient_method, WINOGRAD(6)},
    REDUCTIONS,
};

/* For all passes. Each declines those that it lacks. */
static const hd_solver gpu_solvers[] = {
    {"direct-general", &hd_gpu_general_method, 0, DIRECT},
    {"direct-gemm", &hd_gpu_gemm_method, .error_bound = 1e-6},
    {"direct-sliding", &hd_gpu_sliding_method, .error_bound = 1e-6},
    {"direct-banded", &hd_gpu_banded_method, .error_bound = 1e-6},
    {"direct-depthwise-strips", &hd_gpu_strips_method, 0, DIRECT},
    {"direct-depthwise-copied", &hd_gpu_copied_tiles_method, 0, DIRECT},
    {"direct-depthwise-gathered", &hd_gpu_gathered_tiles_method, 0, DIRECT},
};

_Static_assert(HD_COUNT(data_solvers) <= HD_MAX_SOLVERS &&
                   HD_COUNT(gradient_solvers) <= HD_MAX_SOLVERS,
               "a plan must hold all rivals");

hd_solvers hd_conv_solvers(heddle_conv_pass pass) {
    switch (pass) {
    case HEDDLE_CONV_FORWARD:
    case HEDDLE_CONV_BACKWARD_DATA:
        return HD_SOLVERS(data_solvers);
    case HEDDLE_CONV_BACKWARD_WEIGHTS:
        return HD_SOLVERS(gradient_solvers);
    }
    return (hd_solvers){NULL, 0};
}

const char *heddle_conv_algorithm_name(heddle_conv_pass pass, size_t index) {
    const hd_solvers solvers = hd_conv_solvers(pass);
    return index < solvers.count ? solvers.first[index].name : NULL;
}

hd_solvers hd_gpu_conv_solvers(void) {
    return HD_SOLVERS(gpu_solvers);
}

const char *heddle_conv_gpu_algorithm_name(size_t index) {
    return index < HD_COUNT(gpu_solvers) ? gpu_solvers[index].name : NULL;
}
