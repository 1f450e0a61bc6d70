// Products on tensor cores, in each precision. A warp makes a Factor of the words that it has
// loaded, and uses that for as many products as it can.
//
// Lane 4g + t holds these words of 16 rows of `a`, and of 8 columns of `b`, and these sums:
//
//   a    word t of rows g and g + 8, and then word t + 4 of both
//   b    words t and t + 4 of column g
//   c    columns 2t and 2t + 1 of row g, and then of row g + 8
#pragma once

#include "conv/cuda/tensor_cores/instructions.cuh"

template <class T> struct Exact {
    using Type = T;

    template <int N> struct Factor {
        uint32_t words[N];

        Factor() = default;
        HD_DEVICE explicit Factor(const uint32_t *loaded) {
#pragma unroll
            for (int i = 0; i < N; i++)
                words[i] = loaded[i];
        }
    };

    static HD_DEVICE void add_product(float *sums, const Factor<4> &a, const Factor<2> &b) {
        mma<T>(sums, a.words, b.words);
    }
};

// TF32. Cutting a factor off would shrink it by half a step on average, so it first grows by as
// much. That leaves TF32's own numbers, NaN and the infinities as they are.
struct Rounded {
    using Type = float32;

    template <int N> struct Factor {
        uint32_t words[N];

        Factor() = default;
        HD_DEVICE explicit Factor(const uint32_t *loaded) {
#pragma unroll
            for (int i = 0; i < N; i++)
                words[i] = __float_as_uint(__uint_as_float(loaded[i]) * (1 + 0x1.7p-12F));
        }
    };

    static HD_DEVICE void add_product(float *sums, const Factor<4> &a, const Factor<2> &b) {
        mma<float32>(sums, a.words, b.words);
    }
};

// Float32 from three products of two TF32 pieces each. Tensor cores round their sums towards zero,
// which would build up, so CUDA cores add each step to the rest. An infinite factor gives NaN.
struct Split {
    using Type = float32;

    template <int N> struct Factor {
        uint32_t high[N], low[N];

        Factor() = default;
        HD_DEVICE explicit Factor(const uint32_t *loaded) {
#pragma unroll
            for (int i = 0; i < N; i++) {
                high[i] = (loaded[i] + 0x1000) & 0xFFFFE000;
                low[i] = __float_as_uint(__uint_as_float(loaded[i]) - __uint_as_float(high[i]));
            }
        }
    };

    static HD_DEVICE void add_product(float *sums, const Factor<4> &a, const Factor<2> &b) {
        float step[4] = {};
        mma<float32>(step, a.low, b.high);
        mma<float32>(step, a.high, b.low);
        mma<float32>(step, a.high, b.high);
#pragma unroll
        for (int i = 0; i < 4; i++)
            sums[i] += step[i];
    }
};

template <class Precision> using Rows = typename Precision::template Factor<4>;
template <class Precision> using Columns = typename Precision::template Factor<2>;

// Loads two words for each of COUNT octets of columns. Lanes 0 to 15 name the rows of one octet,
// and the others those of the next. row_of(i) gives what a lane names for the two from the i-th on.
template <int COUNT, bool TRANSPOSED, class Places>
HD_DEVICE void load_octets(uint32_t *words, Places row_of) {
#pragma unroll
    for (int i = 0; i < COUNT; i += 2) {
        if (i + 1 < COUNT)
            load_matrices<4, TRANSPOSED>(words + 2 * i, row_of(i));
        else
            load_matrices<2, TRANSPOSED>(words + 2 * i, row_of(i));
    }
}

// Adds the products of a[i] and b(i), for sums of any length. Rounding towards zero would shrink
// them by 5e-8 with each product, so tensor cores add up only these few.
template <class Precision, int COUNT, class Factors>
HD_DEVICE void add_products(float *sums, const Rows<Precision> (&a)[COUNT], Factors b) {
    constexpr bool ROUNDS_WELL = std::is_same_v<Precision, Split>;
    float step[4] = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        Precision::add_product(ROUNDS_WELL ? sums : step, a[i], b(i));
#pragma unroll
    for (int i = 0; i < 4 && !ROUNDS_WELL; i++)
        sums[i] += step[i];
}

// Calls DEFINE(the end of a kernel's name, precision) for each precision.
#define HD_FOR_PRECISIONS(DEFINE)                                                                  \
    DEFINE(float16, Exact<float16>)                                                                \
    DEFINE(bfloat16, Exact<bfloat16>) DEFINE(float32, Split) DEFINE(tf32_float32, Rounded)

template <class T> HD_DEVICE float sum_of_word(uint32_t word) {
    if constexpr (sizeof(T) == 2)
        return widen_pair(word, T()).x + widen_pair(word, T()).y;
    else
        return __uint_as_float(word);
}

HD_DEVICE int lane_index() {
    return threadIdx.x % WARP;
}

// The shuffle tells the compiler that a warp's lanes agree.
HD_DEVICE int warp_index() {
    return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
}
