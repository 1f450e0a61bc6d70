// A block's neighbouring rows in shared memory.
//
// Short rows that end within vectors would reach memory in scraps. So the block copies a stretch of
// them in and out as if it were one row, and its teams work on that copy. The result takes the
// source's place.
#pragma once

#include "cuda/vectors.cuh"
#include "rows/cuda/parameters.h"

// A block's shared memory: its tiles or its inbox, and then its parameters.
extern __shared__ Vector stage[];

// The tensors that every row needs. A forward pass has only the first.
enum Input {
    SOURCE,
    DY
};

HD_DEVICE const void *tensor_of(const hd_rows_parameters &p, Input input) {
    return input == SOURCE ? p.tensors.source : p.tensors.dy;
}

// Whether a tensor lies otherwise within its vectors than the result does.
HD_DEVICE bool is_skewed(const hd_rows_parameters &p, const void *tensor) {
    return misalignment(tensor) != misalignment(p.tensors.result);
}

template <class T> struct Tile {
    static constexpr int LENGTH = vector_length<T>, SECTOR_LENGTH = 2 * LENGTH;

    const hd_rows_parameters &p;
    int64_t start; // in the tensors
    int elements;

    HD_DEVICE Tile(const hd_rows_parameters &parameters, int64_t first_row) : p(parameters) {
        start = first_row * p.problem.width;
        elements =
            int(min(p.problem.outer - first_row, int64_t{p.tile_rows})) * int(p.problem.width);
    }

    // An input's first element. It lies as far into a vector as the result's does.
    static HD_DEVICE T *of(const hd_rows_parameters &p, Input input) {
        return reinterpret_cast<T *>(stage + input * p.tile_vectors) +
               misalignment(p.tensors.result) / int{sizeof(T)};
    }

    // await_copies() and a barrier complete it.
    HD_DEVICE void order(Input input) const {
        const T *from = static_cast<const T *>(tensor_of(p, input)) + start;
        T *to = of(p, input);
        if (!is_skewed(p, tensor_of(p, input))) {
            for_vectors([&](int i) { copy_to_shared(vector_at(to + i), from + i); });
        } else {
            prefetch(input);
            for_vectors([&](int i) { *vector_at(to + i) = load_singly(from + i); });
        }
        for_edges([&](int i) { to[i] = from[i]; });
    }

    HD_DEVICE void prefetch(Input input) const {
        const T *from = static_cast<const T *>(tensor_of(p, input)) + start;
        for (int i = threadIdx.x * SECTOR_LENGTH; i < elements; i += blockDim.x * SECTOR_LENGTH)
            prefetch_to_l2(from + i);
    }

    HD_DEVICE void store() const {
        T *from = of(p, SOURCE), *to = static_cast<T *>(p.tensors.result) + start;
        for_vectors([&](int i) { __stwb(vector_at(to + i), *vector_at(from + i)); });
        for_edges([&](int i) { to[i] = from[i]; });
    }

  private:
    static HD_DEVICE Vector *vector_at(T *element) {
        return reinterpret_cast<Vector *>(element);
    }

    HD_DEVICE int head() const {
        return min(-misalignment(p.tensors.result) / int{sizeof(T)} & (LENGTH - 1), elements);
    }

    template <class Function> HD_DEVICE void for_vectors(Function function) const {
#pragma unroll 2
        for (int i = head() + threadIdx.x * LENGTH; i <= elements - LENGTH;
             i += blockDim.x * LENGTH)
            function(i);
    }

    template <class Function> HD_DEVICE void for_edges(Function function) const {
        const int edge = threadIdx.x, body = (elements - head()) & -LENGTH;
        if (edge < elements - body)
            function(edge < head() ? edge : body + edge);
    }
};
