// What the passes of gemm.h share: the tables that a block makes for its slab, and the place of
// each weight in its matrix.
#pragma once

#include "conv/cuda/plain_sums.cuh"
#include "conv/cuda/tensor_cores/gemm_chunks.cuh"

HD_DEVICE const hd_gemm &gemm_of(const hd_gpu_conv &p) {
    return reinterpret_cast<const hd_gemm &>(p.settings);
}

// A column of the slab. Its slot is added to a cell's.
struct alignas(16) Column {
    Slot slot;
    int channel; // through all groups, or -1
    float bias;
};

// Whether the destination has a value at this cell and column.
HD_DEVICE bool is_inside(const hd_gemm &g, const Placement &placement, Slot cell,
                         const Column &column) {
    return (column.channel >= 0) &
           placement.holds(g.tiling.destination, cell.coordinates + column.slot.coordinates);
}

HD_DEVICE int first_bundle(const hd_gemm &g, int panel) {
    return panel / g.bundle_panels * g.panel_bundles;
}

// Where a panel's bundles begin in the patch of its slab.
HD_DEVICE int bytes_to_panel(const hd_gemm &g, int panel_in_slab) {
    return first_bundle(g, panel_in_slab) * g.patch.bundle_chunks.value * CHUNK;
}

// The position of a chunk of the depth within the window, and along the axes of the patch.
HD_DEVICE Index window_index(const hd_gemm &g, int chunk) {
    const int position = chunk / g.patch.bundle_chunks, row = position / g.window[2].positions;
    return {0, row / g.window[1].positions * g.window[0].spacing,
            row % g.window[1].positions * g.window[1].spacing,
            position % g.window[2].positions * g.window[2].spacing};
}

template <class T> HD_DEVICE Column find_column(const hd_gpu_conv &p, int panel, int column) {
    const hd_gemm &g = gemm_of(p);
    const int width = 8 * g.bundle_octets, bundle = column / width;
    const int within = panel % g.bundle_panels * width + column - bundle * width;
    const int phase = within / g.bundle_outputs, row = phase / g.window[2].phases;
    const Index position = {0, row / g.window[1].phases, row % g.window[1].phases,
                            phase % g.window[2].phases};
    const int channel =
        (first_bundle(g, panel) + bundle) * g.bundle_outputs.value + within % g.bundle_outputs;
    if (position.at[1] >= g.window[0].phases.value || channel >= g.cells.channels)
        return {{}, -1, 0};
    Slot slot = slot_at(g.tiling.destination, p.layer.destination, position);
    slot.offset += channel * static_cast<int>(p.layer.destination.channel);
    return {slot, channel, bias_of<T>(p, channel)};
}

// A barrier must follow.
template <class T> HD_DEVICE void make_tables(const hd_gpu_conv &p, int first_panel) {
    const hd_gemm &g = gemm_of(p);
#pragma unroll 1
    for (int i = threadIdx.x; i < g.choice.panels * g.panel_columns.value; i += blockDim.x)
        in_shared<Column>(g.columns)[i] =
            find_column<T>(p, first_panel + i / g.panel_columns, i % g.panel_columns);
    list_slots(g.tiling.source, g.patch, p.layer.source);
    list_slots(g.tiling.destination, g.cells, p.layer.destination);
#pragma unroll 1
    for (int cell = threadIdx.x; cell < g.cells.slots.value; cell += blockDim.x) {
        Index index;
        const bool used = find_index(g.tiling.destination, g.cells, cell, index);
#pragma unroll
        for (int i = 1; i < HD_BOX_AXES; i++)
            index.at[i] *= g.window[i - 1].step;
        in_shared<int>(g.cell_offsets)[cell] = used ? bytes_to(g.tiling.source, g.patch, index) : 0;
    }
#pragma unroll 1
    for (int chunk = threadIdx.x; chunk < g.depth.value; chunk += blockDim.x)
        in_shared<int>(g.depth_offsets)[chunk] =
            chunk < g.window_chunks ? bytes_to(g.tiling.source, g.patch, window_index(g, chunk)) +
                                          chunk % g.patch.bundle_chunks * CHUNK
                                    : 0;
}

// Where a slice begins: so many rows down the window, and so many chunks into a bundle.
struct Slice {
    int row, chunk;

    HD_DEVICE Slice(const hd_gemm &g, int index)
        : row(g.choice.sliced_rows * index * g.window[1].positions.value * g.window[1].spacing),
          chunk(!g.choice.sliced_rows * index * g.patch.bundle_chunks.value) {}
};

template <class T>
HD_DEVICE void fetch_patch(const hd_gpu_conv &p, int first_panel, Step step, Slice slice) {
    const hd_gemm &g = gemm_of(p);
    const hd_box &box = g.tiling.source;
    const Slot down =
        slot_at(box, p.layer.source, {0, 0, slice.row * box.axes[HD_BOX_ROWS].scale, 0});
    const Placement whole = placed(g.tiling, step.turn).source;
    copy_box<T>(
        box, g.patch, p.layer.source, p.source,
        {whole.offset + down.offset, whole.from + down.coordinates, whole.to - down.coordinates},
        {first_bundle(g, first_panel), slice.chunk}, step.buffer);
}

// The weights in one chunk of the depth of one column.
template <class T> class ChunkWeights {
  public:
    HD_DEVICE ChunkWeights(const hd_gpu_conv &p, Slice slice, int chunk, const Column &column)
        : pairs(sizeof(T) == 2 && gemm_of(p).patch.pairs), inputs(p.layer.source_channels) {
        const hd_gemm &g = gemm_of(p);
        Index index = window_index(g, chunk);
        index.at[HD_BOX_ROWS] += slice.row;
        const auto tap_along = [&](int i, const hd_gpu_axis &axis, int half) {
            const int position = index.at[i] * g.tiling.source.axes[i].scale + half;
            const auto &window = g.window[i - 1];
            const int reach =
                position * axis.spread + window.lead -
                coordinate(g.tiling.destination, column.slot.coordinates, i) * axis.stride;
            const bool found = reach >= 0 && reach % window.dilation == 0;
            return found && reach / window.dilation < axis.kernel ? reach / window.dilation : -1;
        };
        plane = tap_along(HD_BOX_PLANES, p.layer.planes, 0);
        row = tap_along(HD_BOX_ROWS, p.layer.rows, 0);
        columns[0] = tap_along(HD_BOX_COLUMNS, p.layer.columns, 0);
        columns[1] = pairs ? tap_along(HD_BOX_COLUMNS, p.layer.columns, 1) : columns[0];
        if (column.channel < 0 || chunk >= g.window_chunks || (plane | row) < 0)
            columns[0] = columns[1] = -1;
        const int group = max(column.channel, 0) % g.bundle_outputs / g.group_outputs;
        const int within = slice.chunk + chunk % g.patch.bundle_chunks;
        first_input = within * LENGTH - group * inputs;
    }

    // These take an element of the chunk.
    HD_DEVICE Position tap(int element) const {
        return {plane, row, element < LENGTH / 2 ? columns[0] : columns[1]};
    }
    HD_DEVICE int input(int element) const {
        return first_input + (pairs ? element % (LENGTH / 2) : element);
    }
    HD_DEVICE bool has(int element) const {
        return tap(element).column >= 0 && static_cast<unsigned>(input(element)) < inputs;
    }

  private:
    static constexpr int LENGTH = vector_length<T>;
    bool pairs;
    int inputs, plane, row, columns[2], first_input;
};

template <int BUNDLES_, int OCTETS_> struct PanelShape {
    static constexpr int BUNDLES = BUNDLES_, OCTETS = OCTETS_, ALL_OCTETS = BUNDLES * OCTETS;
};

template <class Function> HD_DEVICE void with_panel_shape(const hd_gemm &g, Function function) {
    if (g.panel_bundles == 4)
        function(PanelShape<4, 1>());
    else if (g.panel_bundles == 2)
        function(PanelShape<2, 2>());
    else if (g.bundle_octets == 4)
        function(PanelShape<1, 4>());
    else if (g.bundle_octets == 3)
        function(PanelShape<1, 3>());
    else if (g.bundle_octets == 2)
        function(PanelShape<1, 2>());
    else
        function(PanelShape<1, 1>());
}
