// The post-ops that read no tensor. All let NaN through.
#pragma once

#include "cuda/vectors.cuh"
#include "heddle/post_ops.h"

HD_DEVICE float held_between(float v, float low, float high) {
    return v < low ? low : v > high ? high : v;
}

HD_DEVICE float sigmoid(float v) {
    return __fdividef(1, 1 + expf(-v));
}

static __device__ __noinline__ float rare_activation(const heddle_post_op &op, float v) {
    switch (op.kind) {
    case HEDDLE_POST_SIGMOID:
        return sigmoid(v);
    case HEDDLE_POST_TANH:
        return tanhf(v);
    case HEDDLE_POST_GELU:
        return v * normcdff(v);
    case HEDDLE_POST_GELU_TANH:
        return v * sigmoid(v * fmaf(v * v, 0.0713548163F, 1.59576912F));
    case HEDDLE_POST_HARDSIGMOID:
        return held_between((v + op.high / 2) / op.high, 0, 1);
    case HEDDLE_POST_ELU:
        return v < 0 ? op.scale * expm1f(v) : v;
    case HEDDLE_POST_SOFTPLUS: {
        const float z = v * op.scale;
        return z > 20 ? v : ((z < 0 ? 0 : z) + log1pf(expf(-fabsf(z)))) / op.scale;
    }
    case HEDDLE_POST_MISH: {
        const float e = expf(v > 20 ? 20 : v), n = fmaf(e, e, e + e);
        return v * __fdividef(n, n + 2);
    }
    case HEDDLE_POST_LINEAR:
        return fmaf(v, op.scale, op.low);
    case HEDDLE_POST_RELU:
    case HEDDLE_POST_CLAMP:
    case HEDDLE_POST_SILU:
    case HEDDLE_POST_HARDSWISH:
    case HEDDLE_POST_SUM:
    case HEDDLE_POST_PRODUCT:
    case HEDDLE_POST_PRELU:
        break; // activate() or its caller has dealt with these
    }
    return v;
}

// The rare ones are a call for each value, which costs a kernel little code and few registers.
template <int N> HD_DEVICE Floats<N> activate(const heddle_post_op &op, Floats<N> values) {
    const float slope = op.slope, low = op.low, high = op.high;
    if (op.kind == HEDDLE_POST_RELU)
        return map_values([&](float v) { return v < 0 ? slope ? slope * v : 0 : v; }, values);
    if (op.kind == HEDDLE_POST_CLAMP)
        return map_values([&](float v) { return held_between(v, low, high); }, values);
    if (op.kind == HEDDLE_POST_SILU)
        return map_values([](float v) { return v * sigmoid(v); }, values);
    if (op.kind == HEDDLE_POST_HARDSWISH)
        return map_values([](float v) { return v * __saturatef((v + 3) * (1.0F / 6)); }, values);
    return map_values([&](float v) { return rare_activation(op, v); }, values);
}
