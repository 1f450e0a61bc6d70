/* What a caller can ask of a sequence's plan. */
#include "base/status.h"
#include "sequence/convs/layer.h"
#include "sequence/plan.h"

size_t heddle_sequence_plan_workspace_bytes(const heddle_sequence_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_sequence_plan_explain(const heddle_sequence_plan *plan,
                                           heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}

heddle_status heddle_sequence_plan_output(const heddle_sequence_plan *plan, int64_t output,
                                          heddle_tensor *tensor) {
    HD_REQUIRE(plan);
    HD_REQUIRE(tensor);
    HD_TRY(hd_check_range("output", output, 0, plan->output_count - 1));
    *tensor = hd_export_tensor(&plan->outputs[output].tensor);
    return HEDDLE_OK;
}

heddle_status heddle_sequence_plan_output_shape(const heddle_sequence_plan *plan, int64_t output,
                                                heddle_shape *shape) {
    heddle_tensor image;
    HD_TRY(heddle_sequence_plan_output(plan, output, &image));
    HD_REQUIRE(shape);
    HD_TRY(hd_check_equal("the output's rank", image.rank, 4));
    const hd_tensor *tensor = &plan->outputs[output].tensor;
    heddle_layout layout = plan->sequence->outputs[output].layout;
    if (layout == HEDDLE_NCHW && !hd_lies(tensor, hd_plain_order(), HD_DENSE))
        layout = HEDDLE_NHWC;
    if (layout == HEDDLE_NHWC && !hd_lies(tensor, hd_order_ending_in(4, 1), HD_DENSE))
        return HD_FAIL(HEDDLE_INVALID, "output %" PRId64 " is neither NCHW nor NHWC", output);
    *shape = (heddle_shape){image.sizes[0], image.sizes[1], image.sizes[2], image.sizes[3], layout};
    return HEDDLE_OK;
}

/* The value that stands for the caller's after fusion; NULL if the plan has no such value. */
static const hd_value *find_value(const heddle_sequence_plan *plan, heddle_value number) {
    if (!plan || number < 0 || number >= plan->sequence->value_count ||
        plan->sequence->indices[number] >= plan->graph.end - plan->graph.values)
        return NULL;
    const hd_value *value = &plan->graph.values[plan->sequence->indices[number]];
    while (value->fused_into)
        value = value->fused_into;
    return value;
}

const heddle_conv_plan *heddle_sequence_plan_conv(const heddle_sequence_plan *plan,
                                                  heddle_value value) {
    const hd_value *found = find_value(plan, value);
    for (const hd_conv_layer *layer = found ? plan->schedule.layers : NULL; layer;
         layer = layer->next)
        if (layer->value == found)
            return layer->convs->plan;
    return NULL;
}

const heddle_step *heddle_sequence_plan_step(const heddle_sequence_plan *plan, int64_t index) {
    return plan && index >= 0 && index < plan->step_count ? &plan->steps[index]->description : NULL;
}

int64_t heddle_sequence_plan_step_of(const heddle_sequence_plan *plan, heddle_value value) {
    const hd_value *found = find_value(plan, value);
    return found && found->step ? found->step->index : -1;
}
