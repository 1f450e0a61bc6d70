/* Each kernel is compiled in a few forms, in which what is known of a sweep is a constant. */
#ifndef HD_BATCH_NORM_KERNELS_VARIANTS_H
#define HD_BATCH_NORM_KERNELS_VARIANTS_H

#include "base/memory.h"
#include "batch_norm/kernels/mask.h"
#include "batch_norm/slabs.h"
#include "simd/halves.h"

/* Nothing is fused, and nothing frozen. */
HD_INLINE bool is_plain(const hd_sweep *s) {
    return s->x && !s->relu && !s->addend && !s->daddend;
}

HD_INLINE hd_sweep in_form(hd_sweep s, heddle_dtype dtype, bool plain) {
    s.dtype = dtype;
    s.stream &= dtype == HEDDLE_FLOAT32;
    if (!plain)
        return s;
    if (!s.x)
        __builtin_unreachable();
    return (hd_sweep){dtype,
                      s.x,
                      .dy = s.dy,
                      .result = s.result,
                      .stream = s.stream,
                      .repeatable = s.repeatable,
                      .interleaved = s.interleaved,
                      .ahead = s.ahead};
}

/* DEFINE_FORMS(name, kernel, arrays) defines name(sweep, patch, arrays), which calls the form of
 * kernel(sweep, backward, patch, arrays) that suits the sweep. Each form is a function of its own,
 * as GCC spills the inner loops of one that holds them all. */
#define FORM(name, kernel, type, dtype, plain, backward)                                           \
    static void name(const hd_sweep *s, const hd_patch *patch, const type *arrays) {               \
        kernel(in_form(*s, dtype, plain), backward, *patch, *arrays);                              \
    }

#define FORMS_OF(name, kernel, type, dtype)                                                        \
    FORM(name##_fused, kernel, type, dtype, false, false)                                          \
    FORM(name##_fused_backward, kernel, type, dtype, false, true)                                  \
    FORM(name##_plain, kernel, type, dtype, true, false)                                           \
    FORM(name##_plain_backward, kernel, type, dtype, true, true)                                   \
    static __typeof__(name##_plain) *const name[2][2] = {{name##_fused, name##_fused_backward},    \
                                                         {name##_plain, name##_plain_backward}};

#define DEFINE_FORMS(name, kernel, type)                                                           \
    FORMS_OF(name##_float32, kernel, type, HEDDLE_FLOAT32)                                         \
    FORMS_OF(name##_float16, kernel, type, HEDDLE_FLOAT16)                                         \
    FORMS_OF(name##_bfloat16, kernel, type, HEDDLE_BFLOAT16)                                       \
    static void name(const hd_sweep *s, const hd_patch *patch, const type *arrays) {               \
        (s->dtype == HEDDLE_FLOAT32 ? name##_float32                                               \
         : s->dtype == HEDDLE_FLOAT16                                                              \
             ? name##_float16                                                                      \
             : name##_bfloat16)[is_plain(s)][s->dy != NULL](s, patch, arrays);                     \
    }

HD_INLINE vec load_gradient(const hd_sweep *s, int64_t index, int64_t lanes) {
    const vec dy = vec_load_as(s->dtype, s->dy, index, lanes);
    return s->mask ? apply_mask(s->mask, index, lanes, dy) : dy;
}

/* Starts the inputs a little way past `index` on their way to L2. They need not exist. Streams that
 * take turns need this, as Zen 5's prefetchers lose track of them. Fetching them into L1 would gain
 * a Xeon 4%, but makes Zen 4 take a third longer. */
HD_INLINE void lead_stream(const hd_sweep *s, bool backward, int64_t index) {
    const int64_t lead_bytes = 2048, offset = index * hd_dtype_bytes(s->dtype) + lead_bytes;
    if (s->x)
        prefetch_to_l2((const char *)s->x + offset);
    if (s->addend)
        prefetch_to_l2((const char *)s->addend + offset);
    if (backward)
        prefetch_to_l2((const char *)s->dy + offset);
}

/* Gives `count` floats one value, and may write up to a vector more. */
HD_INLINE void spread(float *to, int64_t count, float value) {
    for (int64_t at = 0; at < count; at += LANES)
        vec_store(to + at, vec_splat(value));
}

/* Whether a planar patch is best taken as columns, hd_joined_planes() at a time. Joined planes can
 * also be streamed. */
HD_INLINE bool joins_planes(const hd_sweep *s, const hd_patch *patch) {
    const int64_t longest = s->stream ? HD_LONGEST_JOINED_PLANE : 16 * LANES;
    return patch->plane <= longest && patch->rows >= HD_LEAST_JOINED_ROWS;
}

/* The next such columns, from plane `first` on. */
HD_INLINE hd_patch join_planes(const hd_patch *patch, int64_t first) {
    const int64_t planes = hd_min(hd_joined_planes(patch->plane), patch->planes - first);
    return (hd_patch){patch->start + first * patch->plane,
                      patch->rows,
                      planes * patch->plane,
                      patch->stride,
                      planes,
                      patch->plane};
}

#endif
