/* Activations, and arithmetic on one value or two. */
#include "base/status.h"
#include "epilogue/post_ops.h"
#include "sequence/kind.h"
#include "sequence/nodes/pointwise.h"
#include "sequence/sequence.h"

#include <math.h>

static heddle_status check_activation(const heddle_node *node) {
    const heddle_post_op ops[HEDDLE_MAX_POST_OPS] = {node->activation};
    HD_TRY(hd_check_post_ops(ops, 1));
    if (heddle_post_ops_read_addend(ops, 1) || heddle_post_ops_read_slopes(ops, 1))
        return HD_FAIL(HEDDLE_INVALID,
                       "%s reads a second tensor, so it is no activation: add a "
                       "node with two operands",
                       heddle_post_op_describe((int)ops->kind)->name);
    return HEDDLE_OK;
}

static heddle_status shape_binary(hd_value *value) {
    const hd_tensor *other = &value->operands[1]->tensor;
    if (value->origin->no_broadcast && !hd_same_sizes(&value->tensor, other))
        return HD_FAIL(HEDDLE_INVALID, "the addend must have the result's sizes");
    if (!hd_broadcast_sizes(&value->tensor, other))
        return HD_FAIL(HEDDLE_INVALID, "the operands' sizes do not broadcast");
    return HEDDLE_OK;
}

/* ---- Known numbers ---- */

static hd_number binary_element(const hd_value *value, const int64_t *index) {
    const hd_number a = hd_number_in(value->operands[0], index, value->tensor.rank);
    const hd_number b = hd_number_in(value->operands[1], index, value->tensor.rank);
    switch (value->node.kind) {
    case HEDDLE_NODE_ADD:
        return a + b;
    case HEDDLE_NODE_SUBTRACT:
        return a - b;
    case HEDDLE_NODE_MULTIPLY:
        return a * b;
    case HEDDLE_NODE_DIVIDE:
        return hd_is_floating(value->tensor.dtype) ? a / b : (a - fmodl(a, b)) / b;
    case HEDDLE_NODE_POWER:
        return powl(a, b);
    case HEDDLE_NODE_MAXIMUM:
        return isnan(a) || a > b ? a : b;
    case HEDDLE_NODE_MINIMUM:
        return isnan(a) || a < b ? a : b;
    case HEDDLE_NODE_PRELU:
        return a < 0 ? a * b : a;
    default: /* kinds.c gives this no other kind */
        __builtin_trap();
    }
}

static hd_number unary_element(const hd_value *value, const int64_t *index) {
    const hd_number x = hd_number_in(value->operands[0], index, value->tensor.rank);
    switch (value->node.kind) {
    case HEDDLE_NODE_NEGATE:
        return -x;
    case HEDDLE_NODE_ABS:
        return fabsl(x);
    case HEDDLE_NODE_FLOOR:
        return floorl(x);
    case HEDDLE_NODE_CEIL:
        return ceill(x);
    case HEDDLE_NODE_SQRT:
        return sqrtl(x);
    case HEDDLE_NODE_RECIPROCAL:
        return 1 / x;
    case HEDDLE_NODE_EXP:
        return expl(x);
    case HEDDLE_NODE_LOG:
        return logl(x);
    case HEDDLE_NODE_ERF:
        return erfl(x);
    default: /* kinds.c gives this no other kind */
        __builtin_trap();
    }
}

/* ---- Steps ---- */

hd_program hd_program_of(const hd_value *value) {
    const hd_instruction own = {value->node.kind, (int)value->operand_count - 1, false,
                                value->node.activation};
    return value->program ? *value->program : (hd_program){{own}, 1};
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    const hd_program program = hd_program_of(value);
    return hd_schedule_program(schedule, value, &program, value->operands, value->operand_count);
}

bool hd_is_pointwise_value(const hd_value *value) {
    return value->kind && value->kind->schedule == schedule;
}

const hd_kind hd_activation_kind = {
    {{"x", HD_FLOATS, false}}, .check = check_activation, .schedule = schedule};

const hd_kind hd_binary_kind = {{{"a", HD_NUMBERS, false}, {"b", HD_NUMBERS, false}},
                                .shape = shape_binary,
                                .element = binary_element,
                                .schedule = schedule};

const hd_kind hd_unary_kind = {
    {{"x", HD_NUMBERS, false}}, .element = unary_element, .schedule = schedule};
