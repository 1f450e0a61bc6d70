/* The two-dimensional transforms: columns first, into a small array, and then rows. */
#include "conv/winograd.h"

#include "base/memory.h"
#include "conv/kernels/redo.h"
#include "conv/kernels/store.h"
#include "conv/kernels/transforms.h"

/* The kernels take a cache line of channels at a time, so that each line is touched once. */
enum {
    LINE_VECTORS = HD_LINE_FLOATS / LANES,
    LEAD = HD_LINE_FLOATS, /* there are more matrices than the hardware follows streams */
};

/* One row of the weight transform: what it makes of a single 1. */
HD_INLINE void row_factors(int size, int row, vec factors[3]) {
    HD_UNROLL
    for (int p = 0; p < 3; p++) {
        vec unit[3] = {vec_zero(), vec_zero(), vec_zero()}, u[HD_MAX_POINTS];
        unit[p] = vec_splat(1);
        weight_transform(size, unit, u);
        factors[p] = u[row];
    }
}

HD_INLINE void transform_weights(int size, int row, const float *from, int64_t channels,
                                 int64_t width, float *to, int64_t plane) {
    vec factors[3];
    row_factors(size, row, factors);
    for (int64_t channel = 0; channel < channels; channel++, from += 9 * width, to += width) {
        for (int64_t at = 0; at < width; at += LANES) {
            vec g[3], u[HD_MAX_POINTS];
            HD_UNROLL
            for (int64_t q = 0; q < 3; q++) {
                const float *column = from + q * width + at;
                g[q] = vec_fma(factors[0], vec_load(column),
                               vec_fma(factors[1], vec_load(column + 3 * width),
                                       factors[2] * vec_load(column + 6 * width)));
            }
            weight_transform(size, g, u);
            HD_UNROLL
            for (int j = 0; j < size + 2; j++)
                vec_store(to + j * plane + at, u[j]);
        }
    }
}

HD_INLINE bool fold_weights(int size, int row, const float *from, int64_t plane, int64_t channels,
                            int64_t width, float *to) {
    vec factors[3], probe = vec_zero();
    row_factors(size, row, factors);
    for (int64_t channel = 0; channel < channels; channel++, from += width, to += 9 * width) {
        for (int64_t at = 0; at < width; at += LANES) {
            vec u[HD_MAX_POINTS], g[3], total = vec_zero();
            HD_UNROLL
            for (int j = 0; j < size + 2; j++)
                u[j] = vec_load(from + j * plane + at);
            weight_fold(size, u, g);
            HD_UNROLL
            for (int64_t tap = 0; tap < 9; tap++) {
                float *weight = to + tap * width + at;
                const vec sum = vec_fma(factors[tap / 3], g[tap % 3], vec_load(weight));
                vec_store(weight, sum);
                total += sum;
            }
            probe = vec_fma(total, vec_zero(), probe);
        }
    }
    return !vec_any_nan(probe);
}

HD_INLINE bool uses_point(hd_span span, int size, int point) {
    return point == 0 ? span.first == 0 : point <= size || span.end == size;
}

HD_INLINE float *matrix_row(hd_matrices matrices, const hd_tile *tile, int size, int i, int j) {
    return matrices.data + (i * (size + 2) + j) * matrices.plane +
           tile->slots[hd_kind_of(i, size)][hd_kind_of(j, size)] * matrices.row;
}

typedef void transform(int size, const vec *from, vec *to);
typedef vec half_transformed[HD_MAX_POINTS][LINE_VECTORS][HD_MAX_POINTS];

/* The second half of a transform into matrices, for the positions that the tile uses. */
HD_INLINE void transform_rows(transform *function, int size, int vectors, const hd_tile *tile,
                              half_transformed half, hd_matrices matrices) {
    for (int i = tile->row.first; i < hd_end_point(tile->row, size); i++) {
        HD_UNROLL
        for (int j = 0; j < size + 2; j++)
            prefetch_to_l1(matrix_row(matrices, tile, size, i, j) + LEAD);
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            vec t[HD_MAX_POINTS];
            function(size, half[i][v], t);
            HD_UNROLL
            for (int j = 0; j < size + 2; j++)
                if (uses_point(tile->column, size, j))
                    vec_store(matrix_row(matrices, tile, size, i, j) + v * LANES, t[j]);
        }
    }
}

HD_INLINE void transform_input_vectors(int size, int vectors, int64_t lanes, const hd_tile *tile,
                                       const float *const *pixels, int64_t channel,
                                       hd_matrices inputs) {
    const int points = size + 2;
    half_transformed half;
    for (int j = 0; j < points; j++) {
        HD_UNROLL
        for (int i = 0; i < points; i++)
            prefetch_to_l1(pixels[i * points + j] + channel + LEAD);
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            vec d[HD_MAX_POINTS], t[HD_MAX_POINTS];
            HD_UNROLL
            for (int i = 0; i < points; i++)
                d[i] = vec_load_first(pixels[i * points + j] + channel + v * LANES, lanes);
            input_transform(size, d, t);
            HD_UNROLL
            for (int i = 0; i < points; i++)
                half[i][v][j] = t[i];
        }
    }
    inputs.data += channel;
    transform_rows(input_transform, size, vectors, tile, half, inputs);
}

HD_INLINE void transform_input(int size, const hd_tile *shared_tile, const float *const *pixels,
                               int64_t channels, hd_matrices inputs) {
    const hd_tile tile = *shared_tile; /* which the stores cannot alias */
    int64_t channel = 0;
    for (; channel + HD_LINE_FLOATS <= channels; channel += HD_LINE_FLOATS)
        transform_input_vectors(size, LINE_VECTORS, LANES, &tile, pixels, channel, inputs);
    for (; channel < channels; channel += LANES)
        transform_input_vectors(size, 1, hd_min(LANES, channels - channel), &tile, pixels, channel,
                                inputs);
}

HD_INLINE void transform_dy_vectors(int size, int vectors, int64_t lanes, const hd_tile *tile,
                                    const float *const *pixels, int64_t offset, hd_matrices panel) {
    const int64_t points = size + 2;
    half_transformed half;
    vec totals[LINE_VECTORS];
    HD_UNROLL
    for (int v = 0; v < vectors; v++)
        totals[v] = vec_zero();
    for (int j = 0; j < size; j++) {
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            vec y[HD_MAX_TILE], t[HD_MAX_POINTS], total = vec_zero();
            HD_UNROLL
            for (int i = 0; i < size; i++) {
                y[i] = vec_load_first(pixels[i * points + j] + offset + v * LANES, lanes);
                total = i ? total + y[i] : y[i];
            }
            totals[v] += total;
            dy_transform(size, y, t);
            HD_UNROLL
            for (int i = 0; i < points; i++)
                half[i][v][j] = t[i];
        }
    }
    transform_rows(dy_transform, size, vectors, tile, half, panel);
    float *sum = panel.data + points * points * panel.plane + tile->slots[1][1] * panel.row;
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store(sum + v * LANES, totals[v]);
}

HD_INLINE void transform_dy(int size, const hd_tile_block *block, const hd_tile *tile,
                            const float *const *pixels, heddle_range channels) {
    const hd_simd_shape simd = {LANES, REGISTERS};
    const int vectors = HD_TILE_VECTORS(REGISTERS) < LINE_VECTORS ? 1 : LINE_VECTORS;
    for (int64_t done = 0; done < channels.count;) {
        const int64_t channel = channels.first + done, left = channels.count - done;
        const hd_panel panel = hd_panel_at(block->job->conv, simd, block->group,
                                           hd_round_down(channel, hd_panel_width(simd)));
        hd_matrices to = hd_dy_panel(block, &panel);
        to.data += channel - panel.channel;
        if (left >= (int64_t)vectors * LANES) {
            transform_dy_vectors(size, vectors, LANES, tile, pixels, done, to);
            done += (int64_t)vectors * LANES;
        } else {
            transform_dy_vectors(size, 1, hd_min(LANES, left), tile, pixels, done, to);
            done += LANES;
        }
    }
}

HD_INLINE void transform_output_vectors(int size, int vectors, int64_t lanes,
                                        const hd_tile_block *block, const hd_tile *tile,
                                        int64_t channel, int64_t offset, const hd_tile_sink *to) {
    const int points = size + 2;
    const int64_t column = channel - block->first_channel;
    vec half[HD_MAX_TILE][LINE_VECTORS][HD_MAX_POINTS];
    for (int j = 0; j < points; j++) {
        const bool used = uses_point(tile->column, size, j);
        HD_UNROLL
        for (int i = 0; i < points; i++)
            prefetch_to_l1(matrix_row(block->products, tile, size, i, j) + column + LEAD);
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            vec m[HD_MAX_POINTS], y[HD_MAX_TILE];
            HD_UNROLL
            for (int i = 0; i < points; i++)
                m[i] = used && uses_point(tile->row, size, i)
                           ? vec_load(matrix_row(block->products, tile, size, i, j) + column +
                                      v * LANES)
                           : vec_zero();
            output_transform(size, m, y);
            HD_UNROLL
            for (int i = 0; i < size; i++)
                half[i][v][j] = y[i];
        }
    }
    for (int i = tile->row.first; i < tile->row.end; i++) {
        vec values[HD_MAX_TILE * LINE_VECTORS], probe = vec_zero();
        int64_t places[HD_MAX_TILE];
        HD_UNROLL
        for (int v = 0; v < vectors; v++) {
            vec y[HD_MAX_TILE];
            output_transform(size, half[i][v], y);
            HD_UNROLL
            for (int j = 0; j < size; j++)
                values[j * vectors + v] = y[j];
            HD_UNROLL
            for (int j = 0; j < size; j += 2)
                probe += y[j] + y[j + 1];
        }
        HD_UNROLL
        for (int j = 0; j < size; j++)
            places[j] = to->place + i * to->row + j * to->column;
        const tile_shape shape = {size,   vectors, tile->column.first, tile->column.end, lanes,
                                  places, offset};
        if (vec_any_nan(probe * 0.0F))
            redo_row(block, tile, i, channel, shape, to->sink);
        else
            store_tile(values, shape, to->sink);
    }
}

HD_INLINE void transform_output(int size, const hd_tile_block *block, const hd_tile *tile,
                                heddle_range channels, const hd_tile_sink *to) {
    int64_t done = 0;
    for (; done + HD_LINE_FLOATS <= channels.count; done += HD_LINE_FLOATS)
        transform_output_vectors(size, LINE_VECTORS, LANES, block, tile, channels.first + done,
                                 done, to);
    for (; done < channels.count; done += LANES)
        transform_output_vectors(size, 1, hd_min(LANES, channels.count - done), block, tile,
                                 channels.first + done, done, to);
}

#define DEFINE_KERNELS(size)                                                                       \
    static void weights_##size(int row, const float *from, int64_t channels, int64_t width,        \
                               float *to, int64_t plane) {                                         \
        transform_weights(size, row, from, channels, width, to, plane);                            \
    }                                                                                              \
    static void input_##size(const hd_tile *tile, const float *const *pixels, int64_t channels,    \
                             hd_matrices inputs) {                                                 \
        transform_input(size, tile, pixels, channels, inputs);                                     \
    }                                                                                              \
    static void output_##size(const hd_tile_block *block, const hd_tile *tile,                     \
                              heddle_range channels, const hd_tile_sink *to) {                     \
        transform_output(size, block, tile, channels, to);                                         \
    }                                                                                              \
    static void dy_##size(const hd_tile_block *block, const hd_tile *tile,                         \
                          const float *const *pixels, heddle_range channels) {                     \
        transform_dy(size, block, tile, pixels, channels);                                         \
    }                                                                                              \
    static bool fold_##size(int row, const float *from, int64_t plane, int64_t channels,           \
                            int64_t width, float *to) {                                            \
        return fold_weights(size, row, from, plane, channels, width, to);                          \
    }

DEFINE_KERNELS(2)
DEFINE_KERNELS(4)
DEFINE_KERNELS(6)

const hd_winograd_kernel_table HD_KERNEL(hd_winograd) = {{
    {weights_2, input_2, output_2, dy_2, fold_2},
    {weights_4, input_4, output_4, dy_4, fold_4},
    {weights_6, input_6, output_6, dy_6, fold_6},
}};
