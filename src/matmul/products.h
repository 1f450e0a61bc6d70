/* The products that a register kernel makes. They differ in how they find the matrix's rows, and in
 * where the sums go. Each takes one panel, and at least one row. */
#ifndef HD_MATMUL_PRODUCTS_H
#define HD_MATMUL_PRODUCTS_H

#include "epilogue/sink.h"
#include "matmul/prefetch.h"
#include "simd/shape.h"

/* ---- A strided matrix, into scratch memory ---- */

/* sums[r * sums_stride + c] = the sum over k < depth of
 *                             matrix[r * stride + k] * panel[k * width + c] */
typedef struct {
    const float *matrix;
    int64_t rows, depth, stride;
    const float *panel;
    int64_t width; /* whole vectors, a tile's at most */
    float *sums;
    int64_t sums_stride;
    bool accumulate;
    /* multiply() goes on through so many more segments of each row, and further along the panel. */
    int64_t more_segments, segment_stride;
    hd_prefetch prefetch[HD_PREFETCHES];
} hd_strided_product;

typedef struct {
    void (*multiply)(const hd_strided_product *product);
    void (*multiply_transposed)(const hd_strided_product *product); /* by matrix[k * stride + r] */
    /* Copies rows of `channels` values into some rows of panels, which follow each other and are
     * `depth` rows deep. */
    void (*pack_rows)(const float *from, int64_t stride, heddle_range rows, int64_t channels,
                      float *panels, int64_t depth);
} hd_strided_kernels;

HD_DECLARE_KERNELS(hd_strided_kernels, hd_strided_product);

/* ---- Pixels that are read in place through a table of pointers, into a sink ---- */

/* A row of the matrix is a pixel, and consists of *segments* of adjacent values. A long row goes in
 * several pieces, each with its piece of the panel. */
typedef struct {
    int64_t pixels;
    const float *const *table; /* segment s of pixel p is at table[s * table_stride + p] */
    int64_t table_stride;
    int64_t segments;
    int64_t offset, depth; /* the part of each segment to use */
    const float *panel;
    int64_t output_stride; /* in the panel of multiply_few() */

    float *partial;   /* [pixel][panel's width]: the sums of earlier pieces */
    bool first, last; /* the last piece goes to the sink */
    const hd_sink *sink;
    const int64_t *places; /* of each pixel in the sink */
    int64_t channel, channels;

    hd_prefetch prefetch[HD_PREFETCHES]; /* but no next matrix */
    bool fetch_destination;
} hd_indirect_product;

typedef struct {
    void (*multiply)(const hd_indirect_product *product);
    /* For as many channels as a vector has lanes, at most. Vectors run along the depth, and the
     * panel is [channel][segment][depth, padded to whole vectors]. */
    void (*multiply_few)(const hd_indirect_product *product);
} hd_indirect_kernels;

HD_DECLARE_KERNELS(hd_indirect_kernels, hd_indirect_product);

/* ---- The same pixels without their zeros, by several panels at once ---- */

enum {
    HD_SPARSE_DEPTH = 64, /* the most steps of one product, so that its weights stay in L1 */

    /* Of all panels together. With fewer, each step would wait for the one before. */
    HD_LEAST_SPARSE_VECTORS = 8,
    HD_MOST_SPARSE_VECTORS = 12,
};

/* Arrays of sums are [row][the width of all panels]. */
typedef struct {
    int64_t rows;
    const float *const *table; /* step k of row r has the value table[r][offset + k] */
    int64_t offset, depth;
    const float *panel; /* the first one */
    int64_t panels, panel_stride;

    const float *start;   /* the sums to go on from, or NULL for zeros */
    const float *earlier; /* the sums to add at the end, or NULL */
    float *sums;
    const hd_sink *sink; /* in place of `sums`, or NULL. Its post-ops must be a short chain. */
    const int64_t *places;
    int64_t channel;

    int64_t next_panel; /* from each panel's step 0 to the steps that it should fetch */
} hd_sparse_product;

typedef struct {
    int64_t (*count_nonzeros)(const float *values, int64_t count);
    /* Zero times a weight that is not finite is NaN, and must not be skipped. So row 0 takes every
     * step. Unless its sums are finite, this gives the sink nothing, and returns false. */
    bool (*multiply)(const hd_sparse_product *product);
} hd_sparse_kernels;

HD_DECLARE_KERNELS(hd_sparse_kernels, hd_sparse_product);

/* ---- The windows of small patches, into scratch memory ---- */

/* A patch has a line of channels to a pixel and eight pixels to a row. So each tap is at a constant
 * offset from its window's first pixel. */
enum {
    HD_PATCH_ROW = 8 * HD_LINE_FLOATS
};

typedef struct {
    const float *patches;
    const int32_t *windows; /* of each pixel, in the patches */
    int64_t pixels, sources;
    int64_t tap_rows, tap_columns; /* of a window */
    int64_t source_taps; /* from one source's taps to the next one's, in `panel` or in `sums` */
    const float *panel;
    int64_t width;
    float *sums;
    int64_t stride;
    bool accumulate;
    hd_prefetch prefetch[HD_PREFETCHES]; /* only the next panel */
} hd_window_product;

typedef struct {
    /* `panel` is [source][tap][width], and `sums` is [pixel][stride]. */
    void (*multiply)(const hd_window_product *product);
    /* `panel` is [pixel][width], and `sums` is [source][tap][stride]. */
    void (*multiply_transposed)(const hd_window_product *product);
} hd_window_kernels;

HD_DECLARE_KERNELS(hd_window_kernels, hd_window_product);

#endif
