/* The 3x3 depthwise kernels. They walk along a row with one vector of channels and all nine taps in
 * registers. Each source pixel is loaded once, and serves the two or three cells that are open. */
#include "conv/lanewise.h"

#include "base/memory.h"
#include "conv/kernels/store.h"

enum {
    TAPS = 3,
    ALL_TAPS = TAPS * TAPS,
    MAX_ROWS = 2,
    WALK = 28, /* cells; the lines that they touch stay in L1 for the next vector of channels */
};

typedef struct {
    int step;   /* source columns from cell to cell */
    int rows;   /* of cells */
    bool plain; /* the sink has no post-ops but bounds */
} form;

/* The source and destination to fetch meanwhile; none if the first is NULL. */
typedef struct {
    const float *source, *destination;
} cursor;

HD_INLINE const float *prefetch_floats(const float *from, int floats) {
    HD_UNROLL
    for (int at = 0; at < floats; at += HD_LINE_FLOATS)
        prefetch_to_l2(from + at);
    return from + floats;
}

/* One source column, which is tap `q` of the oldest open cell. */
HD_INLINE void add_column(vec sums[MAX_ROWS][TAPS], form f, int q, const vec *weights,
                          const float *const *entries, int64_t down, int64_t channel,
                          int64_t lanes) {
    HD_UNROLL
    for (int y = 0; y < f.rows + TAPS - 1; y++) {
        const vec pixel = vec_load_first(entries[y * down] + channel, lanes);
        HD_UNROLL
        for (int row = 0; row < f.rows; row++) {
            HD_UNROLL
            for (int cell = 0; cell * f.step <= q; cell++)
                if (y >= row && y - row < TAPS)
                    vec_accumulate(&sums[row][cell], pixel,
                                   weights[(y - row) * TAPS + q - cell * f.step]);
        }
    }
}

HD_INLINE void walk(const hd_lanewise_run *run, form f, heddle_range cells, int64_t channel,
                    int64_t lanes, const volatile vec *bounds, cursor *ahead) {
    const int open = (TAPS - 1) / f.step + 1;
    const int64_t down = run->table.row_stride;
    const float *const *entries = run->table.entries + cells.first * f.step;
    hd_sink sink = *run->sink;
    /* In memory, like the bounds, as the registers are taken. */
    const volatile vec bias = sink.bias ? vec_load_first(sink.bias + channel, lanes) : vec_zero();
    sink.bias = NULL;
    vec weights[ALL_TAPS], sums[MAX_ROWS][TAPS];
    HD_UNROLL
    for (int64_t tap = 0; tap < ALL_TAPS; tap++)
        weights[tap] = vec_load(run->weights + channel * run->weight_stride + tap * LANES);
    HD_UNROLL
    for (int i = 0; i < f.rows * (open - 1); i++)
        sums[i % f.rows][i / f.rows] = bias;
    HD_UNROLL
    for (int q = 0; q < TAPS - f.step; q++)
        add_column(sums, f, q, weights, entries++, down, channel, lanes);

    int64_t place = run->place + cells.first * run->place_step + channel;
    for (int64_t left = cells.count; left > 0; left--, place += run->place_step) {
        if (ahead->source) {
            ahead->source = prefetch_floats(ahead->source, f.rows * f.step * f.step * LANES);
            if (!sink.stream)
                ahead->destination = prefetch_floats(ahead->destination, f.rows * LANES);
        }
        HD_UNROLL
        for (int row = 0; row < f.rows; row++)
            sums[row][open - 1] = bias;
        HD_UNROLL
        for (int q = TAPS - f.step; q < TAPS; q++)
            add_column(sums, f, q, weights, entries++, down, channel, lanes);
        HD_UNROLL
        for (int row = 0; row < f.rows; row++) {
            const int64_t at = place + row * run->row_place;
            const tile_shape shape = {1, 1, 0, 1, lanes, &at, 0};
            if (f.plain) {
                apply_bounds(sums[row], 1, bounds[0], bounds[1]);
                write_tile(sums[row], shape, &sink);
            } else {
                store_tile(sums[row], shape, &sink);
            }
            HD_UNROLL
            for (int cell = 1; cell < open; cell++)
                sums[row][cell - 1] = sums[row][cell];
        }
    }
}

HD_INLINE void convolve_as(const hd_lanewise_run *run, int step, int rows) {
    const short_chain chain = short_chain_of(run->sink);
    const volatile vec bounds[] = {vec_splat(chain.low), vec_splat(chain.high)};
    const int64_t length = hd_even_block(run->table.cells, WALK);
    const int64_t end = run->channels.first + run->channels.count;
    cursor ahead = {run->next_source, run->next_destination};
    for (int64_t first = 0; first < run->table.cells; first += length) {
        const heddle_range cells = {first, hd_min(length, run->table.cells - first)};
        int64_t channel = run->channels.first;
        for (; chain.whole && !chain.sums && channel + LANES <= end; channel += LANES)
            walk(run, (form){step, rows, true}, cells, channel, LANES, bounds, &ahead);
        for (; channel < end; channel += LANES)
            walk(run, (form){step, rows, false}, cells, channel, hd_min(LANES, end - channel),
                 bounds, &ahead);
    }
}

static void convolve(const hd_lanewise_run *shared_run) {
    const hd_lanewise_run run = *shared_run; /* which the stores cannot alias */
    if (run.rows == 2)
        convolve_as(&run, 1, 2);
    else if (run.table.cell_stride == 1)
        convolve_as(&run, 1, 1);
    else
        convolve_as(&run, 2, 1);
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
                             int64_t channel, int64_t lanes, cursor *ahead) {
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
            ahead->source = prefetch_floats(ahead->source, step * step * LANES);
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
    cursor ahead = {run->next_source, run->next_dy};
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
