/* Comparing numbers of any two types in exact arithmetic. For C and CUDA. */
#ifndef HD_BITPACK_EXACT_COMPARISON_H
#define HD_BITPACK_EXACT_COMPARISON_H

#include "base/dtype.h"

/* The number is nearest + rest. Only a 64-bit integer can have a rest. */
typedef struct {
    double nearest, rest;
} hd_exact;

HD_ANYWHERE double hd_double_of_bits(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* `bits` has an element in its low end, and zeros above. */
HD_ANYWHERE hd_exact hd_exact_of(heddle_dtype dtype, uint64_t bits) {
    double high = 0, low = 0;
    switch (dtype) {
    case HEDDLE_FLOAT32:
        low = hd_float_of_bits((uint32_t)bits);
        break;
    case HEDDLE_FLOAT16:
        low = hd_widen_float16((uint16_t)bits);
        break;
    case HEDDLE_BFLOAT16:
        low = hd_widen_bfloat16((uint16_t)bits);
        break;
    case HEDDLE_FLOAT64:
        low = hd_double_of_bits(bits);
        break;
    case HEDDLE_BOOL:
        low = bits != 0;
        break;
    case HEDDLE_INT8:
        low = (int8_t)bits;
        break;
    case HEDDLE_INT16:
        low = (int16_t)bits;
        break;
    case HEDDLE_INT32:
        low = (int32_t)bits;
        break;
    default:
        high =
            (dtype == HEDDLE_INT64 ? (double)(int32_t)(bits >> 32) : (double)(bits >> 32)) * 0x1p32;
        low = (uint32_t)bits;
    }
    const hd_exact value = {high + low, high == 0 ? 0 : low - (high + low - high)};
    return value;
}

HD_ANYWHERE hd_exact hd_exact_at(heddle_dtype dtype, const void *tensor, int64_t index) {
    uint64_t bits = 0;
    switch (hd_dtype_bytes(dtype)) {
    case 1:
        memcpy(&bits, (const uint8_t *)tensor + index, 1);
        break;
    case 2:
        memcpy(&bits, (const uint16_t *)tensor + index, 2);
        break;
    case 4:
        memcpy(&bits, (const uint32_t *)tensor + index, 4);
        break;
    default:
        memcpy(&bits, (const uint64_t *)tensor + index, 8);
    }
    return hd_exact_of(dtype, bits);
}

HD_ANYWHERE bool hd_exceeds(hd_exact a, hd_exact b) {
    return a.nearest > b.nearest || (a.nearest == b.nearest && a.rest > b.rest);
}

#endif
