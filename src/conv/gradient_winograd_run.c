/* The two drivers of the Winograd weight gradient. */
#include "conv/gradient_winograd.h"

#include "base/parallel.h"
#include "conv/product.h"

#include <stdatomic.h>
#include <string.h>

enum {
    TRANSFORM_TASKS_PER_THREAD = 4
};

/* A slice's sums over a block of tiles: [panel][position][source channel][panel's width], for
 * `positions` positions at a time. */
typedef struct {
    const hd_tile_block *block;
    const hd_slice *slice;
    int64_t part, parts; /* of the block's tiles */
    float *sums;
    int64_t positions;
    bool accumulate;
    hd_prefetch tensors[2]; /* to fetch meanwhile */
} summation;

static atomic_bool *not_finite(const hd_conv_job *job) {
    return hd_shared_scratch(job, job->plan->gradient.flag_at);
}

static hd_panel panel_of(const summation *s, int64_t done) {
    const hd_conv_job *job = s->block->job;
    return hd_panel_at(job->conv, job->target->simd, s->slice->group,
                       s->slice->destinations.first + done);
}

static float *sums_of(const summation *s, const hd_panel *panel, int64_t position) {
    const hd_conv_job *job = s->block->job;
    const int64_t index =
        (panel->channel - s->slice->destinations.first) / hd_panel_width(job->target->simd);
    return s->sums + (index * s->positions + position % s->positions) *
                         hd_position_floats(&job->plan->gradient, job->target->simd);
}

static heddle_range tiles_at(const summation *s, int64_t position) {
    return heddle_split_evenly(hd_rows_at(s->block, position), s->parts, s->part);
}

static const float *dy_at(const summation *s, const hd_panel *panel, int64_t position,
                          int64_t tile) {
    const hd_matrices dy = hd_dy_panel(s->block, panel);
    return dy.data + position * dy.plane + tile * dy.row;
}

/* The products of one position for some of its tiles, while the next such piece is fetched. */
static void multiply_tiles(const summation *s, int64_t position, heddle_range tiles,
                           bool accumulate, int64_t next_position, int64_t next_tile,
                           hd_prefetch tensor) {
    const hd_conv_job *job = s->block->job;
    const hd_matrices inputs = s->block->inputs;
    const int64_t width = hd_panel_width(job->target->simd),
                  channels = s->slice->destinations.count;
    const int64_t step_bytes = tiles.count * (int64_t)sizeof(float);
    hd_prefetch next_inputs =
        hd_whole_range(inputs.data + next_position * inputs.plane + next_tile * inputs.row,
                       step_bytes * inputs.row);
    hd_product product = {.matrix =
                              inputs.data + position * inputs.plane + tiles.first * inputs.row,
                          .rows = s->slice->sources.count,
                          .depth = tiles.count,
                          .stride = inputs.row,
                          .accumulate = accumulate};
    for (int64_t done = 0; done < channels; done += width) {
        const int64_t panels_left = hd_divide_up(channels - done, width);
        const hd_panel panel = panel_of(s, done);
        const hd_panel next = panel_of(s, panels_left > 1 ? done + width : 0);
        product.panel = dy_at(s, &panel, position, tiles.first);
        product.width = product.sums_stride = panel.width;
        product.sums = sums_of(s, &panel, position);
        product.prefetch[HD_NEXT_PANEL] =
            hd_whole_range(panels_left > 1 ? dy_at(s, &next, position, tiles.first)
                                           : dy_at(s, &next, next_position, next_tile),
                           step_bytes * next.width);
        product.prefetch[HD_NEXT_MATRIX] = hd_next_part(&next_inputs, panels_left);
        product.prefetch[HD_NEXT_TENSOR] = hd_next_part(&tensor, panels_left);
        HD_KERNELS_FOR(hd_product, job->isa)->multiply_transposed(&product);
    }
}

static void multiply_row(summation *s, int64_t row) {
    const int64_t points = s->block->size + 2, last = points * points - 1;
    for (int64_t position = row * points; position < (row + 1) * points; position++) {
        const heddle_range tiles = tiles_at(s, position);
        const int64_t block =
            hd_even_block(hd_max(tiles.count, 1), s->block->job->plan->gradient.block);
        const hd_prefetch tensor =
            hd_next_part(&s->tensors[position % 2], (last - position) / 2 + 1);
        int64_t done = 0;
        do { /* a position without tiles still gets its zeros */
            const heddle_range some = {tiles.first + done, hd_min(block, tiles.count - done)};
            const bool accumulate = s->accumulate || done > 0;
            done += some.count;
            const int64_t next = done < tiles.count ? position : hd_min(position + 1, last);
            multiply_tiles(s, position, some, accumulate, next,
                           done < tiles.count ? tiles.first + done : tiles_at(s, next).first,
                           tensor);
        } while (done < tiles.count);
    }
}

static void fold_row(const summation *s, int64_t row) {
    const hd_conv_job *job = s->block->job;
    const hd_winograd_kernels *kernels = hd_winograd_kernels_for(job->isa, s->block->size);
    for (int64_t done = 0; done < s->slice->destinations.count;) {
        const hd_panel panel = panel_of(s, done);
        if (!kernels->fold_weights((int)row, sums_of(s, &panel, row * (s->block->size + 2)),
                                   hd_position_floats(&job->plan->gradient, job->target->simd),
                                   s->slice->sources.count, panel.width,
                                   hd_slice_panel(job->conv, s->slice, &panel)))
            atomic_store_explicit(not_finite(job), true, memory_order_relaxed);
        done += panel.channels;
    }
}

static void add_bias(const summation *s) {
    const heddle_range tiles = heddle_split_evenly(s->block->list.count, s->parts, s->part);
    for (int64_t done = 0; s->slice->bias && done < s->slice->destinations.count;) {
        const hd_panel panel = panel_of(s, done);
        HD_KERNELS_FOR(hd_gradient, s->block->job->isa)
            ->add_rows(dy_at(s, &panel, hd_winograd_positions(s->block->size), tiles.first),
                       panel.width, tiles.count, panel.channels, s->slice->bias + done);
        done += panel.channels;
    }
}

/* With its tiles, inputs and dy in `scratch`. */
static hd_tile_block empty_block(const hd_conv_job *job, char *scratch) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_tile_block block = {
        .job = job,
        .size = job->plan->solver->variant,
        .list = {.tiles = (void *)(scratch + blocking->table_at)},
        .zeros = hd_shared_scratch(job, blocking->zeros_at),
        .inputs = hd_gradient_inputs(blocking),
        .products = {.data = (void *)(scratch + blocking->panels_at), .plane = blocking->tiles | 1},
    };
    block.inputs.data = (void *)(scratch + blocking->matrix_at);
    return block;
}

static void list_block(hd_tile_block *block, int64_t number) {
    const hd_conv *conv = block->job->conv;
    hd_list_tiles(conv, block->size,
                  heddle_split_evenly(hd_tile_count(conv, block->size),
                                      block->job->plan->gradient.blocks, number),
                  &block->list);
}

static void begin(const hd_conv_job *job) {
    const int64_t channels = hd_max(job->conv->source_channels, job->conv->destination_channels);
    memset(hd_shared_scratch(job, job->plan->gradient.zeros_at), 0,
           (size_t)channels * sizeof(float));
    atomic_init(not_finite(job), false);
}

/* The transforms spread a NaN or an infinity to taps that it does not touch, and can overflow where
 * direct sums do not. Nothing of the caller's has been written yet, so the whole is then redone. */
static void finish(const hd_conv_job *job) {
    if (!atomic_load(not_finite(job))) {
        hd_finish_gradients(job);
        return;
    }
    const hd_conv_candidate direct =
        hd_direct_gradient_fallback(job->conv, job->target, job->plan->workers);
    hd_conv_job redo = *job;
    redo.plan = &direct;
    hd_direct_gradient_method.run(&redo);
}

/* ---- Fused ---- */

static void run_fused_task(const void *argument, int64_t task, int worker) {
    const hd_conv_job *job = argument;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const hd_slice slice = hd_slice_of_task(job, task, worker);
    if (!job->dweight && !slice.bias)
        return;
    hd_tile_block block = empty_block(job, hd_worker_scratch(job, worker, 0));
    block.group = slice.group;
    block.first_source = slice.sources.first;
    block.first_channel = slice.destinations.first;
    summation s = {.block = &block,
                   .slice = &slice,
                   .parts = 1,
                   .sums = hd_worker_scratch(job, worker, blocking->products_at),
                   .positions = hd_winograd_positions(block.size)};
    float *strip = hd_worker_scratch(job, worker, blocking->strip_at);

    hd_clear_slice(job, &slice);
    const heddle_range blocks = heddle_split_evenly(blocking->blocks, blocking->parts, slice.part);
    for (int64_t done = 0; done < blocks.count; done++) {
        list_block(&block, blocks.first + done);
        const heddle_range tiles = {0, block.list.count};
        hd_transform_dy(&block, tiles, slice.destinations, strip);
        add_bias(&s);
        if (!job->dweight)
            continue;
        hd_transform_inputs(&block, tiles, slice.sources, strip);
        s.tensors[0] =
            hd_tiles_after(&block, false, slice.sources, blocks.first + done, blocking->blocks);
        s.tensors[1] =
            hd_tiles_after(&block, true, slice.destinations, blocks.first + done, blocking->blocks);
        s.accumulate = done % HD_BLOCKS_PER_FOLD > 0;
        for (int row = 0; row < block.size + 2; row++) {
            multiply_row(&s, row);
            if (done + 1 == blocks.count || (done + 1) % HD_BLOCKS_PER_FOLD == 0)
                fold_row(&s, row);
        }
    }
}

void hd_run_fused_gradient(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    begin(job);
    hd_parallel_for(job->context, job->plan->workers,
                    blocking->parts * hd_slice_count(job->conv, blocking), run_fused_task, job);
    finish(job);
}

/* ---- Staged ---- */

typedef struct {
    hd_tile_block block; /* its inputs are those of the first slice, and the others follow */
    bool first;          /* of the blocks */
    int64_t source_slices, destination_slices;
    int64_t tile_parts; /* of the transforms */
} staged_block;

static hd_tile_block block_for_sources(const staged_block *staged, int64_t first_source) {
    hd_tile_block block = staged->block;
    block.first_source = first_source;
    block.inputs.data += first_source / block.job->plan->gradient.sources *
                         hd_winograd_positions(block.size) * block.inputs.plane;
    return block;
}

static void transform_task(const void *argument, int64_t index, int worker) {
    const staged_block *staged = argument;
    const hd_conv_job *job = staged->block.job;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int64_t slices = staged->source_slices + staged->destination_slices;
    const heddle_range tiles =
        heddle_split_evenly(staged->block.list.count, staged->tile_parts, index / slices);
    float *strip = hd_worker_scratch(job, worker, blocking->strip_at);
    if (index % slices < staged->destination_slices) {
        const int64_t first = index % slices * blocking->destinations;
        const int64_t count =
            hd_min(blocking->destinations, job->conv->destination_channels - first);
        hd_transform_dy(&staged->block, tiles, (heddle_range){first, count}, strip);
    } else if (job->dweight) {
        const int64_t first = (index % slices - staged->destination_slices) * blocking->sources;
        const int64_t count = hd_min(blocking->sources, job->conv->source_channels - first);
        const hd_tile_block block = block_for_sources(staged, first);
        hd_transform_inputs(&block, tiles, (heddle_range){first, count}, strip);
    }
}

static void multiply_task(const void *argument, int64_t index, int worker) {
    const staged_block *staged = argument;
    const hd_conv_job *job = staged->block.job;
    const int64_t slices = staged->source_slices * staged->destination_slices;
    const int64_t task =
        (index / slices * job->conv->groups + staged->block.group) * slices + index % slices;
    const hd_slice slice = hd_slice_of_task(job, task, worker);
    const hd_tile_block block = block_for_sources(staged, slice.sources.first);
    summation s = {.block = &block,
                   .slice = &slice,
                   .part = slice.part,
                   .parts = job->plan->gradient.parts,
                   .sums = hd_worker_scratch(job, worker, job->plan->gradient.products_at),
                   .positions = block.size + 2};
    if (staged->first)
        hd_clear_slice(job, &slice);
    add_bias(&s);
    for (int row = 0; job->dweight && row < block.size + 2; row++) {
        multiply_row(&s, row);
        fold_row(&s, row);
    }
}

void hd_run_staged_gradient(const hd_conv_job *job) {
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int workers = job->plan->workers;
    const int64_t across = hd_divide_up(conv->source_channels, blocking->sources);
    const int64_t down = hd_divide_up(conv->destination_channels, blocking->destinations);
    staged_block staged = {
        .block = empty_block(job, job->workspace),
        .source_slices = across,
        .destination_slices = down,
        .tile_parts = hd_round_up(
            hd_divide_up((int64_t)workers * TRANSFORM_TASKS_PER_THREAD, across + down), workers),
    };
    begin(job);
    for (int64_t number = 0; number < blocking->blocks; number++) {
        list_block(&staged.block, number);
        staged.first = number == 0;
        for (staged.block.group = 0; staged.block.group < conv->groups; staged.block.group++) {
            hd_parallel_for(job->context, workers, staged.tile_parts * (across + down),
                            transform_task, &staged);
            hd_parallel_for(job->context, workers, blocking->parts * across * down, multiply_task,
                            &staged);
        }
    }
    finish(job);
}
