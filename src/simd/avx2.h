/* The vocabulary of simd.h on AVX2 with FMA. */
#ifndef HD_SIMD_AVX2_H
#define HD_SIMD_AVX2_H

#include <immintrin.h>

HD_INLINE vec vec_zero(void) {
    return _mm256_setzero_ps();
}

HD_INLINE vec vec_splat(float value) {
    return _mm256_set1_ps(value);
}

HD_INLINE vec vec_load(const float *from) {
    return _mm256_loadu_ps(from);
}

HD_INLINE void vec_store(float *to, vec v) {
    _mm256_storeu_ps(to, v);
}

HD_INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

HD_INLINE vec vec_load_first(const float *from, int64_t count) {
    if (count == LANES)
        return vec_load(from);
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* A masked store takes a dozen cycles on AMD's cores, so whole vectors avoid it. */
HD_INLINE void vec_store_first(float *to, vec v, int64_t count) {
    if (count == LANES)
        vec_store(to, v);
    else
        _mm256_maskstore_ps(to, first_lanes(count), v);
}

HD_INLINE void vec_stream(float *to, vec v) {
    _mm256_stream_ps(to, v);
}

HD_INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

HD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

HD_INLINE void vec_accumulate(vec *sum, vec a, vec b) {
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

/* Given a NaN, these instructions return their second operand. */
HD_INLINE vec vec_at_least(vec v, vec low) {
    return _mm256_max_ps(low, v);
}

HD_INLINE vec vec_at_most(vec v, vec high) {
    return _mm256_min_ps(high, v);
}

HD_INLINE vec vec_if_negative(vec v, vec other) {
    return _mm256_blendv_ps(v, other, _mm256_cmp_ps(v, vec_zero(), _CMP_LT_OQ));
}

HD_INLINE vec vec_swap(vec v, int distance) {
    return distance == 1   ? _mm256_shuffle_ps(v, v, _MM_SHUFFLE(2, 3, 0, 1))
           : distance == 2 ? _mm256_shuffle_ps(v, v, _MM_SHUFFLE(1, 0, 3, 2))
                           : _mm256_permute2f128_ps(v, v, 1);
}

/* Transposes each 4 x 4 quarter, then exchanges the two that are off the diagonal. */
HD_INLINE void vec_transpose(vec rows[LANES]) {
    vec quarters[LANES];
    HD_UNROLL
    for (int i = 0; i < LANES; i += 4) {
        const vec low02 = _mm256_unpacklo_ps(rows[i], rows[i + 2]);
        const vec low13 = _mm256_unpacklo_ps(rows[i + 1], rows[i + 3]);
        const vec high02 = _mm256_unpackhi_ps(rows[i], rows[i + 2]);
        const vec high13 = _mm256_unpackhi_ps(rows[i + 1], rows[i + 3]);
        quarters[i] = _mm256_unpacklo_ps(low02, low13);
        quarters[i + 1] = _mm256_unpackhi_ps(low02, low13);
        quarters[i + 2] = _mm256_unpacklo_ps(high02, high13);
        quarters[i + 3] = _mm256_unpackhi_ps(high02, high13);
    }
    HD_UNROLL
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x31);
    }
}

#endif
