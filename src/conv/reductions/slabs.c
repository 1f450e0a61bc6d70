/* A slab should be small, so that its sums stay in L2 from one term to the next. But each term
 * reads its weights again, and must have pixels enough to be worth that. */
#include "conv/reductions/slabs.h"

#include "conv/cost.h"

enum {
    LEAST_TILES = 40,      /* in a slab, for Winograd's children */
    LEAST_PIXELS = 192,    /* ... and for direct ones */
    LEAST_SIDE = 12,       /* cells, for tiles or copies */
    LEAST_RUN = 96,        /* ... and along a row that is transposed */
    COPY_BYTES = 16 << 20, /* of a slab whose sums need not stay in L2 */
    LEAST_COPY_PIXELS = 1 << 12,
};

typedef struct {
    const hd_conv_search *search;
    const hd_reduction *reduction;
    int64_t pixels, class_pixels; /* of the destination; of a class of one image */
    bool bundles;                 /* a slab should have several sub-images */
} sizing;

int64_t hd_slab_images(const hd_reduction_blocking *blocking) {
    const int64_t *classes = blocking->classes;
    return blocking->images * classes[HD_DEPTH] * classes[HD_HEIGHT] * classes[HD_WIDTH];
}

int64_t hd_slab_pixels(const hd_reduction_blocking *blocking) {
    const int64_t *cells = blocking->cells;
    return hd_slab_images(blocking) * cells[HD_DEPTH] * cells[HD_HEIGHT] * cells[HD_WIDTH];
}

static int64_t longest_piece(const hd_reduced_axis *axis) {
    return hd_piece_taps(&axis->cut, 0).count;
}

/* Whether the planes are the terms' images. */
static bool batches_planes(const sizing *s) {
    const hd_reduced_axis *depth = &s->reduction->axes[HD_DEPTH];
    return s->reduction->recipe.stacked || (!depth->cut.whole && longest_piece(depth) == 1);
}

/* The outputs of Winograd's largest tile. */
static int64_t tile_cells(const sizing *s, int index) {
    const int64_t taps = longest_piece(&s->reduction->axes[index]);
    return !s->search->solver->exact && index != HD_DEPTH && taps > 1 && taps <= HD_MAX_TAPS
               ? HD_MAX_POINTS + 1 - taps
               : 1;
}

/* Neighbouring slabs read some of the same pixels, and should not be thin against those. */
static int64_t least_cells(const sizing *s, int index) {
    const hd_reduced_axis *axis = &s->reduction->axes[index];
    const int64_t taps = longest_piece(axis);
    if (index == HD_WIDTH && !s->reduction->conv->channels_last)
        return hd_min(axis->cells, hd_max(LEAST_RUN, 2 * (taps - 1) * axis->axis->dilation));
    if (taps == 1 || (index == HD_DEPTH && batches_planes(s)))
        return 1;
    const int64_t extent = (taps - 1) * (axis->cut.whole ? axis->axis->dilation : 1);
    const bool in_place = s->search->solver->exact && !hd_is_staged(s->reduction->conv);
    return hd_min(axis->cells, hd_max(in_place ? 1 : LEAST_SIDE, 2 * extent));
}

/* Even bands of about `most` cells. They are whole tiles, and begin with the first phase. */
static int64_t band_cells(const sizing *s, int index, int64_t most) {
    const hd_reduced_axis *axis = &s->reduction->axes[index];
    const int64_t unit = tile_cells(s, index) * (axis->cut.whole ? axis->axis->phases : 1);
    const int64_t even = hd_even_block(axis->cells, hd_max(most, least_cells(s, index)));
    return hd_min(hd_round_up(even, unit), axis->cells);
}

/* Slabs of about so many pixels. A child has one batch axis. So where the planes are its batch, a
 * slab has either several of those, or several images and classes. */
static hd_reduction_blocking fit(const sizing *s, int64_t pixels, bool apart, bool copied) {
    const hd_conv *conv = s->reduction->conv;
    const hd_reduced_axis *axes = s->reduction->axes;
    hd_reduction_blocking slab = {
        1, {1, 1, 1}, .stacked = s->reduction->recipe.stacked, .apart = apart, .copied = copied};
    int64_t room = pixels;
    for (int i = HD_WIDTH; i >= 0; i--) {
        int64_t outer = 1;
        for (int j = 0; j < i; j++)
            outer *= least_cells(s, j);
        slab.cells[i] = band_cells(s, i, room / outer);
        if (i > HD_DEPTH)
            room = hd_max(room / slab.cells[i], 1);
    }
    if (slab.stacked)
        return slab;
    if (batches_planes(s)) {
        const int64_t batch = s->search->target->reproducible ? 1 : conv->batch;
        if (slab.cells[HD_DEPTH] > 1 && !copied && slab.cells[HD_DEPTH] >= hd_min(batch, room))
            return slab;
        slab.cells[HD_DEPTH] = 1;
    }
    if (slab.cells[HD_DEPTH] > 1 && slab.cells[HD_DEPTH] < axes[HD_DEPTH].cells)
        return slab;
    room = hd_max(room / slab.cells[HD_DEPTH], 1);
    for (int i = HD_WIDTH; i >= 0 && (copied || s->bundles); i--) {
        if (hd_axis_stride(axes[i].axis) == 1)
            slab.classes[i] =
                hd_even_block(hd_max(axes[i].longer, axes[i].classes - axes[i].longer), room);
        room /= slab.classes[i];
    }
    slab.images = s->bundles && !copied ? 1 : hd_even_block(conv->batch, room);
    return slab;
}

/* Of a slab that is one thread's. */
static int64_t own_pixels(const sizing *s) {
    const hd_conv *conv = s->reduction->conv;
    const hd_target *target = s->search->target;
    int64_t least = LEAST_TILES;
    for (int i = HD_HEIGHT; i <= HD_WIDTH; i++) {
        const hd_reduced_axis *axis = &s->reduction->axes[i];
        const int64_t tile = longest_piece(axis) > HD_MAX_TAPS ? HD_MAX_TAPS : tile_cells(s, i);
        least *= hd_min(tile, axis->cells);
    }
    const int64_t channels = hd_max(conv->source_channels, conv->destination_channels);
    return hd_max(target->l2 / 4 / (conv->groups * channels * (int64_t)sizeof(float)),
                  s->search->solver->exact ? LEAST_PIXELS : hd_max(least, LEAST_PIXELS));
}

static int64_t copy_pixels(const sizing *s) {
    const hd_conv *conv = s->reduction->conv;
    double sources = (double)conv->source_channels;
    for (int i = 0; i < HD_MAX_RANK && hd_is_staged(conv); i++)
        sources *= (double)conv->axes[i].step / (double)conv->axes[i].phases;
    const double bytes =
        (double)conv->groups * (sources + (double)conv->destination_channels) * sizeof(float);
    const int64_t most = hd_max(COPY_BYTES, s->search->target->threads * s->search->target->l2);
    return hd_max((int64_t)((double)most / bytes), LEAST_COPY_PIXELS);
}

/* About so many pixels, but as many slabs for each thread. */
static int64_t balanced(const sizing *s, int64_t pixels) {
    const int64_t threads = s->search->target->threads;
    return hd_divide_up(s->pixels, hd_round_up(hd_max(s->pixels / pixels, 1), threads));
}

/* The standard's bands decide the tiles, and in backward weights its images decide the sums too. */
static int follow_standard(const sizing *s, hd_reduction_blocking *choices) {
    const hd_conv *conv = s->reduction->conv;
    const bool may_part = conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
    choices[0] = choices[1] = s->search->standard->reduction;
    choices[0].images = choices[1].images = hd_min(choices[0].images, conv->batch);
    choices[0].apart = false;
    choices[1].apart = true;
    return may_part ? 2 : 1;
}

/* Sub-images are bundled where each alone is too small for a slab. */
static bool wants_bundles(const sizing *s, int64_t pixels) {
    const hd_conv *conv = s->reduction->conv;
    int64_t sub_images = 1;
    for (int i = 0; i < HD_MAX_RANK; i++)
        sub_images *= hd_axis_stride(&conv->axes[i]) == 1 ? s->reduction->axes[i].classes : 1;
    const int64_t planes = s->reduction->axes[HD_DEPTH].cells;
    return sub_images > planes && s->class_pixels / planes * hd_max(planes, conv->batch) < pixels;
}

int hd_choose_slabs(const hd_conv_search *search, const hd_reduction *reduction, int64_t shrinking,
                    hd_reduction_blocking choices[HD_MOST_SLAB_CHOICES]) {
    const hd_conv *conv = search->conv;
    sizing s = {search, reduction, hd_destination_pixels(conv), .class_pixels = 1};
    for (int i = 0; i < HD_MAX_RANK; i++)
        s.class_pixels *= reduction->axes[i].cells;
    if (search->standard)
        return follow_standard(&s, choices);

    const int64_t own = own_pixels(&s), threads = search->target->threads;
    s.bundles = shrinking == 1 && wants_bundles(&s, own);
    const bool one_image_will_do = conv->batch == 1 || s.pixels / conv->batch >= own;
    const bool copied =
        hd_is_staged(conv) || (s.bundles && !(one_image_will_do && hd_bundles_in_place(reduction)));
    const int64_t shared = hd_is_staged(conv) ? copy_pixels(&s) : 2 * threads * own;
    if (conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS) {
        choices[0] = fit(&s, copied ? copy_pixels(&s) / shrinking : s.pixels, false, copied);
        return 1;
    }
    int count = 0;
    const bool many = s.pixels >= 4 * threads * own, thorough = search->base->thorough;
    if ((threads > 1 && (thorough || !many)) || (hd_has_planes(conv) && hd_is_staged(conv)))
        choices[count++] = fit(&s, shared / shrinking, false, copied);
    if (threads == 1 || thorough || 4 * s.pixels >= threads * own)
        choices[count++] = fit(&s, balanced(&s, hd_max(own / shrinking, 1)), true, copied);
    if (thorough && many)
        choices[count++] = fit(&s, balanced(&s, 4 * own), true, copied);
    return count;
}
