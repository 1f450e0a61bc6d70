/* Checking a convolution problem. */
#ifndef HD_CONV_PROBLEM_H
#define HD_CONV_PROBLEM_H

#include "heddle/conv.h"

/* Takes in and checks a caller's problem. Equal problems give equal bytes, padding included. */
heddle_status hd_conv_import_problem(const heddle_conv_problem *theirs,
                                     heddle_conv_problem *problem);

int64_t hd_output_size(const heddle_conv_axis *axis);

bool hd_has_sum(const heddle_conv_problem *problem);

#endif
