/* Planning and explaining for operations. All but hd_explain_rivals() need a hd_device. */
#ifndef HD_TUNE_SOLVERS_H
#define HD_TUNE_SOLVERS_H

#include "tune/operation.h"

/* The `make` of an operation that has a `propose`: the cheapest solver's candidate wins. */
heddle_status hd_choose_solver(hd_plan *plan);

/* Offers what each solver proposes, in `copy`, a copy of the plan. Unless `toggle` is NULL it
 * points to a flag in that copy, and each candidate is offered with both its values. */
void hd_offer_solvers(const hd_offers *offers, hd_plan *copy, const hd_device *device,
                      const void *wishes, bool *toggle);

/* The first follows an explanation's headline on the problem, and the second ends it. */
void hd_explain_choice(heddle_explanation *explanation, const hd_plan *plan);
void hd_explain_rivals(heddle_explanation *explanation, const hd_plan *plan);

#endif
