/* Bands: how the direct solvers cut their work, and how they see both layouts as channels last.
 *
 * Cells are numbered through rows and images, and a band is a range of them. For a channels-last
 * problem it merely points into the caller's tensors. For a channels-first one it is whole rows of
 * cells, and the source rows that they read and the pixels that they give pass through scratch. */
#ifndef HD_CONV_BAND_H
#define HD_CONV_BAND_H

#include "conv/cost.h"
#include "conv/solver.h"

/* Source pixel p, numbered through rows and images, is at data + (p - first) * stride. */
typedef struct {
    const float *data;
    int64_t first, stride;
    const float *zeros; /* a pixel of padding */
} hd_pixels;

static inline const float *hd_pixel_at(const hd_pixels *pixels, int64_t pixel) {
    return pixels->data + (pixel - pixels->first) * pixels->stride;
}

typedef struct {
    heddle_range cells;
    hd_pixels source;
    hd_sink sink;
    heddle_range pixels; /* destination pixel p is at (p - pixels.first) * stride in the sink */
    int64_t stride;
    heddle_range channels; /* of the destination, numbered through the groups */
} hd_band;

/* Points `count` entries at the columns x, x + step, ... of the row from hd_row_start(), wherever
 * `taps` adjacent pixels from there on are inside the source; the others at the padding. Returns
 * the former. */
heddle_range hd_point_at_pixels(const hd_conv *conv, const hd_pixels *source, int64_t start,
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
void hd_close_band(const hd_conv_job *job, const hd_band *band);

#endif
