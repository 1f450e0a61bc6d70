// From the sums of threads' columns to the totals of a team's channels.
#pragma once

#include "batch_norm/channel.h"
#include "batch_norm/cuda/strip.cuh"

// A block's threads have two parts to play. In the sweeps each has N columns. Between them, each
// channel of the group has some neighbouring *lanes*, of which the first leads.
template <int N> class Team {
  public:
    const Seat seat;

    HD_DEVICE Team(const hd_strips &s, char *shared)
        : seat(s), s_(s), coefficients_(reinterpret_cast<float4 *>(shared + s.coefficients_at)),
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

    // Leaders hand these to the threads of their channels.
    HD_DEVICE const float4 *share(float4 value) const {
        if (leads())
            coefficients_[channel()] = value;
        __syncthreads();
        return coefficients_;
    }

    // Gives each lane the sum over its channel's columns. The terms of a channel are neighbours.
    HD_DEVICE float sum_columns(const Floats<N> &terms) const {
        float sum = 0;
        if (s_.group_channels == 1) {
            for_values([&](float term) { sum += term; }, terms);
        } else {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < N; i++)
                if (seat.row < s_.depth)
                    terms_[skewed((seat.column * N + i) * s_.depth + seat.row)] = terms.at[i];
            __syncthreads();
            const int count = has_channel() ? s_.plane * s_.depth : 0;
#pragma unroll 4
            for (int i = lane(); i < count; i += lanes())
                sum += terms_[skewed(channel() * count + i)];
        }
        return sum_lanes(sum);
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
                const double weighted =
                    BACKWARD ? gap : gap * (at + 1 < blocks ? s_.count : s_.last_count);
                first += weighted;
                second += BACKWARD ? some[i].y : some[i].y + weighted * gap;
            }
        }
        first = sum_lanes(first);
        second = sum_lanes(second);
        const double gap = first * s_.inverse_total_count;
        return {s_.total_count, BACKWARD ? first : anchor + gap,
                BACKWARD ? second : second - gap * first};
    }

  private:
    static constexpr int AT_ONCE = 5;

    HD_DEVICE int lanes() const {
        return 1 << s_.lane_bits;
    }
    HD_DEVICE int lane() const {
        return threadIdx.x & lanes() - 1;
    }

    // Spreads the terms of neighbouring columns over the banks.
    static HD_DEVICE unsigned skewed(unsigned index) {
        return index + index / WARP;
    }

    template <class Number> static HD_DEVICE Number sum_neighbours(Number value, int count) {
#pragma unroll 1
        for (int distance = count / 2; distance > 0; distance /= 2)
            value += __shfl_xor_sync(ALL_LANES, value, distance);
        return value;
    }

    template <class Number> HD_DEVICE Number sum_lanes(Number value) const {
        value = sum_neighbours(value, min(lanes(), WARP));
        if (lanes() <= WARP)
            return value;
        __shared__ Number of_warps[HD_STRIP_THREADS / WARP];
        __syncthreads();
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = value;
        __syncthreads();
        const int warps = lanes() / WARP;
        return sum_neighbours(
            has_channel() ? of_warps[channel() * warps + (threadIdx.x & warps - 1)] : 0, warps);
    }

    const hd_strips &s_;
    float4 *coefficients_;
    float *terms_;
};
