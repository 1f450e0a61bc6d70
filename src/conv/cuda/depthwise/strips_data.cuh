// Forward and backward data, by strips.
#pragma once

#include "conv/cuda/depthwise/strips.cuh"

// The weights of one of the block's channels in shared memory. Those of the next are an odd number
// of floats on, so that lanes meet in no bank.
HD_DEVICE float *staged_weights(const hd_gpu_conv &p, int channel) {
    return reinterpret_cast<float *>(shared + blockDim.x / WARP * walk_of(p).ring_bytes) +
           channel * (p.layer.taps | 1);
}

// For the whole block. Returns whether all are finite. A depthwise layer's weights are
// [channel][tap] in both layouts.
template <class T> HD_DEVICE bool stage_weights(const hd_gpu_conv &p, int first_channel) {
    constexpr int AT_ONCE = 8;
    const hd_gpu_layer &l = p.layer;
    const int count = min(walk_of(p).chunks * WARP, l.groups - first_channel) * l.taps;
    const int64_t first = int64_t{first_channel} * l.taps;
    bool finite = true;
    for (int start = threadIdx.x; start < count; start += AT_ONCE * blockDim.x) {
        const auto index = [&](int i) { return start + i * static_cast<int>(blockDim.x); };
        const Floats<AT_ONCE> weights = parameters_at<T, AT_ONCE>(
            p, p.weights, [&](int i) { return first + min(index(i), count - 1); });
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            int channel = index(i), tap = take_digit(channel, walk_of(p).by_taps);
            tap = l.pass == HEDDLE_CONV_BACKWARD_DATA ? l.taps - 1 - tap : tap;
            finite &= isfinite(weights.at[i]);
            if (index(i) < count)
                staged_weights(p, channel)[tap] = weights.at[i];
        }
    }
    return !__syncthreads_or(!finite);
}

// Takes a strip's rows of sums through the epilogue, to the destination.
template <class S> struct RowWriter {
    using T = typename S::Type;
    T *first;
    unsigned inside = 0; // a bit for each column

    HD_DEVICE RowWriter(const hd_gpu_conv &p, const Strip<S> &strip, int channel) {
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

    HD_DEVICE void write(const hd_gpu_conv &p, const Walker &self, int row,
                         Floats<S::COLUMNS> values) const {
        const unsigned step = walk_of(p).column_bytes;
        T *start = first + row * static_cast<int>(p.layer.destination.row);
        apply_post_ops<T>(p, values, [&](int i) {
            return Place{afresh(start) - static_cast<T *>(p.destination) +
                             afresh(step) / int{sizeof(T)} * int64_t{i},
                         afresh(self.channel()), (afresh(inside) >> i & 1) != 0};
        });
        char *to = reinterpret_cast<char *>(start);
        const unsigned mask = afresh(inside);
#pragma unroll
        for (int i = 0; i < S::COLUMNS; i++, to = afresh(to + step))
            if (mask & 1 << i)
                *reinterpret_cast<T *>(to) = static_cast<T>(values.at[i]);
    }
};

// A strip's way through its steps. Those in the padding are passed over if it `skips`.
template <class S, bool IS_FLAT> struct Walk {
    const hd_gpu_conv &p;
    const Strip<S> strip;
    const SourceCopier<S> source;
    const bool skips;
    int row, source_row;              // the first that the step finishes, and reads
    int next_row, next_tap_plane = 0; // to be copied

    HD_DEVICE Walk(const hd_gpu_conv &parameters, const Walker &self, int turn, bool skips_padding)
        : p(parameters), strip(p, self, turn), source(p, self, strip), skips(skips_padding),
          row(strip.row.destination - (S::OPEN_ROWS - 1) * p.layer.rows.dilation),
          source_row(strip.row.source) {
#pragma unroll 1
        while (skips && source_row + S::STRIDE <= 0 &&
               row + S::SPREAD * p.layer.rows.dilation <= strip.row.destination)
            advance();
        next_row = source_row;
    }

    HD_DEVICE void advance() {
        row += S::SPREAD * p.layer.rows.dilation;
        source_row += S::STRIDE * p.layer.rows.dilation;
    }

    HD_DEVICE void fill(unsigned to) {
        const hd_gpu_axis &planes = p.layer.planes;
        const int plane = IS_FLAT ? 0 : strip.source_plane(planes, next_tap_plane);
        source.copy(p, to, IS_FLAT || is_inside(plane, planes.source), plane, next_row);
        next_tap_plane = IS_FLAT || next_tap_plane + 1 == planes.kernel ? 0 : next_tap_plane + 1;
        next_row += next_tap_plane ? 0 : S::STRIDE * p.layer.rows.dilation;
    }

    // With one plane, moving the sums up costs nothing, as a row's first product goes to its new
    // place.
    template <class Slots>
    HD_DEVICE void finish(const Walker &self, Slots &ring, const float *weights, float bias) {
        const RowWriter<S> writer(p, strip, self.channel());
        const int first_row = max(strip.row.destination, 0);
        typename S::OpenRows sums = {};
        for (; row < strip.end_row; advance()) {
            if (!IS_FLAT)
                S::move_up(sums);
#pragma unroll 1
            for (int plane = 0; plane < (IS_FLAT ? 1 : p.layer.planes.kernel); plane++) {
                const char *slot = ring.next([&](unsigned to) { fill(to); });
                if (skips && source.is_padding(source_row)) {
                    if (IS_FLAT)
                        S::move_up(sums, 0);
                    continue;
                }
                if (IS_FLAT)
                    S::move_up(sums);
                source.for_products(slot, [&](int r, int column, int tap, float x) {
                    sums[r].at[column] += x * weights[plane * S::KERNEL * S::KERNEL + tap];
                });
            }
#pragma unroll
            for (int r = 0; r < S::SPREAD; r++)
                if (row + r >= first_row && row + r < strip.end_row)
                    writer.write(p, self, row + r,
                                 map_values([&](float sum) { return sum + bias; }, sums[r]));
        }
    }
};

// The weights of one plane stay in registers, and those of several in shared memory. They are
// fetched while the first copies are under way. If one is not finite, its products with the padding
// count, and the walk starts again.
template <class S, bool IS_FLAT> HD_DEVICE void convolve(const hd_gpu_conv &p) {
    using T = typename S::Type;
    const Walker self(walk_of(p));
    const float *staged = staged_weights(p, self.channel() - self.block_channel);
    Ring<S, SourceCopier<S>::STEP_BYTES> ring(walk_of(p), self);
    float kept[S::KERNEL * S::KERNEL], bias;
    bool is_staged = false, all_finite = true;
    for (int turn = 0;;) {
        Walk<S, IS_FLAT> walk(p, self, turn, all_finite);
        ring.start([&](unsigned to) { walk.fill(to); });
        if (!is_staged) {
            bias = bias_of<T>(p, min(self.channel(), p.layer.groups - 1));
            all_finite = stage_weights<T>(p, self.block_channel);
#pragma unroll
            for (int tap = 0; tap < (IS_FLAT ? S::KERNEL * S::KERNEL : 0); tap++)
                kept[tap] = staged[tap];
            is_staged = true;
            if (!all_finite)
                continue;
        }
        if (!walk.strip.exists)
            break;
        walk.finish(self, ring, IS_FLAT ? kept : staged, bias);
        turn++;
    }
    await_copies_but<0>();
}

template <class S> HD_DEVICE void flat(const hd_gpu_conv &p) {
    convolve<S, true>(p);
}

template <class S> HD_DEVICE void deep(const hd_gpu_conv &p) {
    convolve<S, false>(p);
}
