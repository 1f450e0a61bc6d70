// A strip's vectors, and their bits of a ReLU's mask.
#pragma once

#include "cuda/vectors.cuh"

#include <type_traits>

// Of 16 bytes if WIDE, and else of one element.
template <class T, bool WIDE> struct Vectors {
    static constexpr int LENGTH = WIDE ? vector_length<T> : 1;
    using Raw = std::conditional_t<WIDE, Vector, T>;
    using Values = Floats<LENGTH>;
    using Index = std::conditional_t<WIDE, uint32_t, uint64_t>;

    static HD_DEVICE const Raw *address(const void *tensor, Index at) {
        return static_cast<const Raw *>(tensor) + at;
    }

    static HD_DEVICE Values values(Raw raw) {
        if constexpr (WIDE)
            return widen<T>(raw);
        else
            return {float(raw)};
    }

    // A result should not push out of L2 what is still to be read again.
    static HD_DEVICE void store(void *tensor, Index at, const Values &values) {
        if constexpr (WIDE)
            __stcs(static_cast<Raw *>(tensor) + at, narrow<T>(values));
        else
            static_cast<Raw *>(tensor)[at] = T(values.at[0]);
    }

    static HD_DEVICE uint8_t *mask_byte(uint32_t *mask, Index at) {
        return reinterpret_cast<uint8_t *>(mask) + at / (8 / LENGTH);
    }

    // A vector's bits are the low ones.
    static HD_DEVICE unsigned load_mask(uint32_t *mask, Index at) {
        return *mask_byte(mask, at) >> (at * LENGTH & 7);
    }

    // For whole warps. Two neighbours share a byte of float32; single elements need a clear mask.
    static HD_DEVICE void store_mask(uint32_t *mask, Index at, unsigned bits, bool is_there) {
        if constexpr (LENGTH == 4)
            bits |= __shfl_down_sync(ALL_LANES, bits, 1) << 4;
        if (LENGTH == 1 && is_there && bits)
            atomicOr(mask + (at >> 5), 1U << (at & 31));
        if (LENGTH > 1 && is_there && (at * LENGTH & 7) == 0)
            *mask_byte(mask, at) = bits;
    }
};
