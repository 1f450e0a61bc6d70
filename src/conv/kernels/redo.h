/* Redoing a row of a Winograd tile by direct convolution, where its results are not finite. */
#ifndef HD_CONV_KERNELS_REDO_H
#define HD_CONV_KERNELS_REDO_H

#include "conv/kernels/store.h"
#include "conv/winograd.h"

enum {
    REDO_DEPTH = 128 /* channels that are summed from zero */
};

/* One vector of one output by direct convolution. */
static vec convolve_directly(const hd_tile_block *block, int64_t image, int64_t y, int64_t x,
                             int64_t channel) {
    const hd_conv *conv = block->job->conv;
    const int64_t height = conv->rows.source, width = conv->columns.source;
    const int64_t sources = conv->source_channels, all_sources = conv->groups * sources;
    const int64_t pixel_stride = conv->channels_last ? all_sources : 1;
    const int64_t channel_stride = conv->channels_last ? 1 : height * width;
    const float *group = block->job->source + image * all_sources * height * width +
                         block->group * sources * channel_stride;
    const float *taps[9];
    for (int tap = 0; tap < 9; tap++) {
        const int64_t row = y + conv->rows.reach_first + tap / 3;
        const int64_t column = x + conv->columns.reach_first + tap % 3;
        taps[tap] = hd_inside(row, height) && hd_inside(column, width)
                        ? group + (row * width + column) * pixel_stride
                        : NULL;
    }
    const hd_simd_shape simd = {LANES, REGISTERS};
    const hd_panel panel =
        hd_panel_at(conv, simd, block->group, hd_round_down(channel, hd_panel_width(simd)));
    const float *weights =
        block->job->weights + panel.start * sources * 9 + channel - panel.channel;
    vec total = vec_zero();
    for (int64_t first = 0; first < sources; first += REDO_DEPTH) {
        vec rows[3] = {vec_zero(), vec_zero(), vec_zero()};
        for (int64_t c = first; c < hd_min(first + REDO_DEPTH, sources); c++) {
            HD_UNROLL
            for (int tap = 0; tap < 9; tap++)
                rows[tap % 3] =
                    vec_fma(vec_splat(taps[tap] ? taps[tap][c * channel_stride] : 0),
                            vec_load(weights + (c * 9 + tap) * panel.width), rows[tap % 3]);
        }
        total += rows[0] + rows[1] + rows[2];
    }
    return total;
}

/* The transforms spread a NaN or an infinity over the whole tile, and can overflow where direct
 * convolution does not. Neither ever gives a finite result, so a row that has any other is redone.
 */
__attribute__((cold, noinline)) static void redo_row(const hd_tile_block *block,
                                                     const hd_tile *tile, int i, int64_t channel,
                                                     tile_shape shape, const hd_sink *sink) {
    for (int64_t j = shape.first_row; j < shape.end_row; j++) {
        for (int64_t v = 0; v < shape.vectors; v++) {
            vec value = convolve_directly(block, tile->image, tile->row.origin + i,
                                          tile->column.origin + j, channel + v * LANES);
            store_tile(&value,
                       (tile_shape){1, 1, 0, 1, shape.last_lanes, shape.places + j,
                                    shape.offset + v * LANES},
                       sink);
        }
    }
}

#endif
