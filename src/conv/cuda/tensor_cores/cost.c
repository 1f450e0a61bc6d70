#include "conv/cuda/tensor_cores/cost.h"

#include "conv/cuda/tensor_cores/tiling_plan.h"

#include <math.h>

/* Fitted to 6,000 launches of 160 problems on an H200, within 11%. The memory is an H100's, as in
 * the estimates of the other solvers. */
static const struct {
    /* Cycles. */
    double launch, latency, barrier;
    double wavefront, instruction, lone_instruction;
    double product[3]; /* by precision */
    double memory_byte, l2_byte, lone_byte, piece, written_piece, half_sector;

    /* Instructions of a warp. */
    double step, task, loop, vector, gathered[2], stored[2], setup_weights, setup_sums, setup_slots;
    double gradient_loop, sheet_vector, sheet_gathered, band_step, band_stored[2],
        band_gradient_row[3];

    /* Cycles of sliding warps. */
    double sliding_launch, sliding_row, sliding_byte, sliding_weight[2];
} factors = {
    .launch = 4900,
    .latency = 930,
    .barrier = 120,
    .wavefront = 0.88,
    .instruction = 0.29,
    .lone_instruction = 3.1,
    .product = {2.5, 2.6, 8.1},
    .memory_byte = 0.07,
    .l2_byte = 0.038,
    .lone_byte = 0.0076,
    .piece = 44,
    .written_piece = 34,
    .half_sector = 2.2,
    .step = 330,
    .task = 320,
    .loop = 15,
    .vector = 22,
    .gathered = {110, 67},
    .stored = {19, 180},
    .setup_weights = 420,
    .setup_sums = 500,
    .setup_slots = 90,
    .gradient_loop = 49,
    .sheet_vector = 73,
    .sheet_gathered = 120,
    .band_step = 37,
    .band_stored = {93, 100},
    .band_gradient_row = {15, 17, 40},
    .sliding_launch = 3900,
    .sliding_row = 420,
    .sliding_byte = 0.84,
    .sliding_weight = {3.1, 3.3},
};

enum precision {
    NARROW,
    TF32,
    SPLIT
};

static enum precision precision_of(const hd_gpu_layer *layer) {
    return layer->dtype != HEDDLE_FLOAT32 ? NARROW : layer->tf32 ? TF32 : SPLIT;
}

/* What a block does in a step. All counts are of whole warps. */
typedef struct {
    double wavefronts; /* through L1 and shared memory */
    double instructions, products;
    double fetched, written; /* bytes, with the waste of short pieces */
    double busy_warps;       /* on average */
    double waits;            /* for memory, one after another */
    double setup;            /* instructions before the first step and after the last */
} work;

/* Adds products whose factors took so many words to load. */
static void add_products(const hd_gpu_layer *layer, double products, double words, work *w) {
    static const double per_product[] = {1, 1, 7}, per_word[] = {0, 1, 3};
    w->products += products;
    w->wavefronts += words;
    w->instructions +=
        products * per_product[precision_of(layer)] + words * per_word[precision_of(layer)];
}

/* A box is moved in pieces that are adjacent in memory: a pixel's channels, or a row. */
static double moved_bytes(const hd_gpu_layer *layer, const hd_tiling *tiling, const hd_box *box,
                          double channels, double waste) {
    const hd_gpu_strides *strides = box == &tiling->source ? &layer->source : &layer->destination;
    const double element = (double)hd_dtype_bytes(layer->dtype);
    double bytes = element * channels, row = 0;
    for (int i = 0; i < HD_BOX_AXES; i++) {
        row = fmin(box->axes[i].extent.value * box->axes[i].scale, box->axes[i].size) /
              tiling->lattices[i].value;
        bytes *= row;
    }
    if (tiling->lattices[HD_BOX_COLUMNS].value > 1)
        row = 1;
    const bool whole_pixels = channels >= (double)strides->column;
    const double piece = element * (strides->channel > 1 ? row
                                    : whole_pixels       ? row * channels
                                                         : channels);
    return bytes * (1 + waste / piece);
}

/* A warp stores so many channels at once. Half a sector of L2 costs more than a whole one. */
static double written_bytes(const hd_gpu_layer *layer, const hd_tiling *tiling, double channels) {
    const bool halves = layer->channels_last && channels <= hd_chunk_length(layer) &&
                        channels < (double)layer->destination.column;
    return moved_bytes(layer, tiling, &tiling->destination, channels, factors.written_piece) *
           (halves ? factors.half_sector : 1);
}

/* Times that overlap, but not wholly. */
static double overlap(double a, double b, double c, double d) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b + c * c * c * c + d * d * d * d));
}

/* Of moving each tensor once. */
static double memory_cycles(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *layer = search->layer;
    return (double)layer->batch * (double)(layer->source.image + layer->destination.image) *
           (double)hd_dtype_bytes(layer->dtype) * factors.memory_byte / search->gpu->sm_count;
}

static double walk_cycles(const hd_gpu_conv_search *search, const hd_tiling *tiling,
                          const hd_launch *launch, int resident, int slices, work step) {
    const hd_gpu_layer *layer = search->layer;
    const double steps = (double)hd_divide_up(tiling->tile_count, tiling->walkers.value) * slices;
    const int64_t blocks = hd_divide_up(launch->blocks, search->gpu->sm_count);
    const double together = (double)hd_min(blocks, resident);
    const double waves = (double)hd_divide_up(blocks, resident);
    const double issue = step.instructions * factors.instruction;
    const double busy = overlap(step.wavefronts * factors.wavefront, issue,
                                step.products * factors.product[precision_of(layer)], 0);
    const double alone =
        overlap(busy, step.instructions * factors.lone_instruction / step.busy_warps, 0, 0) +
        factors.barrier;
    const double fetch = factors.latency * fmax(step.waits, 1) + step.fetched * factors.lone_byte;
    const double block = step.waits > 0 ? alone + fetch : overlap(alone, fetch, 0, 0);
    return factors.launch +
           waves * step.setup *
               overlap(together * factors.instruction,
                       factors.lone_instruction * HEDDLE_WARP_THREADS / launch->threads, 0, 0) +
           (step.waits > 0 ? 0 : waves * fetch) +
           overlap(steps * (double)blocks * busy, steps * waves * block,
                   steps * (double)blocks * (step.fetched + step.written) * factors.l2_byte,
                   memory_cycles(search));
}

/* ---- The implicit matrix product ---- */

static void add_copy(const hd_gpu_layer *layer, const hd_gemm *g, const hd_box *box,
                     const hd_chunks *held, work *w) {
    const double copies = held->slots.value * held->chunks.value / 32.0;
    const double length = hd_chunk_length(layer);
    const bool wide = layer->dtype == HEDDLE_FLOAT32;
    w->instructions += copies * (held->vectors ? factors.vector : factors.gathered[wide]);
    w->wavefronts +=
        copies * (held->vectors ? (held->swizzle_mask ? 8 : 14)
                                : 6 + 3 * fmin(length, held->bundle_channels << held->pairs));
    w->fetched += moved_bytes(layer, &g->tiling, box,
                              fmin(held->channels, held->chunks.value * length), factors.piece);
    w->waits += held->vectors || wide ? 0 : ceil(copies / g->choice.warps / 2);
}

static void add_gemm_gradient(const hd_gpu_layer *layer, const hd_gemm *g, double conflicts,
                              work *w) {
    const double length = hd_chunk_length(layer), octets = g->panel_columns.value / 8.0;
    const double warps = g->choice.warps, panels = g->choice.panels, across = g->choice.depth_warps;
    const double rows = g->depth.value * length / 16 / g->depth_ranges.value; /* by sixteens */
    const double loops = panels * g->cells.slots.value / (2 * length);
    const double warp_turns = loops * across / warps / 2;
    add_copy(layer, g, &g->tiling.destination, &g->cells, w);
    add_products(layer, loops * rows * octets,
                 loops * (rows * g->panel_bundles * 4 * conflicts + across * octets * 2), w);
    w->instructions += loops * (across * (factors.gradient_loop + 16 / length * octets) +
                                rows * g->panel_bundles * 24 / length);
    w->setup += factors.setup_sums * (warps + across * panels * octets * 12 / length);
    w->busy_warps = warps * warp_turns / ceil(warp_turns) * rows / (across * fmin(3, rows));
}

static void add_gemm_forward(const hd_gpu_layer *layer, const hd_gemm *g, double conflicts,
                             work *w) {
    const double panels = g->choice.panels, slices = g->choice.slices;
    const double octets = g->panel_columns.value / 8.0;
    const double tasks = panels * g->cells.slots.value / HD_GEMM_WARP_CELLS;
    const double loops = tasks * g->depth.value / 2;
    const double stores =
        tasks / slices * (g->cells.vectors ? 32.0 / hd_chunk_length(layer) : octets);
    const double piece = fmin(g->cells.bundle_channels * g->panel_bundles, 8 * octets);
    const double boxes =
        panels * fmin(1, ceil(g->cells.bundle_channels / piece) / g->bundle_panels.value);
    const double store_wavefronts =
        layer->channels_last
            ? 32 + fmin(64, 4.0 * g->window[2].phases.value * g->cells.bundle_channels)
            : 20;
    add_products(layer, loops * 2 * octets, loops * (8 * g->panel_bundles * conflicts + 2 * octets),
                 w);
    w->instructions += tasks * factors.task + loops * (factors.loop + 6 * g->panel_bundles) +
                       stores * factors.stored[!g->cells.vectors];
    w->wavefronts +=
        loops + 16 * tasks * octets + stores * (g->cells.vectors ? 10 : store_wavefronts);
    w->written = boxes / slices * written_bytes(layer, &g->tiling, piece);
    w->setup += factors.setup_weights * panels * slices * g->depth.value * octets / 4;
    w->busy_warps = tasks / ceil(tasks / g->choice.warps);
}

/* Eight cells that are not in one row meet in the banks. */
double hd_gemm_cycles(const hd_gpu_conv_search *search, const hd_gemm *g, const hd_launch *launch,
                      int resident) {
    const hd_gpu_layer *layer = search->layer;
    const bool gradient = hd_gpu_is_gradient(layer);
    work w = {.instructions = g->choice.warps * factors.step,
              .setup =
                  factors.setup_slots * (g->patch.slots.value + 2 * g->cells.slots.value) / 32};
    add_copy(layer, g, &g->tiling.source, &g->patch, &w);
    const double conflicts = g->choice.tile[HD_BOX_COLUMNS] % 8 ? 1.5 : 1;
    (gradient ? add_gemm_gradient : add_gemm_forward)(layer, g, conflicts, &w);
    w.waits = fmax(w.waits, !g->second_buffer);
    return walk_cycles(search, &g->tiling, launch, resident, gradient ? 1 : g->choice.slices, w);
}

/* ---- Bands ---- */

static void add_sheets(const hd_gpu_layer *layer, const hd_banded *b, const hd_box *box,
                       const hd_sheets *sheets, work *w) {
    const double copies = sheets->words * b->chunks.value / 32.0, length = hd_chunk_length(layer);
    w->instructions +=
        copies * (sheets->vectors ? factors.sheet_vector : factors.sheet_gathered) * length / 8;
    w->wavefronts +=
        copies * (length + length / 4 * (sheets->vectors ? 32.0 / b->chunks.value : 2 * length));
    w->fetched += moved_bytes(layer, &b->tiling, box, b->choice.channels, factors.piece);
    w->waits += ceil(copies * length / 4 / b->choice.channels / (sheets->vectors ? 6 : 2));
}

double hd_banded_cycles(const hd_gpu_conv_search *search, const hd_banded *b,
                        const hd_launch *launch, int resident) {
    const hd_gpu_layer *layer = search->layer;
    const double channels = b->choice.channels;
    work w = {.instructions = channels * factors.step,
              .setup = channels * (500 + layer->taps),
              .busy_warps = channels};
    add_sheets(layer, b, &b->tiling.source, &b->source, &w);
    if (hd_gpu_is_gradient(layer)) {
        const double blocks = layer->rows.kernel > 16 ? 2 : 1;
        const double octets = layer->columns.kernel > 16 ? 4 : layer->columns.kernel > 8 ? 2 : 1;
        const double loops = channels * b->choice.rows * b->choice.columns / HD_BANDED_COLUMNS;
        add_sheets(layer, b, &b->tiling.destination, &b->dy, &w);
        add_products(layer, loops * 2 * blocks * octets, loops * (8 * blocks + 2 * octets + 2), &w);
        w.instructions +=
            loops * (factors.band_gradient_row[precision_of(layer)] + 4 * blocks + 2 * octets);
    } else {
        const double runs = channels * b->column_products, steps = runs * layer->rows.kernel;
        const double stores = b->choice.strip_rows * b->choice.columns / 4.0 * b->chunks.value;
        add_products(layer, steps * fmax(b->choice.strip_rows, 4), steps * 6 + runs * 20, &w);
        w.instructions += (steps + 4 * runs) * factors.band_step +
                          stores * factors.band_stored[!b->source.vectors];
        w.wavefronts += stores * (2 * hd_chunk_length(layer) +
                                  (b->source.vectors ? 32.0 / b->chunks.value : 16));
        w.written = written_bytes(layer, &b->tiling, channels);
    }
    return walk_cycles(search, &b->tiling, launch, resident, 1, w);
}

/* ---- Sliding warps ---- */

double hd_sliding_cycles(const hd_gpu_conv_search *search, const hd_sliding *s, int bundle,
                         const hd_launch *launch, int resident) {
    const hd_gpu_layer *layer = search->layer;
    const bool gradient = hd_gpu_is_gradient(layer);
    const int element = (int)hd_dtype_bytes(layer->dtype);
    const int outputs = HD_SLIDING_OUTPUTS(bundle, element, gradient);
    const int64_t blocks = hd_divide_up(launch->blocks, search->gpu->sm_count);
    const double products =
        3 * ceil(3 * bundle * element / 32.0) * outputs / 8 * factors.product[precision_of(layer)];
    const double row = overlap(
        products, factors.sliding_byte * element * (HD_SLIDING_INPUTS(bundle, element) + outputs),
        0, 0);
    const double rows = (s->rows + 2.0) * overlap((double)blocks * s->warps * row,
                                                  (double)hd_divide_up(blocks, resident) *
                                                      (factors.sliding_row + 4 * products),
                                                  0, 0);
    return factors.sliding_launch +
           (double)blocks * outputs * bundle * factors.sliding_weight[gradient] +
           overlap(rows, memory_cycles(search), 0, 0);
}
