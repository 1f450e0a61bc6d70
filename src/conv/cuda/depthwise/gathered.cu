// The kernels of tiles.h that gather their tiles.
#include "conv/cuda/depthwise/gathered_boxes.cuh"
#include "conv/cuda/depthwise/tile_weights.cuh"

constexpr int STRIP = HD_GATHERED_STRIP, ROWS = HD_GATHERED_ROWS;

HD_DEVICE float *strip_in(const hd_tile_box &box, const Seat &seat, int of_class) {
    return shared + box.at + seat.channel * box.channel_pitch + of_class * box.class_pitch +
           seat.strip * STRIP;
}

// ---- Forward and backward data ----

// A piece of each of the thread's rows of taps. `x` and `weights` are those of the first.
template <int TAPS>
HD_DEVICE void add_piece(const hd_gpu_conv &p, const float *x, const float *weights, int tap_step,
                         int first_tap_row, Floats<STRIP> (&sums)[ROWS]) {
    const hd_depthwise_tiling &t = tiling_of(p);
#pragma unroll 1
    for (int tap_row = first_tap_row; tap_row < p.layer.rows.kernel;
         tap_row += p.layer.rows.spread) {
        const Floats<TAPS> w =
            values_at<TAPS>(weights + tap_row * p.layer.columns.kernel, tap_step);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const auto row = values_at<STRIP + TAPS - 1>(x + r * t.row_pitch);
            slide(row, w, sums[r]);
        }
        x += t.tap_row_pitch;
    }
}

HD_DEVICE void add_plane(const hd_gpu_conv &p, const Tile &tile, const Seat &seat,
                         const float *weights, Floats<STRIP> (&sums)[ROWS]) {
    const hd_depthwise_tiling &t = tiling_of(p);
    const hd_gpu_axis &axis = p.layer.columns;
    const float *x = strip_in(t.source, seat, axis.dilation > 1 ? seat.column_class : 0) +
                     seat.row * ROWS * t.row_pitch;
    int first_tap = 0;
    if (axis.spread > 1) {
        const Meeting own = Meeting::of(axis, t.by_column_spread, tile.column + seat.column_class);
        x += own.source - tile.source_column;
        first_tap = own.tap;
    }
    const int tap_step = t.by_tap_step.value;
#pragma unroll 1
    for (int phase = 0; phase < axis.stride; phase++, x += t.source.class_pitch) {
        const int taps = (axis.kernel - first_tap - phase + tap_step - 1) / t.by_tap_step;
#pragma unroll 1
        for (int done = 0; done < taps; done += t.piece_taps)
            with_taps<HD_GATHERED_PIECES>(min(taps - done, t.piece_taps), [&](auto count) {
                add_piece<count>(p, x + done, weights + first_tap + phase + done * tap_step,
                                 tap_step, tile.first_tap_row, sums);
            });
    }
}

// Gives a thread's sums. It ends with the block's last reading of the source's box.
template <class T>
HD_DEVICE void add_planes(const hd_gpu_conv &p, const Tile &tile, const Seat &seat,
                          int first_channel, Floats<STRIP> (&sums)[ROWS]) {
    const hd_gpu_layer &l = p.layer;
    const hd_depthwise_tiling &t = tiling_of(p);
    bool is_first = true;
#pragma unroll 1
    for (int tap_plane = 0; tap_plane < l.planes.kernel; tap_plane++) {
        const int plane = source_of(l.planes, tile.plane, tap_plane);
#pragma unroll 1
        for (int c = 0; c < l.source_channels && plane != BETWEEN; c++, is_first = false) {
            if (!is_first)
                __syncthreads();
            load_box<T>(p, t.source, p.source, tile.image, plane, first_channel, tile.source_row,
                        tile.source_column, [&](int channel) {
                            return channel / t.by_multiplier * l.source_channels + c;
                        });
            __syncthreads();
            if (!seat.rest)
                add_plane(p, tile, seat,
                          staged_weights(t, seat.channel) + c * l.taps +
                              tap_plane * l.rows.kernel * l.columns.kernel,
                          sums);
        }
    }
    if (is_first) // the last tile's results may still be on their way out
        __syncthreads();
}

template <class T> HD_DEVICE void gathered(const hd_gpu_conv &p) {
    const hd_gpu_layer &l = p.layer;
    const hd_depthwise_tiling &t = tiling_of(p);
    int team = blockIdx.x;
    const int first_channel = take_digit(team, t.by_channel_blocks) * t.channels;
    const Seat seat(p, threadIdx.x);
    const float bias =
        bias_of<T>(p, min(first_channel + seat.channel, l.groups * l.destination_channels - 1));
    clear_boxes(t);
    __syncthreads();
    stage_weights<T>(p, first_channel);
    for (int number = team;; number += t.teams) {
        const Tile tile(p, number);
        if (tile.image >= t.images)
            break;
        Floats<STRIP> sums[ROWS] = {};
        add_planes<T>(p, tile, seat, first_channel, sums);
        float *results = strip_in(t.destination, seat, seat.column_class) +
                         seat.row * ROWS * t.destination.row_pitch;
#pragma unroll
        for (int i = 0; i < ROWS * STRIP && !seat.rest; i++)
            results[i / STRIP * t.destination.row_pitch + i % STRIP] =
                sums[i / STRIP].at[i % STRIP] + bias;
        __syncthreads();
        store_box<T>(p, tile, first_channel);
    }
}

// ---- Backward weights ----

using Sums = Floats<HD_GATHERED_PIECE + 1>;

// Each tile's sums start from zero, which keeps them short.
template <int TAPS>
HD_DEVICE void add_products(const hd_gpu_conv &p, const Seat &seat, const Piece &piece,
                            Sums &sums) {
    const hd_depthwise_tiling &t = tiling_of(p);
    const float *x = strip_in(t.source, seat, seat.column_class + piece.phase) +
                     piece.tap_row * t.tap_row_pitch + piece.first;
    const float *dy = strip_in(t.destination, seat, seat.column_class);
    Sums recent = {};
#pragma unroll 2
    for (int row = seat.row; row < t.rows; row += t.row_threads) {
        const auto xs = values_at<STRIP + TAPS - 1>(x + row * t.row_pitch);
        const auto dys = values_at<STRIP>(dy + row * t.destination.row_pitch);
        correlate(xs, dys, true, recent);
    }
    add_to(sums, recent);
}

// A block has one plane of taps, and its team's share of the tiles.
template <class T> HD_DEVICE void gathered_gradient(const hd_gpu_conv &p) {
    const hd_depthwise_tiling &t = tiling_of(p);
    int team = blockIdx.x;
    const int first_channel = take_digit(team, t.by_channel_blocks) * t.channels;
    const int tap_plane = take_digit(team, t.by_tap_planes);
    const Seat seat(p, threadIdx.x);
    const Piece piece(p, seat.rest);
    Sums sums = {};
    clear_boxes(t);
    __syncthreads();
    for (int number = team;; number += t.teams) {
        const Tile tile(p, number);
        if (tile.image >= t.images)
            break;
        load_box<T>(p, t.source, p.source, tile.image,
                    source_of(p.layer.planes, tile.plane, tap_plane), first_channel,
                    tile.source_row, tile.source_column,
                    [&](int channel) { return channel / t.by_multiplier; });
        load_box<T>(p, t.destination, p.dy, tile.image, tile.plane, first_channel, tile.row,
                    tile.column, [](int channel) { return channel; });
        __syncthreads();
        if (piece.exists)
            with_taps<HD_GATHERED_PIECES>(
                t.piece_taps, [&](auto count) { add_products<count>(p, seat, piece, sums); });
        __syncthreads();
    }
    admit_next_launch();
    publish(p, sums, first_channel, tap_plane, team);
}

HD_FOR_CONV_TYPES(HD_DEFINE_CONV_KERNEL, gathered, HD_GATHERED_REGISTERS)
HD_FOR_CONV_TYPES(HD_DEFINE_CONV_KERNEL, gathered_gradient, HD_GATHERED_GRADIENT_REGISTERS)
