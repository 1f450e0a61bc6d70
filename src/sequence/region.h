/* Many small allocations that are freed together. */
#ifndef HD_SEQUENCE_REGION_H
#define HD_SEQUENCE_REGION_H

#include "heddle/base.h"

/* All zero is the empty one. */
typedef struct {
    struct hd_region_block *newest;
    size_t left; /* of that block's bytes */
} hd_region;

/* An array of zeros, aligned for any type. `array` is the address of the caller's pointer to it. */
heddle_status hd_region_take(hd_region *region, int64_t count, size_t element_bytes, void *array);

#define HD_TAKE(region, count, array)                                                              \
    hd_region_take(region, count, sizeof **(array), (void *)(array))

void hd_region_free(hd_region *region);

#endif
