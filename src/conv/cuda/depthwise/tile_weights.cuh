// The weights of a block of tiles.h, on their way in; and their gradients, on their way out.
#pragma once

#include "conv/cuda/depthwise/tiles.cuh"

HD_DEVICE float *staged_weights(const hd_depthwise_tiling &t, int channel) {
    return shared + t.weights_at + channel * (t.by_channel_weights.value | 1);
}

template <class T> HD_DEVICE void stage_weights(const hd_gpu_conv &p, int first_channel) {
    constexpr int AT_ONCE = 4;
    const hd_gpu_layer &l = p.layer;
    const hd_depthwise_tiling &t = tiling_of(p);
    const int count = min(t.channels, l.groups * l.destination_channels - first_channel) *
                      t.by_channel_weights.value;
#pragma unroll 1
    for (int start = threadIdx.x; start < count; start += AT_ONCE * blockDim.x) {
        const auto index = [&](int i) { return start + i * static_cast<int>(blockDim.x); };
        const Floats<AT_ONCE> weights = parameters_at<T, AT_ONCE>(p, p.weights, [&](int i) {
            int channel = min(index(i), count - 1),
                source = take_digit(channel, t.by_channel_weights);
            const int tap = take_digit(source, t.by_taps);
            int group = first_channel + channel;
            const int destination = take_digit(group, t.by_multiplier);
            return group * l.weights.group + l.weights.first + destination * l.weights.destination +
                   source * l.weights.source + tap * t.tap_stride;
        });
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (index(i) < count)
                staged_weights(t,
                               index(i) / t.by_channel_weights)[index(i) % t.by_channel_weights] =
                    weights.at[i];
    }
}

// ---- Gradients ----

// The taps of which a thread keeps the sums.
struct Piece {
    int tap_row, phase, first;
    bool exists;

    HD_DEVICE Piece(const hd_gpu_conv &p, int number) {
        const hd_depthwise_tiling &t = tiling_of(p);
        first = take_digit(number, t.by_pieces) * t.piece_taps;
        phase = take_digit(number, t.by_tap_step);
        tap_row = number;
        exists = tap_row < p.layer.rows.kernel;
    }
};

// Adds a strip's products to a piece's sums, of which the last is the bias's.
template <int REACH, int STRIP, int COUNT>
HD_DEVICE void correlate(const Floats<REACH> &x, const Floats<STRIP> &dy, bool with_bias,
                         Floats<COUNT> &sums) {
#pragma unroll
    for (int i = 0; i < STRIP; i++)
#pragma unroll
        for (int tap = 0; tap <= REACH - STRIP; tap++)
            sums.at[tap] += x.at[i + tap] * dy.at[i];
    if (with_bias)
        for_values([&](float value) { sums.at[COUNT - 1] += value; }, dy);
}

template <int N> HD_DEVICE void add_to(Floats<N> &sums, const Floats<N> &more) {
    sums = map_values([](float a, float b) { return a + b; }, sums, more);
}

// Adds up the sums of the threads that have the same channel and piece, as the block's part.
template <int COUNT>
HD_DEVICE void publish(const hd_gpu_conv &p, const Floats<COUNT> &sums, int first_channel,
                       int tap_plane, int team) {
    const hd_gpu_layer &l = p.layer;
    const hd_depthwise_tiling &t = tiling_of(p);
    const int sharers = t.strips * t.row_threads * t.classes;
    const Seat seat(p, threadIdx.x);
    const int sharer = (seat.column_class * t.row_threads + seat.row) * t.strips + seat.strip;
    if (Piece(p, seat.rest).exists)
        reinterpret_cast<Floats<COUNT> *>(
            shared)[(seat.rest * sharers + sharer) * t.channels + seat.channel] = sums;
    __syncthreads();
    for (int index = threadIdx.x;; index += blockDim.x) {
        int number = index;
        const int channel = take_digit(number, t.by_channels), slot = number % COUNT;
        const Piece piece(p, number /= COUNT);
        if (!piece.exists)
            break;
        const int tap = (piece.first + slot) * t.by_tap_step.value + piece.phase;
        const bool of_bias = slot == COUNT - 1 && !number && !tap_plane;
        if (first_channel + channel >= l.groups * l.destination_channels ||
            !(of_bias || (slot < t.piece_taps && tap < l.columns.kernel)))
            continue;
        float total = 0;
#pragma unroll 4
        for (int i = 0; i < sharers; i++)
            total += shared[((number * sharers + i) * t.channels + channel) * COUNT + slot];
        const int row = (tap_plane * l.rows.kernel + piece.tap_row) * l.columns.kernel + tap;
        partial_sum(p, team, of_bias ? l.taps : row, first_channel + channel) = total;
    }
}
