// The kernels of tiles.h.
#include "conv/cuda/depthwise/boxes.cuh"

constexpr int ROWS = HD_TILE_THREAD_ROWS;

// ---- Forward and backward data ----

HD_DEVICE float *staged_weights(const hd_tiling &t, int channel) {
    return shared + t.weights_at + channel * (t.by_channel_weights.value | 1);
}

template <class T> HD_DEVICE void stage_weights(const hd_gpu_conv &p, int first_channel) {
    constexpr int AT_ONCE = 4;
    const hd_gpu_layer &l = p.layer;
    const hd_tiling &t = tiling_of(p);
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

// A piece of each of the thread's rows of taps. `x` and `weights` are those of the first.
template <int TAPS>
HD_DEVICE void add_piece(const hd_gpu_conv &p, const float *x, const float *weights, int tap_step,
                         int first_tap_row, Floats<STRIP> (&sums)[ROWS]) {
    const hd_tiling &t = tiling_of(p);
#pragma unroll 1
    for (int tap_row = first_tap_row; tap_row < p.layer.rows.kernel;
         tap_row += p.layer.rows.spread) {
        const Floats<TAPS> w =
            floats_at<TAPS>(weights + tap_row * p.layer.columns.kernel, tap_step);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const auto row = floats_at<STRIP + TAPS - 1>(x + r * t.row_pitch);
#pragma unroll
            for (int i = 0; i < TAPS * STRIP; i++)
                sums[r].at[i % STRIP] =
                    fmaf(row.at[i / STRIP + i % STRIP], w.at[i / STRIP], sums[r].at[i % STRIP]);
        }
        x += t.tap_row_pitch;
    }
}

// The same for a square kernel without strides, where each row of the source serves all of them.
template <int TAPS>
HD_DEVICE void add_square(const float *x, int pitch, const float *weights,
                          Floats<STRIP> (&sums)[ROWS]) {
    Floats<TAPS> w[TAPS];
#pragma unroll
    for (int line = 0; line < ROWS + TAPS - 1; line++) {
        const auto row = floats_at<STRIP + TAPS - 1>(x + line * pitch);
        if (line < TAPS)
            w[line] = floats_at<TAPS>(weights + line * TAPS);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < TAPS * STRIP; i++)
                if (line >= r && line - r < TAPS)
                    sums[r].at[i % STRIP] = fmaf(row.at[i / STRIP + i % STRIP],
                                                 w[line - r].at[i / STRIP], sums[r].at[i % STRIP]);
    }
}

HD_DEVICE void add_plane(const hd_gpu_conv &p, const Tile &tile, const Seat &seat,
                         const float *weights, Floats<STRIP> (&sums)[ROWS]) {
    const hd_tiling &t = tiling_of(p);
    const hd_gpu_axis &axis = p.layer.columns;
    const float *x = seat.in(t.source, axis.dilation > 1 ? seat.column_class : 0) +
                     seat.row * ROWS * t.row_pitch;
    if (t.square == 3)
        return add_square<3>(x, t.row_pitch, weights, sums);
    if (t.square == 5)
        return add_square<5>(x, t.row_pitch, weights, sums);
    if (t.square == 7)
        return add_square<7>(x, t.row_pitch, weights, sums);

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
            with_taps(min(taps - done, t.piece_taps), [&](auto count) {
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
    const hd_tiling &t = tiling_of(p);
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

template <class T> HD_DEVICE void tiles(const hd_gpu_conv &p) {
    const hd_gpu_layer &l = p.layer;
    const hd_tiling &t = tiling_of(p);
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
        float *results =
            seat.in(t.destination, seat.column_class) + seat.row * ROWS * t.destination.row_pitch;
#pragma unroll
        for (int i = 0; i < ROWS * STRIP && !seat.rest; i++)
            results[i / STRIP * t.destination.row_pitch + i % STRIP] =
                sums[i / STRIP].at[i % STRIP] + bias;
        __syncthreads();
        store_box<T>(p, tile, first_channel);
    }
}

// ---- Backward weights ----

// The taps of which a thread keeps the sums.
struct Piece {
    int tap_row, phase, first;
    bool exists;

    HD_DEVICE Piece(const hd_gpu_conv &p, int number) {
        const hd_tiling &t = tiling_of(p);
        first = take_digit(number, t.by_pieces) * t.piece_taps;
        phase = take_digit(number, t.by_tap_step);
        tap_row = number;
        exists = tap_row < p.layer.rows.kernel;
    }
};

using Sums = Floats<HD_TILE_PIECE + 1>; // the last is the bias's

// Each tile's sums start from zero, which keeps them short.
template <int TAPS>
HD_DEVICE void add_products(const hd_gpu_conv &p, const Seat &seat, const Piece &piece,
                            Sums &sums) {
    const hd_tiling &t = tiling_of(p);
    const float *x = seat.in(t.source, seat.column_class + piece.phase) +
                     piece.tap_row * t.tap_row_pitch + piece.first;
    const float *dy = seat.in(t.destination, seat.column_class);
    Sums recent = {};
#pragma unroll 2
    for (int row = seat.row; row < t.rows; row += t.row_threads) {
        const auto xs = floats_at<STRIP + TAPS - 1>(x + row * t.row_pitch);
        const auto dys = floats_at<STRIP>(dy + row * t.destination.row_pitch);
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            recent.at[HD_TILE_PIECE] += dys.at[i];
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++)
                recent.at[tap] = fmaf(xs.at[i + tap], dys.at[i], recent.at[tap]);
        }
    }
    sums = map_values([](float a, float b) { return a + b; }, sums, recent);
}

// Adds up the sums of the threads that have the same channel and piece, as the block's part.
HD_DEVICE void publish(const hd_gpu_conv &p, const Sums &sums, int first_channel, int tap_plane,
                       int team) {
    constexpr int COUNT = HD_TILE_PIECE + 1;
    const hd_gpu_layer &l = p.layer;
    const hd_tiling &t = tiling_of(p);
    const int sharers = t.strips * t.row_threads * t.classes;
    const Seat seat(p, threadIdx.x);
    const int sharer = (seat.column_class * t.row_threads + seat.row) * t.strips + seat.strip;
    if (Piece(p, seat.rest).exists)
        reinterpret_cast<Sums *>(
            shared)[(seat.rest * sharers + sharer) * t.channels + seat.channel] = sums;
    __syncthreads();
    for (int index = threadIdx.x;; index += blockDim.x) {
        int number = index;
        const int channel = take_digit(number, t.by_channels), slot = number % COUNT;
        const Piece piece(p, number /= COUNT);
        if (!piece.exists)
            break;
        const int tap = (piece.first + slot) * t.by_tap_step.value + piece.phase;
        const bool of_bias = slot == HD_TILE_PIECE && !number && !tap_plane;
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

// A block has one plane of taps, and its team's share of the tiles.
template <class T> HD_DEVICE void tiles_gradient(const hd_gpu_conv &p) {
    const hd_tiling &t = tiling_of(p);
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
            with_taps(t.piece_taps, [&](auto count) { add_products<count>(p, seat, piece, sums); });
        __syncthreads();
    }
    admit_next_launch();
    publish(p, sums, first_channel, tap_plane, team);
}

#define DEFINE_KERNEL(T, name, registers)                                                          \
    extern "C" __global__ void __maxnreg__(registers) name##_##T(HD_CONV_PARAMETERS p) {           \
        name<T>(p);                                                                                \
    }

HD_FOR_CONV_TYPES(DEFINE_KERNEL, tiles, HD_TILE_REGISTERS)
HD_FOR_CONV_TYPES(DEFINE_KERNEL, tiles_gradient, HD_TILE_GRADIENT_REGISTERS)
