/* Planning a sequence: shapes, then steps and chains, then the arena, then each convolution. */
#include "sequence/plan.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/chain.h"
#include "sequence/layer.h"

#include <stdio.h>
#include <stdlib.h>

/* Says in the message which value a failure is about. */
static heddle_status about(heddle_value value, heddle_status status) {
    if (status == HEDDLE_OK)
        return status;
    char cause[HD_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", heddle_error_message());
    return HD_FAIL(status, "value %" PRId64 ": %s", value, cause);
}

static heddle_status find_shapes(const heddle_sequence *sequence, const heddle_shape *inputs,
                                 heddle_shape *shapes) {
    for (heddle_value value = 0; value < sequence->value_count; value++) {
        const hd_origin *origin = &sequence->origins[value];
        if (origin->is_input)
            shapes[value] = *inputs++;
        HD_TRY(about(value, origin->is_input
                                ? hd_check_shape(&shapes[value])
                                : hd_layer_shape(&origin->layer, shapes, &shapes[value])));
    }
    return HEDDLE_OK;
}

/* ---- Steps. The first tensors are the values, channels last. ---- */

static bool layout_matters(const heddle_shape *shape) {
    return shape->channels > 1 && shape->height * shape->width > 1;
}

static hd_step *add_step(heddle_sequence_plan *plan, hd_step_kind kind, hd_tensor *source,
                         hd_tensor *result) {
    hd_step *step = &plan->steps[plan->step_count++];
    *step = (hd_step){kind, source, NULL, result, .value = HEDDLE_NO_VALUE};
    source->readers++;
    return step;
}

static hd_tensor *add_tensor(heddle_sequence_plan *plan, heddle_shape shape, hd_place place,
                             int64_t at) {
    plan->tensors[plan->tensor_count] = (hd_tensor){shape, place, .at = at};
    return &plan->tensors[plan->tensor_count++];
}

static void add_input(heddle_sequence_plan *plan, hd_tensor *value, int64_t number) {
    if (value->shape.layout == HEDDLE_NCHW && layout_matters(&value->shape)) {
        add_step(plan, HD_STEP_TO_CHANNELS_LAST,
                 add_tensor(plan, value->shape, HD_IN_INPUT, number), value);
    } else {
        value->place = HD_IN_INPUT;
        value->at = number;
    }
}

static void add_output(heddle_sequence_plan *plan, const hd_output *output, int64_t number) {
    hd_tensor *value = &plan->tensors[output->value];
    const bool transposes = output->layout == HEDDLE_NCHW && layout_matters(&value->shape);
    if (transposes || value->place != HD_IN_ARENA) {
        hd_tensor *copy = add_tensor(plan, value->shape, HD_IN_OUTPUT, number);
        add_step(plan, transposes ? HD_STEP_TO_CHANNELS_FIRST : HD_STEP_COPY, value, copy);
    } else {
        value->place = HD_IN_OUTPUT;
        value->at = number;
    }
}

static void add_layer(heddle_sequence_plan *plan, const heddle_layer *layer, heddle_value value) {
    hd_tensor *result = &plan->tensors[value];
    if (layer->kind == HEDDLE_LAYER_CONCAT) {
        for (int64_t i = 0, channel = 0; i < layer->part_count; i++) {
            hd_tensor *part = &plan->tensors[layer->parts[i]];
            add_step(plan, HD_STEP_COPY, part, result)->first_channel = channel;
            channel += part->shape.channels;
        }
        return;
    }
    const hd_step_kind kind = hd_is_conv(layer)                       ? HD_STEP_CONV
                              : layer->kind == HEDDLE_LAYER_POINTWISE ? HD_STEP_POINTWISE
                              : layer->kind == HEDDLE_LAYER_FLATTEN   ? HD_STEP_TO_CHANNELS_FIRST
                                                                      : HD_STEP_POOL;
    hd_step *step = add_step(plan, kind, &plan->tensors[layer->source], result);
    if (layer->addend != HEDDLE_NO_VALUE) {
        step->addend = &plan->tensors[layer->addend];
        step->addend->readers++;
    }
    step->value = value;
    step->layer = *layer;
}

static void add_steps(heddle_sequence_plan *plan, const heddle_shape *shapes) {
    const heddle_sequence *sequence = plan->sequence;
    for (heddle_value value = 0; value < sequence->value_count; value++)
        add_tensor(plan, shapes[value], HD_IN_ARENA, 0);
    for (heddle_value value = 0; value < sequence->value_count; value++) {
        if (sequence->origins[value].is_input)
            add_input(plan, &plan->tensors[value], plan->input_count++);
        else
            add_layer(plan, &sequence->origins[value].layer, value);
    }
    for (; plan->output_count < sequence->output_count; plan->output_count++)
        add_output(plan, &sequence->outputs[plan->output_count], plan->output_count);
    for (hd_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->tensor_count; tensor++)
        if (tensor->place != HD_IN_ARENA)
            plan->ends[tensor->at + (tensor->place == HD_IN_OUTPUT) * plan->input_count] = tensor;
}

/* ---- The whole ---- */

static heddle_status plan_step(heddle_sequence_plan *plan, hd_step *step,
                               const heddle_plan_options *options) {
    if (step->kind != HD_STEP_CONV)
        return step->chain ? hd_plan_chain(plan, step->chain, options) : HEDDLE_OK;
    const heddle_conv_problem problem = hd_layer_problem(&step->layer, &step->source->shape);
    HD_TRY(hd_plan_conv(plan->sequence, step->value, &problem, options, &step->conv));
    plan->scratch_bytes =
        hd_max(plan->scratch_bytes, (int64_t)heddle_conv_plan_workspace_bytes(step->conv.plan));
    return HEDDLE_OK;
}

static heddle_status make_plan(heddle_sequence_plan *plan, const heddle_shape *inputs,
                               heddle_plan_options options, heddle_shape *shapes) {
    HD_TRY(hd_target_from_options(&options, &plan->target));
    HD_TRY(find_shapes(plan->sequence, inputs, shapes));
    add_steps(plan, shapes);
    /* A chain's bands depend on the threads, and its windows would count against a cap. */
    if (!plan->target.reproducible && options.max_workspace_bytes == SIZE_MAX)
        HD_TRY(hd_link_chains(plan));
    plan->arena_bytes = hd_lay_out_arena(plan->steps, plan->step_count);

    const size_t arena = (size_t)plan->arena_bytes + HD_LINE_BYTES;
    if (arena > options.max_workspace_bytes)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "max_workspace_bytes is %zu, but the arena needs %zu",
                       options.max_workspace_bytes, arena);
    if (options.max_workspace_bytes != SIZE_MAX)
        options.max_workspace_bytes -= arena;
    options.cold_weights = true;
    for (hd_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        HD_TRY(about(step->value, plan_step(plan, step, &options)));
    return HEDDLE_OK;
}

heddle_status heddle_sequence_plan_create(heddle_sequence *sequence, const heddle_shape *inputs,
                                          const heddle_plan_options *options,
                                          heddle_sequence_plan **plan) {
    HD_REQUIRE(plan);
    *plan = NULL;
    HD_REQUIRE(sequence);
    HD_REQUIRE(inputs);
    if (sequence->output_count == 0)
        return HD_FAIL(HEDDLE_INVALID, "the sequence has no output");
    heddle_plan_options imported = HEDDLE_PLAN_OPTIONS_INIT;
    HD_TRY(hd_import_struct("options", &imported, options));

    /* An entry makes one step at most, and two tensors. */
    const size_t entries = (size_t)sequence->entry_count;
    heddle_shape *shapes = calloc(entries, sizeof *shapes);
    heddle_sequence_plan *made = malloc(sizeof *made);
    if (made)
        *made = (heddle_sequence_plan){sequence, .steps = calloc(entries, sizeof(hd_step)),
                                       .tensors = calloc(2 * entries, sizeof(hd_tensor)),
                                       .ends = calloc(entries, sizeof(hd_tensor *))};
    const heddle_status status =
        shapes && made && made->steps && made->tensors && made->ends
            ? make_plan(made, inputs, imported, shapes)
            : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the plan of a sequence");
    free(shapes);
    if (status == HEDDLE_OK)
        *plan = made;
    else
        heddle_sequence_plan_free(made);
    return status;
}

void heddle_sequence_plan_free(heddle_sequence_plan *plan) {
    if (!plan)
        return;
    for (int64_t i = 0; i < plan->step_count; i++) {
        hd_free_conv(plan->sequence, plan->steps[i].value, &plan->steps[i].conv);
        hd_free_chain(plan->sequence, plan->steps[i].chain);
    }
    free(plan->steps);
    free(plan->tensors);
    free(plan->ends);
    free(plan);
}

size_t heddle_sequence_plan_workspace_bytes(const heddle_sequence_plan *plan) {
    return plan ? hd_workspace_bytes(plan->arena_bytes + plan->scratch_bytes) : 0;
}

heddle_status heddle_sequence_plan_output_shape(const heddle_sequence_plan *plan, int64_t output,
                                                heddle_shape *shape) {
    HD_REQUIRE(plan);
    HD_REQUIRE(shape);
    HD_TRY(hd_check_range("output", output, 0, plan->output_count - 1));
    *shape = plan->ends[plan->input_count + output]->shape;
    shape->layout = plan->sequence->outputs[output].layout;
    return HEDDLE_OK;
}

const heddle_conv_plan *heddle_sequence_plan_conv(const heddle_sequence_plan *plan,
                                                  heddle_value value) {
    const heddle_conv_plan *found = NULL;
    for (int64_t i = 0; plan && !found && i < plan->step_count; i++) {
        const hd_step *step = &plan->steps[i];
        if (step->chain)
            found = hd_chain_conv(step->chain, value);
        else if (step->value == value)
            found = step->conv.plan;
    }
    return found;
}
