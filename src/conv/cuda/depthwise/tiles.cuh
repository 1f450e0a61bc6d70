// What the kernels of tiles.h share: finding a tile, and a thread's place in it.
#pragma once

#include "conv/cuda/depthwise/tiles.h"
#include "conv/cuda/plain_sums.cuh"

extern __shared__ __align__(16) float shared[];

HD_DEVICE const hd_depthwise_tiling &tiling_of(const hd_gpu_conv &p) {
    return *reinterpret_cast<const hd_depthwise_tiling *>(p.settings);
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
        const hd_depthwise_tiling &t = tiling_of(p);
        column = take_digit(number, t.by_class_blocks) * t.classes;
        column += take_digit(number, t.by_column_blocks) * t.strips * t.strip_columns *
                  t.destination.column_step;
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

// The same in fewer instructions, for a layer without strides or dilation.
struct DenseTile {
    int image, plane, row, column;

    HD_DEVICE DenseTile(const hd_depthwise_tiling &t, int number) : image(number) {
        column = take_digit(image, t.by_column_blocks) * t.strips * t.strip_columns;
        row = take_digit(image, t.by_row_blocks) * t.rows;
        plane = take_digit(image, t.by_planes);
    }
};

// Neighbouring threads read different banks, as the host has chosen the pitches for this order.
struct Seat {
    int channel, strip, column_class, row, rest;

    HD_DEVICE Seat(const hd_gpu_conv &p, int thread) : rest(thread) {
        const hd_depthwise_tiling &t = tiling_of(p);
        const bool last = p.layer.channels_last;
        strip = last ? 0 : take_digit(rest, t.by_strips);
        channel = take_digit(rest, t.by_channels);
        row = take_digit(rest, t.by_row_threads);
        strip = last ? take_digit(rest, t.by_strips) : strip;
        column_class = take_digit(rest, t.by_classes);
    }
};

template <int N> struct Constant {
    HD_DEVICE constexpr operator int() const {
        return N;
    }
};

// Calls function(Constant) for the most taps that are one of PIECES, and no more than
// `taps`.
template <unsigned PIECES, int TAPS = 30, class Function>
HD_DEVICE void with_taps(int taps, Function function) {
    if constexpr (!(PIECES >> TAPS & 1))
        with_taps<PIECES, TAPS - 1>(taps, function);
    else if (TAPS == 1 || taps >= TAPS)
        function(Constant<TAPS>());
    else if constexpr (TAPS > 1)
        with_taps<PIECES, TAPS - 1>(taps, function);
}

template <int N, class T> HD_DEVICE Floats<N> values_at(const T *from, int step = 1) {
    Floats<N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
        values.at[i] = from[i * step];
    return values;
}

// Adds a piece's products to a strip's sums.
template <int TAPS, int STRIP>
HD_DEVICE void slide(const Floats<STRIP + TAPS - 1> &x, const Floats<TAPS> &weights,
                     Floats<STRIP> &sums) {
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            sums.at[i] += x.at[i + tap] * weights.at[tap];
}
