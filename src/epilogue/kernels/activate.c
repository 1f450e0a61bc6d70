/* GCC lets the steps of several vectors take turns only if it is asked to. */
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off")
#endif

#include "epilogue/activate.h"

#include "epilogue/kernels/curves.h"
#include "epilogue/sink.h"
#include "epilogue/table.h"

enum {
    /* Vectors whose steps take turns, to hide each other's latency. */
    TOGETHER = REGISTERS / 8,
};

HD_INLINE void map_vectors(post_function *function, post_operands operands, bool reads,
                           hd_value_rows a, int64_t at, int vectors, int64_t lanes) {
    vec values[TOGETHER];
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        if (reads)
            operands.tensor = vec_load_first(a.with + at + i * LANES, lanes);
        values[i] = function(vec_load_first(a.from + at + i * LANES, lanes), operands);
    }
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        vec_store_first(a.to + at + i * LANES, values[i], lanes);
}

HD_INLINE void map(post_function *function, const heddle_post_op *op, bool reads, hd_value_rows a) {
    const post_operands operands = operands_of(op);
    const int64_t step = (int64_t)TOGETHER * LANES;
    for (int64_t row = 0; row < a.count; row++) {
        int64_t at = 0;
        for (; at + step <= a.length; at += step)
            map_vectors(function, operands, reads, a, at, TOGETHER, LANES);
        for (; at < a.length; at += LANES)
            map_vectors(function, operands, reads, a, at, 1, hd_min(LANES, a.length - at));
        if (row + 1 == a.count)
            break;
        a.from += a.pitch;
        a.to += a.pitch;
        if (reads)
            a.with += a.with_pitch;
    }
}

#define MAP_ROW(kind, name, tensor, ...)                                                           \
    case kind:                                                                                     \
        map(post_##name, op, (tensor) != HD_READS_NOTHING, *rows);                                 \
        break;

static void map_rows(const heddle_post_op *op, const hd_value_rows *rows) {
    if (hd_is_plain_relu(op))
        map(post_plain_relu, op, false, *rows);
    else
        switch (op->kind) { HD_POST_OPS(MAP_ROW) }
}

static void combine(const heddle_post_op *op, const float *from, const float *with, float *to,
                    int64_t count) {
    map_rows(op, &(hd_value_rows){from, with, to, .count = 1, .length = count});
}

static void activate(const heddle_post_op *op, const float *from, float *to, int64_t count) {
    combine(op, from, from, to, count);
}

const hd_activation_kernels HD_KERNEL(hd_activation) = {activate, combine, map_rows};
