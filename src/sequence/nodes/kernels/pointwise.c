#include "sequence/nodes/pointwise.h"

#include "simd/elementary.h"

#include <math.h>

typedef vec lanewise(vec a, vec b, vec c);

HD_INLINE vec load(hd_block block, int64_t row, int64_t column, int64_t lanes) {
    const float *first = block.data + row * block.row;
    return !block.column    ? vec_splat(*first)
           : lanes == LANES ? vec_load(first + column)
                            : vec_load_first(first + column, lanes);
}

HD_INLINE vec compute_at(const hd_blocks *x, lanewise *function, int operands, int64_t row,
                         int64_t column, int64_t lanes) {
    return function(load(x->a, row, column, lanes),
                    operands > 1 ? load(x->b, row, column, lanes) : vec_zero(),
                    operands > 2 ? load(x->c, row, column, lanes) : vec_zero());
}

HD_INLINE void each(const hd_blocks *blocks, lanewise *function, int operands) {
    const hd_blocks x = *blocks;
    for (int64_t row = 0; row < x.rows; row++) {
        float *to = x.to + row * x.to_row;
        int64_t column = 0;
        for (; column + LANES <= x.columns; column += LANES)
            vec_store(to + column, compute_at(&x, function, operands, row, column, LANES));
        const int64_t lanes = x.columns - column;
        if (lanes)
            vec_store_first(to + column, compute_at(&x, function, operands, row, column, lanes),
                            lanes);
    }
}

/* A comparison's true is all ones, which is a NaN. */
HD_INLINE vec nan_where(vec b, vec v) {
    return (vec)((vec_int)v | (b != b)); /* NOLINT(misc-redundant-expression) */
}

#define FUNCTION(name, expression)                                                                 \
    HD_INLINE vec name(vec a, vec b, vec c) {                                                      \
        (void)b, (void)c;                                                                          \
        return expression;                                                                         \
    }

/* For those that no network spends its time in. */
#define SCALAR_FUNCTION(name, expression)                                                          \
    static vec name(vec a, vec b, vec c) {                                                         \
        (void)b, (void)c;                                                                          \
        for (int i = 0; i < LANES; i++)                                                            \
            a[i] = expression;                                                                     \
        return a;                                                                                  \
    }

FUNCTION(add, a + b)
FUNCTION(subtract, a - b)
FUNCTION(multiply, (a * b))
FUNCTION(divide, a / b)
FUNCTION(multiply_add, vec_fma(a, b, c))
FUNCTION(maximum, nan_where(b, vec_at_least(a, b)))
FUNCTION(minimum, nan_where(b, vec_at_most(a, b)))
FUNCTION(prelu, vec_if_negative(a, (a * b)))
FUNCTION(square, (a * a))
FUNCTION(cube, (a * a * a))
FUNCTION(negate, -a)
FUNCTION(absolute, vec_abs(a))
FUNCTION(reciprocal, 1 / a)
FUNCTION(power_of_e, vec_exp_any(a))
FUNCTION(logarithm, vec_log(a))
FUNCTION(error_function, vec_erf(a))
SCALAR_FUNCTION(power, powf(a[i], b[i]))
SCALAR_FUNCTION(round_down, floorf(a[i]))
SCALAR_FUNCTION(round_up, ceilf(a[i]))
SCALAR_FUNCTION(root, sqrtf(a[i]))

static void raise_to_power(const hd_blocks *x) {
    const float exponent = x->b.row || x->b.column ? NAN : *x->b.data;
    if (exponent == 2)
        each(x, square, 1);
    else if (exponent == 3)
        each(x, cube, 1);
    else
        each(x, power, 2);
}

#define CASE(kind, function, operands)                                                             \
    case HEDDLE_NODE_##kind:                                                                       \
        each(blocks, function, operands);                                                          \
        break;

static void compute(heddle_node_kind kind, const hd_blocks *blocks) {
    switch (kind) {
        CASE(ADD, add, 2)
        CASE(SUBTRACT, subtract, 2)
        CASE(MULTIPLY, multiply, 2)
        CASE(DIVIDE, divide, 2)
        CASE(BATCH_NORM, multiply_add, 3)
        CASE(MAXIMUM, maximum, 2)
        CASE(MINIMUM, minimum, 2)
        CASE(PRELU, prelu, 2)
        CASE(NEGATE, negate, 1)
        CASE(ABS, absolute, 1)
        CASE(FLOOR, round_down, 1)
        CASE(CEIL, round_up, 1)
        CASE(SQRT, root, 1)
        CASE(RECIPROCAL, reciprocal, 1)
        CASE(EXP, power_of_e, 1)
        CASE(LOG, logarithm, 1)
        CASE(ERF, error_function, 1)
    case HEDDLE_NODE_POWER:
        raise_to_power(blocks);
        break;
    default: /* the kinds of arithmetic.c, which lists them all, are above */
        __builtin_trap();
    }
}

const hd_pointwise_kernels HD_KERNEL(hd_pointwise) = {compute};
