/* Cutting a chain into bands. */
#include "sequence/convs/chain.h"

#include "base/memory.h"
#include "machine/features.h"

enum {
    PARTS_PER_THREAD = 8,
    LEAST_PART_PIXELS = 128,
};

/* The source's rows that some rows of a link's result read, the padding included. */
static heddle_range rows_read(const hd_link *link, heddle_range result) {
    const heddle_conv_axis *window = &link->problem.height;
    return (heddle_range){result.first * window->stride - window->pad_before,
                          (result.count - 1) * window->stride + window->kernel};
}

static int64_t end_of(heddle_range rows) {
    return rows.first + rows.count;
}

static heddle_range inside(heddle_range rows, hd_link_image image) {
    const int64_t first = hd_max(rows.first, 0);
    return (heddle_range){first, hd_min(end_of(rows), image.rows) - first};
}

/* Lays out the windows for bands of so many rows, and returns their size. */
static int64_t lay_out_windows(hd_chain *chain, int64_t band_rows) {
    heddle_range rows = {0, band_rows};
    int64_t bytes = 0;
    for (int64_t link = chain->link_count - 1; link > 0; link--) {
        const hd_link_image source = chain->links[link].source;
        rows.count = hd_min(rows_read(&chain->links[link], rows).count, source.rows);
        chain->windows[link - 1] =
            hd_reserve(&bytes, rows.count * source.row_floats, sizeof(float));
    }
    return chain->windows[chain->link_count - 1] = bytes;
}

/* Goes from the last link to the first: each computes the rows that the next needs, and that its
 * window, which has the rows `held`, lacks. */
static heddle_status plan_band(hd_chain *chain, heddle_range needed, heddle_range *held,
                               hd_piece *pieces, const heddle_plan_options *options) {
    for (int64_t link = chain->link_count - 1; link >= 0 && needed.count > 0; link--) {
        const hd_link *own = &chain->links[link];
        const int64_t floats = own->result.row_floats;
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

        const heddle_range read = rows_read(own, fresh);
        needed = inside(read, own->source);
        heddle_conv_problem problem = own->problem;
        problem.batch = 1;
        problem.height.input = needed.count;
        problem.height.pad_before = needed.first - read.first;
        problem.height.pad_after = end_of(read) - end_of(needed);
        piece->source = link == 0 ? needed.first * own->source.row_floats : 0;
        piece->count = fresh.count * floats;
        if (own->layer)
            HD_TRY(hd_plan_conv(own->layer, &problem, own->layer->pitches, options, &piece->conv));
    }
    return HEDDLE_OK;
}

/* Whether neighbouring parts both compute some rows. */
static bool shares_rows(const hd_chain *chain) {
    for (int64_t link = 1; link < chain->link_count; link++)
        if (chain->links[link].problem.height.kernel > chain->links[link].problem.height.stride)
            return true;
    return false;
}

/* Of each image. A core can lose two thirds of its matrix unit to its other thread, and only small
 * parts let the others help it. */
static int64_t part_count(const hd_chain *chain, const hd_target *target) {
    const int64_t batch = chain->links->problem.batch, threads = target->threads;
    int64_t parts = hd_divide_up(threads, batch);
    if (batch * parts % threads && batch < 4 * threads)
        parts *= 2; /* ... to even out the threads' shares */
    if (threads == 1 || !(hd_features_of(&target->cpu) & HD_HAS_AMX) || shares_rows(chain))
        return parts;
    const heddle_conv_problem *last = &chain->links[chain->link_count - 1].problem;
    const int64_t most = last->height.input * last->width.input / LEAST_PART_PIXELS;
    return hd_max(parts, hd_min(hd_divide_up(PARTS_PER_THREAD * threads, batch), most));
}

heddle_status hd_plan_chain(const hd_schedule *schedule, hd_chain *chain,
                            const heddle_plan_options *options) {
    const int64_t height = chain->links[chain->link_count - 1].result.rows;
    chain->parts = hd_min(part_count(chain, schedule->target), height);
    const int64_t part_rows = hd_divide_up(height, chain->parts);
    int64_t band_rows = 1;
    while (band_rows < part_rows &&
           lay_out_windows(chain, band_rows + 1) <= schedule->target->l2 / 2)
        band_rows++;
    chain->bands = hd_divide_up(part_rows, band_rows);
    lay_out_windows(chain, hd_divide_up(part_rows, chain->bands));

    HD_TRY(
        HD_TAKE(schedule->region, chain->parts * chain->bands * chain->link_count, &chain->pieces));
    hd_piece *pieces = chain->pieces;
    heddle_plan_options of_band = *options;
    of_band.threads = 1;
    of_band.cold_weights = false;
    for (int64_t part = 0; part < chain->parts; part++) {
        const heddle_range rows = heddle_split_evenly(height, chain->parts, part);
        heddle_range held[HD_MAX_LINKS] = {{0, 0}};
        for (int64_t i = 0; i < chain->bands; i++, pieces += chain->link_count) {
            heddle_range band = heddle_split_evenly(rows.count, chain->bands, i);
            band.first += rows.first;
            HD_TRY(plan_band(chain, band, held, pieces, &of_band));
        }
    }
    return HEDDLE_OK;
}

int64_t hd_size_chain_scratch(const hd_chain *chain) {
    int64_t most = 0, bytes = chain->windows[chain->link_count - 1];
    for (int64_t i = 0; i < chain->parts * chain->bands * chain->link_count; i++)
        most = hd_max(most, (int64_t)heddle_conv_plan_workspace_bytes(chain->pieces[i].conv.plan));
    hd_reserve(&bytes, most, 1);
    return bytes;
}
