/* The fused schedule: one task takes a block of tiles through all stages in its own scratch memory.
 * Where blocks are few, several tasks share one, each with a slice of the destination channels. */
#include "conv/cpu/winograd/winograd.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/cpu/winograd/cubes.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/set_aside.h"
#include "conv/cpu/winograd/split.h"

#include <math.h>

/* The bound on a block, and so on the workspace. Past it, weights are no longer the limit. */
enum {
    MAX_TILES = 96,
    MAX_WIDTH = 128,
};

/* Tasks take whole cache lines of the destination, as well as whole panels. */
static int64_t slice_unit(const hd_conv *conv) {
    return hd_max(hd_panel_width(conv), HD_LINE_FLOATS);
}

static int64_t task_count(const hd_conv *conv, const hd_winograd_blocking *blocking) {
    return blocking->blocks.count * blocking->slices * conv->groups;
}

/* What the block will write, and what the next will read: a worker takes its tasks in order. */
static void look_ahead(const hd_tile_block *block, int64_t number, heddle_range channels) {
    const hd_conv_job *job = block->job;
    const hd_conv *conv = job->conv;
    const hd_tile_blocks *blocks = &job->plan->winograd.blocks;
    const hd_block_extent own = hd_block_at(conv, block->tiling, blocks, number);
    const hd_block_extent next = hd_block_at(conv, block->tiling, blocks, number + 1);
    const heddle_range sources = {block->group * conv->source_channels, conv->source_channels};
    channels.first += block->group * conv->destination_channels;
    hd_clear_ahead(block->ahead);
    if (job->sink.addend && job->sink.addend != job->sink.data)
        hd_look_ahead(block->ahead, conv, block->tiling, own, false, job->sink.addend, channels);
    if (!job->sink.stream)
        hd_look_ahead(block->ahead, conv, block->tiling, own, false, job->sink.data, channels);
    hd_look_ahead(block->ahead, conv, block->tiling, next, true, job->source, sources);
}

static void run_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    /* Groups share cache lines, so they go together; slices share no weights, so they go apart. */
    const int64_t number = index / conv->groups % blocking->blocks.count;
    const int64_t slice = index / conv->groups / blocking->blocks.count;
    hd_tile_block block = hd_empty_block(job, blocking->width, hd_worker_scratch(job, worker, 0));
    block.group = index % conv->groups;
    hd_list_tiles(conv, block.tiling, hd_block_at(conv, block.tiling, &blocking->blocks, number),
                  &block.list);
    hd_judge_tiles(&block, (heddle_range){0, block.list.count});
    hd_set_tiles_aside(&block.list, block.tiling);

    const int64_t unit = slice_unit(conv);
    const heddle_range units = heddle_split_evenly(hd_divide_up(conv->destination_channels, unit),
                                                   blocking->slices, slice);
    const int64_t start = units.first * unit;
    const int64_t end = hd_min(start + units.count * unit, conv->destination_channels);
    float *scratch = hd_worker_scratch(job, worker, blocking->scratch_at);
    hd_convolve_directly(&block, (heddle_range){0, block.list.aside.count},
                         (heddle_range){start, end - start}, scratch);
    if (!block.list.count)
        return;

    const heddle_range tiles = {0, block.list.count};
    hd_transform_inputs(&block, tiles, (heddle_range){0, conv->source_channels}, scratch);
    hd_ahead ahead;
    block.ahead = &ahead;
    look_ahead(&block, number, (heddle_range){start, end - start});
    for (int64_t first = start; first < end; first += blocking->width) {
        const heddle_range channels = {first, hd_min(blocking->width, end - first)};
        block.first_channel = first;
        block.later_passes = (end - first - 1) / blocking->width;
        if (block.tiling.cubic)
            hd_multiply_cubes(&block, channels, scratch);
        else
            hd_multiply_positions(&block, (heddle_range){0, hd_position_parts(block.tiling)},
                                  channels, scratch);
        hd_transform_products(&block, tiles, channels, scratch);
    }
}

static void run(const hd_conv_job *job) {
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    hd_find_gains(job, hd_shared_scratch(job, blocking->gains_at));
    hd_parallel_for(job->context, job->plan->workers, task_count(job->conv, blocking), run_task,
                    job);
}

/* `products` is the arithmetic of one block of tiles of one group, over all its slices. */
static double estimate(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                       double products, int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t all_tiles = hd_all_tiles(search);
    const int64_t unit = slice_unit(conv);
    const double input_tiles = hd_mean_input_rows(search, &blocking->blocks);
    const double tiles = hd_mean_product_rows(search, &blocking->blocks),
                 blocks = (double)(blocking->blocks.count * conv->groups);
    const double sources = (double)conv->source_channels, slices = (double)blocking->slices;
    const int64_t channels = hd_round_up(conv->destination_channels, target->simd.lanes);
    const double passes = (double)hd_divide_up(channels, blocking->width);

    /* The matrices of one block. */
    const double positions = tiles * hd_positions_multiplied(conv, tiling);
    const double inputs =
        positions / tiles * input_tiles * sources * (double)hd_operand_bytes(conv, 1);
    const double held = positions * (double)hd_min(blocking->width, channels) * sizeof(float),
                 own = blocking->in_place ? fmax(inputs, held) : inputs + held;
    const double weights = hd_block_weight_bytes(conv, tiling, blocking);
    const double all_weights = weights * (double)conv->groups;
    const double source = (double)hd_source_bytes(conv),
                 destination = (double)hd_destination_bytes(conv);
    const hd_byte_costs byte =
        hd_byte_costs_of(target, workers, source + destination + all_weights + own * workers);
    const double spilled = hd_l2_misses(target, own) * byte.far;

    const double readers = fmin((double)blocking->blocks.count, fmax(1, workers / slices));
    const double missing = hd_l2_misses(
        target, own + (all_weights * readers + source * slices + destination) / workers);
    const double first_weights =
        hd_weight_cycles(conv, target, byte, all_weights, readers, missing);
    const double weights_read =
        first_weights + ((double)blocking->blocks.count - readers) * all_weights *
                            f->fused_weights_again * byte.far *
                            hd_l2_misses(target, own + all_weights / slices);

    const double transforms =
        input_tiles * slices * sources * hd_input_transform_cycles(search) +
        tiles * (double)conv->destination_channels * hd_output_transform_cycles(search) +
        (passes - 1) * positions * f->fused_pass + (conv->groups > 1 ? f->fused_group : 0) +
        slices * (double)(blocking->blocks.planes + conv->planes.kernel - 1) * f->fused_plane;
    /* The transforms wait for what is not prefetched: some of the tensors, and their matrices. */
    const double waiting =
        missing * byte.far *
            ((source + destination) * f->fused_tensors +
             source * (slices - 1) * f->fused_source_again) +
        blocks *
            (f->fused_write * slices * inputs +
             (blocking->in_place ? f->fused_in_place : f->fused_held * passes) * held) *
            spilled +
        workers * own * f->fused_scratch * byte.far;
    const double cycles =
        blocks * transforms + waiting +
        hd_prefetched_cycles(blocks * products,
                             weights_read + blocks * passes * inputs * f->fused_read * spilled);
    const int64_t slice = hd_divide_up(hd_divide_up(channels, unit), blocking->slices) * unit;
    return hd_loop_cycles(
        target, cycles, task_count(conv, blocking),
        hd_unevenness(hd_product_rows(&blocking->blocks), blocking->blocks.count, all_tiles) *
            hd_unevenness(slice, blocking->slices, channels),
        workers);
}

static double offer_width(const hd_conv_search *search, int workers, hd_winograd_blocking blocking,
                          double products) {
    hd_conv_candidate candidate = {.winograd = blocking};
    hd_winograd_lay_out(search, blocking.width, &candidate.worker_bytes, &candidate);
    if (products == 0)
        products = hd_block_product_cycles(search, &candidate.winograd);
    candidate.workers = (int)hd_min(workers, task_count(search->conv, &blocking));
    candidate.cycles = estimate(search, &candidate.winograd, products, candidate.workers);
    hd_conv_offer(search, &candidate);
    return products;
}

/* A slice goes in passes of up to MAX_WIDTH channels, or in a single one, which can be in place. */
static void offer_widths(const hd_conv_search *search, int workers, hd_winograd_blocking blocking) {
    const int64_t unit = slice_unit(search->conv);
    const int64_t slice =
        hd_divide_up(hd_divide_up(search->conv->destination_channels, unit), blocking.slices);
    double products = 0;
    const int64_t widest = hd_tiling_of_search(search).cubic ? 0 : MAX_WIDTH;
    for (int64_t units = 1; units < slice && units * unit <= widest; units *= 2) {
        blocking.width = hd_even_block(slice, units) * unit;
        products = offer_width(search, workers, blocking, products);
        if (blocking.late_weights)
            return;
        products = blocking.on_tiles ? 0 : products; /* each pass splits the inputs again */
    }
    blocking.width = slice * unit;
    blocking.in_place = !blocking.late_weights;
    offer_width(search, workers, blocking, products);
}

static void offer_depths(const hd_conv_search *search, int workers, hd_winograd_blocking blocking) {
    int64_t depths[HD_MOST_DEPTHS];
    for (int i = 0, count = hd_list_depths(search, &blocking, depths); i < count; i++) {
        blocking.depth = depths[i];
        offer_widths(search, workers, blocking);
    }
}

static void offer_blocks(const hd_conv_search *search, int workers, int64_t slices, int64_t tiles,
                         bool on_tiles) {
    /* As many more blocks as give all workers the same number of tasks. */
    const int64_t sharing = hd_divide_up(workers, slices * search->conv->groups);
    hd_winograd_blocking blocking = {hd_cut_blocks(search, tiles, sharing), .slices = slices,
                                     .on_tiles = on_tiles};
    offer_depths(search, workers, blocking);
    blocking.late_weights = true;
    if (blocking.blocks.count <= 4 * sharing && !hd_tiling_of_search(search).cubic && !on_tiles)
        offer_depths(search, workers, blocking);
}

/* Whole tiles of the kernel that multiplies. */
static void offer_sizes(const hd_conv_search *search, int workers, bool on_tiles) {
    static const int64_t block_sizes[2][9] = {{6, 12, 18, 24, 36, 48, 72, MAX_TILES},
                                              {16, 32, 48, 64, MAX_TILES, 128}};
    const hd_conv *conv = search->conv;
    const int64_t tiles = hd_all_tiles(search);
    const int64_t units = hd_divide_up(conv->destination_channels, slice_unit(conv));
    for (const int64_t *wanted = block_sizes[on_tiles]; *wanted; wanted++) {
        const int64_t size = *wanted * (hd_tiling_of_search(search).cubic ? 2 : 1),
                      blocks = hd_divide_up(tiles, size) * conv->groups;
        const int64_t slices = hd_min(units, hd_divide_up(workers, blocks));
        offer_blocks(search, workers, 1, size, on_tiles);
        if (slices > 1)
            offer_blocks(search, workers, slices, size, on_tiles);
        if (size >= tiles)
            break;
    }
}

static const char *propose(const hd_conv_search *search) {
    const char *declined = hd_winograd_declines(search);
    if (declined)
        return declined;
    const double work =
        (double)hd_destination_bytes(search->conv) * (double)search->conv->source_channels / 64;
    for (int workers = hd_most_workers(search->target, work); workers;
         workers = hd_fewer_workers(workers, work)) {
        offer_sizes(search, workers, false);
        if (hd_winograd_split_kernel(search))
            offer_sizes(search, workers, true);
    }
    return NULL;
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    hd_winograd_explain(conv, target, plan, false, explanation);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "tasks", task_count(conv, blocking),
                     "%" PRId64 " blocks of tiles x %" PRId64 " slices of channels",
                     blocking->blocks.count, blocking->slices * conv->groups);
}

const hd_conv_method hd_winograd_fused_method = {propose, run, explain,
                                                 .list_settings = hd_winograd_list_settings};
