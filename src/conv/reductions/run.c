/* Running a reduction: slab by slab, and in each slab term by term. */
#include "conv/reductions/reductions.h"

#include "base/parallel.h"
#include "conv/plan.h"
#include "conv/reductions/boxes.h"

#include <math.h>
#include <string.h>

typedef struct {
    const hd_conv_job *job;
    hd_reduction reduction;
} reduced_job;

/* A slab at work. */
typedef struct {
    const hd_conv_job *job;
    const hd_reduction *reduction;
    hd_slab slab;
    int64_t images; /* of its terms */
    int workers;
    char *scratch;
    float *sums;
    hd_view view;  /* of its destination, or of dy */
    int64_t place; /* where that begins: in the tensor, or 0 in `sums` */
    bool begun;    /* its sums hold values; or it has been added to the bias's gradient */
} slab_work;

typedef struct {
    int64_t piece;
    hd_term_side sides[HD_MAX_RANK];
} term;

static bool is_gradient(const hd_conv_job *job) {
    return job->conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

static int64_t destination_channels(const hd_conv *conv) {
    return conv->groups * conv->destination_channels;
}

/* ---- Pixels ---- */

static int64_t start_of(const hd_box *box) {
    int64_t place = box->images.first * box->tensor.image;
    for (int i = 0; i < HD_MAX_RANK; i++)
        place += box->sides[i].first * box->tensor.axes[i];
    return place;
}

static hd_box destination_box(const hd_reduction *reduction, const hd_slab *slab) {
    const hd_conv *conv = reduction->conv;
    hd_box box = {conv->destination, reduction->sums, destination_channels(conv),
                  .images = slab->images};
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const hd_slab_side *side = &slab->sides[i];
        const int64_t step = reduction->axes[i].classes;
        box.sides[i] =
            (hd_box_side){side->classes.first + side->cells.first * step, step, side->cells.count,
                          side->classes.count, conv->axes[i].destination};
    }
    return box;
}

/* In place, or copied. */
static const float *source_of(const slab_work *w, const term *t) {
    const hd_conv *conv = w->job->conv;
    hd_box box = {conv->source, .channels = conv->groups * conv->source_channels,
                  .images = w->slab.images};
    int64_t sizes[HD_MAX_RANK];
    for (int i = 0; i < HD_MAX_RANK; i++) {
        sizes[i] = t->sides[i].child.source;
        box.sides[i] =
            (hd_box_side){t->sides[i].origin, w->reduction->axes[i].source_step, sizes[i],
                          w->slab.sides[i].classes.count, conv->axes[i].source};
    }
    if (!w->reduction->blocking.copied)
        return w->job->source + start_of(&box);
    float *copy = (float *)(w->scratch + w->reduction->blocking.source_at);
    box.copy = hd_dense_view(HEDDLE_FLOAT32, HEDDLE_NHWC, box.channels, sizes);
    hd_gather_box(w->job, w->workers, box, w->job->source, copy);
    return copy;
}

static const float *dy_of(const slab_work *w) {
    return w->reduction->blocking.summed ? w->sums : w->job->dy;
}

/* ---- Cells that a term leaves out ---- */

typedef void pixel_function(const slab_work *w, int64_t place, const float *values);

static bool has_cell(const slab_work *w, const term *t, int axis, int64_t cell) {
    const heddle_range cells = t->sides[axis].cells;
    return hd_inside(w->slab.sides[axis].cells.first + cell - cells.first, cells.count);
}

static void visit_left_out(const slab_work *w, const term *t, pixel_function *visit,
                           const float *values) {
    const int64_t planes = w->slab.sides[HD_DEPTH].cells.count;
    const int64_t rows = w->slab.sides[HD_HEIGHT].cells.count;
    const int64_t columns = w->slab.sides[HD_WIDTH].cells.count;
    for (int64_t plane = 0; plane < w->images * planes; plane++) {
        const int64_t z = plane % planes, start = w->place + z * w->view.plane;
        for (int64_t y = 0; y < rows; y++) {
            const bool has_row = has_cell(w, t, HD_DEPTH, z) && has_cell(w, t, HD_HEIGHT, y);
            if (has_row && t->sides[HD_WIDTH].cells.count == columns)
                continue;
            for (int64_t x = 0; x < columns; x++)
                if (!has_row || !has_cell(w, t, HD_WIDTH, x))
                    visit(w, start + hd_offset(&w->view, plane / planes, y, x), values);
        }
    }
}

static void add_to_sums(const slab_work *w, int64_t place, const float *values) {
    for (int64_t c = 0; c < destination_channels(w->job->conv); c++)
        w->sums[place + c] += values[c];
}

static double *totals_of(const slab_work *w) {
    return (double *)(w->scratch + w->reduction->blocking.totals_at);
}

static void add_to_totals(const slab_work *w, int64_t place, const float *dy) {
    double *totals = totals_of(w);
    const int64_t channels = destination_channels(w->job->conv);
    for (int64_t c = 0; c < channels; c++)
        totals[c] += dy[place + c];
}

/* Each channel's sum of dy over those cells. */
static const double *sum_left_out(const slab_work *w, const term *t) {
    memset(totals_of(w), 0, (size_t)destination_channels(w->job->conv) * sizeof(double));
    visit_left_out(w, t, add_to_totals, dy_of(w));
    return totals_of(w);
}

static void fill_filter(const hd_conv *conv, float *filter, float value) {
    for (int64_t tap = 0; tap < conv->taps; tap++)
        for (int64_t source = 0; source < conv->source_channels; source++)
            filter[hd_tap_offset(conv, tap) + source * conv->weights.source] = value;
}

/* Padding is multiplied like any other value. That changes nothing, unless it meets an infinity or
 * NaN: of the weights, or for their gradient of dy. */
static void multiply_padding(const slab_work *w, const term *t) {
    const hd_conv_job *job = w->job;
    if (!is_gradient(job)) {
        const float *results = hd_piece_on_padding(job->conv, job->weights, t->piece);
        if (results)
            visit_left_out(w, t, add_to_sums, results);
        return;
    }
    const double *totals = sum_left_out(w, t);
    for (int64_t c = 0; c < destination_channels(job->conv); c++) {
        if (isfinite(totals[c]))
            continue;
        hd_conv piece;
        float *dweight =
            job->dweight + hd_find_piece(job->conv, w->reduction->recipe.cut, t->piece, &piece);
        fill_filter(&piece, dweight + hd_filter_offset(&piece, c), NAN);
    }
}

/* ---- Terms ---- */

static hd_sink sink_of(const slab_work *w, int64_t place) {
    static const heddle_post_op sum = HEDDLE_POST_SUM_INIT;
    hd_sink sink = w->job->sink;
    if (hd_is_narrow(w->job->conv)) { /* the sums begin as the addend */
        sink.data = w->sums;
        sink.addend = sink.addend ? w->sums : NULL;
        return sink;
    }
    if (w->reduction->blocking.summed)
        return (hd_sink){.data = w->sums + place,
                         .bias = w->job->conv->channels_last ? NULL : sink.bias,
                         .addend = w->begun ? w->sums + place : NULL,
                         .post_ops = &sum,
                         .post_op_count = w->begun};
    sink.data += place;
    sink.addend = sink.addend ? sink.addend + place : NULL;
    return sink;
}

static void run_child(const slab_work *w, const term *t) {
    const hd_conv_job *job = w->job;
    hd_conv conv;
    const int64_t weights_at = hd_term_conv(w->reduction, w->slab.images.count, t->sides, &conv);
    const hd_children *children = job->plan->children;
    while (!hd_terms_match(&conv, &((const heddle_conv_plan *)children->child.plan)->conv))
        children = children->next;

    int64_t place = w->place;
    for (int i = 0; i < HD_MAX_RANK; i++)
        place += (t->sides[i].cells.first - w->slab.sides[i].cells.first) * w->view.axes[i];
    hd_conv_job child = {&conv, .context = job->context,
                         .workspace = w->scratch + w->reduction->blocking.child_at,
                         .source = job->source ? source_of(w, t) : NULL};
    const float *weights = job->weights;
    if (is_gradient(job)) {
        child.dy = dy_of(w) + place;
        child.dweight = job->dweight ? job->dweight + weights_at : NULL;
        child.dbias = w->begun ? NULL : job->dbias;
        child.accumulate = true;
    } else {
        child.sink = sink_of(w, place);
        if (w->reduction->recipe.cut != HD_UNCUT)
            weights = hd_packed_piece(weights, t->piece);
    }
    hd_conv_run_job((const heddle_conv_plan *)children->child.plan, weights, child);
}

/* The first term that has all of the slab's cells. */
static bool find_covering_term(const slab_work *w, term *t) {
    t->piece = 0;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const hd_reduced_axis *axis = &w->reduction->axes[i];
        const int64_t pieces = hd_axis_pieces(&axis->cut);
        int64_t piece = 0;
        while (piece < pieces && !(hd_find_term_side(axis, w->slab.sides[i], piece, &t->sides[i]) &&
                                   t->sides[i].cells.count == w->slab.sides[i].cells.count))
            piece++;
        if (piece == pieces)
            return false;
        t->piece = t->piece * pieces + piece;
    }
    return true;
}

/* All terms but that of the piece `done`, for the sides that `t` has before `index`. */
static void run_terms(const slab_work *w, term *t, int index, int64_t done) {
    if (index == HD_MAX_RANK) {
        bool any = true, all = true;
        for (int i = 0; i < HD_MAX_RANK; i++) {
            any &= t->sides[i].cells.count > 0;
            all &= t->sides[i].cells.count == w->slab.sides[i].cells.count;
        }
        if (any && t->piece != done)
            run_child(w, t);
        if (!all)
            multiply_padding(w, t);
        return;
    }
    const hd_reduced_axis *axis = &w->reduction->axes[index];
    const int64_t pieces = hd_axis_pieces(&axis->cut), before = index ? t->piece * pieces : 0;
    for (int64_t piece = 0; piece < pieces; piece++) {
        t->piece = before + piece;
        if (hd_find_term_side(axis, w->slab.sides[index], piece, &t->sides[index]))
            run_terms(w, t, index + 1, done);
    }
}

/* ---- Slabs ---- */

static void begin_without_term(const slab_work *w) {
    const hd_conv_job *job = w->job;
    if (!is_gradient(job)) {
        memset(w->sums, 0, (size_t)(w->images * w->view.image) * sizeof(float));
    } else if (job->dbias) {
        const double *totals = sum_left_out(w, &(term){0});
        for (int64_t c = 0; c < destination_channels(job->conv); c++)
            job->dbias[c] = (float)(job->dbias[c] + totals[c]);
    }
}

static void run_slab(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = ((const reduced_job *)argument)->job;
    const hd_reduction *reduction = &((const reduced_job *)argument)->reduction;
    const hd_reduction_blocking *blocking = &reduction->blocking;
    slab_work w = {job,
                   reduction,
                   hd_slab_at(reduction, index),
                   .workers = blocking->apart ? 1 : job->plan->workers,
                   .scratch = blocking->apart ? hd_worker_scratch(job, worker, 0) : job->workspace,
                   .view = hd_slab_view(reduction)};
    w.images = w.slab.images.count;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        if (!w.slab.sides[i].cells.count)
            return;
        w.images *= w.slab.sides[i].classes.count;
    }
    const hd_box box = destination_box(reduction, &w.slab);
    w.sums = (float *)(w.scratch + blocking->sums_at);
    w.place = blocking->summed ? 0 : start_of(&box);
    if (blocking->summed && is_gradient(job))
        hd_gather_box(job, w.workers, box, job->dy, w.sums);
    if (hd_is_narrow(job->conv) && job->sink.addend)
        hd_gather_box(job, w.workers, box, job->sink.addend, w.sums);

    term t = {0};
    const bool covered = find_covering_term(&w, &t);
    if (covered)
        run_child(&w, &t);
    else
        begin_without_term(&w);
    w.begun = true;
    if (job->source)
        run_terms(&w, &t, 0, covered ? t.piece : -1);
    if (blocking->summed && !is_gradient(job))
        hd_scatter_box(job, w.workers, box, w.sums);
}

static void clear_gradients(const hd_conv_job *job) {
    const hd_conv *conv = job->conv;
    if (job->dbias)
        memset(job->dbias, 0, (size_t)destination_channels(conv) * sizeof(float));
    if (job->dweight && conv->weights.dense)
        memset(job->dweight, 0, (size_t)hd_weight_elements(conv) * sizeof(float));
    else if (job->dweight)
        for (int64_t c = 0; c < destination_channels(conv); c++)
            fill_filter(conv, job->dweight + hd_filter_offset(conv, c), 0);
}

/* A staged problem leaves it to its children to cut the kernel. */
hd_reduction hd_reduction_of(const hd_conv *conv, const hd_conv_candidate *plan) {
    const hd_cut cut = hd_is_staged(conv) ? HD_UNCUT : (hd_cut)plan->packing.cut;
    hd_reduction reduction = hd_reduce(conv, (hd_recipe){cut, plan->reduction.stacked});
    hd_set_slabs(&reduction, &plan->reduction);
    return reduction;
}

void hd_run_reduction(const hd_conv_job *job) {
    const hd_conv_candidate *plan = job->plan;
    const reduced_job run = {job, hd_reduction_of(job->conv, plan)};
    if (is_gradient(job) && !job->accumulate)
        clear_gradients(job);
    hd_parallel_for(job->context, plan->reduction.apart ? plan->workers : 1,
                    hd_slab_count(&run.reduction), run_slab, &run);
}
