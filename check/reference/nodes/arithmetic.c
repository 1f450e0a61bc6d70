/* Norms, softmax, and the arithmetic of single elements. */
#include "check/reference/nodes/call.h"
#include "check/reference/post_ops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Norms ---- */

/* Whether the operands from `first` on are absent, or have so many numbers. */
static bool have_count(const node_call *call, int first, int64_t count) {
    for (int i = first; i < call->node->operand_count; i++)
        if (call->operands[i] && reference_elements(call->operands[i]) != count)
            return false;
    return true;
}

static bool has_last_sizes(const reference_tensor *part, const reference_tensor *whole) {
    return part->rank <= whole->rank && memcmp(part->sizes, whole->sizes + whole->rank - part->rank,
                                               (size_t)part->rank * sizeof *part->sizes) == 0;
}

/* By the weight, which is operand `first`, and the bias after it. */
static double scaled(const node_call *call, int first, int64_t number, double v) {
    const reference_tensor *weight = operand_of(call, first), *bias = operand_of(call, first + 1);
    return v * (weight ? weight->data[number] : 1) + (bias ? bias->data[number] : 0);
}

reference_verdict reference_node_batch_norm(const node_call *call) {
    const reference_tensor *x = call->x, *mean = call->operands[1], *variance = call->operands[2];
    ASSUME(x->rank >= 2 && have_count(call, 1, x->sizes[1]));
    const int64_t plane = reference_size_between(x, 2, x->rank);
    for (int64_t i = 0, count = reference_elements(x); i < count; i++) {
        const int64_t c = i / plane % x->sizes[1];
        call->y->data[i] =
            scaled(call, 3, c,
                   (x->data[i] - mean->data[c]) / sqrt(variance->data[c] + call->node->epsilon));
    }
    return REFERENCE_DONE;
}

static void normalize(const heddle_node *node, double *values, int64_t count) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count && node->kind != HEDDLE_NODE_RMS_NORM; i++)
        mean += values[i] / (double)count;
    for (int64_t i = 0; i < count; i++)
        variance += (values[i] - mean) * (values[i] - mean) / (double)count;
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) / sqrt(variance + node->epsilon);
}

/* The number of the element whose index is the sum of two. */
static int64_t number_at(const reference_tensor *tensor, const int64_t *a, const int64_t *b) {
    int64_t number = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        number = number * tensor->sizes[axis] + a[axis] + b[axis];
    return number;
}

static reference_verdict normalize_listed_axes(const node_call *call) {
    const reference_tensor *y = call->y, *weight = operand_of(call, 1), *bias = operand_of(call, 2);
    int axes[HEDDLE_MAX_AXES], count = 0;
    REQUIRE(reference_axes(call->node, y->rank, axes, &count));
    reference_tensor rows = *y, row = *y;
    for (int i = 0; i < count; i++)
        rows.sizes[axes[i]] = 1;
    for (int axis = 0; axis < y->rank; axis++)
        row.sizes[axis] = rows.sizes[axis] == 1 ? y->sizes[axis] : 1;
    const int64_t width = reference_elements(&row);
    for (int i = 1; i < call->node->operand_count; i++)
        ASSUME(!call->operands[i] || has_last_sizes(call->operands[i], &row));
    double *values = malloc((size_t)(width + 1) * sizeof *values);
    int64_t start[HEDDLE_MAX_AXES] = {0}, at[HEDDLE_MAX_AXES] = {0};
    for (int64_t left = reference_elements(&rows); left > 0; left--) {
        for (int64_t i = 0; i < width; i++, reference_advance(&row, at))
            values[i] = y->data[number_at(y, start, at)];
        normalize(call->node, values, width);
        for (int64_t i = 0; i < width; i++, reference_advance(&row, at))
            y->data[number_at(y, start, at)] =
                values[i] * (weight ? reference_at(weight, at, y->rank) : 1) +
                (bias ? reference_at(bias, at, y->rank) : 0);
        reference_advance(&rows, start);
    }
    free(values);
    return REFERENCE_DONE;
}

reference_verdict reference_node_norm(const node_call *call) {
    const heddle_node *node = call->node;
    const reference_tensor *y = call->y;
    int64_t together = 0, weights = 0, plane = 1;
    if (node->kind == HEDDLE_NODE_LAYER_NORM || node->kind == HEDDLE_NODE_RMS_NORM) {
        if (node->axis_count)
            return normalize_listed_axes(call);
        int axis = 0;
        REQUIRE(reference_axis(node->axis, y->rank, &axis));
        for (int i = 1; i < node->operand_count; i++)
            ASSUME(!call->operands[i] || has_last_sizes(call->operands[i], y));
        together = weights = reference_size_between(y, axis, y->rank);
    } else {
        ASSUME(y->rank >= 2 && y->sizes[1] > 0);
        weights = y->sizes[1];
        const int64_t groups = node->kind == HEDDLE_NODE_GROUP_NORM ? node->groups : weights;
        REQUIRE(weights % groups == 0);
        plane = reference_size_between(y, 2, y->rank);
        together = weights / groups * plane;
    }
    ASSUME(have_count(call, 1, weights));
    const int64_t count = reference_elements(y);
    for (int64_t i = 0; i < count; i += together)
        normalize(node, y->data + i, together);
    for (int64_t i = 0; i < count; i++)
        y->data[i] = scaled(call, 1, i / plane % weights, y->data[i]);
    return REFERENCE_DONE;
}

reference_verdict reference_node_softmax(const node_call *call) {
    const reference_tensor *y = call->y;
    int axis = 0;
    ASSUME(y->rank > 0);
    REQUIRE(reference_axis(call->node->axis, y->rank, &axis));
    const int64_t step = reference_size_between(y, axis + 1, y->rank), size = y->sizes[axis];
    for (int64_t line = 0; size > 0 && line < reference_elements(y) / size; line++) {
        double *values = y->data + line / step * step * size + line % step;
        double largest = -INFINITY, sum = 0;
        for (int64_t i = 0; i < size; i++)
            largest = fmax(largest, values[i * step]);
        for (int64_t i = 0; i < size; i++)
            sum += exp(values[i * step] - largest);
        for (int64_t i = 0; i < size; i++) {
            const double logarithm = values[i * step] - largest - log(sum);
            values[i * step] = call->node->kind == HEDDLE_NODE_SOFTMAX ? exp(logarithm) : logarithm;
        }
    }
    return REFERENCE_DONE;
}

/* ---- Single elements ---- */

static double apply(const heddle_node *node, double a, double b) {
    switch (node->kind) {
    case HEDDLE_NODE_ACTIVATION:
        return reference_post_ops(&node->activation, 1, a, 0, 0).value;
    case HEDDLE_NODE_ADD:
        return a + b;
    case HEDDLE_NODE_SUBTRACT:
        return a - b;
    case HEDDLE_NODE_MULTIPLY:
        return a * b;
    case HEDDLE_NODE_DIVIDE:
        return a / b;
    case HEDDLE_NODE_POWER:
        return pow(a, b);
    case HEDDLE_NODE_MAXIMUM:
        return reference_larger(a, b);
    case HEDDLE_NODE_MINIMUM:
        return -reference_larger(-a, -b);
    case HEDDLE_NODE_PRELU:
        return a < 0 ? a * b : a;
    case HEDDLE_NODE_NEGATE:
        return -a;
    case HEDDLE_NODE_ABS:
        return fabs(a);
    case HEDDLE_NODE_FLOOR:
        return floor(a);
    case HEDDLE_NODE_CEIL:
        return ceil(a);
    case HEDDLE_NODE_SQRT:
        return sqrt(a);
    case HEDDLE_NODE_RECIPROCAL:
        return 1 / a;
    case HEDDLE_NODE_EXP:
        return exp(a);
    case HEDDLE_NODE_LOG:
        return log(a);
    case HEDDLE_NODE_ERF:
        return erf(a);
    default: /* function_of() sends no other kind here */
        return NAN;
    }
}

reference_verdict reference_node_pointwise(const node_call *call) {
    const reference_tensor *a = call->x, *b = operand_of(call, 1);
    reference_tensor *y = call->y;
    REQUIRE(!b || reference_broadcast(y, b));
    ASSUME(reference_renew(call));
    const bool is_whole = y->dtype >= HEDDLE_BOOL;
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0, count = reference_elements(y); i < count; i++) {
        const double v = apply(call->node, reference_at(a, index, y->rank),
                               b ? reference_at(b, index, y->rank) : 0);
        ASSUME(!is_whole || isfinite(v));
        y->data[i] = is_whole ? trunc(v) : v;
        reference_advance(y, index);
    }
    return REFERENCE_DONE;
}
