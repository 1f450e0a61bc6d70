// A thread's share of a row, and that share of a tensor in registers.
//
// Vectors are aligned in the result's memory, wherever a row starts. What is left over at either
// end, its edges, goes to the team's first threads, an element each. Each warp has a stretch of the
// row, in which its lanes take turns:
//
//   | head | 0 1 .. 31 0 1 .. 31 | 32 33 .. 63 32 33 .. 63 | ... | tail |
#pragma once

#include "rows/cuda/tile.cuh"

// A vector (N > 1), or an element of the head or the tail (N = 1).
template <int N> struct Piece {
    int slot;   // among the thread's vectors; or its edges
    int offset; // in elements, from the share's first column
};

template <class Element, int MAX_VECTORS, hd_rows_form FORM> struct Share {
    using T = Element;
    static constexpr int VECTORS = MAX_VECTORS, LENGTH = vector_length<T>;
    static constexpr bool WIDE = FORM & HD_ROWS_WIDE, RAGGED = FORM & HD_ROWS_RAGGED;
    static constexpr bool TILED = FORM & HD_ROWS_TILED;

    // A whole warp has threads enough for the head and the tail. In a smaller team, a thread may
    // have several of their elements: see smallest_team() in gpu_plan.c.
    static constexpr int EDGES = !RAGGED ? 0 : WIDE ? 1 : !TILED ? 2 : sizeof(T) == 2 ? 4 : 3;
    static constexpr int EDGE_SLOTS = EDGES ? EDGES : 1;

    int64_t column; // of its first vector
    int step, count;
    int first_slot = 0, end_slot = VECTORS; // known to the compiler
    int edges, edge_offset[EDGE_SLOTS];
    T *in_tile = nullptr; // its first column in the source's tile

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
        const int own_head = rank == 0 ? head : 0;
        const int own_tail = rank == p.team_blocks - 1 ? width - tail : 0;
        edges = 0;
#pragma unroll
        for (int i = 0; i < EDGES; i++) {
            const int edge = lane + i * p.team_threads;
            edges += edge < own_head + own_tail;
            edge_offset[i] = (edge < own_head ? edge : tail + edge - own_head) - column;
        }
    }

    // Nothing, unless the row exists.
    HD_DEVICE Share only_if(bool exists) const {
        Share share = *this;
        share.count = afresh(exists ? count : 0);
        share.edges = exists ? edges : 0;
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
        return count * LENGTH + edges;
    }

    template <class Function> HD_DEVICE void for_vectors(Function function) const {
#pragma unroll
        for (int i = 0; i < VECTORS; i++)
            if (i >= first_slot && i < end_slot && i < count)
                function(Piece<LENGTH>{i, i * step});
    }

    // The same for work that is worth a branch: one skips all the slots that are left.
    template <class Function> HD_DEVICE void work_on_vectors(Function function) const {
#pragma unroll
        for (int i = 0; i < VECTORS; i++) {
            if (i < first_slot || i >= end_slot)
                continue;
            if (i >= count)
                break;
            function(Piece<LENGTH>{i, i * step});
        }
    }

    template <class Function> HD_DEVICE void for_edges(Function function) const {
#pragma unroll
        for (int i = 0; i < EDGES; i++)
            if (i < edges)
                function(Piece<1>{i, edge_offset[i]});
    }

    template <class Function> HD_DEVICE void for_pieces(Function function) const {
        work_on_vectors(function);
        for_edges(function);
    }

    HD_DEVICE T *in_tile_of(const hd_rows_parameters &p, Input input) const {
        return in_tile + input * p.tile_vectors * LENGTH;
    }

    // Any one of the share's values, as values(piece) gives them; 0 if there is none.
    template <class Values> HD_DEVICE float sample(Values values) const {
        float value = 0;
        if (EDGES && edges)
            value = values(Piece<1>{0, edge_offset[0]}).at[0];
        return count ? values(Piece<LENGTH>{}).at[0] : value;
    }

    // `start` is the index of the share's first column in the tensor, here and below.
    HD_DEVICE void prefetch(const void *tensor, int64_t start) const {
        const T *from = afresh(static_cast<const T *>(tensor) + start);
        for_vectors([&](auto piece) { prefetch_to_l2(from + piece.offset); });
    }

    // Writes `values(piece)` for each piece of the result.
    template <class Function>
    HD_DEVICE void write(const hd_rows_parameters &p, int64_t start, Function values) const {
        T *to = TILED ? in_tile : afresh(static_cast<T *>(p.tensors.result) + start);
        work_on_vectors([&](auto piece) {
            Vector *place = reinterpret_cast<Vector *>(to + piece.offset);
            if (TILED)
                *place = narrow<T>(values(piece));
            else
                __stwb(place, narrow<T>(values(piece)));
        });
        for_edges([&](auto piece) { to[piece.offset] = T(values(piece).at[0]); });
    }
};

template <class Share> struct Held {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH;

    // Registers that a path leaves unset would be taken for the whole kernel.
    Vector vectors[Share::VECTORS] = {};
    T edges[Share::EDGE_SLOTS] = {};

    HD_DEVICE void load(const hd_rows_parameters &p, const Share &share, Input input,
                        int64_t start) {
        if (!Share::TILED)
            return load(p, share, tensor_of(p, input), start);
        const T *from = share.in_tile_of(p, input);
        share.for_vectors([&](auto piece) {
            vectors[piece.slot] = *reinterpret_cast<const Vector *>(from + piece.offset);
        });
        share.for_edges([&](auto piece) { edges[piece.slot] = from[piece.offset]; });
    }

    HD_DEVICE void load(const hd_rows_parameters &p, const Share &share, const void *tensor,
                        int64_t start) {
        const T *from = afresh(static_cast<const T *>(tensor) + start);
        if (Share::RAGGED && is_skewed(p, tensor)) {
            share.for_vectors(
                [&](auto piece) { vectors[piece.slot] = load_singly(from + piece.offset); });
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
                store_singly(to + piece.offset, vectors[piece.slot]);
            else
                __stwb(reinterpret_cast<Vector *>(to + piece.offset), vectors[piece.slot]);
        });
        share.for_edges([&](auto piece) { to[piece.offset] = edges[piece.slot]; });
    }

    // Between two passes. The compiler would otherwise keep the first one's widened values.
    HD_DEVICE void forget_widening() {
        if constexpr (sizeof(T) == 2 && Share::VECTORS > 4)
#pragma unroll
            for (Vector &v : vectors)
                asm volatile("" : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w));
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
