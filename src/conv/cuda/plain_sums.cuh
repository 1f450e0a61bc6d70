// Single results of a convolution, by its definition. They are slow, but right for every layer.
// Beyond its edges the source is zeros, which are multiplied like any other value.
#pragma once

#include "conv/cuda/partial_sums.cuh"

// A position in a tensor, or a tap of the kernel.
struct Position {
    int plane, row, column;
};

// Float32 sums of 64 products each, so that the error does not grow with their number.
struct LongSum {
    double earlier = 0;
    float recent = 0;
    unsigned count = 0;

    HD_DEVICE void add(float a, float b) {
        recent = fmaf(a, b, recent);
        if (++count % 64 == 0) {
            earlier += recent;
            recent = 0;
        }
    }

    HD_DEVICE float total() const {
        return static_cast<float>(earlier + recent);
    }
};

// Returns index % size, and leaves index / size.
HD_DEVICE int take_digit(int64_t &index, int size) {
    const int64_t rest = index / size;
    const int digit = static_cast<int>(index - rest * size);
    index = rest;
    return digit;
}

// Leaves the image of the destination's pixel with this number.
HD_DEVICE Position take_pixel(int64_t &index, const hd_gpu_layer &layer) {
    const int column = take_digit(index, layer.columns.destination);
    const int row = take_digit(index, layer.rows.destination);
    return {take_digit(index, layer.planes.destination), row, column};
}

HD_DEVICE Position tap_of(const hd_gpu_layer &layer, int tap) {
    const int line = tap / layer.columns.kernel;
    return {line / layer.rows.kernel, line % layer.rows.kernel, tap % layer.columns.kernel};
}

constexpr int OUTSIDE = -1, BETWEEN = -2;

// The position of the source that a tap reads, or one of those two.
HD_DEVICE int source_of(const hd_gpu_axis &axis, int destination, int tap) {
    int64_t at = int64_t{destination} * axis.stride + int64_t{tap} * axis.dilation - axis.pad;
    if (axis.spread > 1 && take_digit(at, axis.spread))
        return BETWEEN;
    return at >= 0 && at < axis.source ? static_cast<int>(at) : OUTSIDE;
}

HD_DEVICE int64_t offset_of(const hd_gpu_strides &strides, int64_t image, int channel,
                            Position at) {
    return image * strides.image + channel * strides.channel + at.plane * strides.plane +
           at.row * strides.row + at.column * strides.column;
}

template <class T>
HD_DEVICE float source_at(const hd_gpu_conv &p, int64_t image, int channel, Position at) {
    return (at.plane | at.row | at.column) < 0
               ? 0
               : value_at<T>(p.source, offset_of(p.layer.source, image, channel, at));
}

// The destination's channel counts through all groups, and the source's within its group.
HD_DEVICE int64_t weight_offset(const hd_gpu_layer &layer, int channel, int source_channel,
                                Position tap) {
    const hd_gpu_weight_strides &w = layer.weights;
    return w.first + channel / layer.destination_channels * w.group +
           channel % layer.destination_channels * w.destination + source_channel * w.source +
           tap.plane * w.plane + tap.row * w.row + tap.column * w.column;
}

// A value of the destination, before its bias.
template <class T>
__device__ __noinline__ float plain_sum(const hd_gpu_conv &p, int image, int channel, Position at) {
    const hd_gpu_layer &l = p.layer;
    const int first = channel / l.destination_channels * l.source_channels;
    const int64_t filter = weight_offset(l, channel, 0, {});
    LongSum sum;
    Position tap, from;
    for (tap.plane = 0; tap.plane < l.planes.kernel; tap.plane++) {
        from.plane = source_of(l.planes, at.plane, tap.plane);
        for (tap.row = 0; tap.row < l.rows.kernel && from.plane != BETWEEN; tap.row++) {
            from.row = source_of(l.rows, at.row, tap.row);
            for (tap.column = 0; tap.column < l.columns.kernel && from.row != BETWEEN;
                 tap.column++) {
                from.column = source_of(l.columns, at.column, tap.column);
                const int64_t weight = filter + tap.plane * l.weights.plane +
                                       tap.row * l.weights.row + tap.column * l.weights.column;
#pragma unroll 1
                for (int c = 0; c < l.source_channels && from.column != BETWEEN; c++)
                    sum.add(source_at<T>(p, image, first + c, from),
                            parameter_at<T>(p, p.weights, weight + c * l.weights.source));
                if (isnan(sum.recent))
                    return sum.recent;
            }
        }
    }
    return sum.total();
}

// A partial sum over the pixels `part`, part + parts and so on of dy.
template <class T>
HD_DEVICE float plain_partial_sum(const hd_gpu_conv &p, int64_t row, int channel, int part,
                                  int parts) {
    const hd_gpu_layer &l = p.layer;
    const bool of_bias = row == bias_row(l);
    const int source_channel =
        channel / l.destination_channels * l.source_channels + take_digit(row, l.source_channels);
    const Position tap = tap_of(l, static_cast<int>(row));
    LongSum sum;
    for (int64_t pixel = part; !isnan(sum.recent); pixel += parts) {
        int64_t image = pixel;
        const Position at = take_pixel(image, l);
        if (image >= l.batch)
            break;
        const Position from = {source_of(l.planes, at.plane, tap.plane),
                               source_of(l.rows, at.row, tap.row),
                               source_of(l.columns, at.column, tap.column)};
        sum.add(value_at<T>(p.dy, offset_of(l.destination, image, channel, at)),
                of_bias ? 1 : source_at<T>(p, image, source_channel, from));
    }
    return sum.total();
}
