// A thread's share of a row, and that share of a tensor in registers.
//
// Vectors are aligned in the result's memory, wherever a row starts. What is left over at either
// end goes to the team's first threads, an element each. Each warp has a stretch of the row, in
// which its lanes take turns:
//
//   | head | 0 1 .. 31 0 1 .. 31 | 32 33 .. 63 32 33 .. 63 | ... | tail |
#pragma once

#include "cuda/vectors.cuh"
#include "rows/cuda/parameters.h"

// A block's shared memory: its parameters, and then its inboxes.
extern __shared__ float4 stage[];

// A vector (N > 1), or an element of the head or the tail (N = 1).
template <int N> struct Piece {
    int slot;   // among the thread's vectors; or its edges
    int offset; // in elements, from the share's first column
};

template <class Element, int MAX_VECTORS, hd_rows_form FORM> struct Share {
    using T = Element;
    static constexpr int VECTORS = MAX_VECTORS, LENGTH = vector_length<T>;
    static constexpr bool WIDE = FORM & HD_ROWS_WIDE, RAGGED = FORM & HD_ROWS_RAGGED;

    // A whole warp has threads enough for the tail and then the head. A smaller team may need the
    // same thread for both.
    static constexpr int EDGES = !RAGGED ? 0 : WIDE ? 1 : 2;

    int64_t column; // of its first vector
    int step, count;
    int first_slot = 0, end_slot = VECTORS; // known to the compiler
    bool has_edge[2];
    int edge_offset[2];

    // For thread `lane` of the team's block number `rank`, and a row of the result.
    HD_DEVICE Share(const hd_rows_parameters &p, const T *row, int rank, int lane) {
        const int64_t width = p.problem.width;
        const int to_boundary = RAGGED ? -misalignment(row) / int{sizeof(T)} & (LENGTH - 1) : 0;
        const int head = width < to_boundary ? width : to_boundary;
        const int64_t tail = head + ((width - head) & -LENGTH);
        const int warp = WIDE ? rank * (p.team_threads / WARP) + lane / WARP : 0;
        step = (WIDE ? WARP : p.team_threads) * LENGTH;
        column = head + int64_t{warp} * (p.vectors * step) + lane % WARP * LENGTH;

        const int room = min(tail - column, int64_t{p.vectors * step});
        count = 0;
#pragma unroll
        for (int i = 0; i < VECTORS; i++)
            count += i * step < room;
        const int own_tail = rank == p.team_blocks - 1 ? width - tail : 0;
        const int in_head = WIDE ? lane - own_tail : lane;
        const bool has_tail = RAGGED && lane < own_tail;
        const bool has_head = RAGGED && rank == 0 && in_head >= 0 && in_head < head;
        has_edge[0] = has_tail || (WIDE && has_head);
        has_edge[1] = has_head && !WIDE;
        edge_offset[1] = in_head - column;
        edge_offset[0] = has_tail || !WIDE ? tail + lane - column : edge_offset[1];
    }

    // Nothing, unless the row exists.
    HD_DEVICE Share only_if(bool exists) const {
        Share share = *this;
        share.count = afresh(exists ? count : 0);
        share.has_edge[0] &= exists;
        share.has_edge[1] &= exists;
        return share;
    }

    // The vectors in some of the slots, and with the first of them the edges.
    HD_DEVICE Share slice(int first, int slots) const {
        Share share = only_if(first == 0);
        share.first_slot = first;
        share.count = min(count, first + slots);
        share.end_slot = first + slots;
        return share;
    }

    // Where the vectors begin that the thread's block has of the row, if a team has whole blocks.
    HD_DEVICE int64_t block_column(const hd_rows_parameters &p) const {
        return column - (threadIdx.x / WARP * p.vectors * WARP + threadIdx.x % WARP) * LENGTH;
    }

    HD_DEVICE int elements() const {
        return count * LENGTH + has_edge[0] + has_edge[1];
    }

    template <class Function> HD_DEVICE void for_vectors(Function function) const {
#pragma unroll
        for (int i = 0; i < VECTORS; i++)
            if (i >= first_slot && i < end_slot && i < count)
                function(Piece<LENGTH>{i, i * step});
    }

    template <class Function> HD_DEVICE void for_edges(Function function) const {
#pragma unroll
        for (int i = 0; i < EDGES; i++)
            if (has_edge[i])
                function(Piece<1>{i, edge_offset[i]});
    }

    template <class Function> HD_DEVICE void for_pieces(Function function) const {
        for_vectors(function);
        for_edges(function);
    }

    // Any one of the share's values; 0 if there is none.
    template <class Values> HD_DEVICE float sample(const Values &values) const {
        float value = 0;
        for_edges([&](auto piece) { value = values[piece].at[0]; });
        return count ? values[Piece<LENGTH>{}].at[0] : value;
    }

    // `start` is the index of the share's first column in the tensor, here and below.
    HD_DEVICE void prefetch(const void *tensor, int64_t start) const {
        const T *from = afresh(static_cast<const T *>(tensor) + start);
        for_pieces([&](auto piece) { prefetch_to_l2(from + piece.offset); });
    }

    // Writes `values(piece)` for each piece of the result.
    template <class Function>
    HD_DEVICE void write(const hd_rows_parameters &p, int64_t start, Function values) const {
        T *to = afresh(static_cast<T *>(p.tensors.result) + start);
        for_vectors([&](auto piece) {
            __stwb(reinterpret_cast<Vector *>(to + piece.offset), narrow<T>(values(piece)));
        });
        for_edges([&](auto piece) { to[piece.offset] = T(values(piece).at[0]); });
    }
};

template <class Share> struct Held {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH;

    // Registers that a path leaves unset would be taken for the whole kernel.
    Vector vectors[Share::VECTORS] = {};
    T edges[2] = {};

    HD_DEVICE void load(const hd_rows_parameters &p, const Share &share, const void *tensor,
                        int64_t start) {
        const T *first = static_cast<const T *>(tensor), *from = afresh(first + start);
        if (Share::RAGGED && misalignment(from)) {
            const T *end = first + p.problem.outer * p.problem.width;
            share.for_vectors([&](auto piece) {
                vectors[piece.slot] = load_misaligned(from + piece.offset, first, end);
            });
        } else {
            share.for_vectors(
                [&](auto piece) { vectors[piece.slot] = load_once(from + piece.offset); });
        }
        share.for_edges([&](auto piece) { edges[piece.slot] = from[piece.offset]; });
    }

    HD_DEVICE void store(const Share &share, void *tensor, int64_t start) const {
        T *to = afresh(static_cast<T *>(tensor) + start);
        share.for_vectors([&](auto piece) {
            if (Share::RAGGED && misalignment(to))
                store_misaligned(to + piece.offset, vectors[piece.slot]);
            else
                __stwb(reinterpret_cast<Vector *>(to + piece.offset), vectors[piece.slot]);
        });
        share.for_edges([&](auto piece) { to[piece.offset] = edges[piece.slot]; });
    }

    HD_DEVICE Floats<LENGTH> operator[](Piece<LENGTH> piece) const {
        return widen<T>(vectors[piece.slot]);
    }
    HD_DEVICE Floats<1> operator[](Piece<1> piece) const {
        return {float(edges[piece.slot])};
    }

    HD_DEVICE void set(Piece<LENGTH> piece, const Floats<LENGTH> &values) {
        vectors[piece.slot] = narrow<T>(values);
    }
    HD_DEVICE void set(Piece<1> piece, const Floats<1> &values) {
        edges[piece.slot] = T(values.at[0]);
    }
};
