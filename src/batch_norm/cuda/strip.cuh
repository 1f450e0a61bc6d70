// A thread's way through its block's part of a strip, and the vectors that it meets there.
#pragma once

#include "batch_norm/cuda/parameters.h"
#include "cuda/vectors.cuh"

#include <type_traits>

// Of 16 bytes if WIDE, and else of one element.
template <class T, bool WIDE> struct Vectors {
    static constexpr int LENGTH = WIDE ? vector_length<T> : 1;
    using Raw = std::conditional_t<WIDE, Vector, T>;
    using Values = Floats<LENGTH>;

    // What is not needed again goes first from L2.
    static HD_DEVICE Raw load(const void *tensor, int64_t at, bool last_use) {
        const Raw *from = static_cast<const Raw *>(tensor) + at;
        if constexpr (WIDE)
            return last_use ? __ldcs(from) : __ldcg(from);
        else
            return *from;
    }

    static HD_DEVICE void store(void *tensor, int64_t at, const Values &values, bool stream) {
        Raw *to = static_cast<Raw *>(tensor) + at;
        if constexpr (WIDE) {
            if (stream)
                __stcs(to, narrow<T>(values));
            else
                *to = narrow<T>(values);
        } else
            *to = T(values.at[0]);
    }

    static HD_DEVICE Values values(Raw raw) {
        if constexpr (WIDE)
            return widen<T>(raw);
        else
            return {float(raw)};
    }

    // A vector's bits are the low ones.
    static HD_DEVICE unsigned load_mask(const uint32_t *mask, int64_t at) {
        return reinterpret_cast<const uint8_t *>(mask)[at * LENGTH >> 3] >> (at * LENGTH & 7);
    }

    // For whole warps. Two neighbours share a byte of float32; single elements need a clear mask.
    static HD_DEVICE void store_mask(uint32_t *mask, int64_t at, unsigned bits, bool is_there) {
        if constexpr (LENGTH == 4)
            bits |= __shfl_down_sync(ALL_LANES, bits, 1) << 4;
        if (LENGTH == 1 && is_there && bits)
            atomicOr(mask + (at >> 5), 1U << (at & 31));
        if (LENGTH > 1 && is_there && (at * LENGTH & 7) == 0)
            reinterpret_cast<uint8_t *>(mask)[at * LENGTH >> 3] = bits;
    }
};

class Walk {
  public:
    int64_t at; // in the tensor, in vectors
    int steps;  // at which this thread has a vector

    // Starts at the block's step `step`.
    HD_DEVICE Walk(const hd_strips &s, int64_t group, int rank, int step) {
        const int64_t first = int64_t{rank} * s.steps * s.step_vectors + threadIdx.x;
        const int64_t item = first + int64_t{step} * s.step_vectors, row = divide(item, s.width);
        column_ = item - row * s.width;
        at = row * s.row_vectors + group * s.width + column_;
        const int rows = s.width > s.step_vectors ? 0 : s.step_vectors / int(s.width);
        columns_ = s.step_vectors - rows * int(s.width);
        stride_ = rows * s.row_vectors + columns_;

        const int64_t left = s.rows * s.width - first;
        const bool idle = threadIdx.x >= s.step_vectors || left <= 0 ||
                          group * s.width + column_ >= s.row_vectors;
        steps = idle ? 0 : min(divide(left - 1, s.step_vectors) + 1, int64_t{s.steps});
    }

    HD_DEVICE void forward(const hd_strips &s) {
        at += stride_;
        column_ += columns_;
        if (column_ >= s.width) {
            column_ -= s.width;
            at += s.row_vectors - s.width;
        }
    }

    HD_DEVICE void back(const hd_strips &s) {
        at -= stride_;
        column_ -= columns_;
        if (column_ < 0) {
            column_ += s.width;
            at -= s.row_vectors - s.width;
        }
    }

  private:
    static HD_DEVICE int64_t divide(int64_t a, int64_t b) {
        return uint64_t(a) / uint64_t(b);
    }

    int64_t column_, stride_;
    int columns_;
};
