/* Running a sequence's plan. */
#include "base/memory.h"
#include "base/status.h"
#include "sequence/chain.h"
#include "sequence/layer.h"
#include "sequence/steps.h"

typedef struct {
    const float *const *inputs;
    float *const *outputs;
    char *arena;
} places;

static float *data_of(const hd_tensor *tensor, const places *at) {
    return !tensor                        ? NULL
           : tensor->place == HD_IN_ARENA ? (float *)(at->arena + tensor->at)
           : tensor->place == HD_IN_INPUT ? (float *)at->inputs[tensor->at]
                                          : at->outputs[tensor->at];
}

static hd_buffer buffer_of(const hd_tensor *tensor, const places *at) {
    const bool output = tensor->place == HD_IN_OUTPUT;
    return (hd_buffer){.name = output ? "an output" : "an input",
                       .start = data_of(tensor, at),
                       .bytes = (size_t)hd_shape_bytes(&tensor->shape),
                       .alignment = sizeof(float),
                       .written = output};
}

/* Pair by pair, as a run may not allocate a list of them. */
static heddle_status check_buffers(const heddle_sequence_plan *plan, const places *at,
                                   const heddle_context *context) {
    for (int64_t i = 0; i < plan->input_count + plan->output_count; i++) {
        hd_buffer pair[] = {
            buffer_of(plan->ends[i], at),
            hd_workspace_buffer(context, heddle_sequence_plan_workspace_bytes(plan))};
        HD_TRY(hd_check_buffers(pair, 2));
        for (int64_t other = 0; i >= plan->input_count && other < i; other++) {
            pair[1] = buffer_of(plan->ends[other], at);
            HD_TRY(hd_check_buffers(pair, 2));
        }
    }
    return HEDDLE_OK;
}

heddle_status heddle_sequence_run(const heddle_sequence_plan *plan, const float *const *inputs,
                                  float *const *outputs, const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(inputs);
    HD_REQUIRE(outputs);
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->target, context, &resources));
    places at = {inputs, outputs, NULL};
    HD_TRY(check_buffers(plan, &at, &resources));

    hd_workspace workspace;
    HD_TRY(hd_workspace_take(&resources, heddle_sequence_plan_workspace_bytes(plan), &workspace));
    at.arena = workspace.memory;
    resources.workspace = at.arena + plan->arena_bytes;
    resources.workspace_bytes = (size_t)plan->scratch_bytes;

    for (const hd_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const float *source = data_of(step->source, &at), *addend = data_of(step->addend, &at);
        float *result = data_of(step->result, &at);
        if (step->kind == HD_STEP_CONV)
            hd_run_conv(&step->conv, source, addend, result, &resources);
        else if (step->kind == HD_STEP_CHAIN)
            hd_run_chain(step->chain, source, addend, result, &plan->target, &resources);
        else
            hd_run_step(step, source, addend, result, &plan->target, &resources);
    }
    hd_workspace_give_back(&workspace);
    return HEDDLE_OK;
}
