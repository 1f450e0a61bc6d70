// Every pass of batch norm, in one launch: see parameters.h.
#include "batch_norm/cuda/team.cuh"

#include <cooperative_groups.h>

// One block's work on one group of channels.
template <class T, bool WIDE, bool BACKWARD> class Part {
    using V = Vectors<T, WIDE>;
    using Raw = typename V::Raw;
    using Values = typename V::Values;
    using Place = Slot<1 + BACKWARD>;
    static constexpr int N = V::LENGTH;

    // The ring keeps loads in flight for wide vectors. Single elements need a batch of steps.
    static constexpr int LEAD = HD_STRIP_LOADS / (1 + BACKWARD), BATCH = WIDE ? 1 : LEAD;

    struct Inputs {
        Raw x, other; // dy, or the addend
        unsigned mask;
    };

    // With d = x - anchor: of d and d * d, or backward of g and g * d.
    struct Sums {
        Values anchor, first, second;
        float count;

        HD_DEVICE void move(int i, float to) {
            const float gap = count ? anchor.at[i] - to : 0;
            second.at[i] += gap * (2 * first.at[i] + count * gap);
            first.at[i] += count * gap;
            anchor.at[i] = to;
        }
    };

  public:
    HD_DEVICE Part(const hd_batch_norm_parameters &p, char *shared, int64_t group, int rank)
        : p_(p), s_(p.strips), team_(s_, shared), walk_(s_, team_.seat, group, rank),
          ring_(reinterpret_cast<Vector *>(shared)), group_(group), rank_(rank) {}

    HD_DEVICE void run() const {
        const Place coming = start_fetching();
        const int64_t index = group_ * s_.group_channels + team_.channel();
        const bool exists = team_.has_channel() && index < p_.problem.channels;
        const bool leads = exists && team_.leads();
        hd_channel channel = {&p_.problem, &p_.args, index, rank_ == 0};
        if (leads)
            hd_read_channel(&channel, BACKWARD);

        hd_totals totals = p_.sums ? sum_block(sum_columns(coming)) : hd_totals{};
        if (p_.sums && s_.team_blocks > 1) {
            float2 *partials = static_cast<float2 *>(p_.partials) + index * s_.team_blocks;
            if (leads)
                partials[rank_] = {float(totals.first), float(totals.second)};
            cooperative_groups::this_grid().sync();
            totals = team_.template merge<BACKWARD>(exists ? partials : nullptr);
        }
        hd_coefficients k = {};
        if (leads)
            k = BACKWARD ? hd_finish_backward(channel, totals) : hd_finish_forward(channel, totals);
        if (p_.writes)
            write(team_.share({k.center, k.scale, k.shift, k.slope}), coming);
    }

  private:
    // ---- Inputs ----

    HD_DEVICE void fetch(const Place &slot, int step, bool last_use) const {
        if constexpr (WIDE) {
            if (walk_.has(step)) {
                const int64_t at = walk_.at(step);
                slot.fill(0, V::address(p_.args.x, at), last_use);
                if (BACKWARD)
                    slot.fill(1, V::address(p_.args.dy, at), last_use);
                if (BACKWARD && p_.args.mask)
                    prefetch_to_l2(V::mask_byte(p_.args.mask, at));
            }
            end_copies();
        }
    }

    HD_DEVICE bool stays_in_ring(int step) const {
        return step >= s_.steps - s_.slots;
    }

    // Starts the first steps of the first sweep there is, and gives the slot of the next one.
    HD_DEVICE Place start_fetching() const {
        Place slot(s_, ring_, 0);
#pragma unroll 1
        for (int i = 0; i < LEAD && WIDE; i++, p_.sums ? slot.forward() : slot.back())
            fetch(slot, p_.sums ? i : s_.steps - 1 - i, !p_.sums || stays_in_ring(i));
        return slot;
    }

    HD_DEVICE Inputs take(const Place &slot, int step) const {
        Inputs in = {};
        if constexpr (WIDE) {
            await_copies<LEAD - 1>();
            in.x = slot[0];
            if (BACKWARD)
                in.other = slot[1];
        } else if (walk_.has(step)) {
            in.x = *V::address(p_.args.x, walk_.at(step));
            if (BACKWARD)
                in.other = *V::address(p_.args.dy, walk_.at(step));
        }
        if (BACKWARD && p_.args.mask && walk_.has(step))
            in.mask = V::load_mask(p_.args.mask, walk_.at(step));
        return in;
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

    // Forward, the anchor starts at a column's first value, and now and then moves to its mean.
    HD_DEVICE void add(const Inputs &in, int step, Sums &sums) const {
        const Values x = V::values(in.x), g = BACKWARD ? gradient(in) : x;
        if (!BACKWARD && step % 32 == 0) {
            const float share = step ? __fdividef(1, sums.count) : 0;
#pragma unroll
            for (int i = 0; i < N; i++)
                sums.move(i, step ? sums.anchor.at[i] + sums.first.at[i] * share : x.at[i]);
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            const float d = x.at[i] - sums.anchor.at[i], term = BACKWARD ? g.at[i] : d;
            sums.first.at[i] += term;
            sums.second.at[i] += term * d;
        }
        sums.count++;
    }

    HD_DEVICE Sums sum_columns(Place coming) const {
        Sums sums = {};
#pragma unroll
        for (int i = 0; i < N; i++)
            if (BACKWARD && walk_.has(0))
                sums.anchor.at[i] =
                    p_.args.mean[group_ * s_.group_channels + team_.channel_of_column(i)];
        Place slot(s_, ring_, 0);
#pragma unroll 1
        for (int step = 0; step < s_.steps; step += BATCH, slot.forward(), coming.forward()) {
            Inputs in[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                in[i] = take(slot, step + i);
            fetch(coming, step + LEAD, stays_in_ring(step + LEAD));
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (walk_.has(step + i))
                    add(in[i], step + i, sums);
        }
        return sums;
    }

    // Forward, the columns first agree on their channel's mean, and move their sums to that.
    HD_DEVICE hd_totals sum_block(Sums sums) const {
        const double count = rank_ + 1 < s_.team_blocks ? s_.count : s_.last_count;
        if (BACKWARD)
            return {count, team_.sum_columns(sums.first), team_.sum_columns(sums.second)};
        const float share = __fdividef(1, max(float(count), 1.0F)), own = sums.count * share;
        const float mean = team_.sum_columns(
            map_values([&](float anchor, float first) { return anchor * own + first * share; },
                       sums.anchor, sums.first));
        const float4 *means = team_.share({mean});
#pragma unroll
        for (int i = 0; i < N; i++)
            sums.move(i, means[team_.channel_of_column(i)].x);
        const float first = team_.sum_columns(sums.first), gap = first * share;
        return {count, double(mean) + gap, team_.sum_columns(sums.second) - gap * first};
    }

    // ---- The second sweep ----

    HD_DEVICE void write_forward(const Inputs &in, const float4 (&k)[N], int step) const {
        const int64_t at = walk_.at(step);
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
                V::store_mask(p_.args.mask, at, bits, walk_.has(step));
        }
        if (walk_.has(step))
            V::store(p_.args.y, at, y);
    }

    HD_DEVICE void write_backward(const Inputs &in, const float4 (&k)[N], int step) const {
        const Values g = gradient(in);
        Values dx = V::values(p_.problem.pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN ? Raw{} : in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            dx.at[i] = g.at[i] * k[i].y + ((dx.at[i] - k[i].x) * k[i].w + k[i].z);
        if (walk_.has(step))
            V::store(p_.args.dx, walk_.at(step), dx);
        if (walk_.has(step) && p_.args.daddend)
            V::store(p_.args.daddend, walk_.at(step), g);
    }

    // The addend has no place in the ring, and comes by way of L2.
    HD_DEVICE Raw take_addend(int step) const {
        if (WIDE && walk_.has(step - LEAD))
            prefetch_to_l2(V::address(p_.args.addend, walk_.at(step - LEAD)));
        return walk_.has(step) ? *V::address(p_.args.addend, walk_.at(step)) : Raw{};
    }

    HD_DEVICE void write(const float4 *coefficients, Place coming) const {
        float4 k[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            k[i] = coefficients[team_.channel_of_column(i)];
        Place slot(s_, ring_, p_.sums ? s_.last_slot : 0);
        if (p_.sums)
            coming = Place(s_, ring_, s_.last_slot - LEAD + (s_.last_slot < LEAD ? s_.slots : 0));
        const int missing = p_.sums ? s_.steps - s_.slots : s_.steps;
#pragma unroll 1
        for (int step = s_.steps - 1; step >= 0; step -= BATCH, slot.back(), coming.back()) {
            Inputs in[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                in[i] = take(slot, step - i);
                if (!BACKWARD && p_.args.addend)
                    in[i].other = take_addend(step - i);
            }
            fetch(coming, step - LEAD < missing ? step - LEAD : -1, true);
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                if (BACKWARD)
                    write_backward(in[i], k, step - i);
                else
                    write_forward(in[i], k, step - i);
            }
        }
    }

    const hd_batch_norm_parameters &p_;
    const hd_strips &s_;
    const Team<N> team_;
    const Walk walk_;
    Vector *const ring_;
    const int64_t group_;
    const int rank_;
};

// In the last round a team may have no group, but must still meet the others.
template <class T, bool WIDE, bool BACKWARD>
HD_DEVICE void batch_norm(const hd_batch_norm_parameters &p) {
    extern __shared__ __align__(16) char shared[];
    const hd_strips &s = p.strips;
    const int team = divide(blockIdx.x, s.by_team_blocks), rank = blockIdx.x - team * s.team_blocks;
    for (int64_t first = 0; first < s.groups; first += s.teams) {
        Part<T, WIDE, BACKWARD>(p, shared, first + team, rank).run();
        __syncthreads();
    }
}

#define KERNEL(name, T, WIDE, BACKWARD)                                                            \
    extern "C" __global__ void __maxnreg__(WIDE ? HD_STRIP_REGISTERS : HD_STRIP_SINGLE_REGISTERS)  \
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
