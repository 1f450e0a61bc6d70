// Moving the gathered boxes of tiles.h between their tensors and shared memory.
#pragma once

#include "conv/cuda/depthwise/tiles.cuh"

#include <type_traits>

constexpr int BATCH = HD_GATHERED_BATCH;

// A spot's N elements in whole registers: the compiler would pack two halves into one, and wait for
// their loads to do that.
template <class T, int N> struct Spot {
    static constexpr int BYTES = N * sizeof(T);
    uint32_t words[(BYTES + 3) / 4] = {};

    HD_DEVICE void load_if(unsigned wanted, const T *from) {
        if constexpr (BYTES == 2)
            asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u16 %0, [%1]; }"
                         : "+r"(words[0])
                         : "l"(from), "r"(wanted));
        else if (wanted)
            *this = as<Spot>(__ldg(reinterpret_cast<const Bits *>(from)));
    }

    HD_DEVICE float operator[](int i) const {
        if constexpr (sizeof(T) == 4)
            return __uint_as_float(words[i]);
        else
            return i ? widen_pair(words[0], T()).y : widen_pair(words[0], T()).x;
    }

    static HD_DEVICE void store(T *to, const float *values) {
        if constexpr (N == 1)
            *to = static_cast<T>(values[0]);
        else if constexpr (sizeof(T) == 2)
            *reinterpret_cast<Bits *>(to) = narrow_pair(values[0], values[1], T());
        else
            *reinterpret_cast<float2 *>(to) = {values[0], values[1]};
    }

  private:
    using Bits = std::conditional_t<BYTES == 8, uint2, uint32_t>;

    template <class To> static HD_DEVICE To as(Bits bits) {
        To to;
        memcpy(&to, &bits, sizeof bits);
        return to;
    }
};

// Up to BATCH rows of a spot.
template <int N> struct Batch {
    int channel;    // of the destination
    int64_t offset; // in its channel of the tensor's plane
    float *in_shared[N];
    unsigned present, inside; // a bit for each row that the box has, and that the tensor has too
};

// Neighbouring threads get neighbours in memory.
template <int N, class Function>
HD_DEVICE void for_batches(const hd_gpu_conv &p, const hd_tile_box &box, int first_channel,
                           int first_row, int first_column, Function function) {
    const bool last = p.layer.channels_last;
    const int step = box.row_step.value;
#pragma unroll 1
    for (int index = threadIdx.x; index < box.runs_in_all; index += blockDim.x) {
        int rest = index, channel = last ? take_digit(rest, box.by_channels) * N : 0;
        const int spot = box.first_column + take_digit(rest, box.by_columns) * (last ? 1 : N);
        int row = box.first_row + take_digit(rest, box.by_runs) * box.run_rows;
        channel += rest;
        int rows = min(box.run_rows, box.end_row - row);

        Batch<N> batch = {first_channel + channel};
        float *start = shared + box.at + channel * box.channel_pitch + row * box.row_pitch - 1;
        const auto place = [&](int of) {
            return start + of % box.by_classes * box.class_pitch + of / box.by_classes;
        };
        batch.in_shared[0] = place(spot);
        if constexpr (N == 2)
            batch.in_shared[1] = last ? place(spot) + box.channel_pitch : place(spot + 1);

        int column =
            first_column + (spot / box.by_classes - 1) * box.column_step + spot % box.by_classes;
        row = first_row + row * step + (box.folded ? column : 0);
        column = box.folded ? 0 : column;
        batch.offset = int64_t{row} * static_cast<int>(box.strides.row) +
                       column * static_cast<int>(box.strides.column);
        const bool exists = batch.channel < p.layer.groups * p.layer.destination_channels &&
                            static_cast<unsigned>(column) < box.width;
        int first = max(step - 1 - row, 0) / box.row_step;
        int end = exists ? min(max(box.height - row + step - 1, 0) / box.row_step, rows) : 0;
        const auto below = [](int count) { return (1U << min(max(count, 0), BATCH)) - 1; };
#pragma unroll 1
        for (; rows > 0; rows -= BATCH, first -= BATCH, end -= BATCH) {
            batch.present = afresh(below(rows));
            batch.inside = afresh(below(end) & ~below(first));
            function(batch);
            batch.offset += BATCH * step * box.strides.row;
#pragma unroll
            for (int i = 0; i < N; i++)
                batch.in_shared[i] += BATCH * box.row_pitch;
        }
    }
}

template <class Function>
HD_DEVICE void with_spot_length(const hd_tile_box &box, Function function) {
    if (box.spot_length == 2)
        function(Constant<2>());
    else
        function(Constant<1>());
}

// What lies outside the tensor becomes zero, as does all if the plane is OUTSIDE. channel_of()
// gives the tensor's channel for one of the destination.
template <class T, class Channels>
HD_DEVICE void load_box(const hd_gpu_conv &p, const hd_tile_box &box, const void *tensor, int image,
                        int plane, int first_channel, int row, int column, Channels channel_of) {
    const T *start =
        static_cast<const T *>(tensor) + image * box.strides.image + plane * box.strides.plane;
    const int64_t step = box.row_step.value * box.strides.row;
    with_spot_length(box, [&](auto length) {
        constexpr int N = length;
        for_batches<N>(p, box, first_channel, row, column, [&](const Batch<N> &batch) {
            const T *from = start +
                            channel_of(batch.channel) * static_cast<int>(box.strides.channel) +
                            batch.offset;
            const unsigned inside = plane == OUTSIDE ? 0 : batch.inside;
            Spot<T, N> spots[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, from = afresh(from + step))
                spots[i].load_if(inside & 1 << i, from);
#pragma unroll
            for (int i = 0; i < BATCH * N; i++)
                if (batch.present & 1 << i / N)
                    batch.in_shared[i % N][i / N * box.row_pitch] = spots[i / N][i % N];
        });
    });
}

// Takes the destination's box through the post-ops to its tensor.
template <class T>
HD_DEVICE void store_box(const hd_gpu_conv &p, const Tile &tile, int first_channel) {
    const hd_tile_box &box = tiling_of(p).destination;
    const int64_t start = tile.image * box.strides.image + tile.plane * box.strides.plane;
    const int64_t step = box.row_step.value * box.strides.row;
    with_spot_length(box, [&](auto length) {
        constexpr int N = length;
        for_batches<N>(p, box, first_channel, tile.row, tile.column, [&](const Batch<N> &batch) {
            const int64_t offset =
                start + batch.channel * static_cast<int>(box.strides.channel) + batch.offset;
            Floats<BATCH * N> values;
#pragma unroll
            for (int i = 0; i < BATCH * N; i++)
                values.at[i] =
                    batch.inside & 1 << i / N ? batch.in_shared[i % N][i / N * box.row_pitch] : 0;
            apply_post_ops<T>(p, values, [&](int i) {
                return Place{offset + i / N * step + i % N,
                             batch.channel + (p.layer.channels_last ? i % N : 0),
                             (afresh(batch.inside) >> i / N & 1) != 0};
            });
            T *to = static_cast<T *>(p.destination) + offset;
#pragma unroll
            for (int i = 0; i < BATCH; i++, to = afresh(to + step))
                if (batch.inside & 1 << i)
                    Spot<T, N>::store(to, values.at + i * N);
        });
    });
}

// For what no tile fills. The block must meet before it loads a box.
HD_DEVICE void clear_boxes(const hd_depthwise_tiling &t) {
    for (int i = threadIdx.x; i < t.weights_at / 4; i += blockDim.x)
        reinterpret_cast<float4 *>(shared)[i] = {};
}
