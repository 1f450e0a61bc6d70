// Every pass of batch norm, in one launch: see parameters.h.
#pragma once

#include "batch_norm/cuda/channels.cuh"
#include "batch_norm/cuda/curves.cuh"

// After other kernels, a jump within this one may wait for memory. So the usual way is kept
// straight.
HD_DEVICE bool rarely(bool condition) {
    return __builtin_expect(condition, false);
}

// A block's part in its team's work. CURVED is for post-ops, which never meet a mask or an addend.
template <class Piece, bool BACKWARD, bool CURVED> class Block {
    using T = typename Piece::T;
    using Raw = typename Piece::Raw;
    using Values = typename Piece::Values;
    using Strip = ::Strip<Piece>;
    using Cursor = typename Strip::Cursor;
    using Sums = std::conditional_t<BACKWARD, BackwardSums, ForwardSums>;
    static constexpr bool WIDE = Piece::WIDE, RAGGED = Piece::RAGGED;
    static constexpr int N = Piece::LENGTH;

    // The ring keeps loads in flight for wide vectors. Single elements need a batch of steps.
    static constexpr int LEAD = HD_STRIP_LOADS / (1 + BACKWARD), BATCH = WIDE ? 1 : LEAD;

    // Forward, a column's anchor is its first value, and after so many steps its mean.
    static constexpr int ANCHORED_STEPS = 32;

    struct Position {
        Cursor cursor;
        Slot slot;

        HD_DEVICE void forward(const hd_strips &s) {
            cursor.forward(s), slot.forward(s);
        }
        HD_DEVICE void back(const hd_strips &s) {
            cursor.back(s), slot.back(s);
        }
    };

    struct Inputs {
        Piece piece;
        Raw x, other; // dy, or the addend
        unsigned mask;
    };

  public:
    HD_DEVICE Block(const hd_batch_norm_parameters &p, int team, int rank)
        : p_(p), s_(p.strips), rank_(rank), channels_(s_, rank), strip_(s_, team, rank) {}

    // The first loads stand before the loop, and so before all that the compiler takes out of it.
    HD_DEVICE void run() {
        start();
        for (int left = s_.groups - s_.teams;; left -= s_.teams) {
            finish();
            if (left <= 0)
                return;
            if (!p_.sums || !p_.writes)
                __syncthreads();
            strip_ = Strip(s_, strip_.group + s_.teams, rank_);
            start();
        }
    }

  private:
    // Loads arrive in order, so the small ones that the first sweep needs go first.
    HD_DEVICE void start() {
        if constexpr (BACKWARD && CURVED)
            read_affine();
        if (p_.sums && strip_.has(0)) {
#pragma unroll
            for (int i = 0; i < N && BACKWARD; i++)
                means_.at[i] = p_.args.mean[column_channel(i)];
            if (RAGGED && !BACKWARD && s_.group_channels == 1)
                spare_anchor_ = static_cast<const T *>(p_.args.x)[strip_.nearest_element(s_)];
        }
        const int ahead = WIDE ? min(s_.steps, LEAD) : 0;
        lead_ = p_.sums ? first() : last();
#pragma unroll 1
        for (int step = 0; step < ahead && p_.sums; step++, lead_.forward(s_))
            fetch<true>(strip_.has(step), stays_in_ring(step));
#pragma unroll 1
        for (int step = 0; step < ahead && !p_.sums; step++, lead_.back(s_))
            fetch<true>(strip_.has(s_.steps - 1 - step), true);
#pragma unroll
        for (int step = 1; step < LEAD && WIDE; step++)
            if (step >= ahead)
                end_step();
    }

    HD_DEVICE void finish() {
        const int index = channel_index(channels_.own());
        const bool exists = channels_.has_one() && index < p_.problem.channels;
        const bool leads = exists && channels_.leads();
        hd_channel channel = {&p_.problem, &p_.args, index, rank_ == 0};
        if (leads)
            specialize(channel, [&] { hd_read_channel(&channel, BACKWARD); });

        Sums sums = {};
        if (p_.sums) {
            Sums columns[N] = {};
            if (BACKWARD && !CURVED && (!WIDE || rarely(p_.args.mask)))
                sum<true>(columns);
            else
                sum<false>(columns);
            sums = channels_.sum_block(strip_, columns);
            Sums *partials = static_cast<Sums *>(p_.partials) + int64_t{index} * s_.team_blocks;
            if (s_.team_blocks > 1)
                sums = channels_.sum_team(sums, exists ? partials : nullptr);
        }
        const hd_totals totals = sums.totals(s_.channel_values);
        hd_coefficients k = {};
        if (leads)
            specialize(channel, [&] {
                k = BACKWARD ? hd_finish_backward(channel, totals)
                             : hd_finish_forward(channel, totals);
            });
        if (!p_.writes)
            return;
        channels_.share(k);
        if (!CURVED &&
            (!WIDE || rarely(p_.problem.relu || p_.args.addend || p_.args.daddend || is_frozen())))
            write<true>();
        else
            write<false>();
    }

    // Has `work` on a channel compiled twice: for training with float32 parameters, and for all
    // else.
    template <class Work> HD_DEVICE void specialize(hd_channel &channel, Work work) const {
        heddle_batch_norm_problem usual = p_.problem;
        usual.pass = BACKWARD ? HEDDLE_BATCH_NORM_BACKWARD : HEDDLE_BATCH_NORM_TRAINING;
        usual.float32_parameters = true;
        if (!WIDE || rarely(p_.problem.pass != usual.pass || !p_.problem.float32_parameters))
            return work();
        channel.problem = &usual;
        work();
        channel.problem = &p_.problem;
    }

    HD_DEVICE int channel_index(int in_group) const {
        return strip_.group * s_.group_channels + in_group;
    }

    HD_DEVICE int column_channel(int i) const {
        return min(channel_index(strip_.channel(s_, i)), int(p_.problem.channels) - 1);
    }

    HD_DEVICE void read_affine() {
        const auto parameter = [&](const void *values, int channel, float absent) {
            return !values                         ? absent
                   : p_.problem.float32_parameters ? static_cast<const float *>(values)[channel]
                                                   : float(static_cast<const T *>(values)[channel]);
        };
#pragma unroll
        for (int i = 0; i < N; i++) {
            const int channel = column_channel(i);
            scales_.at[i] = p_.args.invstd[channel] * parameter(p_.args.weight, channel, 1);
            biases_.at[i] = parameter(p_.args.bias, channel, 0);
        }
    }

    HD_DEVICE AnyCurve curve() const {
        return {p_.problem.post_ops, int(p_.problem.post_op_count)};
    }

    HD_DEVICE bool is_frozen() const {
        return BACKWARD && p_.problem.pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN;
    }

    // ---- Inputs ----
    //
    // From here on, code that is not FUSED knows that there is no mask or addend, and
    // unless it is CURVED, no frozen pass.

    HD_DEVICE Position first() const {
        return {strip_.first, {ring_, 0}};
    }
    HD_DEVICE Position last() const {
        return {strip_.first.on(s_, s_.to_last), {ring_, s_.last_slot_at}};
    }

    HD_DEVICE bool stays_in_ring(int step) const {
        return step >= s_.steps - s_.slots;
    }

    // Starts the lead's step on its way. Ragged vectors come whole, as far as the tensor goes.
    template <bool FUSED> HD_DEVICE void fetch(bool wanted, bool last_use) const {
        if constexpr (WIDE) {
            const Piece piece = {lead_.cursor.place / Strip::VECTOR_PLACES};
            const int left = RAGGED ? Strip::elements_from(s_, lead_.cursor) : N;
            if (wanted && left < N) {
                lead_.slot.template fill_partly<T>(0, piece.in(p_.args.x), left);
                if (BACKWARD)
                    lead_.slot.template fill_partly<T>(1, piece.in(p_.args.dy), left);
            } else if (wanted) {
                lead_.slot.fill(0, piece.in(p_.args.x), last_use);
                if (BACKWARD)
                    lead_.slot.fill(1, piece.in(p_.args.dy), last_use);
                if (FUSED && BACKWARD && p_.args.mask)
                    prefetch_to_l2(piece.in_mask(p_.args.mask));
            }
            end_step();
        }
    }

    template <bool FUSED> HD_DEVICE Inputs take(Position at, int step) const {
        Inputs in = {strip_.piece(s_, at.cursor, step)};
        if constexpr (WIDE) {
            await_steps<LEAD - 1>();
            in.x = *at.slot.vector(0);
            if (BACKWARD)
                in.other = *at.slot.vector(1);
        } else {
            in.x = in.piece.load(p_.args.x);
            if (BACKWARD)
                in.other = in.piece.load(p_.args.dy);
        }
        if (FUSED && BACKWARD && p_.args.mask)
            in.mask = in.piece.load_mask(p_.args.mask);
        return in;
    }

    // Each column's value was scaled by scale(i), once its mean(i) was taken off.
    template <bool FUSED, class Mean, class Scale>
    HD_DEVICE Values gradient(const Inputs &in, Mean mean, Scale scale) const {
        Values g = Piece::values(in.other);
        if constexpr (BACKWARD && CURVED) {
            Values v = Piece::values(in.x);
#pragma unroll
            for (int i = 0; i < N; i++)
                v.at[i] = fmaf(v.at[i] - mean(i), scale(i), biases_.at[i]);
            return curve().back(v, g);
        }
        if (FUSED && p_.args.mask) {
#pragma unroll
            for (int i = 0; i < N; i++)
                g.at[i] = in.mask >> i & 1 ? g.at[i] : 0;
        }
        return g;
    }

    // ---- The first sweep ----

    HD_DEVICE void anchor(ForwardSums (&columns)[N]) const {
        const Inputs in = take<false>(first(), 0);
        const Values x = Piece::values(in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            columns[i].anchor = in.piece.has(i) ? x.at[i] : float(spare_anchor_);
    }

    template <bool FUSED> HD_DEVICE void add(const Inputs &in, Sums (&columns)[N]) const {
        const Values x = Piece::values(in.x);
        const Values g = gradient<FUSED>(
            in, [&](int i) { return means_.at[i]; }, [&](int i) { return scales_.at[i]; });
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (!in.piece.has(i))
                continue;
            if constexpr (BACKWARD) {
                columns[i].merge({g.at[i], g.at[i] * (x.at[i] - means_.at[i])});
            } else {
                columns[i].add(x.at[i]);
                if (RAGGED)
                    columns[i].count++;
            }
        }
    }

    template <bool FUSED> HD_DEVICE void sum(Sums (&columns)[N]) {
        if constexpr (!BACKWARD)
            if (strip_.has(0))
                anchor(columns);
        Position at = first();
#pragma unroll 1
        for (int step = 0; step < strip_.steps;) {
            const int end = BACKWARD ? strip_.steps : min(step + ANCHORED_STEPS, strip_.steps);
#pragma unroll 1
            for (; step < end; step += BATCH) {
                Inputs in[BATCH];
#pragma unroll
                for (int i = 0; i < BATCH; i++, at.forward(s_))
                    in[i] = take<FUSED>(at, step + i);
                fetch<FUSED>(strip_.has(step + LEAD), stays_in_ring(step + LEAD));
                lead_.forward(s_);
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    if (i == 0 || in[i].piece.exists)
                        add<FUSED>(in[i], columns);
            }
            if constexpr (!BACKWARD) {
#pragma unroll
                for (Sums &column : columns) {
                    column.count = RAGGED ? column.count : end;
                    column.center();
                }
            }
        }
    }

    // ---- The second sweep ----

    template <bool FUSED>
    HD_DEVICE void write_forward(const Inputs &in, const hd_coefficients (&k)[N]) const {
        Values y = Piece::values(in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            y.at[i] = (y.at[i] - k[i].center) * k[i].scale + k[i].shift;
        if constexpr (CURVED)
            y = curve().forward(y);
        if (FUSED && p_.args.addend)
            y = map_values([](float a, float b) { return a + b; }, y, Piece::values(in.other));
        if (FUSED && p_.problem.relu) {
            unsigned bits = 0;
#pragma unroll
            for (int i = 0; i < N; i++) {
                bits |= y.at[i] <= 0 ? 0 : 1 << i;
                y.at[i] = y.at[i] <= 0 ? 0 : y.at[i];
            }
            if (p_.args.mask)
                in.piece.store_mask(p_.args.mask, bits);
        }
        in.piece.store(p_.args.y, y);
    }

    template <bool FUSED>
    HD_DEVICE void write_backward(const Inputs &in, const hd_coefficients (&k)[N]) const {
        const Values g = gradient<FUSED>(
            in, [&](int i) { return k[i].center; }, [&](int i) { return k[i].scale; });
        Values dx = Piece::values((FUSED || CURVED) && is_frozen() ? Raw{} : in.x);
#pragma unroll
        for (int i = 0; i < N; i++)
            dx.at[i] = g.at[i] * k[i].scale + ((dx.at[i] - k[i].center) * k[i].slope + k[i].shift);
        in.piece.store(p_.args.dx, dx);
        if (FUSED && p_.args.daddend)
            in.piece.store(p_.args.daddend, g);
    }

    // The addend has no place in the ring, and comes by way of L2.
    HD_DEVICE Raw take_addend(const Piece &piece, int step) const {
        const Piece coming = strip_.piece(s_, lead_.cursor, step - LEAD);
        if (WIDE && coming.exists)
            prefetch_to_l2(coming.in(p_.args.addend));
        return piece.load(p_.args.addend);
    }

    template <bool FUSED> HD_DEVICE void write() {
        hd_coefficients k[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            k[i] = channels_.coefficients(strip_.channel(s_, i));
        Position at = last();
        if (p_.sums)
            lead_ = {strip_.first.on(s_, s_.to_last_lead), {ring_, s_.last_lead_at}};
        const unsigned missing =
            min(strip_.steps, p_.sums ? max(s_.steps - s_.slots, 0) : s_.steps);
#pragma unroll 1
        for (int step = s_.steps - 1; step >= 0; step -= BATCH) {
            Inputs in[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, at.back(s_)) {
                in[i] = take<FUSED>(at, step - i);
                if (FUSED && !BACKWARD && p_.args.addend)
                    in[i].other = take_addend(in[i].piece, step - i);
            }
            fetch<FUSED>(unsigned(step - LEAD) < missing, true);
            lead_.back(s_);
#pragma unroll
            for (const Inputs &inputs : in)
                BACKWARD ? write_backward<FUSED>(inputs, k) : write_forward<FUSED>(inputs, k);
        }
    }

    const hd_batch_norm_parameters &p_;
    const hd_strips &s_;
    const int rank_;
    const Channels<Sums> channels_;
    const unsigned ring_ = Slot::find_own();

    // Of the present group.
    Strip strip_;
    Position lead_;                    // the step that is loaded next
    Values means_ = {};                // of the columns, backward
    Values scales_ = {}, biases_ = {}; // likewise, for a curve
    T spare_anchor_ = {}; // for columns that begin outside the ragged run of a lone channel
};

#define HD_BATCH_NORM_KERNEL(pass, BACKWARD, CURVED, T, form, FORM)                                \
    extern "C" __global__ void __maxnreg__(FORM == HD_STRIP_SINGLE ? HD_STRIP_SINGLE_REGISTERS     \
                                                                   : HD_STRIP_REGISTERS)           \
        batch_norm_##pass##_##T##_##form(const __grid_constant__ hd_batch_norm_parameters p) {     \
        const int team = divide(blockIdx.x, p.strips.by_team_blocks);                              \
        Block<Piece<T, FORM>, BACKWARD, CURVED>(p, team, blockIdx.x - team * p.strips.team_blocks) \
            .run();                                                                                \
    }
#define HD_BATCH_NORM_KERNELS_OF_TYPE(...)                                                         \
    HD_BATCH_NORM_KERNEL(__VA_ARGS__, whole, HD_STRIP_WHOLE)                                       \
    HD_BATCH_NORM_KERNEL(__VA_ARGS__, ragged, HD_STRIP_RAGGED)                                     \
    HD_BATCH_NORM_KERNEL(__VA_ARGS__, single, HD_STRIP_SINGLE)
#define HD_BATCH_NORM_KERNELS(...)                                                                 \
    HD_BATCH_NORM_KERNELS_OF_TYPE(__VA_ARGS__, float32)                                            \
    HD_BATCH_NORM_KERNELS_OF_TYPE(__VA_ARGS__, float16)                                            \
    HD_BATCH_NORM_KERNELS_OF_TYPE(__VA_ARGS__, bfloat16)
