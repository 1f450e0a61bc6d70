/* The staged schedule: all threads work on one block of tiles, a stage at a time. The products are
 * split by rows of positions and by destination channels, so that even a single tile keeps many
 * threads busy and each weight is read by one of them. */
#include "conv/cpu/winograd/winograd.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/set_aside.h"
#include "conv/cpu/winograd/split.h"

#include <math.h>

enum {
    MAX_TILES = 384,
    TRANSFORM_CHANNELS = 64, /* per task */
    TRANSFORM_TASKS_PER_THREAD = 4,
};

/* A stage's tasks: `items` tiles or rows of positions in `parts` parts, by pieces of channels. */
typedef struct {
    hd_stage *function;
    int64_t items, parts;
    int64_t channels, piece;
    const hd_tile_block *block;
} stage;

static int64_t task_count(const stage *s) {
    return s->parts * hd_divide_up(s->channels, s->piece);
}

static stage transform_stage(hd_stage *function, int64_t tiles, int64_t channels, int workers) {
    const int64_t parts = hd_divide_up((int64_t)workers * TRANSFORM_TASKS_PER_THREAD,
                                       hd_divide_up(channels, TRANSFORM_CHANNELS));
    return (stage){function, tiles, hd_min(tiles, parts), channels, TRANSFORM_CHANNELS, NULL};
}

/* Each part reads all the weights of its channels, so parts are as few as keep the workers even. */
static stage direct_stage(int64_t tiles, int64_t channels, int workers) {
    const int64_t parts =
        hd_balancing_parts(hd_divide_up(channels, TRANSFORM_CHANNELS), workers, tiles);
    return (stage){hd_convolve_directly, tiles, parts, channels, TRANSFORM_CHANNELS, NULL};
}

static stage product_stage(const hd_conv *conv, hd_tiling tiling,
                           const hd_winograd_blocking *blocking) {
    return (stage){hd_multiply_positions,      hd_position_parts(tiling), blocking->slices,
                   conv->destination_channels, blocking->width,           NULL};
}

static void run_task(const void *argument, int64_t index, int worker) {
    const stage *s = argument;
    const hd_conv_job *job = s->block->job;
    const int64_t first = index / s->parts * s->piece;
    s->function(s->block, heddle_split_evenly(s->items, s->parts, index % s->parts),
                (heddle_range){first, hd_min(s->piece, s->channels - first)},
                hd_worker_scratch(job, worker, job->plan->winograd.scratch_at));
}

static void run_stage(const hd_tile_block *block, stage s) {
    s.block = block;
    hd_parallel_for(block->job->context, block->job->plan->workers, task_count(&s), run_task, &s);
}

static void judge_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_tile_block *block = argument;
    hd_judge_tiles(block, heddle_split_evenly(block->list.count, block->job->plan->workers, index));
}

static void run_stages(hd_tile_block *block) {
    const hd_conv_job *job = block->job;
    const int64_t sources = job->conv->source_channels,
                  destinations = job->conv->destination_channels;
    const int workers = job->plan->workers;
    hd_parallel_for(job->context, workers, workers, judge_task, block);
    hd_set_tiles_aside(&block->list, block->tiling);
    if (block->list.aside.count)
        run_stage(block, direct_stage(block->list.aside.count, destinations, workers));
    if (!block->list.count)
        return;
    run_stage(block, transform_stage(hd_transform_inputs, block->list.count, sources, workers));
    run_stage(block, product_stage(job->conv, block->tiling, &job->plan->winograd));
    run_stage(block,
              transform_stage(hd_transform_products, block->list.count, destinations, workers));
}

static void run(const hd_conv_job *job) {
    const hd_conv *conv = job->conv;
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    hd_tile_block block = hd_empty_block(job, conv->destination_channels, job->workspace);
    hd_find_gains(job, hd_shared_scratch(job, blocking->gains_at));
    for (int64_t index = 0; index < blocking->blocks.count; index++) {
        for (block.group = 0; block.group < conv->groups; block.group++) {
            hd_list_tiles(conv, block.tiling,
                          hd_block_at(conv, block.tiling, &blocking->blocks, index), &block.list);
            run_stages(&block);
        }
    }
}

static double stage_cycles(const hd_target *target, stage s, double cycles, int workers) {
    const double unevenness = hd_unevenness(hd_divide_up(s.items, s.parts), s.parts, s.items) *
                              hd_unevenness(s.piece, hd_divide_up(s.channels, s.piece), s.channels);
    return hd_loop_cycles(target, cycles, task_count(&s), unevenness, workers);
}

/* Between stages the matrices pass from one core to another, the inputs to several. */
static double block_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                           int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t sources = conv->source_channels, destinations = conv->destination_channels;
    const double tiles = hd_mean_product_rows(search, &blocking->blocks);
    const double input_tiles = hd_mean_input_rows(search, &blocking->blocks);
    const double blocks = (double)blocking->blocks.count, shares = blocks * (double)conv->groups;
    const double source = (double)hd_source_bytes(conv),
                 destination = (double)hd_destination_bytes(conv);

    const double rows = tiles * hd_positions_multiplied(conv, tiling);
    const double inputs = rows / tiles * input_tiles * (double)hd_operand_bytes(conv, sources),
                 held = rows * (double)destinations * sizeof(float);
    const double weights = hd_block_weight_bytes(conv, tiling, blocking);
    const double all_weights = weights * (double)conv->groups;
    const double passes = (double)hd_divide_up(destinations, blocking->width),
                 readers = fmin(passes, workers);
    const double weight_readers = blocking->late_weights ? (double)blocking->slices : 1;
    const double own = (inputs * readers + held + all_weights * weight_readers) / workers;
    const hd_byte_costs byte =
        hd_byte_costs_of(target, workers, source + destination + inputs + held + all_weights);
    const double missing = hd_l2_misses(target, own + (source + destination) / workers);
    const double spilled = hd_l2_misses(target, own) * byte.far,
                 tensor_byte = f->staged_tensors * missing * byte.far;

    const double first =
        input_tiles * (double)sources * hd_input_transform_cycles(search) +
        source / shares * tensor_byte +
        inputs * ((f->staged_write + f->staged_readers * readers) * byte.hand_over +
                  f->staged_spill * spilled);
    const double weights_read =
        (hd_weight_cycles(conv, target, byte, weights, weight_readers, missing) +
         (blocks - 1) * weights * weight_readers * spilled) /
        blocks;
    const double inputs_read =
        inputs * (f->staged_read * readers * byte.hand_over +
                  f->staged_read_again * (passes - readers) *
                      hd_l2_misses(target, inputs + weights / passes) * byte.far);
    const double middle = hd_prefetched_cycles(hd_block_product_cycles(search, blocking),
                                               weights_read + inputs_read) +
                          held * (f->staged_held * byte.hand_over + f->staged_spill * spilled);
    const double last = tiles * (double)destinations * hd_output_transform_cycles(search) +
                        destination / shares * tensor_byte + held * f->staged_held * byte.hand_over;

    /* Parts of the positions that no tile uses give tasks with nothing to do. */
    stage products = product_stage(conv, tiling, blocking);
    products.items = tiling.rows.points > 1 ? hd_points_needed(&conv->rows, tiling.rows)
                                            : hd_points_needed(&conv->columns, tiling.columns);
    products.parts = hd_min(products.parts, products.items);
    return tiles * f->staged_tile +
           stage_cycles(target, transform_stage(NULL, blocking->blocks.tiles, sources, workers),
                        first, workers) +
           stage_cycles(target, products, middle, workers) +
           stage_cycles(target,
                        transform_stage(NULL, blocking->blocks.tiles, destinations, workers), last,
                        workers);
}

static void offer(const hd_conv_search *search, int workers, hd_winograd_blocking blocking) {
    int64_t depths[HD_MOST_DEPTHS];
    for (int i = 0, count = hd_list_depths(search, &blocking, depths); i < count; i++) {
        blocking.depth = depths[i];
        hd_conv_candidate candidate = {.workers = workers, .winograd = blocking};
        hd_winograd_lay_out(search, search->conv->destination_channels, &candidate.shared_bytes,
                            &candidate);
        candidate.cycles = block_cycles(search, &candidate.winograd, workers) *
                           (double)(blocking.blocks.count * search->conv->groups);
        hd_conv_offer(search, &candidate);
    }
}

static const char *propose(const hd_conv_search *search) {
    const char *declined = hd_winograd_declines(search);
    if (declined)
        return declined;
    const hd_conv *conv = search->conv;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t tiles = hd_all_tiles(search), panel = hd_panel_width(conv);
    const int64_t panels = hd_panels_per_group(conv), parts = hd_position_parts(tiling);
    const int workers = hd_most_workers(search->target, (double)hd_destination_bytes(conv) *
                                                            (double)conv->source_channels / 192);
    for (int64_t most = MAX_TILES / 16; most <= MAX_TILES; most *= 2) {
        hd_winograd_blocking blocking = {hd_cut_blocks(search, most, 1), .slices = parts};
        for (int64_t together = 1; together < 2 * panels && together <= 16; together *= 4) {
            blocking.width = hd_even_block(panels, together) * panel;
            offer(search, workers, blocking);
            blocking.on_tiles = hd_winograd_split_kernel(search);
            if (blocking.on_tiles)
                offer(search, workers, blocking);
            blocking.on_tiles = false;
        }
        /* Late weights are read again for each part of the positions, so parts are few. */
        blocking.late_weights = true;
        blocking.width = panel;
        blocking.slices = hd_min(parts, hd_divide_up(workers, panels));
        offer(search, workers, blocking);
        if (most >= tiles)
            break;
    }
    return NULL;
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    const stage products = product_stage(conv, hd_tiling_of_plan(conv, plan), blocking);
    hd_winograd_explain(conv, target, plan, true, explanation);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "rounds", blocking->blocks.count * conv->groups,
                     "of three parallel stages each");
    hd_explain_noted(explanation, "tasks", task_count(&products),
                     "%" PRId64 " parts of the positions x %" PRId64 " slices of channels",
                     products.parts, task_count(&products) / products.parts);
}

const hd_conv_method hd_winograd_staged_method = {propose, run, explain,
                                                  .list_settings = hd_winograd_list_settings};
