/* Running a plan: checking the caller's buffers, finding a workspace, and packing weights. */
#include "conv/cuda/plan.h"
#include "conv/packed_weights.h"
#include "conv/parameters.h"
#include "conv/problem.h"
#include "saved/log.h"

#include <string.h>

static hd_buffer input(const char *name, const void *start, int64_t bytes) {
    return (hd_buffer){name, start, (size_t)bytes, 0, false, false};
}

static hd_buffer output(const char *name, const void *start, int64_t bytes) {
    return (hd_buffer){name, start, (size_t)bytes, 0, false, true};
}

static hd_buffer optional(hd_buffer buffer) {
    buffer.optional = true;
    return buffer;
}

static hd_buffer parameter(const hd_conv *conv, hd_buffer buffer) {
    buffer.alignment = heddle_dtype_bytes(conv->weights.dtype);
    return buffer;
}

/* Those without an alignment get an element's. */
static heddle_status check_buffers(const heddle_conv_plan *plan, hd_buffer *buffers, size_t count) {
    for (hd_buffer *buffer = buffers; buffer < buffers + count; buffer++)
        if (!buffer->alignment)
            buffer->alignment = heddle_dtype_bytes(plan->request.problem.dtype);
    return hd_check_buffers(buffers, count);
}

static heddle_status check_and_run(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                                   const heddle_context *context, hd_buffer *buffers,
                                   size_t count) {
    HD_TRY(check_buffers(plan, buffers, count));
    if (!hd_gpu_of(&plan->base))
        return hd_conv_run_trusted(plan, args, context);
    const int64_t start = hd_log_start();
    return hd_log_run(&plan->base, start, "", hd_gpu_conv_run(plan, args, context, buffers, count));
}

static heddle_status run_data_pass(const heddle_conv_plan *plan, heddle_conv_tensors *args,
                                   const heddle_context *context) {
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
        return HD_FAIL(HEDDLE_INVALID, "addend is given, but no post-op is a sum or a product");
    const bool sloped = heddle_post_ops_read_slopes(problem->post_ops, problem->post_op_count);
    if (args->slopes && !sloped)
        return HD_FAIL(HEDDLE_INVALID, "slopes is given, but no post-op is a prelu");

    if (conv->packed_weights)
        args->weight = args->packed->gpu.weights;
    else
        args->packed = NULL;
    const bool plain = !args->packed || args->weight;
    const bool forward = conv->pass == HEDDLE_CONV_FORWARD;
    void *result = forward ? args->y : args->dx;
    const int64_t result_bytes = problem->batch ? hd_destination_bytes(conv) : 0;
    const bool separate_addend = hd_has_sum(problem) && args->addend != result;
    hd_buffer buffers[] = {
        input(forward ? "x" : "dy", forward ? args->x : args->dy,
              problem->batch ? hd_source_bytes(conv) : 0),
        parameter(conv, input("weight", args->weight, plain ? hd_plain_weight_bytes(conv) : 0)),
        parameter(conv, optional(input("bias", args->bias, hd_bias_bytes(conv)))),
        parameter(conv, input("slopes", args->slopes, sloped ? hd_bias_bytes(conv) : 0)),
        input("addend", args->addend, separate_addend ? result_bytes : 0),
        output(forward ? "y" : "dx", result, result_bytes),
        hd_workspace_buffer(context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return check_and_run(plan, args, context, buffers, HD_COUNT(buffers));
}

static heddle_status run_gradient_pass(const heddle_conv_plan *plan, heddle_conv_tensors *args,
                                       const heddle_context *context) {
    const hd_conv *conv = &plan->conv;
    if (!args->dweight && !args->dbias)
        return HD_FAIL(HEDDLE_INVALID, "dweight and dbias are both NULL");
    args->x = args->dweight ? args->x : NULL;
    args->packed = NULL;
    const bool any = plan->request.problem.batch > 0;
    hd_buffer buffers[] = {
        input("x", args->x, any && args->dweight ? hd_source_bytes(conv) : 0),
        input("dy", args->dy, any ? hd_destination_bytes(conv) : 0),
        parameter(conv, optional(output("dweight", args->dweight, hd_plain_weight_bytes(conv)))),
        parameter(conv, optional(output("dbias", args->dbias, hd_bias_bytes(conv)))),
        hd_workspace_buffer(context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return check_and_run(plan, args, context, buffers, HD_COUNT(buffers));
}

static hd_conv_job job_for(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                           const heddle_context *context) {
    const heddle_conv_problem *problem = &plan->request.problem;
    if (problem->pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return (hd_conv_job){&plan->conv,
                             .context = context,
                             .source = args->x,
                             .dy = args->dy,
                             .dweight = args->dweight,
                             .dbias = args->dbias,
                             .accumulate = args->accumulate};
    const bool forward = problem->pass == HEDDLE_CONV_FORWARD;
    void *result = forward ? args->y : args->dx;
    const bool streams = args->addend != result && (uintptr_t)result % HD_LINE_BYTES == 0 &&
                         plan->request.pitches.destination % HD_LINE_FLOATS == 0;
    return (hd_conv_job){&plan->conv, .context = context, .source = forward ? args->x : args->dy,
                         .sink = {.data = result,
                                  .bias = args->bias,
                                  .addend = args->addend,
                                  .post_ops = problem->post_ops,
                                  .post_op_count = problem->post_op_count,
                                  .stream = streams,
                                  .slopes = args->slopes}};
}

/* An empty batch has no result but its gradients, which are zero. */
static void run_empty(const hd_conv *conv, const heddle_conv_tensors *args) {
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS || args->accumulate)
        return;
    if (args->dweight)
        memset(args->dweight, 0, (size_t)hd_plain_weight_bytes(conv));
    if (args->dbias)
        memset(args->dbias, 0, (size_t)hd_bias_bytes(conv));
}

/* The buffers have been checked, and those that the plan does not read are NULL. */
static hd_exactness judge(const heddle_conv_plan *plan, const heddle_conv_tensors *args) {
    if (!hd_conv_judges_values(plan) || plan->request.problem.batch == 0)
        return HD_ORDINARY_VALUES;
    if (plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return hd_judge_gradient(&plan->conv, args->x, args->dy);
    return args->packed ? args->packed->exactness
                        : hd_judge_weights(&plan->conv, args->weight, NULL);
}

void hd_conv_run_job(const heddle_conv_plan *plan, const float *weights, hd_conv_job job) {
    job.conv = job.conv ? job.conv : &plan->conv;
    job.plan = &plan->chosen;
    job.target = &plan->target;
    job.isa = plan->target.cpu.isa;
    job.weights = weights;
    if (plan->conv.pass != HEDDLE_CONV_BACKWARD_WEIGHTS && !plan->conv.packed_weights) {
        float *after_workers = hd_worker_scratch(&job, plan->chosen.workers, 0);
        hd_pack_form(job.conv, job.target, hd_form_of(plan->chosen.packing), weights, NULL,
                     after_workers, job.context);
        job.weights = after_workers;
    }
    hd_conv_method_of(plan->chosen.solver)->run(&job);
}

heddle_status hd_conv_run_trusted(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                                  const heddle_context *context) {
    const int64_t start = hd_log_start();
    const hd_conv *conv = &plan->conv;
    if (plan->request.problem.batch == 0) {
        run_empty(conv, args);
        return hd_log_run(&plan->base, start, "", HEDDLE_OK);
    }
    const heddle_conv_plan *running = plan;
    HD_TRY(hd_conv_plan_for_values(judge(plan, args), &running));

    hd_workspace workspace;
    HD_TRY(hd_workspace_take(context, (size_t)plan->chosen.workspace_bytes, &workspace));
    const heddle_conv_tensors wide =
        hd_widen_parameters(conv, &running->target, *args, workspace.memory, context);
    hd_conv_job job = job_for(plan, &wide, context);
    job.workspace = workspace.memory;
    if (hd_is_narrow(conv))
        job.workspace += hd_wide_parameter_bytes(conv);
    job.sink.stream &= running->chosen.stream;
    hd_conv_run_job(running, wide.packed ? wide.packed->values : wide.weight, job);
    hd_narrow_gradients(conv, &running->target, &wide, args, context);
    hd_workspace_give_back(&workspace);
    return hd_log_run(&running->base, start, "", HEDDLE_OK);
}

heddle_status heddle_conv_run_tensors(const heddle_conv_plan *plan,
                                      const heddle_conv_tensors *tensors,
                                      const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(tensors);
    heddle_context resources;
    HD_TRY(hd_context_for_device(&plan->request.device, context, &resources));
    heddle_conv_tensors own = HEDDLE_CONV_TENSORS_INIT;
    HD_TRY(hd_import_struct("tensors", &own, tensors));
    const bool gradient = plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    return (gradient ? run_gradient_pass : run_data_pass)(plan, &own, &resources);
}

heddle_status hd_conv_check_float32(const heddle_conv_plan *plan, const char *general) {
    HD_REQUIRE(plan);
    if (hd_is_narrow(&plan->conv))
        return HD_FAIL(HEDDLE_INVALID, "the problem's dtype is %s, which needs %s()",
                       heddle_dtype_name(plan->conv.source.dtype), general);
    return HEDDLE_OK;
}

heddle_status heddle_conv_run(const heddle_conv_plan *plan, const heddle_conv_args *args,
                              const heddle_context *context) {
    HD_TRY(hd_conv_check_float32(plan, "heddle_conv_run_tensors"));
    HD_REQUIRE(args);
    heddle_conv_args a = HEDDLE_CONV_ARGS_INIT;
    HD_TRY(hd_import_struct("args", &a, args));
    const heddle_conv_tensors tensors = {sizeof tensors, a.x,          a.dy,    a.weight, a.packed,
                                         a.bias,         a.addend,     a.y,     a.dx,     a.dweight,
                                         a.dbias,        a.accumulate, a.slopes};
    return heddle_conv_run_tensors(plan, &tensors, context);
}

heddle_status heddle_conv_plan_for_tensors(const heddle_conv_plan *plan,
                                           const heddle_conv_tensors *tensors,
                                           heddle_conv_plan **result) {
    HD_REQUIRE(result);
    *result = NULL;
    HD_REQUIRE(plan);
    HD_REQUIRE(tensors);
    heddle_conv_tensors own = HEDDLE_CONV_TENSORS_INIT;
    HD_TRY(hd_import_struct("tensors", &own, tensors));
    const bool any = plan->request.problem.batch > 0;
    const bool gradient = plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    hd_buffer judged[] = {input("weight", own.weight, !gradient && !own.packed),
                          input("dy", own.dy, gradient && any),
                          optional(input("x", own.x, gradient && any))};
    HD_TRY(check_buffers(plan, judged, HD_COUNT(judged)));

    const hd_conv_narrowing narrowing = {.exactness = judge(plan, &own)};
    if (narrowing.exactness != HD_ORDINARY_VALUES)
        return hd_conv_narrow(&plan->request, narrowing, result);
    *result = (heddle_conv_plan *)hd_plan_hold(&plan->base);
    return HEDDLE_OK;
}
