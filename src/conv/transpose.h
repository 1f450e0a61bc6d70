/* Moving pixels between a channels-first tensor and the channels-last form that kernels work on. */
#ifndef HD_CONV_TRANSPOSE_H
#define HD_CONV_TRANSPOSE_H

#include "conv/sink.h"
#include "simd/shape.h"

/* Channel c of pixel p is at start + c * plane + p in the tensor, and at p * stride + c in scratch
 * memory, which has room for a vector more. */
typedef struct {
    int64_t start, plane;
    int64_t pixels, channels;
    int64_t stride;
} hd_transposition;

typedef struct {
    void (*gather)(const hd_transposition *shape, const float *tensor, float *scratch);
    /* Applies the sink's post-ops, but not its bias. */
    void (*scatter)(const hd_transposition *shape, const float *scratch, const hd_sink *sink);
    /* Makes this thread's streaming stores visible to the others. */
    void (*fence)(void);
} hd_transpose_kernels;

HD_DECLARE_KERNELS(hd_transpose_kernels, hd_transpose);

#endif
