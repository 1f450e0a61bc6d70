/* The register tile of all matrix products, and how operands are cut for it.
 *
 * A tile holds HD_TILE_ROWS rows of a few vectors each. At every step it loads one row of a *panel*
 * (weights, mostly: depth x a tile's width, contiguous), and multiplies it by one broadcast value
 * per row. The last panel is as many whole vectors as its channels need, padded with zeros. */
#ifndef HD_CONV_TILE_H
#define HD_CONV_TILE_H

#include "base/memory.h"
#include "plan/target.h"

enum {
    HD_TILE_ROWS = 6
};

/* Each vector of width takes a register per row and one for the panel; two are left to broadcast.
 */
#define HD_TILE_VECTORS(registers) (((registers)-2) / (HD_TILE_ROWS + 1))

/* Memory that a kernel should fetch while it computes, because a later call will need it. */
typedef struct {
    const void *start;
    int64_t bytes;
    int64_t used, pitch; /* only the first `used` of every `pitch` bytes are wanted */
} hd_prefetch;

/* What a product fetches. The first two go line by line with its steps, and must be whole ranges.
 * The third goes tile by tile. */
enum {
    HD_NEXT_PANEL,
    HD_NEXT_MATRIX,
    HD_NEXT_TENSOR,
    HD_PREFETCHES
};

static inline hd_prefetch hd_whole_range(const void *start, int64_t bytes) {
    return (hd_prefetch){start, bytes, HD_LINE_BYTES, HD_LINE_BYTES};
}

/* Cuts the first of `parts` equal parts off `rest`. */
static inline hd_prefetch hd_next_part(hd_prefetch *rest, int64_t parts) {
    hd_prefetch part = *rest;
    if (!rest->bytes)
        return part;
    part.bytes = rest->bytes / (hd_max(parts, 1) * rest->pitch) * rest->pitch;
    rest->start = (const char *)rest->start + part.bytes;
    rest->bytes -= part.bytes;
    return part;
}

/* Of a range of whole pixels of `all` channels, only some channels. */
static inline hd_prefetch hd_some_channels(hd_prefetch pixels, heddle_range channels, int64_t all) {
    const int64_t bytes = sizeof(float);
    if (!pixels.bytes || channels.count == all)
        return pixels;
    return (hd_prefetch){(const float *)pixels.start + channels.first, pixels.bytes,
                         channels.count * bytes, all * bytes};
}

static inline int64_t hd_panel_width(hd_simd_shape simd) {
    return (int64_t)simd.lanes * HD_TILE_VECTORS(simd.registers);
}

/* The size of the equal blocks, `most` at most, that cover `total` in the fewest. */
static inline int64_t hd_even_block(int64_t total, int64_t most) {
    return hd_divide_up(total, hd_divide_up(total, most));
}

typedef struct {
    int64_t l1, l2;
} hd_core_caches;

/* Those of a typical core with such vectors. Reproducible plans sum as would suit them. */
static inline hd_core_caches hd_standard_caches(hd_simd_shape simd) {
    return simd.lanes >= HD_LINE_FLOATS ? (hd_core_caches){48 << 10, 1280 << 10}
                                        : (hd_core_caches){32 << 10, 512 << 10};
}

/* The most steps to sum in registers: a piece of a panel that stays near while the rows pass by. */
int64_t hd_block_depth(const hd_target *target, int64_t channels);

/* The cycles of a product of rows x depth by depth x channels, summed `block` steps at a time. */
double hd_product_cycles(const hd_target *target, double rows, int64_t channels, int64_t depth,
                         int64_t block);

void hd_explain_tile(heddle_explanation *explanation, const hd_target *target, int64_t channels);

#endif
