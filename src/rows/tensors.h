/* The tensors of a run, by the part that they play. For C and CUDA. */
#ifndef HD_ROWS_TENSORS_H
#define HD_ROWS_TENSORS_H

typedef struct {
    const void *source; /* x; or y, in the backward pass of a softmax */
    const void *residual, *dy, *dsum, *weight, *bias;
    void *result; /* y or dx */
    void *sum, *dweight, *dbias;
} hd_rows_tensors;

#endif
