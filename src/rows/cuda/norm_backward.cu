// The backward pass of layer norm and RMS norm. With n for the normalised x, and g = dy * weight:
//
//   dx = (g - mean(g) - n * mean(g * n)) / deviation      RMS norm has no mean(g)
//   dweight = sum of dy * n over the rows                 dbias = sum of dy
//
// The moments of x are found again on the way, so x and dy are each read once.
#include "rows/cuda/norm.cuh"

struct GradientMoments {
    Moments x;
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
    Floats<1> edges[2] = {};

    HD_DEVICE auto &operator[](Piece<Share::LENGTH> piece) {
        return vectors[piece.slot];
    }
    HD_DEVICE auto &operator[](Piece<1> piece) {
        return edges[piece.slot];
    }

    HD_DEVICE void store(const Share &share, float *row) {
        share.for_pieces([&](auto piece) {
            float *to = row + share.column + piece.offset;
            for_values([&](float sum) { *to++ = sum; }, (*this)[piece]);
        });
    }

    // Writes the group's sums. The teams of a block first add theirs up, where the weight was
    // staged.
    template <class Team> HD_DEVICE void publish(const Team &team, const Share &share, int part) {
        const int64_t width = team.p.problem.width;
        float *partial = team.p.partial_sums + (int64_t{team.group} * 2 + part) * width;
        if (team.teams == 1) {
            store(share, partial);
            return;
        }
        float *table = reinterpret_cast<float *>(stage);
        __syncthreads();
        store(share, table + team.index * width);
        __syncthreads();
        for (int column = threadIdx.x; column < width; column += blockDim.x) {
            float sum = 0;
            for (int index = 0; index < team.teams; index++)
                sum += table[index * int(width) + column];
            partial[column] = sum;
        }
    }
};

template <class T, hd_rows_form FORM> HD_DEVICE void norm_backward(const hd_rows_parameters &p) {
    Team<T, GradientMoments, true, true, FORM> team(p);
    using Share = typename decltype(team)::Share;
    const Share columns = team.own_share();
    const Parameter<Share, 0> weight(p, columns);
    ColumnSums<Share> dweight, dbias;

    team.for_rows(columns, [&](const Share &share, int64_t start, auto fetch_next) {
        Held<Share> x, dy, dsum;
        x.load(p, share, p.tensors.source, start);
        dy.load(p, share, p.tensors.dy, start);
        fetch_next(p.tensors.source);
        fetch_next(p.tensors.dy);

        GradientMoments row = {{float(share.elements()), is_centered(p) ? x.sample(share) : 0}};
        const auto add = [&](float x, float dy, float w) {
            row.g += dy * w;
            row.g_times_d += dy * w * row.x.add(x);
        };
        share.for_pieces([&](auto piece) { for_values(add, x[piece], dy[piece], weight[piece]); });
        if (!team.combine(row))
            return;
        if (p.tensors.dsum) {
            dsum.load(p, share, p.tensors.dsum, start);
            fetch_next(p.tensors.dsum);
        }

        const Normalizer normalize(p, row.x);
        const float mean_g = is_centered(p) ? row.g * normalize.inverse_width : 0;
        const float mean_gn =
            (row.g_times_d * normalize.inverse_width - normalize.rest_of_mean * mean_g) *
            normalize.inverse_deviation;
        const auto plus = [](float a, float b) { return a + b; };
        const auto plus_product = [](float a, float b, float c) { return a + b * c; };
        const auto gradient = [&](float n, float dy, float w) {
            return (dy * w - mean_g - n * mean_gn) * normalize.inverse_deviation;
        };
        share.write(p, start, [&](auto piece) {
            const auto n = map_values(normalize, x[piece]);
            dweight[piece] = map_values(plus_product, dweight[piece], dy[piece], n);
            dbias[piece] = map_values(plus, dbias[piece], dy[piece]);
            const auto dx = map_values(gradient, n, dy[piece], weight[piece]);
            return p.tensors.dsum ? map_values(plus, dx, dsum[piece]) : dx;
        });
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

    float sum = 0;
#pragma unroll 8
    for (int group = lane; group < (gradient ? p.groups : 0); group += p.team_threads)
        sum += p.partial_sums[group * 2 * width + index];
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
