// What happens to a convolution's sums on their way out: the bias, and then the post-ops.
#pragma once

#include "conv/cuda/parameters.h"
#include "cuda/activations.cuh"

// Kernels take their parameters as this, so that functions can refer to them without a copy.
#define HD_CONV_PARAMETERS const __grid_constant__ hd_gpu_conv

// Calls DEFINE(type, ...) for each type.
#define HD_FOR_CONV_TYPES(DEFINE, ...)                                                             \
    DEFINE(float32, __VA_ARGS__) DEFINE(float16, __VA_ARGS__) DEFINE(bfloat16, __VA_ARGS__)

// Defines the kernel name_T, which calls name<T>().
#define HD_DEFINE_CONV_KERNEL(T, name, registers)                                                  \
    extern "C" __global__ void __maxnreg__(registers) name##_##T(HD_CONV_PARAMETERS p) {           \
        name<T>(p);                                                                                \
    }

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

// Several at once, whose loads are then under way together. offset_of(i) gives the i-th's place.
template <class T, int N, class Offsets>
HD_DEVICE Floats<N> parameters_at(const hd_gpu_conv &p, const void *tensor, Offsets offset_of) {
    Floats<N> values;
    const auto load = [&](auto stored) {
#pragma unroll
        for (int i = 0; i < N; i++)
            values.at[i] =
                static_cast<T>(static_cast<const decltype(stored) *>(tensor)[offset_of(i)]);
    };
    if (sizeof(T) < sizeof(float) && p.layer.float32_parameters)
        load(float());
    else
        load(T());
    return values;
}

// Channels count through all groups.
template <class T> HD_DEVICE float bias_of(const hd_gpu_conv &p, int channel) {
    return p.bias ? parameter_at<T>(p, p.bias, channel) : 0;
}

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
        if (op.kind == HEDDLE_POST_PRELU) {
            const Floats<N> slopes = parameters_at<T, N>(
                p, p.slopes, [&](int i) { return place_of(i).inside ? place_of(i).channel : 0; });
            values = map_values([](float v, float slope) { return v < 0 ? v * slope : v; }, values,
                                slopes);
        } else if (op.kind == HEDDLE_POST_SUM || op.kind == HEDDLE_POST_PRODUCT) {
            Floats<N> addends;
#pragma unroll
            for (int i = 0; i < N; i++)
                addends.at[i] = place_of(i).inside ? value_at<T>(p.addend, place_of(i).offset) : 0;
            const bool sums = op.kind == HEDDLE_POST_SUM;
            values =
                map_values([&](float v, float a) { return sums ? fmaf(a, op.scale, v) : v * a; },
                           values, addends);
        } else {
            values = activate(op, values);
        }
    }
}
