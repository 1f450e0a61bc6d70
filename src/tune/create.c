/* Where a plan comes from: the cache, or else the cost model, a saved plan, or tuning. */
#include "tune/contest.h"
#include "tune/file.h"
#include "tune/load.h"
#include "tune/saved.h"
#include "tune/store.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_TUNING_SECONDS = 86400
};

static heddle_status obtain(const hd_operation *operation, const void *request, hd_plan **plan) {
    const hd_plan_layout *layout = &operation->layout;
    uint64_t era = 0;
    *plan = (hd_plan *)hd_cache_find(request, layout->request_bytes, &era);
    if (*plan)
        return HEDDLE_OK;
    hd_plan *made = calloc(1, layout->bytes);
    if (!made)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan");
    made->operation = operation;
    const void *key = memcpy((char *)made + layout->request_at, request, layout->request_bytes);
    heddle_status status = operation->make(made);
    if (status == HEDDLE_OK)
        status = hd_apply_saved_plan(made);
    if (status != HEDDLE_OK) {
        free(made);
        return status;
    }
    hd_cache_add(&made->cached, layout->bytes, key, layout->request_bytes, era);
    *plan = made;
    return HEDDLE_OK;
}

/* Checks a caller's tuning, and loads its file unless that has been done. */
static heddle_status import_tuning(const heddle_tuning *theirs, bool reload, heddle_tuning *ours) {
    *ours = (heddle_tuning)HEDDLE_TUNING_INIT;
    HD_TRY(hd_import_struct("tuning", ours, theirs));
    if (!(ours->seconds >= 0 && ours->seconds <= LONGEST_TUNING_SECONDS))
        return HD_FAIL(HEDDLE_INVALID, "seconds is %g, but must be from 0 to %d", ours->seconds,
                       LONGEST_TUNING_SECONDS);
    HD_TRY(hd_check_range("candidates", ours->candidates, 2, HEDDLE_MAX_TUNING_CANDIDATES));
    if (!ours->path)
        return HEDDLE_OK;
    bool loaded = false;
    HD_TRY(hd_store_path(ours->path, &ours->path, &loaded));
    if (loaded && !reload)
        return HEDDLE_OK;
    HD_TRY(hd_plan_file_put(ours->path, NULL));
    return heddle_load_plans(ours->path);
}

heddle_status heddle_set_tuning(const heddle_tuning *tuning) {
    heddle_tuning ours = {0};
    if (tuning)
        HD_TRY(import_tuning(tuning, true, &ours));
    hd_store_set_tuning(&ours);
    return HEDDLE_OK;
}

static bool needs_tuning(const hd_plan *plan, const heddle_tuning *tuning) {
    if (tuning->seconds == 0 || hd_target_of(plan)->reproducible)
        return false;
    return plan->origin != HD_TUNED || (tuning->again && !plan->saved.fresh) ||
           (tuning->path && tuning->path != plan->saved.path);
}

static heddle_status create(const hd_operation *operation, const void *problem,
                            const heddle_plan_options *theirs, hd_plan **plan) {
    const hd_plan_layout *layout = &operation->layout;
    hd_any_request request;
    void *target = request.bytes + (layout->target_at - layout->request_at);
    HD_REQUIRE(problem);
    HD_TRY(operation->import(problem, &request));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    HD_TRY(hd_import_struct("options", &options, theirs));
    HD_TRY(layout->has_device ? hd_device_from_options(&options, target)
                              : hd_target_from_options(&options, target));
    hd_load_default_plans();
    heddle_tuning tuning = hd_store_tuning();
    if (options.tuning)
        HD_TRY(import_tuning(options.tuning, false, &tuning));

    HD_TRY(obtain(operation, &request, plan));
    if (!needs_tuning(*plan, &tuning))
        return HEDDLE_OK;
    int device = 0;
    heddle_status status = hd_find_device(*plan, &device);
    if (status != HEDDLE_OK && !options.tuning)
        return HEDDLE_OK; /* a process that tunes can still plan for other machines */
    if (status == HEDDLE_OK)
        status = hd_tune(*plan, device, &tuning);
    hd_cache_release(&(*plan)->cached);
    *plan = NULL;
    return status == HEDDLE_OK ? obtain(operation, &request, plan) : status;
}

void *hd_plan_create(const hd_operation *operation, const void *problem,
                     const heddle_plan_options *options, heddle_status *status) {
    hd_plan *plan = NULL;
    *status = create(operation, problem, options, &plan);
    return plan;
}
