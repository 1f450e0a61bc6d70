// A thread's way through a strip, and the ring that its vectors pass through.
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

// Where a thread's vector of some step lies in the tensor. With wide vectors, Index has 32 bits.
template <class Index> struct Cursor {
    Index at;
    int column;

    HD_DEVICE Cursor(const hd_strips &s, int64_t group, unsigned first) {
        const unsigned row = divide(first, s.by_wrap);
        column = first - row * s.wrap;
        at = Index(group) * Index(s.width) + first + row * gap(s);
    }

    HD_DEVICE Cursor on(const hd_strips &s, const hd_stride &by) const {
        Cursor next = *this;
        const bool wraps = column >= s.wrap - by.columns;
        next.column += wraps ? by.columns - s.wrap : by.columns;
        next.at += wraps ? Index(by.vectors) + gap(s) : Index(by.vectors);
        return next;
    }

    HD_DEVICE void forward(const hd_strips &s) {
        *this = on(s, s.to_next);
    }

    HD_DEVICE void back(const hd_strips &s) {
        const bool wraps = column < s.to_next.columns;
        column -= wraps ? s.to_next.columns - s.wrap : s.to_next.columns;
        at -= wraps ? Index(s.to_next.vectors) + gap(s) : Index(s.to_next.vectors);
    }

  private:
    static HD_DEVICE Index gap(const hd_strips &s) {
        return Index(s.row_vectors) - Index(s.width);
    }
};

// A place in the ring, where each thread has a vector of each tensor.
struct Slot {
    int offset; // in bytes

    HD_DEVICE void forward(const hd_strips &s) {
        offset = offset + s.slot_bytes == s.ring_bytes ? 0 : offset + s.slot_bytes;
    }
    HD_DEVICE void back(const hd_strips &s) {
        offset = (offset ? offset : s.ring_bytes) - s.slot_bytes;
    }

    HD_DEVICE Vector *vector(int tensor) const {
        extern __shared__ __align__(16) char shared[];
        return reinterpret_cast<Vector *>(shared + offset) + tensor * blockDim.x + threadIdx.x;
    }

    // Starts a copy. What is not needed again goes first from L2.
    HD_DEVICE void fill(int tensor, const Vector *from, bool last_use) const {
        const unsigned to = __cvta_generic_to_shared(vector(tensor));
        uint64_t policy;
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
        if (last_use)
            asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(to),
                         "l"(from), "l"(policy)
                         : "memory");
        else
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from)
                         : "memory");
    }
};

// Ends a step's copies, even if it has none.
HD_DEVICE void end_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING_STEPS> HD_DEVICE void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING_STEPS) : "memory");
}
