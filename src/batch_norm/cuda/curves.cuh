// Post-ops in a norm's sweeps. A *curve* has forward(v), and back(v, dy), which is dy times the
// derivative at v.
#pragma once

#include "cuda/activations.cuh"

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
static __device__ __noinline__ float rare_slope(heddle_post_op_kind kind, float v) {
    if (kind == HEDDLE_POST_GELU) {
        const float share = fmaf(erff(v * 0.707106781F), 0.5F, 0.5F);
        return fmaf(v * 0.398942280F, __expf(v * v * -0.5F), share);
    }
    if (kind == HEDDLE_POST_GELU_TANH) {
        const float linear = 1.59576912F, cubic = 0.0713548163F;
        v = held_between(v, -11, 11);
        return gated_slope(v * (linear + cubic * v * v), v * (linear + 3 * cubic * v * v));
    }
    return kind == HEDDLE_POST_TANH ? 4 * sigmoid_slope(v + v) : sigmoid_slope(v);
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

// For at least one post-op.
struct AnyCurve {
    const heddle_post_op *ops;
    int count;

    HD_DEVICE bool is_silu() const {
        return count == 1 && ops->kind == HEDDLE_POST_SILU;
    }

    template <class Values> HD_DEVICE Values forward(Values values) const {
        if (is_silu())
            return SiluCurve().forward(values);
#pragma unroll 1
        for (int i = 0; i < count; i++)
            values = activate(ops[i], values);
        return values;
    }

    template <class Values> HD_DEVICE Values back(Values values, Values dy) const {
        const heddle_post_op &op = *ops;
        const auto each = [&](auto function) { return map_values(function, values, dy); };
        if (is_silu())
            return SiluCurve().back(values, dy);
        if (op.kind == HEDDLE_POST_CLAMP)
            return each([&](float v, float g) { return v <= op.low || v >= op.high ? 0 : g; });
        if (op.kind == HEDDLE_POST_RELU)
            return each([&](float v, float g) { return v <= 0 ? op.slope ? g * op.slope : 0 : g; });
        return each([&](float v, float g) { return g * rare_slope(op.kind, v); });
    }
};
