/* Which of a problem's candidates are worth measuring. */
#ifndef HD_TUNE_FIELD_H
#define HD_TUNE_FIELD_H

#include "heddle/tune.h"
#include "tune/any.h"

typedef struct {
    hd_plan *plans[HEDDLE_MAX_TUNING_CANDIDATES]; /* the cost model's choice, then the likeliest */
    int count;
} hd_field;

/* Up to `most` different candidates for the plan's request. Free them even if it fails. */
heddle_status hd_field_select(const hd_plan *plan, int most, hd_field *field);
void hd_field_free(hd_field *field);

#endif
