/* Words of the vocabulary for tensors of float32, float16 or bfloat16, at any element's address:
 *
 *   vec_load_as(dtype, tensor, index, n), vec_store_as(dtype, tensor, index, v, n)
 *
 * They work on n lanes as vec_load_first() and vec_store_first() do, and round to the nearest. */
#ifndef HD_SIMD_HALVES_H
#define HD_SIMD_HALVES_H

#include "base/dtype.h"
#include "simd/math.h"

typedef uint16_t vec_halves __attribute__((vector_size(sizeof(vec) / 2)));

#if defined(HD_SIMD_AVX512) && !defined(HD_EMULATE_AVX512)
HD_INLINE vec widen_float16(vec_halves halves) {
    return _mm512_cvtph_ps((__m256i)halves);
}

HD_INLINE vec_halves narrow_float16(vec v) {
    return (vec_halves)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
}
#elif defined(HD_SIMD_AVX2)
HD_INLINE vec widen_float16(vec_halves halves) {
    return _mm256_cvtph_ps((__m128i)halves);
}

HD_INLINE vec_halves narrow_float16(vec v) {
    return (vec_halves)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
}
#elif defined(HD_SIMD_NEON)
HD_INLINE vec widen_float16(vec_halves halves) {
    return vcvt_f32_f16((float16x4_t)halves);
}

HD_INLINE vec_halves narrow_float16(vec v) {
    return (vec_halves)vcvt_f16_f32(v);
}
#else
__attribute__((noinline, unused)) static vec widen_float16(vec_halves halves) {
    vec v = vec_zero();
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = hd_widen_float16(halves[lane]);
    return v;
}

__attribute__((noinline, unused)) static vec_halves narrow_float16(vec v) {
    vec_halves halves = {0};
    for (int lane = 0; lane < LANES; lane++)
        halves[lane] = hd_narrow_float16(v[lane]);
    return halves;
}
#endif

/* Between 16 and 32 bits. GCC's own conversions work on half an AVX vector at a time. */
HD_INLINE vec_bits widen_bits(vec_halves halves) {
#if defined(HD_SIMD_AVX512) && !defined(HD_EMULATE_AVX512)
    return (vec_bits)_mm512_cvtepu16_epi32((__m256i)halves);
#elif defined(HD_SIMD_AVX2)
    return (vec_bits)_mm256_cvtepu16_epi32((__m128i)halves);
#else
    return __builtin_convertvector(halves, vec_bits);
#endif
}

HD_INLINE vec_halves narrow_bits(vec_bits bits) {
#if defined(HD_SIMD_AVX2)
    return (vec_halves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits),
                                        _mm256_extracti128_si256((__m256i)bits, 1));
#else
    return __builtin_convertvector(bits, vec_halves);
#endif
}

HD_INLINE vec widen_bfloat16(vec_halves halves) {
    return (vec)(widen_bits(halves) << 16);
}

/* Rounding could carry a NaN into its sign, so it becomes the NaN of all ones. */
HD_INLINE vec_halves narrow_bfloat16(vec v) {
    const vec_bits bits = (vec_bits)v, rounded = bits + 0x7FFF + (bits >> 16 & 1);
    const vec_bits nan = (vec_bits)(v != v); /* NOLINT(misc-redundant-expression) */
    return narrow_bits((rounded | nan) >> 16);
}

HD_INLINE vec vec_load_as(heddle_dtype dtype, const void *tensor, int64_t index, int64_t count) {
    if (dtype == HEDDLE_FLOAT32)
        return vec_load_first((const float *)tensor + index, count);
    vec_halves halves = {0};
    memcpy(&halves, (const uint16_t *)tensor + index, (size_t)count * sizeof(uint16_t));
    return dtype == HEDDLE_FLOAT16 ? widen_float16(halves) : widen_bfloat16(halves);
}

HD_INLINE void vec_store_as(heddle_dtype dtype, void *tensor, int64_t index, vec v, int64_t count) {
    if (dtype == HEDDLE_FLOAT32) {
        vec_store_first((float *)tensor + index, v, count);
        return;
    }
    const vec_halves halves = dtype == HEDDLE_FLOAT16 ? narrow_float16(v) : narrow_bfloat16(v);
    memcpy((uint16_t *)tensor + index, &halves, (size_t)count * sizeof(uint16_t));
}

/* What v is after being stored as `dtype`. */
HD_INLINE vec vec_round_to(heddle_dtype dtype, vec v) {
    return dtype == HEDDLE_FLOAT32   ? v
           : dtype == HEDDLE_FLOAT16 ? widen_float16(narrow_float16(v))
                                     : widen_bfloat16(narrow_bfloat16(v));
}

#endif
