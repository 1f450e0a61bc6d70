/* One case of the regret benchmark: a layer in one pass, and all its candidate plans. */
#ifndef BENCH_REGRET_CASE_H
#define BENCH_REGRET_CASE_H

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

/* Ends the program unless the status is HEDDLE_OK. */
void require(heddle_status status);

/* Zeroed. Ends the program if there is no memory. */
void *allocate(size_t bytes);

/* The array of `count` elements, with room for one more. */
void *grown(void *array, int count, size_t size);

/* Free its contenders with free(). */
field field_of(const heddle_conv_problem *problem, const heddle_plan_options *options);

/* Sorts the values. */
double median(double *values, int count);

#endif
