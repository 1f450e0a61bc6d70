// The instructions of tensor cores, and those that feed them. Shared memory is addressed in bytes
// from the start of the block's own.
#pragma once

#include "cuda/copies.cuh"

#include <type_traits>

extern __shared__ __align__(128) char shared[];

template <class T> HD_DEVICE T *in_shared(int offset) {
    return reinterpret_cast<T *>(shared + offset);
}

// Starts a copy of 4 or 16 bytes. Unless it is `wanted`, it reads nothing and writes zeros. Another
// slab soon needs the rest of the line in L2, and fetching that too saves up to an eighth of the
// time.
template <int BYTES> HD_DEVICE void start_copy(int to, const void *from, bool wanted) {
    const unsigned address = shared_address(shared) + to, read = wanted ? BYTES : 0;
    if constexpr (BYTES == sizeof(Vector))
        asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0;"
                     "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }" ::"r"(address),
                     "l"(from), "r"(read)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from),
                     "r"(read)
                     : "memory");
}

// Loads COUNT matrices of eight 16-byte rows. Lane i names row i % 8 of matrix i / 8, and gets word
// i % 4 of row i / 4 of each; or of its transpose, if its elements have 16 bits.
template <int COUNT, bool TRANSPOSED = false>
HD_DEVICE void load_matrices(uint32_t *words, int row) {
    const unsigned address = shared_address(shared) + row;
    if constexpr (COUNT == 4 && TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address));
    else if constexpr (COUNT == 4)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address));
    else if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(words[0]), "=r"(words[1])
                     : "r"(address));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(words[0]), "=r"(words[1])
                     : "r"(address));
}

// c += a * b, where a has 16 rows of 32 bytes and b has 8 columns. For float32, the factors are cut
// off to TF32.
template <class T> HD_DEVICE void mma(float *c, const uint32_t *a, const uint32_t *b) {
#define HD_MMA(SHAPE, TYPE)                                                                        \
    asm("mma.sync.aligned." SHAPE ".row.col.f32." TYPE "." TYPE ".f32 "                            \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (std::is_same_v<T, float16>)
        HD_MMA("m16n8k16", "f16");
    else if constexpr (std::is_same_v<T, bfloat16>)
        HD_MMA("m16n8k16", "bf16");
    else
        HD_MMA("m16n8k8", "tf32");
#undef HD_MMA
}
