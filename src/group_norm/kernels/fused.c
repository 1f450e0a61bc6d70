#include "group_norm/fused.h"

#include "epilogue/kernels/curves.h"
#include "epilogue/sink.h"

enum {
    TOGETHER = REGISTERS / 8, /* vectors whose steps take turns, to hide each other's latency */
    LEAD_FLOATS = 512,        /* how far ahead x is fetched; it need not exist there */
};

HD_INLINE vec coefficient(const hd_fused_rows *r, const float *values, int64_t at, int64_t lanes) {
    return r->planar ? vec_splat(*values) : vec_load_first(values + at, lanes);
}

/* The pointers are at the row. */
HD_INLINE void write_vectors(const hd_fused_rows *r, post_function *function, post_operands with,
                             int64_t at, int vectors, int64_t lanes) {
    vec values[TOGETHER];
    HD_UNROLL
    for (int64_t i = 0, column = at; i < vectors; i++, column += LANES) {
        if (i * LANES % HD_LINE_FLOATS == 0)
            prefetch_to_l2(r->x + column + LEAD_FLOATS);
        const vec d =
            vec_load_first(r->x + column, lanes) - coefficient(r, r->k.center, column, lanes);
        values[i] = function(vec_fma(d, coefficient(r, r->k.scale, column, lanes),
                                     coefficient(r, r->k.shift, column, lanes)),
                             with);
    }
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        if (r->stream)
            vec_stream(r->y + at + i * LANES, values[i]);
        else
            vec_store_first(r->y + at + i * LANES, values[i], lanes);
    }
}

HD_INLINE void write_rows(hd_fused_rows r, bool planar, post_function *function,
                          post_operands with) {
    const int64_t step = (int64_t)TOGETHER * LANES;
    r.planar = planar;
    for (int64_t row = 0; row < r.rows; row++, r.x += r.x_pitch, r.y += r.y_pitch) {
        int64_t at = 0;
        for (; at + step <= r.columns; at += step)
            write_vectors(&r, function, with, at, TOGETHER, LANES);
        for (; at < r.columns; at += LANES)
            write_vectors(&r, function, with, at, 1, hd_min(LANES, r.columns - at));
        r.k = (hd_coefficient_arrays){r.k.center + planar, r.k.scale + planar,
                                      .shift = r.k.shift + planar};
    }
}

HD_INLINE void write_either(hd_fused_rows r, post_function *function, const heddle_post_op *op) {
    if (r.planar)
        write_rows(r, true, function, operands_of(op));
    else
        write_rows(r, false, function, operands_of(op));
}

static void write(const hd_fused_rows *rows, const heddle_post_op *op) {
    hd_fused_rows r = *rows;
    r.stream &=
        (uintptr_t)r.y % HD_LINE_BYTES == 0 && (r.columns | r.y_pitch) % HD_LINE_FLOATS == 0;
    if (op->kind == HEDDLE_POST_SILU)
        write_either(r, post_silu, op);
    else if (hd_is_plain_relu(op))
        write_either(r, post_plain_relu, op);
    else
        write_either(r, post_relu, op);
    if (r.stream)
        vec_stream_fence();
}

const hd_fused_kernels HD_KERNEL(hd_group_norm_fused) = {write};
