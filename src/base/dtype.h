/* Single elements: their sizes, and the 16-bit float types, for C and CUDA. */
#ifndef HD_BASE_DTYPE_H
#define HD_BASE_DTYPE_H

#include "heddle/dtype.h"

#include <string.h>

#ifdef __CUDACC__
#define HD_ANYWHERE static inline __host__ __device__
#else
#define HD_ANYWHERE static inline
#endif

HD_ANYWHERE int hd_dtype_bytes(heddle_dtype dtype) {
    switch (dtype) {
    case HEDDLE_BOOL:
    case HEDDLE_INT8:
    case HEDDLE_UINT8:
        return 1;
    case HEDDLE_FLOAT16:
    case HEDDLE_BFLOAT16:
    case HEDDLE_INT16:
    case HEDDLE_UINT16:
        return 2;
    case HEDDLE_FLOAT32:
    case HEDDLE_INT32:
    case HEDDLE_UINT32:
        return 4;
    default:
        return 8;
    }
}

HD_ANYWHERE float hd_float_of_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HD_ANYWHERE uint32_t hd_bits_of_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HD_ANYWHERE float hd_widen_bfloat16(uint16_t bits) {
    return hd_float_of_bits((uint32_t)bits << 16);
}

HD_ANYWHERE float hd_widen_float16(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7FFFU;
    const uint32_t rebias = (magnitude >= 0x7C00 ? 255U - 31 : 127U - 15) << 23;
    const float value = magnitude < 0x400 ? (float)magnitude * 0x1p-24F
                                          : hd_float_of_bits((magnitude << 13) + rebias);
    return bits & 0x8000 ? -value : value;
}

/* Both round to the nearest, and ties to even. */
HD_ANYWHERE uint16_t hd_narrow_bfloat16(float value) {
    const uint32_t bits = hd_bits_of_float(value);
    const bool nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    return (uint16_t)(nan ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

HD_ANYWHERE uint16_t hd_narrow_float16(float value) {
    const uint32_t bits = hd_bits_of_float(value), magnitude = bits & 0x7FFFFFFF;
    const uint32_t sign = bits >> 16 & 0x8000;
    if (magnitude >= hd_bits_of_float(65536))
        return (uint16_t)(sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00));
    if (magnitude < hd_bits_of_float(0x1p-14F)) /* beside 0.5, a float's steps are 2^-24 too */
        return (uint16_t)(sign | (hd_bits_of_float(hd_float_of_bits(magnitude) + 0.5F) & 0x7FF));
    const uint32_t rounded = magnitude + 0xFFF + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (rounded - ((127U - 15) << 23)) >> 13);
}

/* These two are for float32, float16 and bfloat16. */
HD_ANYWHERE float hd_get_element(heddle_dtype dtype, const void *values, int64_t index) {
    if (dtype == HEDDLE_FLOAT32)
        return ((const float *)values)[index];
    const uint16_t bits = ((const uint16_t *)values)[index];
    return dtype == HEDDLE_FLOAT16 ? hd_widen_float16(bits) : hd_widen_bfloat16(bits);
}

HD_ANYWHERE void hd_set_element(heddle_dtype dtype, void *values, int64_t index, float value) {
    if (dtype == HEDDLE_FLOAT32)
        ((float *)values)[index] = value;
    else
        ((uint16_t *)values)[index] =
            dtype == HEDDLE_FLOAT16 ? hd_narrow_float16(value) : hd_narrow_bfloat16(value);
}

#endif
