/* What tuning shares with the log of runs. Operations find their part in operation.h. */
#ifndef HD_TUNE_LOG_H
#define HD_TUNE_LOG_H

#include "heddle/base.h"

/* From some fixed moment. */
int64_t hd_nanoseconds(void);

/* Keeps the calling thread's runs out of the log. */
void hd_log_mute(bool mute);

#endif
