/* The vocabulary of simd.h on AVX-512. */
#ifndef HD_SIMD_AVX512_H
#define HD_SIMD_AVX512_H

#include <immintrin.h>

HD_INLINE vec vec_zero(void) {
    return _mm512_setzero_ps();
}

HD_INLINE vec vec_splat(float value) {
    return _mm512_set1_ps(value);
}

HD_INLINE vec vec_load(const float *from) {
    return _mm512_loadu_ps(from);
}

HD_INLINE void vec_store(float *to, vec v) {
    _mm512_storeu_ps(to, v);
}

HD_INLINE __mmask16 first_lanes(int64_t count) {
    return (__mmask16)((1U << count) - 1);
}

HD_INLINE vec vec_load_first(const float *from, int64_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

HD_INLINE void vec_store_first(float *to, vec v, int64_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

HD_INLINE void vec_stream(float *to, vec v) {
    _mm512_stream_ps(to, v);
}

HD_INLINE void vec_stream_fence(void) {
    _mm_sfence();
}

HD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

HD_INLINE void vec_accumulate(vec *sum, vec a, vec b) {
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

/* Given a NaN, these instructions return their second operand. */
HD_INLINE vec vec_at_least(vec v, vec low) {
    return _mm512_max_ps(low, v);
}

HD_INLINE vec vec_at_most(vec v, vec high) {
    return _mm512_min_ps(high, v);
}

HD_INLINE vec vec_if_negative(vec v, vec other) {
    return _mm512_mask_mov_ps(v, _mm512_cmp_ps_mask(v, vec_zero(), _CMP_LT_OQ), other);
}

HD_INLINE vec vec_swap(vec v, int distance) {
    return distance == 1   ? _mm512_shuffle_ps(v, v, _MM_SHUFFLE(2, 3, 0, 1))
           : distance == 2 ? _mm512_shuffle_ps(v, v, _MM_SHUFFLE(1, 0, 3, 2))
           : distance == 4 ? _mm512_shuffle_f32x4(v, v, _MM_SHUFFLE(2, 3, 0, 1))
                           : _mm512_shuffle_f32x4(v, v, _MM_SHUFFLE(1, 0, 3, 2));
}

/* Interleaving row i with row i + 8 rotates the bits of (row, lane) by one. Four rounds exchange
 * the row's bits with the lane's. */
HD_INLINE void vec_transpose(vec rows[LANES]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    HD_UNROLL
    for (int round = 0; round < 4; round++) {
        vec mixed[LANES];
        HD_UNROLL
        for (int64_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(rows[i], low, rows[i + LANES / 2]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], high, rows[i + LANES / 2]);
        }
        HD_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

#endif
