/* A word of the vocabulary for comparing vectors of any element type:
 *
 *   vec_greater(dtype, a, b)    bit i says whether element i at a exceeds that at b
 *
 * It takes sizeof(vec) elements, at any address. The dtype must be a constant. */
#ifndef HD_SIMD_COMPARE_H
#define HD_SIMD_COMPARE_H

#include "base/dtype.h"
#include "simd/simd.h"

#define VECTOR_OF(type) type __attribute__((vector_size(sizeof(vec))))

typedef VECTOR_OF(int8_t) vec_bytes;
typedef VECTOR_OF(int16_t) vec_shorts;

/* One bit for each element of a comparison's result. */
HD_INLINE uint64_t mask_bits(vec_bytes mask, int element_bytes) {
#if defined(HD_SIMD_AVX512) && !defined(HD_EMULATE_AVX512)
    return element_bytes == 1   ? _mm512_movepi8_mask((__m512i)mask)
           : element_bytes == 2 ? _mm512_movepi16_mask((__m512i)mask)
           : element_bytes == 4 ? _mm512_movepi32_mask((__m512i)mask)
                                : _mm512_movepi64_mask((__m512i)mask);
#elif defined(HD_SIMD_AVX2)
    const __m128i low = _mm256_castsi256_si128((__m256i)mask),
                  high = _mm256_extracti128_si256((__m256i)mask, 1);
    return (uint32_t)(element_bytes == 1   ? _mm256_movemask_epi8((__m256i)mask)
                      : element_bytes == 2 ? _mm_movemask_epi8(_mm_packs_epi16(low, high))
                      : element_bytes == 4 ? _mm256_movemask_ps((__m256)mask)
                                           : _mm256_movemask_pd((__m256d)mask));
#else
    /* Each element keeps a different bit, and the product adds a word's bytes up in its top one. */
    const uint64_t own_bits = element_bytes == 1   ? 0x8040201008040201
                              : element_bytes == 2 ? 0x0008000400020001
                              : element_bytes == 4 ? 0x0000000200000001
                                                   : 1;
    uint64_t bits = 0;
    for (int word = 0; word < (int)sizeof(vec) / 8; word++)
        bits |= (((VECTOR_OF(uint64_t))mask)[word] & own_bits) * 0x0101010101010101 >>
                56 << word * (8 / element_bytes);
    return bits;
#endif
}

/* The bits of as many results as an element has bytes. Where leaving the vector registers is dear,
 * they are first narrowed to one vector of bytes. */
HD_INLINE uint64_t joined_bits(vec_bytes *masks, int element_bytes) {
#if defined(HD_SIMD_NEON)
    HD_UNROLL
    for (int64_t count = element_bytes / 2; count > 0; count /= 2) {
        HD_UNROLL
        for (int64_t i = 0; i < count; i++)
            masks[i] = vuzp1q_s8(masks[2 * i], masks[2 * i + 1]);
    }
    return mask_bits(masks[0], 1);
#else
#if defined(HD_SIMD_AVX2)
    if (element_bytes == 4) { /* packing keeps to each half of a vector */
        const __m256i bytes =
            _mm256_packs_epi16(_mm256_packs_epi32((__m256i)masks[0], (__m256i)masks[1]),
                               _mm256_packs_epi32((__m256i)masks[2], (__m256i)masks[3]));
        const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        return mask_bits((vec_bytes)_mm256_permutevar8x32_epi32(bytes, order), 1);
    }
#endif
    uint64_t bits = 0;
    HD_UNROLL
    for (int i = 0; i < element_bytes; i++)
        bits |= mask_bits(masks[i], element_bytes) << i * sizeof(vec) / element_bytes;
    return bits;
#endif
}

/* Sign and magnitude become integers of the same order, with both zeros at 0. */
HD_INLINE vec_bytes greater_halves(vec_shorts a, vec_shorts b, int16_t infinity) {
    const vec_shorts a_size = a & 0x7FFF, b_size = b & 0x7FFF, a_sign = a >> 15, b_sign = b >> 15;
    const vec_shorts greater = (a_size ^ a_sign) - a_sign > (b_size ^ b_sign) - b_sign;
    return (vec_bytes)(greater & ~((a_size > infinity) | (b_size > infinity)));
}

HD_INLINE vec_bytes greater_mask(heddle_dtype dtype, vec_bytes a, vec_bytes b) {
#define GREATER_AS(type) ((vec_bytes)((VECTOR_OF(type))a > (VECTOR_OF(type))b))
    switch (dtype) {
    case HEDDLE_FLOAT32:
        return GREATER_AS(float);
    case HEDDLE_FLOAT16:
        return greater_halves((vec_shorts)a, (vec_shorts)b, 0x7C00);
    case HEDDLE_BFLOAT16:
        return greater_halves((vec_shorts)a, (vec_shorts)b, 0x7F80);
    case HEDDLE_FLOAT64:
        return GREATER_AS(double);
    case HEDDLE_BOOL:
        return (vec_bytes)((a != 0) & (b == 0));
    case HEDDLE_INT8:
        return GREATER_AS(int8_t);
    case HEDDLE_UINT8:
        return GREATER_AS(uint8_t);
    case HEDDLE_INT16:
        return GREATER_AS(int16_t);
    case HEDDLE_UINT16:
        return GREATER_AS(uint16_t);
    case HEDDLE_INT32:
        return GREATER_AS(int32_t);
    case HEDDLE_UINT32:
        return GREATER_AS(uint32_t);
    case HEDDLE_INT64:
        return GREATER_AS(int64_t);
    default:
        return GREATER_AS(uint64_t);
    }
#undef GREATER_AS
}

HD_INLINE uint64_t vec_greater(heddle_dtype dtype, const char *a, const char *b) {
    const int element_bytes = hd_dtype_bytes(dtype);
    vec_bytes masks[sizeof(uint64_t)];
    HD_UNROLL
    for (int i = 0; i < element_bytes; i++) {
        vec_bytes left, right;
        memcpy(&left, a + i * sizeof(vec), sizeof left);
        memcpy(&right, b + i * sizeof(vec), sizeof right);
        masks[i] = greater_mask(dtype, left, right);
    }
    return joined_bits(masks, element_bytes);
}

#endif
