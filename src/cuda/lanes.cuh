// Combining the values of neighbouring threads in a warp.
#pragma once

#include "cuda/vectors.cuh"

// Each `count` neighbours in a warp belong together, a power of two.
struct Lanes {
    int count;
    bool alike; // all such sets hold the same values

    // These leave their result in all the lanes of a set.
    template <class... Values> HD_DEVICE void sum(Values &...values) const {
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            if (distance >= count)
                break;
            ((values += __shfl_xor_sync(ALL_LANES, values, distance)), ...);
        }
    }

    HD_DEVICE float first(float value) const {
        return __shfl_sync(ALL_LANES, value, 0, count);
    }

    // Of values that are not NaN. One instruction does it for a whole warp, on integers that have
    // the floats' order.
    HD_DEVICE float largest(float value) const {
        const auto reorder = [](int bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); };
        if (alike)
            return __int_as_float(
                reorder(__reduce_max_sync(ALL_LANES, reorder(__float_as_int(value)))));
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            if (distance >= count)
                break;
            value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
        }
        return value;
    }
};
