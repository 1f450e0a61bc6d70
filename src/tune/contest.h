/* Tuning one problem. */
#ifndef HD_TUNE_CONTEST_H
#define HD_TUNE_CONTEST_H

#include "heddle/tune.h"
#include "tune/testbed.h"

/* Measures candidates for the plan's request on the device of hd_find_device(), and saves the
 * winner. The tuning has been checked, and its path is one of hd_store_path(). */
heddle_status hd_tune(const hd_plan *plan, int device, const heddle_tuning *tuning);

#endif
