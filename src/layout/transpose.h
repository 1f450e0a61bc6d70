/* Moving pixels between a channels-first tensor and the channels-last form that kernels work on. */
#ifndef HD_LAYOUT_TRANSPOSE_H
#define HD_LAYOUT_TRANSPOSE_H

#include "epilogue/sink.h"
#include "simd/shape.h"

/* Channel c of pixel p is at start + c * plane + p in the tensor, and at p * stride + c in scratch
 * memory, which has room for a vector more. */
typedef struct {
    int64_t start, plane;
    int64_t pixels, channels;
    int64_t stride;
    int64_t first_channel; /* its number in the sink, for scatter() */
} hd_transposition;

typedef struct {
    /* to[column * to_stride + row] = from[row * from_stride + column], and touches nothing else. */
    void (*transpose)(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride);
    /* Pads each pixel with zeros to whole vectors, as far as the stride leaves room. */
    void (*gather)(const hd_transposition *shape, const float *tensor, float *scratch);
    /* Applies the sink's post-ops, but not its bias. */
    void (*scatter)(const hd_transposition *shape, const float *scratch, const hd_sink *sink);
    /* Makes this thread's streaming stores visible to the others. */
    void (*fence)(void);
} hd_transpose_kernels;

HD_DECLARE_KERNELS(hd_transpose_kernels, hd_transpose);

#endif
