/* One case of the regret benchmark: a layer in one pass, and all its candidate plans. */
#ifndef BENCH_REGRET_CASE_H
#define BENCH_REGRET_CASE_H

#include "bench/support.h"
#include "conv/plan.h"

typedef struct {
    heddle_conv_plan plan; /* a copy: never free it */
    hd_words name;
    int index; /* in the order that the solvers offer them */
} contender;

typedef struct {
    contender *contenders; /* the planner's choice first, then each other candidate once */
    int count, offered;
} field;

/* Free its contenders with free(). */
field field_of(const heddle_conv_problem *problem, const heddle_plan_options *options);

#endif
