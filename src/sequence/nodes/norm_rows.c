/* Softmax, layer norm and their kin, by the solvers of rows/. */
#include "base/checks.h"
#include "rows/solver.h"
#include "sequence/kind.h"

enum {
    X,
    WEIGHT,
    BIAS,
};

enum {
    LEAST_SIDE_BY_SIDE = 4 /* rows along an outer axis; fewer are copied to make them contiguous */
};

typedef struct {
    heddle_rows_problem problem;
    hd_device device;
    hd_rows_candidate plan;
    hd_tail tail;
} rows;

static void run(const hd_step_job *job) {
    const rows *r = job->settings;
    const hd_rows_job own = {.problem = &r->problem,
                             .device = &r->device,
                             .plan = &r->plan,
                             .tensors = {job->operands[X], .weight = job->operands[WEIGHT],
                                         .bias = job->operands[BIAS], .result = job->result},
                             .context = job->context,
                             .workspace = job->scratch,
                             .activations = r->tail.post_ops,
                             .activation_count = r->tail.post_op_count};
    hd_rows_method_of(r->plan.solver)->run(&own);
}

/* The step has its parameters, and the problem all but its `outer`. */
static heddle_status add_step(hd_schedule *schedule, hd_value *value, hd_order order, hd_step *step,
                              heddle_rows_problem problem) {
    HD_TRY(hd_arrange(schedule, value->operands[X], order, HD_DENSE, &step->operands[X]));
    HD_TRY(hd_place_value(schedule, value, order, HD_DENSE));
    problem.outer = hd_elements(&value->tensor) / (problem.width * problem.inner);
    problem.float32_parameters = true;
    rows r = {problem, {.target = *schedule->target}, .tail = value->tail};
    r.device.target.algorithm[0] = 0; /* which names a convolution's */
    r.plan = hd_rows_cheapest_on_cpu(&r.problem, &r.device);
    step->algorithm = heddle_rows_operation_name(problem.operation);
    step->run = run;
    step->result = value->tensor;
    step->overwritable = 1U << X;
    step->shared_bytes = r.plan.scratch_bytes;
    return hd_add_step(schedule, step, &r, sizeof r);
}

static heddle_status read_axis(hd_value *value) {
    int axis = 0;
    HD_TRY(hd_read_axis(value->node.axis, value->tensor.rank, &axis));
    value->node.axis = axis;
    return HEDDLE_OK;
}

/* The tensor's own order, but with the axes that have a bit innermost. */
static hd_order order_ending_in(const hd_tensor *x, unsigned axes) {
    hd_order order = hd_order_of(x);
    int count = 0;
    for (int i = 0; i < x->rank; i++)
        if (!(axes >> order.axes[i] & 1))
            order.axes[count++] = order.axes[i];
    for (int axis = 0; axis < x->rank; axis++)
        if (axes >> axis & 1)
            order.axes[count++] = axis;
    return order;
}

/* ---- Softmax ---- */

static heddle_status schedule_softmax(hd_schedule *schedule, hd_value *value) {
    const hd_tensor *x = &value->operands[X]->tensor;
    const int axis = (int)value->node.axis;
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation =
        value->node.kind == HEDDLE_NODE_SOFTMAX ? HEDDLE_SOFTMAX : HEDDLE_LOG_SOFTMAX;
    problem.width = x->sizes[axis];
    hd_order order = hd_order_of(x);
    for (int i = x->rank - 1; order.axes[i] != axis; i--)
        problem.inner *= x->sizes[order.axes[i]];
    if (problem.inner < LEAST_SIDE_BY_SIDE) {
        order = order_ending_in(x, 1U << axis);
        problem.inner = 1;
    }
    return add_step(schedule, value, order, &(hd_step){0}, problem);
}

const hd_kind hd_softmax_kind = {.operands = {{"x", HD_FLOATS, false}},
                                 .tail = HD_ACTIVATIONS,
                                 .shape = read_axis,
                                 .schedule = schedule_softmax};

/* ---- Layer norm and RMS norm ---- */

static heddle_status check_norm(const heddle_node *node) {
    return hd_check_eps(node->epsilon);
}

/* A bit for each axis of a row. */
static unsigned axes_of(const hd_value *value) {
    unsigned axes = 0;
    for (int i = 0; i < value->node.axis_count; i++)
        axes |= 1U << value->node.axes[i];
    return axes;
}

/* The sizes of one row, with 1 along the other axes. */
static hd_tensor row_of(const hd_value *value) {
    hd_tensor row = {HEDDLE_FLOAT32, .rank = value->tensor.rank};
    for (int axis = 0; axis < row.rank; axis++)
        row.sizes[axis] = axes_of(value) >> axis & 1 ? value->tensor.sizes[axis] : 1;
    return row;
}

/* Restates the node with all its axes listed, and none negative. */
static heddle_status list_axes(hd_value *value) {
    heddle_node *node = &value->node;
    int axes[HEDDLE_MAX_AXES], count = 0, first = 0;
    if (!node->axis_count)
        HD_TRY(hd_read_axis(node->axis, value->tensor.rank, &first));
    HD_TRY(hd_read_axes(node, value->tensor.rank, axes, &count));
    for (node->axis_count = 0; first < count; first++)
        node->axes[node->axis_count++] = axes[first];
    return HEDDLE_OK;
}

static heddle_status shape_norm(hd_value *value) {
    HD_TRY(list_axes(value));
    const hd_tensor row = row_of(value);
    for (int i = WEIGHT; i <= BIAS; i++) {
        hd_tensor both = row;
        if (value->operands[i] && (!hd_broadcast_sizes(&both, &value->operands[i]->tensor) ||
                                   !hd_same_sizes(&both, &row)))
            return HD_FAIL(HEDDLE_INVALID, "the %s does not broadcast to %s",
                           value->kind->operands[i].name, hd_sizes_of(&row).text);
    }
    return HEDDLE_OK;
}

/* Gives a parameter a number for each element of a row. */
static heddle_status arrange_parameter(hd_schedule *schedule, hd_value *parameter, hd_tensor row,
                                       hd_tensor *arranged) {
    if (!parameter || hd_elements(&parameter->tensor) == hd_elements(&row))
        return hd_arrange(schedule, parameter, hd_plain_order(), HD_DENSE, arranged);
    const hd_tensor repeated = hd_broadcast(&parameter->tensor, &row);
    *arranged = row;
    HD_TRY(hd_place_tensor(schedule, arranged, hd_plain_order()));
    return hd_add_copy(schedule, &repeated, arranged);
}

static heddle_status schedule_norm(hd_schedule *schedule, hd_value *value) {
    const hd_tensor *x = &value->operands[X]->tensor, row = row_of(value);
    hd_step step = {0};
    for (int i = WEIGHT; i <= BIAS; i++)
        HD_TRY(arrange_parameter(schedule, value->operands[i], row, &step.operands[i]));
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation =
        value->node.kind == HEDDLE_NODE_LAYER_NORM ? HEDDLE_LAYER_NORM : HEDDLE_RMS_NORM;
    problem.width = hd_elements(&row);
    problem.eps = value->node.epsilon;
    return add_step(schedule, value, order_ending_in(x, axes_of(value)), &step, problem);
}

const hd_kind hd_layer_norm_kind = {
    .operands = {{"x", HD_FLOATS, false}, {"weight", HD_FLOATS, true}, {"bias", HD_FLOATS, true}},
    .tail = HD_ACTIVATIONS,
    .check = check_norm,
    .shape = shape_norm,
    .schedule = schedule_norm};
