/* Which of a problem's candidates are worth measuring. */
#ifndef HD_TUNE_SHORTLIST_H
#define HD_TUNE_SHORTLIST_H

#include "heddle/tune.h"
#include "plan/plan.h"

typedef struct {
    hd_plan *plans[HEDDLE_MAX_TUNING_CANDIDATES]; /* the cost model's choice, then the likeliest */
    int count;
} hd_shortlist;

/* Up to `most` different candidates for the plan's request. Free them even if it fails. */
heddle_status hd_shortlist_select(const hd_plan *plan, int most, hd_shortlist *shortlist);
void hd_shortlist_free(hd_shortlist *shortlist);

#endif
