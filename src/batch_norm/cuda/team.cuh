// From the sums of threads' columns to the totals of a team's channels.
#pragma once

#include "batch_norm/channel.h"
#include "batch_norm/cuda/strip.cuh"

#include <cooperative_groups.h>

// A block's threads have two parts to play. In the sweeps each has N columns. Between them, each
// channel of the group has some neighbouring *lanes*, of which the first leads.
template <int N> class Team {
  public:
    HD_DEVICE Team(const hd_batch_norm_parameters &p, char *shared)
        : s_(p.strips), coefficients_(reinterpret_cast<float4 *>(shared + s_.coefficients_at)),
          terms_(reinterpret_cast<float *>(shared + s_.terms_at)),
          lanes_(1 << 31 - __clz(blockDim.x / s_.group_channels)) {}

    HD_DEVICE int channel() const {
        return threadIdx.x >> 31 - __clz(lanes_);
    }
    HD_DEVICE bool leads() const {
        return lane() == 0 && channel() < s_.group_channels;
    }

    // Calls visit(i, channel) for each of the thread's columns.
    template <class Visit> HD_DEVICE void for_columns(Visit visit) const {
        const int plane = is_single() ? N : int(s_.plane), first = column() * N;
        int channel = first / plane, place = first % plane;
#pragma unroll
        for (int i = 0; i < N; i++) {
            visit(i, channel);
            channel += ++place == plane;
            place = place == plane ? 0 : place;
        }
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
        const int depth = is_single() ? s_.step_vectors : s_.step_vectors / int(s_.width);
        const int row = is_single() ? threadIdx.x : threadIdx.x / int(s_.width);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N; i++)
            if (row < depth)
                terms_[skewed((column() * N + i) * depth + row)] = terms.at[i];
        __syncthreads();
        const int count = (is_single() ? N : int(s_.plane)) * depth;
        float sum = 0;
        for (int i = lane(); i < count && channel() < s_.group_channels; i += lanes_)
            sum += terms_[skewed(channel() * count + i)];
        return sum_lanes(sum);
    }

    // The values of each channel that block `rank` has.
    HD_DEVICE int64_t count_of(int rank) const {
        const int64_t full = int64_t{s_.steps} * s_.step_vectors;
        const int64_t vectors = min(full, s_.rows * s_.width - rank * full);
        return is_single() ? vectors * N : uint64_t(vectors * N) / s_.group_channels;
    }

    HD_DEVICE void meet() const {
        if (s_.meeting == HD_STRIP_GRID)
            cooperative_groups::this_grid().sync();
#if __CUDA_ARCH__ >= 900
        else
            cooperative_groups::this_cluster().sync();
#endif
    }

    // Merges the partials of a channel, or nothing if they are null. Forward they are means and
    // squared deviations, which move to the first one's mean; backward they are plain sums.
    template <bool BACKWARD> HD_DEVICE hd_totals merge(const float2 *partials) const {
        const double full = count_of(0), last = count_of(s_.team_blocks - 1);
        const float anchor = BACKWARD || !partials ? 0 : __ldcg(partials).x;
        double first = 0, second = 0;
#pragma unroll 4
        for (int rank = lane(); rank < (partials ? s_.team_blocks : 0); rank += lanes_) {
            const float2 partial = __ldcg(partials + rank);
            const double gap = partial.x - anchor, count = rank + 1 < s_.team_blocks ? full : last;
            first += BACKWARD ? gap : count * gap;
            second += BACKWARD ? partial.y : partial.y + count * gap * gap;
        }
        const hd_totals sums = {full * (s_.team_blocks - 1) + last, sum_lanes(first),
                                sum_lanes(second)};
        return BACKWARD ? sums : moments_about(anchor, sums);
    }

    // From sums of d = x - anchor and of d * d, for an anchor near the mean.
    static HD_DEVICE hd_totals moments_about(float anchor, hd_totals sums) {
        const double gap = sums.count > 0 ? sums.first / sums.count : 0;
        const double deviations = sums.second - gap * sums.first;
        return {sums.count, anchor + gap, deviations < 0 ? 0 : deviations};
    }

  private:
    HD_DEVICE bool is_single() const {
        return s_.group_channels == 1;
    }
    HD_DEVICE int column() const {
        return is_single() ? 0 : threadIdx.x % int(s_.width);
    }
    HD_DEVICE int lane() const {
        return threadIdx.x & lanes_ - 1;
    }

    // Spreads the terms of neighbouring columns over the banks.
    static HD_DEVICE int skewed(int index) {
        return index + index / WARP;
    }

    template <class Number> HD_DEVICE Number sum_lanes(Number value) const {
        for (int distance = min(lanes_, WARP) / 2; distance > 0; distance /= 2)
            value += __shfl_xor_sync(ALL_LANES, value, distance);
        if (lanes_ <= WARP)
            return value;
        __shared__ Number of_warps[HD_STRIP_THREADS / WARP];
        __syncthreads();
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = value;
        __syncthreads();
        const int warps = lanes_ / WARP, warp = channel() * warps + (threadIdx.x & warps - 1);
        value = warp < blockDim.x / WARP ? of_warps[warp] : 0;
        for (int distance = warps / 2; distance > 0; distance /= 2)
            value += __shfl_xor_sync(ALL_LANES, value, distance);
        return value;
    }

    const hd_strips &s_;
    float4 *coefficients_;
    float *terms_;
    int lanes_;
};
