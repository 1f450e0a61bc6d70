#include "conv/lanewise.h"

#include "base/memory.h"
#include "conv/kernels/store.h"

enum {
    MAX_SLIDING_TAPS = 7
};

/* The constants of one form of the kernel. With `taps` set it is depthwise, and slides a row of so
 * many taps `step` columns at a time. */
typedef struct {
    int group_size, taps, step;
} form;

/* Each source pixel is loaded once and serves every tap that meets it. */
HD_INLINE void slide(vec *sums, form f, const float *const *entries, const float *weights,
                     int64_t channel, int64_t lanes) {
    vec taps[MAX_SLIDING_TAPS];
    HD_UNROLL
    for (int64_t q = 0; q < f.taps; q++)
        taps[q] = vec_load(weights + q * LANES);
    HD_UNROLL
    for (int x = 0; x < (HD_LANEWISE_MAX_TILE - 1) * f.step + f.taps; x++) {
        const vec pixel = vec_load_first(entries[x] + channel, lanes);
        HD_UNROLL
        for (int q = 0; q < f.taps; q++)
            if (x >= q && (x - q) % f.step == 0 && (x - q) / f.step < HD_LANEWISE_MAX_TILE)
                sums[(x - q) / f.step] = vec_fma(pixel, taps[q], sums[(x - q) / f.step]);
    }
}

/* sums[j * pixels + i] is accumulator j of pixel i. */
HD_INLINE void add_tap(vec *sums, form f, int pixels, const float *const *entries, int64_t stride,
                       const float *weights, int64_t channel, int64_t lanes) {
    vec values[HD_LANEWISE_MAX_TILE];
    HD_UNROLL
    for (int i = 0; i < pixels; i++)
        values[i] = vec_load_first(entries[i * stride] + channel, lanes);
    HD_UNROLL
    for (int64_t j = 0; j < f.group_size; j++) {
        const vec weight = vec_load(weights + j * LANES);
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            sums[j * pixels + i] = vec_fma(values[i], weight, sums[j * pixels + i]);
    }
}

/* Each round folds the upper half of the accumulators onto the lower. */
HD_INLINE void bring_home(vec *sums, form f, int pixels) {
    HD_UNROLL
    for (int half = HD_LANEWISE_MAX_GROUP / 2; half >= 1; half /= 2) {
        HD_UNROLL
        for (int i = 0; i < half * pixels; i++)
            if (half < f.group_size)
                sums[i] += vec_swap(sums[half * pixels + i], half);
    }
}

HD_INLINE void convolve_tile(const hd_lanewise_run *run, form f, int pixels, int64_t cell,
                             const int64_t *places, int64_t channel, int64_t lanes) {
    const hd_tap_table *table = &run->table;
    const float *weights = run->weights + channel * run->weight_stride;
    const int64_t tap_floats = (int64_t)f.group_size * LANES;
    vec sums[HD_LANEWISE_MAX_GROUP * HD_LANEWISE_MAX_TILE];
    HD_UNROLL
    for (int i = 0; i < f.group_size * pixels; i++)
        sums[i] = vec_zero();
    for (int64_t p = 0; p < table->row_taps; p++) {
        const float **entries = table->entries + p * table->row_stride + cell * table->cell_stride;
        if (f.taps)
            slide(sums, f, entries, weights, channel, lanes);
        for (int64_t q = 0; !f.taps && q < table->column_taps; q++)
            add_tap(sums, f, pixels, entries + q * table->tap_stride, table->cell_stride,
                    weights + q * tap_floats, channel, lanes);
        weights += table->column_taps * tap_floats;
    }
    bring_home(sums, f, pixels);
    store_tile(sums, (tile_shape){pixels, 1, 0, table->cells - cell, lanes, places, channel},
               run->sink);
}

/* The source pixels that the next row of cells will be the first to read. */
HD_INLINE void prefetch_below(const hd_lanewise_run *run, int pixels, int64_t cell,
                              int64_t channel) {
    const hd_tap_table *table = &run->table;
    if (!table->row_taps || !table->column_taps || channel % HD_LINE_FLOATS)
        return;
    const float **entries = table->entries + (table->row_taps - 1) * table->row_stride;
    for (int64_t x = cell * table->cell_stride; x < (cell + pixels) * table->cell_stride; x++)
        prefetch_to_l2(entries[x] + run->next_row + channel);
}

HD_INLINE void convolve_as(const hd_lanewise_run *run, form f) {
    const int pixels = hd_lanewise_tile(REGISTERS, f.group_size);
    const int64_t end = run->channels.first + run->channels.count;
    for (int64_t cell = 0; cell < run->table.cells; cell += pixels) {
        int64_t places[HD_LANEWISE_MAX_TILE];
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            places[i] = run->place + (cell + i) * run->place_step;
        int64_t channel = run->channels.first;
        for (; channel + LANES <= end; channel += LANES) {
            prefetch_below(run, pixels, cell, channel);
            convolve_tile(run, f, pixels, cell, places, channel, LANES);
        }
        if (channel < end)
            convolve_tile(run, (form){f.group_size, 0, 0}, pixels, cell, places, channel,
                          end - channel);
    }
}

static bool slides(const hd_tap_table *table, int taps, int step) {
    return table->tap_stride == 1 && table->column_taps == taps && table->cell_stride == step;
}

static void convolve(const hd_lanewise_run *run) {
    if (run->group_size == 8 && LANES >= 8)
        convolve_as(run, (form){8, 0, 0});
    else if (run->group_size == 4)
        convolve_as(run, (form){4, 0, 0});
    else if (run->group_size == 2)
        convolve_as(run, (form){2, 0, 0});
    else if (slides(&run->table, 3, 1))
        convolve_as(run, (form){1, 3, 1});
    else if (slides(&run->table, 3, 2))
        convolve_as(run, (form){1, 3, 2});
    else if (slides(&run->table, 5, 1))
        convolve_as(run, (form){1, 5, 1});
    else if (slides(&run->table, 7, 1))
        convolve_as(run, (form){1, 7, 1});
    else
        convolve_as(run, (form){1, 0, 0});
}

const hd_lanewise_kernels HD_KERNEL(hd_lanewise) = {convolve};
