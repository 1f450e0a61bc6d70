/* Planning a sequence: sizes, then fusion, then steps and chains, then the arena, then each
 * convolution and its weights. */
#include "sequence/plan.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/convs/chain.h"
#include "sequence/convs/weight_forms.h"
#include "sequence/fusion/fusion.h"
#include "sequence/nodes/cast.h"

#include <stdlib.h>

/* ---- Inputs and outputs ---- */

static heddle_status list_inputs(heddle_sequence_plan *plan) {
    HD_TRY(hd_region_take(&plan->region, plan->sequence->input_count, sizeof(hd_tensor *),
                          (void *)&plan->inputs));
    for (const hd_value *value = plan->graph.values; value < plan->graph.end; value++) {
        const hd_source source = value->origin->source;
        if (source == HD_FROM_KNOWN_INPUT)
            plan->inputs[plan->input_count++] = NULL;
        if (source == HD_FROM_INPUT)
            plan->inputs[plan->input_count++] = &(value->kind ? value->operands[0] : value)->tensor;
    }
    return HEDDLE_OK;
}

static hd_value *value_of_output(const heddle_sequence_plan *plan, int64_t number) {
    return &plan->graph.values[plan->sequence->outputs[number].index];
}

static heddle_status describe_output(heddle_sequence_plan *plan, int64_t number) {
    const hd_wanted_output *wanted = &plan->sequence->outputs[number];
    hd_value *value = value_of_output(plan, number);
    hd_output *output = &plan->outputs[number];
    const int rank = value->tensor.rank;
    if (wanted->wish == HD_IN_ORDER)
        HD_TRY(hd_check_equal("the rank of an output's order", wanted->rank, rank));
    const hd_order order = wanted->wish == HD_IN_ORDER     ? wanted->order
                           : wanted->layout == HEDDLE_NHWC ? hd_order_ending_in(rank, 1)
                                                           : hd_plain_order();
    *output = (hd_output){value->tensor, wanted->wish == HD_IN_ANY_ORDER};
    output->tensor.dtype = hd_dtype_of(value);
    HD_TRY(hd_place_tensor(&plan->schedule, &output->tensor, order));
    output->tensor.storage->place = HD_IN_OUTPUT;
    output->tensor.storage->at = number;
    if (!value->output && !value->is_bfloat16)
        value->output = output;
    value->readers++;
    return HEDDLE_OK;
}

/* Unless the value was made there. */
static heddle_status fill_output(heddle_sequence_plan *plan, int64_t number) {
    hd_output *output = &plan->outputs[number];
    hd_value *value = plan->schedule.value = value_of_output(plan, number);
    if (output->any_order && value->tensor.storage != output->tensor.storage)
        hd_lay_out(&output->tensor, hd_order_of(&value->tensor));
    if (output->tensor.dtype == HEDDLE_BFLOAT16)
        return hd_round_into(&plan->schedule, value, &output->tensor);
    return hd_add_copy(&plan->schedule, &value->tensor, &output->tensor);
}

/* ---- Steps ---- */

static heddle_status schedule_value(hd_schedule *schedule, hd_value *value) {
    if (hd_elements(&value->tensor) == 0)
        return hd_place_tensor(schedule, &value->tensor, hd_plain_order());
    schedule->value = value;
    HD_TRY(value->kind->schedule(schedule, value));
    value->step = schedule->last && schedule->last->value == value ? schedule->last : NULL;
    return HEDDLE_OK;
}

static heddle_status make_steps(heddle_sequence_plan *plan) {
    plan->schedule = (hd_schedule){.target = &plan->target, .region = &plan->region};
    plan->output_count = plan->sequence->output_count;
    HD_TRY(HD_TAKE(&plan->region, plan->output_count, &plan->outputs));
    for (int64_t i = 0; i < plan->output_count; i++)
        HD_TRY(hd_about(value_of_output(plan, i), describe_output(plan, i)));
    plan->graph.is_capped = hd_packed_cap(&plan->target) < HD_HUGE;
    HD_TRY(hd_fuse(&plan->graph));
    for (hd_value *value = plan->graph.values; value < plan->graph.end; value++)
        if (hd_needs_steps(value))
            HD_TRY(hd_about(value, schedule_value(&plan->schedule, value)));
    for (int64_t i = 0; i < plan->output_count; i++)
        HD_TRY(fill_output(plan, i));
    return HEDDLE_OK;
}

static heddle_status list_steps(heddle_sequence_plan *plan) {
    for (hd_step *step = plan->schedule.first; step; step = step->next)
        step->index = plan->step_count++;
    HD_TRY(
        hd_region_take(&plan->region, plan->step_count, sizeof(hd_step *), (void *)&plan->steps));
    for (const hd_step *step = plan->schedule.first; step; step = step->next)
        plan->steps[step->index] = step;
    return HEDDLE_OK;
}

/* ---- The whole ---- */

static heddle_status make_plan(heddle_sequence_plan *plan, const heddle_tensor *inputs,
                               heddle_plan_options options, const heddle_context *context) {
    HD_TRY(hd_target_from_options(&options, &plan->target));
    hd_settle_features(&plan->target, true);
    HD_TRY(hd_make_graph(plan->sequence, inputs, &plan->region, &plan->graph));
    HD_TRY(list_inputs(plan));
    HD_TRY(make_steps(plan));
    /* A chain's bands depend on the threads, and its windows would count against a cap. */
    if (!plan->target.reproducible && options.max_workspace_bytes == SIZE_MAX)
        HD_TRY(hd_link_chains(&plan->schedule));
    HD_TRY(list_steps(plan));
    HD_TRY(hd_lay_out_arena(plan));

    const size_t arena = (size_t)plan->arena_bytes + HD_LINE_BYTES;
    if (arena > options.max_workspace_bytes)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "max_workspace_bytes is %zu, but the arena, which holds the tensors between "
                       "layers, needs %zu bytes",
                       options.max_workspace_bytes, arena);
    if (options.max_workspace_bytes != SIZE_MAX)
        options.max_workspace_bytes -= arena;
    options.cold_weights = true;
    options.max_packed_bytes = SIZE_MAX; /* the target has it, for all layers together */
    HD_TRY(hd_plan_layers(&plan->schedule, &options));
    HD_TRY(hd_provide_weights(plan, context));
    hd_size_conv_steps(&plan->schedule);
    plan->request.device.target = plan->target;
    *plan->request.device.target.algorithm = '\0';
    return hd_choose(&plan->base);
}

heddle_status heddle_sequence_plan_tensors(heddle_sequence *sequence, const heddle_tensor *inputs,
                                           const heddle_plan_options *options,
                                           const heddle_context *context,
                                           heddle_sequence_plan **plan) {
    HD_REQUIRE(plan);
    *plan = NULL;
    HD_REQUIRE(sequence);
    if (sequence->input_count)
        HD_REQUIRE(inputs);
    if (sequence->output_count == 0)
        return HD_FAIL(HEDDLE_INVALID, "the sequence has no output");
    heddle_plan_options imported = HEDDLE_PLAN_OPTIONS_INIT;
    HD_TRY(hd_import_struct("options", &imported, options));

    hd_plan *base = NULL;
    HD_TRY(hd_plan_allocate(&hd_sequence_operation, &(hd_device){0}, &base));
    heddle_sequence_plan *made = (heddle_sequence_plan *)base;
    made->sequence = sequence;
    const heddle_status status =
        make_plan(made, inputs ? inputs : &(heddle_tensor){0}, imported, context);
    if (status == HEDDLE_OK)
        *plan = made;
    else
        hd_plan_release(base);
    return status;
}

static heddle_status import_shape(const heddle_shape *shape, heddle_tensor *tensor) {
    HD_TRY(hd_check_range("the batch", shape->batch, 0, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the channel count", shape->channels, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the height", shape->height, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the width", shape->width, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the layout", shape->layout, 0, HEDDLE_NHWC));
    hd_tensor image = {HEDDLE_FLOAT32, 4,
                       .sizes = {shape->batch, shape->channels, shape->height, shape->width}};
    HD_TRY(hd_check_sizes(&image));
    hd_lay_out(&image, hd_order_ending_in(4, shape->layout == HEDDLE_NHWC ? 1 : 3));
    *tensor = hd_export_tensor(&image);
    return HEDDLE_OK;
}

static heddle_status import_shapes(heddle_sequence *sequence, const heddle_shape *shapes,
                                   heddle_tensor *tensors) {
    for (hd_origin *o = sequence->origins; o < sequence->origins + sequence->origin_count; o++)
        if (o->source == HD_FROM_INPUT || o->source == HD_FROM_KNOWN_INPUT)
            HD_TRY(hd_about(&(hd_value){.origin = o}, import_shape(shapes++, tensors++)));
    return HEDDLE_OK;
}

heddle_status heddle_sequence_plan_create(heddle_sequence *sequence, const heddle_shape *inputs,
                                          const heddle_plan_options *options,
                                          heddle_sequence_plan **plan) {
    HD_REQUIRE(plan);
    *plan = NULL;
    HD_REQUIRE(sequence);
    HD_REQUIRE(inputs);
    heddle_tensor *tensors = calloc((size_t)sequence->input_count + 1, sizeof *tensors);
    heddle_status status = tensors
                               ? import_shapes(sequence, inputs, tensors)
                               : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan's inputs");
    if (status == HEDDLE_OK)
        status = heddle_sequence_plan_tensors(sequence, tensors, options, NULL, plan);
    free(tensors);
    return status;
}

void heddle_sequence_plan_free(heddle_sequence_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}
