// What the kernels of tiles.h share: finding a tile, and a thread's place in it.
#pragma once

#include "conv/cuda/depthwise/tiles.h"
#include "conv/cuda/plain_sums.cuh"

#include <type_traits>

extern __shared__ __align__(16) float shared[];

constexpr int STRIP = HD_TILE_STRIP;

HD_DEVICE const hd_tiling &tiling_of(const hd_gpu_conv &p) {
    return *reinterpret_cast<const hd_tiling *>(p.settings);
}

// With a spread, a position of the destination meets only every so many taps.
struct Meeting {
    int tap, source; // the first of both

    static HD_DEVICE Meeting of(const hd_gpu_axis &axis, const hd_divisor &spread, int position) {
        const int reach = position * axis.stride - axis.pad;
        const int source = reach > 0 ? (reach + axis.spread - 1) / spread : -(-reach / spread);
        return {source * axis.spread - reach, source};
    }
};

// Where a tile starts in the destination, and in the source.
struct Tile {
    int image, plane, row, column;
    int source_row, source_column, first_tap_row;

    HD_DEVICE Tile(const hd_gpu_conv &p, int number) {
        const hd_tiling &t = tiling_of(p);
        column = take_digit(number, t.by_class_blocks) * t.classes;
        column +=
            take_digit(number, t.by_column_blocks) * t.strips * STRIP * t.destination.column_step;
        row = take_digit(number, t.by_row_classes);
        row += take_digit(number, t.by_row_blocks) * t.rows * t.destination.row_step.value;
        plane = take_digit(number, t.by_planes);
        image = number;
        const Meeting rows = Meeting::of(p.layer.rows, t.by_row_spread, row);
        source_row =
            t.source.folded ? row / t.destination.row_step * t.source.row_step.value : rows.source;
        first_tap_row = rows.tap;
        source_column = Meeting::of(p.layer.columns, t.by_column_spread, column).source;
    }
};

// Neighbouring threads read different banks, as the host has chosen the pitches for this order.
struct Seat {
    int channel, strip, column_class, row, rest;

    HD_DEVICE Seat(const hd_gpu_conv &p, int thread) : rest(thread) {
        const hd_tiling &t = tiling_of(p);
        const bool last = p.layer.channels_last;
        const int inner = take_digit(rest, last ? t.by_channels : t.by_strips);
        const int outer = take_digit(rest, last ? t.by_strips : t.by_channels);
        channel = last ? inner : outer;
        strip = last ? outer : inner;
        row = take_digit(rest, t.by_row_threads);
        column_class = take_digit(rest, t.by_classes);
    }

    HD_DEVICE float *in(const hd_tile_box &box, int of_class) const {
        return shared + box.at + channel * box.channel_pitch + of_class * box.class_pitch +
               strip * STRIP;
    }
};

// Calls function(std::integral_constant) for a number of taps from 1 to HD_TILE_PIECE.
template <int TAPS = HD_TILE_PIECE, class Function>
HD_DEVICE void with_taps(int taps, Function function) {
    if (TAPS == 1 || taps >= TAPS)
        function(std::integral_constant<int, TAPS>());
    else if constexpr (TAPS > 1)
        with_taps<TAPS - 1>(taps, function);
}

template <int N> HD_DEVICE Floats<N> floats_at(const float *from, int step = 1) {
    Floats<N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
        values.at[i] = from[i * step];
    return values;
}
