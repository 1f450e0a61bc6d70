/* Bringing the operands of the weight gradient into the form that its products read. */
#include "conv/cpu/gradient/gradient.h"

#include "matmul/kernels/copy.h"

/* One row of taps, for `count` cells whose first tap is at column `x`. */
static void gather_row(const hd_axis *axis, const hd_pixels *source, const float *row, int64_t x,
                       int64_t count, int64_t channels, float *to, int64_t stride) {
    const int64_t width = row ? axis->source : 0, taps = axis->kernel;
    const int64_t step = axis->step, spacing = axis->spacing, pixel = source->view.column;
    const bool adjacent = taps == 1 || (spacing == 1 && pixel == channels);
    const int64_t whole = adjacent ? hd_max(0, width - taps + 1) : 0;
    /* Well inside the row, the last vector may take in the next pixels rather than be masked. */
    const int64_t padded = hd_round_up(taps * channels, LANES);
    const int64_t roomy = hd_max(0, whole - hd_divide_up(padded - taps * channels, channels));
    for (int64_t i = 0; i < count; i++, x += step, to += stride) {
        if (hd_inside(x, roomy)) {
            const float *from = row + x * pixel;
#pragma GCC unroll 1
            for (int64_t at = 0; at < padded; at += LANES)
                vec_store(to + at, vec_load(from + at));
            continue;
        }
        if (hd_inside(x, whole)) {
            copy_values(row + x * pixel, taps * channels, to);
            continue;
        }
        for (int64_t q = 0, at = x; q < taps; q++, at += spacing)
            copy_values(hd_inside(at, width) ? row + at * pixel : source->zeros, channels,
                        to + q * channels);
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
            gather_row(columns, source, hd_source_row(conv, source, &phase, image, i, p),
                       j * columns->step + columns->reach_first, count, channels,
                       to + done * stride + p * columns->kernel * channels, stride);
        done += count;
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

const hd_gradient_kernels HD_KERNEL(hd_gradient) = {gather_taps, add_rows};
