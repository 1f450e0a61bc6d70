// The forward pass and backward data of gemm.h. A warp takes 32 cells of a panel at a time.
#include "conv/cuda/tensor_cores/gemm.cuh"

namespace {

// By halves of the cells, and octets of the columns.
using Sums = float[2][4][4];

// Each slice has a matrix for each panel, with all columns of the first chunk of its depth, then of
// the second, and so on. Neighbouring threads read weights that are near each other.
template <class T> HD_DEVICE void load_weights(const hd_gpu_conv &p) {
    const hd_gemm &g = gemm_of(p);
    const hd_gpu_weight_strides &strides = p.layer.weights;
    const int columns = g.panel_columns.value, matrices = g.choice.panels * g.choice.slices;
    const bool along_depth = strides.source < strides.destination;
#pragma unroll 1
    for (int i = threadIdx.x; i < matrices * g.depth.value * columns; i += blockDim.x) {
        const int chunk = along_depth ? i % g.depth : i / g.panel_columns % g.depth;
        const int within = along_depth ? i / g.depth % g.panel_columns : i % g.panel_columns;
        const int matrix = i / g.depth / g.panel_columns, panel = matrix % g.slab_panels;
        const Column column = in_shared<Column>(g.columns)[panel * columns + within];
        const ChunkWeights<T> weights(p, Slice(g, matrix / g.slab_panels), chunk, column);
        const int64_t row = strides.first + column.channel / g.group_outputs * strides.group +
                            column.channel % g.group_outputs * strides.destination +
                            weights.tap(0).plane * strides.plane + weights.tap(0).row * strides.row;
        const auto values = parameters_at<T, vector_length<T>>(p, p.weights, [&](int e) {
            const int offset = weights.input(e) * static_cast<int>(strides.source) +
                               weights.tap(e).column * static_cast<int>(strides.column);
            return weights.has(e) ? row + offset : 0;
        });
        in_shared<Vector>(g.weights)[(matrix * g.depth.value + chunk) * columns + within] =
            gather<T>([&](int e) { return T(weights.has(e) ? values.at[e] : 0); });
    }
}

// A warp's sums leave through its stage in shared memory, and wait there for the next slice. It has
// rows of 32 sums, whose quads are in different orders, so that no access meets another in a bank.
// Where a panel is narrow, cells 16 to 31 are beside the others.
HD_DEVICE int staged(const hd_gemm &g, int cell, int column) {
    const int stage = g.stages + threadIdx.x / WARP * g.stage_bytes;
    const int order = cell % 4 * 2 + (cell ^ cell / 4) % 2;
    const int half = g.stage_bytes == HD_GEMM_STAGE_BYTES ? HD_GEMM_STAGE_BYTES / 2 : 64;
    return stage + ((cell % 16 * 128 + column * 4) ^ order * 16 ^ cell / 16 * half);
}

// Calls function(pair of sums, their column, their place in the stage).
template <class Shape, class Function>
HD_DEVICE void for_pairs(const hd_gemm &g, Sums &sums, Function function) {
    const int cell = lane_index() / 4, column = lane_index() % 4 * 2;
#pragma unroll
    for (int octet = 0; octet < Shape::ALL_OCTETS; octet++)
#pragma unroll
        for (int i = 0; i < 4; i++)
            function(sums[i / 2][octet] + i % 2 * 2, 8 * octet + column,
                     in_shared<float2>((staged(g, cell + i / 2 * 16, column) ^ 32 * octet) +
                                       i % 2 * 8 * 128));
}

// Leaves the sums in the stage, and returns whether any of them may be NaN.
template <class Precision, class Shape>
HD_DEVICE bool multiply(const hd_gpu_conv &p, Step step, int panel, int first_cell) {
    const hd_gemm &g = gemm_of(p);
    constexpr int OCTET_BYTES = 8 * sizeof(Vector), CHUNK_BYTES = Shape::ALL_OCTETS * OCTET_BYTES;
    const int lane = lane_index(), patch = step.buffer + bytes_to_panel(g, panel);
    const int *cell = in_shared<int>(g.cell_offsets) + first_cell + lane % 16;
    const int cells[2] = {patch + cell[0], patch + cell[16]};
    const int bundle_bytes = g.patch.bundle_chunks.value * CHUNK;
    const int *offsets = in_shared<int>(g.depth_offsets) + lane / 16;
    int weights = g.weights + (step.slice * g.choice.panels + panel) * g.depth.value * CHUNK_BYTES +
                  lane / 16 * OCTET_BYTES + lane / 8 % 2 * CHUNK_BYTES + lane % 8 * sizeof(Vector);
    const Column *columns = in_shared<Column>(g.columns) + panel * 8 * Shape::ALL_OCTETS;
    int offset = offsets[0];
    Sums sums = {};
    if (step.slice == 0 && p.bias)
        for_pairs<Shape>(g, sums, [&](float *pair, int column, float2 *) {
            pair[0] = columns[column].bias, pair[1] = columns[column + 1].bias;
        });
    else if (step.slice > 0)
        for_pairs<Shape>(g, sums, [](float *pair, int, float2 *place) {
            pair[0] = place->x, pair[1] = place->y;
        });
#pragma unroll(Shape::ALL_OCTETS < 3 ? 2 : 1)
    for (int chunk = 0; chunk < g.depth.value; chunk += 2, weights += 2 * CHUNK_BYTES) {
        uint32_t b[2 * Shape::ALL_OCTETS], words[Shape::BUNDLES][2][4];
        load_octets<Shape::ALL_OCTETS, false>(b, [&](int i) { return weights + i * OCTET_BYTES; });
#pragma unroll
        for (int i = 0; i < 2 * Shape::BUNDLES; i++) {
            const int place = cells[i % 2] + offset;
            load_matrices<4>(words[i / 2][i % 2],
                             (place + i / 2 * bundle_bytes) ^ swizzle(g.patch, place));
        }
        offset = offsets[min(chunk + 2, g.depth.value - 2)];
#pragma unroll
        for (int i = 0; i < 2 * Shape::BUNDLES; i++) {
            const Rows<Precision> a(words[i / 2][i % 2]);
#pragma unroll
            for (int octet = i / 2 * Shape::OCTETS; octet < (i / 2 + 1) * Shape::OCTETS; octet++)
                Precision::add_product(sums[i % 2][octet], a, Columns<Precision>(b + 2 * octet));
        }
    }
    __syncwarp();
    float probe = 0;
    for_pairs<Shape>(g, sums, [&](float *pair, int, float2 *place) {
        *place = {pair[0], pair[1]};
        probe = fmaf(pair[0], pair[1], probe);
    });
    __syncwarp();
    return __any_sync(ALL_LANES, isnan(probe));
}

// ---- From the stage to the destination. Rare work is a call, which keeps its registers apart ----

// What a warp has in its stage.
struct Staged {
    int turn;
    const Slot *cells;
    const Column *columns;
};

template <class T> __device__ __noinline__ void mend_sums(const hd_gpu_conv &p, Staged task) {
    const hd_gemm &g = gemm_of(p);
    const Slot cell = task.cells[lane_index()];
#pragma unroll 1
    for (int i = 0; i < g.panel_columns.value; i++) {
        const Column column = task.columns[i];
        float &sum = *in_shared<float>(staged(g, lane_index(), i));
        if (isnan(sum) && is_inside(g, placed(g.tiling, task.turn).destination, cell, column))
            sum = sum_again<T>(p, g.tiling, task.turn, cell.coordinates + column.slot.coordinates,
                               column.channel);
    }
    __syncwarp();
}

template <int N> HD_DEVICE Floats<N> read_stage(int place) {
    Floats<N> values;
#pragma unroll
    for (int i = 0; i < N; i += 4) {
        const float4 quad = *in_shared<float4>(place ^ 4 * i);
        values.at[i] = quad.x, values.at[i + 1] = quad.y, values.at[i + 2] = quad.z,
        values.at[i + 3] = quad.w;
    }
    return values;
}

template <class T> __device__ __noinline__ void finish_sums(const hd_gpu_conv &p, Staged task) {
    const hd_gemm &g = gemm_of(p);
    const Placement placement = placed(g.tiling, task.turn).destination;
#pragma unroll 1
    for (int first = 0; first < g.panel_columns.value; first += 8) {
        const int place = staged(g, lane_index(), first);
        const Slot cell = task.cells[lane_index()];
        Floats<8> values = read_stage<8>(place);
        apply_post_ops<T>(p, values, [&](int i) {
            const Column column = task.columns[first + i];
            return Place{placement.offset + (cell.offset + column.slot.offset), column.channel,
                         is_inside(g, placement, cell, column)};
        });
        *in_shared<float4>(place) = quad_of(values, 0);
        *in_shared<float4>(place ^ 16) = quad_of(values, 1);
    }
    __syncwarp();
}

// Neighbouring lanes take the vectors of one cell.
template <class T> HD_DEVICE void store_vectors(const hd_gpu_conv &p, Staged task) {
    constexpr int LENGTH = vector_length<T>, PIECES = 32 / LENGTH;
    const hd_gemm &g = gemm_of(p);
    const int first = lane_index() % PIECES * LENGTH;
    if (first >= g.panel_columns.value)
        return;
    const Column column = task.columns[first];
    const Placement placement = placed(g.tiling, task.turn).destination;
    T *const corner = static_cast<T *>(p.destination) + (placement.offset + column.slot.offset);
#pragma unroll
    for (int i = 0; i < PIECES; i++) {
        const int index = lane_index() / PIECES + i * LENGTH;
        const Slot cell = task.cells[index];
        const Vector vector = narrow<T>(read_stage<LENGTH>(staged(g, index, first)));
        if (is_inside(g, placement, cell, column))
            *reinterpret_cast<Vector *>(corner + cell.offset) = vector;
    }
}

// For any layout and alignment. Each lane takes a cell.
template <class T> HD_DEVICE void store_values(const hd_gpu_conv &p, Staged task) {
    const hd_gemm &g = gemm_of(p);
    const Slot cell = task.cells[lane_index()];
    const Placement placement = placed(g.tiling, task.turn).destination;
    T *const corner = static_cast<T *>(p.destination) + (placement.offset + cell.offset);
    const int place = staged(g, lane_index(), 0);
#pragma unroll 1
    for (int first = 0; first < g.panel_columns.value; first += 8) {
        const Floats<8> values = read_stage<8>(place ^ 4 * first);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const Column column = task.columns[first + i];
            if (is_inside(g, placement, cell, column))
                corner[column.slot.offset] = T(values.at[i]);
        }
    }
}

// ---- The kernel ----

// With several slices, the block has a warp for each task.
template <class Precision> HD_DEVICE void convolve(const hd_gpu_conv &p) {
    using T = typename Precision::Type;
    const hd_gemm &g = gemm_of(p);
    const int first_panel = blockIdx.x % g.tiling.slabs * g.choice.panels, warp = warp_index();
    const int tasks = g.cells.slots.value / HD_GEMM_WARP_CELLS * g.choice.panels;
    make_tables<T>(p, first_panel);
    const auto fetch = [&](Step step) {
        fetch_patch<T>(p, first_panel, step, Slice(g, step.slice));
    };
    const auto work = [&](Step step) {
#pragma unroll 1
        for (int task = warp; task < tasks; task += g.choice.warps) {
            const int panel = task % g.slab_panels;
            const int cell = task / g.slab_panels * HD_GEMM_WARP_CELLS;
            bool doubtful;
            with_panel_shape(g, [&](auto shape) {
                doubtful = multiply<Precision, decltype(shape)>(p, step, panel, cell);
            });
            if (step.slice < g.choice.slices - 1)
                continue;
            const Staged sums = {step.turn, in_shared<Slot>(g.cells.table) + cell,
                                 in_shared<Column>(g.columns) + panel * g.panel_columns.value};
            if (doubtful)
                mend_sums<T>(p, sums);
            if (p.post_op_count)
                finish_sums<T>(p, sums);
            if (g.cells.vectors && !misalignment(p.destination))
                store_vectors<T>(p, sums);
            else
                store_values<T>(p, sums);
        }
    };
    const auto prepare = [&] { load_weights<T>(p); };
    walk(p, g.tiling, g.choice.slices, g.second_buffer, fetch, work, prepare);
}

} // namespace

#define DEFINE(NAME, PRECISION)                                                                    \
    extern "C" __global__ void __maxnreg__(sizeof(PRECISION::Type) == 2 ? HD_GEMM_REGISTERS        \
                                                                        : HD_GEMM_WIDE_REGISTERS)  \
        gemm_##NAME(HD_CONV_PARAMETERS p) {                                                        \
        convolve<PRECISION>(p);                                                                    \
    }
HD_FOR_PRECISIONS(DEFINE)
