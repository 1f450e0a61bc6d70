/* The vocabulary of simd.h on 64-bit Arm. */
#ifndef HD_SIMD_NEON_H
#define HD_SIMD_NEON_H

#include <arm_neon.h>

HD_INLINE vec vec_zero(void) {
    return vdupq_n_f32(0);
}

HD_INLINE vec vec_splat(float value) {
    return vdupq_n_f32(value);
}

HD_INLINE vec vec_load(const float *from) {
    return vld1q_f32(from);
}

HD_INLINE void vec_store(float *to, vec v) {
    vst1q_f32(to, v);
}

/* NEON has no masks, so part of a vector moves as a pair and a single lane. */
HD_INLINE vec vec_load_first(const float *from, int64_t count) {
    if (count == LANES)
        return vec_load(from);
    if (count == 1)
        return vld1q_lane_f32(from, vec_zero(), 0);
    const float32x4_t pair = vcombine_f32(vld1_f32(from), vdup_n_f32(0));
    return count == 2 ? pair : vld1q_lane_f32(from + 2, pair, 2);
}

HD_INLINE void vec_store_first(float *to, vec v, int64_t count) {
    if (count == LANES) {
        vec_store(to, v);
    } else if (count == 1) {
        vst1q_lane_f32(to, v, 0);
    } else {
        vst1_f32(to, vget_low_f32(v));
        if (count == 3)
            vst1q_lane_f32(to + 2, v, 2);
    }
}

/* The only store that passes the caches takes two vectors, so this is an ordinary one. */
HD_INLINE void vec_stream(float *to, vec v) {
    vec_store(to, v);
}

HD_INLINE void vec_stream_fence(void) {}

HD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

/* The instruction adds to its own destination, and may take a splat straight from its lane. */
HD_INLINE void vec_accumulate(vec *sum, vec a, vec b) {
    *sum = vfmaq_f32(*sum, a, b);
}

/* Given a NaN, these instructions return it. */
HD_INLINE vec vec_at_least(vec v, vec low) {
    return vmaxq_f32(v, low);
}

HD_INLINE vec vec_at_most(vec v, vec high) {
    return vminq_f32(v, high);
}

HD_INLINE vec vec_if_negative(vec v, vec other) {
    return vbslq_f32(vcltzq_f32(v), other, v);
}

HD_INLINE vec vec_swap(vec v, int distance) {
    return distance == 1 ? vrev64q_f32(v) : vextq_f32(v, v, 2);
}

/* Interleaving row i with row i + 2 rotates the bits of (row, lane) by one. Two rounds exchange
 * the row's bits with the lane's. */
HD_INLINE void vec_transpose(vec rows[LANES]) {
    HD_UNROLL
    for (int round = 0; round < 2; round++) {
        const float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
        rows[0] = even.val[0];
        rows[1] = even.val[1];
        rows[2] = odd.val[0];
        rows[3] = odd.val[1];
    }
}

#endif
