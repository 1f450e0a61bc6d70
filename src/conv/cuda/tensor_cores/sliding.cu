// The forward pass and backward data of sliding.h. After its ring, a warp has a stage through which
// a row of the destination leaves.
#include "conv/cuda/tensor_cores/sliding.cuh"

namespace {

// Shared memory has a row of a bundle's inputs for each tap of each output, an odd number of chunks
// from the next.
template <class S> HD_DEVICE int weight_place(const hd_sliding &s, int tap, int output) {
    return s.warps * s.warp_bytes + (tap * S::OUTPUTS + output) * (S::BUNDLE_CHUNKS | 1) * 16;
}

template <class S> HD_DEVICE float *biases(const hd_sliding &s) {
    return in_shared<float>(weight_place<S>(s, 9, 0));
}

// Neighbouring threads read weights that are near each other.
template <class T, class S> HD_DEVICE void share_weights(const hd_gpu_conv &p) {
    const hd_sliding &s = sliding_of(p);
    const hd_gpu_weight_strides &w = p.layer.weights;
    const float bias = bias_of<T>(p, min(S::first_output(s) + lane_index(),
                                         static_cast<int>(p.layer.destination.column) - 1));
    const bool along_inputs = w.source < w.destination;
#pragma unroll 2
    for (int i = threadIdx.x; i < S::OUTPUTS * S::BUNDLE; i += blockDim.x) {
        const int output = along_inputs ? i / S::BUNDLE : i % S::OUTPUTS;
        const int input = along_inputs ? i % S::BUNDLE : i / S::OUTPUTS;
        const int channel = S::first_output(s) + output, group = channel / s.group_channels;
        const unsigned within =
            channel / S::BUNDLE * S::BUNDLE + input - group * s.group_channels.value;
        const int64_t first = w.first + group * w.group +
                              channel % s.group_channels * w.destination + within * w.source;
        const bool used = group < p.layer.groups && within < s.group_channels.value;
        const Floats<9> taps = parameters_at<T, 9>(p, p.weights, [&](int tap) {
            return (used ? first : w.first) +
                   static_cast<int>(tap / 3 * w.row + tap % 3 * w.column);
        });
#pragma unroll
        for (int tap = 0; tap < 9; tap++)
            in_shared<T>(weight_place<S>(s, tap, output))[input] = T(used ? taps.at[tap] : 0);
    }
    if (threadIdx.x < S::OUTPUTS)
        biases<S>(s)[threadIdx.x] = bias;
    __syncthreads();
}

template <class Precision, class S> struct Weights {
    Columns<Precision> at[3][S::STEPS][S::OCTETS];

    HD_DEVICE explicit Weights(const hd_sliding &s) {
        const int first = afresh(weight_place<S>(s, 0, lane_index() / 4) + lane_index() % 4 * 4);
#pragma unroll
        for (int i = 0; i < 3 * S::STEPS * S::OCTETS; i++) {
            const int row = i / S::OCTETS / S::STEPS, step = i / S::OCTETS % S::STEPS,
                      octet = i % S::OCTETS;
            const auto word = [&](int chunk) {
                const int place =
                    weight_place<S>({}, 3 * row + chunk / S::BUNDLE_CHUNKS, 8 * octet);
                return chunk < S::DEPTH
                           ? *in_shared<uint32_t>(first + place + chunk % S::BUNDLE_CHUNKS * 16)
                           : 0;
            };
            const uint32_t words[] = {word(2 * step), word(2 * step + 1)};
            at[row][step][octet] = Columns<Precision>(words);
        }
    }
};

// A pixel of the strips.
struct Pixel {
    int image;
    Position at;

    HD_DEVICE Pixel(const hd_sliding &s, int strip, int row, int column)
        : image(strip * HD_SLIDING_COLUMNS + column) {
        at = {0, row, take_digit(image, s.width)};
    }

    HD_DEVICE Place place(const hd_gpu_layer &layer, int channel) const {
        return {offset_of(layer.destination, image, 0, at) + channel, channel,
                image < layer.batch && at.row < layer.rows.destination &&
                    at.column < layer.columns.destination && channel < layer.destination.column};
    }
};

// Works a row out by its definition.
template <class T>
__device__ __noinline__ void mend_row(const hd_gpu_conv &p, int row, int first_channel,
                                      int channels) {
    const hd_sliding &s = sliding_of(p);
    const Pixel pixel(s, row / s.height, row % s.height, lane_index() / 2);
#pragma unroll 1
    for (int channel = first_channel + lane_index() % 2; channel < first_channel + channels;
         channel += 2) {
        const Place place = pixel.place(p.layer, channel);
        if (!place.inside)
            break;
        Floats<1> sum = {plain_sum<T>(p, pixel.image, channel, pixel.at) + bias_of<T>(p, channel)};
        apply_post_ops<T>(p, sum, [&](int) { return place; });
        static_cast<T *>(p.destination)[place.offset] = T(sum.at[0]);
    }
}

// Returns false, and stores nothing, if a sum may be NaN: it may have met an infinity or a NaN of
// another group.
template <class T, class S>
HD_DEVICE bool store_row(const hd_gpu_conv &p, const Cursor<T, typename S::Destination> &cursor,
                         int stage, const float (&sums)[S::OCTETS][4]) {
    const int pixel = lane_index() / 4, pair = lane_index() % 4 * 2;
    Floats<2 * S::OCTETS> halves[2];
    float probes[2] = {};
#pragma unroll
    for (int i = 0; i < 2 * S::OCTETS; i++) {
        halves[0].at[i] = sums[i / 2][i % 2], halves[1].at[i] = sums[i / 2][2 + i % 2];
        probes[i % 2] = fmaf(halves[0].at[i], halves[1].at[i], probes[i % 2]);
    }
    if (__any_sync(ALL_LANES, isnan(probes[0] + probes[1])))
        return false;
#pragma unroll
    for (int i = 0; i < 2 * S::OCTETS && p.bias; i++) {
        const float bias = biases<S>(sliding_of(p))[i / 2 * 8 + pair + i % 2];
        halves[0].at[i] += bias, halves[1].at[i] += bias;
    }
#pragma unroll
    for (int half = 0; half < 2 && p.post_op_count; half++) {
        const Pixel own(sliding_of(p), cursor.strip, cursor.row, afresh(pixel) + 8 * half);
        const Place first = own.place(p.layer, S::first_output(sliding_of(p)) + afresh(pair));
        apply_post_ops<T>(p, halves[half], [&](int i) {
            const int further = i / 2 * 8 + i % 2;
            return Place{first.offset + further, first.channel + further,
                         first.inside && first.channel + further <
                                             static_cast<int>(p.layer.destination.column)};
        });
    }
#pragma unroll
    for (int i = 0; i < 2 * S::OCTETS; i++) {
        const unsigned channel = i / 2 * 8 + pair;
        const int place = stage + S::Destination::place(pixel, channel / S::LENGTH) +
                          channel % S::LENGTH * sizeof(T) + i % 2 * S::Destination::BYTES / 2;
        const float *values = halves[i % 2].at + i / 2 * 2;
        if constexpr (sizeof(T) == 2)
            *in_shared<uint32_t>(place) = narrow_pair(values[0], values[1], T());
        else
            *in_shared<float2>(place) = {values[0], values[1]};
    }
    __syncwarp();
    cursor.for_chunks([&](int place, unsigned vector, bool inside) {
        const Vector chunk = *in_shared<Vector>(stage + place);
        if (inside)
            static_cast<Vector *>(p.destination)[vector] = chunk;
    });
    return true;
}

// sums[i] is the row that meets this one of the source with the i-th row of taps.
template <class Precision, class S>
HD_DEVICE void add_row(int row, const Weights<Precision, S> &weights,
                       float (&sums)[3][S::OCTETS][4]) {
#pragma unroll
    for (int i = 0; i < S::STEPS * S::BUNDLES; i++) {
        const int step = i / S::BUNDLES, bundle = i % S::BUNDLES;
        uint32_t words[4];
        load_matrices<4>(words,
                         row + S::place(lane_index() % 16, bundle, 2 * step + lane_index() / 16));
        const Rows<Precision> pixels(words);
#pragma unroll
        for (int taps = 2; taps >= 0; taps--)
#pragma unroll
            for (int octet = 0; octet < S::OCTETS; octet++)
                if (S::bundle_of(octet) == bundle)
                    Precision::add_product(sums[taps][octet], pixels,
                                           weights.at[taps][step][octet]);
    }
}

// Gives the rows from `first` up to `end`, and returns the first that it could not.
template <class Precision, class S, class Prepare>
HD_DEVICE int slide(const hd_gpu_conv &p, int warp, int first, int end, Prepare prepare) {
    using T = typename Precision::Type;
    const hd_sliding &s = sliding_of(p);
    Cursor<T, typename S::Source> source(p, S::first_input(s), first);
    int unfetched = end - first + 2;
    const auto fetch = [&](int place) { source.fetch(p.source, place, unfetched-- > 0); };
    Ring<S::Source::BYTES> ring(warp * s.warp_bytes, fetch);
    prepare();
    const Weights<Precision, S> weights(s);
    Cursor<T, typename S::Destination> destination(p, S::first_output(s), first);
    float sums[3][S::OCTETS][4] = {};
    int row = first - 2;
#pragma unroll 1
    for (; row < end; row++) {
#pragma unroll
        for (int i = 0; i < 4 * S::OCTETS; i++) {
            sums[2][i / 4][i % 4] = sums[1][i / 4][i % 4];
            sums[1][i / 4][i % 4] = sums[0][i / 4][i % 4];
            sums[0][i / 4][i % 4] = 0;
        }
        add_row(ring.next(fetch), weights, sums);
        if (row < first)
            continue;
        if (!store_row<T, S>(p, destination, ring.end(), sums[2]))
            break;
        destination.advance();
    }
    await_copies();
    __syncwarp();
    return row;
}

// No weight is in a register while a row is mended, which takes many of them.
template <class Precision, int BUNDLE> HD_DEVICE void convolve(const hd_gpu_conv &p) {
    using T = typename Precision::Type;
    using S = Slab<T, BUNDLE, false>;
    const hd_sliding &s = sliding_of(p);
    const int warp = warp_index(), first = first_row(s, warp), end = first + s.rows;
#pragma unroll 1
    for (int row = first; row < end; row++) {
        row = slide<Precision, S>(p, warp, row, end, [&] {
            if (row == first)
                share_weights<T, S>(p);
        });
        if (row < end)
            mend_row<T>(p, row, S::first_output(s), S::OUTPUTS);
    }
}

} // namespace

#define DEFINE(NAME, PRECISION, BUNDLE)                                                            \
    extern "C" __global__ void __maxnreg__(HD_SLIDING_REGISTERS)                                   \
        sliding_##BUNDLE##_##NAME(HD_CONV_PARAMETERS p) {                                          \
        convolve<PRECISION, BUNDLE>(p);                                                            \
    }
#define DEFINE_ALL(BUNDLE)                                                                         \
    DEFINE(float16, Exact<float16>, BUNDLE)                                                        \
    DEFINE(bfloat16, Exact<bfloat16>, BUNDLE) DEFINE(tf32_float32, Rounded, BUNDLE)
DEFINE_ALL(16) DEFINE_ALL(24) DEFINE_ALL(32)
