/* A convolution as a sum of smaller ones, its *terms*.
 *
 * Along an axis with stride s and dilation d, take the outputs r, r + d, r + 2d, ... and the taps
 * k, k + s, k + 2s, ... Output i of these meets tap j at the input
 *
 *   (r s + k d - pad) + (i + j) s d
 *
 * which is a convolution with neither stride nor dilation, on every (s d)-th input. So the
 * destination falls into interleaved *classes*: the sub-images of a dilation, and in backward data
 * also the phases of a stride. The positions of a class are its *cells*. A class is the sum of one
 * term for each piece of the kernel (cut.h) that reaches it. A piece of one tap needs no
 * sub-images, and along the depth it leaves the planes as a batch of 2-D images.
 *
 * The destination is worked through in *slabs*: some images, and along each axis some cells of some
 * classes. A term leaves out the cells of a slab for which its piece meets only padding.
 *
 * All of this is decided axis by axis: a *side* is what a slab or a term has along one of them. */
#ifndef HD_CONV_REDUCTIONS_TERMS_H
#define HD_CONV_REDUCTIONS_TERMS_H

#include "conv/reductions/blocking.h"
#include "conv/reductions/cut.h"

typedef struct {
    const hd_axis *axis;
    hd_axis_cut cut;
    int64_t destination_step, source_step; /* from a position of a term to its next */
    int64_t classes, cells;                /* that exist; the most in a class */
    int64_t longer;                        /* classes, which have a cell more than the others */
    bool skips_padding;

    /* These follow from the slabs. A *bundle* is the classes of one slab, which are equally long,
     * and a *band* is its cells. */
    int64_t bundle_classes, band_cells, bundles, bands;
    bool pads_copies; /* so that a term's shape does not depend on its place */
} hd_reduced_axis;

/* Whether children cannot read the tensors as they are. The one term of each slab is then the whole
 * problem, on *staged* copies that are channels last and float32. */
static inline bool hd_is_staged(const hd_conv *conv) {
    return !conv->channels_last || hd_is_narrow(conv);
}

/* What a solver asks for. With neither, a problem falls into its sub-images, unless it is staged.
 */
typedef struct {
    hd_cut cut;
    bool stacked; /* the kernel stays whole, and the terms have it as an hd_stack */
} hd_recipe;

typedef struct {
    const hd_conv *conv;
    hd_recipe recipe;
    hd_reduction_blocking blocking;
    hd_reduced_axis axes[HD_MAX_RANK];
    hd_view sums; /* of a slab in scratch. Its images are the slab's, by the classes of each axis */
} hd_reduction;

/* A reduction without slabs yet. */
hd_reduction hd_reduce(const hd_conv *conv, hd_recipe recipe);
void hd_set_slabs(hd_reduction *reduction, const hd_reduction_blocking *blocking);

/* ---- Slabs ---- */

typedef struct {
    heddle_range classes, cells;
} hd_slab_side;

typedef struct {
    heddle_range images;
    hd_slab_side sides[HD_MAX_RANK];
} hd_slab;

/* A shorter class may have no cells in the last band. */
hd_slab_side hd_slab_side_at(const hd_reduced_axis *axis, int64_t bundle, int64_t band);

int64_t hd_slab_count(const hd_reduction *reduction);
hd_slab hd_slab_at(const hd_reduction *reduction, int64_t index);

/* ---- Terms ---- */

typedef struct {
    int64_t first_tap, classes;
    heddle_range cells;
    int64_t origin; /* where its source begins, for the slab's first class */
    hd_axis child;  /* unset if it has no cells */
} hd_term_side;

/* The first bundle that a piece reaches, and the step to the next. */
int64_t hd_first_bundle(const hd_reduced_axis *axis, int64_t piece);
int64_t hd_bundle_step(const hd_reduced_axis *axis);

/* Returns false if the piece does not reach the side's classes. */
bool hd_find_term_side(const hd_reduced_axis *axis, hd_slab_side slab, int64_t piece,
                       hd_term_side *term);

/* How a slab's destination looks to its terms: in scratch, or in the caller's tensor. */
hd_view hd_slab_view(const hd_reduction *reduction);

/* Whether a slab may have several classes without copying them. */
bool hd_bundles_in_place(const hd_reduction *reduction);

/* A term as a convolution, for so many of the problem's images. Returns where its plain weights
 * begin. */
int64_t hd_term_conv(const hd_reduction *reduction, int64_t images,
                     const hd_term_side sides[HD_MAX_RANK], hd_conv *child);

/* Whether one child plan runs both terms: they may differ in their sources and their padding. */
bool hd_terms_match(const hd_conv *a, const hd_conv *b);

#endif
