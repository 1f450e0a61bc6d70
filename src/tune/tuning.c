#include "tune/tuning.h"

#include "saved/file.h"
#include "saved/store.h"

enum {
    LONGEST_TUNING_SECONDS = 86400
};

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

heddle_status hd_import_tuning(const heddle_tuning *theirs, heddle_tuning *ours) {
    if (theirs)
        return import_tuning(theirs, false, ours);
    *ours = hd_store_tuning();
    return HEDDLE_OK;
}

bool hd_needs_tuning(const hd_plan *plan, const heddle_tuning *tuning) {
    if (tuning->seconds == 0 || hd_target_of(plan)->reproducible)
        return false;
    return plan->origin != HD_TUNED || (tuning->again && !plan->saved.fresh) ||
           (tuning->path && tuning->path != plan->saved.path);
}
