/* Running a plan: checking the caller's buffers, and finding a workspace on the right device. */
#include "group_norm/plan.h"
#include "group_norm/round.h"
#include "run/device_guard.h"
#include "saved/log.h"

#include <string.h>

enum {
    X,
    DY,
    Y,
    DX,
    WEIGHT,
    BIAS,
    DWEIGHT,
    DBIAS,
    MEAN,
    INVSTD,
    WORKSPACE,
    BUFFER_COUNT,
};

static heddle_status list_buffers(const heddle_group_norm_problem *p,
                                  const heddle_group_norm_args *args,
                                  hd_buffer buffers[BUFFER_COUNT]) {
    /* A letter for each pass: r or w if it is read or written, in capitals if that is optional. */
    const struct {
        const char *name;
        const void *start;
        const char *uses;
    } members[WORKSPACE] = {
        {"x", args->x, "rr"},
        {"dy", args->dy, "-r"},
        {"y", args->y, "w-"},
        {"dx", args->dx, "-w"},
        {"weight", args->weight, "RR"},
        {"bias", args->bias, "RR"},
        {"dweight", args->dweight, "-W"},
        {"dbias", args->dbias, "-W"},
        {"mean", args->mean, "Wr"},
        {"invstd", args->invstd, "Wr"},
    };
    for (int i = 0; i < WORKSPACE; i++) {
        const char use = members[i].uses[p->pass];
        if (use == '-' && members[i].start)
            return HD_FAIL(HEDDLE_INVALID, "%s is given, but the %s pass has none", members[i].name,
                           hd_group_norm_is_backward(p) ? "backward" : "forward");
        const heddle_dtype dtype = i < WEIGHT ? p->dtype
                                   : i < MEAN ? hd_group_norm_parameter_dtype(p)
                                              : HEDDLE_FLOAT32;
        const int64_t count = i < WEIGHT ? p->batch * p->channels * p->space
                              : i < MEAN ? p->channels
                                         : p->batch * p->groups;
        buffers[i] = (hd_buffer){.name = members[i].name,
                                 .start = members[i].start,
                                 .bytes = (size_t)count * heddle_dtype_bytes(dtype),
                                 .alignment = heddle_dtype_bytes(dtype),
                                 .optional = use != 'r' && use != 'w',
                                 .written = use == 'w' || use == 'W'};
    }
    return HEDDLE_OK;
}

static bool is_result(const hd_buffer *buffer) {
    return buffer->start && buffer->bytes && buffer->written;
}

/* Without values the sums over them are 0, and their statistics NaN, which bytes of 0xFF are. */
static heddle_status run_empty(const hd_buffer buffers[BUFFER_COUNT],
                               const hd_cuda_session *session) {
    for (int i = DWEIGHT; i <= INVSTD; i++) {
        if (!is_result(&buffers[i]))
            continue;
        void *start = (void *)buffers[i].start;
        const unsigned char byte = i < MEAN ? 0 : 0xFF;
        if (session)
            HD_CUDA_TRY(session->driver, cuMemsetD8Async, start, byte, buffers[i].bytes,
                        session->stream);
        else
            memset(start, byte, buffers[i].bytes);
    }
    return HEDDLE_OK;
}

static heddle_status run_on_device(const heddle_group_norm_plan *plan,
                                   const heddle_group_norm_args *args,
                                   const hd_buffer buffers[BUFFER_COUNT],
                                   const heddle_context *context, const hd_device_guard *guard) {
    const heddle_group_norm_problem *problem = &plan->request.problem;
    if (!hd_group_norm_tensor_bytes(problem))
        return run_empty(buffers, guard->session);
    if (guard->session)
        return hd_group_norm_run_tiles(plan, args, guard->session);
    const int64_t pitch = hd_row_length(problem);
    hd_group_norm_run_rounds(&(hd_group_norm_job){problem, plan->request.device.target.cpu.isa,
                                                  &plan->chosen.cpu, args, pitch, pitch, context,
                                                  guard->workspace});
    return HEDDLE_OK;
}

static heddle_status run(const heddle_group_norm_plan *plan, const heddle_group_norm_args *args,
                         const heddle_context *context) {
    const heddle_group_norm_problem *problem = &plan->request.problem;
    const hd_device *device = &plan->request.device;
    heddle_group_norm_args given = HEDDLE_GROUP_NORM_ARGS_INIT;
    heddle_context resources;
    HD_TRY(hd_context_for_device(device, context, &resources));
    HD_TRY(hd_import_struct("args", &given, args));

    hd_buffer buffers[BUFFER_COUNT];
    HD_TRY(list_buffers(problem, &given, buffers));
    const size_t workspace_bytes = heddle_group_norm_plan_workspace_bytes(plan);
    buffers[WORKSPACE] = hd_workspace_buffer(&resources, workspace_bytes);
    hd_allow_in_place(&buffers[X], 1, &buffers[Y], 1);
    hd_allow_in_place(&buffers[DY], 1, &buffers[DX], 1);
    HD_TRY(hd_check_buffers(buffers, BUFFER_COUNT));
    bool has_results = false;
    for (int i = 0; i < WORKSPACE; i++)
        has_results |= is_result(&buffers[i]);
    if (!has_results) /* and so perhaps nothing that tells which GPU it is */
        return HEDDLE_OK;

    hd_device_guard guard;
    heddle_status status =
        hd_enter_device(device, &resources, buffers, BUFFER_COUNT, workspace_bytes, &guard);
    if (status == HEDDLE_OK)
        status = run_on_device(plan, &given, buffers, &resources, &guard);
    return hd_leave_device(&guard, status);
}

heddle_status heddle_group_norm_run(const heddle_group_norm_plan *plan,
                                    const heddle_group_norm_args *args,
                                    const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    return hd_log_run(&plan->base, start, "", run(plan, args, context));
}
