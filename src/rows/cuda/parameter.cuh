// A thread's columns of a norm's weight or bias.
//
// Staging them in shared memory costs time once, and then serves all the thread's rows at any
// alignment, in any type, and without a trip to L2.
#pragma once

#include "rows/cuda/share.cuh"

enum Part {
    WEIGHT,
    BIAS
};

template <class Share, Part PART> struct Parameter {
    using T = typename Share::T;
    static constexpr int LENGTH = Share::LENGTH, QUADS = LENGTH / 4;
    static constexpr float ABSENT = PART == WEIGHT ? 1 : 0;

    const hd_rows_parameters &p;
    int64_t column;
    Vector *staged = nullptr; // a warp has a stretch of the stage, in which its lanes take turns
    float edges[Share::EDGE_SLOTS] = {};

    // An absent weight is staged all the same, which spares the rows a branch.
    HD_DEVICE Parameter(const hd_rows_parameters &parameters, const Share &share,
                        hd_rows_staging staging)
        : p(parameters), column(share.column) {
        if (staging == HD_ROWS_UNSTAGED || (PART == BIAS && !tensor()))
            return;
        const int lane = threadIdx.x % WARP;
        const int vectors = p.vectors * (staging == HD_ROWS_STAGED_AS_FLOATS ? QUADS : 1);
        staged = pinned(stage + p.parameters_at +
                        (PART * blockDim.x + threadIdx.x - lane) * vectors + lane);
        if (sizeof(T) < sizeof(float) && p.problem.float32_parameters)
            fill<float>(share, HD_ROWS_STAGED_AS_FLOATS);
        else
            fill<T>(share, staging);
    }

    // `staging` is that of the constructor, and best a constant.
    HD_DEVICE Floats<LENGTH> read(Piece<LENGTH> piece, hd_rows_staging staging) const {
        if (staging == HD_ROWS_STAGED_AS_FLOATS) {
            Vector quads[QUADS];
#pragma unroll
            for (int i = 0; i < QUADS; i++)
                quads[i] = staged[(piece.slot * QUADS + i) * WARP];
            return values_of<float>(quads);
        }
        if (staging == HD_ROWS_STAGED_AS_THEY_ARE)
            return widen<T>(staged[piece.slot * WARP]);
        const auto *from = reinterpret_cast<const Vector *>(own<T>() + piece.offset);
        return widen<T>(PART == BIAS || tensor() ? __ldg(from) : absent<T>());
    }

    HD_DEVICE Floats<1> read(Piece<1> piece, hd_rows_staging) const {
        return {edges[piece.slot]};
    }

  private:
    HD_DEVICE const void *tensor() const {
        return PART == WEIGHT ? p.tensors.weight : p.tensors.bias;
    }

    template <class Type> HD_DEVICE const Type *own() const {
        return static_cast<const Type *>(tensor()) + column;
    }

    template <class Type> static HD_DEVICE Vector absent() {
        return gather<Type>([](int) { return Type(ABSENT); });
    }

    template <class Type, int N>
    static HD_DEVICE Floats<LENGTH> values_of(const Vector (&parts)[N]) {
        if constexpr (N == 1) {
            return widen<Type>(parts[0]);
        } else {
            Floats<LENGTH> values;
            memcpy(&values, parts, sizeof values);
            return values;
        }
    }

    template <class Type, int N>
    HD_DEVICE void put(int slot, const Vector (&parts)[N], hd_rows_staging staging) const {
        if (staging == HD_ROWS_STAGED_AS_THEY_ARE) {
            staged[slot * WARP] = parts[0];
            return;
        }
        const Floats<LENGTH> values = values_of<Type>(parts);
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            staged[(slot * QUADS + i) * WARP] =
                gather<float>([&](int k) { return values.at[4 * i + k]; });
    }

    // A ragged share's vectors are cut out of the aligned ones around them. Where those would reach
    // past the parameter's ends, the values are read singly afterwards.
    template <class Type> HD_DEVICE void fill(const Share &share, hd_rows_staging staging) {
        constexpr int PARTS = sizeof(Type) / sizeof(T), PART_LENGTH = vector_length<Type>;
        constexpr int AT_ONCE = Share::VECTORS < 4 ? Share::VECTORS : 4;
        const Type *from = own<Type>();
        const int shift = Share::RAGGED ? misalignment(from) : 0, skew = shift / int{sizeof(Type)};
        const int room = min(p.problem.width - column, int64_t{1} << 30);
        const auto is_inside = [&](int slot) {
            return !Share::RAGGED || ((slot > 0 || column >= skew) &&
                                      slot * share.step - skew + LENGTH + PART_LENGTH <= room);
        };
        share.for_edges(
            [&](auto piece) { edges[piece.slot] = tensor() ? float(from[piece.offset]) : ABSENT; });

#pragma unroll 1
        for (int first = 0; first < share.count; first += AT_ONCE) {
            Vector around[AT_ONCE][PARTS + Share::RAGGED];
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                const int slot = first + k;
                const bool loads = tensor() && slot < share.count && is_inside(slot);
                const auto *at = reinterpret_cast<const Vector *>(from - skew + slot * share.step);
#pragma unroll
                for (int i = 0; i < PARTS + Share::RAGGED; i++)
                    around[k][i] = loads ? __ldg(at + i) : absent<Type>();
            }
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                Vector parts[PARTS];
#pragma unroll
                for (int i = 0; i < PARTS; i++)
                    parts[i] = cut_out(around[k][i], around[k][i + Share::RAGGED], shift);
                if (first + k < share.count)
                    put<Type>(first + k, parts, staging);
            }
        }
#pragma unroll 1
        for (int slot = 0; slot < share.count; slot += max(share.count - 1, 1)) {
            if (!tensor() || is_inside(slot))
                continue;
            Vector parts[PARTS];
#pragma unroll
            for (int i = 0; i < PARTS; i++)
                parts[i] = gather<Type>(
                    [&](int k) { return from[slot * share.step + i * PART_LENGTH + k]; });
            put<Type>(slot, parts, staging);
        }
    }
};
