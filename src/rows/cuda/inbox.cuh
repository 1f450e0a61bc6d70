// A thread's share of a tensor in shared memory, where one row arrives while it works on another.
//
// This is for kernels whose registers are taken by other things. No thread reads what another has
// ordered, so there is no barrier.
#pragma once

#include "rows/cuda/share.cuh"

// A thread's inbox number NUMBER. They all lie behind one staged parameter.
template <class Share, int NUMBER> struct Inbox {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH;

    // A warp has a stretch of the stage for each of the two rows, in which its lanes take turns.
    int first, row_vectors;
    bool odd = true; // the present row is the second
    T edges[2] = {}, coming_edges[2] = {};

    HD_DEVICE explicit Inbox(const hd_rows_parameters &p) {
        const int lane = threadIdx.x % WARP;
        first = (threadIdx.x - lane) * p.vectors + lane;
        row_vectors = blockDim.x * p.vectors;
    }

    // Starts a team's coming row on its way.
    template <class Row>
    HD_DEVICE void order(const hd_rows_parameters &p, const void *tensor, const Row &row) {
        const Share share = row.share.only_if(row.exists);
        const T *begin = static_cast<const T *>(tensor), *from = afresh(begin + row.start);
        Vector *to = place(!odd);
        if (Share::RAGGED && misalignment(from)) {
            const T *end = begin + p.problem.outer * p.problem.width;
#pragma unroll 1
            for (int slot = 0; slot < share.count; slot++)
                to[slot * WARP] = load_misaligned(from + slot * share.step, begin, end);
        } else {
            share.for_vectors(
                [&](auto piece) { copy_to_shared(to + piece.slot * WARP, from + piece.offset); });
        }
        share.for_edges([&](auto piece) { coming_edges[piece.slot] = from[piece.offset]; });
    }

    // Makes the coming row the present one. await_copies() comes first.
    HD_DEVICE void turn() {
        odd = !odd;
        edges[0] = coming_edges[0];
        edges[1] = coming_edges[1];
    }

    HD_DEVICE Floats<LENGTH> operator[](Piece<LENGTH> piece) const {
        return widen<T>(place(odd)[piece.slot * WARP]);
    }
    HD_DEVICE Floats<1> operator[](Piece<1> piece) const {
        return {float(edges[piece.slot])};
    }

  private:
    HD_DEVICE Vector *place(bool second) const {
        return reinterpret_cast<Vector *>(stage) +
               (LENGTH / 4 + 2 * NUMBER + second) * row_vectors + first;
    }
};
