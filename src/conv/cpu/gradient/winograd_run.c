/* The two drivers of the Winograd weight gradient. */
#include "conv/cpu/gradient/winograd.h"

#include "base/parallel.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/set_aside.h"
#include "matmul/split_matrices.h"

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
    float *scratch; /* the worker's own */
} summation;

static hd_panel panel_of(const summation *s, int64_t done) {
    const hd_conv_job *job = s->block->job;
    return hd_panel_at(job->conv, s->slice->group, s->slice->destinations.first + done);
}

static float *sums_of(const summation *s, const hd_panel *panel, int64_t position) {
    const hd_conv_job *job = s->block->job;
    const int64_t index =
        (panel->channel - s->slice->destinations.first) / hd_panel_width(job->conv);
    return s->sums + (index * s->positions + position % s->positions) *
                         hd_position_floats(job->conv, &job->plan->gradient);
}

static heddle_range tiles_at(const summation *s, int64_t position) {
    return heddle_split_evenly(hd_rows_at(s->block, position) * s->block->list.planes.count,
                               s->parts, s->part);
}

static const float *dy_at(const summation *s, const hd_panel *panel, int64_t position,
                          int64_t tile) {
    const hd_matrices dy = hd_dy_panel(s->block, panel);
    return dy.data + position * dy.plane + tile * dy.row;
}

/* Those of a position's tiles at which a plane of the kernel meets no padding. */
static heddle_range tiles_for_tap(const summation *s, int64_t position, heddle_range tiles,
                                  int64_t tap) {
    const heddle_range planes = hd_planes_for_tap(s->block, tap);
    const int64_t in_plane = hd_rows_at(s->block, position), end = tiles.first + tiles.count;
    const int64_t first = hd_clamp(planes.first * in_plane, tiles.first, end);
    return (heddle_range){first,
                          hd_clamp((planes.first + planes.count) * in_plane, first, end) - first};
}

/* The products of one position for some of its tiles, while the next such piece is fetched. */
static void multiply_tiles(const summation *s, int64_t position, heddle_range tiles,
                           bool accumulate, int64_t next_position, int64_t next_tile) {
    const hd_conv_job *job = s->block->job;
    const hd_matrices inputs = s->block->inputs;
    const int64_t width = hd_panel_width(job->conv), channels = s->slice->destinations.count;
    const int64_t taps = job->conv->planes.kernel, in_plane = hd_rows_at(s->block, position);
    const int64_t step_bytes = hd_operand_bytes(job->conv, tiles.count);
    int64_t calls = hd_divide_up(channels, width) * taps;
    const int64_t later_calls = (hd_positions(s->block->tiling) - 1 - position) * calls;
    hd_prefetch next_inputs = hd_whole_range(
        inputs.data + next_position * inputs.plane + next_tile * inputs.row,
        hd_operand_bytes(job->conv, (tiles.count + (taps - 1) * in_plane) * inputs.row));
    hd_strided_product product = {
        .rows = s->slice->sources.count, .stride = inputs.row, .accumulate = accumulate};
    for (int64_t done = 0; done < channels; done += width) {
        const bool last = done + width >= channels;
        const hd_panel panel = panel_of(s, done), next = panel_of(s, last ? 0 : done + width);
        hd_prefetch next_dy = hd_whole_range(last ? dy_at(s, &next, next_position, next_tile)
                                                  : dy_at(s, &next, position, tiles.first),
                                             step_bytes * next.width);
        product.width = product.sums_stride = panel.width;
        product.sums = sums_of(s, &panel, position);
        for (int64_t tap = 0; tap < taps; tap++, calls--) {
            const heddle_range some = taps > 1 ? tiles_for_tap(s, position, tiles, tap) : tiles;
            product.matrix =
                inputs.data + position * inputs.plane + (some.first + tap * in_plane) * inputs.row;
            product.panel = dy_at(s, &panel, position, some.first);
            product.depth = some.count;
            product.prefetch[HD_NEXT_PANEL] = hd_next_part(&next_dy, taps - tap);
            product.prefetch[HD_NEXT_MATRIX] = hd_next_part(&next_inputs, calls);
            product.prefetch[HD_NEXT_TENSOR] = hd_take_ahead(s->block->ahead, calls + later_calls);
            job->conv->matmul->strided->multiply_transposed(&product);
            product.sums += product.rows * panel.width;
        }
    }
}

/* The same by split products. */
static void multiply_on_tiles(const summation *s, int64_t position, heddle_range tiles,
                              bool accumulate) {
    const hd_conv_job *job = s->block->job;
    const hd_split_kernel *kernel = hd_split_kernel_for(&job->target->cpu, HD_MOST_PIECES);
    const hd_matrices inputs = s->block->inputs;
    const int64_t taps = job->conv->planes.kernel, sources = s->slice->sources.count;
    char *right = (char *)s->scratch + hd_split_matrix_bytes(HD_MOST_PIECES, sources, tiles.count);
    hd_split_product product = hd_empty_split_product(kernel);
    for (int64_t tap = 0; tap < taps; tap++) {
        const heddle_range some = taps > 1 ? tiles_for_tap(s, position, tiles, tap) : tiles;
        const int64_t row = some.first + tap * hd_rows_at(s->block, position);
        hd_split_left(kernel,
                      (hd_matrix){inputs.data + position * inputs.plane + row * inputs.row, sources,
                                  some.count, 1, inputs.row},
                      s->scratch, &product);
        product.ahead = hd_take_ahead(s->block->ahead,
                                      (hd_positions(s->block->tiling) - position) * taps - tap);
        for (int64_t done = 0; done < s->slice->destinations.count;
             done += hd_panel_width(job->conv)) {
            const hd_panel panel = panel_of(s, done);
            hd_split_right(kernel,
                           (hd_matrix){dy_at(s, &panel, position, some.first), some.count,
                                       panel.width, panel.width, 1},
                           right, &product);
            hd_multiply_split(kernel, product,
                              sums_of(s, &panel, position) + tap * sources * panel.width,
                              panel.width, accumulate);
            product.ahead.bytes = 0;
        }
    }
}

static void multiply_row(summation *s, int64_t row) {
    const int64_t points = s->block->tiling.columns.points,
                  last = hd_positions(s->block->tiling) - 1;
    for (int64_t position = row * points; position < (row + 1) * points; position++) {
        const heddle_range tiles = tiles_at(s, position);
        const int64_t block =
            hd_even_block(hd_max(tiles.count, 1), s->block->job->plan->gradient.block);
        int64_t done = 0;
        do { /* a position without tiles still gets its zeros */
            const heddle_range some = {tiles.first + done, hd_min(block, tiles.count - done)};
            const bool accumulate = s->accumulate || done > 0;
            done += some.count;
            const int64_t next = done < tiles.count ? position : hd_min(position + 1, last);
            if (s->block->job->plan->gradient.on_tiles)
                multiply_on_tiles(s, position, some, accumulate);
            else
                multiply_tiles(s, position, some, accumulate, next,
                               done < tiles.count ? tiles.first + done : tiles_at(s, next).first);
        } while (done < tiles.count);
    }
}

static void fold_row(const summation *s, int64_t row) {
    const hd_conv_job *job = s->block->job;
    const hd_tiling tiling = s->block->tiling;
    for (int64_t done = 0; done < s->slice->destinations.count;) {
        const hd_panel panel = panel_of(s, done);
        const hd_weight_row sums = {tiling,
                                    (int)row,
                                    s->slice->sources.count,
                                    panel.width,
                                    job->conv->taps * panel.width,
                                    hd_position_floats(job->conv, &job->plan->gradient)};
        const float *from = sums_of(s, &panel, row * tiling.columns.points);
        float *to = hd_slice_panel(job->conv, s->slice, &panel);
        for (int64_t tap = 0; tap < job->conv->planes.kernel; tap++)
            HD_KERNELS_FOR(hd_winograd_weights, job->isa)
                ->fold_weights(&sums, from + tap * sums.channels * panel.width,
                               to + tap * hd_plane_taps(job->conv) * panel.width);
        done += panel.channels;
    }
    if (row == tiling.rows.points - 1)
        hd_count_additions(&s->slice->weights, HD_FOLD_ADDITIONS);
}

static void add_bias(const summation *s) {
    const heddle_range tiles =
        heddle_split_evenly(s->block->list.count * s->block->list.planes.count, s->parts, s->part);
    for (int64_t done = 0; s->slice->bias && done < s->slice->destinations.count;) {
        const hd_panel panel = panel_of(s, done);
        HD_KERNELS_FOR(hd_gradient, s->block->job->isa)
            ->add_rows(dy_at(s, &panel, hd_positions(s->block->tiling), tiles.first), panel.width,
                       tiles.count, panel.channels, s->slice->bias + done);
        done += panel.channels;
    }
}

/* With its tiles, inputs and dy in `scratch`. */
static hd_tile_block empty_block(const hd_conv_job *job, char *scratch) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_tile_block block = {
        .job = job,
        .tiling = hd_tiling_of_plan(job->conv, job->plan),
        .list = {.tiles = (void *)(scratch + blocking->table_at)},
        .gains = hd_shared_scratch(job, blocking->gains_at),
        .inputs = hd_gradient_inputs(job->conv, blocking),
        .products = {.data = (void *)(scratch + blocking->panels_at),
                     .plane = hd_product_rows(&blocking->blocks) | 1},
    };
    block.inputs.data = (void *)(scratch + blocking->matrix_at);
    return block;
}

static hd_block_extent extent_of(const hd_tile_block *block, int64_t number) {
    return hd_block_at(block->job->conv, block->tiling, &block->job->plan->gradient.blocks, number);
}

static void list_block(hd_tile_block *block, int64_t number) {
    hd_list_tiles(block->job->conv, block->tiling, extent_of(block, number), &block->list);
}

/* A slice's channels of both tensors, in another block. */
static void look_ahead(const hd_tile_block *block, const hd_slice *slice, int64_t number) {
    const hd_conv *conv = block->job->conv;
    heddle_range sources = slice->sources, destinations = slice->destinations;
    sources.first += slice->group * conv->source_channels;
    destinations.first += slice->group * conv->destination_channels;
    const hd_block_extent extent = extent_of(block, number);
    hd_clear_ahead(block->ahead);
    hd_look_ahead(block->ahead, conv, block->tiling, extent, true, block->job->source, sources);
    hd_look_ahead(block->ahead, conv, block->tiling, extent, false, block->job->dy, destinations);
}

/* ---- Fused ---- */

static void run_fused_task(const void *argument, int64_t task, int worker) {
    const hd_conv_job *job = argument;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const hd_slice slice = hd_slice_of_task(job, task, worker);
    if (!job->dweight && !slice.bias)
        return;
    hd_tile_block block = empty_block(job, hd_worker_scratch(job, worker, 0));
    hd_ahead ahead;
    block.ahead = &ahead;
    block.group = slice.group;
    block.first_source = slice.sources.first;
    block.first_channel = slice.destinations.first;
    summation s = {.block = &block,
                   .slice = &slice,
                   .parts = 1,
                   .sums = hd_worker_scratch(job, worker, blocking->products_at),
                   .positions = hd_positions(block.tiling),
                   .scratch = hd_worker_scratch(job, worker, blocking->scratch_at)};
    float *scratch = s.scratch;

    hd_clear_slice(job, &slice);
    const heddle_range blocks =
        heddle_split_evenly(blocking->blocks.count, blocking->parts, slice.part);
    for (int64_t done = 0; done < blocks.count; done++) {
        list_block(&block, blocks.first + done);
        if (job->dweight) {
            hd_weigh_gradient_tiles(&block, (heddle_range){0, block.list.count}, slice.sources,
                                    slice.destinations);
            hd_judge_gradient_tiles(&block.list);
        }
        hd_set_tiles_aside(&block.list, block.tiling);
        hd_add_gradients_directly(&block, (heddle_range){0, block.list.aside.count}, &slice,
                                  scratch);
        const heddle_range tiles = {0, block.list.count};
        hd_transform_dy(&block, tiles, slice.destinations, scratch);
        add_bias(&s);
        if (!job->dweight)
            continue;
        hd_transform_inputs(&block, tiles, slice.sources, scratch);
        look_ahead(&block, &slice, blocks.first + done + 1);
        s.accumulate = done % HD_BLOCKS_PER_FOLD > 0;
        for (int row = 0; row < block.tiling.rows.points; row++) {
            multiply_row(&s, row);
            if (done + 1 == blocks.count || (done + 1) % HD_BLOCKS_PER_FOLD == 0)
                fold_row(&s, row);
        }
    }
    hd_finish_slice(job, &slice);
}

void hd_run_fused_gradient(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_find_gains(job, hd_shared_scratch(job, blocking->gains_at));
    hd_parallel_for(job->context, job->plan->workers,
                    blocking->parts * hd_slice_count(job->conv, blocking), run_fused_task, job);
    hd_finish_gradients(job);
}

/* ---- Staged ---- */

typedef struct {
    hd_tile_block block; /* its inputs are those of the first slice, and the others follow */
    bool first, last;    /* of the blocks */
    int64_t source_slices, destination_slices;
    int64_t tile_parts; /* of the transforms */
} staged_block;

static hd_tile_block block_for_sources(const staged_block *staged, int64_t first_source) {
    hd_tile_block block = staged->block;
    block.first_source = first_source;
    block.inputs.data += first_source / block.job->plan->gradient.sources *
                         hd_positions(block.tiling) * block.inputs.plane;
    return block;
}

static void weigh_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const staged_block *staged = argument;
    const hd_tile_block *block = &staged->block;
    hd_weigh_gradient_tiles(block,
                            heddle_split_evenly(block->list.count, staged->tile_parts, index),
                            (heddle_range){0, block->job->conv->source_channels},
                            (heddle_range){0, block->job->conv->destination_channels});
}

static void transform_task(const void *argument, int64_t index, int worker) {
    const staged_block *staged = argument;
    const hd_conv_job *job = staged->block.job;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int64_t slices = staged->source_slices + staged->destination_slices;
    const heddle_range tiles =
        heddle_split_evenly(staged->block.list.count, staged->tile_parts, index / slices);
    float *scratch = hd_worker_scratch(job, worker, blocking->scratch_at);
    if (index % slices < staged->destination_slices) {
        const int64_t first = index % slices * blocking->destinations;
        const int64_t count =
            hd_min(blocking->destinations, job->conv->destination_channels - first);
        hd_transform_dy(&staged->block, tiles, (heddle_range){first, count}, scratch);
    } else if (job->dweight) {
        const int64_t first = (index % slices - staged->destination_slices) * blocking->sources;
        const int64_t count = hd_min(blocking->sources, job->conv->source_channels - first);
        const hd_tile_block block = block_for_sources(staged, first);
        hd_transform_inputs(&block, tiles, (heddle_range){first, count}, scratch);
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
                   .positions = block.tiling.columns.points,
                   .scratch = hd_worker_scratch(job, worker, job->plan->gradient.scratch_at)};
    if (staged->first)
        hd_clear_slice(job, &slice);
    hd_add_gradients_directly(&block, heddle_split_evenly(block.list.aside.count, s.parts, s.part),
                              &slice, s.scratch);
    add_bias(&s);
    for (int row = 0; job->dweight && block.list.count && row < block.tiling.rows.points; row++) {
        multiply_row(&s, row);
        fold_row(&s, row);
    }
    if (staged->last)
        hd_finish_slice(job, &slice);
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
    hd_find_gains(job, hd_shared_scratch(job, blocking->gains_at));
    for (int64_t number = 0; number < blocking->blocks.count; number++) {
        staged.first = number == 0;
        staged.last = number + 1 == blocking->blocks.count;
        for (staged.block.group = 0; staged.block.group < conv->groups; staged.block.group++) {
            list_block(&staged.block, number);
            if (job->dweight) {
                hd_parallel_for(job->context, workers, staged.tile_parts, weigh_task, &staged);
                hd_judge_gradient_tiles(&staged.block.list);
            }
            hd_set_tiles_aside(&staged.block.list, staged.block.tiling);
            hd_parallel_for(job->context, workers, staged.tile_parts * (across + down),
                            transform_task, &staged);
            hd_parallel_for(job->context, workers, blocking->parts * across * down, multiply_task,
                            &staged);
        }
    }
    hd_finish_gradients(job);
}
