// From the sums of threads' columns to the totals of a team's channels.
#pragma once

#include "batch_norm/channel.h"
#include "batch_norm/cuda/strip.cuh"

template <class Number, int COUNT> struct Numbers { Number at[COUNT]; };

// A block's threads have two parts to play. In the sweeps each has N columns. Between them, each
// channel of the group has some neighbouring *lanes*, of which the first leads.
template <int N> class Team {
  public:
    const Seat seat;

    HD_DEVICE Team(const hd_strips &s, char *shared)
        : seat(s), s_(s), coefficients_(reinterpret_cast<float4 *>(shared + s.ring_bytes)),
          terms_(reinterpret_cast<float *>(shared + s.terms_at)) {}

    // Both count from the group's first channel.
    HD_DEVICE int channel_of_column(int i) const {
        return divide(seat.column * N + i, s_.by_plane);
    }
    HD_DEVICE int channel() const {
        return threadIdx.x >> s_.lane_bits;
    }

    HD_DEVICE bool has_channel() const {
        return channel() < s_.group_channels;
    }
    HD_DEVICE bool leads() const {
        return lane() == 0 && has_channel();
    }

    // Of a channel's values, in the team's block `rank`.
    HD_DEVICE double count_of(int rank) const {
        return rank < s_.edge ? s_.counts[0] : rank == s_.edge ? s_.counts[1] : s_.counts[2];
    }

    // Leaders hand these to the threads of their channels.
    HD_DEVICE const float4 *share(float4 value) const {
        if (leads())
            coefficients_[channel()] = value;
        __syncthreads();
        return coefficients_;
    }

    // Gives each lane the sums over its channel's columns, for each of the terms.
    template <class... Terms> HD_DEVICE auto sum_columns(const Terms &...terms) const {
        return sum_lanes(Numbers<float, sizeof...(Terms)>{lane_share(terms)...});
    }

    // Merges the partials of a channel, or nothing if they are null. Forward they are means and
    // squared deviations, which move to the mean of all; backward they are plain sums.
    template <bool BACKWARD> HD_DEVICE hd_totals merge(const float2 *partials) const {
        const float anchor = BACKWARD || !partials ? 0 : __ldcg(partials).x;
        const int blocks = partials ? s_.team_blocks : 0;
        double first = 0, second = 0;
#pragma unroll 1
        for (int rank = lane(); rank < blocks; rank += AT_ONCE * lanes()) {
            float2 some[AT_ONCE];
#pragma unroll
            for (int i = 0, at = rank; i < AT_ONCE; i++, at += lanes())
                some[i] = at < blocks ? __ldcg(partials + at) : float2{anchor, 0};
#pragma unroll
            for (int i = 0, at = rank; i < AT_ONCE; i++, at += lanes()) {
                const double gap = some[i].x - anchor;
                const double weighted = BACKWARD ? gap : gap * count_of(at);
                first += weighted;
                second += BACKWARD ? some[i].y : some[i].y + weighted * gap;
            }
        }
        const auto [firsts, seconds] = sum_lanes(Numbers<double, 2>{first, second}).at;
        const double gap = firsts * s_.inverse_total_count;
        return {s_.total_count, BACKWARD ? firsts : anchor + gap,
                BACKWARD ? seconds : seconds - gap * firsts};
    }

  private:
    static constexpr int AT_ONCE = 4;

    HD_DEVICE int lanes() const {
        return 1 << s_.lane_bits;
    }
    HD_DEVICE int lane() const {
        return threadIdx.x & lanes() - 1;
    }

    // The columns pass through shared memory, whose rows have an odd stride for the banks' sake.
    HD_DEVICE float lane_share(const Floats<N> &terms) const {
        float sum = 0;
        if (s_.group_channels == 1) {
            for_values([&](float term) { sum += term; }, terms);
            return sum;
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N; i++)
            if (seat.row < s_.depth)
                terms_[seat.row * s_.terms_stride + seat.column * N + i] = terms.at[i];
        __syncthreads();
        const float *own = terms_ + channel() * s_.plane;
        const int count = has_channel() ? s_.plane * s_.depth : 0;
#pragma unroll 1
        for (int first = lane(); first < count; first += AT_ONCE * lanes()) {
#pragma unroll
            for (int i = 0, at = first; i < AT_ONCE; i++, at += lanes())
                if (at < count)
                    sum += own[at + divide(at, s_.by_plane) * (s_.terms_stride - s_.plane)];
        }
        return sum;
    }

    template <class Sums> static HD_DEVICE Sums sum_neighbours(Sums sums, int count) {
#pragma unroll 1
        for (int distance = count / 2; distance > 0; distance /= 2)
            for (auto &sum : sums.at)
                sum += __shfl_xor_sync(ALL_LANES, sum, distance);
        return sums;
    }

    template <class Sums> HD_DEVICE Sums sum_lanes(Sums sums) const {
        sums = sum_neighbours(sums, min(lanes(), WARP));
        if (lanes() <= WARP)
            return sums;
        __shared__ Sums of_warps[HD_STRIP_THREADS / WARP]; // a barrier lies between any two uses
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = sums;
        __syncthreads();
        const int warps = lanes() / WARP;
        return sum_neighbours(
            has_channel() ? of_warps[channel() * warps + (threadIdx.x & warps - 1)] : Sums{},
            warps);
    }

    const hd_strips &s_;
    float4 *coefficients_;
    float *terms_;
};
