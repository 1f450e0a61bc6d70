// A thread's shares of both inputs in shared memory, where one row arrives while it works on
// another.
//
// This is for kernels whose registers are taken by other things. No thread reads what another has
// ordered, so there is no barrier.
#pragma once

#include "rows/cuda/share.cuh"

template <class Share, bool TILED = Share::TILED> struct Inbox {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH, INPUTS = 2;

    // A warp has a stretch of the stage, in which its lanes take turns. For each slot it holds the
    // inputs of one row and then those of the other.
    static constexpr int SLOT_VECTORS = 2 * INPUTS * WARP;
    Vector *present;
    int to_coming = INPUTS * WARP;
    T edges[INPUTS][Share::EDGE_SLOTS] = {}, coming_edges[INPUTS][Share::EDGE_SLOTS] = {};

    HD_DEVICE explicit Inbox(const hd_rows_parameters &p) {
        present =
            pinned(stage + threadIdx.x / WARP * p.vectors * SLOT_VECTORS + threadIdx.x % WARP);
    }

    // Starts a team's first row on its way.
    template <class Row> HD_DEVICE void order(const hd_rows_parameters &p, const Row &row) {
        order_edges(p, row);
        order_vectors(p, row);
    }

    // These enclose the summing up of the present row, and between them order the coming one.
    template <class Row> HD_DEVICE void order_early(const hd_rows_parameters &p, const Row &row) {
        order_edges(p, row);
        if (is_late(p)) {
            row.prefetch(p.tensors.source);
            row.prefetch(p.tensors.dy);
        } else {
            order_vectors(p, row);
        }
    }

    template <class Row> HD_DEVICE void order_late(const hd_rows_parameters &p, const Row &row) {
        if (is_late(p))
            order_vectors(p, row);
    }

    // Waits for the coming row, and makes it the present one.
    HD_DEVICE void turn(const hd_rows_parameters &, const Share &) {
        await_copies();
        present += to_coming;
        to_coming = -to_coming;
#pragma unroll
        for (int i = 0; i < Share::EDGE_SLOTS; i++) {
            edges[SOURCE][i] = coming_edges[SOURCE][i];
            edges[DY][i] = coming_edges[DY][i];
        }
    }

    HD_DEVICE Floats<LENGTH> read(Input input, Piece<LENGTH> piece) const {
        return widen<T>(present[piece.slot * SLOT_VECTORS + input * WARP]);
    }
    HD_DEVICE Floats<1> read(Input input, Piece<1> piece) const {
        return {float(edges[input][piece.slot])};
    }

  private:
    // Fetching the coming row into L2 first, and copying it from there, gains up to a tenth on an
    // H100. It takes more instructions, which the other cases cannot spare.
    static HD_DEVICE bool is_late(const hd_rows_parameters &p) {
        return Share::WIDE && (!Share::RAGGED || sizeof(T) == 4 || p.exchange != HD_ROWS_CLUSTER);
    }

    static HD_DEVICE const T *own(const hd_rows_parameters &p, int input, int64_t start) {
        return afresh(static_cast<const T *>(tensor_of(p, Input(input))) + start);
    }

    template <class Row> HD_DEVICE void order_edges(const hd_rows_parameters &p, const Row &row) {
        row.share.only_if(row.exists).for_edges([&](auto piece) {
#pragma unroll
            for (int input = 0; input < INPUTS; input++)
                coming_edges[input][piece.slot] = own(p, input, row.start)[piece.offset];
        });
    }

    template <class Row> HD_DEVICE void order_vectors(const hd_rows_parameters &p, const Row &row) {
        const Share share = row.share.only_if(row.exists);
#pragma unroll
        for (int input = 0; input < INPUTS; input++) {
            const T *from = own(p, input, row.start);
            Vector *to = present + to_coming + input * WARP;
            if (Share::RAGGED && is_skewed(p, tensor_of(p, Input(input)))) {
#pragma unroll 1
                for (int slot = 0; slot < share.count; slot++)
                    to[slot * SLOT_VECTORS] = load_singly(from + slot * share.step);
            } else {
                share.for_vectors([&](auto piece) {
                    copy_to_shared(to + piece.slot * SLOT_VECTORS, from + piece.offset);
                });
            }
        }
    }
};

// A tile is its rows' inbox.
template <class Share> struct Inbox<Share, true> {
    using T = typename Share::T;
    const T *own[2] = {};

    HD_DEVICE explicit Inbox(const hd_rows_parameters &) {}

    template <class Row> HD_DEVICE void order(const hd_rows_parameters &, const Row &) {}
    template <class Row> HD_DEVICE void order_early(const hd_rows_parameters &, const Row &) {}
    template <class Row> HD_DEVICE void order_late(const hd_rows_parameters &, const Row &) {}

    HD_DEVICE void turn(const hd_rows_parameters &p, const Share &share) {
        own[SOURCE] = share.in_tile_of(p, SOURCE);
        own[DY] = share.in_tile_of(p, DY);
    }

    HD_DEVICE Floats<Share::LENGTH> read(Input input, Piece<Share::LENGTH> piece) const {
        return widen<T>(*reinterpret_cast<const Vector *>(own[input] + piece.offset));
    }
    HD_DEVICE Floats<1> read(Input input, Piece<1> piece) const {
        return {float(own[input][piece.offset])};
    }
};
