// Both passes of group norm: see parameters.h, and ../groups.c for the arithmetic.
#include "batch_norm/cuda/curves.cuh"
#include "group_norm/cuda/totals.cuh"

using Parameters = hd_group_norm_parameters;

template <class T>
HD_DEVICE float parameter(const Parameters &p, const void *values, int channel, float absent) {
    if (!values)
        return absent;
    return sizeof(T) == 4 || p.problem.float32_parameters
               ? static_cast<const float *>(values)[channel]
               : float(static_cast<const T *>(values)[channel]);
}

// The two commonest cases have loops of their own.
template <class Sweep> HD_DEVICE void with_curve(const heddle_group_norm_problem &p, Sweep sweep) {
    const AnyCurve any = {p.post_ops, int(p.post_op_count)};
    if (any.is_silu())
        sweep(SiluCurve());
    else if (any.count)
        sweep(any);
    else
        sweep(NoCurve());
}

// Calls visit(i, channel, its group within the slice) for each of the thread's channels.
template <class Tile, class Visit> HD_DEVICE void for_own_channels(const Tile &tile, Visit visit) {
    if (!tile.has_thread())
        return;
    const int size = tile.s.group_channels, first = tile.own_channel();
    int group = first / size, end = (group + 1) * size;
#pragma unroll
    for (int i = 0; i < Tile::CHANNELS; i++) {
        if (first + i == end)
            group++, end += size;
        visit(i, first + i, group - tile.first_group);
    }
}

// (x - center) * scale + shift, for each of a thread's channels.
template <int CHANNELS> struct Affine {
    float center[CHANNELS], scale[CHANNELS], shift[CHANNELS];

    template <int N> HD_DEVICE Floats<N> operator()(Floats<N> x) const {
#pragma unroll
        for (int i = 0; i < N; i++)
            x.at[i] = fmaf(deviation(x, i), scale[i % CHANNELS], shift[i % CHANNELS]);
        return x;
    }
    template <int N> HD_DEVICE float deviation(const Floats<N> &x, int i) const {
        return x.at[i] - center[i % CHANNELS];
    }
};

// Reading the parameters early hides their latency.
template <class Tile> HD_DEVICE auto weights_and_biases(const Tile &tile) {
    using T = typename Tile::T;
    Affine<Tile::CHANNELS> affine = {};
    for_own_channels(tile, [&](int i, int channel, int) {
        affine.scale[i] = parameter<T>(tile.p, tile.p.args.weight, channel, 1);
        affine.shift[i] = parameter<T>(tile.p, tile.p.args.bias, channel, 0);
    });
    return affine;
}

// Adds term(i), which gives two floats, for a step's values. Those of one channel first meet each
// other, so that long sums round less often.
template <class Tile, class Sums, class Term>
HD_DEVICE void accumulate(Sums (&sums)[Tile::CHANNELS], const typename Tile::Step &in, Term term) {
#pragma unroll
    for (int channel = 0; channel < Tile::CHANNELS; channel++) {
        float2 both = term(channel);
#pragma unroll
        for (int i = 1; i < Tile::PIXELS; i++)
            if (in.has(i))
                both = {both.x + term(i).x, both.y + term(i).y};
        sums[channel].first += both.x;
        sums[channel].second += both.y;
    }
}

// ---- Forward ----

// A channel's anchor is its first value, and after every 32 values its mean.
template <class Tile> HD_DEVICE void take_moments(Tile &tile, ForwardSums (&sums)[Tile::CHANNELS]) {
    constexpr int ANCHORED_STEPS = 32 / Tile::PIXELS;
    if (!tile.steps)
        return;
    const auto first = tile.peek();
#pragma unroll
    for (int i = 0; i < Tile::CHANNELS; i++)
        sums[i].anchor = first.x.at[i];
    tile.read([&](const auto &in, int step) {
        accumulate<Tile>(sums, in, [&](int i) {
            const float d = in.x.at[i] - sums[i % Tile::CHANNELS].anchor;
            return float2{d, d * d};
        });
        if ((step + 1) % ANCHORED_STEPS == 0 || step + 1 == tile.steps) {
#pragma unroll
            for (ForwardSums &each : sums) {
                each.count = step * Tile::PIXELS + (Tile::SINGLES ? in.count : Tile::PIXELS);
                each.center();
            }
        }
    });
}

// Of a group, each of whose values has that share in it. The mean is center + rest.
struct Statistics {
    float center, rest, invstd;

    HD_DEVICE Statistics(ForwardSums all, float share, float eps)
        : center(all.anchor), rest(all.first * share) {
        const float variance = (all.second - rest * all.first) * share;
        invstd = rsqrtf((variance < 0 ? 0 : variance) + eps);
    }
};

template <class Tile> HD_DEVICE void forward(const Parameters &p, int64_t slice, int rank) {
    Tile tile(p, slice, rank);
    tile.begin();
    auto affine = weights_and_biases(tile);
    ForwardSums sums[Tile::CHANNELS] = {};
    take_moments(tile, sums);

    const Totals<Tile, ForwardSums> totals(tile, slice, rank);
    const ForwardSums *groups = totals.add_up(sums, [](int, ForwardSums own) { return own; });
    const float share = reciprocal(float(p.tiles.group_channels) * float(p.problem.space));
    for_own_channels(tile, [&](int i, int, int group) {
        const Statistics all(groups[group], share, p.problem.eps);
        affine.center[i] = all.center;
        affine.scale[i] *= all.invstd;
        affine.shift[i] -= all.rest * affine.scale[i];
    });
    if (rank == 0 && (p.args.mean || p.args.invstd)) {
#pragma unroll 1
        for (int group = threadIdx.x; group < tile.groups; group += blockDim.x) {
            const Statistics all(groups[group], share, p.problem.eps);
            const int64_t index = tile.sample * p.problem.groups + tile.first_group + group;
            if (p.args.mean)
                p.args.mean[index] = all.center + all.rest;
            if (p.args.invstd)
                p.args.invstd[index] = all.invstd;
        }
    }
    with_curve(p.problem, [&](auto curve) {
        tile.write(p.args.y, [&](const auto &in) { return curve.forward(affine(in.x)); });
    });
    totals.release();
}

// ---- Backward ----

HD_DEVICE int64_t shares_per_channel(const Parameters &p) {
    return p.problem.batch * p.tiles.pixel_parts;
}

template <class Tile> HD_DEVICE void backward(const Parameters &p, int64_t slice, int rank) {
    constexpr int CHANNELS = Tile::CHANNELS;
    Tile tile(p, slice, rank);
    const int64_t statistics = tile.sample * p.problem.groups;
    const float *invstds = p.args.invstd + statistics + tile.first_group;
    auto affine = weights_and_biases(tile);
    tile.begin();
    for_own_channels(tile, [&](int i, int, int group) {
        affine.center[i] = p.args.mean[statistics + tile.first_group + group];
        affine.scale[i] *= invstds[group];
    });

    BackwardSums sums[CHANNELS] = {};
    with_curve(p.problem, [&](auto curve) {
        tile.read([&](const auto &in, int) {
            const auto g = curve.back(affine(in.x), in.dy);
            accumulate<Tile>(sums, in, [&](int i) {
                return float2{g.at[i], g.at[i] * affine.deviation(in.x, i)};
            });
        });
    });

    const Totals<Tile, BackwardSums> totals(tile, slice, rank);
    const BackwardSums *groups = totals.add_up(sums, [&](int channel, BackwardSums own) {
        const float weight = parameter<typename Tile::T>(p, p.args.weight, channel, 1);
        const float invstd = invstds[channel / p.tiles.group_channels - tile.first_group];
        const int64_t share = tile.sample * p.tiles.pixel_parts + tile.pixel_part;
        if (p.shares)
            static_cast<float2 *>(p.shares)[channel * shares_per_channel(p) + share] = {
                own.second * invstd, own.first};
        return BackwardSums{weight * own.first, weight * own.second};
    });
    const float share = reciprocal(float(p.tiles.group_channels) * float(p.problem.space));
    admit_next_launch();
    float shift[CHANNELS] = {}, slope[CHANNELS] = {};
    for_own_channels(tile, [&](int i, int, int group) {
        const float invstd = invstds[group], each = -invstd * share;
        shift[i] = each * groups[group].first;
        slope[i] = each * groups[group].second * invstd * invstd;
    });
    with_curve(p.problem, [&](auto curve) {
        tile.write(p.args.dx, [&](const auto &in) {
            auto dx = curve.back(affine(in.x), in.dy);
#pragma unroll
            for (int i = 0; i < Tile::N; i++) {
                const int c = i % CHANNELS;
                dx.at[i] = fmaf(dx.at[i], affine.scale[c],
                                fmaf(affine.deviation(in.x, i), slope[c], shift[c]));
            }
            return dx;
        });
    });
    totals.release();
}

extern "C" __global__ void __maxnreg__(HD_TILE_REGISTERS)
    group_norm_gradients(const __grid_constant__ Parameters p) {
    const int64_t channel = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / WARP;
    if (channel >= p.problem.channels)
        return;
    await_launch_ahead();
    const float2 *shares = static_cast<const float2 *>(p.shares) + channel * shares_per_channel(p);
    double dweight = 0, dbias = 0;
    for (int64_t i = threadIdx.x % WARP; i < shares_per_channel(p); i += WARP) {
        dweight += shares[i].x;
        dbias += shares[i].y;
    }
    Lanes{WARP}.sum(dweight, dbias);
    void *gradient = threadIdx.x % WARP ? p.args.dbias : p.args.dweight;
    if (gradient && threadIdx.x % WARP < 2)
        hd_set_element(p.problem.float32_parameters ? HEDDLE_FLOAT32 : p.problem.dtype, gradient,
                       channel, float(threadIdx.x % WARP ? dbias : dweight));
}

#define KERNEL(pass, BACKWARD, T, form, FORM)                                                      \
    extern "C" __global__ void __maxnreg__(FORM == HD_TILE_CHANNELS ? HD_TILE_WIDE_REGISTERS       \
                                                                    : HD_TILE_REGISTERS)           \
        group_norm_##pass##_##T##_##form(const __grid_constant__ Parameters p) {                   \
        const int team = blockIdx.x / p.tiles.team_blocks;                                         \
        for (int64_t slice = team; slice < p.tiles.slices; slice += p.tiles.teams)                 \
            pass<Tile<T, FORM, BACKWARD>>(p, slice, blockIdx.x - team * p.tiles.team_blocks);      \
    }
#define KERNELS_OF_TYPE(...)                                                                       \
    KERNEL(__VA_ARGS__, channels, HD_TILE_CHANNELS)                                                \
    KERNEL(__VA_ARGS__, pixels, HD_TILE_PIXELS)                                                    \
    KERNEL(__VA_ARGS__, singles, HD_TILE_SINGLES)
#define KERNELS(...)                                                                               \
    KERNELS_OF_TYPE(__VA_ARGS__, float32)                                                          \
    KERNELS_OF_TYPE(__VA_ARGS__, float16)                                                          \
    KERNELS_OF_TYPE(__VA_ARGS__, bfloat16)

KERNELS(forward, false)
KERNELS(backward, true)
