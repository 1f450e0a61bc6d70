#include "check/reference/bitpack.h"

#include "check/reference/values.h"

void reference_bitpack(const heddle_bitpack_problem *p, const heddle_bitpack_args *args) {
    const int64_t row_bytes = (p->width + 7) / 8;
    const bool per_column = p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN;
    for (int64_t row = 0; row < p->rows; row++) {
        for (int64_t column = 0; column < p->width; column++) {
            uint8_t *byte = &args->bits[row * row_bytes + column / 8];
            const int64_t bit = p->bit_order == HEDDLE_BIT_ORDER_BIG ? 7 - column % 8 : column % 8;
            if (p->pass == HEDDLE_BITPACK_UNPACK) {
                args->unpacked[row * p->width + column] = *byte >> bit & 1;
                continue;
            }
            const bool set =
                reference_get(p->dtype, args->x, row * p->width + column) >
                reference_get(p->threshold_dtype, args->threshold, per_column ? column : 0);
            *byte = (uint8_t)((column % 8 ? *byte : 0) | set << bit);
        }
    }
}
