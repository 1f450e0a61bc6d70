#include "sequence/region.h"

#include "base/arithmetic.h"
#include "base/status.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 32 << 10
};

typedef struct hd_region_block {
    struct hd_region_block *older;
    max_align_t bytes[];
} region_block;

heddle_status hd_region_take(hd_region *region, int64_t count, size_t element_bytes, void *array) {
    const int64_t wanted = hd_times(hd_max(count, 1), (int64_t)element_bytes);
    const size_t bytes = (size_t)hd_round_up(wanted, _Alignof(max_align_t));
    if (bytes > region->left) {
        const size_t size = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        region_block *block = calloc(1, sizeof *block + size);
        if (!block)
            return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate %zu bytes for a sequence", size);
        block->older = region->newest;
        *region = (hd_region){block, size};
    }
    region->left -= bytes;
    const char *taken = (char *)region->newest->bytes + region->left;
    memcpy(array, (const void *)&taken, sizeof taken);
    return HEDDLE_OK;
}

void hd_region_free(hd_region *region) {
    while (region->newest) {
        region_block *block = region->newest;
        region->newest = block->older;
        free(block);
    }
    region->left = 0;
}
