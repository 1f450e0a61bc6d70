// The threads that share a row: which rows they take, and how they combine their summaries.
//
// A Summary is a few floats. Summary::none() stands for no values at all, and combine(p, lanes)
// turns those of neighbouring lanes into their common one.
#pragma once

#include "cuda/cluster.cuh"
#include "cuda/lanes.cuh"
#include "cuda/post.cuh"
#include "rows/cuda/share.cuh"

// Gives a whole warp the combination of up to 32 summaries in memory.
template <class Summary>
HD_DEVICE Summary combine_list(const hd_rows_parameters &p, const Summary *list, int count,
                               int64_t stride = 1) {
    const int lanes = 1 << (32 - __clz(count - 1)), index = afresh(threadIdx.x) & (lanes - 1);
    Summary summary = index < count ? list[index * stride] : Summary::none();
    summary.combine(p, {lanes, true});
    return summary;
}

// A step between publishing and collecting, for rows of more than 32 blocks: each warp combines 32
// summaries into the place of the first.
template <class Summary> HD_DEVICE void merge_summaries(const hd_rows_parameters &p) {
    const int64_t stride = p.summary_stride, span = stride * WARP;
    const int64_t warps_per_row = (p.team_blocks + span - 1) / span;
    const int64_t warp = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / WARP;
    const int64_t row = warp / warps_per_row, first = warp % warps_per_row * span;
    if (row >= p.problem.outer)
        return;
    Summary *list = static_cast<Summary *>(p.summaries) + row * p.team_blocks + first;
    const int count = min((p.team_blocks - first + stride - 1) / stride, int64_t{WARP});
    const Summary merged = combine_list(p, list, count, stride);
    if (threadIdx.x % WARP == 0)
        *list = merged;
}

template <class T, class Summary, bool NORM, bool BACKWARD, hd_rows_form FORM> struct Team {
    static constexpr hd_rows_budget BUDGET = hd_rows_budget_of(NORM, BACKWARD, FORM, sizeof(T));
    static constexpr bool WITHIN_WARP = !(FORM & HD_ROWS_WIDE);
    using Share = ::Share<T, BUDGET.vectors, FORM>;

    struct Board {
        Summary of_warps[2][WARP]; // rounds take turns, so each needs only one barrier
        ClusterExchange<Summary> of_blocks;
    };
    static_assert(sizeof(Board) <= HD_ROWS_STATIC_SHARED_BYTES);
    static_assert(sizeof(Summary) <= HD_ROWS_SUMMARY_BYTES);

    const hd_rows_parameters &p;
    unsigned group = blockIdx.x, rank = 0; // of this block
    int teams = 1, index = 0;              // in this block
    int lane = threadIdx.x;                // in this block's part of the team
    unsigned round = 0;
    int64_t first_row;           // of the block
    unsigned rounds, own_rounds; // of the block, and those in which the team has a row

    HD_DEVICE explicit Team(const hd_rows_parameters &parameters) : p(parameters) {
        if (WITHIN_WARP || p.team_threads <= WARP) {
            const int shift = 31 - __clz(p.team_threads);
            teams = blockDim.x >> shift;
            index = threadIdx.x >> shift;
            lane &= p.team_threads - 1;
        }
        if (exchange() != HD_ROWS_ALONE) {
            group = blockIdx.x / p.team_blocks;
            rank = blockIdx.x % p.team_blocks;
        }
        first_row = int64_t{group} * (Share::TILED ? p.tile_rows : teams);
        if (Share::TILED)
            order_tile();
        own_rounds = p.rounds + (first_row + index < p.longer_teams);
        rounds = p.rounds + (first_row < p.longer_teams);
        if (exchange() == HD_ROWS_CLUSTER && p.has_stints) {
            first_row = p.stints[group].first_row;
            rounds = own_rounds = p.stints[group].rounds;
        }
        if (exchange() == HD_ROWS_CLUSTER && rounds)
            board().of_blocks.open();
    }

    HD_DEVICE hd_rows_exchange exchange() const {
        return WITHIN_WARP ? HD_ROWS_ALONE : p.exchange;
    }

    HD_DEVICE Share own_share() const {
        return Share(
            p, static_cast<const T *>(p.tensors.result) + (first_row + index) * p.problem.width,
            rank, lane);
    }

    // A row that the team has yet to take.
    struct Coming {
        const Share &share;
        bool exists;
        int64_t start;

        HD_DEVICE void prefetch(const void *tensor) const {
            if (exists)
                share.only_if(true).prefetch(tensor, start);
        }
    };

    // Only before for_rows().
    HD_DEVICE Coming first(const Share &share) const {
        return {share, !Share::TILED && own_rounds > 0,
                (first_row + index) * p.problem.width + share.column};
    }

    // Calls work(share, start, next) for each of the team's rows. All teams of a block make as many
    // calls, since their lanes shuffle together; past the last row the share is empty.
    template <class Work> HD_DEVICE void for_rows(const Share &share, Work work) {
        if constexpr (Share::TILED)
            for_rows_of_tiles(share, work);
        else
            for_rows_in_memory(share, work);
    }

    // Turns the thread's summary into the row's. Returns false if this launch only publishes it.
    HD_DEVICE bool combine(Summary &summary) {
        summary.combine(p, {WITHIN_WARP ? p.team_threads : WARP, !WITHIN_WARP});
        if (WITHIN_WARP || p.team_threads <= WARP)
            return true;
        summary =
            combine_warps(summary, p.exchange == HD_ROWS_GRID ? 0 : round % 2, blockDim.x / WARP);
        if (p.exchange == HD_ROWS_ALONE)
            return true;
        if (p.exchange == HD_ROWS_CLUSTER) {
            const Summary *of_blocks = board().of_blocks.trade(summary, round, rank, p.team_blocks);
            summary = combine_list(p, of_blocks, p.team_blocks);
            return true;
        }
        Summary *published =
            static_cast<Summary *>(p.summaries) + (first_row + round * p.groups) * p.team_blocks;
        if (p.exchange == HD_ROWS_GRID) {
            summary = trade_in_grid(summary, published);
            return true;
        }
        if (p.exchange == HD_ROWS_PUBLISH) {
            if (threadIdx.x == 0)
                published[rank] = summary;
            return false;
        }
        const int count = (p.team_blocks - 1) / static_cast<int>(p.summary_stride) + 1;
        summary = combine_list(p, published, count, p.summary_stride);
        return true;
    }

  private:
    // Gives the block the combination of its first warps' summaries.
    HD_DEVICE Summary combine_warps(const Summary &summary, int turn, int warps) const {
        Summary *of_warps = board().of_warps[turn];
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = summary;
        __syncthreads();
        return combine_list(p, of_warps, warps);
    }

    // Each thread waits for one block's summary. The board's first turn has just been used.
    HD_DEVICE Summary trade_in_grid(Summary summary, Summary *places) const {
        if (threadIdx.x == 0)
            post(places + rank, summary);
        const int warps = (p.team_blocks + WARP - 1) / WARP;
        if (threadIdx.x < warps * WARP) {
            summary =
                threadIdx.x < p.team_blocks ? await_post(places + threadIdx.x) : Summary::none();
            summary.combine(p, {WARP, true});
        }
        return combine_warps(summary, 1, warps);
    }

    HD_DEVICE void order_tile() const {
        const Tile<T> tile(p, first_row);
        tile.order(SOURCE);
        if (BACKWARD)
            tile.order(DY);
    }

    template <class Work> HD_DEVICE void for_rows_in_memory(const Share &share, Work work) {
        int64_t start = first(share).start;
        for (; round < rounds; round++, start += p.step) {
            asm volatile("" : "+l"(start)); // as afresh()
            Coming next{share, round + 1 < own_rounds, start + p.step};
            // Resident groups lead none, and an inbox could not take another group's row.
            if (!(NORM && BACKWARD) && round + 1 == rounds && group < p.leading_groups) {
                next.exists = true;
                next.start = start - round * p.step + p.lead;
            }
            work(share.only_if(round < own_rounds), start, next);
        }
    }

    template <class Work> HD_DEVICE void for_rows_of_tiles(Share share, Work work) {
        const int width = p.problem.width, own = index * width + int(share.column);
        T *const in_first_row = pinned(Tile<T>::of(p, SOURCE) + own);
        for (;;) {
            const Tile<T> tile(p, first_row);
            first_row += p.groups * p.tile_rows;
            const bool is_last = first_row >= p.problem.outer;
            if (!is_last) {
                const Tile<T> next(p, first_row);
                next.prefetch(SOURCE);
                if (BACKWARD)
                    next.prefetch(DY);
            }
            await_copies();
            __syncthreads();
            for (int at = 0; at < tile.elements; at += teams * width) {
                share.in_tile = in_first_row + at;
                work(share.only_if(at + index * width < tile.elements), tile.start + at + own,
                     Coming{share, false, 0});
            }
            __syncthreads();
            tile.store();
            if (is_last)
                return;
            __syncthreads();
            order_tile();
        }
    }

    static HD_DEVICE Board &board() {
        __shared__ Board shared;
        return shared;
    }
};

// Defines the kernels <name>_<dtype>_<form> from the template <name><T, FORM>, and <name>_merge.
#define HD_TEAM_KERNEL(name, norm, backward, T, form, FORM)                                        \
    extern "C" __global__ void __maxnreg__(                                                        \
        hd_rows_budget_of(norm, backward, FORM, sizeof(T)).registers)                              \
        name##_##T##_##form(const __grid_constant__ hd_rows_parameters p) {                        \
        name<T, FORM>(p);                                                                          \
    }
#define HD_TEAM_KERNELS_OF_TYPE(...)                                                               \
    HD_TEAM_KERNEL(__VA_ARGS__, narrow, 0)                                                         \
    HD_TEAM_KERNEL(__VA_ARGS__, wide, HD_ROWS_WIDE)                                                \
    HD_TEAM_KERNEL(__VA_ARGS__, narrow_ragged, HD_ROWS_RAGGED)                                     \
    HD_TEAM_KERNEL(__VA_ARGS__, tiled, HD_ROWS_RAGGED | HD_ROWS_TILED)                             \
    HD_TEAM_KERNEL(__VA_ARGS__, wide_ragged, HD_ROWS_WIDE | HD_ROWS_RAGGED)
#define HD_TEAM_KERNELS(name, norm, backward, Summary)                                             \
    HD_TEAM_KERNELS_OF_TYPE(name, norm, backward, float32)                                         \
    HD_TEAM_KERNELS_OF_TYPE(name, norm, backward, float16)                                         \
    HD_TEAM_KERNELS_OF_TYPE(name, norm, backward, bfloat16)                                        \
    extern "C" __global__ void name##_merge(const __grid_constant__ hd_rows_parameters p) {        \
        merge_summaries<Summary>(p);                                                               \
    }
