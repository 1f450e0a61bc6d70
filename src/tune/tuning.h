/* Whether and how a plan is tuned: a caller's settings, or the process's. */
#ifndef HD_TUNE_TUNING_H
#define HD_TUNE_TUNING_H

#include "heddle/tune.h"
#include "plan/plan.h"

/* Checks a caller's tuning and loads its file, or for NULL gives that of heddle_set_tuning(). */
heddle_status hd_import_tuning(const heddle_tuning *theirs, heddle_tuning *ours);

bool hd_needs_tuning(const hd_plan *plan, const heddle_tuning *tuning);

#endif
