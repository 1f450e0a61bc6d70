#include "conv/reductions/shapes.h"

enum {
    MOST_SHAPES = 128
};

static bool add_side(hd_side_list *list, const hd_term_side *side, int64_t times) {
    int i = 0;
    while (i < list->count && !(list->sides[i].side.child.kernel == side->child.kernel &&
                                list->sides[i].side.cells.count == side->cells.count &&
                                list->sides[i].side.classes == side->classes))
        i++;
    if (i == HD_MOST_SIDES)
        return false;
    if (i == list->count) {
        list->count++;
        list->sides[i].side = *side;
        list->sides[i].times = 0;
    }
    if (side->child.source > list->sides[i].side.child.source)
        list->sides[i].side = *side;
    list->sides[i].times += times;
    return true;
}

/* A piece has a range of a class's cells. So it has the whole of each band but its first and last.
 */
static bool add_bands(hd_side_list *list, const hd_reduced_axis *axis, int64_t bundle,
                      int64_t piece) {
    hd_slab_side slab = hd_slab_side_at(axis, bundle, axis->bands - 1);
    slab.cells = (heddle_range){0, slab.cells.first + slab.cells.count};
    hd_term_side side;
    hd_find_term_side(axis, slab, piece, &side);
    const heddle_range cells = side.cells;
    const int64_t first = cells.first / axis->band_cells;
    const int64_t last = (cells.first + cells.count - 1) / axis->band_cells;
    for (int64_t band = first; cells.count && band <= last;) {
        const int64_t times = band == first || band == last ? 1 : last - band;
        if (axis->bands > 1)
            hd_find_term_side(axis, hd_slab_side_at(axis, bundle, band), piece, &side);
        if (!add_side(list, &side, times))
            return false;
        band += times;
    }
    return true;
}

static bool list_sides(const hd_reduced_axis *axis, hd_side_list *list) {
    list->count = 0;
    for (int64_t piece = 0; piece < hd_axis_pieces(&axis->cut); piece++)
        for (int64_t bundle = hd_first_bundle(axis, piece); bundle < axis->bundles;
             bundle += hd_bundle_step(axis))
            if (!add_bands(list, axis, bundle, piece))
                return false;
    return true;
}

/* No two pieces reach one class, and together they have all cells. */
static bool has_single_terms(const hd_reduced_axis *axis, const hd_side_list *list) {
    const int64_t pieces = hd_axis_pieces(&axis->cut);
    int64_t cells = 0;
    for (int i = 0; i < list->count; i++)
        cells +=
            list->sides[i].side.cells.count * list->sides[i].side.classes * list->sides[i].times;
    return cells == axis->axis->destination &&
           (pieces == 1 || (pieces <= axis->axis->phases && axis->axis->dilation == 1));
}

/* A term's source can be far larger than the problem's: a copy has the padding too, and a stack has
 * each plane once for every tap. */
static bool terms_keep_limits(const hd_term_shapes *shapes) {
    const hd_reduction *reduction = shapes->reduction;
    const hd_conv *conv = reduction->conv;
    int64_t elements = hd_times(reduction->blocking.images, conv->groups * conv->source_channels);
    for (const hd_side_list *list = shapes->axes; list < shapes->axes + HD_MAX_RANK; list++) {
        int64_t longest = 0;
        for (int i = 0; i < list->count; i++) {
            const hd_term_side *side = &list->sides[i].side;
            const int64_t length = hd_max(side->child.source, side->cells.count);
            longest = hd_max(longest, hd_times(length, side->classes));
        }
        elements = hd_times(elements, longest);
    }
    const int64_t stacked = reduction->recipe.stacked ? conv->planes.kernel : 1;
    return hd_times(elements, stacked) <= 4 * HEDDLE_CONV_MAX_ELEMENTS;
}

bool hd_list_shapes(const hd_reduction *reduction, hd_term_shapes *shapes) {
    shapes->reduction = reduction;
    shapes->count = reduction->conv->batch % reduction->blocking.images ? 2 : 1;
    shapes->single_terms = true;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        if (!list_sides(&reduction->axes[i], &shapes->axes[i]))
            return false;
        shapes->count *= shapes->axes[i].count;
        shapes->single_terms &= has_single_terms(&reduction->axes[i], &shapes->axes[i]);
    }
    return shapes->count <= MOST_SHAPES && terms_keep_limits(shapes);
}

double hd_shape_at(const hd_term_shapes *shapes, int index, hd_conv *term) {
    const int64_t batch = shapes->reduction->conv->batch, full = shapes->reduction->blocking.images;
    hd_term_side sides[HD_MAX_RANK];
    int64_t times = 1;
    for (int i = HD_MAX_RANK - 1; i >= 0; index /= shapes->axes[i--].count) {
        const hd_side_list *list = &shapes->axes[i];
        sides[i] = list->sides[index % list->count].side;
        times = hd_times(times, list->sides[index % list->count].times);
    }
    hd_term_conv(shapes->reduction, index ? batch % full : full, sides, term);
    return (double)hd_times(times, index ? 1 : batch / full);
}
