/* Running a plan: checking the caller's buffers, and handing the task to its device. */
#include "bitpack/plan.h"
#include "bitpack/threshold.h"
#include "run/device_guard.h"
#include "saved/log.h"

static heddle_status run(const heddle_bitpack_plan *plan, const heddle_bitpack_args *args,
                         const heddle_context *context) {
    const hd_device *device = &plan->request.device;
    heddle_bitpack_args given = HEDDLE_BITPACK_ARGS_INIT;
    heddle_context resources;
    HD_TRY(hd_context_for_device(device, context, &resources));
    HD_TRY(hd_import_struct("args", &given, args));

    hd_bitpack_task task = plan->chosen.task;
    const heddle_bitpack_problem *p = &task.problem;
    const bool packs = p->pass == HEDDLE_BITPACK_PACK;
    const bool on_host = p->threshold_kind == HEDDLE_THRESHOLD_HOST_SCALAR;
    const size_t element = heddle_dtype_bytes(p->dtype),
                 threshold = heddle_dtype_bytes(p->threshold_dtype);
    const size_t thresholds =
        p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? (size_t)p->width : packs;
    const hd_buffer buffers[] = {
        {packs ? "x" : "unpacked", packs ? given.x : given.unpacked,
         (size_t)(p->rows * p->width) * element, element, false, !packs},
        {"bits", given.bits, (size_t)(p->rows * task.row_bytes), 1, false, packs},
        {"threshold", given.threshold, thresholds * threshold, threshold, false, false}};
    HD_TRY(hd_check_buffers(buffers, HD_COUNT(buffers)));
    if (!buffers[0].bytes)
        return HEDDLE_OK;

    task.x = given.x;
    task.threshold = given.threshold;
    task.bits = given.bits;
    task.unpacked = given.unpacked;
    if (packs && on_host)
        hd_set_bound(&task, given.threshold);
    if (!device->on_gpu) {
        hd_bitpack_run_tasks(plan, &task, &resources);
        return HEDDLE_OK;
    }
    hd_device_guard guard;
    heddle_status status =
        hd_enter_device(device, &resources, buffers, HD_COUNT(buffers) - on_host, 0, &guard);
    if (status == HEDDLE_OK)
        status = hd_cuda_launch(guard.session, &plan->chosen.launch, &task);
    return hd_leave_device(&guard, status);
}

heddle_status heddle_bitpack_run(const heddle_bitpack_plan *plan, const heddle_bitpack_args *args,
                                 const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    return hd_log_run(&plan->base, start, "", run(plan, args, context));
}
