/* The kernels of the layers between convolutions. Their tensors are channels last. */
#ifndef HD_SEQUENCE_PIXELS_H
#define HD_SEQUENCE_PIXELS_H

#include "conv/sink.h"
#include "simd/shape.h"

/* Some channels of the pixels of one pooling window. The steps are in floats. */
typedef struct {
    const float *first;
    int64_t rows, columns, channels;
    int64_t row_step, column_step;
} hd_patch;

typedef struct {
    void (*maximum)(const hd_patch *patch, float *result);
    void (*average)(const hd_patch *patch, float divisor, float *result);

    /* Stores `count` pixels from the `first` on, times a scale by channel, which may be NULL. */
    void (*pointwise)(const float *source, int64_t first, int64_t count, int64_t channels,
                      const float *scale, const hd_sink *sink);

    /* to[column * to_stride + row] = from[row * from_stride + column] */
    void (*transpose)(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride);
} hd_pixel_kernels;

HD_DECLARE_KERNELS(hd_pixel_kernels, hd_pixels);

#endif
