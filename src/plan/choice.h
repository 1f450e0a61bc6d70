/* Choosing among algorithms, by the best candidate of each. */
#ifndef HD_PLAN_CHOICE_H
#define HD_PLAN_CHOICE_H

#include "plan/target.h"

/* Declines the rivals that the target rules out, then marks the cheapest and gives its index. If
 * none is left, the message says why. */
heddle_status hd_choose(const hd_target *target, heddle_rival *rivals, size_t count,
                        size_t *chosen);

#endif
