/* Bands: how the direct solvers cut their work, and how they see both layouts as channels last.
 *
 * Cells are numbered through rows and images, and a band is a range of them. For a channels-last
 * problem it merely points into the caller's tensors. For a channels-first one it is whole rows of
 * cells, and the source rows that they read and the pixels that they give pass through scratch. */
#ifndef HD_CONV_CPU_BAND_H
#define HD_CONV_CPU_BAND_H

#include "conv/cost.h"
#include "conv/cpu/limits.h"
#include "conv/solver.h"

/* Pixels to read, channels last. `data` is where the view has the place `start`. */
typedef struct {
    const float *data;
    int64_t start;
    hd_view view;
    const float *zeros; /* a pixel of padding */
} hd_pixels;

static inline const float *hd_pixel_at(const hd_pixels *pixels, int64_t image, int64_t y,
                                       int64_t x) {
    return pixels->data + (hd_offset(&pixels->view, image, y, x) - pixels->start);
}

/* For prefetching: from an image's place in the source to the last plane that a stacked kernel
 * reads for it. The other planes have been read for the images before. */
static inline int64_t hd_newest_plane(const hd_conv *conv, int64_t image) {
    const hd_axis *planes = &conv->stack.planes;
    if (!conv->stack.rows)
        return 0;
    return hd_clamp(image * planes->step + planes->reach_last, 0, planes->source - 1) *
               conv->stack.stride -
           image * conv->source.image;
}

/* The source row that tap `p` reads for row `i` of an image's cells, or NULL in the padding. */
static inline const float *hd_source_row(const hd_conv *conv, const hd_pixels *source,
                                         const hd_phase *row, int64_t image, int64_t i, int64_t p) {
    const hd_stack *stack = &conv->stack;
    int64_t place = image * source->view.image;
    if (stack->rows) {
        const hd_axis *planes = &stack->planes;
        const int64_t z =
            image * planes->step + planes->reach_first + p / stack->rows * planes->spacing;
        if (!hd_inside(z, planes->source))
            return NULL;
        place = z * stack->stride;
        p %= stack->rows;
    }
    const int64_t y = i * conv->rows.step + row->origin + p * conv->rows.spacing;
    return hd_inside(y, conv->rows.source)
               ? source->data + (place + y * source->view.row - source->start)
               : NULL;
}

typedef struct {
    heddle_range cells;
    hd_pixels source;
    hd_sink sink;  /* its data is where the view has the place `start` */
    hd_sink later; /* the post-ops that are left to hd_finish_cells() */
    int64_t start;
    hd_view view;
    heddle_range staged;   /* the destination pixels that are in scratch, if any */
    heddle_range channels; /* of the destination, numbered through the groups */
} hd_band;

/* Whether all pixels of a channels-last destination start on cache lines, if the first does. */
static inline bool hd_has_whole_lines(const hd_conv *conv) {
    const hd_view *view = &conv->destination;
    return conv->channels_last && (view->column | view->row | view->image) % HD_LINE_FLOATS == 0;
}

/* Where one phase of the first cell in row `i` of an image goes in the band's sink. */
static inline int64_t hd_cell_place(const hd_conv *conv, const hd_band *band, int64_t image,
                                    int64_t i, int64_t row_phase, int64_t column_phase) {
    return hd_offset(&band->view, image, i * conv->rows.phases + row_phase, column_phase) -
           band->start;
}

/* Points `count` entries at the columns x, x + step, ... of a row from hd_source_row(), wherever
 * `taps` adjacent pixels from there on are inside the source; the others at the padding. Returns
 * the former. */
heddle_range hd_point_at_pixels(const hd_conv *conv, const hd_pixels *source, const float *row,
                                int64_t x, int64_t step, int64_t taps, int64_t count,
                                const float **entries);

/* Cuts the cells into about `wanted` bands of whole `unit`s, and reserves their scratch memory. The
 * slices must be set. */
void hd_plan_bands(const hd_conv *conv, const hd_target *target, int64_t wanted, int64_t unit,
                   hd_bands *bands, hd_conv_candidate *candidate);

/* The source pixels that a band of so many cells reads, at most. */
int64_t hd_band_source_pixels(const hd_conv *conv, int64_t cells);

/* What the layout costs on top of the arithmetic, over all tasks. */
double hd_staging_cycles(const hd_conv *conv, const hd_target *target, const hd_bands *bands,
                         hd_byte_costs byte);

void hd_explain_bands(const hd_bands *bands, int workers, heddle_explanation *explanation);
void hd_list_bands(const hd_bands *bands, hd_words *settings);

/* Once per run, before any band is opened. */
void hd_prepare_bands(const hd_conv_job *job, const hd_bands *bands);

heddle_range hd_band_cells(const hd_conv *conv, const hd_bands *bands, int64_t index);

/* Roughly the part of a channels-last source that as many cells again, after these, will be the
 * first to read. */
hd_prefetch hd_source_after(const hd_conv_job *job, heddle_range cells);

/* What a band reads of the source, and for backward weights of dy. */
hd_pixels hd_band_source(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                         heddle_range channels, int worker);
hd_pixels hd_band_dy(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                     heddle_range channels, int worker);

/* Channel 0 of the band's source and sink are the first of the given channels. */
hd_band hd_open_band(const hd_conv_job *job, const hd_bands *bands, int64_t index, int worker,
                     heddle_range sources, heddle_range destinations);

/* Must follow once some of the band's cells have been stored in all its channels. */
void hd_finish_cells(const hd_conv_job *job, const hd_band *band, heddle_range cells);
void hd_close_band(const hd_conv_job *job, const hd_band *band);

#endif
