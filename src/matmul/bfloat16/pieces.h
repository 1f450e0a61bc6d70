/* Cutting floats into pieces, and joining them again. A piece is the upper half of a float.
 *
 * A value that is too large to be scaled, or is not finite, becomes a NaN with the value in its
 * payload. That spoils every sum that it enters, and is all that making those again needs. */
#ifndef HD_MATMUL_BFLOAT16_PIECES_H
#define HD_MATMUL_BFLOAT16_PIECES_H

#include "matmul/split.h"
#include "simd/bfloat16.h"

#define PIECE_SCALE 0x1p24F

enum {
    EXPONENT_BITS = 0x7F800000,
    QUIET_BIT = 0x00400000,
    WRAPPED_ZERO = 0x70000000, /* the 28 bits above this go into a payload of 23, */
    SPILLED_BITS = 5,          /* and these into the third piece, if there is one */
};

/* Which value of a chunk is the even or the odd one of a pair. */
HD_INLINE int paired_value(int pieces, int pair, int odd) {
    return pieces == 1 ? 2 * pair + odd : pair + odd * LANES;
}

HD_INLINE vec upper_half(vec v) {
    return pairs_odd((vec_pairs)v);
}

/* Half a unit more, so that its upper half is the nearest. */
HD_INLINE vec nudged(vec v) {
    return (vec)((vec_bits)v + 0x8000);
}

/* Two pieces are rounded, which is worth two bits. Three hold all bits anyway. They are truncated,
 * so that they have one sign, and no sum of their products passes that of the whole values.
 * Returns what the first piece leaves, which is not finite if the value must be wrapped. */
HD_INLINE vec cut(vec value, int pieces, vec *cuts) {
    const vec scaled = value * PIECE_SCALE;
    cuts[0] = upper_half(pieces == 2 ? nudged(scaled) : scaled);
    const vec rest = scaled - cuts[0];
    cuts[1] = pieces == 2 ? nudged(rest) : upper_half(rest);
    if (pieces == 3)
        cuts[2] = rest - cuts[1];
    return rest;
}

/* Corrects the pieces in the lanes that need it. */
HD_INLINE void wrap(vec value, int pieces, vec *cuts) {
    const vec_int bits = (vec_int)value, size = bits & INT32_MAX;
    const vec_int quiet = size | ((size > EXPONENT_BITS) & QUIET_BIT);
    const vec_int too_large = ((vec_int)cuts[0] & INT32_MAX) >= EXPONENT_BITS;
    const vec_int wrapped = too_large | (size >= EXPONENT_BITS);
    const vec_bits nan =
        (vec_bits)((quiet - WRAPPED_ZERO) >> SPILLED_BITS | EXPONENT_BITS | (bits ^ size));
    cuts[0] = vec_choose(wrapped, (vec)nan, cuts[0]);
    cuts[1] = vec_choose(wrapped, (vec)(nan << 16), cuts[1]);
    if (pieces == 3)
        cuts[2] = vec_choose(wrapped, (vec)((bits & ((1 << SPILLED_BITS) - 1)) << 16), cuts[2]);
}

/* The lower halves of the pieces must be zero. */
HD_INLINE vec joined(const vec *cuts, int pieces) {
    const vec third = pieces == 3 ? cuts[2] : vec_zero();
    const vec_bits nan = (vec_bits)cuts[0] | (vec_bits)cuts[1] >> 16;
    const vec_bits size = ((nan & 0x7FFFFF) << SPILLED_BITS | (vec_bits)third >> 16) + WRAPPED_ZERO;
    return vec_choose(((vec_int)cuts[0] & EXPONENT_BITS) == EXPONENT_BITS,
                      (vec)(size | (nan & 0x80000000)),
                      (cuts[0] + (cuts[1] + third)) * (1 / PIECE_SCALE));
}

#endif
