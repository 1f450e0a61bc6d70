/* Where a plan comes from: the cache, or else the cost model, a saved plan, or tuning. This is the
 * one file of the folder that knows of the last two. */
#include "plan/plan.h"
#include "saved/apply.h"
#include "saved/load.h"
#include "tune/contest.h"
#include "tune/tuning.h"

#include <string.h>

static heddle_status obtain(const hd_operation *operation, const void *request, bool takes_saved,
                            hd_plan **plan) {
    uint64_t era = 0;
    *plan = hd_cache_find(operation, request, &era);
    if (*plan)
        return HEDDLE_OK;
    hd_plan *made = NULL;
    HD_TRY(hd_plan_allocate(operation, request, &made));
    heddle_status status = operation->make(made);
    if (status == HEDDLE_OK && takes_saved)
        status = hd_apply_saved_plan(made);
    if (status != HEDDLE_OK) {
        hd_plan_release(made);
        return status;
    }
    hd_cache_add(made, era);
    *plan = made;
    return HEDDLE_OK;
}

static heddle_status create(const hd_operation *operation, const void *problem,
                            const heddle_plan_options *theirs, hd_plan **plan) {
    const hd_plan_layout *layout = &operation->layout;
    hd_any_request request;
    memset(&request, 0, layout->request_bytes);
    hd_device *device = (hd_device *)(request.bytes + (layout->device_at - layout->request_at));
    HD_REQUIRE(problem);
    HD_TRY(operation->import(problem, &request));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    HD_TRY(hd_import_struct("options", &options, theirs));
    HD_TRY(operation->runs_on_gpus ? hd_device_from_options(&options, device)
                                   : hd_target_from_options(&options, &device->target));
    hd_settle_features(&device->target, operation->multiplies_matrices);
    hd_load_default_plans();
    heddle_tuning tuning;
    HD_TRY(hd_import_tuning(options.tuning, &tuning));

    HD_TRY(obtain(operation, &request, true, plan));
    if (!hd_needs_tuning(*plan, &tuning))
        return HEDDLE_OK;
    int number = 0;
    heddle_status status = hd_find_device(*plan, &number);
    if (status != HEDDLE_OK && !options.tuning)
        return HEDDLE_OK; /* a process that tunes can still plan for other machines */
    if (status == HEDDLE_OK)
        status = hd_tune(*plan, number, &tuning);
    hd_plan_release(*plan);
    *plan = NULL;
    return status == HEDDLE_OK ? obtain(operation, &request, true, plan) : status;
}

/* The caller's pointer has its operation's type, so it is written as bytes. */
static heddle_status hand_over(void *plan, hd_plan *made, heddle_status status) {
    memcpy(plan, (const void *)&made, sizeof(hd_plan *));
    return status;
}

heddle_status hd_plan_create(const hd_operation *operation, const void *problem,
                             const heddle_plan_options *options, void *plan) {
    HD_REQUIRE(plan);
    hd_plan *made = NULL;
    const heddle_status status = create(operation, problem, options, &made);
    return hand_over(plan, made, status);
}

heddle_status hd_plan_model(const hd_operation *operation, const void *request, void *plan) {
    hd_plan *made = NULL;
    const heddle_status status = obtain(operation, request, false, &made);
    return hand_over(plan, made, status);
}
