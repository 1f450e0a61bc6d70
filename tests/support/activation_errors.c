#include "support/activation_errors.h"

#include "base/arithmetic.h"
#include "check/reference/post_ops.h"
#include "epilogue/activate.h"
#include "epilogue/post_ops.h"
#include "machine/cpu.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK = 4096
};

typedef struct {
    heddle_post_op_kind kind;
    bool of_input; /* the units are those of v, not of the result */
    double ulps;
} bound;

static const bound bounds[] = {
    {HEDDLE_POST_SILU, false, 5},        {HEDDLE_POST_SIGMOID, false, 5},
    {HEDDLE_POST_TANH, false, 3},        {HEDDLE_POST_GELU, true, 3},
    {HEDDLE_POST_GELU_TANH, true, 3},    {HEDDLE_POST_HARDSWISH, false, 3},
    {HEDDLE_POST_HARDSIGMOID, false, 2}, {HEDDLE_POST_ELU, false, 2},
    {HEDDLE_POST_SOFTPLUS, false, 3},    {HEDDLE_POST_MISH, false, 5},
};

static double unit_of(double value) {
    const float size = fabsf((float)value);
    return size - nextafterf(size, -1);
}

/* Results that are tiny may be flushed to zero. */
static double ulps_apart(float actual, double expected, double unit) {
    if (isnan(actual) || !isfinite(expected))
        return actual == expected || (isnan(actual) && isnan(expected)) ? 0 : INFINITY;
    const double error = fabs(actual - expected);
    return error < 1e-36 && fabs(expected) < 1e-36 ? 0 : error / unit;
}

static void measure_block(const bound *b, int64_t first, int64_t stride, double *worst) {
    const heddle_post_op op = hd_default_post_op(b->kind);
    float x[BLOCK], y[BLOCK];
    double expected[BLOCK], units[BLOCK];
    for (int64_t i = 0; i < BLOCK; i++) {
        const uint32_t bits = (uint32_t)(first + i * stride);
        memcpy(&x[i], &bits, sizeof bits);
        expected[i] = reference_post_ops(&op, 1, x[i], 0, 0).value;
        units[i] = unit_of(b->of_input ? x[i] : expected[i]);
    }
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        HD_KERNELS_FOR(hd_activation, isa)->activate(&op, x, y, BLOCK);
        for (int64_t i = 0; i < BLOCK; i++) {
            const double error = ulps_apart(y[i], expected[i], units[i]);
            worst[isa] = error <= worst[isa] ? worst[isa] : isnan(error) ? INFINITY : error;
        }
    }
}

void check_activation_errors(int64_t stride) {
    bool kept = true;
    for (const bound *b = bounds; b < bounds + HD_COUNT(bounds); b++) {
        double worst[HD_ISA_COUNT] = {0};
#pragma omp parallel for schedule(dynamic) reduction(max : worst)
        for (int64_t first = 0; first <= UINT32_MAX; first += BLOCK * stride)
            measure_block(b, first, stride, worst);
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            print_message("%s on %s: %.2f ulps of %g allowed\n",
                          heddle_post_op_describe(b->kind)->name, heddle_isa_name(isa), worst[isa],
                          b->ulps);
            kept &= worst[isa] <= b->ulps;
        }
    }
    assert_true(kept);
}
