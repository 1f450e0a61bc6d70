// What a thread has of a step, in each of the tensors and in a ReLU's mask.
#pragma once

#include "batch_norm/cuda/parameters.h"
#include "cuda/vectors.cuh"

#include <type_traits>

// A vector, some of its elements, or nothing.
template <class Element, hd_strip_form FORM> struct Piece {
    static constexpr bool WIDE = FORM != HD_STRIP_SINGLE, RAGGED = FORM == HD_STRIP_RAGGED;
    static constexpr int LENGTH = WIDE ? vector_length<Element> : 1;
    static constexpr unsigned ALL = (1 << LENGTH) - 1;
    using T = Element;
    using Raw = std::conditional_t<WIDE, Vector, T>;
    using Values = Floats<LENGTH>;
    using Index = std::conditional_t<WIDE, uint32_t, uint64_t>;

    Index at; // of the vector
    bool exists;
    unsigned elements = ALL; // a bit for each that it has

    static HD_DEVICE Values values(Raw raw) {
        if constexpr (WIDE)
            return widen<T>(raw);
        else
            return {float(raw)};
    }

    HD_DEVICE bool has(int i) const {
        return elements >> i & 1;
    }

    HD_DEVICE Raw *in(const void *tensor) const {
        return static_cast<Raw *>(const_cast<void *>(tensor)) + at;
    }

    HD_DEVICE Raw load(const void *tensor) const {
        if constexpr (RAGGED)
            if (elements != ALL)
                return gather<T>([&](int i) {
                    return has(i) ? reinterpret_cast<const T *>(in(tensor))[i] : T();
                });
        return exists ? *in(tensor) : Raw{};
    }

    // A result should not push out of L2 what is still to be read again.
    HD_DEVICE void store(void *tensor, const Values &values) const {
        if constexpr (WIDE) {
            const Vector vector = narrow<T>(values);
            if (exists && elements == ALL)
                __stcs(in(tensor), vector);
            else if (RAGGED && exists)
                store_parts<0, LENGTH>(tensor, vector, false);
        } else if (exists) {
            *in(tensor) = T(values.at[0]);
        }
    }

    HD_DEVICE uint8_t *in_mask(uint32_t *mask) const {
        return reinterpret_cast<uint8_t *>(mask) + at / (8 / LENGTH);
    }

    // The vector's bits are the low ones.
    HD_DEVICE unsigned load_mask(uint32_t *mask) const {
        return exists ? *in_mask(mask) >> (at * LENGTH & 7) : 0;
    }

    // For whole warps, as two neighbours share a byte of float32. Bits that do not make up a byte
    // need a clear mask.
    HD_DEVICE void store_mask(uint32_t *mask, unsigned bits) const {
        bits &= elements;
        unsigned byte = bits;
        bool fills_byte = WIDE && elements == ALL;
        if constexpr (LENGTH == 4)
            byte |= __shfl_down_sync(ALL_LANES, bits, 1) << 4;
        if constexpr (LENGTH == 4 && RAGGED) {
            const int partner = threadIdx.x % WARP + (at % 2 ? -1 : 1);
            const Index theirs = __shfl_sync(ALL_LANES, fills_byte ? at : ~0U, partner);
            fills_byte &= unsigned(partner) < WARP && theirs == (at ^ 1);
        }
        if (exists && fills_byte && at * LENGTH % 8 == 0)
            *in_mask(mask) = byte;
        if (exists && !fills_byte && bits)
            atomicOr(mask + at / (32 / LENGTH), bits << at * LENGTH % 32);
    }

  private:
    // Stores what it has of COUNT elements, unless they are done. L2 takes as long over a store of
    // one element as over one of several, so each is as wide as it can be.
    template <int FIRST, int COUNT>
    HD_DEVICE void store_parts(void *tensor, const Vector &vector, bool done) const {
        struct alignas(COUNT * sizeof(T)) Part {
            T values[COUNT];
        };
        const bool whole = COUNT < LENGTH && !(~elements & ((1 << COUNT) - 1) << FIRST);
        if (whole & !done)
            reinterpret_cast<Part *>(in(tensor))[FIRST / COUNT] =
                reinterpret_cast<const Part *>(&vector)[FIRST / COUNT];
        if constexpr (COUNT > 1) {
            store_parts<FIRST, COUNT / 2>(tensor, vector, whole);
            store_parts<FIRST + COUNT / 2, COUNT / 2>(tensor, vector, whole);
        }
    }
};
