/* Bringing the operands of the weight gradient into the form that its products read. */
#include "conv/gradient.h"

#include "simd/simd.h"

enum {
    PANEL_WIDTH = HD_TILE_VECTORS(REGISTERS) * LANES
};

/* Stores whole vectors, the last one padded with zeros. */
HD_INLINE void copy_values(const float *from, int64_t count, float *to) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(to + at, vec_load(from + at));
    if (at < count)
        vec_store(to + at, vec_load_first(from + at, count - at));
}

/* One row of taps, for `count` cells whose first tap is at column `x`. */
static void gather_row(const hd_axis *axis, hd_pixels source, int64_t start, int64_t x,
                       int64_t count, int64_t channels, float *to, int64_t stride) {
    const int64_t width = start < 0 ? 0 : axis->source, taps = axis->kernel;
    const int64_t step = axis->step, spacing = axis->spacing;
    const bool adjacent = taps == 1 || (spacing == 1 && source.stride == channels);
    const int64_t whole = adjacent ? hd_max(0, width - taps + 1) : 0;
    /* Well inside the row, the last vector may take in the next pixels rather than be masked. */
    const int64_t padded = hd_round_up(taps * channels, LANES);
    const int64_t roomy = hd_max(0, whole - hd_divide_up(padded - taps * channels, channels));
    for (int64_t i = 0; i < count; i++, x += step, to += stride) {
        if (hd_inside(x, roomy)) {
            const float *from = hd_pixel_at(&source, start + x);
#pragma GCC unroll 1
            for (int64_t at = 0; at < padded; at += LANES)
                vec_store(to + at, vec_load(from + at));
            continue;
        }
        if (hd_inside(x, whole)) {
            copy_values(hd_pixel_at(&source, start + x), taps * channels, to);
            continue;
        }
        for (int64_t q = 0, at = x; q < taps; q++, at += spacing)
            copy_values(hd_inside(at, width) ? hd_pixel_at(&source, start + at) : source.zeros,
                        channels, to + q * channels);
    }
}

static void gather_taps(const hd_conv *conv, const hd_pixels *source, heddle_range cells,
                        int64_t channels, float *to, int64_t stride) {
    const hd_axis *columns = &conv->columns;
    const hd_phase phase = hd_axis_phase(&conv->rows, 0);
    int64_t row = cells.first / columns->cells, j = cells.first % columns->cells;
    for (int64_t done = 0; done < cells.count; row++, j = 0) {
        const int64_t count = hd_min(cells.count - done, columns->cells - j);
        const int64_t image = row / conv->rows.cells, i = row % conv->rows.cells;
        for (int64_t p = 0; p < phase.taps; p++)
            gather_row(columns, *source, hd_row_start(conv, &phase, image, i, p),
                       j * columns->step + columns->reach_first, count, channels,
                       to + done * stride + p * columns->kernel * channels, stride);
        done += count;
    }
}

static void copy_to_panels(const float *from, int64_t stride, int64_t rows, int64_t channels,
                           float *panels) {
    const int64_t whole = hd_round_down(channels, PANEL_WIDTH);
    const int64_t last_width = hd_round_up(channels - whole, LANES);
    for (int64_t row = 0; row < rows; row++, from += stride) {
        for (int64_t first = 0; first < whole; first += PANEL_WIDTH)
            copy_values(from + first, PANEL_WIDTH, panels + first * rows + row * PANEL_WIDTH);
        copy_values(from + whole, channels - whole, panels + whole * rows + row * last_width);
    }
}

static void add_rows(const float *from, int64_t stride, int64_t rows, int64_t channels,
                     double *sums) {
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        const int64_t lanes = hd_min(LANES, channels - channel);
        vec even = vec_zero(), odd = vec_zero();
        for (int64_t row = 0; row < rows; row += 2) {
            even += vec_load_first(from + row * stride + channel, lanes);
            if (row + 1 < rows)
                odd += vec_load_first(from + (row + 1) * stride + channel, lanes);
        }
        const vec total = even + odd;
        for (int64_t lane = 0; lane < lanes; lane++)
            sums[channel + lane] += total[lane];
    }
}

const hd_gradient_kernels HD_KERNEL(hd_gradient) = {gather_taps, copy_to_panels, add_rows};
