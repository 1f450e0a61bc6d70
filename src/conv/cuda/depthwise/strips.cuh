// What the kernels of strips.h share: which strips a worker has, and how their rows reach it.
#pragma once

#include "conv/cuda/depthwise/strips.h"
#include "conv/cuda/partial_sums.cuh"
#include "cuda/copies.cuh"

#include <climits>
#include <type_traits>

extern __shared__ __align__(128) char shared[];

// A thread's channels of one pixel.
template <class T, int N> struct alignas(N * sizeof(T)) Pixel {
    static constexpr bool IS_PAIR = N == 2 && sizeof(T) == 2;
    std::conditional_t<IS_PAIR, uint32_t, T> at[IS_PAIR ? 1 : N];

    HD_DEVICE Floats<N> widen() const {
        if constexpr (IS_PAIR)
            return {widen_pair(at[0], T()).x, widen_pair(at[0], T()).y};
        else if constexpr (N == 2)
            return {at[0], at[1]};
        else
            return {static_cast<float>(at[0])};
    }

    static HD_DEVICE Pixel of(const float *values) {
        if constexpr (IS_PAIR)
            return {narrow_pair(values[0], values[1], T())};
        else if constexpr (N == 2)
            return {values[0], values[1]};
        else
            return {static_cast<T>(values[0])};
    }
};

// In a *step* of its walk, a worker reads STRIDE rows of the source and finishes SPREAD rows of the
// destination. It is at work on OPEN_ROWS of those at once.
template <class Type_, int KERNEL_, int STRIDE_, int SPREAD_, int CHANNELS_, int COLUMNS_,
          int SLOTS_>
struct Shape {
    using Type = Type_;
    static constexpr int KERNEL = KERNEL_, STRIDE = STRIDE_, SPREAD = SPREAD_;
    static constexpr int CHANNELS = CHANNELS_, COLUMNS = COLUMNS_, SLOTS = SLOTS_;
    static constexpr int LANES = HD_CHUNK_CHANNELS / CHANNELS;
    static constexpr int OPEN_ROWS = (KERNEL - 1) / STRIDE + 1;
    static constexpr int SOURCE_COLUMNS = ((COLUMNS - 1) * STRIDE + KERNEL - 1) / SPREAD + 1;
    using OpenRows = Floats<CHANNELS>[OPEN_ROWS][COLUMNS];

    // Calls function(open row, column, tap, source column) for each product of the step's source
    // row `line`. The rows that finish first come first.
    template <class Function> static HD_DEVICE void for_products(int line, Function function) {
#pragma unroll
        for (int row = 0; row < OPEN_ROWS; row++) {
            const int tap_row = (OPEN_ROWS - 1 - row) * STRIDE + line;
#pragma unroll
            for (int tap = 0; tap < KERNEL; tap++)
#pragma unroll
                for (int column = 0; column < COLUMNS; column++)
                    if (tap_row < KERNEL && (column * STRIDE + tap) % SPREAD == 0)
                        function(row, column, tap_row * KERNEL + tap,
                                 (column * STRIDE + tap) / SPREAD);
        }
    }

    // Leaves zeros in the last rows. Adding `nothing` as +0 makes each move an instruction.
    static HD_DEVICE void move_up(OpenRows &rows, float nothing = -0.0F) {
#pragma unroll
        for (int i = 0; i < OPEN_ROWS * COLUMNS; i++)
            rows[i / COLUMNS][i % COLUMNS] =
                i / COLUMNS + SPREAD < OPEN_ROWS
                    ? map_values([&](float v) { return v + nothing; },
                                 rows[(i / COLUMNS + SPREAD) % OPEN_ROWS][i % COLUMNS])
                    : Floats<CHANNELS>{};
    }
};

template <int N>
HD_DEVICE void add_product(Floats<N> &sum, const Floats<N> &a, const Floats<N> &b) {
    sum = map_values([](float s, float x, float y) { return fmaf(x, y, s); }, sum, a, b);
}

HD_DEVICE const hd_strip_walk &walk_of(const hd_gpu_conv &p) {
    return *reinterpret_cast<const hd_strip_walk *>(p.settings);
}

HD_DEVICE bool is_inside(int position, int size) {
    return static_cast<unsigned>(position) < static_cast<unsigned>(size);
}

// ---- Workers and their strips ----

// A strip's first positions along an axis. The next ones are a dilation apart in both tensors.
struct Start {
    int destination, source;

    // With a spread, strips start where the first tap meets the source, so perhaps at -1.
    template <class S>
    static HD_DEVICE Start of(const hd_gpu_axis &axis, int sub_image, int position) {
        const int first = sub_image + position * axis.dilation - (axis.pad & (S::SPREAD - 1));
        return {first, (first * S::STRIDE - axis.pad) / S::SPREAD};
    }
};

struct Strip {
    bool present; // if not, it has no rows
    int image, plane;
    Start row, column;
    int end_row, end_source_row;
};

// Where a thread stands in its launch. Blocks that start together share their pixels.
template <class S> struct Worker {
    int lane, seat;  // in its worker, and of that in its block
    int chunk, rank; // among the block's, and among the workers that have that chunk
    int block_channel, tap_plane, team;

    explicit HD_DEVICE Worker(const hd_strip_walk &w)
        : lane(threadIdx.x % S::LANES), seat(threadIdx.x / S::LANES), rank(seat), team(blockIdx.x) {
        chunk = take_digit(rank, w.by_chunks);
        block_channel = take_digit(team, w.by_channel_blocks) * w.chunks * HD_CHUNK_CHANNELS;
        tap_plane = take_digit(team, w.by_tap_planes);
    }

    HD_DEVICE int chunk_channel() const {
        return block_channel + chunk * HD_CHUNK_CHANNELS;
    }

    HD_DEVICE int channel() const {
        return chunk_channel() + lane * S::CHANNELS;
    }

    // Two workers in a warp take the same number of turns and steps, so that they can meet as one.
    static HD_DEVICE bool either(bool condition) {
        return S::LANES == WARP ? condition : __any_sync(ALL_LANES, condition);
    }

    HD_DEVICE Strip strip(const hd_gpu_conv &p, int turn) const {
        const hd_gpu_layer &l = p.layer;
        const hd_strip_walk &w = walk_of(p);
        int number = (turn * w.teams + team) * w.workers + rank;
        const int column_class = take_digit(number, w.by_column_dilation);
        const int column = take_digit(number, w.by_columns) * S::COLUMNS;
        const int plane = take_digit(number, w.by_planes);
        const int row_class = take_digit(number, w.by_row_dilation);
        const Start row =
            Start::of<S>(l.rows, row_class, take_digit(number, w.by_rows) * w.strip_rows);
        const int end = min(row.destination + w.strip_rows * l.rows.dilation, l.rows.destination);
        const int reach = (end - 1) * S::STRIDE + (S::KERNEL - 1) * l.rows.dilation - l.rows.pad;
        const bool present = number < l.batch && chunk_channel() < l.groups;
        return {present,
                number,
                plane,
                row,
                Start::of<S>(l.columns, column_class, column),
                present ? end : INT_MIN,
                present ? min(max(reach + S::SPREAD, 0) / S::SPREAD, l.rows.source) : 0};
    }
};

HD_DEVICE int source_plane(const hd_gpu_axis &planes, int plane, int tap) {
    return plane * planes.stride + tap * planes.dilation - planes.pad;
}

// ---- Rings ----

// Copies a strip's COUNT columns in one row of a tensor, each lane a vector of every few pixels.
template <class S, int COUNT> struct RowCopier {
    using T = typename S::Type;
    static constexpr int PIXEL_BYTES = HD_CHUNK_CHANNELS * sizeof(T);
    static constexpr int PIXELS = HD_PIXELS_PER_COPY(S::CHANNELS, sizeof(T));
    static constexpr int COPIES = (COUNT + PIXELS - 1) / PIXELS;
    static constexpr int BYTES = COPIES * PIXELS * PIXEL_BYTES;

    const char *first;
    unsigned inside = 0; // a bit for each copy

    HD_DEVICE RowCopier(const hd_gpu_conv &p, const Worker<S> &self, const void *tensor,
                        int64_t image_offset, int first_column, int width) {
        const int pixel = self.lane / (S::LANES / PIXELS), dilation = p.layer.columns.dilation;
        const int channel =
            self.chunk_channel() + self.lane % (S::LANES / PIXELS) * vector_length<T>;
        const int column = first_column + pixel * dilation;
        first = reinterpret_cast<const char *>(static_cast<const T *>(tensor) + image_offset +
                                               int64_t{column} * p.layer.groups + channel);
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            inside |=
                (pixel + i * PIXELS < COUNT && is_inside(column + i * PIXELS * dilation, width))
                << i;
        inside = channel < p.layer.groups ? inside : 0;
    }

    // `to` is the lane's own first vector. The row's offset counts elements.
    HD_DEVICE void copy(const hd_gpu_conv &p, unsigned to, bool wanted, int offset) const {
        const char *from = first + int64_t{offset} * int{sizeof(T)};
        const unsigned mask = wanted ? inside : 0;
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            copy_or_clear(to + i * PIXELS * PIXEL_BYTES,
                          from + i * PIXELS * uint64_t{walk_of(p).column_bytes}, mask & 1 << i);
    }

    // `from` is the lane's own channels of the first pixel.
    static HD_DEVICE void read(const char *from, Floats<S::CHANNELS> (&values)[COUNT]) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = Pixel<T, S::CHANNELS>(*reinterpret_cast<const Pixel<T, S::CHANNELS> *>(
                                                  from + i * PIXEL_BYTES))
                            .widen();
    }
};

// A step's rows of the source.
template <class S> struct SourceCopier : RowCopier<S, S::SOURCE_COLUMNS> {
    using Row = RowCopier<S, S::SOURCE_COLUMNS>;
    static constexpr int STEP_BYTES = S::STRIDE * Row::BYTES;
    int end_row;

    HD_DEVICE SourceCopier(const hd_gpu_conv &p, const Worker<S> &self, const Strip &strip)
        : Row(p, self, p.source, strip.image * p.layer.source.image, strip.column.source,
              p.layer.columns.source),
          end_row(strip.end_source_row) {}

    HD_DEVICE bool is_padding(int row) const {
        return !is_inside(row, end_row) && !is_inside(row + S::STRIDE - 1, end_row);
    }

    HD_DEVICE void copy(const hd_gpu_conv &p, unsigned to, bool wanted, int plane, int row) const {
        const hd_gpu_strides &strides = p.layer.source;
#pragma unroll
        for (int line = 0; line < S::STRIDE; line++)
            Row::copy(p, to + line * Row::BYTES, wanted && is_inside(row + line, end_row),
                      plane * static_cast<unsigned>(strides.plane) +
                          (row + line) * static_cast<unsigned>(strides.row));
    }
};

// A worker's slots, one for each step. While it reads one, all others are being filled. `fill`
// starts a step's copies, given the lane's first vector in the slot.
template <class S, int SLOT_BYTES> struct Ring {
    const char *reader;
    unsigned writer;
    int slot = 0; // the one that was read last

    HD_DEVICE Ring(const hd_strip_walk &w, const Worker<S> &self)
        : reader(shared + self.seat * w.ring_bytes +
                 self.lane * sizeof(Pixel<typename S::Type, S::CHANNELS>)),
          writer(shared_address(shared) + self.seat * w.ring_bytes + self.lane * sizeof(Vector)) {}

    template <class Fill> HD_DEVICE void start(Fill fill) {
        await_copies_but<0>();
        __syncwarp();
        slot = 0;
#pragma unroll 1
        for (int i = 1; i < S::SLOTS; i++) {
            fill(writer + i * SLOT_BYTES);
            end_copies();
        }
    }

    template <class Fill> HD_DEVICE const char *next(Fill fill) {
        await_copies_but<S::SLOTS - 2>();
        __syncwarp();
        fill(writer + slot);
        end_copies();
        slot = slot == (S::SLOTS - 1) * SLOT_BYTES ? 0 : slot + SLOT_BYTES;
        return reader + slot;
    }
};

#define HD_DEFINE_STRIP_KERNEL(T, role, kernel, stride, spread, channels, columns, slots,          \
                               registers)                                                          \
    extern "C" __global__ void __maxnreg__(registers)                                              \
        strips_##role##_##kernel##_##stride##_##spread##_##channels##x##columns##_##T(             \
            HD_CONV_PARAMETERS p) {                                                                \
        role<Shape<T, kernel, stride, spread, channels, columns, slots>>(p);                       \
    }
