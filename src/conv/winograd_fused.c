/* The fused schedule: one task takes a block of tiles through all stages in its own scratch memory.
 * Where blocks are few, several tasks share one, each with a slice of the destination channels. */
#include "conv/winograd.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"

#include <math.h>
#include <string.h>

/* The bound on a block, and so on the workspace. Past it, weights are no longer the limit. */
enum {
    MAX_TILES = 16 * HD_TILE_ROWS
};

/* Tasks take whole cache lines of the destination, as well as whole panels. */
static int64_t slice_unit(hd_simd_shape simd) {
    return hd_max(hd_panel_width(simd), HD_LINE_FLOATS);
}

static int64_t task_count(const hd_conv *conv, const hd_winograd_blocking *blocking) {
    return blocking->blocks * blocking->slices * conv->groups;
}

static void run_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    /* Groups share cache lines, so they go together; slices share no weights, so they go apart. */
    const int64_t number = index / conv->groups % blocking->blocks;
    const int64_t slice = index / conv->groups / blocking->blocks;
    hd_tile_block block = {
        .job = job,
        .size = job->plan->solver->variant,
        .group = index % conv->groups,
        .list = {.tiles = hd_worker_scratch(job, worker, blocking->tiles_at)},
        .zeros = hd_shared_scratch(job, blocking->zeros_at),
        .inputs = hd_matrices_for(blocking->tiles, conv->source_channels),
        .products = hd_matrices_for(blocking->tiles, blocking->width),
    };
    block.inputs.data = hd_worker_scratch(job, worker, blocking->inputs_at);
    block.products.data = hd_worker_scratch(job, worker, blocking->products_at);
    hd_list_tiles(conv, block.size,
                  heddle_split_evenly(hd_tile_count(conv, block.size), blocking->blocks, number),
                  &block.list);
    float *scratch = hd_worker_scratch(job, worker, blocking->scratch_at);
    const heddle_range tiles = {0, block.list.count};
    hd_transform_inputs(&block, tiles, (heddle_range){0, conv->source_channels}, scratch);

    const int64_t unit = slice_unit(job->target->simd);
    const heddle_range units = heddle_split_evenly(hd_divide_up(conv->destination_channels, unit),
                                                   blocking->slices, slice);
    const int64_t end = hd_min((units.first + units.count) * unit, conv->destination_channels);
    hd_prefetch source = hd_tiles_after(&block, false, (heddle_range){0, conv->source_channels},
                                        number, blocking->blocks);
    for (int64_t first = units.first * unit; first < end; first += blocking->width) {
        const heddle_range channels = {first, hd_min(blocking->width, end - first)};
        block.first_channel = first;
        block.ahead = hd_next_part(&source, hd_divide_up(end - first, blocking->width));
        hd_multiply_positions(&block, (heddle_range){0, block.size + 2}, channels, scratch);
        hd_transform_products(&block, tiles, channels, scratch);
    }
}

static void run(const hd_conv_job *job) {
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    memset(hd_shared_scratch(job, blocking->zeros_at), 0,
           (size_t)job->conv->source_channels * sizeof(float));
    hd_parallel_for(job->context, job->plan->workers, task_count(job->conv, blocking), run_task,
                    job);
}

/* `products` is the arithmetic of one block of tiles of one group, over all its slices. */
static double estimate(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                       double products, int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const int size = search->solver->variant;
    const int64_t all_tiles = hd_tile_count(conv, size), unit = slice_unit(target->simd);
    const double tiles = (double)all_tiles / (double)blocking->blocks,
                 blocks = (double)(blocking->blocks * conv->groups);
    const double sources = (double)conv->source_channels, slices = (double)blocking->slices;
    const int64_t channels = hd_round_up(conv->destination_channels, target->simd.lanes);
    const double passes = (double)hd_divide_up(channels, blocking->width);

    /* The matrices of one block. */
    const double positions =
        tiles * (double)hd_winograd_positions(size) * hd_positions_multiplied(conv, size);
    const double inputs = positions * sources * sizeof(float);
    const double held = positions * (double)hd_min(blocking->width, channels) * sizeof(float),
                 own = inputs + held;
    const double weights = hd_block_weight_bytes(conv, target->simd, size, blocking->late_weights);
    const double all_weights = weights * (double)conv->groups;
    const double source = (double)hd_source_bytes(conv),
                 destination = (double)hd_destination_bytes(conv);
    const hd_byte_costs byte =
        hd_byte_costs_of(target, workers, source + destination + all_weights + own * workers);
    const double spilled = hd_l2_misses(target, own) * byte.far;

    const double readers = fmin((double)blocking->blocks, fmax(1, workers / slices));
    const double missing = hd_l2_misses(
        target, own + (all_weights * readers + source * slices + destination) / workers);
    const double first_weights =
        hd_weight_cycles(conv, target, byte, all_weights, readers, missing);
    const double weights_read =
        first_weights + ((double)blocking->blocks - readers) * all_weights *
                            f->fused_weights_again * byte.far *
                            hd_l2_misses(target, own + all_weights / slices);

    const double transforms =
        tiles * (slices * sources * hd_input_transform_cycles(search) +
                 (double)conv->destination_channels * hd_output_transform_cycles(search)) +
        (passes - 1) * positions * f->fused_pass;
    /* The transforms wait for what is not prefetched: some of the tensors, and their matrices. */
    const double waiting =
        missing * byte.far *
            ((source + destination) * f->fused_tensors +
             source * (slices - 1) * f->fused_source_again) +
        blocks * (f->fused_write * slices * inputs + f->fused_held * passes * held) * spilled;
    const double cycles =
        blocks * transforms + waiting +
        hd_prefetched_cycles(blocks * products,
                             weights_read + blocks * passes * inputs * f->fused_read * spilled);
    const int64_t slice = hd_divide_up(hd_divide_up(channels, unit), blocking->slices) * unit;
    return hd_loop_cycles(target, cycles, task_count(conv, blocking),
                          hd_unevenness(blocking->tiles, blocking->blocks, all_tiles) *
                              hd_unevenness(slice, blocking->slices, channels),
                          workers);
}

static void offer_widths(const hd_conv_search *search, int workers, hd_winograd_blocking blocking) {
    const hd_conv *conv = search->conv;
    const int64_t unit = slice_unit(search->target->simd);
    const int64_t slice =
        hd_divide_up(hd_divide_up(conv->destination_channels, unit), blocking.slices);
    const double tiles =
        (double)hd_tile_count(conv, search->solver->variant) / (double)blocking.blocks;
    double products = 0;
    for (int64_t units = 1; units < 2 * slice && units * unit <= 128; units *= 2) {
        hd_conv_candidate candidate = {.winograd = blocking};
        candidate.winograd.width = hd_even_block(slice, units) * unit;
        hd_winograd_lay_out(search, candidate.winograd.width, &candidate.worker_bytes, &candidate);
        if (units == 1)
            products = hd_block_product_cycles(search, &candidate.winograd, tiles);
        const int64_t tasks = task_count(conv, &blocking);
        candidate.workers = (int)hd_min(workers, tasks);
        candidate.cycles = estimate(search, &candidate.winograd, products, candidate.workers);
        hd_conv_offer(search, &candidate);
        if (blocking.late_weights)
            break;
    }
}

static void offer_blocks(const hd_conv_search *search, int workers, int64_t slices, int64_t most) {
    const int64_t tiles = hd_tile_count(search->conv, search->solver->variant);
    /* As many more blocks as give all workers the same number of tasks. */
    const int64_t sharing = hd_divide_up(workers, slices * search->conv->groups);
    hd_winograd_blocking blocking = {.slices = slices};
    blocking.blocks = hd_min(tiles, hd_round_up(hd_divide_up(tiles, most), sharing));
    blocking.tiles = hd_divide_up(tiles, blocking.blocks);
    offer_widths(search, workers, blocking);
    blocking.late_weights = true;
    if (blocking.blocks <= 4 * sharing)
        offer_widths(search, workers, blocking);
}

static void offer_sizes(const hd_conv_search *search, int workers) {
    static const int64_t block_sizes[] = {6, 12, 18, 24, 36, 48, 72, MAX_TILES};
    const hd_conv *conv = search->conv;
    const int64_t tiles = hd_tile_count(conv, search->solver->variant);
    const int64_t units =
        hd_divide_up(conv->destination_channels, slice_unit(search->target->simd));
    for (size_t i = 0; i < HD_COUNT(block_sizes); i++) {
        const int64_t blocks = hd_divide_up(tiles, block_sizes[i]) * conv->groups;
        offer_blocks(search, workers, 1, block_sizes[i]);
        const int64_t slices = hd_min(units, hd_divide_up(workers, blocks));
        if (slices > 1)
            offer_blocks(search, workers, slices, block_sizes[i]);
        if (block_sizes[i] >= tiles)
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
         workers = hd_fewer_workers(workers, work))
        offer_sizes(search, workers);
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
                     blocking->blocks, blocking->slices * conv->groups);
}

const hd_conv_method hd_winograd_fused_method = {propose, run, explain, hd_winograd_list_settings};
