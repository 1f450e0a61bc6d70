// Backward weights, by strips.
#pragma once

#include "conv/cuda/depthwise/strips.cuh"

// Adds up the workers' sums, of which the last is the bias's, as the block's part. They take the
// place of the rings.
template <class S, int ROWS>
HD_DEVICE void publish(const hd_gpu_conv &p, const Worker<S> &self,
                       const Floats<S::CHANNELS> (&sums)[ROWS]) {
    using Sum = Pixel<float, S::CHANNELS>;
    const hd_strip_walk &w = walk_of(p);
    const auto place = [&](int seat, int row) {
        return reinterpret_cast<Sum *>(shared) + (seat * ROWS + row) * S::LANES + self.lane;
    };
    await_copies_but<0>();
    __syncthreads();
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        *place(self.seat, row) = Sum::of(sums[row].at);
    __syncthreads();
    const int rows = self.channel() < p.layer.groups ? ROWS - (self.tap_plane > 0) : 0;
#pragma unroll 1
    for (int row = self.rank; row < rows; row += w.workers) {
        Floats<S::CHANNELS> total = {};
#pragma unroll 4
        for (int rank = 0; rank < w.workers; rank++)
            total = map_values([](float a, float b) { return a + b; }, total,
                               Sum(*place(rank * w.chunks + self.chunk, row)).widen());
        const int tap = row == ROWS - 1 ? p.layer.taps : self.tap_plane * (ROWS - 1) + row;
        *reinterpret_cast<Sum *>(&partial_sum(p, self.team, tap, self.channel())) =
            Sum::of(total.at);
    }
}

// A block has one plane of taps. The open rows are those of dy, of which each step brings one.
template <class S> HD_DEVICE void gradient(const hd_gpu_conv &p) {
    constexpr int TAPS = S::KERNEL * S::KERNEL, V = S::CHANNELS;
    constexpr int UNROLL = S::OPEN_ROWS <= 3 ? S::OPEN_ROWS : 2; // dy's rows move once in so many
    using Source = SourceCopier<S>;
    using Gradient = RowCopier<S, S::COLUMNS>;
    const hd_gpu_layer &l = p.layer;
    const Worker<S> self(walk_of(p));
    const int dilation = l.rows.dilation;
    Ring<S, Source::STEP_BYTES + Gradient::BYTES> ring(walk_of(p), self);
    Floats<V> sums[TAPS + 1] = {};
    Floats<V> &bias = sums[TAPS];

    for (int turn = 0;; turn++) {
        const Strip strip = self.strip(p, turn);
        if (!self.either(strip.present))
            break;
        const int plane = source_plane(l.planes, strip.plane, self.tap_plane);
        Source source(p, self, strip);
        source.end_row = is_inside(plane, l.planes.source) ? source.end_row : 0;
        const Gradient copier(p, self, p.dy,
                              strip.image * l.destination.image +
                                  strip.plane * static_cast<int>(l.destination.plane),
                              strip.column.destination, l.columns.destination);
        const auto source_row = [&](int row) { return row * S::STRIDE - l.rows.pad; };
        int row = strip.row.destination, next_row = row;
        // The last step has the last row of dy or of x.
        const int end_row = max(
            strip.end_row,
            source.end_row ? (source.end_row + l.rows.pad + S::STRIDE - 1) / S::STRIDE : INT_MIN);
        const auto fill = [&](unsigned to) {
            source.copy(p, to, true, plane, source_row(next_row));
            copier.copy(p, to + Source::STEP_BYTES, next_row < strip.end_row,
                        next_row * static_cast<unsigned>(l.destination.row));
            next_row += dilation;
        };
        typename S::OpenRows dy = {};
        const auto begin_step = [&] {
            const char *slot = ring.next(fill);
            S::move_up(dy);
            Gradient::read(slot + Source::STEP_BYTES, dy[S::OPEN_ROWS - 1]);
#pragma unroll
            for (int i = 0; i < S::COLUMNS * V; i++)
                bias.at[i % V] += dy[S::OPEN_ROWS - 1][i / V].at[i % V];
            row += dilation;
            return slot;
        };
        const auto has_more = [&] { return self.either(row < end_row); };

        ring.start(fill);
#pragma unroll 1
        while (has_more() && !self.either(!source.is_padding(source_row(row))))
            begin_step();
#pragma unroll 1
        while (has_more()) {
#pragma unroll
            for (int step = 0; step < UNROLL; step++) {
                if (step && !has_more())
                    goto finished;
                const char *slot = begin_step();
#pragma unroll
                for (int line = 0; line < S::STRIDE; line++) {
                    Floats<V> x[S::SOURCE_COLUMNS];
                    Source::read(slot + line * Source::BYTES, x);
                    S::for_products(line, [&](int r, int c, int tap, int from) {
                        add_product(sums[tap], x[from], dy[r][c]);
                    });
                }
            }
        }
    finished:;
    }
    // The products with padding that were passed over are NaN if dy is not finite.
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        add_product(sums[tap], bias, {});
    admit_next_launch();
    publish(p, self, sums);
}
