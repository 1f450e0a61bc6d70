// What happens to a convolution's sums on their way out: the bias, and then the post-ops.
#pragma once

#include "conv/cuda/parameters.h"
#include "cuda/vectors.cuh"

// Kernels take their parameters as this, so that functions can refer to them without a copy.
#define HD_CONV_PARAMETERS const __grid_constant__ hd_gpu_conv

// Calls DEFINE(type, ...) for each type.
#define HD_FOR_CONV_TYPES(DEFINE, ...)                                                             \
    DEFINE(float32, __VA_ARGS__) DEFINE(float16, __VA_ARGS__) DEFINE(bfloat16, __VA_ARGS__)

template <class T> HD_DEVICE float value_at(const void *tensor, int64_t offset) {
    return static_cast<float>(static_cast<const T *>(tensor)[offset]);
}

// Of the weights, the bias or the slopes. Those of float32 are rounded to the layer's type.
template <class T>
HD_DEVICE float parameter_at(const hd_gpu_conv &p, const void *tensor, int64_t offset) {
    if (sizeof(T) < sizeof(float) && p.layer.float32_parameters)
        return static_cast<float>(static_cast<T>(value_at<float>(tensor, offset)));
    return value_at<T>(tensor, offset);
}

// Channels count through all groups.
template <class T> HD_DEVICE float bias_of(const hd_gpu_conv &p, int channel) {
    return p.bias ? parameter_at<T>(p, p.bias, channel) : 0;
}

// ---- Activations, which all let NaN through ----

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
        break; // the callers below have dealt with these
    }
    return v;
}

// A call, so that a kernel without post-ops pays for them with little code and few registers.
template <int N>
__device__ __noinline__ Floats<N> activate(const heddle_post_op &op, Floats<N> values) {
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

// ---- All post-ops ----

// Where a value will be stored. For one that will not be, `inside` is false.
struct Place {
    int64_t offset;
    int channel;
    bool inside;
};

// For values that have their bias. place_of(i) gives the Place of the i-th. The addend may be the
// destination, so the thread that calls this must be the one to store the values, or meet it first.
template <class T, int N, class Places>
HD_DEVICE void apply_post_ops(const hd_gpu_conv &p, Floats<N> &values, Places place_of) {
#pragma unroll 1
    for (int index = 0; index < p.post_op_count; index++) {
        const heddle_post_op &op = p.post_ops[index];
        const bool sloped = op.kind == HEDDLE_POST_PRELU;
        if (!sloped && op.kind != HEDDLE_POST_SUM && op.kind != HEDDLE_POST_PRODUCT) {
            values = activate(op, values);
            continue;
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            const Place place = place_of(i);
            const float v = values.at[i];
            const float other = !place.inside ? 0
                                : sloped      ? parameter_at<T>(p, p.slopes, place.channel)
                                              : value_at<T>(p.addend, place.offset);
            values.at[i] = op.kind == HEDDLE_POST_SUM ? fmaf(other, op.scale, v)
                           : sloped && !(v < 0)       ? v
                                                      : v * other;
        }
    }
}
