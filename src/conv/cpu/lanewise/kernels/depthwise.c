/* The 3x3 depthwise kernels. They walk along a row with one vector of channels and all nine taps in
 * registers. Each source pixel is loaded once, and serves the two or three cells that are open.
 * Some layers go by whole cache lines instead: see hd_goes_by_lines(). */
#include "conv/cpu/lanewise/lanewise.h"

#include "conv/cpu/lanewise/kernels/ahead.h"
#include "epilogue/kernels/short_chain.h"

enum {
    TAPS = 3,
    ALL_TAPS = TAPS * TAPS,
    MAX_ROWS = HD_WALK_ROWS(REGISTERS, 1),
    LINE_VECTORS = HD_LINE_FLOATS / LANES,
    WALK = 28, /* cells; the lines that they touch stay in L1 for the next vector of channels */
};

typedef struct {
    int step; /* source pixels from cell to cell */
    int rows; /* of cells */
} form;

/* The numbers of the sink's short chain, which stay in memory as the registers are taken. */
typedef struct {
    volatile vec scale, low, high;
    volatile bool sums, has_low, has_high;
} chain_vectors;

/* One source column, which is tap `q` of the oldest open cell. */
HD_INLINE void add_column(vec sums[TAPS][MAX_ROWS], form f, int q, const vec *weights,
                          const float *const *entries, int64_t down, int64_t channel,
                          int64_t lanes) {
    HD_UNROLL
    for (int y = 0; y < (f.rows - 1) * f.step + TAPS; y++) {
        const vec pixel = vec_load_first(entries[y * down] + channel, lanes);
        HD_UNROLL
        for (int row = 0; row < f.rows; row++) {
            const int p = y - row * f.step;
            HD_UNROLL
            for (int cell = 0; cell * f.step <= q; cell++)
                if (p >= 0 && p < TAPS)
                    vec_accumulate(&sums[cell][row], pixel, weights[p * TAPS + q - cell * f.step]);
        }
    }
}

HD_INLINE void store_column(vec *sums, tile_shape shape, const hd_sink *sink,
                            const chain_vectors *chain) {
    if (chain->sums)
        apply_sum(sums, shape, sink->addend, chain->scale);
    if (chain->has_low) {
        HD_UNROLL
        for (int row = 0; row < shape.rows; row++)
            sums[row] = vec_at_least(sums[row], chain->low);
    }
    if (chain->has_high) {
        HD_UNROLL
        for (int row = 0; row < shape.rows; row++)
            sums[row] = vec_at_most(sums[row], chain->high);
    }
    write_tile(sums, shape, sink);
}

HD_INLINE void walk(const hd_lanewise_run *run, form f, heddle_range cells, int64_t channel,
                    int64_t lanes, const chain_vectors *chain) {
    const int open = (TAPS - 1) / f.step + 1;
    const int64_t down = run->table.row_stride;
    const float *const *entries = run->table.entries + cells.first * f.step;
    const hd_sink sink = *run->sink;
    /* In memory too. */
    const volatile vec bias = sink.bias ? vec_load_first(sink.bias + channel, lanes) : vec_zero();
    vec weights[ALL_TAPS], sums[TAPS][MAX_ROWS];
    HD_UNROLL
    for (int64_t tap = 0; tap < ALL_TAPS; tap++)
        weights[tap] = vec_load(run->weights + channel * run->weight_stride + tap * LANES);
    HD_UNROLL
    for (int i = 0; i < f.rows * (open - 1); i++)
        sums[i / f.rows][i % f.rows] = bias;
    HD_UNROLL
    for (int q = 0; q < TAPS - f.step; q++)
        add_column(sums, f, q, weights, entries++, down, channel, lanes);

    int64_t places[MAX_ROWS];
    HD_UNROLL
    for (int row = 0; row < f.rows; row++)
        places[row] = run->place + row * run->row_place;
    tile_shape shape = {
        f.rows, 1, 0, f.rows, lanes, places, cells.first * run->place_step + channel};
    for (int64_t left = cells.count; left > 0; left--, shape.offset += run->place_step) {
        fetch_ahead(run->next, f.rows, (int64_t)f.step * f.step, sink.stream);
        HD_UNROLL
        for (int row = 0; row < f.rows; row++)
            sums[open - 1][row] = bias;
        HD_UNROLL
        for (int q = TAPS - f.step; q < TAPS; q++)
            add_column(sums, f, q, weights, entries++, down, channel, lanes);
        store_column(sums[0], shape, &sink, chain);
        HD_UNROLL
        for (int i = 0; i < f.rows * (open - 1); i++)
            sums[i / f.rows][i % f.rows] = sums[i / f.rows + 1][i % f.rows];
    }
}

HD_INLINE void convolve_as(const hd_lanewise_run *run, int step, int rows) {
    const short_chain chain = short_chain_of(run->sink);
    const chain_vectors vectors = {vec_splat(chain.scale), vec_splat(chain.low),
                                   vec_splat(chain.high),  chain.sums,
                                   chain.low > -INFINITY,  chain.high < INFINITY};
    const int64_t length = hd_even_block(run->table.cells, WALK);
    const int64_t end = run->channels.first + run->channels.count;
    for (int64_t first = 0; first < run->table.cells; first += length) {
        const heddle_range cells = {first, hd_min(length, run->table.cells - first)};
        int64_t channel = run->channels.first;
        /* Only AVX-512 loads and stores a part of a vector as quickly as the whole. */
        for (; LANES < 16 && channel + LANES <= end; channel += LANES)
            walk(run, (form){step, rows}, cells, channel, LANES, &vectors);
        for (; channel < end; channel += LANES)
            walk(run, (form){step, rows}, cells, channel, hd_min(LANES, end - channel), &vectors);
    }
}

/* A vector that is loaded anew for each use. Left to choose, GCC would keep and spill them all. */
typedef float fresh_vec __attribute__((vector_size(sizeof(vec)), aligned(4), may_alias));

/* One source pixel, in row `y` and column `x` of those that the tile reads. */
HD_INLINE void add_line(vec *sums, int rows, int cells, int y, int x, const float *pixel,
                        const volatile fresh_vec *weights) {
    HD_UNROLL
    for (int64_t v = 0; v < LINE_VECTORS; v++) {
        const vec values = vec_load(pixel + v * LANES);
        HD_UNROLL
        for (int64_t i = 0; i < (int64_t)rows * cells; i++) {
            const int64_t p = y - i / cells, q = x - i % cells;
            if (p >= 0 && p < TAPS && q >= 0 && q < TAPS)
                vec_accumulate(&sums[i * LINE_VECTORS + v], values,
                               weights[v * ALL_TAPS + p * TAPS + q]);
        }
    }
}

/* A few cells, through all the channels. It sums in the order of a walk, and so gives its bits. */
HD_INLINE void convolve_lines(const hd_lanewise_run *run, int rows, int cells, int64_t first,
                              const short_chain *chain) {
    const int pixels = rows * cells;
    const float *const *entries = run->table.entries + first, *bias = run->sink->bias;
    hd_sink sink = *run->sink;
    sink.bias = NULL;
    int64_t places[MAX_ROWS * HD_LINE_CELLS];
    HD_UNROLL
    for (int i = 0; i < pixels; i++)
        places[i] = run->place + i / cells * run->row_place + (first + i % cells) * run->place_step;
    const int64_t end = run->channels.first + run->channels.count;
    for (int64_t channel = run->channels.first; channel + HD_LINE_FLOATS <= end;
         channel += HD_LINE_FLOATS) {
        fetch_ahead(run->next, (int64_t)pixels * LINE_VECTORS, 1, sink.stream);
        vec sums[MAX_ROWS * HD_LINE_CELLS * LINE_VECTORS];
        HD_UNROLL
        for (int64_t i = 0; i < (int64_t)pixels * LINE_VECTORS; i++)
            sums[i] = bias ? vec_load(bias + channel + i % LINE_VECTORS * LANES) : vec_zero();
        HD_UNROLL
        for (int x = 0; x < cells + TAPS - 1; x++) {
            HD_UNROLL
            for (int y = 0; y < rows + TAPS - 1; y++)
                add_line(sums, rows, cells, y, x, entries[y * run->table.row_stride + x] + channel,
                         (const fresh_vec *)(run->weights + channel * run->weight_stride));
        }
        store_tile_by_chain(sums,
                            (tile_shape){pixels, LINE_VECTORS, 0, pixels, LANES, places, channel},
                            &sink, chain);
    }
}

/* Leaves the run with the channels that fill no whole line. */
HD_INLINE void go_by_lines(hd_lanewise_run *run, int rows) {
    const short_chain chain = short_chain_of(run->sink);
    int64_t cell = 0;
    for (; cell + HD_LINE_CELLS <= run->table.cells; cell += HD_LINE_CELLS)
        convolve_lines(run, rows, HD_LINE_CELLS, cell, &chain);
    for (; cell < run->table.cells; cell++)
        convolve_lines(run, rows, 1, cell, &chain);
    const int64_t done = hd_round_down(run->channels.count, HD_LINE_FLOATS);
    run->channels = (heddle_range){run->channels.first + done, run->channels.count - done};
}

static void convolve(const hd_lanewise_run *shared_run) {
    hd_lanewise_run run = *shared_run; /* which the stores cannot alias */
    if (hd_goes_by_lines(LANES, run.table.cell_stride, run.place_step)) {
        if (run.rows == 2)
            go_by_lines(&run, 2);
        else
            go_by_lines(&run, 1);
    }
    if (MAX_ROWS >= 4 && run.table.cell_stride == 2 && run.rows == 2)
        convolve_as(&run, 2, 2);
    else if (run.table.cell_stride == 2)
        convolve_as(&run, 2, 1);
    else if (MAX_ROWS >= 4 && run.rows == 4)
        convolve_as(&run, 1, 4);
    else if (MAX_ROWS >= 3 && run.rows == 3)
        convolve_as(&run, 1, 3);
    else if (run.rows == 2)
        convolve_as(&run, 1, 2);
    else
        convolve_as(&run, 1, 1);
}

/* The weight gradient walks likewise, with the nine sums in registers and dy of the open cells. */
HD_INLINE void add_gradient_column(vec *sums, int step, int q, int cells, const vec *dy,
                                   const float *const *entries, int64_t down, int64_t channel,
                                   int64_t lanes) {
    HD_UNROLL
    for (int p = 0; p < TAPS; p++) {
        const vec pixel = vec_load_first(entries[p * down] + channel, lanes);
        HD_UNROLL
        for (int cell = 0; cell * step <= q; cell++)
            if (cell < cells)
                vec_accumulate(&sums[p * TAPS + q - cell * step], pixel, dy[cell]);
    }
}

HD_INLINE void walk_gradient(const hd_lanewise_gradient_run *run, int step, heddle_range cells,
                             int64_t channel, int64_t lanes, hd_next_rows *ahead) {
    const int open = (TAPS - 1) / step + 1;
    const int64_t down = run->table.row_stride;
    const float *const *entries = run->table.entries + cells.first * step;
    const float *from = run->dy + cells.first * run->dy_stride + channel;
    vec sums[ALL_TAPS], dy[TAPS];
    HD_UNROLL
    for (int tap = 0; tap < ALL_TAPS; tap++)
        sums[tap] = vec_zero();

    HD_UNROLL
    for (int cell = 0; cell < open - 1; cell++)
        dy[cell] = vec_load_first(from + cell * run->dy_stride, lanes);
    HD_UNROLL
    for (int q = 0; q < TAPS - step; q++)
        add_gradient_column(sums, step, q, open, dy, entries++, down, channel, lanes);
    for (int64_t left = cells.count; left >= open; left--, from += run->dy_stride) {
        if (ahead->source) {
            ahead->source = prefetch_floats(ahead->source, (int64_t)step * step * LANES);
            ahead->destination = prefetch_floats(ahead->destination, LANES);
        }
        dy[open - 1] = vec_load_first(from + (open - 1) * run->dy_stride, lanes);
        HD_UNROLL
        for (int q = TAPS - step; q < TAPS; q++)
            add_gradient_column(sums, step, q, open, dy, entries++, down, channel, lanes);
        HD_UNROLL
        for (int cell = 1; cell < open; cell++)
            dy[cell - 1] = dy[cell];
    }
    HD_UNROLL
    for (int done = 0; done < open - 1; done++) {
        HD_UNROLL
        for (int q = TAPS - step; q < TAPS; q++)
            add_gradient_column(sums, step, q, open - 1 - done, dy + done, entries++, down, channel,
                                lanes);
    }
    HD_UNROLL
    for (int64_t tap = 0; tap < ALL_TAPS; tap++) {
        float *sum = run->sums + channel * ALL_TAPS + tap * LANES;
        vec_store(sum, vec_load(sum) + sums[tap]);
    }
}

HD_INLINE void add_gradient_as(const hd_lanewise_gradient_run *run, int step) {
    const int64_t walks = hd_divide_up(run->table.cells, WALK);
    hd_next_rows ahead = {run->next_source, run->next_dy};
    for (int64_t index = 0; index < walks; index++) {
        const heddle_range cells = heddle_split_evenly(run->table.cells, walks, index);
        int64_t channel = 0;
        for (; channel + LANES <= run->channels; channel += LANES)
            walk_gradient(run, step, cells, channel, LANES, &ahead);
        if (channel < run->channels)
            walk_gradient(run, step, cells, channel, run->channels - channel, &ahead);
    }
}

static void add_gradient(const hd_lanewise_gradient_run *run) {
    if (run->table.cell_stride == 1)
        add_gradient_as(run, 1);
    else
        add_gradient_as(run, 2);
}

/* The phases have 4, 2, 2 and 1 taps, in this order in the weights, and the last is pixel 0. */
HD_INLINE void double_cell(const float *const *sources, const float *weights, tile_shape shape,
                           int64_t rows, const hd_sink *sink) {
    static const int pixel_of[] = {3, 3, 3, 3, 2, 2, 1, 1, 0},
                     source_of[] = {0, 1, 2, 3, 0, 2, 0, 1, 0};
    vec values[4], sums[4];
    HD_UNROLL
    for (int i = 0; i < 4; i++) {
        values[i] = vec_load_first(sources[i] + shape.offset, shape.last_lanes);
        sums[i] = vec_zero();
    }
    HD_UNROLL
    for (int64_t slot = 0; slot < ALL_TAPS; slot++)
        vec_accumulate(&sums[pixel_of[slot]], values[source_of[slot]],
                       vec_load(weights + shape.offset * ALL_TAPS + slot * LANES));
    store_tile(sums, shape, sink);
    shape.places += 2;
    if (rows == 2)
        store_tile(sums + 2, shape, sink);
}

/* This one is bound by its stores, so it goes through the channels first, as memory does. */
static void convolve_doubling(const hd_lanewise_run *run, int64_t columns) {
    const hd_sink sink = *run->sink;
    const float *weights = run->weights;
    const int64_t channels = run->channels.count, rows = run->rows;
    for (int64_t cell = 0; cell < run->table.cells; cell++) {
        const float *const *above = run->table.entries + cell;
        const float *const *below = above + run->table.row_stride;
        const float *const sources[] = {above[0], above[1], below[0], below[1]};
        const int64_t place = run->place + 2 * cell * run->place_step,
                      lower = place + run->row_place;
        const int64_t places[] = {place, place + run->place_step, lower, lower + run->place_step};
        const int64_t left = columns - 2 * cell;
        int64_t channel = 0;
        for (; left >= 2 && channel + LANES <= channels; channel += LANES)
            double_cell(sources, weights, (tile_shape){2, 1, 0, 2, LANES, places, channel}, rows,
                        &sink);
        for (; channel < channels; channel += LANES)
            double_cell(
                sources, weights,
                (tile_shape){2, 1, 0, left, hd_min(LANES, channels - channel), places, channel},
                rows, &sink);
    }
}

const hd_depthwise_kernels HD_KERNEL(hd_depthwise) = {convolve, add_gradient, convolve_doubling};
