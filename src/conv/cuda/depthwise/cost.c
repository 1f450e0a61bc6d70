#include "conv/cuda/depthwise/cost.h"

#include "conv/cuda/depthwise/tile_layouts.h"

#include <math.h>

/* Fitted to the times of launches on an H200, whose SMs are an H100's. */
static const struct {
    double launch, latency, byte, instruction, lone_instruction, read; /* cycles */

    struct {
        double start, weight, sum, strip, step, loaded, stored, moved; /* instructions */
        double halo, planes, gap, split_gap;                           /* traffic */
    } strips;

    struct {
        double start, weight, sum, tile, run, batch, element, row, read; /* instructions */
        double halo, gap;                                                /* traffic */
        double staged; /* turns of shared memory */
    } tiles;           /* the first three and the traffic are for both kinds */

    struct {
        double tile, vector, stored[2], row, read[2], ragged, split; /* instructions */
        double staged, waits;
    } copied;
} factors = {
    .launch = 6700,
    .latency = 1000,
    .byte = 0.059,
    .instruction = 0.3,
    .lone_instruction = 1.2,
    .read = 0.73,
    .strips = {.start = 420,
               .weight = 32,
               .sum = 35,
               .strip = 300,
               .step = 12,
               .loaded = 2.5,
               .stored = 6,
               .moved = 1.2,
               .halo = 0.022,
               .planes = 0.023,
               .gap = 2.7,
               .split_gap = 2.7},
    .tiles = {.start = 590,
              .weight = 37,
              .sum = 1.6,
              .tile = 280,
              .run = 48,
              .batch = 91,
              .element = 77,
              .row = 1.1,
              .read = 1.4,
              .halo = 0.18,
              .gap = 1.4,
              .staged = 9.3},
    .copied = {.tile = 24,
               .vector = 22,
               .stored[0] = 17,
               .stored[1] = 14,
               .row = 9.5,
               .read[0] = 3,
               .read[1] = 3.1,
               .ragged = 170,
               .split = 8.1,
               .staged = 15,
               .waits = 3.1},
};

/* What a warp does from its start to its end. */
typedef struct {
    double instructions;
    double reads;   /* the turns of shared memory */
    double waits;   /* for memory, one after another */
    double traffic; /* how often the launch moves the source and the destination */
} effort;

/* Issuing, a warp's own way and the transfers overlap, but not wholly. */
static double launch_cycles(const hd_gpu_conv_search *search, const hd_launch *launch, effort e) {
    const double sms = search->gpu->sm_count, blocks = ceil((double)launch->blocks / sms);
    const double resident = fmax(hd_launch_occupancy(search->gpu, launch).blocks_per_sm, 1);
    const double waves = ceil(blocks / resident),
                 warps = blocks * launch->threads / HEDDLE_WARP_THREADS;
    const double issue = 4 * ceil(warps / 4) * e.instructions * factors.instruction;
    const double own_way =
        waves * (e.instructions * factors.lone_instruction + e.waits * factors.latency);
    const double transfers =
        (double)hd_gpu_tensor_bytes(search->layer) * e.traffic * factors.byte / sms;
    return factors.launch + pow(pow(issue, 4) + pow(warps * e.reads * factors.read, 4) +
                                    pow(own_way, 4) + pow(transfers, 4),
                                0.25);
}

double hd_strips_cycles(const hd_gpu_conv_search *search, const hd_strip_walk *w,
                        const hd_launch *launch, int64_t turns) {
    const hd_gpu_layer *l = search->layer;
    const hd_gpu_axis *axis = &l->rows;
    const bool gradient = hd_gpu_is_gradient(l);
    const int taps = axis->kernel * axis->kernel,
              halo = (axis->kernel - 1) / (axis->stride * axis->spread);
    const double inner = (double)w->strip_rows / axis->spread, columns = w->strip_columns;
    const double steps = inner + halo * (1 - 1.0 / w->by_rows.value);
    const double loads =
        axis->stride * ((columns - 1) * axis->stride + axis->kernel) / axis->spread;
    const double planes = gradient ? 1 : l->planes.kernel;
    const double step = factors.strips.step + taps * columns / axis->spread +
                        (loads + (gradient ? columns : 0)) * factors.strips.loaded +
                        (gradient               ? halo * columns
                         : l->planes.kernel > 1 ? taps
                                                : 0) *
                            factors.strips.moved;
    const double strip = factors.strips.strip + steps * planes * step +
                         (gradient ? 0 : w->strip_rows * columns * factors.strips.stored);
    const double ends =
        gradient ? taps * factors.strips.sum : l->taps * factors.strips.weight / w->warps;

    const int64_t pixel_bytes = (int64_t)l->groups * hd_dtype_bytes(l->dtype);
    const double run_bytes = (double)(w->chunks * HEDDLE_WARP_THREADS * hd_dtype_bytes(l->dtype));
    const double gap = w->by_channel_blocks.value == 1 ? 0
                       : pixel_bytes % 64              ? factors.strips.split_gap
                                                       : factors.strips.gap;
    return launch_cycles(search, launch,
                         (effort){factors.strips.start + ends + (double)turns * strip, 0,
                                  (double)turns * (1 + steps * planes / 3),
                                  1 + (steps / inner - 1) * factors.strips.halo +
                                      (l->planes.kernel - 1) * factors.strips.planes +
                                      gap / run_bytes});
}

/* Adds a thread's share of moving a box, so many times. */
static void add_box(const hd_tile_box *box, const hd_launch *launch, double times, bool loads,
                    effort *e) {
    const double runs = times * (double)hd_divide_up(box->runs_in_all, launch->threads);
    const double busy = times * box->runs_in_all / launch->threads;
    const double batches = (double)hd_divide_up(box->run_rows, HD_GATHERED_BATCH);
    e->instructions += (runs + busy) / 2 *
                       (factors.tiles.run +
                        batches * (factors.tiles.batch + box->spot_length * factors.tiles.element));
    e->reads += runs * box->run_rows * box->spot_length * factors.tiles.staged;
    e->waits += loads ? runs * batches : 0;
}

/* Adds a thread's products for so many planes of tiles. A copied row serves two rows of taps. */
static void add_products(const hd_gpu_layer *l, const hd_depthwise_tiling *t, double planes,
                         double per_row, double per_read, effort *e) {
    const bool copied = t->stage_elements;
    const double strip = t->strip_columns, tap_rows = (double)l->rows.kernel / l->rows.spread;
    double rows = ceil((double)t->rows / t->row_threads), products = rows * strip * t->piece_taps;
    double reads = rows * (2 * strip + t->piece_taps - 1);
    if (!hd_gpu_is_gradient(l)) {
        const double pieces = (double)t->by_pieces.value * l->columns.stride;
        rows = pieces * tap_rows;
        products = t->thread_rows * strip * tap_rows * l->columns.kernel / l->columns.spread;
        reads = (copied ? rows + pieces : rows * t->thread_rows) * (strip + t->piece_taps - 1);
    }
    e->instructions += planes * (products + rows * per_row + reads * per_read);
    e->reads += planes * reads *
                hd_bank_conflicts(l, t, copied ? hd_dtype_bytes(l->dtype) : (int64_t)sizeof(float));
}

static void add_gathered(const hd_gpu_layer *l, const hd_depthwise_tiling *t,
                         const hd_launch *launch, double turns, double planes, effort *e) {
    e->instructions += turns * factors.tiles.tile;
    add_products(l, t, planes, factors.tiles.row, factors.tiles.read, e);
    add_box(&t->source, launch, planes, true, e);
    add_box(&t->destination, launch, turns, hd_gpu_is_gradient(l), e);
}

/* Of the busiest thread, to which finding a run is as much as two. */
static double copied_vectors(const hd_tile_box *box, const hd_launch *launch) {
    return (double)hd_divide_up(box->runs_in_all, launch->threads) * (box->run_rows + 2);
}

static void add_copied(const hd_gpu_layer *l, const hd_depthwise_tiling *t, const hd_launch *launch,
                       double turns, double planes, effort *e) {
    const double vectors = planes * copied_vectors(&t->source, launch) +
                           turns * copied_vectors(&t->destination, launch);
    const double stored = hd_gpu_is_gradient(l) ? 0 : turns * t->thread_rows * t->strip_columns;
    e->instructions += vectors * factors.copied.vector +
                       stored * factors.copied.stored[l->channels_last] +
                       planes * factors.copied.tile;
    add_products(l, t, planes, factors.copied.row, factors.copied.read[l->dtype != HEDDLE_FLOAT32],
                 e);
    e->instructions += planes * t->source.is_ragged * factors.copied.ragged;
    const bool splits_vectors =
        !t->destination.joined &&
        (t->destination.is_ragged || (t->by_column_blocks.value > 1 && t->strips % 4));
    e->instructions += stored * splits_vectors * !l->channels_last * factors.copied.split;
    e->reads += stored * factors.copied.staged * !l->channels_last;
    e->waits += planes * factors.copied.waits;
}

/* The bytes of the destination's box that are adjacent in memory, or 0 if it has whole rows. */
static double tile_run_bytes(const hd_gpu_layer *l, const hd_depthwise_tiling *t) {
    const bool whole = l->channels_last ? t->by_channel_blocks.value == 1
                                        : t->by_column_blocks.value * t->by_class_blocks.value == 1;
    const int elements =
        l->channels_last
            ? t->channels
            : t->classes * (t->by_class_blocks.value > 1 ? 1 : t->strips * t->strip_columns);
    return whole ? 0 : (double)(elements * hd_dtype_bytes(l->dtype));
}

double hd_tiles_cycles(const hd_gpu_conv_search *search, const hd_depthwise_tiling *t,
                       const hd_launch *launch, int64_t turns) {
    const hd_gpu_layer *l = search->layer;
    const bool gradient = hd_gpu_is_gradient(l);
    const double planes =
        (double)turns *
        (gradient ? 1 : (double)l->planes.kernel / l->planes.spread * l->source_channels);
    const double ends = gradient ? factors.tiles.sum * t->strips * t->row_threads * t->classes
                                 : factors.tiles.weight * t->channels *
                                       t->by_channel_weights.value / launch->threads;
    const double run_bytes = tile_run_bytes(l, t);
    const double halo =
        (1 + (t->by_row_blocks.value > 1) * (l->rows.kernel - 1.0) / t->rows / l->rows.stride) *
        l->planes.kernel;
    effort e = {factors.tiles.start + ends, 0, 1,
                1 + (halo - 1) * factors.tiles.halo +
                    (run_bytes > 0 ? factors.tiles.gap / run_bytes : 0)};
    (t->stage_elements ? add_copied : add_gathered)(l, t, launch, (double)turns, planes, &e);
    return launch_cycles(search, launch, e);
}
