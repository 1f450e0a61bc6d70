/* Saved plans: loading them, and turning a plan into the candidate that one names. */
#ifndef HD_TUNE_SAVED_H
#define HD_TUNE_SAVED_H

#include "tune/operation.h"

/* Loads the file of HEDDLE_PLANS, once. */
void hd_load_default_plans(void);

/* Changes a plan that the cost model has made, if a saved plan stands for it. */
heddle_status hd_apply_saved_plan(hd_plan *plan);

#endif
