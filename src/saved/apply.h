/* Turning a plan into the candidate that a saved plan names. */
#ifndef HD_SAVED_APPLY_H
#define HD_SAVED_APPLY_H

#include "plan/plan.h"

/* Changes a plan that the cost model has made, if a saved plan stands for it. */
heddle_status hd_apply_saved_plan(hd_plan *plan);

#endif
