/* x exceeds the threshold just if it exceeds the largest value of its type that does not. That
 * value is found by bisection over the type's values, numbered in their order. */
#include "bitpack/threshold.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "bit packing assumes little-endian words");

/* A type's numbers go from `lowest` to `highest`, which for floats are the infinities. */
typedef struct {
    heddle_dtype dtype;
    uint64_t sign, lowest, highest;
} numbering;

static bool is_float(heddle_dtype dtype) {
    return dtype <= HEDDLE_FLOAT64;
}

static numbering numbering_of(heddle_dtype dtype) {
    static const uint64_t infinities[] = {[HEDDLE_FLOAT32] = 0x7F800000,
                                          [HEDDLE_FLOAT16] = 0x7C00,
                                          [HEDDLE_BFLOAT16] = 0x7F80,
                                          [HEDDLE_FLOAT64] = 0x7FF0000000000000};
    const uint64_t top_bit = UINT64_C(1) << (8 * heddle_dtype_bytes(dtype) - 1);
    if (is_float(dtype))
        return (numbering){dtype, top_bit, top_bit - 1 - infinities[dtype],
                           top_bit + infinities[dtype]};
    const bool is_signed = dtype == HEDDLE_INT8 || dtype == HEDDLE_INT16 || dtype == HEDDLE_INT32 ||
                           dtype == HEDDLE_INT64;
    return (numbering){dtype, is_signed ? top_bit : 0, 0,
                       dtype == HEDDLE_BOOL ? 1 : 2 * top_bit - 1};
}

static uint64_t bits_of(const numbering *n, uint64_t number) {
    const bool counts_down = is_float(n->dtype) && number < n->sign;
    return counts_down ? 2 * n->sign - 1 - number : number ^ n->sign;
}

static bool exceeds(const numbering *n, uint64_t number, hd_exact threshold) {
    return hd_exceeds(hd_exact_of(n->dtype, bits_of(n, number)), threshold);
}

void hd_set_bound(hd_bitpack_task *task, const void *threshold) {
    const hd_exact value = hd_exact_at(task->problem.threshold_dtype, threshold, 0);
    const numbering n = numbering_of(task->problem.dtype);
    uint64_t low = n.lowest, high = n.highest;

    /* If even the lowest integer exceeds it, the bits are the opposite of "above the highest". */
    task->inverted = exceeds(&n, low, value);
    if (task->inverted)
        low = high;
    while (low < high) {
        const uint64_t middle = high - (high - low) / 2;
        if (exceeds(&n, middle, value))
            high = middle - 1;
        else
            low = middle;
    }
    task->bound = bits_of(&n, low);
    task->threshold = NULL;
}
