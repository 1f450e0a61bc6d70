/* Convolution problems: checking the public short form, and the general form that it stands for. */
#ifndef HD_CONV_PROBLEM_H
#define HD_CONV_PROBLEM_H

#include "heddle/conv.h"
#include "layout/view.h"

/* A convolution of any rank, on strided views of any type, on either device. The library makes
 * these itself, from problems that it has checked. As in heddle_conv_problem, the shapes are those
 * of the forward pass, and the channels are totals over the groups. */
typedef struct {
    heddle_conv_pass pass;
    bool on_gpu;
    bool packed_weights;
    int rank; /* it has the last so many of the axes */
    int64_t batch, groups, in_channels, out_channels;
    heddle_conv_axis axes[HD_MAX_RANK];
    hd_view x, y;    /* or their gradients; an addend has the result's view */
    hd_view weights; /* an "image" is an output's filter */
} hd_conv_problem;

/* The elements from one pixel to the next, where a channels-last source or destination is some of
 * the channels of a wider tensor. 0 stands for a dense tensor. */
typedef struct {
    int64_t source, destination;
} hd_conv_pitches;

/* Takes in and checks a caller's problem. Equal problems give equal bytes, padding included. */
heddle_status hd_conv_import_problem(const heddle_conv_problem *theirs,
                                     heddle_conv_problem *problem);

/* The general form of a checked problem: two or three axes, dense tensors, and the CPU. */
hd_conv_problem hd_conv_generalize(const heddle_conv_problem *problem);

/* For the forward or backward data pass. */
void hd_conv_set_pitches(hd_conv_problem *problem, hd_conv_pitches pitches);

int64_t hd_output_size(const heddle_conv_axis *axis);

/* False if the depth is one plane that meets one tap, as in a 1-D or 2-D problem. */
bool hd_has_depth(const heddle_conv_problem *problem);

bool hd_has_sum(const heddle_conv_problem *problem);

static inline bool hd_reads_packed(const heddle_conv_problem *problem) {
    return problem->packed_weights && problem->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
}

#endif
