#include "check/reference/values.h"

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

/* A 16-bit float's magnitude counts steps: 2^fraction_bits of them to each power of two. */
typedef struct {
    int fraction_bits, least_exponent, infinity;
} format;

static format format_of(heddle_dtype dtype) {
    return dtype == HEDDLE_FLOAT16 ? (format){10, -14, 0x7C00} : (format){7, -126, 0x7F80};
}

/* Exact, and much quicker than ldexp(). */
static double power_of_two(int exponent) {
    const union {
        uint64_t bits;
        double value;
    } power = {(uint64_t)(exponent + 1023) << 52};
    return power.value;
}

static double decode(format f, uint16_t bits) {
    const int steps = bits & 0x7FFF, field = steps >> f.fraction_bits,
              octave = field ? field - 1 : 0;
    const double size = steps > f.infinity ? NAN
                        : steps == f.infinity
                            ? INFINITY
                            : (steps - (octave << f.fraction_bits)) *
                                  power_of_two(f.least_exponent + octave - f.fraction_bits);
    return bits >> 15 ? -size : size;
}

static uint16_t encode(format f, double value) {
    if (isnan(value))
        return 0x7FFF;
    const double size = fabs(value) < 0x1p128 ? fabs(value) : 0x1p128;
    const int exponent = size > power_of_two(f.least_exponent) ? ilogb(size) : f.least_exponent;
    const int steps = ((exponent - f.least_exponent) << f.fraction_bits) +
                      (int)rint(size * power_of_two(f.fraction_bits - exponent));
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (steps < f.infinity ? steps : f.infinity));
}

long double reference_get(heddle_dtype dtype, const void *tensor, int64_t index) {
    switch (dtype) {
    case HEDDLE_FLOAT32:
        return ((const float *)tensor)[index];
    case HEDDLE_FLOAT64:
        return ((const double *)tensor)[index];
    case HEDDLE_BOOL:
        return ((const uint8_t *)tensor)[index] != 0;
    case HEDDLE_INT8:
        return ((const int8_t *)tensor)[index];
    case HEDDLE_UINT8:
        return ((const uint8_t *)tensor)[index];
    case HEDDLE_INT16:
        return ((const int16_t *)tensor)[index];
    case HEDDLE_UINT16:
        return ((const uint16_t *)tensor)[index];
    case HEDDLE_INT32:
        return ((const int32_t *)tensor)[index];
    case HEDDLE_UINT32:
        return ((const uint32_t *)tensor)[index];
    case HEDDLE_INT64:
        return ((const int64_t *)tensor)[index];
    case HEDDLE_UINT64:
        return ((const uint64_t *)tensor)[index];
    default:
        return decode(format_of(dtype), ((const uint16_t *)tensor)[index]);
    }
}

void reference_set(heddle_dtype dtype, void *tensor, int64_t index, long double value) {
    const bool whole = dtype >= HEDDLE_BOOL;
    const uint64_t bits = !whole ? 0 : value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    switch (dtype) {
    case HEDDLE_FLOAT32:
        ((float *)tensor)[index] = (float)value;
        break;
    case HEDDLE_FLOAT64:
        ((double *)tensor)[index] = (double)value;
        break;
    case HEDDLE_BOOL:
    case HEDDLE_INT8:
    case HEDDLE_UINT8:
        ((uint8_t *)tensor)[index] = (uint8_t)bits;
        break;
    case HEDDLE_INT16:
    case HEDDLE_UINT16:
        ((uint16_t *)tensor)[index] = (uint16_t)bits;
        break;
    case HEDDLE_INT32:
    case HEDDLE_UINT32:
        ((uint32_t *)tensor)[index] = (uint32_t)bits;
        break;
    case HEDDLE_INT64:
    case HEDDLE_UINT64:
        ((uint64_t *)tensor)[index] = bits;
        break;
    default:
        ((uint16_t *)tensor)[index] = encode(format_of(dtype), (double)value);
    }
}

double reference_round(heddle_dtype dtype, double value) {
    if (dtype == HEDDLE_FLOAT16 || dtype == HEDDLE_BFLOAT16)
        return decode(format_of(dtype), encode(format_of(dtype), value));
    return dtype == HEDDLE_FLOAT32 ? (float)value : value;
}
