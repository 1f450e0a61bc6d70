/* What the host hands to every kernel of a convolution. */
#ifndef HD_CONV_CUDA_PARAMETERS_H
#define HD_CONV_CUDA_PARAMETERS_H

#include "heddle/conv.h"

enum {
    HD_GPU_CONV_SETTINGS = 224,
    HD_GPU_CONV_PLAIN_THREADS = 256, /* in a block of the kernels of general.cu */
    HD_GPU_CONV_PLAIN_REGISTERS = 64,
};

/* With tap t, position i of the destination reads position (i * stride + t * dilation - pad) /
 * spread of the source, if that is a whole number and inside it.
 *
 * Backward data is a forward pass from dy to dx with a flipped kernel, and the layer's stride is
 * its `spread`. In the other passes, the spread is 1, and x is the source. */
typedef struct {
    int source, destination; /* sizes */
    int kernel, stride, spread, dilation;
    int pad; /* may be negative */
} hd_gpu_axis;

/* Of a dense tensor, in elements. */
typedef struct {
    int64_t image, channel, plane, row, column;
} hd_gpu_strides;

/* Of the weights or their gradient, in elements. Where the kernel is flipped, the taps' strides are
 * negative. The channels count within their group. */
typedef struct {
    int64_t first, group, destination, source, plane, row, column;
} hd_gpu_weight_strides;

/* An axis that the layer lacks has one position and one tap, and comes before those that it has. */
typedef struct {
    heddle_conv_pass pass;
    heddle_dtype dtype;
    bool channels_last;
    bool tf32;               /* products may round their float32 factors to TF32 */
    bool float32_parameters; /* see parameter_at() in epilogue.cuh */
    int batch, groups;
    int source_channels, destination_channels; /* in a group */
    int taps;
    hd_gpu_axis planes, rows, columns;
    hd_gpu_strides source, destination;
    hd_gpu_weight_strides weights;
} hd_gpu_layer;

typedef struct {
    hd_gpu_layer layer;
    int settings[HD_GPU_CONV_SETTINGS]; /* the launch's */
    const void *source;
    void *scratch;

    /* Forward and backward data. See epilogue.cuh. */
    const void *weights, *bias, *addend, *slopes;
    void *destination;
    int post_op_count;
    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];

    /* Backward weights. See partial_sums.cuh. */
    const void *dy; /* with the destination's sizes and strides */
    float *partial_sums;
    int parts;
    bool accumulate;
    void *dweight, *dbias;
} hd_gpu_conv;

#endif
