// A thread's way through its block's part of a strip, and the ring that its vectors pass through.
#pragma once

#include "batch_norm/cuda/parameters.h"
#include "batch_norm/cuda/vectors.cuh"

HD_DEVICE unsigned divide(unsigned n, hd_divider by) {
    return __umulhi(2 * n, by.multiplier) >> by.shift;
}

// A thread's place in a step.
struct Seat {
    int row, column;

    HD_DEVICE explicit Seat(const hd_strips &s)
        : row(divide(threadIdx.x, s.by_columns)), column(threadIdx.x - row * s.columns) {}
};

class Walk {
  public:
    HD_DEVICE Walk(const hd_strips &s, Seat seat, int64_t group, int rank) : s_(s) {
        const int vectors = s.steps * s.step_vectors;
        const uint64_t first = uint64_t(rank) * vectors, row = rank ? first / s.width : 0;
        start_ = first + row * (s.row_vectors - s.width) + group * s.width;
        column_ = first - row * s.width;
        const bool idle = seat.row >= s.depth || group * s.width + seat.column >= s.row_vectors;
        end_ = idle ? 0 : rank + 1 < s.team_blocks ? vectors : s.last_vectors;
    }

    // Any step may be asked about.
    HD_DEVICE bool has(int step) const {
        return index(step) < end_;
    }

    // In the tensor, in vectors.
    HD_DEVICE int64_t at(int step) const {
        return start_ + index(step) +
               divide(column_ + index(step), s_.by_width) * uint64_t(s_.row_vectors - s_.width);
    }

  private:
    HD_DEVICE unsigned index(int step) const {
        return step * s_.step_vectors + threadIdx.x;
    }

    const hd_strips &s_;
    int64_t start_;
    unsigned column_, end_;
};

// A place in a thread's ring. A slot has a vector of each of the TENSORS.
template <int TENSORS> class Slot {
  public:
    HD_DEVICE Slot(const hd_strips &s, Vector *ring, int index)
        : own_(ring + threadIdx.x), size_(s.slots * TENSORS * blockDim.x),
          offset_(index * TENSORS * blockDim.x) {}

    HD_DEVICE void forward() {
        offset_ += TENSORS * blockDim.x;
        offset_ = offset_ == size_ ? 0 : offset_;
    }
    HD_DEVICE void back() {
        offset_ = (offset_ ? offset_ : size_) - TENSORS * blockDim.x;
    }

    HD_DEVICE Vector &operator[](int tensor) const {
        return own_[offset_ + tensor * blockDim.x];
    }

    // Starts a copy. What is not needed again goes first from L2.
    HD_DEVICE void fill(int tensor, const Vector *from, bool last_use) const {
        uint64_t evict_first, evict_normal;
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(evict_first));
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(evict_normal));
        asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(
                         unsigned(__cvta_generic_to_shared(&(*this)[tensor]))),
                     "l"(from), "l"(last_use ? evict_first : evict_normal)
                     : "memory");
    }

  private:
    Vector *own_;
    int size_, offset_;
};

// Ends a step's copies, even if it has none.
HD_DEVICE void end_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING_STEPS> HD_DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING_STEPS) : "memory");
}
