/* Each kernel is compiled in a few forms, in which what is known of a sweep is a constant. */
#ifndef HD_BATCH_NORM_KERNELS_FORM_H
#define HD_BATCH_NORM_KERNELS_FORM_H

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
                      .ahead = s.ahead};
}

/* All three call kernel(sweep, backward, ...). */
#define IN_ITS_DIRECTION(kernel, sweep, ...)                                                       \
    ((sweep).dy ? kernel(sweep, true, __VA_ARGS__) : kernel(sweep, false, __VA_ARGS__))

#define IN_DTYPE(dtype, kernel, sweep, ...)                                                        \
    (is_plain(sweep) ? IN_ITS_DIRECTION(kernel, in_form(*(sweep), dtype, true), __VA_ARGS__)       \
                     : IN_ITS_DIRECTION(kernel, in_form(*(sweep), dtype, false), __VA_ARGS__))

/* With sanitizers, all the forms take a minute to compile. One runs the same lines. */
#ifdef HD_SANITIZE
#define IN_ITS_FORM(kernel, sweep, ...) IN_ITS_DIRECTION(kernel, *(sweep), __VA_ARGS__)
#else
#define IN_ITS_FORM(kernel, sweep, ...)                                                            \
    ((sweep)->dtype == HEDDLE_FLOAT32   ? IN_DTYPE(HEDDLE_FLOAT32, kernel, sweep, __VA_ARGS__)     \
     : (sweep)->dtype == HEDDLE_FLOAT16 ? IN_DTYPE(HEDDLE_FLOAT16, kernel, sweep, __VA_ARGS__)     \
                                        : IN_DTYPE(HEDDLE_BFLOAT16, kernel, sweep, __VA_ARGS__))
#endif

HD_INLINE vec load_gradient(const hd_sweep *s, int64_t index, int64_t lanes) {
    const vec dy = vec_load_as(s->dtype, s->dy, index, lanes);
    return s->mask ? apply_mask(s->mask, index, lanes, dy) : dy;
}

/* Starts the inputs past `index` on their way. They need not exist. */
HD_INLINE void fetch_ahead(const hd_sweep *s, bool backward, int64_t index) {
    const int64_t offset = (index + s->ahead) * (s->dtype == HEDDLE_FLOAT32 ? 4 : 2);
    if (s->ahead && s->x)
        prefetch_to_l2((const char *)s->x + offset);
    if (s->ahead && backward)
        prefetch_to_l2((const char *)s->dy + offset);
}

#endif
