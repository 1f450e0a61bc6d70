/* Kinds of input. Only Winograd's speed depends on them, through its guard. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include "heddle/conv.h"

typedef struct data_kind data_kind;

/* Ends the program if there is none of that name. */
const data_kind *data_named(const char *name);

/* Turns the noise in x and dy into that kind. */
void shape_data(const data_kind *kind, const heddle_conv_problem *problem, float *x, float *dy,
                uint64_t *state);

#endif
