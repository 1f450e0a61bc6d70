// Every pass of batch norm, in one launch: see parameters.h.
#include "batch_norm/cuda/team.cuh"

#include <cooperative_groups.h>

// One block's work on one group of channels.
template <class T, bool WIDE, bool BACKWARD> class Part {
    using V = Vectors<T, WIDE>;
    using Raw = typename V::Raw;
    using Values = typename V::Values;
    using Place = Cursor<typename V::Index>;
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

        HD_DEVICE void move(int i, float count, float to) {
            const float gap = anchor.at[i] - to;
            second.at[i] += gap * (2 * first.at[i] + count * gap);
            first.at[i] += count * gap;
            anchor.at[i] = to;
        }

        HD_DEVICE void move_to_means(float count) {
#pragma unroll
            for (int i = 0; i < N; i++)
                move(i, count, anchor.at[i] + __fdividef(first.at[i], count));
        }
    };

    // The step that is loaded next.
    struct Lead {
        Place place;
        Slot slot;
    };

  public:
    HD_DEVICE Part(const hd_batch_norm_parameters &p, char *shared, int64_t group, int rank)
        : p_(p), s_(p.strips), team_(s_, shared), group_(group), rank_(rank),
          first_(s_, group, seat_in_team()), steps_(count_steps()) {}

    HD_DEVICE void run() const {
        const Lead lead = start_fetching();
        const int64_t index = group_ * s_.group_channels + team_.channel();
        const bool exists = team_.has_channel() && index < p_.problem.channels;
        const bool leads = exists && team_.leads();
        hd_channel channel = {&p_.problem, &p_.args, index, rank_ == 0};
        if (leads)
            hd_read_channel(&channel, BACKWARD);

        hd_totals totals = {};
        if (p_.sums)
            totals = sum_block(BACKWARD && p_.args.mask ? sum_columns<BACKWARD>(lead)
                                                        : sum_columns<false>(lead));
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
        if (!p_.writes)
            return;
        const float4 *coefficients = team_.share({k.center, k.scale, k.shift, k.slope});
        if (!WIDE || p_.problem.relu || p_.args.addend || p_.args.daddend || is_frozen())
            write<true>(coefficients, lead);
        else
            write<false>(coefficients, lead);
    }

  private:
    HD_DEVICE int seat_in_team() const {
        return rank_ * s_.step_vectors + threadIdx.x;
    }

    HD_DEVICE int count_steps() const {
        const bool idle =
            team_.seat.row >= s_.depth || group_ * s_.width + team_.seat.column >= s_.row_vectors;
        return idle ? 0 : s_.steps - (seat_in_team() >= s_.last_vectors);
    }

    // Whether the thread has a vector in a step, which may be any number.
    HD_DEVICE bool has(int step) const {
        return unsigned(step) < unsigned(steps_);
    }

    HD_DEVICE bool is_frozen() const {
        return BACKWARD && p_.problem.pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN;
    }

    // ---- Inputs ----
    //
    // From here on, code that is not FUSED knows that there is no mask, addend or frozen pass.

    template <bool FUSED> HD_DEVICE void fetch(const Lead &lead, bool wanted, bool last_use) const {
        if constexpr (WIDE) {
            if (wanted) {
                lead.slot.fill(0, V::address(p_.args.x, lead.place.at), last_use);
                if (BACKWARD)
                    lead.slot.fill(1, V::address(p_.args.dy, lead.place.at), last_use);
                if (FUSED && BACKWARD && p_.args.mask)
                    prefetch_to_l2(V::mask_byte(p_.args.mask, lead.place.at));
            }
            end_copies();
        }
    }

    HD_DEVICE bool stays_in_ring(int step) const {
        return step >= s_.steps - s_.slots;
    }

    // Starts the first steps of the first sweep there is.
    HD_DEVICE Lead start_fetching() const {
        Lead lead = {p_.sums ? first_ : first_.on(s_, s_.to_last), {p_.sums ? 0 : s_.last_slot_at}};
#pragma unroll 1
        for (int step = 0; step < LEAD && WIDE && p_.sums; step++) {
            fetch<true>(lead, has(step), stays_in_ring(step));
            lead.place.forward(s_), lead.slot.forward(s_);
        }
#pragma unroll 1
        for (int step = s_.steps - 1; step >= s_.steps - LEAD && WIDE && !p_.sums; step--) {
            fetch<true>(lead, has(step), true);
            lead.place.back(s_), lead.slot.back(s_);
        }
        return lead;
    }

    template <bool FUSED> HD_DEVICE Inputs take(Place place, Slot slot, int step) const {
        Inputs in = {};
        if constexpr (WIDE) {
            await_copies<LEAD - 1>();
            in.x = *slot.vector(0);
            if (BACKWARD)
                in.other = *slot.vector(1);
        } else if (has(step)) {
            in.x = *V::address(p_.args.x, place.at);
            if (BACKWARD)
                in.other = *V::address(p_.args.dy, place.at);
        }
        if (FUSED && BACKWARD && p_.args.mask && has(step))
            in.mask = V::load_mask(p_.args.mask, place.at);
        return in;
    }

    template <bool FUSED> HD_DEVICE Values gradient(const Inputs &in) const {
        Values g = V::values(in.other);
        if (FUSED && p_.args.mask) {
#pragma unroll
            for (int i = 0; i < N; i++)
                g.at[i] = in.mask >> i & 1 ? g.at[i] : 0;
        }
        return g;
    }

    // ---- The first sweep ----

    // Forward, the anchor starts at a column's first value, and now and then moves to its mean.
    template <bool FUSED> HD_DEVICE void add(const Inputs &in, int step, Sums &sums) const {
        const Values x = V::values(in.x), g = BACKWARD ? gradient<FUSED>(in) : x;
        if (!BACKWARD && step % 32 == 0) {
            if (step)
                sums.move_to_means(step);
            else
                sums.anchor = x;
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            const float d = x.at[i] - sums.anchor.at[i], term = BACKWARD ? g.at[i] : d;
            sums.first.at[i] += term;
            sums.second.at[i] += term * d;
        }
    }

    template <bool FUSED> HD_DEVICE Sums sum_columns(Lead lead) const {
        Sums sums = {};
#pragma unroll
        for (int i = 0; i < N; i++)
            if (BACKWARD && has(0))
                sums.anchor.at[i] =
                    p_.args.mean[group_ * s_.group_channels + team_.channel_of_column(i)];
        Place place = first_;
        Slot slot = {0};
#pragma unroll 1
        for (int step = 0; step < steps_; step += BATCH) {
            Inputs in[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, place.forward(s_), slot.forward(s_))
                in[i] = take<FUSED>(place, slot, step + i);
            fetch<FUSED>(lead, has(step + LEAD), stays_in_ring(step + LEAD));
            lead.place.forward(s_), lead.slot.forward(s_);
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (i == 0 || has(step + i))
                    add<FUSED>(in[i], step + i, sums);
        }
        return sums;
    }

    // Forward, the columns first agree on their channel's mean, and move their sums to that.
    HD_DEVICE hd_totals sum_block(Sums sums) const {
        const double count = team_.count_of(rank_);
        if (BACKWARD) {
            const auto [first, second] = team_.sum_columns(sums.first, sums.second).at;
            return {count, first, second};
        }
        const float share = __fdividef(1, max(float(count), 1.0F)), own = steps_ * share;
        const auto weighted = [&](float anchor, float first) {
            return anchor * own + first * share;
        };
        const float mean = team_.sum_columns(map_values(weighted, sums.anchor, sums.first)).at[0];
        const float4 *means = team_.share({mean});
#pragma unroll
        for (int i = 0; i < N; i++)
            sums.move(i, steps_, steps_ ? means[team_.channel_of_column(i)].x : 0);
        const auto [first, second] = team_.sum_columns(sums.first, sums.second).at;
        return {count, double(mean) + first * share, second - first * share * first};
    }

    // ---- The second sweep ----

    template <bool FUSED>
    HD_DEVICE void write_forward(const Inputs &in, const float4 (&k)[N], Place place,
                                 bool is_there) const {
        Values y = V::values(in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            y.at[i] = (y.at[i] - k[i].x) * k[i].y + k[i].z;
        if (FUSED && p_.args.addend)
            y = map_values([](float a, float b) { return a + b; }, y, V::values(in.other));
        if (FUSED && p_.problem.relu) {
            unsigned bits = 0;
#pragma unroll
            for (int i = 0; i < N; i++) {
                bits |= y.at[i] <= 0 ? 0 : 1 << i;
                y.at[i] = y.at[i] <= 0 ? 0 : y.at[i];
            }
            if (p_.args.mask)
                V::store_mask(p_.args.mask, place.at, bits, is_there);
        }
        if (is_there)
            V::store(p_.args.y, place.at, y);
    }

    template <bool FUSED>
    HD_DEVICE void write_backward(const Inputs &in, const float4 (&k)[N], Place place) const {
        const Values g = gradient<FUSED>(in);
        Values dx = V::values(FUSED && is_frozen() ? Raw{} : in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            dx.at[i] = g.at[i] * k[i].y + ((dx.at[i] - k[i].x) * k[i].w + k[i].z);
        V::store(p_.args.dx, place.at, dx);
        if (FUSED && p_.args.daddend)
            V::store(p_.args.daddend, place.at, g);
    }

    // The addend has no place in the ring, and comes by way of L2.
    HD_DEVICE Raw take_addend(Place place, const Lead &lead, int step) const {
        if (WIDE && has(step - LEAD))
            prefetch_to_l2(V::address(p_.args.addend, lead.place.at));
        return has(step) ? *V::address(p_.args.addend, place.at) : Raw{};
    }

    template <bool FUSED> HD_DEVICE void write(const float4 *coefficients, Lead lead) const {
        float4 k[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            k[i] = coefficients[team_.channel_of_column(i)];
        Place place = first_.on(s_, s_.to_last);
        Slot slot = {s_.last_slot_at};
        if (p_.sums)
            lead = {first_.on(s_, s_.to_last_lead), {s_.last_lead_at}};
        const unsigned missing = min(steps_, p_.sums ? max(s_.steps - s_.slots, 0) : s_.steps);
#pragma unroll 1
        for (int step = s_.steps - 1; step >= 0; step -= BATCH) {
            Inputs in[BATCH];
            Place from = place;
#pragma unroll
            for (int i = 0; i < BATCH; i++, from.back(s_), slot.back(s_)) {
                in[i] = take<FUSED>(from, slot, step - i);
                if (FUSED && !BACKWARD && p_.args.addend)
                    in[i].other = take_addend(from, lead, step - i);
            }
            fetch<FUSED>(lead, unsigned(step - LEAD) < missing, true);
            lead.place.back(s_), lead.slot.back(s_);
#pragma unroll
            for (int i = 0; i < BATCH; i++, place.back(s_)) {
                if (!BACKWARD)
                    write_forward<FUSED>(in[i], k, place, has(step - i));
                else if (has(step - i))
                    write_backward<FUSED>(in[i], k, place);
            }
        }
    }

    const hd_batch_norm_parameters &p_;
    const hd_strips &s_;
    const Team<N> team_;
    const int64_t group_;
    const int rank_;
    const Place first_;
    const int steps_; // of this thread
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
