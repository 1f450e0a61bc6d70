// The ring in shared memory that a block's vectors pass through. No thread reads what another has
// ordered, so there is no barrier.
#pragma once

#include "batch_norm/cuda/parameters.h"
#include "cuda/vectors.cuh"

// The ring, then the coefficients, then the terms.
extern __shared__ __align__(16) char shared[];

// A place in the ring, where each thread has a vector of each tensor.
struct Slot {
    unsigned own; // the address of the thread's first vector
    int offset;   // in bytes

    // Finding the address takes a slow instruction, which the compiler would repeat at each step.
    static HD_DEVICE unsigned find_own() {
        return afresh(shared_address(shared) + threadIdx.x * sizeof(Vector));
    }

    template <class Ring> HD_DEVICE void forward(const Ring &s) {
        offset = offset + s.slot_bytes == s.ring_bytes ? 0 : offset + s.slot_bytes;
    }
    template <class Ring> HD_DEVICE void back(const Ring &s) {
        offset = (offset ? offset : s.ring_bytes) - s.slot_bytes;
    }

    HD_DEVICE Vector *vector(int tensor) const {
        return static_cast<Vector *>(__cvta_shared_to_generic(address(tensor)));
    }

    // Starts a copy. What is not needed again goes first from L2.
    HD_DEVICE void fill(int tensor, const Vector *from, bool last_use) const {
        const unsigned to = address(tensor);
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

    // For a vector that the tensor's end cuts short.
    template <class T> HD_DEVICE void fill_partly(int tensor, const Vector *from, int count) const {
#pragma unroll 1
        for (int i = 0; i < count; i++)
            reinterpret_cast<T *>(vector(tensor))[i] = reinterpret_cast<const T *>(from)[i];
    }

  private:
    HD_DEVICE unsigned address(int tensor) const {
        return own + offset + tensor * blockDim.x * unsigned{sizeof(Vector)};
    }
};

// Ends a step's copies, even if it has none.
HD_DEVICE void end_step() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING> HD_DEVICE void await_steps() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
