// What the kernels of strips.h share: which strips a warp has, and how their rows reach it.
#pragma once

#include "conv/cuda/depthwise/strips.h"
#include "conv/cuda/partial_sums.cuh"
#include "cuda/copies.cuh"

extern __shared__ __align__(128) char shared[];

// In a *step* of its walk, a warp reads STRIDE rows of the source and finishes SPREAD rows of the
// destination. It is at work on OPEN_ROWS of those at once.
template <class Type_, int KERNEL_, int STRIDE_, int SPREAD_, int COLUMNS_, int SLOTS_>
struct Shape {
    using Type = Type_;
    static constexpr int KERNEL = KERNEL_, STRIDE = STRIDE_, SPREAD = SPREAD_;
    static constexpr int COLUMNS = COLUMNS_, SLOTS = SLOTS_;
    static constexpr int OPEN_ROWS = (KERNEL - 1) / STRIDE + 1;
    static constexpr int SOURCE_COLUMNS = ((COLUMNS - 1) * STRIDE + KERNEL - 1) / SPREAD + 1;
    using OpenRows = Floats<COLUMNS>[OPEN_ROWS];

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

    // Leaves zeros in the last rows. With +0 as `nothing`, each move is an instruction, which the
    // compiler cannot merge with another move.
    static HD_DEVICE void move_up(OpenRows &rows, float nothing = -0.0F) {
#pragma unroll
        for (int row = 0; row < OPEN_ROWS; row++)
            rows[row] = row + SPREAD < OPEN_ROWS ? map_values([&](float v) { return v + nothing; },
                                                              rows[(row + SPREAD) % OPEN_ROWS])
                                                 : Floats<COLUMNS>{};
    }
};

HD_DEVICE const hd_strip_walk &walk_of(const hd_gpu_conv &p) {
    return *reinterpret_cast<const hd_strip_walk *>(p.settings);
}

HD_DEVICE bool is_inside(int position, int size) {
    return static_cast<unsigned>(position) < static_cast<unsigned>(size);
}

// ---- Warps and their strips ----

// Where a thread stands in its launch. Blocks that start together share their pixels.
struct Walker {
    int lane, seat;  // in its warp, and of that in its block
    int chunk, rank; // among the block's, and among its warps that have that chunk
    int block_channel, chunk_channel, tap_plane, team;

    // The shuffle tells the compiler that a warp's threads take the same branches.
    explicit HD_DEVICE Walker(const hd_strip_walk &w)
        : lane(threadIdx.x % WARP), seat(__shfl_sync(ALL_LANES, threadIdx.x / WARP, 0)), rank(seat),
          team(blockIdx.x) {
        chunk = take_digit(rank, w.by_chunks);
        block_channel = take_digit(team, w.by_channel_blocks) * w.chunks * WARP;
        chunk_channel = block_channel + chunk * WARP;
        tap_plane = take_digit(team, w.by_tap_planes);
    }

    HD_DEVICE int channel() const {
        return chunk_channel + lane;
    }
};

template <class S> struct Strip {
    // The first positions along an axis. The next ones are a dilation apart in both tensors.
    struct Start {
        int destination, source;

        // With a spread, strips start where the first tap meets the source, so perhaps at -1.
        static HD_DEVICE Start of(const hd_gpu_axis &axis, int sub_image, int position) {
            const int first = sub_image + position * axis.dilation - (axis.pad & (S::SPREAD - 1));
            return {first, (first * S::STRIDE - axis.pad) / S::SPREAD};
        }
    };

    bool exists;
    int image, plane;
    Start row, column;
    int end_row, end_source_row;

    HD_DEVICE Strip(const hd_gpu_conv &p, const Walker &self, int turn) {
        const hd_gpu_layer &l = p.layer;
        const hd_strip_walk &w = walk_of(p);
        int number = (turn * w.teams + self.team) * w.warps + self.rank;
        const int column_class = take_digit(number, w.by_column_dilation);
        column = Start::of(l.columns, column_class, take_digit(number, w.by_columns) * S::COLUMNS);
        plane = take_digit(number, w.by_planes);
        const int row_class = take_digit(number, w.by_row_dilation);
        row = Start::of(l.rows, row_class, take_digit(number, w.by_rows) * w.strip_rows);
        image = number;
        exists = image < l.batch && self.chunk_channel < l.groups;
        end_row = min(row.destination + w.strip_rows * l.rows.dilation, l.rows.destination);
        const int reach =
            (end_row - 1) * S::STRIDE + (S::KERNEL - 1) * l.rows.dilation - l.rows.pad;
        end_source_row = exists ? min(max(reach + S::SPREAD, 0) / S::SPREAD, l.rows.source) : 0;
    }

    HD_DEVICE int source_plane(const hd_gpu_axis &planes, int tap) const {
        return plane * planes.stride + tap * planes.dilation - planes.pad;
    }
};

// ---- Rings ----

// Copies a strip's COUNT columns in one row of a tensor, each lane a vector of every few pixels.
template <class T, int COUNT> struct RowCopier {
    static constexpr int PIXELS = vector_length<T>, PIXEL_LANES = WARP / PIXELS; // in one copy
    static constexpr int COPIES = (COUNT + PIXELS - 1) / PIXELS;
    static constexpr int COPY_BYTES = WARP * sizeof(Vector), BYTES = COPIES * COPY_BYTES;

    const char *first;
    unsigned inside = 0; // a bit for each copy

    HD_DEVICE RowCopier(const hd_gpu_conv &p, const Walker &self, const void *tensor,
                        int64_t offset, int first_column, int width) {
        const int pixel = self.lane / PIXEL_LANES, dilation = p.layer.columns.dilation;
        const int channel = self.chunk_channel + self.lane % PIXEL_LANES * vector_length<T>;
        const int column = first_column + pixel * dilation;
        first = reinterpret_cast<const char *>(static_cast<const T *>(tensor) + offset +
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
            copy_or_clear(to + i * COPY_BYTES,
                          from + i * PIXELS * uint64_t{walk_of(p).column_bytes}, mask & 1 << i);
    }

    // `from` is the lane's own channel of the first pixel.
    static HD_DEVICE Floats<COUNT> read(const char *from) {
        Floats<COUNT> values;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values.at[i] = value_at<T>(from, i * WARP);
        return values;
    }
};

// A step's rows of the source.
template <class S> struct SourceCopier : RowCopier<typename S::Type, S::SOURCE_COLUMNS> {
    using Row = RowCopier<typename S::Type, S::SOURCE_COLUMNS>;
    static constexpr int STEP_BYTES = S::STRIDE * Row::BYTES;
    int end_row;

    HD_DEVICE SourceCopier(const hd_gpu_conv &p, const Walker &self, const Strip<S> &strip)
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

    // Calls function(open row, column, tap, value of the source) for each product of a step.
    template <class Function>
    static HD_DEVICE void for_products(const char *slot, Function function) {
#pragma unroll
        for (int line = 0; line < S::STRIDE; line++) {
            const auto x = Row::read(slot + line * Row::BYTES);
            S::for_products(line, [&](int row, int column, int tap, int from) {
                function(row, column, tap, x.at[from]);
            });
        }
    }
};

// A warp's slots, one for each step. While it reads one, all others are being filled. `fill` starts
// a step's copies, given the lane's first vector in the slot.
template <class S, int SLOT_BYTES> struct Ring {
    const char *reader;
    unsigned writer;
    int slot = 0; // the offset of the one that was read last

    HD_DEVICE Ring(const hd_strip_walk &w, const Walker &self)
        : reader(shared + self.seat * w.ring_bytes + self.lane * sizeof(typename S::Type)),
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
