/* The vocabulary of simd.h on the compiler's generic vectors, for any CPU and any LANES. */
#ifndef HD_SIMD_PORTABLE_H
#define HD_SIMD_PORTABLE_H

#include <string.h>

typedef float vec_in_memory __attribute__((vector_size(sizeof(vec)), aligned(4), may_alias));

HD_INLINE vec vec_zero(void) {
    return (vec){0};
}

HD_INLINE vec vec_splat(float value) {
    return value - vec_zero();
}

HD_INLINE vec vec_load(const float *from) {
    return *(const vec_in_memory *)from;
}

HD_INLINE void vec_store(float *to, vec v) {
    *(vec_in_memory *)to = v;
}

/* Kept out of line: a call is much smaller than a copy of variable length. */
__attribute__((noinline, unused)) static vec load_part(const float *from, int64_t count) {
    vec v = vec_zero();
    memcpy(&v, from, (size_t)count * sizeof(float));
    return v;
}

__attribute__((noinline, unused)) static void store_part(float *to, vec v, int64_t count) {
    memcpy(to, &v, (size_t)count * sizeof(float));
}

HD_INLINE vec vec_load_first(const float *from, int64_t count) {
    return count == LANES ? vec_load(from) : load_part(from, count);
}

HD_INLINE void vec_store_first(float *to, vec v, int64_t count) {
    if (count == LANES)
        vec_store(to, v);
    else
        store_part(to, v, count);
}

/* An ordinary store, but with the alignment that the others need, which UBSan then checks. */
HD_INLINE void vec_stream(float *to, vec v) {
    *(vec *)to = v;
}

HD_INLINE void vec_stream_fence(void) {}

HD_INLINE vec vec_fma(vec a, vec b, vec c) {
#ifdef HD_ROUND_ONCE /* for a twin that must give the bits of real instructions */
    for (int i = 0; i < LANES; i++)
        c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    return c;
#else
    return a * b + c;
#endif
}

HD_INLINE void vec_accumulate(vec *sum, vec a, vec b) {
    *sum += a * b;
}

HD_INLINE vec vec_at_least(vec v, vec low) {
    return vec_choose(v < low, low, v);
}

HD_INLINE vec vec_at_most(vec v, vec high) {
    return vec_choose(v > high, high, v);
}

HD_INLINE vec vec_if_negative(vec v, vec other) {
    return vec_choose(v < vec_zero(), other, v);
}

HD_INLINE vec vec_swap(vec v, int distance) {
    vec swapped = v;
    for (int lane = 0; lane < LANES; lane++)
        swapped[lane] = v[lane ^ distance];
    return swapped;
}

HD_INLINE void vec_transpose(vec rows[LANES]) {
    for (int row = 0; row < LANES; row++) {
        for (int lane = 0; lane < row; lane++) {
            const float value = rows[row][lane];
            rows[row][lane] = rows[lane][row];
            rows[lane][row] = value;
        }
    }
}

#endif
