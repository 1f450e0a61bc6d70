// The backward pass of layer norm and RMS norm. With n for the normalised x, and g = dy * weight:
//
//   dx = (g - mean(g) - n * mean(g * n)) / deviation      RMS norm has no mean(g)
//   dweight = sum of dy * n over the rows                 dbias = sum of dy
//
// The moments of x are found again on the way, so x and dy are each read once.
#include "rows/cuda/inbox.cuh"
#include "rows/cuda/norm.cuh"

struct GradientMoments {
    RowMoments x;
    float g, g_times_d;

    static HD_DEVICE GradientMoments none() {
        return {};
    }

    HD_DEVICE void combine(const hd_rows_parameters &p, Lanes lanes) {
        if (is_centered(p)) {
            g_times_d += g * x.agree(lanes);
            lanes.sum(x.count, x.first, x.second, g, g_times_d);
        } else {
            lanes.sum(x.second, g_times_d);
        }
    }
};

// A sum over the rows for each of a thread's columns.
template <class Share> struct ColumnSums {
    Floats<Share::LENGTH> vectors[Share::VECTORS] = {};
    Floats<1> edges[Share::EDGE_SLOTS] = {};

    HD_DEVICE auto &operator[](Piece<Share::LENGTH> piece) {
        return vectors[piece.slot];
    }
    HD_DEVICE auto &operator[](Piece<1> piece) {
        return edges[piece.slot];
    }

    // `to` is the place of the share's first column.
    HD_DEVICE void store(const Share &share, float *to) {
        share.for_pieces([&](auto piece) {
            const auto &sums = (*this)[piece];
            float *next = to + piece.offset;
            if constexpr (Share::RAGGED) {
                for_values([&](float sum) { *next++ = sum; }, sums);
            } else if constexpr (sizeof sums > sizeof(float)) {
#pragma unroll
                for (int i = 0; i < Share::LENGTH / 4; i++)
                    reinterpret_cast<float4 *>(next)[i] = quad_of(sums, i);
            }
        });
    }

    // Writes the block's part of the group's sums. They go through a table in the stage, with a row
    // for each team, so that a warp writes whole sectors.
    template <class Team> HD_DEVICE void publish(const Team &team, const Share &share, int part) {
        const hd_rows_parameters &p = team.p;
        const int64_t first = team.rank > 0 ? share.block_column(p) : 0;
        const int64_t end = team.rank + 1 < p.team_blocks
                                ? share.block_column(p) + blockDim.x * p.vectors * Share::LENGTH
                                : p.problem.width;
        const int columns = end - first;
        float *table = reinterpret_cast<float *>(stage);
        __syncthreads();
        store(share, table + team.index * columns + int(share.column - first));
        __syncthreads();

        float *partial = p.partial_sums + (int64_t{team.group} * 2 + part) * p.problem.width;
        for (int column = threadIdx.x; column < columns; column += blockDim.x) {
            float sum = table[column];
            for (int index = 1; index < team.teams; index++)
                sum += table[index * columns + column];
            partial[first + column] = sum;
        }
    }
};

template <class T, hd_rows_form FORM> HD_DEVICE void norm_backward(const hd_rows_parameters &p) {
    Team<T, GradientMoments, true, true, FORM> team(p);
    using Share = typename decltype(team)::Share;
    const Share columns = team.own_share();
    Inbox<Share> inbox(p);
    inbox.order(p, team.first(columns));
    const Parameter<Share, WEIGHT> staged_weight(p, columns, HD_ROWS_STAGED_AS_FLOATS);
    const auto x = [&](auto piece) { return inbox.read(SOURCE, piece); };
    const auto dy = [&](auto piece) { return inbox.read(DY, piece); };
    const auto weight = [&](auto piece) {
        return staged_weight.read(piece, HD_ROWS_STAGED_AS_FLOATS);
    };
    ColumnSums<Share> dweight, dbias;

    team.for_rows(columns, [&](const Share &share, int64_t start, auto next) {
        inbox.turn(p, share);
        inbox.order_early(p, next);

        GradientMoments row = {{{float(share.elements()), is_centered(p) ? share.sample(x) : 0}}};
        const auto add = [&](float x, float dy, float w) {
            row.g += dy * w;
            row.g_times_d += dy * w * row.x.add(x);
        };
        share.for_pieces([&](auto piece) { for_values(add, x(piece), dy(piece), weight(piece)); });
        const bool combined = team.combine(row);
        inbox.order_late(p, next);
        if (!combined)
            return;
        if (p.tensors.dsum)
            next.prefetch(p.tensors.dsum);

        const Normalizer normalize(p, row.x);
        const float mean_g = is_centered(p) ? row.g * normalize.inverse_width : 0;
        const float mean_gn =
            (row.g_times_d * normalize.inverse_width - normalize.rest_of_mean * mean_g) *
            normalize.inverse_deviation;
        const auto plus = [](float a, float b) { return a + b; };
        const auto plus_product = [](float a, float b, float c) { return a + b * c; };
        const auto gradient = [&](float n, float dy, float w) {
            return fmaf(n, -mean_gn, fmaf(dy, w, -mean_g)) * normalize.inverse_deviation;
        };
        constexpr int AT_ONCE = Share::RAGGED ? 2 : 4; // more of dsum would not fit beside the sums
#pragma unroll
        for (int first = 0; first < Share::VECTORS; first += AT_ONCE) {
            const Share part = share.slice(first, AT_ONCE);
            Held<Share> dsum;
            if (p.tensors.dsum)
                dsum.load(p, part, p.tensors.dsum, start);
            part.write(p, start, [&](auto piece) {
                const auto n = map_values(normalize, x(piece)), dy_values = dy(piece);
                dweight[piece] = map_values(plus_product, dweight[piece], dy_values, n);
                dbias[piece] = map_values(plus, dbias[piece], dy_values);
                const auto dx = map_values(gradient, n, dy_values, weight(piece));
                return p.tensors.dsum ? map_values(plus, dx, dsum[piece]) : dx;
            });
        }
    });
    if (p.tensors.dweight && p.exchange != HD_ROWS_PUBLISH)
        dweight.publish(team, columns, 0);
    if (p.tensors.dbias && p.exchange != HD_ROWS_PUBLISH)
        dbias.publish(team, columns, 1);
}

HD_TEAM_KERNELS(norm_backward, true, true, GradientMoments)

// Adds up the groups' partial sums in a fixed order, with team_threads threads for each.
extern "C" __global__ void norm_parameter_gradients(const __grid_constant__ hd_rows_parameters p) {
    __shared__ float sums[HD_ROWS_HELPER_THREADS];
    const int64_t width = p.problem.width;
    const int columns = HD_ROWS_HELPER_THREADS / p.team_threads, lane = threadIdx.x / columns;
    const int64_t index = int64_t{blockIdx.x} * columns + threadIdx.x % columns;
    void *gradient = index < width       ? p.tensors.dweight
                     : index < 2 * width ? p.tensors.dbias
                                         : nullptr;

    constexpr int AT_ONCE = 16; // loads, none of which waits for another
    const int groups = gradient ? p.groups : 0;
    const int64_t step = p.team_threads * 2 * width;
    const float *from = p.partial_sums + lane * 2 * width + index;
    float sum = 0;
    for (int group = lane; group < groups; group += AT_ONCE * p.team_threads) {
        Floats<AT_ONCE> parts;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, from += step)
            parts.at[i] = group + i * p.team_threads < groups ? *from : 0;
        for_values([&](float part) { sum += part; }, parts);
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (lane > 0 || !gradient)
        return;
    for (int other = 1; other < p.team_threads; other++)
        sum += sums[other * columns + threadIdx.x];

    const int64_t column = index < width ? index : index - width;
    if (p.problem.float32_parameters)
        static_cast<float *>(gradient)[column] = sum;
    else if (p.problem.dtype == HEDDLE_FLOAT16)
        static_cast<float16 *>(gradient)[column] = float16(sum);
    else
        static_cast<bfloat16 *>(gradient)[column] = bfloat16(sum);
}
