#include "conv/cpu/lanewise/lanewise.h"

#include "conv/cpu/lanewise/kernels/ahead.h"
#include "epilogue/kernels/short_chain.h"
#include "matmul/blocking.h"

enum {
    MAX_SLIDING_TAPS = 7,
};

/* The constants of one form of the kernel. With `taps` set, a row has adjacent ones and moves
 * `step` columns from cell to cell. It has just so many, or if it is depthwise, goes so many at a
 * time. */
typedef struct {
    int group_size, taps, step;
    int pixels; /* of a tile, if it is not the usual number */
} form;

/* One row of taps. Each pixel is loaded once and serves every tap that meets it. */
HD_INLINE void slide(vec *sums, form f, int pixels, const float *const *entries,
                     const float *weights, int64_t channel, int64_t lanes) {
    vec taps[MAX_SLIDING_TAPS];
    HD_UNROLL
    for (int64_t q = 0; q < f.taps; q++)
        taps[q] = vec_load(weights + q * LANES);
    HD_UNROLL
    for (int x = 0; x < (pixels - 1) * f.step + f.taps; x++) {
        const vec pixel = vec_load_first(entries[x] + channel, lanes);
        HD_UNROLL
        for (int q = 0; q < f.taps; q++) {
            const int start = x - q; /* of the cell whose tap this is */
            if (start >= 0 && start % f.step == 0 && start / f.step < pixels)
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

HD_INLINE void slide_row(vec *sums, form f, int pixels, int64_t taps, const float *const *entries,
                         const float *weights, int64_t channel, int64_t lanes) {
    int64_t q = 0;
    for (; q + f.taps <= taps; q += f.taps)
        slide(sums, f, pixels, entries + q, weights + q * LANES, channel, lanes);
#pragma GCC unroll 1
    for (; q < taps; q++)
        add_tap(sums, 1, pixels, entries + q, f.step, weights + q * LANES, channel, lanes);
}

/* Accumulator j + half belongs `half` lanes away from where accumulator j does. */
HD_INLINE void fold(vec *sums, int half, int pixels) {
    HD_UNROLL
    for (int i = 0; i < half * pixels; i++)
        sums[i] += vec_swap(sums[half * pixels + i], half);
}

/* What so many taps add where they meet only padding: zero, or NaN if a weight is not finite. */
HD_INLINE vec_bits padding_products(const float *weights, int64_t taps) {
    vec_bits any = {0};
    for (int64_t tap = 0; tap < taps; tap++)
        any |= (vec_bits)(vec_load(weights + tap * LANES) * 0);
    return any;
}

HD_INLINE void add_padding_rows(vec *sums, int pixels, const hd_lanewise_run *run,
                                const float *weights, int64_t taps) {
    const float *below = weights + (run->table.row_taps - run->rows_below) * taps * LANES;
    const vec products = (vec)(padding_products(weights, run->rows_above * taps) |
                               padding_products(below, run->rows_below * taps));
    HD_UNROLL
    for (int i = 0; i < pixels; i++)
        sums[i] += products;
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
    const int64_t taps = f.taps && f.group_size > 1 ? f.taps : table->column_taps;
    const float *const all_weights = weights;
    weights += run->rows_above * taps * tap_floats;
    for (int64_t p = run->rows_above; p < table->row_taps - run->rows_below; p++) {
        const float **entries = table->entries + p * table->row_stride + cell * table->cell_stride;
        if (f.taps && f.group_size == 1) {
            slide_row(sums, f, pixels, taps, entries, weights, channel, lanes);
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
        weights += taps * tap_floats;
    }
    if (f.group_size == 1 && (run->rows_above || run->rows_below))
        add_padding_rows(sums, pixels, run, all_weights, taps);
    if (held == 8)
        fold(sums, 4, pixels);
    if (held >= 4)
        fold(sums, 2, pixels);
    if (held >= 2)
        fold(sums, 1, pixels);
}

/* For post-ops that are no short chain, and for the sums of huge kernels. Neither is usual. */
__attribute__((noinline)) static void store_spilled(vec sums[HD_LANEWISE_MAX_TILE], int64_t pixels,
                                                    int64_t place, int64_t place_step,
                                                    heddle_range channels, hd_sink sink) {
    int64_t places[HD_LANEWISE_MAX_TILE];
    for (int i = 0; i < HD_LANEWISE_MAX_TILE; i++)
        places[i] = place + i * place_step;
    store_tile(
        sums,
        (tile_shape){HD_LANEWISE_MAX_TILE, 1, 0, pixels, channels.count, places, channels.first},
        &sink);
}

HD_INLINE void convolve_tile(const hd_lanewise_run *run, form f, int pixels, int64_t cell,
                             const int64_t *places, int64_t channel, int64_t lanes,
                             const short_chain *chain) {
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
    const int64_t left = hd_min(run->table.cells - cell, pixels);
    if (chain->whole) {
        store_tile_by_chain(sums, (tile_shape){pixels, 1, 0, left, lanes, places, channel},
                            run->sink, chain);
        return;
    }
    vec spilled[HD_LANEWISE_MAX_TILE];
    HD_UNROLL
    for (int i = 0; i < HD_LANEWISE_MAX_TILE; i++)
        spilled[i] = i < pixels ? sums[i] : vec_zero();
    store_spilled(spilled, left, places[0], run->place_step, (heddle_range){channel, lanes},
                  *run->sink);
}

HD_INLINE void convolve_as(const hd_lanewise_run *run, form f) {
    const int pixels = f.pixels ? f.pixels : HD_LANEWISE_TILE(REGISTERS, f.group_size);
    const int64_t end = run->channels.first + run->channels.count;
    const short_chain chain = short_chain_of(run->sink);
    for (int64_t cell = 0; cell < run->table.cells; cell += pixels) {
        int64_t places[HD_LANEWISE_MAX_TILE];
        HD_UNROLL
        for (int i = 0; i < pixels; i++)
            places[i] = run->place + (cell + i) * run->place_step;
        int64_t channel = run->channels.first;
        for (; channel + LANES <= end; channel += LANES) {
            fetch_ahead(run->next, pixels, run->source_per_cell, run->sink->stream);
            convolve_tile(run, f, pixels, cell, places, channel, LANES, &chain);
        }
        /* Only AVX-512 loads a part of a vector as quickly as the whole. */
        const bool same_form = f.group_size == 1 && LANES == 16;
        if (channel < end)
            convolve_tile(run, same_form ? f : (form){.group_size = f.group_size}, pixels, cell,
                          places, channel, end - channel, &chain);
    }
}

static bool slides(const hd_tap_table *table, int taps, int step) {
    return table->tap_stride == 1 && table->column_taps >= taps && table->cell_stride == step;
}

HD_INLINE void convolve_sliding(const hd_lanewise_run *run, int taps) {
    if (hd_sliding_tile(run->table.cells, 1) == 7)
        convolve_as(run, (form){1, taps, 1, 7});
    else
        convolve_as(run, (form){1, taps, 1, 8});
}

__attribute__((noinline)) static void convolve_at_once(const hd_lanewise_run *shared_run) {
    /* Copies, which the compiler need not read again after every store. */
    const hd_sink sink = *shared_run->sink;
    hd_lanewise_run copy = *shared_run, *run = &copy;
    copy.sink = &sink;
    const hd_tap_table *table = &run->table;
    if (run->group_size == 8 && LANES == 8 && slides(table, 3, 1) && table->column_taps == 3)
        convolve_as(run, (form){8, 3, 1, 0});
    else if (run->group_size == 8 && LANES >= 8)
        convolve_as(run, (form){.group_size = 8});
    else if (run->group_size == 4)
        convolve_as(run, (form){.group_size = 4});
    else if (run->group_size == 2)
        convolve_as(run, (form){.group_size = 2});
    else if (slides(table, 5, 2))
        convolve_as(run, (form){1, 5, 2, 7});
    else if (slides(table, 4, 2))
        convolve_as(run, (form){1, 4, 2, 7});
    else if (slides(table, 7, 1) && table->column_taps % 7 <= table->column_taps % 5)
        convolve_sliding(run, 7);
    else if (slides(table, 5, 1))
        convolve_sliding(run, 5);
    else
        convolve_as(run, (form){.group_size = 1});
}

/* Adds a rectangle of the taps to `totals`, for a few cells and one vector of channels. It is whole
 * rows of taps, or a part of one. */
static void add_piece(const hd_lanewise_run *run, heddle_range rows, heddle_range columns,
                      vec totals[HD_LANEWISE_MAX_TILE]) {
    const hd_tap_table *table = &run->table;
    vec sums[HD_LANEWISE_MAX_TILE] = {0};
    const hd_sink sink = {.data = (float *)sums};
    hd_lanewise_run piece = *run;
    piece.table.entries += rows.first * table->row_stride + columns.first * table->tap_stride;
    piece.table.row_taps = rows.count;
    piece.table.column_taps = columns.count;
    piece.weights += (rows.first * table->column_taps + columns.first) * run->group_size * LANES;
    piece.sink = &sink;
    piece.place = -run->channels.first;
    piece.place_step = LANES;
    convolve_at_once(&piece);
    for (int i = 0; i < HD_LANEWISE_MAX_TILE; i++)
        totals[i] += sums[i];
}

static void convolve_tile_in_pieces(const hd_lanewise_run *run) {
    const int64_t rows = run->table.row_taps, columns = run->table.column_taps;
    const int64_t together = hd_max(HD_MOST_STEPS / columns, 1);
    vec totals[HD_LANEWISE_MAX_TILE] = {0};
    for (int64_t p = 0; p < rows; p += together)
        for (int64_t q = 0; q < columns; q += HD_MOST_STEPS)
            add_piece(run, (heddle_range){p, hd_min(together, rows - p)},
                      (heddle_range){q, hd_min(HD_MOST_STEPS, columns - q)}, totals);
    store_spilled(totals, run->table.cells, run->place, run->place_step, run->channels, *run->sink);
}

/* Kernels with more taps than one register may sum go a tile at a time. */
static void convolve(const hd_lanewise_run *run) {
    if (run->table.row_taps * run->table.column_taps <= HD_MOST_STEPS) {
        convolve_at_once(run);
        return;
    }
    const int64_t pixels = HD_LANEWISE_TILE(REGISTERS, run->group_size);
    const int64_t end = run->channels.first + run->channels.count;
    hd_lanewise_run tile = *run;
    tile.next = NULL;
    for (int64_t cell = 0; cell < run->table.cells; cell += pixels) {
        tile.table.entries = run->table.entries + cell * run->table.cell_stride;
        tile.table.cells = hd_min(pixels, run->table.cells - cell);
        tile.place = run->place + cell * run->place_step;
        for (int64_t channel = run->channels.first; channel < end; channel += LANES) {
            tile.channels = (heddle_range){channel, hd_min(LANES, end - channel)};
            convolve_tile_in_pieces(&tile);
        }
    }
}

const hd_lanewise_kernels HD_KERNEL(hd_lanewise) = {convolve};
