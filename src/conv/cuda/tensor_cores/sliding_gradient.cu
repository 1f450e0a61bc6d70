// Backward weights of sliding.h, for 16-bit types. A row of a warp's ring has one of x and one of
// dy. Its registers hold the sums of all weights of the slab, and each block gives one part.
#include "conv/cuda/tensor_cores/sliding.cuh"
#include "cuda/lanes.cuh"

namespace {

// Tensor cores round towards zero, by 5e-8 in each row. After so many, the sums move to shared
// memory.
constexpr int CHAIN_ROWS = 48;

template <class S> struct Sums {
    float weights[3][S::STEPS][S::OCTETS][4];
    float bias[S::OCTETS]; // of output 8 * i + lane / 4, over a quarter of the pixels
};

// After the rings, shared memory has a row of totals for each input of each tap, and one for the
// bias.
template <class S> HD_DEVICE float *totals(const hd_sliding &s, int row) {
    return in_shared<float>(s.warps * s.warp_bytes) + row * (S::OUTPUTS | 8);
}

// The warps take turns, in a fixed order.
template <class S> HD_DEVICE void add_to_totals(const hd_sliding &s, int warp, Sums<S> &sums) {
    const int g = lane_index() / 4, t = lane_index() % 4;
#pragma unroll
    for (int octet = 0; octet < S::OCTETS; octet++)
        Lanes{4}.sum(sums.bias[octet]);
#pragma unroll 1
    for (int turn = 0; turn < s.warps; turn++) {
        __syncthreads();
        if (turn != warp)
            continue;
#pragma unroll
        for (int i = 0; i < 3 * S::DEPTH * S::OCTETS; i++) {
            const int octet = i % S::OCTETS, chunk = i / S::OCTETS % S::DEPTH,
                      row = i / S::OCTETS / S::DEPTH;
            const float *pair = sums.weights[row][chunk / 2][octet] + chunk % 2 * 2;
            float2 &total = reinterpret_cast<float2 *>(
                totals<S>(s, (row * S::DEPTH + chunk) * 8 + g))[4 * octet + t];
            total = {total.x + pair[0], total.y + pair[1]};
        }
#pragma unroll
        for (int octet = 0; octet < S::OCTETS; octet++)
            if (t == 0)
                totals<S>(s, 9 * S::BUNDLE)[8 * octet + g] += sums.bias[octet];
    }
}

template <class S> HD_DEVICE void write_totals(const hd_gpu_conv &p) {
    const hd_sliding &s = sliding_of(p);
    const int output = threadIdx.x % S::OUTPUTS, channel = S::first_output(s) + output;
    const int first_input = channel / s.group_channels * s.group_channels.value % S::BUNDLE;
    const int part = static_cast<int>(blockIdx.x) / s.slabs, rows = 9 * s.group_channels.value;
    const int step = blockDim.x / S::OUTPUTS, first = threadIdx.x / S::OUTPUTS;
    if (channel / s.group_channels >= p.layer.groups || first >= step)
        return;
#pragma unroll 4
    for (int row = first; row <= rows; row += step)
        partial_sum(p, part, row, channel) =
            totals<S>(s, row / s.group_channels * S::BUNDLE +
                             (row < rows ? first_input + row % s.group_channels : 0))[output];
}

// dy[i] is the row that meets this one of x with the i-th row of taps.
template <class T, class S>
HD_DEVICE void add_row(const hd_gpu_conv &p, int row, uint32_t (&dy)[3][2 * S::OCTETS],
                       Sums<S> &sums) {
    const int lane = lane_index();
#pragma unroll
    for (int i = 0; i < 2 * S::OCTETS; i++)
        dy[2][i] = dy[1][i], dy[1][i] = dy[0][i];
    load_octets<S::OCTETS, true>(dy[0], [&](int octet) {
        return row + S::Source::BYTES + S::Destination::place(lane % 16, octet + lane / 16);
    });
#pragma unroll
    for (int i = 0; i < S::STEPS * S::BUNDLES; i++) {
        const int step = i / S::BUNDLES, bundle = i % S::BUNDLES;
        uint32_t x[4];
        load_matrices<4, true>(
            x, row + S::place(lane / 16 * 8 + lane % 8, bundle, 2 * step + lane / 8 % 2));
#pragma unroll
        for (int taps = 2; taps >= 0; taps--)
#pragma unroll
            for (int octet = 0; octet < S::OCTETS; octet++)
                if (S::bundle_of(octet) == bundle)
                    mma<T>(sums.weights[taps][step][octet], x, dy[taps] + 2 * octet);
    }
    if (p.dbias)
#pragma unroll
        for (int i = 0; i < 2 * S::OCTETS; i++)
            sums.bias[i / 2] += sum_of_word<T>(dy[0][i]);
}

template <class T, int BUNDLE> HD_DEVICE void sum_gradient(const hd_gpu_conv &p) {
    using S = Slab<T, BUNDLE, true>;
    const hd_sliding &s = sliding_of(p);
    const int warp = warp_index();
    Cursor<T, typename S::Source> x(p, S::first_input(s), first_row(s, warp));
    Cursor<T, typename S::Destination> dy(p, S::first_output(s), first_row(s, warp));
    int unfetched = s.rows;
    const auto fetch = [&](int place) {
        x.fetch(p.source, place, unfetched > -2);
        dy.fetch(p.dy, place + S::Source::BYTES, unfetched-- > 0);
    };
    Ring<S::Source::BYTES + S::Destination::BYTES> ring(warp * s.warp_bytes, fetch);
    for (float *total = totals<S>(s, 0) + threadIdx.x; total < totals<S>(s, 9 * BUNDLE + 1);
         total += blockDim.x)
        *total = 0;
    uint32_t dy_rows[3][2 * S::OCTETS] = {};
#pragma unroll 1
    for (int left = s.rows + 2; left > 0; left -= CHAIN_ROWS) {
        Sums<S> sums = {};
#pragma unroll 1
        for (int row = min(left, CHAIN_ROWS); row > 0; row--)
            add_row<T, S>(p, ring.next(fetch), dy_rows, sums);
        add_to_totals(s, warp, sums);
    }
    admit_next_launch();
    await_copies();
    __syncthreads();
    write_totals<S>(p);
}

} // namespace

#define DEFINE(TYPE, BUNDLE)                                                                       \
    extern "C" __global__ void __maxnreg__(HD_SLIDING_REGISTERS)                                   \
        sliding_##BUNDLE##_gradient_##TYPE(HD_CONV_PARAMETERS p) {                                 \
        sum_gradient<TYPE, BUNDLE>(p);                                                             \
    }
#define DEFINE_ALL(BUNDLE) DEFINE(float16, BUNDLE) DEFINE(bfloat16, BUNDLE)
DEFINE_ALL(16) DEFINE_ALL(24) DEFINE_ALL(32)
