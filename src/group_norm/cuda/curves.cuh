// Post-ops in a sweep: forward(v), and back(v, dy), which is dy times the derivative at v. The two
// commonest cases have loops of their own.
#pragma once

#include "cuda/activations.cuh"
#include "heddle/group_norm.h"

// In four instructions. The exponent's rounding costs it |v| / 2 units in the last place.
HD_DEVICE float quick_sigmoid(float v) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(v * -1.44269504F));
    return reciprocal(1 + power);
}

// The derivative of v * sigmoid(u), where `rate` is v times that of u.
HD_DEVICE float gated_slope(float u, float rate) {
    const float gate = quick_sigmoid(u);
    return gate * fmaf(rate, 1 - gate, 1);
}

HD_DEVICE float sigmoid_slope(float v) {
    const float small = quick_sigmoid(-fabsf(v));
    return small * (1 - small);
}

// As epilogue/kernels/derivative.c has them.
template <int N>
__device__ __noinline__ Floats<N> derive(heddle_post_op op, Floats<N> inputs, Floats<N> dy) {
    const auto each = [&](auto function) { return map_values(function, inputs, dy); };
    if (op.kind == HEDDLE_POST_RELU)
        return each([&](float v, float g) { return v <= 0 ? op.slope ? g * op.slope : 0 : g; });
    if (op.kind == HEDDLE_POST_CLAMP)
        return each([&](float v, float g) { return v <= op.low || v >= op.high ? 0 : g; });
    if (op.kind == HEDDLE_POST_GELU)
        return each([](float v, float g) {
            const float share = fmaf(erff(v * 0.707106781F), 0.5F, 0.5F);
            return g * fmaf(v * 0.398942280F, __expf(v * v * -0.5F), share);
        });
    if (op.kind == HEDDLE_POST_GELU_TANH)
        return each([](float v, float g) {
            const float linear = 1.59576912F, cubic = 0.0713548163F;
            v = held_between(v, -11, 11);
            return g * gated_slope(v * (linear + cubic * v * v), v * (linear + 3 * cubic * v * v));
        });
    const float scale = op.kind == HEDDLE_POST_TANH ? 2 : 1;
    return each([&](float v, float g) { return g * scale * scale * sigmoid_slope(scale * v); });
}

struct NoCurve {
    template <class Values> HD_DEVICE Values forward(Values v) const {
        return v;
    }
    template <class Values> HD_DEVICE Values back(Values, Values dy) const {
        return dy;
    }
};

struct SiluCurve {
    template <class Values> HD_DEVICE Values forward(Values values) const {
        return map_values([](float v) { return v * quick_sigmoid(v); }, values);
    }
    template <class Values> HD_DEVICE Values back(Values values, Values dy) const {
        return map_values([](float v, float g) { return g * gated_slope(v, v); }, values, dy);
    }
};

struct AnyCurve {
    const heddle_group_norm_problem &problem;

    template <class Values> HD_DEVICE Values forward(Values values) const {
#pragma unroll 1
        for (int i = 0; i < problem.post_op_count; i++)
            values = activate(problem.post_ops[i], values);
        return values;
    }
    template <class Values> HD_DEVICE Values back(Values values, Values dy) const {
        return derive(problem.post_ops[0], values, dy);
    }
};

template <class Sweep> HD_DEVICE void with_curve(const heddle_group_norm_problem &p, Sweep sweep) {
    if (p.post_op_count == 1 && p.post_ops[0].kind == HEDDLE_POST_SILU)
        sweep(SiluCurve());
    else if (p.post_op_count)
        sweep(AnyCurve{p});
    else
        sweep(NoCurve());
}
