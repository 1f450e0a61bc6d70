/* The vector vocabulary. A kernel file includes this header alone of its folder, and is compiled
 * once per instruction set. Each set's header defines:
 *
 *   vec, LANES                  a vector of floats, and how many it holds
 *   HD_ISA, HD_KERNEL(name)     the set, and `name` with its suffix, for a kernel's one export
 *
 *   vec_zero(), vec_splat(x)
 *   vec_load(p), vec_store(p, v)            at any alignment
 *   vec_load_first(p, n), vec_store_first(p, v, n)
 *                               the first n lanes, 1 <= n <= LANES; the others load as zero, and
 *                               their memory is not touched
 *   vec_stream(p, v)            stores past the caches, to an aligned address;
 *   vec_stream_fence()          ... and this must follow before another thread reads it
 *   vec_fma(a, b, c)            a * b + c; plain arithmetic is written with operators
 *   vec_accumulate(&sum, a, b)  the same, held to the sum's own register: left to choose, GCC moves
 *                               and spills the accumulators of an unrolled loop
 *   vec_at_least(v, low), vec_at_most(v, high)     both keep a NaN in v
 *   vec_if_negative(v, other)   `other` in the lanes where v < 0, else v
 *   vec_swap(v, distance)       lane i takes lane i ^ distance, a power of two below LANES
 *   vec_transpose(rows)         of LANES vectors, in place */
#ifndef HD_SIMD_SIMD_H
#define HD_SIMD_SIMD_H

#include "simd/shape.h"

/* Tile sizes become constants by inlining, and tiles become registers by unrolling. With
 * sanitizers, either makes one file take minutes to compile, and the same lines run without. */
#ifdef HD_SANITIZE
#define HD_INLINE static inline __attribute__((unused))
#define HD_UNROLL
#else
#define HD_INLINE static inline __attribute__((always_inline))
#ifdef __clang__ /* it would take a count at its word, before the bounds are constants */
#define HD_UNROLL _Pragma("clang loop unroll(full)")
#else
#define HD_UNROLL _Pragma("GCC unroll 32")
#endif
#endif

#if defined(HD_SIMD_AVX512)
#define HD_ISA HEDDLE_ISA_AVX512
#define HD_KERNEL(name) name##_avx512
#define LANES HD_AVX512_LANES
#define REGISTERS HD_AVX512_REGISTERS
#elif defined(HD_SIMD_AVX2)
#define HD_ISA HEDDLE_ISA_AVX2
#define HD_KERNEL(name) name##_avx2
#define LANES HD_AVX2_LANES
#define REGISTERS HD_AVX2_REGISTERS
#elif defined(HD_SIMD_NEON)
#define HD_ISA HEDDLE_ISA_NEON
#define HD_KERNEL(name) name##_neon
#define LANES HD_NEON_LANES
#define REGISTERS HD_NEON_REGISTERS
#else
#define HD_ISA HEDDLE_ISA_PORTABLE
#define HD_KERNEL(name) name##_portable
#define LANES HD_PORTABLE_LANES
#define REGISTERS HD_PORTABLE_REGISTERS
#endif

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t vec_int __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

/* `mask` is the result of a comparison. */
HD_INLINE vec vec_choose(vec_int mask, vec if_set, vec if_clear) {
    return (vec)((mask & (vec_int)if_set) | (~mask & (vec_int)if_clear));
}

#if defined(HD_SIMD_AVX512) && !defined(HD_EMULATE_AVX512)
#include "simd/avx512.h"
#elif defined(HD_SIMD_AVX2)
#include "simd/avx2.h"
#elif defined(HD_SIMD_NEON)
#include "simd/neon.h"
#else
#include "simd/portable.h"
#endif

HD_INLINE void prefetch_to_l1(const void *address) {
    __builtin_prefetch(address, 0, 3);
}

HD_INLINE void prefetch_to_l2(const void *address) {
    __builtin_prefetch(address, 0, 2);
}

#endif
