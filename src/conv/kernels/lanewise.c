#include "conv/lanewise.h"

#include "base/memory.h"
#include "conv/kernels/store.h"

enum {
    MAX_SLIDING_TAPS = 7,
};

/* The constants of one form of the kernel. With `taps` set, a row has so many adjacent ones, and
 * moves `step` columns from cell to cell. */
typedef struct {
    int group_size, taps, step;
} form;

/* One row of taps. Each pixel is loaded once and serves every tap that meets it. */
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
        for (int q = 0; q < f.taps; q++) {
            const int start = x - q; /* of the cell whose tap this is */
            if (start >= 0 && start % f.step == 0 && start / f.step < HD_LANEWISE_MAX_TILE)
                vec_accumulate(&sums[start / f.step], pixel, taps[q]);
        }
    }
}

/* sums[j * pixels + i] is accumulator j of pixel i, of the `held` at hand. */
HD_INLINE void add_tap(vec *sums, int held, int pixels, const float *const *entries, int64_t stride,
                       const float *weights, int64_t channel, int64_t lanes) {
    vec values[HD_LANEWISE_MAX_TILE];
    HD_UNROLL
    for (int i = 0; i < pixels; i++)
        values[i] = vec_load_first(entries[i * stride] + channel, lanes);
    HD_UNROLL
    for (int64_t j = 0; j < held; j++) {
        const vec weight = vec_load(weights + j * LANES);
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            vec_accumulate(&sums[j * pixels + i], values[i], weight);
    }
}

/* Accumulator j + half belongs `half` lanes away from where accumulator j does. */
HD_INLINE void fold(vec *sums, int half, int pixels) {
    HD_UNROLL
    for (int i = 0; i < half * pixels; i++)
        sums[i] += vec_swap(sums[half * pixels + i], half);
}

/* Leaves in sums[i] the total of pixel i's accumulators from `first` on that fit the registers. */
HD_INLINE void sum_taps(vec *sums, const hd_lanewise_run *run, form f, int pixels, int64_t first,
                        int64_t cell, int64_t channel, int64_t lanes) {
    const hd_tap_table *table = &run->table;
    const int held = HD_LANEWISE_HELD(REGISTERS, f.group_size);
    const float *weights = run->weights + channel * run->weight_stride + first * LANES;
    const int64_t tap_floats = (int64_t)f.group_size * LANES;
    HD_UNROLL
    for (int i = 0; i < held * pixels; i++)
        sums[i] = vec_zero();
    for (int64_t p = 0; p < table->row_taps; p++) {
        const float **entries = table->entries + p * table->row_stride + cell * table->cell_stride;
        if (f.taps && f.group_size == 1) {
            slide(sums, f, entries, weights, channel, lanes);
        } else if (f.taps) {
            HD_UNROLL
            for (int q = 0; q < f.taps; q++)
                add_tap(sums, held, pixels, entries + q, f.step, weights + q * tap_floats, channel,
                        lanes);
        } else {
            for (int64_t q = 0; q < table->column_taps; q++)
                add_tap(sums, held, pixels, entries + q * table->tap_stride, table->cell_stride,
                        weights + q * tap_floats, channel, lanes);
        }
        weights += (f.taps ? f.taps : table->column_taps) * tap_floats;
    }
    if (held == 8)
        fold(sums, 4, pixels);
    if (held >= 4)
        fold(sums, 2, pixels);
    if (held >= 2)
        fold(sums, 1, pixels);
}

HD_INLINE void convolve_tile(const hd_lanewise_run *run, form f, int pixels, int64_t cell,
                             const int64_t *places, int64_t channel, int64_t lanes) {
    const int held = HD_LANEWISE_HELD(REGISTERS, f.group_size);
    vec sums[REGISTERS];
    volatile vec upper[HD_LANEWISE_MAX_TILE]; /* in memory, as the next half needs every register */
    if (held < f.group_size) {
        sum_taps(sums, run, f, pixels, held, cell, channel, lanes);
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            upper[i] = vec_swap(sums[i], held);
    }
    sum_taps(sums, run, f, pixels, 0, cell, channel, lanes);
    HD_UNROLL
    for (int i = 0; i < pixels; i++)
        if (held < f.group_size)
            sums[i] += upper[i];
    const int64_t left = run->table.cells - cell;
    if (left >= pixels)
        store_tile(sums, (tile_shape){pixels, 1, 0, pixels, lanes, places, channel}, run->sink);
    else
        store_tile(sums, (tile_shape){pixels, 1, 0, left, lanes, places, channel}, run->sink);
}

/* Fetches so many lines, in order. */
HD_INLINE const float *prefetch_lines(const float *from, int64_t lines) {
    for (int64_t line = 0; line < lines; line++, from += HD_LINE_FLOATS)
        prefetch_to_l2(from);
    return from;
}

HD_INLINE void convolve_as(const hd_lanewise_run *run, form f) {
    const int pixels = HD_LANEWISE_TILE(REGISTERS, f.group_size);
    const int64_t end = run->channels.first + run->channels.count;
    const float *source = run->next_source, *destination = run->next_destination;
    const int64_t lines = source ? hd_divide_up((int64_t)pixels * LANES, HD_LINE_FLOATS) : 0;
    for (int64_t cell = 0; cell < run->table.cells; cell += pixels) {
        int64_t places[HD_LANEWISE_MAX_TILE];
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            places[i] = run->place + (cell + i) * run->place_step;
        int64_t channel = run->channels.first;
        for (; channel + LANES <= end; channel += LANES) {
            source = prefetch_lines(source, lines * run->source_per_cell);
            if (!run->sink->stream)
                destination = prefetch_lines(destination, lines);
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

static void convolve(const hd_lanewise_run *shared_run) {
    /* Copies, which the compiler need not read again after every store. */
    const hd_sink sink = *shared_run->sink;
    hd_lanewise_run copy = *shared_run, *run = &copy;
    copy.sink = &sink;
    if (run->group_size == 8 && LANES == 8 && slides(&run->table, 3, 1))
        convolve_as(run, (form){8, 3, 1});
    else if (run->group_size == 8 && LANES >= 8)
        convolve_as(run, (form){8, 0, 0});
    else if (run->group_size == 4)
        convolve_as(run, (form){4, 0, 0});
    else if (run->group_size == 2)
        convolve_as(run, (form){2, 0, 0});
    else if (slides(&run->table, 5, 2))
        convolve_as(run, (form){1, 5, 2});
    else if (slides(&run->table, 5, 1))
        convolve_as(run, (form){1, 5, 1});
    else if (slides(&run->table, 7, 1))
        convolve_as(run, (form){1, 7, 1});
    else
        convolve_as(run, (form){1, 0, 0});
}

const hd_lanewise_kernels HD_KERNEL(hd_lanewise) = {convolve};
