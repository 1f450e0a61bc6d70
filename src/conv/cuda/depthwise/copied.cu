// The kernels of tiles.h that copy their tiles. A block has two *stages* of shared memory: while it
// works on one, the next tile or plane arrives in the other.
#include "conv/cuda/depthwise/copied_boxes.cuh"
#include "conv/cuda/depthwise/tile_weights.cuh"

constexpr int STRIP = HD_COPIED_STRIP;
using Strip = Floats<STRIP>;

template <class T, bool LAST>
HD_DEVICE Box<T, LAST> source_box(const hd_gpu_conv &p, const DenseTile &tile, int channel,
                                  int tap_plane, int stage) {
    const hd_gpu_layer &l = p.layer;
    const int plane = tile.plane * l.planes.stride + tap_plane * l.planes.dilation - l.planes.pad;
    const bool inside = static_cast<unsigned>(plane) < l.planes.source;
    return {p,
            tiling_of(p).source,
            stage,
            tile.image,
            inside ? plane : OUTSIDE,
            channel,
            tile.row - l.rows.pad,
            tile.column - l.columns.pad};
}

template <class T, bool LAST>
HD_DEVICE Box<T, LAST> destination_box(const hd_gpu_conv &p, const DenseTile &tile, int channel,
                                       int stage) {
    return {p,          tiling_of(p).destination, stage, tile.image, tile.plane, channel, tile.row,
            tile.column};
}

HD_DEVICE void await_stage() {
    end_copies();
    await_copies_but<0>();
    __syncthreads();
}

// ---- Forward and backward data ----

// Each row of the source meets one row of taps for the upper sums, and the one before for the
// lower.
template <int TAPS, class T, bool LAST>
HD_DEVICE void add_piece(const hd_gpu_layer &l, const Box<T, LAST> &box, const Seat &seat,
                         const float *weights, int first_tap, Strip (&sums)[2]) {
    auto rows = box.cursor(seat.channel, 2 * seat.row, seat.strip * STRIP + first_tap, 1);
    Floats<TAPS> taps = {};
#pragma unroll 1
    for (int row = 0; row <= l.rows.kernel; row++, weights += l.columns.kernel) {
        const auto x = rows.template next<STRIP + TAPS - 1>();
        if (afresh(row) > 0)
            slide(x, taps, sums[1]);
        if (afresh(row) < l.rows.kernel) {
            taps = values_at<TAPS>(weights + first_tap);
            slide(x, taps, sums[0]);
        }
    }
}

// Takes the thread's sums through the epilogue. In channels first they leave through the box.
template <class T, bool LAST>
HD_DEVICE void finish(const hd_gpu_conv &p, const Box<T, LAST> &box, const Seat &seat, int channel,
                      float bias, Strip (&sums)[2]) {
    const int first = seat.strip * STRIP, step = LAST ? p.layer.groups : 1;
    const int columns = box.layout.width - box.column - first;
#pragma unroll 1
    for (int row = 2 * seat.row; row < 2 * seat.row + 2; row++, sums[0] = sums[1]) {
        if (seat.rest || !box.has(seat.channel, row))
            break;
        const int64_t offset = box.offset(seat.channel, row) + first * step;
        Strip values = map_values([&](float sum) { return sum + bias; }, sums[0]);
        apply_post_ops<T>(p, values, [&](int i) {
            return Place{offset + i * afresh(step), channel, i < afresh(columns)};
        });
        T *to = LAST ? static_cast<T *>(p.destination) + offset
                     : box.row_at(seat.channel, row, box.layout.joined) + first;
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            if (i < columns)
                to[i * step] = static_cast<T>(values.at[i]);
    }
    if (!LAST) {
        __syncthreads();
        box.store_to(p);
    }
}

template <class T, bool LAST> HD_DEVICE void copied(const hd_gpu_conv &p) {
    const hd_gpu_layer &l = p.layer;
    const hd_depthwise_tiling &t = tiling_of(p);
    int number = blockIdx.x;
    const int first_channel = take_digit(number, t.by_channel_blocks) * t.channels;
    const Seat seat(p, threadIdx.x);
    const int channel = min(first_channel + seat.channel, l.groups - 1);
    DenseTile next(t, number);
    source_box<T, LAST>(p, next, first_channel, 0, 0).copy_from(p, p.source);
    const float bias = bias_of<T>(p, channel);
    stage_weights<T>(p, first_channel);

    for (int stage = 0; next.image < t.images;) {
        const DenseTile tile = next;
        const float *weights = staged_weights(t, seat.channel);
        Strip sums[2] = {};
#pragma unroll 1
        for (int plane = 0; plane < l.planes.kernel; plane++, stage ^= 1) {
            const bool is_last = plane + 1 == l.planes.kernel;
            if (is_last)
                next = DenseTile(t, number += t.teams);
            await_stage();
            if (next.image < t.images)
                source_box<T, LAST>(p, next, first_channel, is_last ? 0 : plane + 1, stage ^ 1)
                    .copy_from(p, p.source);
            const auto box = source_box<T, LAST>(p, tile, first_channel, plane, stage);
            box.clear_left(p, t.strips * STRIP + l.columns.kernel - 1);
#pragma unroll 1
            for (int tap = 0; tap < l.columns.kernel && !seat.rest;)
                with_taps<HD_COPIED_PIECES>(l.columns.kernel - tap, [&](auto count) {
                    add_piece<count>(l, box, seat, weights, tap, sums);
                    tap += count;
                });
            weights += l.rows.kernel * l.columns.kernel;
        }
        finish(p, destination_box<T, LAST>(p, tile, first_channel, 0), seat, channel, bias, sums);
    }
}

// ---- Backward weights ----

// A block has one plane of taps, and its team's share of the tiles. Each tile's sums start from
// zero, which keeps them short.
template <class T, bool LAST> HD_DEVICE void copied_gradient(const hd_gpu_conv &p) {
    using Sums = Floats<HD_COPIED_PIECE + 1>;
    const hd_depthwise_tiling &t = tiling_of(p);
    int team = blockIdx.x;
    const int first_channel = take_digit(team, t.by_channel_blocks) * t.channels;
    const int tap_plane = take_digit(team, t.by_tap_planes);
    const Seat seat(p, threadIdx.x);
    const Piece piece(p, seat.rest);
    const bool with_bias = p.dbias && !seat.rest;
    const auto copy = [&](const DenseTile &tile, int stage) {
        source_box<T, LAST>(p, tile, first_channel, tap_plane, stage).copy_from(p, p.source);
        destination_box<T, LAST>(p, tile, first_channel, stage).copy_from(p, p.dy);
    };
    DenseTile next(t, team);
    copy(next, 0);
    Sums sums = {};
    for (int number = team, stage = 0; next.image < t.images; stage ^= 1) {
        const auto x = source_box<T, LAST>(p, next, first_channel, tap_plane, stage);
        const auto dy = destination_box<T, LAST>(p, next, first_channel, stage);
        next = DenseTile(t, number += t.teams);
        await_stage();
        if (next.image < t.images)
            copy(next, stage ^ 1);
        x.clear_left(p, t.strips * STRIP + p.layer.columns.kernel - 1);
        auto xs = x.cursor(seat.channel, seat.row + piece.tap_row, seat.strip * STRIP + piece.first,
                           t.row_threads);
        auto dys = dy.cursor(seat.channel, seat.row, seat.strip * STRIP, t.row_threads);
        Sums recent = {};
        with_taps<HD_COPIED_PIECES>(t.piece_taps, [&](auto count) {
#pragma unroll 1
            for (int row = seat.row; row < t.rows && piece.exists; row += t.row_threads)
                correlate(xs.template next<STRIP + count - 1>(), dys.template next<STRIP>(),
                          with_bias, recent);
        });
        add_to(sums, recent);
    }
    admit_next_launch();
    __syncthreads();
    publish(p, sums, first_channel, tap_plane, team);
}

#define DEFINE_KERNEL(T, name, layout, last, registers)                                            \
    extern "C" __global__ void __maxnreg__(registers)                                              \
        name##_##layout##_##T(HD_CONV_PARAMETERS p) {                                              \
        name<T, last>(p);                                                                          \
    }

HD_FOR_CONV_TYPES(DEFINE_KERNEL, copied, first, false, HD_COPIED_REGISTERS)
HD_FOR_CONV_TYPES(DEFINE_KERNEL, copied, last, true, HD_COPIED_REGISTERS)
HD_FOR_CONV_TYPES(DEFINE_KERNEL, copied_gradient, first, false, HD_COPIED_GRADIENT_REGISTERS)
HD_FOR_CONV_TYPES(DEFINE_KERNEL, copied_gradient, last, true, HD_COPIED_GRADIENT_REGISTERS)
