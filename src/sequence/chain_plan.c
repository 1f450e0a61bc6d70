/* Finding chains, and cutting them into bands. */
#include "sequence/chain.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/layer.h"

#include <stdlib.h>

/* ---- Finding ---- */

/* Layers with more arithmetic hide their transfers, and bands would spoil Winograd's tiles. */
static bool can_be_link(const hd_step *step) {
    const heddle_layer *layer = &step->layer;
    const heddle_window *rows = &layer->height;
    const int64_t taps = rows->kernel * layer->width.kernel;
    return step->kind == HD_STEP_CONV && layer->kind == HEDDLE_LAYER_CONV &&
           (taps == 1 || layer->in_channels / layer->groups <= 4) && rows->dilation == 1 &&
           rows->stride <= rows->kernel && hd_min(rows->pad_before, rows->pad_after) >= 0 &&
           hd_max(rows->pad_before, rows->pad_after) < rows->kernel;
}

static int64_t weight_bytes(const heddle_layer *layer) {
    return layer->in_channels / layer->groups * layer->out_channels * layer->height.kernel *
           layer->width.kernel * (int64_t)sizeof(float);
}

static int64_t row_floats(const hd_tensor *tensor) {
    return tensor->shape.width * tensor->shape.channels;
}

/* Whether `next` alone reads the result of `step`, which is too large to stay in L2 beside it. */
static bool feeds(const hd_step *step, const hd_step *next, const hd_target *target) {
    const hd_tensor *between = step->result;
    const int64_t least_rows = 7; /* of a part, or the shared ones would cost more than is gained */
    const int64_t parts = hd_divide_up(target->threads, hd_max(between->shape.batch, 1));
    return can_be_link(step) && can_be_link(next) && !step->addend && next->source == between &&
           between->place == HD_IN_ARENA && between->readers == 1 &&
           hd_shape_bytes(&between->shape) > target->threads * target->l2 / 4 &&
           row_floats(between) * (int64_t)sizeof(float) <= target->l2 / 8 &&
           next->result->shape.height >= parts * least_rows;
}

/* Every band reads all the weights, so they must stay in L2 too. */
static int64_t chain_length(const hd_step *steps, int64_t count, const hd_target *target) {
    int64_t length = 1, weights = can_be_link(steps) ? weight_bytes(&steps->layer) : 0;
    for (; length < hd_min(count, HD_MAX_LINKS); length++) {
        if (!feeds(&steps[length - 1], &steps[length], target))
            break;
        weights += weight_bytes(&steps[length].layer);
        if (weights > target->l2 / 4)
            break;
    }
    return length;
}

heddle_status hd_link_chains(heddle_sequence_plan *plan) {
    const int64_t count = plan->step_count;
    plan->step_count = 0;
    for (int64_t first = 0, length = 0; first < count; first += length) {
        length = chain_length(&plan->steps[first], count - first, &plan->target);
        hd_step step = plan->steps[first + length - 1];
        if (length > 1) {
            step = (hd_step){HD_STEP_CHAIN, plan->steps[first].source,
                             step.addend,   step.result,
                             step.value,    .chain = calloc(1, sizeof(hd_chain))};
            if (!step.chain)
                return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a chain of layers");
            for (; step.chain->link_count < length; step.chain->link_count++)
                step.chain->links[step.chain->link_count] =
                    plan->steps[first + step.chain->link_count];
        }
        plan->steps[plan->step_count++] = step;
    }
    return HEDDLE_OK;
}

/* ---- Cutting ---- */

/* The source's rows that some rows of a link's result read, the padding included. */
static heddle_range rows_read(const hd_step *link, heddle_range result) {
    const heddle_window *window = &link->layer.height;
    return (heddle_range){result.first * window->stride - window->pad_before,
                          (result.count - 1) * window->stride + window->kernel};
}

static int64_t end_of(heddle_range rows) {
    return rows.first + rows.count;
}

static heddle_range inside(heddle_range rows, const hd_tensor *tensor) {
    const int64_t first = hd_max(rows.first, 0);
    return (heddle_range){first, hd_min(end_of(rows), tensor->shape.height) - first};
}

/* Lays out the windows for bands of so many rows, and returns their size. */
static int64_t lay_out_windows(hd_chain *chain, int64_t band_rows) {
    heddle_range rows = {0, band_rows};
    int64_t bytes = 0;
    for (int64_t link = chain->link_count - 1; link > 0; link--) {
        const hd_tensor *source = chain->links[link].source;
        rows.count = hd_min(rows_read(&chain->links[link], rows).count, source->shape.height);
        chain->windows[link - 1] =
            hd_reserve(&bytes, rows.count * row_floats(source), sizeof(float));
    }
    return chain->windows[chain->link_count - 1] = bytes;
}

/* Goes from the last link to the first: each computes the rows that the next needs, and that its
 * window, which has the rows `held`, lacks. */
static heddle_status plan_band(heddle_sequence_plan *plan, hd_chain *chain, heddle_range needed,
                               heddle_range *held, hd_piece *pieces,
                               const heddle_plan_options *options) {
    for (int64_t link = chain->link_count - 1; link >= 0 && needed.count > 0; link--) {
        const hd_step *step = &chain->links[link];
        const int64_t floats = row_floats(step->result);
        hd_piece *piece = &pieces[link];
        heddle_range fresh = needed;
        piece->result = needed.first * floats;
        if (link < chain->link_count - 1) {
            const int64_t kept = hd_max(end_of(held[link]) - needed.first, 0);
            piece->kept_from = kept ? (needed.first - held[link].first) * floats : 0;
            piece->kept = piece->result = kept * floats;
            fresh = (heddle_range){needed.first + kept, needed.count - kept};
            held[link] = needed;
        }
        if (fresh.count == 0)
            break;

        const heddle_range read = rows_read(step, fresh);
        needed = inside(read, step->source);
        heddle_conv_problem problem = hd_layer_problem(&step->layer, &step->source->shape);
        problem.batch = 1;
        problem.height.input = needed.count;
        problem.height.pad_before = needed.first - read.first;
        problem.height.pad_after = end_of(read) - end_of(needed);
        piece->source = link == 0 ? needed.first * row_floats(step->source) : 0;
        HD_TRY(hd_plan_conv(plan->sequence, step->value, &problem, options, &piece->conv));
        const size_t scratch = heddle_conv_plan_workspace_bytes(piece->conv.plan);
        int64_t bytes = chain->windows[chain->link_count - 1];
        hd_reserve(&bytes, (int64_t)scratch, 1);
        chain->worker_bytes = hd_max(chain->worker_bytes, bytes);
    }
    return HEDDLE_OK;
}

heddle_status hd_plan_chain(heddle_sequence_plan *plan, hd_chain *chain,
                            const heddle_plan_options *options) {
    const heddle_shape *result = &chain->links[chain->link_count - 1].result->shape;
    const int64_t threads = plan->target.threads;
    chain->parts = hd_divide_up(threads, result->batch);
    if (result->batch * chain->parts % threads && result->batch < 4 * threads)
        chain->parts *= 2; /* ... to even out the threads' shares */
    chain->parts = hd_min(chain->parts, result->height);
    const int64_t part_rows = hd_divide_up(result->height, chain->parts);
    int64_t band_rows = 1;
    while (band_rows < part_rows && lay_out_windows(chain, band_rows + 1) <= plan->target.l2 / 2)
        band_rows++;
    chain->bands = hd_divide_up(part_rows, band_rows);
    lay_out_windows(chain, hd_divide_up(part_rows, chain->bands));

    hd_piece *pieces = chain->pieces =
        calloc((size_t)(chain->parts * chain->bands * chain->link_count), sizeof *pieces);
    if (!pieces)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the bands of a chain of layers");
    heddle_plan_options of_band = *options;
    of_band.threads = 1;
    of_band.cold_weights = false;
    for (int64_t part = 0; part < chain->parts; part++) {
        const heddle_range rows = heddle_split_evenly(result->height, chain->parts, part);
        heddle_range held[HD_MAX_LINKS] = {{0, 0}};
        for (int64_t i = 0; i < chain->bands; i++, pieces += chain->link_count) {
            heddle_range band = heddle_split_evenly(rows.count, chain->bands, i);
            band.first += rows.first;
            HD_TRY(plan_band(plan, chain, band, held, pieces, &of_band));
        }
    }
    plan->scratch_bytes = hd_max(plan->scratch_bytes, threads * chain->worker_bytes);
    return HEDDLE_OK;
}

void hd_free_chain(heddle_sequence *sequence, hd_chain *chain) {
    if (!chain)
        return;
    for (int64_t i = 0; chain->pieces && i < chain->parts * chain->bands * chain->link_count; i++)
        hd_free_conv(sequence, chain->links[i % chain->link_count].value, &chain->pieces[i].conv);
    free(chain->pieces);
    free(chain);
}

const heddle_conv_plan *hd_chain_conv(const hd_chain *chain, heddle_value value) {
    for (int64_t link = 0; link < chain->link_count; link++)
        if (chain->links[link].value == value)
            return chain->pieces[link].conv.plan;
    return NULL;
}
