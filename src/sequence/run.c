/* Running a sequence's plan. */
#include "base/memory.h"
#include "base/status.h"
#include "saved/log.h"
#include "sequence/plan.h"

/* The caller's arrays of pointers have either of two types, so they are read as bytes. */
typedef struct {
    const char *inputs, *outputs;
    char *arena;
} places;

static char *pointer_at(const char *array, int64_t index) {
    char *pointer = NULL;
    memcpy((void *)&pointer, array + index * (int64_t)sizeof pointer, sizeof pointer);
    return pointer;
}

static char *start_of(const hd_storage *storage, const places *at) {
    switch (storage->place) {
    case HD_IN_ARENA:
        return at->arena ? at->arena + storage->at : NULL;
    case HD_IN_INPUT:
        return pointer_at(at->inputs, storage->at);
    case HD_IN_OUTPUT:
        return pointer_at(at->outputs, storage->at);
    case HD_IN_CONSTANT:
        break;
    }
    return (char *)storage->data;
}

static void *data_of(const hd_tensor *tensor, const places *at) {
    char *start = tensor->storage ? start_of(tensor->storage, at) : NULL;
    return start ? start + tensor->offset * hd_dtype_bytes(tensor->dtype) : NULL;
}

/* Of the inputs, and then the outputs. A known input has none. */
static const hd_tensor *tensor_at(const heddle_sequence_plan *plan, int64_t index) {
    return index < plan->input_count ? plan->inputs[index]
                                     : &plan->outputs[index - plan->input_count].tensor;
}

static hd_buffer buffer_at(const heddle_sequence_plan *plan, int64_t index, const places *at) {
    const bool output = index >= plan->input_count;
    const hd_tensor *tensor = tensor_at(plan, index);
    return (hd_buffer){.name = output ? "an output" : "an input",
                       .start = tensor ? data_of(tensor, at) : NULL,
                       .bytes = tensor ? (size_t)tensor->storage->bytes : 0,
                       .alignment = tensor ? (size_t)hd_dtype_bytes(tensor->dtype) : 1,
                       .written = output};
}

/* Pair by pair, as a run may not allocate a list of them. */
static heddle_status check_buffers(const heddle_sequence_plan *plan, const places *at,
                                   const heddle_context *context) {
    for (int64_t i = 0; i < plan->input_count + plan->output_count; i++) {
        hd_buffer pair[] = {
            buffer_at(plan, i, at),
            hd_workspace_buffer(context, heddle_sequence_plan_workspace_bytes(plan))};
        HD_TRY(hd_check_buffers(pair, 2));
        for (int64_t other = 0; i >= plan->input_count && other < i; other++) {
            pair[1] = buffer_at(plan, other, at);
            HD_TRY(hd_check_buffers(pair, 2));
        }
    }
    return HEDDLE_OK;
}

static void run_step(const hd_step *step, const places *at, const hd_target *target,
                     const heddle_context *context) {
    hd_step_job job = {step,
                       step->settings,
                       data_of(&step->result, at),
                       .scratch = context->workspace,
                       .target = target,
                       .context = context};
    for (int i = 0; i < HD_MAX_STEP_OPERANDS; i++)
        job.operands[i] = data_of(&step->operands[i], at);
    step->run(&job);
}

static heddle_status run(const heddle_sequence_plan *plan, const void *inputs, const void *outputs,
                         const heddle_context *context, double *seconds) {
    HD_REQUIRE(plan);
    if (plan->input_count)
        HD_REQUIRE(inputs);
    HD_REQUIRE(outputs);
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->target, context, &resources));
    places at = {inputs, outputs, NULL};
    HD_TRY(check_buffers(plan, &at, &resources));

    hd_workspace workspace;
    HD_TRY(hd_workspace_take(&resources, heddle_sequence_plan_workspace_bytes(plan), &workspace));
    at.arena = workspace.memory;
    resources.workspace = at.arena ? at.arena + plan->arena_bytes : NULL;
    resources.workspace_bytes =
        (size_t)hd_max(plan->chosen.workspace_bytes - HD_LINE_BYTES - plan->arena_bytes, 0);

    int64_t start = seconds ? hd_nanoseconds() : 0;
    for (int64_t i = 0; i < plan->step_count; i++) {
        run_step(plan->steps[i], &at, &plan->target, &resources);
        if (seconds) {
            const int64_t end = hd_nanoseconds();
            seconds[i] = 1e-9 * (double)(end - start);
            start = end;
        }
    }
    hd_workspace_give_back(&workspace);
    return HEDDLE_OK;
}

heddle_status heddle_sequence_run_tensors(const heddle_sequence_plan *plan,
                                          const void *const *inputs, void *const *outputs,
                                          const heddle_context *context) {
    return run(plan, (const void *)inputs, (const void *)outputs, context, NULL);
}

heddle_status heddle_sequence_run(const heddle_sequence_plan *plan, const float *const *inputs,
                                  float *const *outputs, const heddle_context *context) {
    HD_REQUIRE(plan);
    for (int64_t i = 0; i < plan->input_count + plan->output_count; i++)
        if (tensor_at(plan, i) && tensor_at(plan, i)->dtype != HEDDLE_FLOAT32)
            return HD_FAIL(HEDDLE_INVALID,
                           "a tensor is %s, which needs heddle_sequence_run_tensors()",
                           heddle_dtype_name(tensor_at(plan, i)->dtype));
    return run(plan, (const void *)inputs, (const void *)outputs, context, NULL);
}

heddle_status heddle_sequence_profile(const heddle_sequence_plan *plan, const void *const *inputs,
                                      void *const *outputs, const heddle_context *context,
                                      double *seconds) {
    HD_REQUIRE(seconds);
    return run(plan, (const void *)inputs, (const void *)outputs, context, seconds);
}
