#include "conv/reductions/terms.h"

static hd_reduced_axis reduce_axis(const hd_conv *conv, int index, hd_recipe recipe) {
    const hd_cut cut = recipe.cut;
    const hd_axis *axis = &conv->axes[index];
    hd_reduced_axis reduced = {axis, hd_cut_axis(conv, index, cut), 1, 1,
                               .skips_padding = cut != HD_UNCUT};
    if (cut == HD_UNCUT && !hd_is_staged(conv) && !recipe.stacked)
        reduced.cut.whole = false;
    if (!reduced.cut.whole) {
        const int64_t sub_images = hd_piece_taps(&reduced.cut, 0).count > 1 ? axis->dilation : 1;
        reduced.destination_step = sub_images * axis->phases;
        reduced.source_step = sub_images * axis->step;
    }
    reduced.classes = hd_min(reduced.destination_step, axis->destination);
    reduced.cells = hd_divide_up(axis->destination, reduced.destination_step);
    reduced.longer = axis->destination - (reduced.cells - 1) * reduced.destination_step;
    return reduced;
}

hd_reduction hd_reduce(const hd_conv *conv, hd_recipe recipe) {
    hd_reduction reduction = {conv, .recipe = recipe};
    for (int i = 0; i < HD_MAX_RANK; i++)
        reduction.axes[i] = reduce_axis(conv, i, recipe);
    return reduction;
}

/* ---- Slabs ---- */

void hd_set_slabs(hd_reduction *reduction, const hd_reduction_blocking *blocking) {
    const hd_conv *conv = reduction->conv;
    reduction->blocking = *blocking;
    reduction->sums = hd_dense_view(HEDDLE_FLOAT32, HEDDLE_NHWC,
                                    conv->groups * conv->destination_channels, blocking->cells);
    for (int i = 0; i < HD_MAX_RANK; i++) {
        hd_reduced_axis *axis = &reduction->axes[i];
        axis->bundle_classes = blocking->classes[i];
        axis->band_cells = blocking->cells[i];
        axis->bundles = hd_divide_up(axis->longer, axis->bundle_classes) +
                        hd_divide_up(axis->classes - axis->longer, axis->bundle_classes);
        axis->bands = hd_divide_up(axis->cells, axis->band_cells);
        axis->pads_copies = hd_is_staged(conv) && axis->bands > 1;
    }
}

/* Part `index` of the numbers from `first` to before `end`, in parts of `size`. */
static heddle_range part_of(int64_t first, int64_t end, int64_t size, int64_t index) {
    first += index * size;
    return (heddle_range){first, hd_min(size, end - first)};
}

hd_slab_side hd_slab_side_at(const hd_reduced_axis *axis, int64_t bundle, int64_t band) {
    const int64_t shorter = bundle - hd_divide_up(axis->longer, axis->bundle_classes);
    return (hd_slab_side){
        shorter < 0 ? part_of(0, axis->longer, axis->bundle_classes, bundle)
                    : part_of(axis->longer, axis->classes, axis->bundle_classes, shorter),
        part_of(0, axis->cells - (shorter >= 0), axis->band_cells, band),
    };
}

int64_t hd_slab_count(const hd_reduction *reduction) {
    int64_t count = hd_divide_up(reduction->conv->batch, reduction->blocking.images);
    for (int i = 0; i < HD_MAX_RANK; i++)
        count *= reduction->axes[i].bundles * reduction->axes[i].bands;
    return count;
}

/* Takes the lowest digit off a number. */
static int64_t take_digit(int64_t *number, int64_t base) {
    const int64_t digit = *number % base;
    *number /= base;
    return digit;
}

/* Slabs that read the same pixels follow each other: first the classes, and then the planes. */
hd_slab hd_slab_at(const hd_reduction *reduction, int64_t index) {
    static const int band_order[] = {HD_DEPTH, HD_WIDTH, HD_HEIGHT};
    int64_t bundles[HD_MAX_RANK];
    for (int i = HD_MAX_RANK - 1; i >= 0; i--)
        bundles[i] = take_digit(&index, reduction->axes[i].bundles);
    hd_slab slab;
    for (const int *i = band_order; i < band_order + HD_MAX_RANK; i++) {
        const hd_reduced_axis *axis = &reduction->axes[*i];
        slab.sides[*i] = hd_slab_side_at(axis, bundles[*i], take_digit(&index, axis->bands));
    }
    slab.images = part_of(0, reduction->conv->batch, reduction->blocking.images, index);
    return slab;
}

/* ---- Terms ---- */

int64_t hd_bundle_step(const hd_reduced_axis *axis) {
    return axis->cut.whole ? 1 : axis->axis->phases;
}

/* Where the first tap of a piece lies, against the start of the window of output 0. */
static int64_t shift_of(const hd_reduced_axis *axis, heddle_range taps) {
    return axis->cut.whole ? 0 : taps.first * axis->axis->dilation - axis->axis->pad;
}

int64_t hd_first_bundle(const hd_reduced_axis *axis, int64_t piece) {
    const int64_t shift = shift_of(axis, hd_piece_taps(&axis->cut, piece));
    return shift - hd_floor_divide(shift, hd_bundle_step(axis)) * hd_bundle_step(axis);
}

static int64_t ceiling_divide(int64_t a, int64_t b) {
    return -hd_floor_divide(-a, b);
}

static heddle_range within(heddle_range range, int64_t first, int64_t end) {
    first = hd_max(first, range.first);
    return (heddle_range){first, hd_max(0, hd_min(end, range.first + range.count) - first)};
}

/* A piece slides along a line of the source, whose position u is the source's base + u *
 * source_step. The next class of a bundle has the next base. */
bool hd_find_term_side(const hd_reduced_axis *axis, hd_slab_side slab, int64_t piece,
                       hd_term_side *term) {
    const hd_axis *of_all = axis->axis;
    const heddle_range taps = hd_piece_taps(&axis->cut, piece);
    const int64_t shift = shift_of(axis, taps), r = slab.classes.first;
    if ((r - shift) % hd_bundle_step(axis))
        return false;
    const int64_t base =
        of_all->transposed ? (r - shift) / of_all->phases : r * of_all->step + shift;
    hd_slide slide = {1, 1, taps.count, 1, 1, 0, of_all->transposed};
    if (axis->cut.whole) {
        slide.stride = hd_axis_stride(of_all);
        slide.dilation = taps.count > 1 ? of_all->dilation : 1;
        slide.pad = of_all->pad;
    }
    const hd_axis line = hd_axis_of(slide);
    const int64_t first = ceiling_divide(1 - base - slab.classes.count, axis->source_step);
    const int64_t end = ceiling_divide(of_all->source - base, axis->source_step);

    *term = (hd_term_side){taps.first, slab.classes.count, .cells = slab.cells};
    if (axis->skips_padding && line.phases == 1)
        term->cells = within(slab.cells, ceiling_divide(first - line.reach_last, line.step),
                             first < end ? ceiling_divide(end - line.reach_first, line.step) : 0);
    const heddle_range cells = term->cells;
    if (!cells.count)
        return true;

    const int64_t start = cells.first / line.phases * line.step + line.reach_first;
    const int64_t stop =
        (cells.first + cells.count - 1) / line.phases * line.step + line.reach_last + 1;
    heddle_range read = {start, stop - start};
    if (!axis->pads_copies)
        read = within(read, first, end);
    if (read.count > 0)
        term->origin = base + read.first * axis->source_step;
    else /* it reads nothing, but needs a source: any pixel will do, put out of its reach */
        read = (heddle_range){stop, 1};
    slide.source = read.count;
    slide.destination = cells.count;
    slide.pad += slide.transposed ? cells.first - read.first * line.phases
                                  : read.first - cells.first * line.step;
    term->child = hd_axis_of(slide);
    return true;
}

/* A step that is longer than its axis is never taken, and could overflow. */
hd_view hd_slab_view(const hd_reduction *reduction) {
    if (reduction->blocking.summed)
        return reduction->sums;
    hd_view view = reduction->conv->destination;
    for (int i = 0; i < HD_MAX_RANK; i++)
        view.axes[i] *= reduction->axes[i].classes;
    return view;
}

static hd_view source_view(const hd_reduction *reduction, const hd_conv *child) {
    hd_view view = reduction->conv->source;
    int64_t sizes[HD_MAX_RANK];
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const hd_reduced_axis *axis = &reduction->axes[i];
        view.axes[i] *= hd_min(axis->source_step, axis->axis->source);
        sizes[i] = child->axes[i].source;
    }
    return reduction->blocking.copied ? hd_dense_view(HEDDLE_FLOAT32, HEDDLE_NHWC,
                                                      child->groups * child->source_channels, sizes)
                                      : view;
}

/* All classes of a bundle must then meet the padding alike. */
bool hd_bundles_in_place(const hd_reduction *reduction) {
    const hd_conv *conv = reduction->conv;
    bool alike = !hd_has_planes(conv) &&
                 (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS || reduction->recipe.cut == HD_UNCUT);
    for (int i = HD_HEIGHT; i <= HD_WIDTH; i++) {
        const hd_axis *axis = &conv->axes[i];
        const int64_t step = reduction->axes[i].destination_step;
        alike &= hd_axis_stride(axis) == 1 && axis->pad % step == 0 &&
                 (axis->source - axis->destination) % step == 0;
    }
    return alike;
}

/* Of one image: its classes of columns are the child's images, and its classes of rows the planes,
 * as Winograd's solvers take a depth of one tap. */
static void bundle_in_place(const hd_reduction *reduction, int64_t down, int64_t across,
                            hd_conv *child) {
    const hd_conv *conv = reduction->conv;
    const bool summed = reduction->blocking.summed;
    child->batch = across;
    child->planes = hd_axis_of((hd_slide){down, down, 1, 1, 1, 0, conv->planes.transposed});
    child->source.image = conv->source.column;
    child->source.plane = conv->source.row;
    child->destination.image = summed ? reduction->sums.image : conv->destination.column;
    child->destination.plane = summed ? across * reduction->sums.image : conv->destination.row;
}

int64_t hd_term_conv(const hd_reduction *reduction, int64_t images,
                     const hd_term_side sides[HD_MAX_RANK], hd_conv *child) {
    hd_axis_cut cuts[HD_MAX_RANK];
    int64_t first_taps[HD_MAX_RANK];
    *child = *reduction->conv;
    child->packed_weights = child->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
    child->weights.dtype = HEDDLE_FLOAT32;
    child->batch = images;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        child->batch *= sides[i].classes;
        child->axes[i] = sides[i].child;
        cuts[i] = reduction->axes[i].cut;
        first_taps[i] = sides[i].first_tap;
    }
    child->source = source_view(reduction, child);
    child->destination = hd_slab_view(reduction);
    if (!reduction->blocking.copied && child->batch > images)
        bundle_in_place(reduction, sides[HD_HEIGHT].classes, sides[HD_WIDTH].classes, child);
    const int64_t weights_at = hd_view_piece(child, cuts, first_taps);
    if (reduction->recipe.stacked)
        hd_stack_planes(child);
    hd_simplify_views(child);
    return weights_at;
}

bool hd_terms_match(const hd_conv *a, const hd_conv *b) {
    bool match = a->batch == b->batch;
    for (int i = 0; i < HD_MAX_RANK; i++)
        match &= a->axes[i].kernel == b->axes[i].kernel &&
                 a->axes[i].destination == b->axes[i].destination;
    return match;
}
