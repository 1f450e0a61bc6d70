// Backward weights of gemm.h: the transpose of the patch's matrix, times dy.
//
// Here a slab is also one slice, and one range of its depth. A warp keeps the sums of 48 rows of a
// panel's matrix through all tiles, for its share of their cells. Each phase of each walker gives
// one part of the partial sums.
#include "conv/cuda/tensor_cores/gemm.cuh"
#include "cuda/lanes.cuh"

namespace {

constexpr int ROW_BLOCKS = HD_GEMM_WARP_DEPTH / 16;

struct Sums {
    float weights[ROW_BLOCKS][4][4]; // by 16 rows and 8 columns
    float bias[4];                   // of column 8 * i + lane / 4, over a quarter of the cells
};

// What a warp sums.
struct Task {
    int panel;               // in the slab
    int share, shares;       // of the cells
    int row_blocks;          // those that are not past the depth
    int offsets[ROW_BLOCKS]; // of the lane's part of each in the patch, from a cell
    bool bias;
};

// The factors of 32 bytes' worth of cells. No instruction transposes float32, so there lane 4g + t
// loads from cells 2t and 2t + 1, and rows g and g + 8 of a product are rows 2g and 2g + 1 of the
// matrix.
template <class Precision, class Shape> class Cells {
  public:
    Columns<Precision> dy[Shape::ALL_OCTETS];

    HD_DEVICE void load(const hd_gemm &g, const Task &task, int buffer, int first, float *bias) {
        const int lane = lane_index(), own = first + (WIDE ? lane % 4 * 2 : lane % 16);
        const int slot = buffer + g.dy + own * g.cells.slot_bytes +
                         task.panel * Shape::ALL_OCTETS * 8 * sizeof(T);
        uint32_t words[2 * Shape::ALL_OCTETS];
        if constexpr (WIDE) {
            const int2 offsets = *in_shared<int2>(g.cell_offsets + own * sizeof(int));
            places[0] = buffer + offsets.x, places[1] = buffer + offsets.y;
#pragma unroll
            for (int i = 0; i < 2 * Shape::ALL_OCTETS; i++) {
                const int place = slot + i % 2 * g.cells.slot_bytes + lane / 4 * sizeof(T);
                words[i] =
                    *in_shared<uint32_t>((place + i / 2 * 2 * CHUNK) ^ swizzle(g.cells, place));
            }
        } else {
            places[0] = buffer + in_shared<int>(g.cell_offsets)[first + lane / 16 * 8 + lane % 8];
            load_octets<Shape::ALL_OCTETS, true>(words, [&](int i) {
                return (slot + (lane / 16 + i) * CHUNK) ^ swizzle(g.cells, slot);
            });
        }
#pragma unroll
        for (int i = 0; i < Shape::ALL_OCTETS; i++)
            dy[i] = Columns<Precision>(words + 2 * i);
        if (task.bias)
#pragma unroll
            for (int i = 0; i < Shape::ALL_OCTETS; i++)
                bias[i] += sum_of_word<T>(words[2 * i]) + sum_of_word<T>(words[2 * i + 1]);
    }

    HD_DEVICE Rows<Precision> x(const hd_gemm &g, int depth_offset, int bundle) const {
        const auto place = [&](int i) {
            const int first = places[i] + depth_offset;
            return (first + bundle * g.patch.bundle_chunks.value * CHUNK) ^ swizzle(g.patch, first);
        };
        uint32_t words[4];
        if constexpr (WIDE) {
            const uint2 first = *in_shared<uint2>(place(0)), second = *in_shared<uint2>(place(1));
            words[0] = first.x, words[1] = first.y, words[2] = second.x, words[3] = second.y;
        } else {
            load_matrices<4, true>(words, place(0));
        }
        return Rows<Precision>(words);
    }

  private:
    using T = typename Precision::Type;
    static constexpr bool WIDE = sizeof(T) == 4;
    int places[2]; // of the lane's cells in the patch
};

template <class Precision, class Shape>
HD_DEVICE void add_tile(const hd_gemm &g, const Task &task, int buffer, Sums &sums) {
    constexpr int CHAIN = std::is_same_v<Precision, Split> ? 1 : 2; // more would spill
    constexpr int DEPTH = 2 * vector_length<typename Precision::Type>;
#pragma unroll 1
    for (int first = task.share * CHAIN * DEPTH; first < g.cells.slots.value;
         first += task.shares * CHAIN * DEPTH) {
        Cells<Precision, Shape> cells[CHAIN];
#pragma unroll
        for (int link = 0; link < CHAIN; link++)
            cells[link].load(g, task, buffer, first + link * DEPTH, sums.bias);
#pragma unroll
        for (int block = 0; block < ROW_BLOCKS; block++) {
            if (block >= task.row_blocks)
                break;
#pragma unroll
            for (int bundle = 0; bundle < Shape::BUNDLES; bundle++) {
                Rows<Precision> x[CHAIN];
#pragma unroll
                for (int link = 0; link < CHAIN; link++)
                    x[link] = cells[link].x(g, task.offsets[block], bundle);
#pragma unroll
                for (int i = bundle * Shape::OCTETS; i < (bundle + 1) * Shape::OCTETS; i++)
                    add_products<Precision>(sums.weights[block][i], x,
                                            [&](int link) { return cells[link].dy[i]; });
            }
        }
    }
}

// Copies the cells of dy if they have several phases, and so chunks from several pixels.
template <class T>
HD_DEVICE void gather_phases(const hd_gpu_conv &p, Placement placement, int buffer) {
    const hd_gemm &g = gemm_of(p);
    const T *corner = static_cast<const T *>(p.dy) + placement.offset;
#pragma unroll 1
    for (int task = threadIdx.x; task < g.cells.slots.value * g.cells.chunks.value;
         task += blockDim.x) {
        const int chunk = task / g.cells.slots, index = task % g.cells.slots;
        const int place = buffer + index * g.cells.slot_bytes + chunk * CHUNK;
        const Slot cell = in_shared<Slot>(g.cells.table)[index];
        *in_shared<Vector>(place ^ swizzle(g.cells, place)) = gather<T>([&](int i) {
            const Column column = in_shared<Column>(g.columns)[chunk * vector_length<T> + i];
            return is_inside(g, placement, cell, column) ? corner[cell.offset + column.slot.offset]
                                                         : T(0.0F);
        });
    }
}

// Warps count through the depth, then the panels, and then the shares of the cells.
template <class T> HD_DEVICE Task find_task(const hd_gemm &g, int first_chunk, bool bias) {
    constexpr int BLOCK_CHUNKS = 16 / vector_length<T>;
    const int lane = lane_index(), warp = warp_index(), across = g.choice.depth_warps;
    const int chunk = first_chunk + warp % across * ROW_BLOCKS * BLOCK_CHUNKS;
    Task task = {warp / across % g.slab_panels, warp / across / g.slab_panels,
                 g.choice.warps / across / g.slab_panels, (g.depth.value - chunk) / BLOCK_CHUNKS};
    task.bias = bias && warp % across == across - 1;
#pragma unroll
    for (int block = 0; block < ROW_BLOCKS; block++) {
        const int own = chunk + block * BLOCK_CHUNKS + lane / 8 % BLOCK_CHUNKS;
        task.offsets[block] = in_shared<int>(g.depth_offsets)[min(own, g.depth.value - 1)] +
                              bytes_to_panel(g, task.panel) +
                              (sizeof(T) == 4 ? lane / 4 % 2 * 8 : 0);
    }
    return task;
}

HD_DEVICE float &kept_sum(int warp, int row, int column) {
    return in_shared<float>(warp * HD_GEMM_SUMS_BYTES)[row * HD_GEMM_SUMS_PITCH + column];
}

// Into the buffers' place.
template <class T> HD_DEVICE void keep_sums(Sums &sums) {
    const int warp = threadIdx.x / WARP, g = lane_index() / 4, t = lane_index() % 4;
#pragma unroll
    for (int octet = 0; octet < 4; octet++) {
#pragma unroll
        for (int i = 0; i < 4 * ROW_BLOCKS; i++) {
            const int row = sizeof(T) == 4 ? 2 * g + i / 2 % 2 : g + i / 2 % 2 * 8;
            kept_sum(warp, i / 4 * 16 + row, 8 * octet + 2 * t + i % 2) =
                sums.weights[i / 4][octet][i % 4];
        }
        Lanes{4}.sum(sums.bias[octet]);
        if (t == 0)
            kept_sum(warp, HD_GEMM_WARP_DEPTH, 8 * octet + g) = sums.bias[octet];
    }
}

// Adds up the shares of the cells, and writes the sums that belong to a weight or the bias.
template <class T>
HD_DEVICE void write_sums(const hd_gpu_conv &p, int slice, int first_chunk, bool bias) {
    constexpr int LENGTH = vector_length<T>, WARP_CHUNKS = HD_GEMM_WARP_DEPTH / LENGTH;
    const hd_gemm &g = gemm_of(p);
    const int walker = blockIdx.x / g.tiling.slabs, across = g.choice.depth_warps;
    const int columns = g.choice.panels * g.panel_columns.value, chunks = across * WARP_CHUNKS;
#pragma unroll 1
    for (int i = threadIdx.x; i < (chunks + bias) * columns; i += blockDim.x) {
        const int within = i % g.panel_columns, panel = i / g.panel_columns % g.slab_panels;
        const int chunk = i / g.panel_columns / g.slab_panels;
        const Column column = in_shared<Column>(g.columns)[panel * g.panel_columns.value + within];
        const auto phase = [&](int axis) {
            return coordinate(g.tiling.destination, column.slot.coordinates, axis);
        };
        const int part = (walker * g.choice.fold[0] + phase(HD_BOX_ROWS)) * g.choice.fold[1] +
                         phase(HD_BOX_COLUMNS);
        const int first_warp = panel * across + min(chunk / WARP_CHUNKS, across - 1);
        const int row = chunk < chunks ? chunk % WARP_CHUNKS * LENGTH : HD_GEMM_WARP_DEPTH;
        Floats<LENGTH> totals = {};
#pragma unroll 1
        for (int warp = first_warp; warp < g.choice.warps; warp += across * g.choice.panels)
#pragma unroll
            for (int e = 0; e < LENGTH; e++)
                totals.at[e] += kept_sum(warp, min(row + e, HD_GEMM_WARP_DEPTH), within);
        if (chunk == chunks) {
            if (column.channel >= 0)
                partial_sum(p, part, bias_row(p.layer), column.channel) = totals.at[0];
            continue;
        }
        const ChunkWeights<T> weights(p, Slice(g, slice), first_chunk + chunk, column);
#pragma unroll
        for (int e = 0; e < LENGTH; e++) {
            const Position at = weights.tap(e);
            const int tap =
                (at.plane * p.layer.rows.kernel + at.row) * p.layer.columns.kernel + at.column;
            if (weights.has(e))
                partial_sum(p, part, weight_row(p.layer, tap, weights.input(e)), column.channel) =
                    totals.at[e];
        }
    }
}

template <class Precision> HD_DEVICE void sum_gradient(const hd_gpu_conv &p) {
    using T = typename Precision::Type;
    constexpr int LENGTH = vector_length<T>;
    const hd_gemm &g = gemm_of(p);
    const int slab = blockIdx.x % g.tiling.slabs, slice = slab / g.depth_ranges % g.choice.slices;
    const int first_panel = slab / g.depth_ranges / g.choice.slices * g.choice.panels;
    const int first_chunk =
        slab % g.depth_ranges * g.choice.depth_warps * HD_GEMM_WARP_DEPTH / LENGTH;
    const bool bias = p.dbias && slice == 0 && first_chunk == 0;
    make_tables<T>(p, first_panel);
    __syncthreads();
    const Task task = find_task<T>(g, first_chunk, bias);
    Sums sums = {};
    const auto fetch = [&](Step step) {
        const int bundle = first_bundle(g, first_panel);
        if (g.choice.fold[0] * g.choice.fold[1] > 1)
            gather_phases<T>(p, placed(g.tiling, step.turn).destination, step.buffer + g.dy);
        else
            copy_box<T>(g.tiling.destination, g.cells, p.layer.destination, p.dy,
                        placed(g.tiling, step.turn).destination,
                        {bundle, first_panel % g.bundle_panels * g.bundle_octets * 8 / LENGTH},
                        step.buffer + g.dy);
        fetch_patch<T>(p, first_panel, step, Slice(g, slice));
    };
    const auto work = [&](Step step) {
        with_panel_shape(g, [&](auto shape) {
            add_tile<Precision, decltype(shape)>(g, task, step.buffer, sums);
        });
    };
    walk(p, g.tiling, 1, g.second_buffer, fetch, work, [] {});
    admit_next_launch();
    __syncthreads();
    keep_sums<T>(sums);
    __syncthreads();
    write_sums<T>(p, slice, first_chunk, bias);
}

} // namespace

#define DEFINE(NAME, PRECISION)                                                                    \
    extern "C" __global__ void __maxnreg__(HD_GEMM_WIDE_REGISTERS)                                 \
        gemm_gradient_##NAME(HD_CONV_PARAMETERS p) {                                               \
        sum_gradient<PRECISION>(p);                                                                \
    }
HD_FOR_PRECISIONS(DEFINE)
