/* Running a plan: checking the caller's buffers, finding a workspace, and packing weights. */
#include "conv/packed_weights.h"
#include "conv/problem.h"
#include "saved/log.h"

#include <string.h>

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

static heddle_status check_data_args(const heddle_conv_plan *plan, const heddle_conv_args *args,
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

    const bool forward = conv->pass == HEDDLE_CONV_FORWARD;
    float *result = forward ? args->y : args->dx;
    const int64_t result_bytes = problem->batch ? hd_destination_bytes(conv) : 0;
    const bool separate_addend = hd_has_sum(problem) && args->addend != result;
    const hd_buffer buffers[] = {
        input(forward ? "x" : "dy", forward ? args->x : args->dy,
              problem->batch ? hd_source_bytes(conv) : 0),
        input("weight", args->weight, conv->packed_weights ? 0 : hd_plain_weight_bytes(conv)),
        optional(input("bias", args->bias, hd_bias_bytes(conv))),
        input("slopes", args->slopes, sloped ? hd_bias_bytes(conv) : 0),
        input("addend", args->addend, separate_addend ? result_bytes : 0),
        output(forward ? "y" : "dx", result, result_bytes),
        hd_workspace_buffer(context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return hd_check_buffers(buffers, HD_COUNT(buffers));
}

static heddle_status check_gradient_args(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                         const heddle_context *context) {
    const hd_conv *conv = &plan->conv;
    if (!args->dweight && !args->dbias)
        return HD_FAIL(HEDDLE_INVALID, "dweight and dbias are both NULL");
    const bool any = plan->request.problem.batch > 0;
    const hd_buffer buffers[] = {
        input("x", args->x, any && args->dweight ? hd_source_bytes(conv) : 0),
        input("dy", args->dy, any ? hd_destination_bytes(conv) : 0),
        optional(output("dweight", args->dweight, hd_plain_weight_bytes(conv))),
        optional(output("dbias", args->dbias, hd_bias_bytes(conv))),
        hd_workspace_buffer(context, heddle_conv_plan_workspace_bytes(plan)),
    };
    return hd_check_buffers(buffers, HD_COUNT(buffers));
}

static hd_conv_job job_for(const heddle_conv_plan *plan, const heddle_conv_args *args,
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
    float *result = forward ? args->y : args->dx;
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
static void run_empty(const hd_conv_job *job) {
    if (job->dweight && !job->accumulate)
        memset(job->dweight, 0, (size_t)hd_plain_weight_bytes(job->conv));
    if (job->dbias && !job->accumulate)
        memset(job->dbias, 0, (size_t)hd_bias_bytes(job->conv));
}

/* The buffers have been checked, and those that the plan does not read are NULL. */
static hd_exactness judge(const heddle_conv_plan *plan, const heddle_conv_args *args) {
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

heddle_status hd_conv_run_trusted(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                  const heddle_context *context) {
    const int64_t start = hd_log_start();
    hd_conv_job job = job_for(plan, args, context);
    if (plan->request.problem.batch == 0) {
        run_empty(&job);
        return hd_log_run(&plan->base, start, "", HEDDLE_OK);
    }
    const heddle_conv_plan *running = plan;
    HD_TRY(hd_conv_plan_for_values(judge(plan, args), &running));

    hd_workspace workspace;
    HD_TRY(hd_workspace_take(context, (size_t)plan->chosen.workspace_bytes, &workspace));
    job.workspace = workspace.memory;
    job.sink.stream &= running->chosen.stream;
    hd_conv_run_job(running, args->packed ? args->packed->values : args->weight, job);
    hd_workspace_give_back(&workspace);
    return hd_log_run(&running->base, start, "", HEDDLE_OK);
}

heddle_status heddle_conv_run(const heddle_conv_plan *plan, const heddle_conv_args *args,
                              const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->request.device.target, context, &resources));
    heddle_conv_args tensors = HEDDLE_CONV_ARGS_INIT;
    HD_TRY(hd_import_struct("args", &tensors, args));
    const bool gradient = plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    HD_TRY((gradient ? check_gradient_args : check_data_args)(plan, &tensors, &resources));

    tensors.x = !gradient || tensors.dweight ? tensors.x : NULL;
    tensors.packed = plan->conv.packed_weights && !gradient ? tensors.packed : NULL;
    return hd_conv_run_trusted(plan, &tensors, &resources);
}

heddle_status heddle_conv_plan_for_args(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                        heddle_conv_plan **result) {
    HD_REQUIRE(result);
    *result = NULL;
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    heddle_conv_args tensors = HEDDLE_CONV_ARGS_INIT;
    HD_TRY(hd_import_struct("args", &tensors, args));
    const bool any = plan->request.problem.batch > 0;
    const bool gradient = plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    const hd_buffer judged[] = {input("weight", tensors.weight, !gradient && !tensors.packed),
                                input("dy", tensors.dy, gradient && any),
                                optional(input("x", tensors.x, gradient && any))};
    HD_TRY(hd_check_buffers(judged, HD_COUNT(judged)));

    const hd_conv_narrowing narrowing = {.exactness = judge(plan, &tensors)};
    if (narrowing.exactness != HD_ORDINARY_VALUES)
        return hd_conv_narrow(&plan->request, narrowing, result);
    *result = (heddle_conv_plan *)hd_plan_hold(&plan->base);
    return HEDDLE_OK;
}
