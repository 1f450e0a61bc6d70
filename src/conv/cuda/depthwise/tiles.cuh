// What the kernels of tiles.h share: finding a tile and a thread's place in it, and moving boxes.
#pragma once

#include "conv/cuda/depthwise/tiles.h"
#include "conv/cuda/plain_sums.cuh"

#include <type_traits>

extern __shared__ float shared[];

constexpr int STRIP = HD_TILE_STRIP, RUN = HD_TILE_RUN;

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
        const Meeting rows = Meeting::of(t.row_axis, t.by_row_spread, row);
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

// ---- Moving boxes ----

// An element in a whole register: the compiler would pack two halves into one, and wait for their
// loads to do that.
template <class T> HD_DEVICE uint32_t load_or_zero(const T *from, unsigned wanted) {
    uint32_t bits = 0;
    if constexpr (sizeof(T) == 4)
        bits = wanted ? __float_as_uint(__ldg(from)) : 0;
    else
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u16 %0, [%1]; }"
                     : "+r"(bits)
                     : "l"(from), "r"(wanted));
    return bits;
}

template <class T> HD_DEVICE float widen_element(uint32_t bits) {
    if constexpr (sizeof(T) == 4)
        return __uint_as_float(bits);
    else
        return widen_pair(bits, T()).x;
}

// Some rows of one column of a box.
struct Run {
    int channel;
    int64_t offset; // in its channel of the tensor's plane
    float *in_shared;
    unsigned present, inside; // a bit for each row that the box has, and that the tensor has too
};

// Neighbouring threads get neighbours in memory.
template <class Function>
HD_DEVICE void for_runs(const hd_gpu_conv &p, const hd_tile_box &box, int first_channel,
                        int first_row, int first_column, Function function) {
    const hd_tiling &t = tiling_of(p);
    const int channels = p.layer.groups * p.layer.destination_channels;
    const int step = box.row_step.value;
#pragma unroll 1
    for (int index = threadIdx.x; index < t.channels * box.by_columns.value * box.by_runs.value;
         index += blockDim.x) {
        int rest = index, channel = p.layer.channels_last ? take_digit(rest, t.by_channels) : 0;
        int column = take_digit(rest, box.by_columns);
        int row = take_digit(rest, box.by_runs) * box.run_rows;
        channel += rest;
        const int of_class = take_digit(column, box.by_classes),
                  rows = min(box.run_rows, box.rows - row);
        float *in_shared = shared + box.at + channel * box.channel_pitch + row * box.row_pitch +
                           of_class * box.class_pitch + column;
        channel += first_channel;
        row = first_row + row * step;
        column = first_column + column * box.column_step + of_class;
        if (box.folded) {
            row += column;
            column = 0;
        }
        const int first = min(max(step - 1 - row, 0) / box.row_step, RUN);
        const int end = min(max(box.height - row + step - 1, 0) / box.row_step, rows);
        const bool exists = channel < channels && static_cast<unsigned>(column) < box.width;
        function(Run{channel,
                     int64_t{row} * static_cast<int>(box.strides.row) +
                         column * static_cast<int>(box.strides.column),
                     in_shared, (1U << rows) - 1,
                     exists ? ((1U << end) - 1) >> first << first : 0});
    }
}

// What lies outside the tensor becomes zero, as does all if there is no `plane`. channel_of() gives
// the tensor's channel for one of the destination.
template <class T, class Channels>
HD_DEVICE void load_box(const hd_gpu_conv &p, const hd_tile_box &box, const void *tensor, int image,
                        int plane, int first_channel, int row, int column, Channels channel_of) {
    const T *start =
        static_cast<const T *>(tensor) + image * box.strides.image + plane * box.strides.plane;
    const int64_t step = box.row_step.value * box.strides.row;
    for_runs(p, box, first_channel, row, column, [&](const Run &run) {
        const T *from =
            start + run.offset + channel_of(run.channel) * static_cast<int>(box.strides.channel);
        const unsigned inside = afresh(plane < 0 ? 0 : run.inside), present = afresh(run.present);
        uint32_t bits[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++, from = afresh(from + step))
            bits[i] = load_or_zero(from, inside & 1 << i);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (present & 1 << i)
                run.in_shared[i * box.row_pitch] = widen_element<T>(bits[i]);
    });
}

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
