/* What the register kernels fetch while they compute. */
#ifndef HD_MATMUL_PREFETCH_H
#define HD_MATMUL_PREFETCH_H

#include "base/arithmetic.h"
#include "base/memory.h"
#include "heddle/balance.h"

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

/* Of a range of whole pixels of `all` channels, only some channels. Each has so many bytes. */
static inline hd_prefetch hd_some_channels(hd_prefetch pixels, heddle_range channels, int64_t all,
                                           int64_t bytes) {
    if (!pixels.bytes || channels.count == all)
        return pixels;
    return (hd_prefetch){(const char *)pixels.start + channels.first * bytes, pixels.bytes,
                         channels.count * bytes, all * bytes};
}

#endif
