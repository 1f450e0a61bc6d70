// Every pass of batch norm, in one launch: see parameters.h.
#include "batch_norm/cuda/team.cuh"

// One block's work on one group of channels.
template <class T, bool WIDE, bool BACKWARD> class Part {
    using V = Vectors<T, WIDE>;
    using Raw = typename V::Raw;
    using Values = typename V::Values;
    static constexpr int N = V::LENGTH;
    static constexpr int SUMMED_AT_ONCE = BACKWARD ? 4 : 8, WRITTEN_AT_ONCE = 4;

    struct Inputs {
        Raw x, other; // dy, or the addend
        unsigned mask;
    };

    // As in slabs.h: with d = x - anchor, of d and d * d, or of g and g * d.
    struct Sums {
        Values anchor, first, second;
        int count;
    };

  public:
    HD_DEVICE Part(const hd_batch_norm_parameters &p, char *shared, int64_t group, int rank)
        : p_(p), s_(p.strips), team_(p, shared), kept_(reinterpret_cast<Raw *>(shared)),
          group_(group), rank_(rank) {}

    HD_DEVICE void run() const {
        const int64_t index = group_ * s_.group_channels + team_.channel();
        const bool exists = team_.channel() < s_.group_channels && index < p_.problem.channels;
        const hd_channel channel = {&p_.problem, &p_.args, index, rank_ == 0};
        hd_totals totals = {};
        if (p_.sums) {
            if (exists && team_.leads())
                prefetch_parameters(index);
            totals = sum_block(sum_columns());
        }
        if (p_.sums && s_.meeting != HD_STRIP_ALONE) {
            float2 *partials = static_cast<float2 *>(p_.partials) + index * s_.team_blocks;
            if (exists && team_.leads())
                partials[rank_] = {float(totals.first), float(totals.second)};
            prefetch_next_round();
            team_.meet();
            totals = team_.template merge<BACKWARD>(exists ? partials : nullptr);
        }
        hd_coefficients k = {};
        if (exists && team_.leads())
            k = BACKWARD ? hd_finish_backward(channel, totals) : hd_finish_forward(channel, totals);
        if (p_.writes)
            write(team_.share({k.center, k.scale, k.shift, k.slope}));
    }

  private:
    HD_DEVICE Raw &kept(int step, int tensor) const {
        return kept_[(step * (1 + BACKWARD) + tensor) * blockDim.x + threadIdx.x];
    }

    HD_DEVICE Values gradient(const Inputs &in) const {
        Values g = V::values(in.other);
        if (p_.args.mask) {
#pragma unroll
            for (int i = 0; i < N; i++)
                g.at[i] = in.mask >> i & 1 ? g.at[i] : 0;
        }
        return g;
    }

    // ---- The first sweep ----

    HD_DEVICE void prefetch_parameters(int64_t index) const {
        const auto fetch = [&](const void *values, int element_bytes) {
            if (values)
                prefetch_to_l2(static_cast<const char *>(values) + index * element_bytes);
        };
        const int bytes = hd_dtype_bytes(hd_channel_dtype(&p_.problem));
        fetch(p_.args.weight, bytes);
        if (BACKWARD) {
            fetch(p_.args.invstd, sizeof(float));
        } else {
            fetch(p_.args.bias, bytes);
            fetch(p_.args.running_mean, bytes);
            fetch(p_.args.running_var, bytes);
        }
    }

    HD_DEVICE void prefetch_next_round() const {
        if (!s_.ahead_steps)
            return;
        Walk walk(s_, group_ + s_.teams, rank_, 0);
#pragma unroll 1
        for (int step = 0; step < min(walk.steps, s_.ahead_steps); step++, walk.forward(s_)) {
            prefetch_to_l2(static_cast<const Raw *>(p_.args.x) + walk.at);
            if (BACKWARD)
                prefetch_to_l2(static_cast<const Raw *>(p_.args.dy) + walk.at);
        }
    }

    // Forward, a column's anchor is the mean of its first values.
    static HD_DEVICE Values mean_of(const Inputs (&in)[SUMMED_AT_ONCE], int count) {
        const float share = __frcp_rn(min(count, SUMMED_AT_ONCE));
        Values mean = {};
#pragma unroll
        for (int i = 0; i < SUMMED_AT_ONCE; i++)
            if (i < count)
                mean = map_values([&](float m, float x) { return m + x * share; }, mean,
                                  V::values(in[i].x));
        return mean;
    }

    HD_DEVICE void add(const Inputs &in, Sums &sums) const {
        const Values x = V::values(in.x), g = BACKWARD ? gradient(in) : x;
#pragma unroll
        for (int i = 0; i < N; i++) {
            const float d = x.at[i] - sums.anchor.at[i], term = BACKWARD ? g.at[i] : d;
            sums.first.at[i] += term;
            sums.second.at[i] += term * d;
        }
    }

    HD_DEVICE Sums sum_columns() const {
        Walk walk(s_, group_, rank_, 0);
        Sums sums = {};
        sums.count = walk.steps;
        if (BACKWARD && walk.steps)
            team_.for_columns([&](int i, int channel) {
                sums.anchor.at[i] = p_.args.mean[group_ * s_.group_channels + channel];
            });
        for (int step = 0; step < walk.steps; step += SUMMED_AT_ONCE) {
            Inputs in[SUMMED_AT_ONCE];
            const bool last_use = (s_.hints & 1) && step + SUMMED_AT_ONCE <= s_.kept_steps;
#pragma unroll
            for (int i = 0; i < SUMMED_AT_ONCE; i++, walk.forward(s_)) {
                if (step + i >= walk.steps)
                    continue;
                in[i].x = V::load(p_.args.x, walk.at, last_use);
                if (BACKWARD)
                    in[i].other = V::load(p_.args.dy, walk.at, last_use);
                if (BACKWARD && p_.args.mask)
                    in[i].mask = V::load_mask(p_.args.mask, walk.at);
            }
            if (!BACKWARD && step == 0)
                sums.anchor = mean_of(in, walk.steps);
#pragma unroll
            for (int i = 0; i < SUMMED_AT_ONCE; i++) {
                if (step + i >= walk.steps)
                    break;
                add(in[i], sums);
                if (step + i < s_.kept_steps)
                    kept(step + i, 0) = in[i].x;
                if (step + i < s_.kept_steps && BACKWARD)
                    kept(step + i, 1) = in[i].other;
            }
        }
        return sums;
    }

    // Forward, the columns first agree on their channel's mean, and move their sums to that.
    HD_DEVICE hd_totals sum_block(Sums sums) const {
        const int64_t count = team_.count_of(rank_);
        float mean = 0;
        if (!BACKWARD) {
            const float own = sums.count, share = count ? __frcp_rn(count) : 0;
            mean = team_.sum_columns(map_values(
                [&](float anchor, float first) { return anchor * (own * share) + first * share; },
                sums.anchor, sums.first));
            const float4 *means = team_.share({mean});
            team_.for_columns([&](int i, int channel) {
                const float gap = sums.count ? sums.anchor.at[i] - means[channel].x : 0;
                sums.second.at[i] += gap * (2 * sums.first.at[i] + own * gap);
                sums.first.at[i] += own * gap;
            });
        }
        const hd_totals totals = {double(count), team_.sum_columns(sums.first),
                                  team_.sum_columns(sums.second)};
        return BACKWARD ? totals : team_.moments_about(mean, totals);
    }

    // ---- The second sweep ----

    HD_DEVICE Inputs load_again(int step, int64_t at) const {
        const void *other = BACKWARD ? p_.args.dy : p_.args.addend;
        const bool is_kept = p_.sums && step < s_.kept_steps;
        Inputs in = {};
        if (is_kept)
            in.x = kept(step, 0);
        else if (!is_frozen())
            in.x = V::load(p_.args.x, at, s_.hints & 2);
        if (BACKWARD && is_kept)
            in.other = kept(step, 1);
        else if (other)
            in.other = V::load(other, at, s_.hints & 2);
        if (BACKWARD && p_.args.mask)
            in.mask = V::load_mask(p_.args.mask, at);
        return in;
    }

    HD_DEVICE bool is_frozen() const {
        return BACKWARD && p_.problem.pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN;
    }

    HD_DEVICE void write_forward(const Inputs &in, const float4 (&k)[N], int64_t at,
                                 bool is_there) const {
        Values y = V::values(in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            y.at[i] = (y.at[i] - k[i].x) * k[i].y + k[i].z;
        if (p_.args.addend)
            y = map_values([](float a, float b) { return a + b; }, y, V::values(in.other));
        if (p_.problem.relu) {
            unsigned bits = 0;
#pragma unroll
            for (int i = 0; i < N; i++) {
                bits |= y.at[i] <= 0 ? 0 : 1 << i;
                y.at[i] = y.at[i] <= 0 ? 0 : y.at[i];
            }
            if (p_.args.mask)
                V::store_mask(p_.args.mask, at, bits, is_there);
        }
        if (is_there)
            V::store(p_.args.y, at, y, s_.hints & 4);
    }

    HD_DEVICE void write_backward(const Inputs &in, const float4 (&k)[N], int64_t at) const {
        const Values g = gradient(in);
        Values dx = V::values(is_frozen() ? Raw{} : in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            dx.at[i] = g.at[i] * k[i].y + ((dx.at[i] - k[i].x) * k[i].w + k[i].z);
        V::store(p_.args.dx, at, dx, s_.hints & 4);
        if (p_.args.daddend)
            V::store(p_.args.daddend, at, g, s_.hints & 4);
    }

    HD_DEVICE void write(const float4 *coefficients) const {
        float4 k[N];
        team_.for_columns([&](int i, int channel) { k[i] = coefficients[channel]; });
        Walk walk(s_, group_, rank_, s_.steps - 1);
        for (int step = s_.steps - 1; step >= 0; step -= WRITTEN_AT_ONCE) {
            const auto is_there = [&](int i) { return unsigned(step - i) < unsigned(walk.steps); };
            Inputs in[WRITTEN_AT_ONCE];
            int64_t at[WRITTEN_AT_ONCE];
#pragma unroll
            for (int i = 0; i < WRITTEN_AT_ONCE; i++, walk.back(s_)) {
                at[i] = walk.at;
                in[i] = is_there(i) ? load_again(step - i, walk.at) : Inputs{};
            }
#pragma unroll
            for (int i = 0; i < WRITTEN_AT_ONCE; i++) {
                if (!BACKWARD)
                    write_forward(in[i], k, at[i], is_there(i));
                else if (is_there(i))
                    write_backward(in[i], k, at[i]);
            }
        }
    }

    const hd_batch_norm_parameters &p_;
    const hd_strips &s_;
    const Team<N> team_;
    Raw *const kept_;
    const int64_t group_;
    const int rank_;
};

// In the last round a team may have no group, but must still meet the others.
template <class T, bool WIDE, bool BACKWARD>
HD_DEVICE void batch_norm(const hd_batch_norm_parameters &p) {
    extern __shared__ __align__(16) char shared[];
    const hd_strips &s = p.strips;
    const int team = blockIdx.x / s.team_blocks, rank = blockIdx.x % s.team_blocks;
    for (int64_t first = 0; first < s.groups; first += s.teams) {
        Part<T, WIDE, BACKWARD>(p, shared, first + team, rank).run();
        __syncthreads();
    }
}

#define KERNEL(name, T, WIDE, BACKWARD)                                                            \
    extern "C" __global__ void __launch_bounds__(HD_STRIP_THREADS, 1)                              \
        name(const __grid_constant__ hd_batch_norm_parameters p) {                                 \
        batch_norm<T, WIDE, BACKWARD>(p);                                                          \
    }

#define KERNELS(T)                                                                                 \
    KERNEL(batch_norm_forward_##T, T, true, false)                                                 \
    KERNEL(batch_norm_backward_##T, T, true, true)                                                 \
    KERNEL(batch_norm_forward_##T##_single, T, false, false)                                       \
    KERNEL(batch_norm_backward_##T##_single, T, false, true)

KERNELS(float32)
KERNELS(float16)
KERNELS(bfloat16)
