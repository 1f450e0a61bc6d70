// Between the sweeps: from the sums of threads' columns to those of a team's channels, and from the
// channels' coefficients back to the columns.
//
// Here each channel of the group has some neighbouring threads, its *lanes*. The first *leads*, and
// it alone is sure to get the results.
#pragma once

#include "batch_norm/cuda/ring.cuh"
#include "batch_norm/cuda/strip.cuh"
#include "batch_norm/cuda/sums.cuh"

#include <cooperative_groups.h>

template <class Sums> class Channels {
    static_assert(sizeof(Sums) <= HD_STRIP_PARTIAL_BYTES);

  public:
    HD_DEVICE Channels(const hd_strips &s, int rank) : s_(s), rank_(rank) {}

    // From the group's first channel.
    HD_DEVICE int own() const {
        return threadIdx.x >> s_.lane_bits;
    }
    HD_DEVICE bool has_one() const {
        return own() < s_.group_channels;
    }
    HD_DEVICE bool leads() const {
        return lane() == 0 && has_one();
    }

    template <class Strip, int N>
    HD_DEVICE Sums sum_block(const Strip &strip, const Sums (&columns)[N]) const {
        if (s_.group_channels == 1) {
            Sums sums = columns[0];
#pragma unroll
            for (int i = 1; i < N; i++)
                sums.merge(columns[i]);
            return combine(sums, lanes());
        }
        float2 *terms = reinterpret_cast<float2 *>(shared + s_.terms_at);
#pragma unroll
        for (int i = 0; i < N; i++)
            terms[spaced<HD_STRIP_TERM_LINE>(threadIdx.x * N) + i] = columns[i].term();
        __syncthreads();
        const int longer = s_.last_terms - rank_ * s_.terms;
        const auto term = [&](int index) {
            const int row = divide(index, s_.by_plane);
            const int element = own() * s_.plane + index + row * (s_.terms_pitch - s_.plane);
            return Sums::of_term(terms[spaced<HD_STRIP_TERM_LINE>(element + strip.skew(s_, row))],
                                 index < longer ? float(s_.steps) : float(s_.steps - 1));
        };
        return combine(merge(has_one() ? s_.terms : 0, term), lanes());
    }

    // For the whole grid. `partials` are those of the thread's channel, or null if it has none. In
    // a team with squads, the first block of each merges its squad's beforehand.
    HD_DEVICE Sums sum_team(Sums sums, Sums *partials) const {
        constexpr int SQUAD = HD_STRIP_SQUAD_BLOCKS;
        const int blocks = s_.team_blocks,
                  needed_lanes = min(lanes(), 1 << (32 - __clz(blocks - 1)));
#pragma unroll 1
        for (int stride = 1;; stride = SQUAD) {
            if (partials && leads() && (rank_ & stride - 1) == 0)
                partials[rank_] = sums;
            cooperative_groups::this_grid().sync();
            const bool within_squad = s_.has_squads && stride == 1;
            const int first = within_squad ? rank_ : 0;
            const int count = within_squad  ? (rank_ % SQUAD ? 0 : min(blocks - rank_, SQUAD))
                              : stride == 1 ? blocks
                                            : (blocks - 1) / SQUAD + 1;
            const auto partial = [&](int index) { return partials[first + index * stride]; };
            sums = combine(merge(partials ? count : 0, partial), needed_lanes);
            if (!within_squad)
                return sums;
        }
    }

    // Leaders hand these to the whole block.
    HD_DEVICE void share(hd_coefficients k) const {
        if (leads())
            shared_coefficients(own()) = {k.center, k.scale, k.shift, k.slope};
        __syncthreads();
    }

    HD_DEVICE hd_coefficients coefficients(int channel) const {
        const float4 k = shared_coefficients(channel);
        return {k.x, k.y, k.z, k.w};
    }

  private:
    template <int LINE> static HD_DEVICE unsigned spaced(unsigned index) {
        return index + index / LINE;
    }

    HD_DEVICE int lanes() const {
        return 1 << s_.lane_bits;
    }
    HD_DEVICE int lane() const {
        return threadIdx.x & lanes() - 1;
    }

    HD_DEVICE float4 &shared_coefficients(int channel) const {
        return reinterpret_cast<float4 *>(
            shared + s_.ring_bytes)[spaced<HD_STRIP_COEFFICIENT_LINE>(channel)];
    }

    // The lane's share of part(0) to part(count - 1).
    template <class Part> HD_DEVICE Sums merge(int count, Part part) const {
        constexpr int AT_ONCE = 4;
        Sums sums = {};
#pragma unroll 1
        for (int first = lane(); first < count; first += AT_ONCE * lanes()) {
            Sums some[AT_ONCE];
#pragma unroll
            for (int i = 0, index = first; i < AT_ONCE; i++, index += lanes())
                some[i] = part(min(index, count - 1));
#pragma unroll
            for (int i = 0, index = first; i < AT_ONCE; i++, index += lanes())
                if (index < count)
                    sums.merge(some[i]);
        }
        return sums;
    }

    // Those of each channel's first `count` lanes, a power of two.
    HD_DEVICE Sums combine(Sums sums, int count) const {
        __shared__ Sums of_warps[HD_STRIP_THREADS / WARP]; // a barrier lies between any two uses
        static_assert(sizeof of_warps <= HD_STRIP_STATIC_SHARED_BYTES);
        sums.combine({count});
        if (count <= WARP)
            return sums;
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = sums;
        __syncthreads();
        const int warps = count / WARP, first = (threadIdx.x - lane()) / WARP;
        sums = has_one() ? of_warps[first + (lane() & warps - 1)] : Sums{};
        sums.combine({warps});
        return sums;
    }

    const hd_strips &s_;
    const int rank_;
};
