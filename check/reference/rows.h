/* The row operations as plain float64 loops. */
#ifndef CHECK_REFERENCE_ROWS_H
#define CHECK_REFERENCE_ROWS_H

#include "heddle/rows.h"

/* As heddle_rows_run(), but all tensors hold doubles, and none is in place. */
void reference_rows(const heddle_rows_problem *problem, const heddle_rows_args *args);

#endif
