// What the passes of layer norm and RMS norm share: a row's moments, and a thread's parameters.
#pragma once

#include "cuda/moments.cuh"
#include "rows/cuda/team.cuh"

HD_DEVICE bool is_centered(const hd_rows_parameters &p) {
    return p.problem.operation == HEDDLE_LAYER_NORM;
}

// A thread's anchor is one of its values, and a combination's is the mean of its first part. Either
// stands for a 32nd of the values or so. RMS norm keeps its anchor at 0.
struct RowMoments : Moments {
    static HD_DEVICE RowMoments none() {
        return {};
    }

    // Moves to the lanes' common anchor, and returns what that adds to each d.
    HD_DEVICE float agree(Lanes lanes) {
        return move_to(lanes.first(mean()));
    }

    HD_DEVICE void combine(const hd_rows_parameters &p, Lanes lanes) {
        if (is_centered(p)) {
            agree(lanes);
            lanes.sum(count, first, second);
        } else {
            lanes.sum(second);
        }
    }
};

// Takes x to (x - mean) / deviation. The mean stays in two parts, as one float would round it.
struct Normalizer {
    float anchor, rest_of_mean, inverse_width, inverse_deviation;

    HD_DEVICE Normalizer(const hd_rows_parameters &p, const Moments &row) : anchor(row.anchor) {
        inverse_width = __fdividef(1, float(p.problem.width));
        rest_of_mean = is_centered(p) ? row.first * inverse_width : 0;
        const float variance = row.second * inverse_width - rest_of_mean * rest_of_mean;
        inverse_deviation = rsqrtf((variance < 0 ? 0 : variance) + p.problem.eps);
    }

    HD_DEVICE float operator()(float x) const {
        return fmaf(x - anchor, inverse_deviation, -rest_of_mean * inverse_deviation);
    }
};

// A thread's columns of the weight (PART 0) or the bias (PART 1). Staging them costs
// time once, and then serves all its rows at any alignment, in any type, and without a trip to L2.
template <class Share, int PART, bool ALWAYS_STAGED = Share::RAGGED> struct Parameter {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH, QUADS = LENGTH / 4;
    static constexpr float ABSENT = PART == 0 ? 1 : 0;

    const hd_rows_parameters &p;
    int64_t column;
    int first_quad; // a warp has a stretch of the stage, in which its lanes take turns
    float edges[2] = {};

    HD_DEVICE Parameter(const hd_rows_parameters &parameters, const Share &share)
        : p(parameters), column(share.column) {
        const int lane = threadIdx.x % WARP;
        first_quad = (PART * blockDim.x + threadIdx.x - lane) * p.vectors * QUADS + lane;
        share.for_edges([&](auto piece) { edges[piece.slot] = fetch<1>(piece.offset).at[0]; });
        if (!is_staged() || is_skipped())
            return;
#pragma unroll 2
        for (int slot = 0; slot < share.count; slot++) {
            const Floats<LENGTH> values = fetch<LENGTH>(slot * share.step);
#pragma unroll
            for (int i = 0; i < QUADS; i++)
                quad(slot, i) = quad_of(values, i);
        }
    }

    HD_DEVICE const void *tensor() const {
        return PART == 0 ? p.tensors.weight : p.tensors.bias;
    }

    HD_DEVICE Floats<LENGTH> operator[](Piece<LENGTH> piece) const {
        Floats<LENGTH> values;
        if (is_skipped())
            return absent<LENGTH>();
        if (!is_staged())
            return load_vector(piece.offset);
#pragma unroll
        for (int i = 0; i < QUADS; i++) {
            const float4 four = quad(piece.slot, i);
            memcpy(&values.at[4 * i], &four, sizeof four);
        }
        return values;
    }

    HD_DEVICE Floats<1> operator[](Piece<1> piece) const {
        return {edges[piece.slot]};
    }

  private:
    HD_DEVICE bool is_staged() const {
        return ALWAYS_STAGED || p.staged;
    }

    // An absent weight that is staged all the same spares the rows a branch.
    HD_DEVICE bool is_skipped() const {
        return !tensor() && !(ALWAYS_STAGED && PART == 0);
    }

    template <class Type> HD_DEVICE const Type *own() const {
        return static_cast<const Type *>(tensor()) + column;
    }

    HD_DEVICE float4 &quad(int slot, int i) const {
        return stage[first_quad + (slot * QUADS + i) * WARP];
    }

    template <int N> static HD_DEVICE Floats<N> absent() {
        return map_values([](float) { return ABSENT; }, Floats<N>{});
    }

    HD_DEVICE Floats<LENGTH> load_vector(int offset) const {
        return widen<T>(__ldg(reinterpret_cast<const Vector *>(own<T>() + offset)));
    }

    template <int N> HD_DEVICE Floats<N> fetch(int offset) const {
        if (!tensor())
            return absent<N>();
        const bool is_wider = sizeof(T) < 4 && p.problem.float32_parameters;
        if constexpr (N > 1 && !Share::RAGGED)
            if (p.problem.dtype == HEDDLE_FLOAT32 || !p.problem.float32_parameters)
                return load_vector(offset);
        Floats<N> values;
#pragma unroll
        for (int i = 0; i < N; i++)
            values.at[i] = is_wider ? own<float>()[offset + i] : float(own<T>()[offset + i]);
        return values;
    }
};
