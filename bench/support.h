/* What the benchmark programs share. Where one of these fails, it ends the program. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include "heddle/base.h"

void require(heddle_status status);

/* Zeroed. */
void *allocate(size_t bytes);

/* The array of `count` elements, with room for one more. */
void *grown(void *array, int count, size_t size);

/* Aligned as the peers align their own tensors, and in the same kind of pages. */
float *new_tensor(int64_t count);

/* Sorts the values. */
double median(double *values, int count);

#endif
