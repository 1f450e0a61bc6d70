/* Turning a plan into the candidate that a saved plan names. */
#ifndef HD_TUNE_SAVED_H
#define HD_TUNE_SAVED_H

#include "tune/operation.h"

/* Changes a plan that the cost model has made, if a saved plan stands for it. */
heddle_status hd_apply_saved_plan(hd_plan *plan);

/* Adds a section if a saved plan had a say. */
void hd_explain_tuning(heddle_explanation *explanation, const hd_plan *plan);

#endif
