#include "check/reference/post_ops.h"

#include <math.h>

static double between(double v, double low, double high) {
    return v < low ? low : v > high ? high : v;
}

static double sigmoid(double v) {
    return 1 / (1 + exp(-v));
}

static double softplus(double v) {
    return v > 0 ? v + log1p(exp(-v)) : log1p(exp(v));
}

static double apply(const heddle_post_op *op, double v, double addend, double slope) {
    switch (op->kind) {
    case HEDDLE_POST_RELU:
        return !(v < 0) ? v : op->slope == 0 ? 0 : op->slope * v;
    case HEDDLE_POST_CLAMP:
        return between(v, op->low, op->high);
    case HEDDLE_POST_SUM:
        return v + op->scale * addend;
    case HEDDLE_POST_SILU:
        return v * sigmoid(v);
    case HEDDLE_POST_SIGMOID:
        return sigmoid(v);
    case HEDDLE_POST_TANH:
        return tanh(v);
    case HEDDLE_POST_GELU:
        return v * erfc(-v / sqrt(2)) / 2;
    case HEDDLE_POST_GELU_TANH:
        return v * sigmoid(sqrt(2 / acos(-1)) * 2 * (v + 0.044715 * v * v * v));
    case HEDDLE_POST_HARDSWISH:
        return v * (between(v + 3, 0, 6) / 6);
    case HEDDLE_POST_HARDSIGMOID:
        return between(v / op->high + 0.5, 0, 1);
    case HEDDLE_POST_ELU:
        return v < 0 ? op->scale * expm1(v) : v;
    case HEDDLE_POST_SOFTPLUS:
        return softplus(op->scale * v) / op->scale;
    case HEDDLE_POST_MISH:
        return v * tanh(softplus(v));
    case HEDDLE_POST_PRELU:
        return v < 0 ? slope * v : v;
    case HEDDLE_POST_LINEAR:
        return v * op->scale + op->low;
    case HEDDLE_POST_PRODUCT:
        return v * addend;
    }
    return NAN;
}

static double gain_of(const heddle_post_op *op, double addend, double slope) {
    const double factor = op->kind == HEDDLE_POST_PRODUCT       ? addend
                          : op->kind == HEDDLE_POST_PRELU       ? slope
                          : op->kind == HEDDLE_POST_HARDSIGMOID ? 1 / op->high
                          : op->kind == HEDDLE_POST_LINEAR || op->kind == HEDDLE_POST_ELU
                              ? op->scale
                              : 1;
    return fmax(fabs(factor), 1);
}

reference_finished reference_post_ops(const heddle_post_op *ops, int64_t count, double value,
                                      double addend, double slope) {
    double gain = 1, added = 0;
    for (const heddle_post_op *op = ops; op < ops + count; op++) {
        value = apply(op, value, addend, slope);
        gain *= gain_of(op, addend, slope);
        added *= gain_of(op, addend, slope);
        if (op->kind == HEDDLE_POST_SUM)
            added += fabs(op->scale * addend);
        else if (op->kind != HEDDLE_POST_RELU && op->kind != HEDDLE_POST_CLAMP)
            added += 2 * fabs(value) + (op->kind == HEDDLE_POST_LINEAR ? fabsf(op->low) : 0);
    }
    return (reference_finished){value, gain, added};
}

double reference_slope(const heddle_post_op *ops, int64_t count, double value) {
    const double step = 1e-6;
    const double above = reference_post_ops(ops, count, value + step, 0, 0).value;
    const double below = reference_post_ops(ops, count, value - step, 0, 0).value;
    return count ? (above - below) / (2 * step) : 1;
}

bool reference_is_near_a_kink(const heddle_post_op *op, double input) {
    const double near = 1e-3;
    if (op->kind == HEDDLE_POST_CLAMP)
        return fabs(input - op->low) < near || fabs(input - op->high) < near;
    return op->kind == HEDDLE_POST_RELU && fabs(input) < near;
}
