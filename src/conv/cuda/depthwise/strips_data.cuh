// Forward and backward data, by strips.
#pragma once

#include "conv/cuda/depthwise/strips.cuh"

// The weights of a block's channels lie in shared memory as [lane][tap][channel of the lane]. A
// lane's taps are an odd number, so that lanes meet in no bank.
template <class S> HD_DEVICE float *staged_weights(const hd_gpu_conv &p, int lane) {
    return reinterpret_cast<float *>(shared + blockDim.x / S::LANES * walk_of(p).ring_bytes) +
           lane * (p.layer.taps | 1) * S::CHANNELS;
}

// For the whole block. Returns whether all are finite. A depthwise layer's weights are
// [channel][tap] in both layouts.
template <class S> HD_DEVICE bool stage_weights(const hd_gpu_conv &p, int first_channel) {
    constexpr int AT_ONCE = 8;
    const hd_gpu_layer &l = p.layer;
    const int count = min(walk_of(p).chunks * HD_CHUNK_CHANNELS, l.groups - first_channel) * l.taps;
    const int64_t first = int64_t{first_channel} * l.taps;
    bool finite = true;
    for (int start = threadIdx.x; start < count; start += AT_ONCE * blockDim.x) {
        const auto index = [&](int i) { return start + i * static_cast<int>(blockDim.x); };
        const Floats<AT_ONCE> weights = parameters_at<typename S::Type, AT_ONCE>(
            p, p.weights, [&](int i) { return first + min(index(i), count - 1); });
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            int channel = index(i), tap = take_digit(channel, walk_of(p).by_taps);
            tap = l.pass == HEDDLE_CONV_BACKWARD_DATA ? l.taps - 1 - tap : tap;
            float *to = staged_weights<S>(p, unsigned(channel) / S::CHANNELS) + tap * S::CHANNELS;
            finite &= isfinite(weights.at[i]);
            if (index(i) < count)
                to[unsigned(channel) % S::CHANNELS] = weights.at[i];
        }
    }
    return !__syncthreads_or(!finite);
}

// Takes a strip's rows of sums through the epilogue, to the destination.
template <class S> struct RowWriter {
    using T = typename S::Type;
    static constexpr int V = S::CHANNELS;
    T *first;
    unsigned inside = 0; // a bit for each column

    HD_DEVICE RowWriter(const hd_gpu_conv &p, const Strip &strip, int channel) {
        const hd_gpu_layer &l = p.layer;
        first = static_cast<T *>(p.destination) + strip.image * l.destination.image +
                (strip.plane * static_cast<int>(l.destination.plane) +
                 strip.column.destination * l.groups + channel);
#pragma unroll
        for (int i = 0; i < S::COLUMNS; i++)
            inside |=
                is_inside(strip.column.destination + i * l.columns.dilation, l.columns.destination)
                << i;
        inside = channel < l.groups ? inside : 0;
    }

    HD_DEVICE void write(const hd_gpu_conv &p, const Worker<S> &self, int row,
                         const Floats<V> (&sums)[S::COLUMNS], const Floats<V> &bias) const {
        const unsigned step = walk_of(p).column_bytes;
        T *start = first + row * static_cast<int>(p.layer.destination.row);
        Floats<S::COLUMNS * V> values;
#pragma unroll
        for (int i = 0; i < S::COLUMNS * V; i++)
            values.at[i] = sums[i / V].at[i % V] + bias.at[i % V];
        apply_post_ops<T>(p, values, [&](int i) {
            return Place{afresh(start) - static_cast<T *>(p.destination) + i % V +
                             afresh(step) / int{sizeof(T)} * int64_t{i / V},
                         afresh(self.channel()) + i % V, (afresh(inside) >> i / V & 1) != 0};
        });
        char *to = reinterpret_cast<char *>(start);
        const unsigned mask = afresh(inside);
#pragma unroll
        for (int i = 0; i < S::COLUMNS; i++, to = afresh(to + step))
            if (mask & 1 << i)
                *reinterpret_cast<Pixel<T, V> *>(to) = Pixel<T, V>::of(values.at + i * V);
    }
};

// With one plane the weights stay in registers, and moving the sums up costs nothing, as a row's
// first product goes to its new place. With several, they come from shared memory for each plane.
//
// Steps in the padding are passed over, unless a weight is not finite. That is only known once the
// first copies are under way.
template <class S, bool IS_FLAT> HD_DEVICE void convolve(const hd_gpu_conv &p) {
    constexpr int TAPS = S::KERNEL * S::KERNEL, V = S::CHANNELS;
    using Source = SourceCopier<S>;
    using Weight = Pixel<float, V>;
    const hd_gpu_layer &l = p.layer;
    const Worker<S> self(walk_of(p));
    const int dilation = l.rows.dilation, tap_planes = IS_FLAT ? 1 : l.planes.kernel;
    const auto *staged =
        reinterpret_cast<const Weight *>(staged_weights<S>(p, self.chunk * S::LANES + self.lane));
    Ring<S, Source::STEP_BYTES> ring(walk_of(p), self);
    Weight weights[TAPS];
    Floats<V> bias;
    bool is_staged = false, skips_padding = true;

    for (int turn = 0;; turn++) {
        const Strip strip = self.strip(p, turn);
        const Source source(p, self, strip);
        int row = strip.row.destination - (S::OPEN_ROWS - 1) * dilation;
        int source_row = strip.row.source;
#pragma unroll 1
        while (skips_padding && source_row + S::STRIDE <= 0 &&
               row + S::SPREAD * dilation <= strip.row.destination) {
            row += S::SPREAD * dilation;
            source_row += S::STRIDE * dilation;
        }
        int next_row = source_row, next_tap_plane = 0;
        const auto fill = [&](unsigned to) {
            const int plane = IS_FLAT ? 0 : source_plane(l.planes, strip.plane, next_tap_plane);
            source.copy(p, to, IS_FLAT || is_inside(plane, l.planes.source), plane, next_row);
            next_tap_plane = IS_FLAT || next_tap_plane + 1 == tap_planes ? 0 : next_tap_plane + 1;
            next_row += next_tap_plane ? 0 : S::STRIDE * dilation;
        };
        ring.start(fill);
        if (!is_staged) {
#pragma unroll
            for (int v = 0; v < V; v++)
                bias.at[v] = bias_of<typename S::Type>(p, min(self.channel() + v, l.groups - 1));
            skips_padding = stage_weights<S>(p, self.block_channel);
#pragma unroll
            for (int tap = 0; tap < (IS_FLAT ? TAPS : 0); tap++)
                weights[tap] = staged[tap];
            is_staged = true;
            if (!skips_padding) {
                turn--;
                continue;
            }
        }
        if (!self.either(strip.present))
            break;

        const RowWriter<S> writer(p, strip, self.channel());
        const int first_row = max(strip.row.destination, 0);
        typename S::OpenRows sums = {};
        for (; self.either(row < strip.end_row);
             row += S::SPREAD * dilation, source_row += S::STRIDE * dilation) {
            if (!IS_FLAT)
                S::move_up(sums);
#pragma unroll 1
            for (int tap_plane = 0; tap_plane < tap_planes; tap_plane++) {
                const char *slot = ring.next(fill);
                if (skips_padding && source.is_padding(source_row)) {
                    if (IS_FLAT)
                        S::move_up(sums, 0);
                    continue;
                }
                if (IS_FLAT)
                    S::move_up(sums);
                const Weight *taps = IS_FLAT ? weights : staged + tap_plane * TAPS;
#pragma unroll
                for (int line = 0; line < S::STRIDE; line++) {
                    Floats<V> x[S::SOURCE_COLUMNS];
                    Source::read(slot + line * Source::BYTES, x);
                    S::for_products(line, [&](int r, int c, int tap, int from) {
                        add_product(sums[r][c], x[from], Weight(taps[tap]).widen());
                    });
                }
            }
#pragma unroll
            for (int r = 0; r < S::SPREAD; r++)
                if (row + r >= first_row && row + r < strip.end_row)
                    writer.write(p, self, row + r, sums[r], bias);
        }
    }
    await_copies_but<0>();
}

template <class S> HD_DEVICE void flat(const hd_gpu_conv &p) {
    convolve<S, true>(p);
}

template <class S> HD_DEVICE void deep(const hd_gpu_conv &p) {
    convolve<S, false>(p);
}
