/* The log of runs, which HEDDLE_VERBOSE turns on. */
#ifndef HD_SAVED_LOG_H
#define HD_SAVED_LOG_H

#include "plan/plan.h"

/* These enclose a run. The second returns `status`; `extras` are words on its optional tensors. */
int64_t hd_log_start(void);
heddle_status hd_log_run(const hd_plan *plan, int64_t start, const char *extras,
                         heddle_status status);

/* From some fixed moment. */
int64_t hd_nanoseconds(void);

/* Keeps the calling thread's runs out of the log. */
void hd_log_mute(bool mute);

#endif
