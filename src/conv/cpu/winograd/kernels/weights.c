/* The weight transform and its transpose, a row of positions at a time. */
#include "conv/cpu/winograd/kernels/transforms.h"

/* What a transform with so many results makes of a single 1 at each of its `inputs`. */
HD_INLINE void transform_units(hd_transform t, transform_function *function, int inputs,
                               int results, float *to, int64_t stride) {
#pragma GCC unroll 1
    for (int index = 0; index < inputs; index++, to += stride) {
        vec unit[HD_MAX_POINTS], result[HD_MAX_POINTS];
        HD_UNROLL
        for (int i = 0; i < inputs; i++)
            unit[i] = vec_splat(i == index ? 1.0F : 0.0F);
        function(t, unit, result);
        HD_UNROLL
        for (int i = 0; i < results; i++)
            to[i] = result[i][0];
    }
}

HD_INLINE void transform_unit_weights(hd_transform t, float *matrix) {
    transform_units(t, weight_transform, t.taps, t.points, matrix, HD_MAX_POINTS);
}

static void list_weight_matrix(hd_transform t, float *matrix) {
    WITH_CONSTANT(t, transform_unit_weights, matrix);
}

HD_INLINE void list_data_matrices(hd_transform t, hd_transform_matrices *matrices) {
    transform_units(t, input_transform, t.points, t.points, (float *)matrices->input,
                    HD_MAX_POINTS);
    transform_units(t, output_transform, t.points, t.outputs, (float *)matrices->output,
                    HD_MAX_OUTPUTS);
}

static void list_matrices(hd_transform t, hd_transform_matrices *matrices) {
    list_weight_matrix(t, (float *)matrices->weight);
    WITH_CONSTANT(t, list_data_matrices, matrices);
}

/* What the row of positions takes of each row of taps. */
static void find_factors(const hd_weight_row *row, vec factors[HD_MAX_TAPS]) {
    float matrix[HD_MAX_TAPS * HD_MAX_POINTS];
    list_weight_matrix(row->tiling.rows, matrix);
    for (int p = 0; p < HD_MAX_TAPS; p++)
        factors[p] =
            vec_splat(p < row->tiling.rows.taps ? matrix[p * HD_MAX_POINTS + row->row] : 0);
}

HD_INLINE void transform_row(hd_transform across, int64_t tap_rows, hd_weight_row row,
                             const vec *restrict factors, const float *from, float *to) {
    const int64_t width = row.width, tap_row = across.taps * width;
    for (int64_t channel = 0; channel < row.channels; channel++) {
        for (int64_t at = 0; at < width; at += LANES) {
            vec g[HD_MAX_TAPS], u[HD_MAX_POINTS];
            const float *taps = from + (tap_rows - 1) * tap_row + at;
            HD_UNROLL
            for (int64_t q = 0; q < across.taps; q++)
                g[q] = factors[tap_rows - 1] * vec_load(taps + q * width);
            for (int64_t p = tap_rows - 2; p >= 0; p--) {
                taps -= tap_row;
                HD_UNROLL
                for (int64_t q = 0; q < across.taps; q++)
                    g[q] = vec_fma(factors[p], vec_load(taps + q * width), g[q]);
            }
            weight_transform(across, g, u);
            HD_UNROLL
            for (int j = 0; j < across.points; j++)
                vec_store(to + j * row.plane + at, u[j]);
        }
        from += row.channel;
        to += width;
    }
}

static void transform_weights(const hd_weight_row *row, const float *plain, float *transformed) {
    const hd_tiling tiling = row->tiling;
    vec factors[HD_MAX_TAPS];
    find_factors(row, factors);
    if (tiling.rows.taps == 3 && tiling.columns.taps == 3)
        WITH_CONSTANT_POINTS(tiling.columns, transform_row, 3, *row, factors, plain, transformed);
    else
        WITH_CONSTANT(tiling.columns, transform_row, tiling.rows.taps, *row, factors, plain,
                      transformed);
}

HD_INLINE void fold_row(hd_transform across, hd_weight_row row, const vec *restrict factors,
                        const float *from, float *to) {
    const int64_t width = row.width, tap_row = across.taps * width, tap_rows = row.tiling.rows.taps;
    for (int64_t channel = 0; channel < row.channels; channel++) {
        for (int64_t at = 0; at < width; at += LANES) {
            vec u[HD_MAX_POINTS], g[HD_MAX_TAPS];
            HD_UNROLL
            for (int j = 0; j < across.points; j++)
                u[j] = vec_load(from + j * row.plane + at);
            weight_fold(across, u, g);
#pragma GCC unroll 1
            for (int64_t p = 0; p < tap_rows; p++) {
                HD_UNROLL
                for (int64_t q = 0; q < across.taps; q++) {
                    float *weight = to + p * tap_row + q * width + at;
                    vec_store(weight, vec_fma(factors[p], g[q], vec_load(weight)));
                }
            }
        }
        from += width;
        to += row.channel;
    }
}

static void fold_weights(const hd_weight_row *row, const float *transformed, float *plain) {
    vec factors[HD_MAX_TAPS];
    find_factors(row, factors);
    WITH_CONSTANT(row->tiling.columns, fold_row, *row, factors, transformed, plain);
}

/* ---- Products with weights that are made in registers ---- */

enum {
    REGISTER_TILES = HD_REGISTER_TILES(REGISTERS),
    FETCHES_PER_STEP = 2,
};

/* A few tiles, with copies of their inputs at constant offsets. Where a tile is not in a position's
 * matrix, it has zeros, and its sums are dropped. */
typedef struct {
    _Alignas(HD_LINE_BYTES) float inputs[HD_REGISTER_POINTS][REGISTER_TILES][HD_MAX_WINOGRAD_DEPTH];
    vec factors[HD_MAX_TAPS];
    int64_t first;
    uintptr_t ahead; /* an integer, as it may overshoot */
    int64_t stride;
} tile_group;

HD_INLINE bool has_tile(const hd_register_product *p, int point, int64_t tile) {
    return tile < p->tiles[hd_kind_of(point, TRANSFORM(HD_REGISTER_POINTS, 3))];
}

static void copy_inputs(const hd_register_product *p, tile_group *group) {
    for (int j = 0; j < HD_REGISTER_POINTS; j++) {
        for (int64_t r = 0, tile = group->first; r < REGISTER_TILES; r++, tile++) {
            const int64_t start = j * p->inputs.plane + tile * p->inputs.row;
            for (int64_t k = 0; k < p->row.channels; k += LANES)
                vec_store(group->inputs[j][r] + k,
                          has_tile(p, j, tile) ? vec_load_first(p->inputs.data + start + k,
                                                                hd_min(LANES, p->row.channels - k))
                                               : vec_zero());
        }
    }
}

/* So many of the group's tiles, and the vector of channels from `at` on. */
HD_INLINE void multiply_group(const hd_register_product *p, tile_group *group, int tiles,
                              int64_t at) {
    const int64_t width = p->row.width;
    const float *weights = p->plain + at;
    vec sums[HD_REGISTER_POINTS][REGISTER_TILES] = {0};
    uintptr_t ahead = group->ahead;
    for (int64_t k = 0; k < p->row.channels; k++, weights += p->row.channel) {
        HD_UNROLL
        for (int i = 0; i < FETCHES_PER_STEP; i++, ahead += (uintptr_t)group->stride)
            prefetch_to_l2((const void *)ahead); /* NOLINT(performance-no-int-to-ptr) */
        vec g[3], u[HD_REGISTER_POINTS];
        HD_UNROLL
        for (int64_t q = 0; q < 3; q++)
            g[q] = vec_fma(group->factors[0], vec_load(weights + q * width),
                           vec_fma(group->factors[1], vec_load(weights + (3 + q) * width),
                                   group->factors[2] * vec_load(weights + (6 + q) * width)));
        weight_transform(TRANSFORM(HD_REGISTER_POINTS, 3), g, u);
        HD_UNROLL
        for (int j = 0; j < HD_REGISTER_POINTS; j++) {
            HD_UNROLL
            for (int r = 0; r < tiles; r++)
                sums[j][r] = vec_fma(vec_splat(group->inputs[j][r][k]), u[j], sums[j][r]);
        }
    }
    group->ahead = ahead;
    HD_UNROLL
    for (int j = 0; j < HD_REGISTER_POINTS; j++) {
        HD_UNROLL
        for (int r = 0; r < tiles; r++) {
            if (!has_tile(p, j, group->first + r))
                continue;
            float *to = p->products.data + j * p->products.plane +
                        (group->first + r) * p->products.row + at;
            vec_store(to, p->accumulate ? sums[j][r] + vec_load(to) : sums[j][r]);
        }
    }
}

static void multiply_in_registers(const hd_register_product *product) {
    const int64_t all = product->tiles[1], width = product->row.width;
    const int64_t steps = hd_divide_up(all, REGISTER_TILES) * width / LANES * product->row.channels;
    tile_group group;
    group.ahead = (uintptr_t)product->later.start;
    group.stride =
        hd_min(hd_divide_up(product->later.bytes, FETCHES_PER_STEP * steps), HD_LINE_BYTES);
    find_factors(&product->row, group.factors);
    for (group.first = 0; group.first < all; group.first += REGISTER_TILES) {
        copy_inputs(product, &group);
        for (int64_t at = 0; at < width; at += LANES) {
            if (all - group.first > REGISTER_TILES / 2)
                multiply_group(product, &group, REGISTER_TILES, at);
            else
                multiply_group(product, &group, REGISTER_TILES / 2, at);
        }
    }
}

const hd_weight_kernels HD_KERNEL(hd_winograd_weights) = {list_matrices, transform_weights,
                                                          fold_weights, multiply_in_registers};
