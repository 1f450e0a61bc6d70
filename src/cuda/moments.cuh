// A mean and a variance in the making.
#pragma once

#include "cuda/vectors.cuh"

// Sums of powers of d = x - anchor. If the anchor is one of n values, or the mean of an nth of
// them, its square distance from their mean is under n variances, however large that mean is.
// Finding the variance then cancels no more than that.
struct Moments {
    float count, anchor, first, second;

    // Returns d, and leaves the counting to the caller.
    HD_DEVICE float add(float x) {
        const float d = x - anchor;
        first += d;
        second += d * d;
        return d;
    }

    HD_DEVICE float mean() const {
        return fmaf(first, reciprocal(fmaxf(count, 1)), anchor);
    }

    // Returns what the new anchor adds to each d.
    HD_DEVICE float move_to(float to) {
        const float shift = anchor - to;
        second += shift * (2 * first + count * shift);
        first += count * shift;
        anchor = to;
        return shift;
    }
};
