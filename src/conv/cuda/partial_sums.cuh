// The weight gradient, in two stages without atomics, so that every run gives the same bits.
//
// A solver's kernel shares the pixels out among `parts`, and writes every sum of every part once. A
// part is a matrix with a column for each channel of dy. It has a row for each tap and each source
// channel of a group, and a last row for the bias, which may be left out if dbias is null. The
// second stage, in general.cu, adds the parts up in a fixed order. It starts sooner if the first
// calls admit_next_launch() when its main loop is over.
//
// The second stage works any total that is NaN out again from the tensors. So a kernel may multiply
// by zeros that stand for pixels outside dy, though the other factor may be infinite.
#pragma once

#include "conv/cuda/epilogue.cuh"

// Taps are numbered through the planes, the rows and then the columns.
HD_DEVICE int64_t weight_row(const hd_gpu_layer &layer, int tap, int source_channel) {
    return static_cast<int64_t>(tap) * layer.source_channels + source_channel;
}

HD_DEVICE int64_t bias_row(const hd_gpu_layer &layer) {
    return weight_row(layer, layer.taps, 0);
}

// The channel counts through all groups.
HD_DEVICE float &partial_sum(const hd_gpu_conv &p, int part, int64_t row, int channel) {
    const int channels = p.layer.groups * p.layer.destination_channels;
    return p.partial_sums[(part * (bias_row(p.layer) + 1) + row) * channels + channel];
}
