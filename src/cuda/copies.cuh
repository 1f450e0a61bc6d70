// Copies to shared memory that take no registers, in groups that are awaited one by one.
#pragma once

#include "cuda/vectors.cuh"

// Starts the copy of a vector. Unless it is `wanted`, it reads nothing and writes zeros. L2 fetches
// the whole line, which other warps will want: that saves up to 14% if pixels straddle lines.
HD_DEVICE void copy_or_clear(unsigned to, const void *from, bool wanted) {
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0;"
                 "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }" ::"r"(to),
                 "l"(from), "r"(unsigned{wanted})
                 : "memory");
}

// The same for only its first `bytes`. The others become zeros.
HD_DEVICE void copy_front(unsigned to, const void *from, int bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
}

// Ends a group, even if it has no copies.
HD_DEVICE void end_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING> HD_DEVICE void await_copies_but() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
