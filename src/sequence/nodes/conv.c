#include "sequence/nodes/conv.h"

#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/window.h"

enum {
    SOURCE,
    WEIGHT,
    BIAS,
};

extern const hd_kind hd_linear_kind;

static bool is_linear(const hd_value *value) {
    return value->node.kind == HEDDLE_NODE_LINEAR || value->node.kind == HEDDLE_NODE_MATMUL;
}

bool hd_is_layer(const hd_value *value) {
    if (!value->kind || value->kind->tail == HD_WHOLE_TAIL)
        return value->kind;
    const hd_value *matrix =
        value->node.kind == HEDDLE_NODE_MATMUL ? value->operands[WEIGHT] : NULL;
    return matrix && matrix->fixed && matrix->tensor.rank == 2 && hd_elements(&matrix->tensor) > 0;
}

/* ---- The problem ---- */

heddle_status hd_describe_layer(hd_value *value, hd_conv_layer *layer) {
    const heddle_node *node = &value->node;
    const hd_value *weight = value->operands[WEIGHT];
    const int rank = is_linear(value) ? 0 : (int)node->window_count;
    HD_TRY(hd_check_equal("the weight's rank", weight->tensor.rank, rank + 2));
    *layer = (hd_conv_layer){value, .rank = rank, .problem = HEDDLE_CONV_PROBLEM_INIT};

    /* A matrix whose outputs are innermost is the weights of a transposed convolution. */
    const hd_order last = hd_order_ending_in(rank + 2, rank ? 1 : 0);
    const bool is_last = weight->tensor.storage &&
                         !hd_lies(&weight->tensor, hd_plain_order(), HD_DENSE) &&
                         hd_lies(&weight->tensor, last, HD_DENSE);
    const bool swaps = is_last && !rank;
    const bool transposed =
        node->kind == HEDDLE_NODE_TRANSPOSED_CONV || node->kind == HEDDLE_NODE_MATMUL;
    layer->weight_order = is_last ? last : hd_plain_order();
    if (weight->fixed && hd_is_constant(weight) &&
        hd_lies(&weight->tensor, layer->weight_order, HD_DENSE))
        layer->weights = hd_constant_data(&weight->tensor);

    heddle_conv_problem *p = &layer->problem;
    p->pass = transposed != swaps ? HEDDLE_CONV_BACKWARD_DATA : HEDDLE_CONV_FORWARD;
    p->layout = HEDDLE_NHWC;
    p->weight_layout = is_last && rank ? HEDDLE_NHWC : HEDDLE_NCHW;
    p->packed_weights = layer->weights;
    p->groups = rank ? node->groups : 1;
    p->out_channels = weight->tensor.sizes[swaps];
    p->in_channels = hd_times(weight->tensor.sizes[!swaps], p->groups);
    p->height.input = p->width.input = 1;
    for (int i = 0; i < rank; i++) {
        const heddle_window *w = &node->windows[i];
        *hd_layer_axis(layer, i) = (heddle_conv_axis){
            1, weight->tensor.sizes[2 + i], w->stride, w->dilation, w->pad_before, w->pad_after};
    }
    return HEDDLE_OK;
}

static int64_t source_channels(const heddle_conv_problem *problem) {
    return problem->pass == HEDDLE_CONV_FORWARD ? problem->in_channels : problem->out_channels;
}

static int64_t result_channels(const heddle_conv_problem *problem) {
    return problem->pass == HEDDLE_CONV_FORWARD ? problem->out_channels : problem->in_channels;
}

/* The whole problem, and the sizes of its result. */
static heddle_status describe_sizes(hd_value *value, hd_conv_layer *layer, hd_tensor *result) {
    HD_TRY(hd_describe_layer(value, layer));
    heddle_conv_problem *p = &layer->problem;
    const hd_tensor *source = &value->operands[SOURCE]->tensor;
    const int rank = layer->rank, channel_axis = rank ? 1 : source->rank - 1;
    HD_TRY(hd_check_range("the source's rank", source->rank, rank ? rank + 2 : 1,
                          rank ? rank + 2 : HEDDLE_MAX_AXES));
    HD_TRY(hd_check_equal("the source's channel count", source->sizes[channel_axis],
                          source_channels(p)));
    result->sizes[channel_axis] = result_channels(p);
    p->batch = hd_size_between(source, 0, rank ? 1 : channel_axis);
    for (int i = 0; i < rank; i++) {
        heddle_conv_axis *axis = hd_layer_axis(layer, i);
        axis->input = source->sizes[2 + i];
        HD_TRY(hd_check_range("a spatial size", axis->input, 1, HEDDLE_CONV_MAX_SIZE));
        if (p->pass == HEDDLE_CONV_BACKWARD_DATA)
            axis->input = (axis->input - 1) * axis->stride +
                          hd_window_span(&value->node.windows[i]) - axis->pad_before -
                          axis->pad_after;
    }
    int64_t sizes[HD_MAX_RANK];
    HD_TRY(heddle_conv_output_sizes(p, sizes));
    for (int i = 0; i < rank; i++)
        result->sizes[2 + i] = p->pass == HEDDLE_CONV_FORWARD ? sizes[HD_MAX_RANK - rank + i]
                                                              : hd_layer_axis(layer, i)->input;
    return HEDDLE_OK;
}

static hd_order source_order(const hd_value *value) {
    return is_linear(value) ? hd_plain_order()
                            : hd_order_ending_in(value->operands[SOURCE]->tensor.rank, 1);
}

/* ---- Sizes ---- */

static heddle_status check(const heddle_node *node) {
    HD_TRY(hd_check_range("groups", node->groups, 1, HEDDLE_CONV_MAX_SIZE));
    return hd_check_windows(node);
}

static heddle_status shape_linear(hd_value *value) {
    hd_conv_layer layer;
    HD_TRY(describe_sizes(value, &layer, &value->tensor));
    value->tail.order = source_order(value);
    const hd_value *bias = value->operands[BIAS];
    if (!bias)
        return HEDDLE_OK;
    HD_TRY(hd_check_equal("the bias's rank", bias->tensor.rank, 1));
    HD_TRY(
        hd_check_equal("the bias's size", bias->tensor.sizes[0], result_channels(&layer.problem)));
    if (hd_is_constant(bias) && hd_lies(&bias->tensor, hd_plain_order(), HD_DENSE)) {
        value->tail.bias = hd_constant_data(&bias->tensor);
        value->operands[BIAS] = NULL;
    }
    return HEDDLE_OK;
}

static heddle_status shape_conv(hd_value *value) {
    heddle_node *node = &value->node;
    const hd_tensor *weight = &value->operands[WEIGHT]->tensor;
    HD_TRY(hd_check_equal("the source's rank", value->tensor.rank, node->window_count + 2));
    HD_TRY(hd_check_equal("the weight's rank", weight->rank, node->window_count + 2));
    for (int64_t i = 0; i < node->window_count; i++)
        node->windows[i].kernel = weight->sizes[2 + i];
    HD_TRY(hd_check_windows(node));
    hd_resolve_padding(node, &value->tensor, node->kind == HEDDLE_NODE_TRANSPOSED_CONV);
    return shape_linear(value);
}

heddle_status hd_make_linear(hd_value *value) {
    value->kind = &hd_linear_kind;
    value->operands[BIAS] = NULL;
    value->operand_count = BIAS + 1;
    return shape_linear(value);
}

/* ---- Steps ---- */

static void run(const hd_step_job *job) {
    const hd_conv_layer *layer = job->settings;
    const hd_conv_tensors tensors = {job->operands[SOURCE], job->operands[HD_ADDEND], job->result,
                                     job->operands[WEIGHT], job->operands[BIAS]};
    hd_run_conv(layer, &layer->whole, &tensors, job->context);
}

/* The addend must lie as the result does. If it does not, it is copied there first. */
static heddle_status take_addend(hd_schedule *schedule, const hd_value *value, hd_step *step) {
    if (!value->tail.addend)
        return HEDDLE_OK;
    const hd_tensor *addend = &value->tail.addend->tensor, *copy = &value->tail.addend->copy;
    addend = copy->storage && hd_same_strides(copy, &step->result) ? copy : addend;
    const bool alike = hd_same_strides(addend, &step->result);
    step->operands[HD_ADDEND] = alike ? *addend : step->result;
    step->overwritable = 1U << HD_ADDEND;
    return alike ? HEDDLE_OK : hd_add_copy(schedule, addend, &step->result);
}

static int64_t pitch_of(const hd_tensor *tensor, hd_order order) {
    return hd_lies(tensor, order, HD_DENSE) ? 0 : hd_pitch(tensor, order);
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    const hd_tail *tail = &value->tail;
    hd_conv_layer layer;
    HD_TRY(describe_sizes(value, &layer, &(hd_tensor){0}));
    heddle_conv_problem *p = &layer.problem;
    memcpy(p->post_ops, tail->post_ops, sizeof p->post_ops);
    p->post_op_count = tail->post_op_count;

    hd_step step = {.run = run};
    hd_value **operands = value->operands;
    HD_TRY(hd_arrange(schedule, operands[SOURCE], source_order(value), HD_EVEN_ROWS,
                      &step.operands[SOURCE]));
    HD_TRY(hd_arrange(schedule, operands[WEIGHT], layer.weight_order, HD_DENSE,
                      &step.operands[WEIGHT]));
    HD_TRY(hd_arrange(schedule, operands[BIAS], hd_plain_order(), HD_DENSE, &step.operands[BIAS]));
    HD_TRY(hd_place_value(schedule, value, tail->order, HD_EVEN_ROWS));
    step.result = value->tensor;
    HD_TRY(take_addend(schedule, value, &step));
    layer.pitches = (hd_conv_pitches){pitch_of(&step.operands[SOURCE], source_order(value)),
                                      pitch_of(&step.result, tail->order)};

    const hd_tensor *y = p->pass == HEDDLE_CONV_FORWARD ? &step.result : &step.operands[SOURCE];
    step.multiply_adds = (double)hd_elements(y) / (double)p->out_channels *
                         (double)hd_elements(&step.operands[WEIGHT]);
    layer.arithmetic = hd_arithmetic_of(value, schedule->target);
    layer.next = schedule->layers;
    HD_TRY(hd_add_step(schedule, &step, &layer, sizeof layer));
    schedule->layers = schedule->last->settings;
    return HEDDLE_OK;
}

const hd_kind hd_conv_kind = {
    {{"x", HD_FLOATS, false}, {"weight", HD_FLOATS, false}, {"bias", HD_FLOATS, true}},
    .tail = HD_WHOLE_TAIL,
    .check = check,
    .shape = shape_conv,
    .schedule = schedule};
const hd_kind hd_linear_kind = {
    {{"x", HD_FLOATS, false}, {"weight", HD_FLOATS, false}, {"bias", HD_FLOATS, true}},
    .tail = HD_WHOLE_TAIL,
    .shape = shape_linear,
    .schedule = schedule};
