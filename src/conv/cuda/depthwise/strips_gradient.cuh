// Backward weights, by strips.
#pragma once

#include "conv/cuda/depthwise/strips.cuh"

// Adds up the warps' sums, of which the last is the bias's, as the block's part. They take the
// place of the rings.
template <int ROWS>
HD_DEVICE void publish(const hd_gpu_conv &p, const Walker &self, const Floats<ROWS> &sums) {
    const hd_strip_walk &w = walk_of(p);
    const auto place = [&](int seat, int row) -> float & {
        return reinterpret_cast<float *>(shared)[(seat * ROWS + row) * WARP + self.lane];
    };
    await_copies_but<0>();
    __syncthreads();
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        place(self.seat, row) = sums.at[row];
    __syncthreads();
    const int rows = self.channel() < p.layer.groups ? ROWS - (self.tap_plane > 0) : 0;
#pragma unroll 2
    for (int row = self.rank; row < rows; row += w.warps) {
        float total = 0;
#pragma unroll 4
        for (int rank = 0; rank < w.warps; rank++)
            total += place(rank * w.chunks + self.chunk, row);
        const int tap = row == ROWS - 1 ? p.layer.taps : self.tap_plane * (ROWS - 1) + row;
        partial_sum(p, self.team, tap, self.channel()) = total;
    }
}

// The open rows are those of dy, of which each step brings one. Steps in the padding of x have no
// products.
template <class S, class Slots, int ROWS>
HD_DEVICE void add_strip(const hd_gpu_conv &p, const Walker &self, const Strip<S> &strip,
                         Slots &ring, Floats<ROWS> &sums) {
    constexpr int UNROLL = S::OPEN_ROWS <= 3 ? S::OPEN_ROWS : 2; // dy's rows move once in so many
    using Gradient = RowCopier<typename S::Type, S::COLUMNS>;
    const hd_gpu_layer &l = p.layer;
    const int plane = strip.source_plane(l.planes, self.tap_plane);
    SourceCopier<S> source(p, self, strip);
    source.end_row = is_inside(plane, l.planes.source) ? source.end_row : 0;
    const Gradient gradient(p, self, p.dy,
                            strip.image * l.destination.image +
                                strip.plane * static_cast<int>(l.destination.plane),
                            strip.column.destination, l.columns.destination);
    const auto source_row = [&](int row) { return row * S::STRIDE - l.rows.pad; };
    const int end_row =
        max(strip.end_row,
            source.end_row ? (source.end_row + l.rows.pad + S::STRIDE - 1) / S::STRIDE : 0);

    int row = strip.row.destination, next_row = row;
    const auto fill = [&](unsigned to) {
        source.copy(p, to, true, plane, source_row(next_row));
        gradient.copy(p, to + source.STEP_BYTES, next_row < strip.end_row,
                      next_row * static_cast<unsigned>(l.destination.row));
        next_row += l.rows.dilation;
    };
    typename S::OpenRows dy = {};
    const auto begin_step = [&] {
        const char *slot = ring.next(fill);
        S::move_up(dy);
        dy[S::OPEN_ROWS - 1] = Gradient::read(slot + source.STEP_BYTES);
        for_values([&](float value) { sums.at[ROWS - 1] += value; }, dy[S::OPEN_ROWS - 1]);
        row += l.rows.dilation;
        return slot;
    };

    ring.start(fill);
#pragma unroll 1
    while (row < end_row && source.is_padding(source_row(row)))
        begin_step();
#pragma unroll 1
    while (true) {
#pragma unroll
        for (int step = 0; step < UNROLL; step++) {
            if (row >= end_row)
                return;
            source.for_products(begin_step(), [&](int r, int column, int tap, float x) {
                sums.at[tap] += x * dy[r].at[column];
            });
        }
    }
}

// A block has one plane of taps.
template <class S> HD_DEVICE void gradient(const hd_gpu_conv &p) {
    constexpr int TAPS = S::KERNEL * S::KERNEL;
    const Walker self(walk_of(p));
    Ring<S, SourceCopier<S>::STEP_BYTES + RowCopier<typename S::Type, S::COLUMNS>::BYTES> ring(
        walk_of(p), self);
    Floats<TAPS + 1> sums = {};
    for (int turn = 0;; turn++) {
        const Strip<S> strip(p, self, turn);
        if (!strip.exists)
            break;
        add_strip(p, self, strip, ring, sums);
    }
    admit_next_launch();
    // The products with padding that were passed over are NaN if dy is not finite.
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        sums.at[tap] += sums.at[TAPS] * 0;
    publish(p, self, sums);
}
