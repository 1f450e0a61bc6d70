/* Running a plan: checking the caller's buffers, and finding a workspace on the right device. */
#include "rows/plan.h"
#include "rows/problem.h"
#include "run/device_guard.h"
#include "saved/log.h"

#include <string.h>

typedef enum {
    UNUSED,
    OPTIONAL,
    REQUIRED,
} need;

/* The buffers of a run. Outputs of a tensor's size come first, and then inputs of that size. */
enum {
    RESULT,
    SUM,
    SOURCE,
    RESIDUAL,
    DY,
    DSUM,
    WEIGHT,
    BIAS,
    DWEIGHT,
    DBIAS,
    SPARE, /* the one of x, y and dx that is neither the source nor the result */
    WORKSPACE,
    BUFFER_COUNT,
};

static hd_rows_tensors tensors_of(const heddle_rows_problem *problem,
                                  const heddle_rows_args *args) {
    const bool reads_y = hd_is_backward(problem) && !hd_is_norm(problem);
    return (hd_rows_tensors){.source = reads_y ? args->y : args->x,
                             .residual = args->residual,
                             .dy = args->dy,
                             .dsum = args->dsum,
                             .weight = args->weight,
                             .bias = args->bias,
                             .result = hd_is_backward(problem) ? args->dx : args->y,
                             .sum = args->sum,
                             .dweight = args->dweight,
                             .dbias = args->dbias};
}

static need optional_if(bool used) {
    return used ? OPTIONAL : UNUSED;
}

static heddle_status list_buffers(const heddle_rows_problem *p, const heddle_rows_args *args,
                                  hd_buffer buffers[BUFFER_COUNT]) {
    const hd_rows_tensors t = tensors_of(p, args);
    const bool backward = hd_is_backward(p), norm = hd_is_norm(p);
    const bool has_bias = p->operation == HEDDLE_LAYER_NORM;
    const char *backward_spare = norm ? "y" : "x";
    const struct {
        const char *name;
        const void *start;
        need need;
    } members[WORKSPACE] = {
        [RESULT] = {backward ? "dx" : "y", t.result, REQUIRED},
        [SUM] = {"sum", t.sum, optional_if(norm && !backward)},
        [SOURCE] = {backward && !norm ? "y" : "x", t.source, REQUIRED},
        [RESIDUAL] = {"residual", t.residual, optional_if(norm && !backward)},
        [DY] = {"dy", t.dy, backward ? REQUIRED : UNUSED},
        [DSUM] = {"dsum", t.dsum, optional_if(norm && backward)},
        [WEIGHT] = {"weight", t.weight, optional_if(norm)},
        [BIAS] = {"bias", t.bias, optional_if(has_bias && !backward)},
        [DWEIGHT] = {"dweight", t.dweight, optional_if(norm && backward)},
        [DBIAS] = {"dbias", t.dbias, optional_if(has_bias && backward)},
        [SPARE] = {backward ? backward_spare : "dx",
                   backward ? (norm ? args->y : args->x) : args->dx, UNUSED},
    };
    for (int i = 0; i < WORKSPACE; i++) {
        if (members[i].need == UNUSED && members[i].start)
            return HD_FAIL(HEDDLE_INVALID, "%s is given, but the %s pass of %s has none",
                           members[i].name, backward ? "backward" : "forward",
                           heddle_rows_operation_name(p->operation));
        const size_t element = heddle_dtype_bytes(i < WEIGHT ? p->dtype : hd_parameter_dtype(p));
        buffers[i] = (hd_buffer){.name = members[i].name,
                                 .start = members[i].start,
                                 .bytes = i < WEIGHT ? (size_t)hd_rows_tensor_bytes(p)
                                                     : (size_t)p->width * element,
                                 .alignment = element,
                                 .optional = members[i].need != REQUIRED,
                                 .written = i < SOURCE || i >= DWEIGHT};
    }
    if (t.sum && !t.residual && buffers[SUM].bytes)
        return HD_FAIL(HEDDLE_INVALID, "sum is given, but residual is NULL");
    return HEDDLE_OK;
}

/* Without rows the sums over them are 0, and there is nothing else to write. */
static heddle_status clear_gradients(const hd_rows_job *job, size_t bytes) {
    void *const gradients[] = {job->tensors.dweight, job->tensors.dbias};
    for (size_t i = 0; i < HD_COUNT(gradients); i++) {
        if (gradients[i] && job->session)
            HD_CUDA_TRY(job->session->driver, cuMemsetD8Async, gradients[i], 0, bytes,
                        job->session->stream);
        else if (gradients[i])
            memset(gradients[i], 0, bytes);
    }
    return HEDDLE_OK;
}

static heddle_status run(const heddle_rows_plan *plan, const heddle_rows_args *args,
                         const heddle_context *context) {
    const heddle_rows_problem *problem = &plan->request.problem;
    const hd_device *device = &plan->request.device;
    heddle_rows_args given = HEDDLE_ROWS_ARGS_INIT;
    heddle_context resources;
    HD_TRY(hd_context_for_device(device, context, &resources));
    HD_TRY(hd_import_struct("args", &given, args));

    hd_buffer buffers[BUFFER_COUNT];
    HD_TRY(list_buffers(problem, &given, buffers));
    const size_t workspace_bytes = heddle_rows_plan_workspace_bytes(plan);
    buffers[WORKSPACE] = hd_workspace_buffer(&resources, workspace_bytes);
    hd_allow_in_place(&buffers[SOURCE], WEIGHT - SOURCE, &buffers[RESULT], SOURCE - RESULT);
    HD_TRY(hd_check_buffers(buffers, BUFFER_COUNT));
    if (!problem->width || (!buffers[RESULT].bytes && !given.dweight && !given.dbias))
        return HEDDLE_OK;

    hd_device_guard guard;
    heddle_status status =
        hd_enter_device(device, &resources, buffers, BUFFER_COUNT, workspace_bytes, &guard);
    const hd_rows_job job = {
        problem,    device,          &plan->chosen,           tensors_of(problem, &given),
        &resources, guard.workspace, .session = guard.session};
    if (status == HEDDLE_OK)
        status = buffers[RESULT].bytes ? hd_rows_method_of(plan->chosen.solver)->run(&job)
                                       : clear_gradients(&job, buffers[DWEIGHT].bytes);
    return hd_leave_device(&guard, status);
}

heddle_status heddle_rows_run(const heddle_rows_plan *plan, const heddle_rows_args *args,
                              const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    const heddle_status status = run(plan, args, context);
    const bool adds = status == HEDDLE_OK && (args->residual || args->dsum);
    return hd_log_run(&plan->base, start, adds ? "residual=yes" : "", status);
}
