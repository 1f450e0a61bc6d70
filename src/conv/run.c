/* Running a plan: checking the caller's buffers, finding a workspace, and packing weights. */
#include "base/memory.h"
#include "conv/plan.h"
#include "conv/problem.h"

#include <stdlib.h>
#include <string.h>

/* Everything that the order of packed weights depends on. */
typedef struct {
    int64_t pass, isa, order, tile, groups, source_channels, destination_channels;
    int64_t kernel[2], tap_classes[2];
} weight_format;

struct heddle_conv_packed {
    weight_format format;
    _Alignas(HD_LINE_BYTES) float values[];
};

static weight_format format_of(const heddle_conv_plan *plan) {
    const hd_conv *conv = &plan->conv;
    return (weight_format){conv->pass,
                           plan->target.cpu.isa,
                           plan->chosen.packing.order,
                           plan->chosen.packing.tile,
                           conv->groups,
                           conv->source_channels,
                           conv->destination_channels,
                           {conv->rows.kernel, conv->columns.kernel},
                           {conv->rows.tap_classes, conv->columns.tap_classes}};
}

static hd_buffer input(const char *name, const float *start, int64_t bytes) {
    return (hd_buffer){name, start, (size_t)bytes, sizeof(float), false, false};
}

static hd_buffer output(const char *name, const float *start, int64_t bytes) {
    return (hd_buffer){name, start, (size_t)bytes, sizeof(float), false, true};
}

static hd_buffer optional(hd_buffer buffer) {
    buffer.optional = true;
    return buffer;
}

heddle_status heddle_conv_pack(const heddle_conv_plan *plan, const float *weight,
                               const heddle_context *context, heddle_conv_packed **packed) {
    HD_REQUIRE(packed);
    *packed = NULL;
    HD_REQUIRE(plan);
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->request.target, context, &resources));
    if (plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return HD_FAIL(HEDDLE_INVALID, "the backward weights pass has no weights to pack");
    const hd_buffer plain = input("weight", weight, hd_plain_weight_bytes(&plan->conv));
    HD_TRY(hd_check_buffers(&plain, 1));

    const int64_t floats = hd_packed_floats(&plan->conv, plan->target.simd, plan->chosen.packing);
    void *memory = NULL;
    HD_TRY(
        hd_allocate("packed weights", sizeof **packed + (size_t)floats * sizeof(float), &memory));
    *packed = memory;
    (*packed)->format = format_of(plan);
    hd_pack_weights(&plan->conv, &plan->target, plan->chosen.packing, weight, (*packed)->values,
                    &resources);
    return HEDDLE_OK;
}

void heddle_conv_packed_free(heddle_conv_packed *packed) {
    free(packed);
}

bool heddle_conv_packed_fits(const heddle_conv_packed *packed, const heddle_conv_plan *plan) {
    if (!packed || !plan)
        return false;
    const weight_format format = format_of(plan);
    return memcmp(&packed->format, &format, sizeof format) == 0;
}

/* Checks the arguments of the forward or backward data pass, and puts them into the job. */
static heddle_status take_data_args(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                    hd_conv_job *job) {
    const heddle_conv_problem *problem = &plan->request.problem;
    const hd_conv *conv = &plan->conv;
    if (conv->packed_weights && !args->packed)
        return HD_FAIL(HEDDLE_INVALID, "packed is NULL, but the problem's packed_weights is true");
    if (conv->packed_weights && !heddle_conv_packed_fits(args->packed, plan))
        return HD_FAIL(HEDDLE_INVALID,
                       "packed does not fit this plan (%s): pack the weights for it",
                       plan->chosen.solver->name);
    if (!conv->packed_weights && !args->weight && args->packed)
        return HD_FAIL(HEDDLE_INVALID, "weight is NULL: to run on packed ones, set the problem's "
                                       "packed_weights");
    if (args->addend && !hd_has_sum(problem))
        return HD_FAIL(HEDDLE_INVALID, "addend is given, but no post-op is a sum");

    const bool forward = conv->pass == HEDDLE_CONV_FORWARD;
    float *result = forward ? args->y : args->dx;
    const int64_t result_bytes = problem->batch ? hd_destination_bytes(conv) : 0;
    const bool separate_addend = hd_has_sum(problem) && args->addend != result;
    job->source = forward ? args->x : args->dy;
    job->sink = (hd_sink){.data = result,
                          .bias = args->bias,
                          .addend = args->addend,
                          .post_ops = problem->post_ops,
                          .post_op_count = problem->post_op_count,
                          .stream = plan->chosen.stream && args->addend != result &&
                                    (uintptr_t)result % HD_LINE_BYTES == 0};
    const hd_buffer buffers[] = {
        input(forward ? "x" : "dy", job->source, problem->batch ? hd_source_bytes(conv) : 0),
        input("weight", args->weight, conv->packed_weights ? 0 : hd_plain_weight_bytes(conv)),
        optional(input("bias", args->bias, hd_bias_bytes(conv))),
        input("addend", args->addend, separate_addend ? result_bytes : 0),
        output(forward ? "y" : "dx", result, result_bytes),
        hd_workspace_buffer(job->context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return hd_check_buffers(buffers, HD_COUNT(buffers));
}

static heddle_status take_gradient_args(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                        hd_conv_job *job) {
    const hd_conv *conv = &plan->conv;
    if (!args->dweight && !args->dbias)
        return HD_FAIL(HEDDLE_INVALID, "dweight and dbias are both NULL");
    const bool any = plan->request.problem.batch > 0;
    job->source = args->x;
    job->dy = args->dy;
    job->dweight = args->dweight;
    job->dbias = args->dbias;
    job->accumulate = args->accumulate;
    const hd_buffer buffers[] = {
        input("x", args->x, any && args->dweight ? hd_source_bytes(conv) : 0),
        input("dy", args->dy, any ? hd_destination_bytes(conv) : 0),
        optional(output("dweight", args->dweight, hd_plain_weight_bytes(conv))),
        optional(output("dbias", args->dbias, hd_bias_bytes(conv))),
        hd_workspace_buffer(job->context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return hd_check_buffers(buffers, HD_COUNT(buffers));
}

/* An empty batch has no result but its gradients, which are zero. */
static void run_empty(const hd_conv_job *job) {
    if (job->dweight && !job->accumulate)
        memset(job->dweight, 0, (size_t)hd_plain_weight_bytes(job->conv));
    if (job->dbias && !job->accumulate)
        memset(job->dbias, 0, (size_t)hd_bias_bytes(job->conv));
}

static const float *packed_weights(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                   const hd_conv_job *job) {
    if (plan->conv.packed_weights)
        return args->packed->values;
    float *after_workers = hd_worker_scratch(job, plan->chosen.workers, 0);
    hd_pack_weights(&plan->conv, &plan->target, plan->chosen.packing, args->weight, after_workers,
                    job->context);
    return after_workers;
}

static heddle_status run(const heddle_conv_plan *plan, const heddle_conv_args *args,
                         const heddle_context *context) {
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->request.target, context, &resources));
    heddle_conv_args tensors = HEDDLE_CONV_ARGS_INIT;
    HD_TRY(hd_import_struct("args", &tensors, args));

    hd_conv_job job = {&plan->conv, &plan->chosen, &plan->target, plan->target.cpu.isa,
                       .context = &resources};
    const bool gradient = plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    HD_TRY((gradient ? take_gradient_args : take_data_args)(plan, &tensors, &job));
    if (plan->request.problem.batch == 0) {
        run_empty(&job);
        return HEDDLE_OK;
    }

    hd_workspace workspace;
    HD_TRY(hd_workspace_take(&resources, (size_t)plan->chosen.workspace_bytes, &workspace));
    job.workspace = workspace.memory;
    job.weights = gradient ? NULL : packed_weights(plan, &tensors, &job);
    plan->chosen.solver->method->run(&job);
    hd_workspace_give_back(&workspace);
    return HEDDLE_OK;
}

heddle_status heddle_conv_run(const heddle_conv_plan *plan, const heddle_conv_args *args,
                              const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    return hd_log_run(&plan->base, start, "", run(plan, args, context));
}
