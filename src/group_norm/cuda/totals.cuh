// Between the sweeps: from each thread's sums to those of channels, of groups, and of the team.
#pragma once

#include "batch_norm/cuda/sums.cuh"
#include "cuda/post.cuh"
#include "group_norm/cuda/tile.cuh"

// For a whole block, which meets at the end. Calls keep(item, sums) with the merged part(item, k)
// for all k of range(item), which is a first and an end.
template <class Sums, class Range, class Part, class Keep>
HD_DEVICE void merge_items(int items, int longest, Range range, Part part, Keep keep) {
    int bits = 0;
    while (bits < 5 && 1 << bits < longest && items << (bits + 1) <= blockDim.x)
        bits++;
    const int lanes = 1 << bits, lane = threadIdx.x & (lanes - 1);
#pragma unroll 1
    for (int first = 0; first < items; first += blockDim.x >> bits) {
        const int item = first + (threadIdx.x >> bits);
        const int2 parts = item < items ? range(item) : int2{0, 0};
        Sums sums = {};
#pragma unroll 1
        for (int k = parts.x + lane; k < parts.y; k += lanes)
            sums.merge(part(item, k));
        sums.combine(Lanes{lanes});
        if (item < items && lane == 0)
            keep(item, sums);
    }
    __syncthreads();
}

#if __CUDA_ARCH__ >= 900
// Shows each block what the others have written to their shared memory. A plain barrier would also
// order all global memory, which takes a microsecond.
HD_DEVICE void meet_in_cluster() {
#if __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;"
                 "barrier.cluster.arrive.relaxed;"
                 "barrier.cluster.wait;" ::
                     : "memory");
#else
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
#endif
}
#endif

template <class Tile, class Sums> class Totals {
    static constexpr int CHANNELS = Tile::CHANNELS;

    // Eight whole sums for each thread would take too much from the ring. A term loses what its
    // mean has beyond a float, which is nothing beside the spacing of 16-bit values.
    static constexpr bool SHRINKS = CHANNELS == 8;
    using Term = std::conditional_t<SHRINKS, float2, Sums>;

  public:
    HD_DEVICE Totals(const Tile &tile, int64_t slice, int rank)
        : tile_(tile), s_(tile.s), slice_(slice), rank_(rank) {}

    // For the whole team. Gives the sums of each of the slice's groups, to which a channel adds
    // weigh(channel, its sums in this tile).
    template <class Weigh>
    HD_DEVICE const Sums *add_up(const Sums (&own)[CHANNELS], Weigh weigh) const {
        sum_channels(own, weigh);
        sum_groups();
        if (s_.team_kind == HD_TEAM_BLOCK)
            return at<Sums>(s_.groups_at);
        sum_team();
        return at<Sums>(s_.totals_at);
    }

    // Before the next slice, or the block's end: its peers may still be reading its sums.
    HD_DEVICE void release() const {
#if __CUDA_ARCH__ >= 900
        if (s_.team_kind == HD_TEAM_CLUSTER)
            __cluster_barrier_wait();
#endif
    }

  private:
    template <class Value> static HD_DEVICE Value *at(int offset) {
        return reinterpret_cast<Value *>(shared + offset);
    }

    // In a row of terms, the columns' first channels come first, which avoids conflicts of banks.
    template <class Weigh>
    HD_DEVICE void sum_channels(const Sums (&own)[CHANNELS], Weigh weigh) const {
        Term *terms = at<Term>(s_.ring_bytes);
        const int columns = tile_.channels / CHANNELS;
#pragma unroll
        for (int i = 0; i < CHANNELS && tile_.has_thread(); i++) {
            Term &term = terms[tile_.lane * s_.terms_pitch + i * columns + tile_.column];
            if constexpr (SHRINKS)
                term = own[i].term();
            else
                term = own[i];
        }
        __syncthreads();
        merge_items<Sums>(
            tile_.channels, s_.depth,
            [&](int) {
                return int2{0, s_.depth};
            },
            [&](int item, int lane) {
                const Term term = terms[lane * s_.terms_pitch + item];
                if constexpr (SHRINKS)
                    return Sums::of_term(term, tile_.places_of(lane));
                else
                    return term;
            },
            [&](int item, Sums sums) {
                const int channel =
                    CHANNELS == 1 ? item : item % columns * CHANNELS + item / columns;
                at<Sums>(s_.channels_at)[channel] = weigh(tile_.first_channel + channel, sums);
            });
    }

    HD_DEVICE Sums *posts_of(int group) const {
        return static_cast<Sums *>(tile_.p.posts) +
               (slice_ * s_.slice_groups + group) * s_.team_blocks;
    }

    HD_DEVICE void sum_groups() const {
        merge_items<Sums>(
            tile_.groups, s_.group_channels,
            [&](int group) {
                const int first =
                    (tile_.first_group + group) * s_.group_channels - tile_.first_channel;
                return int2{max(first, 0), min(first + s_.group_channels, tile_.channels)};
            },
            [&](int, int channel) { return at<Sums>(s_.channels_at)[channel]; },
            [&](int group, Sums sums) {
                if (s_.team_kind == HD_TEAM_GRID)
                    post(posts_of(group) + rank_, sums);
                else
                    at<Sums>(s_.groups_at)[group] = sums;
            });
    }

    template <class Part> HD_DEVICE void merge_blocks(Part part) const {
        merge_items<Sums>(
            tile_.groups, s_.team_blocks,
            [&](int) {
                return int2{0, s_.team_blocks};
            },
            part, [&](int group, Sums sums) { at<Sums>(s_.totals_at)[group] = sums; });
    }

    // Each block merges all parts in the same order, and so comes to the same bits.
    HD_DEVICE void sum_team() const {
        if (s_.team_kind == HD_TEAM_GRID)
            return merge_blocks(
                [&](int group, int rank) { return await_post(posts_of(group) + rank); });
#if __CUDA_ARCH__ >= 900
        meet_in_cluster();
        merge_blocks([&](int group, int rank) {
            return *static_cast<const Sums *>(
                __cluster_map_shared_rank(at<Sums>(s_.groups_at) + group, rank));
        });
        __cluster_barrier_arrive_relaxed();
#endif
    }

    const Tile &tile_;
    const hd_tiles &s_;
    const int64_t slice_;
    const int rank_;
};
