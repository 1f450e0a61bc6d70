#include "conv/cuda/tensor_cores/gemm_layout.h"

#include "conv/cuda/tensor_cores/tiling_plan.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 16,
    MOST_SWIZZLED_CHUNKS = 32,
    MOST_DENSE_HALO = 1024, /* pixels: see shape_window() */
    SLOT_BYTES = 8,         /* of a Slot */
    COLUMN_BYTES = 16,      /* of a Column */
};

static const hd_gpu_axis *axis_of(const hd_gpu_layer *layer, int axis) {
    return axis == 1 ? &layer->planes : axis == 2 ? &layer->rows : &layer->columns;
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int row_slices(const hd_gemm *g) {
    return g->choice.sliced_rows ? g->choice.slices : 1;
}

/* ---- The matrix ---- */

/* Along the columns, a position is a pair of pixels if the chunks are. A tile keeps to one lattice
 * of a dilation. In channels first, a lattice of columns scatters the loads, so there a patch has
 * all columns while its halo is small. */
static bool shape_window(const hd_gpu_layer *layer, hd_gemm *g, int i) {
    const hd_gpu_axis *axis = axis_of(layer, i);
    const int64_t fold = i > 1 ? g->choice.fold[i - 2] : 1, phases = fold * axis->spread;
    const int64_t pixels = i == HD_BOX_COLUMNS && g->patch.pairs ? 2 : 1;
    const int64_t halo = (int64_t)(layer->taps - layer->taps / axis->kernel) * axis->dilation;
    const bool scatters = i == HD_BOX_COLUMNS && !layer->channels_last && halo <= MOST_DENSE_HALO;
    const int64_t lattices = phases == 1 && axis->stride == 1 && !scatters ? axis->dilation : 1;
    const int64_t scale = pixels * lattices;
    const int64_t reach =
        (phases - 1) * axis->stride + (int64_t)(axis->kernel - 1) * axis->dilation;
    if (reach > HD_MOST_EXTENT || axis->stride > HD_MOST_EXTENT || llabs(axis->pad) > HD_MOST_PAD)
        return false;
    const int64_t first = -floor_divide(axis->pad, axis->spread);
    const int64_t last = hd_max(first, floor_divide(reach - axis->pad, axis->spread));
    const int64_t spacing = phases == 1 && scale == 1 ? axis->dilation : 1;
    const int64_t positions = (last - first) / (spacing * scale) + 1;
    const int64_t slices = i == HD_BOX_ROWS ? row_slices(g) : 1;
    if (hd_divide_up(positions, slices) * (slices - 1) >= positions)
        return false;
    g->window[i - 1].positions = hd_divisor_of(hd_divide_up(positions, slices));
    g->window[i - 1].phases = hd_divisor_of(phases);
    g->window[i - 1].dilation = hd_divisor_of(axis->dilation);
    g->window[i - 1].step = (int)(fold * axis->stride / pixels);
    g->window[i - 1].spacing = (int)spacing;
    g->window[i - 1].lead = (int)(first * axis->spread + axis->pad);
    g->tiling.source.axes[i].first = (int)first;
    g->tiling.source.axes[i].scale = (int)scale;
    g->tiling.source.axes[i].size = axis->source;
    g->tiling.destination.axes[i].scale = (int)(phases * lattices);
    g->tiling.lattices[i] = hd_divisor_of(lattices);
    g->tiling.destination.axes[i].size = axis->destination;
    return true;
}

static void describe_channels(const hd_gpu_layer *layer, int bundle, int group_channels,
                              int64_t channel_stride, hd_chunks *box) {
    box->channels = layer->groups * group_channels;
    box->bundle_channels = bundle * group_channels;
    box->vectors = channel_stride == 1 && box->channels % hd_chunk_length(layer) == 0 &&
                   box->bundle_channels % hd_chunk_length(layer) == 0;
}

static void set_chunks(hd_chunks *box, int64_t bundles, int64_t bundle_chunks) {
    box->chunks = hd_divisor_of(bundles * bundle_chunks);
    box->bundle_chunks = hd_divisor_of(bundle_chunks);
}

bool hd_gemm_shape_matrix(const hd_gpu_layer *layer, hd_gemm *g) {
    const hd_gemm_choice *choice = &g->choice;
    const int64_t length = hd_chunk_length(layer);
    describe_channels(layer, choice->bundle, layer->source_channels, layer->source.channel,
                      &g->patch);
    describe_channels(layer, choice->bundle, layer->destination_channels,
                      layer->destination.channel, &g->cells);
    g->tiling.source.axes[HD_BOX_IMAGES].scale = 1;
    g->tiling.source.axes[HD_BOX_IMAGES].size = layer->batch;
    g->tiling.destination = g->tiling.source;
    g->patch.pairs = length == 8 && g->patch.bundle_channels <= 4 &&
                     choice->fold[1] * (int64_t)layer->columns.stride % 2 == 0;
    const int64_t all_chunks = hd_divide_up(g->patch.bundle_channels, length);
    const int64_t chunk_slices = choice->slices / row_slices(g);
    const int64_t slice_chunks = hd_divide_up(all_chunks, chunk_slices);
    int64_t columns = g->cells.bundle_channels, depth = slice_chunks;
    for (int i = 1; i < HD_BOX_AXES; i++) {
        if (!shape_window(layer, g, i))
            return false;
        columns = hd_times(columns, g->window[i - 1].phases.value);
        depth = hd_times(depth, g->window[i - 1].positions.value);
    }
    if (hd_max(columns, depth) > HD_MOST_EXTENT || slice_chunks * (chunk_slices - 1) >= all_chunks)
        return false;

    const int64_t octets = hd_divide_up(columns, 8),
                  bundle_panels = hd_divide_up(octets, choice->octets);
    const int64_t bundles = hd_divide_up(layer->groups, choice->bundle);
    g->bundle_octets = (int)hd_divide_up(octets, bundle_panels);
    g->panel_bundles =
        choice->octets == 4 && octets <= 2 && bundles * octets > 2 ? 4 / (int)octets : 1;
    const int64_t slab_bundles = hd_divide_up(choice->panels, bundle_panels) * g->panel_bundles;
    if (hd_max(choice->panels, bundle_panels) % hd_min(choice->panels, bundle_panels) ||
        slab_bundles - g->panel_bundles >= bundles)
        return false;
    g->group_outputs = hd_divisor_of(layer->destination_channels);
    g->bundle_outputs = hd_divisor_of(g->cells.bundle_channels);
    g->bundle_panels = hd_divisor_of(bundle_panels);
    g->slab_panels = hd_divisor_of(choice->panels);
    g->panel_columns = hd_divisor_of(INT64_C(8) * g->panel_bundles * g->bundle_octets);
    g->window_chunks = (int)depth;
    g->depth = hd_divisor_of(hd_round_up(depth, hd_gpu_is_gradient(layer) ? 16 / length : 2));
    set_chunks(&g->patch, slab_bundles, slice_chunks);
    set_chunks(&g->cells, slab_bundles,
               hd_min(choice->panels, bundle_panels) * g->bundle_octets * 8 / length);
    return true;
}

/* ---- The tiles ---- */

int64_t hd_gemm_patch_extent(const hd_gemm *g, int axis, int64_t cells) {
    return axis == 0 ? cells
                     : (cells - 1) * g->window[axis - 1].step + 1 +
                           (int64_t)(g->window[axis - 1].positions.value - 1) *
                               g->window[axis - 1].spacing;
}

int64_t hd_gemm_all_cells(const hd_gpu_layer *layer, const hd_gemm *g, int axis) {
    return axis == 0 ? layer->batch
                     : hd_divide_up(axis_of(layer, axis)->destination,
                                    g->tiling.destination.axes[axis].scale);
}

/* Returns their bytes. Slots past the most are left out, since no SM holds even those. */
static int64_t lay_out_chunks(hd_chunks *box, const int64_t extents[HD_BOX_AXES], int64_t split,
                              int64_t granule) {
    const int64_t slots = hd_min(HD_MOST_EXTENT, extents[0] * extents[1] * extents[2] *
                                                     hd_round_up(extents[3], split));
    box->split = hd_divisor_of(split);
    box->run = hd_divisor_of(hd_divide_up(extents[HD_BOX_COLUMNS], split));
    box->slots = hd_divisor_of(hd_round_up(slots, granule));
    const int chunks = box->chunks.value;
    const bool swizzled = chunks <= MOST_SWIZZLED_CHUNKS && !(chunks & (chunks - 1));
    box->slot_bytes = CHUNK_BYTES * (swizzled ? chunks : chunks | 1);
    box->swizzle_shift = (int)hd_max(3, box->chunks.shift);
    box->swizzle_mask = swizzled ? CHUNK_BYTES * ((int)hd_min(chunks, 8) - 1) : 0;
    return hd_round_up((int64_t)box->slots.value * box->slot_bytes,
                       (int64_t)MOST_SWIZZLED_CHUNKS * CHUNK_BYTES);
}

static int lay_out_shared_memory(bool gradient, hd_gemm *g, int64_t patch_bytes, int64_t dy_bytes) {
    const hd_gemm_choice *choice = &g->choice;
    const int64_t columns = (int64_t)choice->panels * g->panel_columns.value;
    int64_t total = 0;
    hd_reserve_shared(&total, patch_bytes);
    g->dy = hd_reserve_shared(&total, gradient ? dy_bytes : 0);
    g->second_buffer = choice->buffers > 1 ? (int)total : 0;
    total *= choice->buffers;
    if (gradient) {
        hd_reserve_shared(&total, hd_max(0, (int64_t)choice->warps * HD_GEMM_SUMS_BYTES - total));
    } else {
        g->weights =
            hd_reserve_shared(&total, columns * choice->slices * g->depth.value * CHUNK_BYTES);
        g->stage_bytes = HD_GEMM_STAGE_BYTES / (g->panel_columns.value > 16 ? 1 : 2);
        g->stages = hd_reserve_shared(&total, (int64_t)choice->warps * g->stage_bytes);
    }
    g->patch.table = hd_reserve_shared(&total, (int64_t)g->patch.slots.value * SLOT_BYTES);
    g->cells.table = hd_reserve_shared(&total, (int64_t)g->cells.slots.value * SLOT_BYTES);
    g->cell_offsets = hd_reserve_shared(&total, g->cells.slots.value * (int64_t)sizeof(int));
    g->depth_offsets = hd_reserve_shared(&total, g->depth.value * (int64_t)sizeof(int));
    g->columns = hd_reserve_shared(&total, columns * COLUMN_BYTES);
    g->tiling.ring = hd_reserve_shared(&total, HD_RING_BYTES);
    return (int)total;
}

int hd_gemm_lay_out(const hd_gpu_layer *layer, hd_gemm *g) {
    const hd_gemm_choice *choice = &g->choice;
    const bool gradient = hd_gpu_is_gradient(layer);
    int64_t cells[HD_BOX_AXES], patch[HD_BOX_AXES], tiles[HD_BOX_AXES];
    for (int i = 0; i < HD_BOX_AXES; i++) {
        cells[i] = choice->tile[i];
        patch[i] = hd_gemm_patch_extent(g, i, cells[i]);
        g->tiling.destination.axes[i].advance =
            choice->tile[i] * g->tiling.destination.axes[i].scale;
        g->tiling.source.axes[i].advance =
            choice->tile[i] * (i ? g->window[i - 1].step : 1) * g->tiling.source.axes[i].scale;
        tiles[i] = hd_divide_up(hd_gemm_all_cells(layer, g, i), cells[i]) *
                   (i ? hd_min(g->tiling.lattices[i].value, axis_of(layer, i)->destination) : 1);
    }
    const int64_t panels =
        hd_divide_up(hd_divide_up(layer->groups, choice->bundle), g->panel_bundles) *
        g->bundle_panels.value;
    int64_t slabs = hd_divide_up(panels, choice->panels);
    if (gradient) {
        g->depth_ranges =
            hd_divisor_of(hd_divide_up((int64_t)g->depth.value * hd_chunk_length(layer),
                                       (int64_t)choice->depth_warps * HD_GEMM_WARP_DEPTH));
        slabs *= (int64_t)g->depth_ranges.value * choice->slices;
    }
    /* The coordinates of a patch have room for the rows of all its slices. */
    const int64_t later_rows =
        (int64_t)(row_slices(g) - 1) * g->window[1].positions.value * g->window[1].spacing;
    const int64_t whole[] = {patch[0], patch[1], patch[2] + later_rows, patch[3]};
    if (!hd_size_box(&g->tiling.source, whole, &layer->source) ||
        !hd_size_box(&g->tiling.destination, cells, &layer->destination) ||
        !hd_count_tiles(&g->tiling, tiles, slabs) ||
        hd_max(g->patch.chunks.value, gradient ? g->cells.chunks.value : 0) >
            (int64_t)choice->warps * HEDDLE_WARP_THREADS)
        return 0;
    g->tiling.source.axes[HD_BOX_ROWS].extent = hd_divisor_of(patch[HD_BOX_ROWS]);
    return lay_out_shared_memory(
        gradient, g, lay_out_chunks(&g->patch, patch, g->window[2].step, 1),
        lay_out_chunks(&g->cells, cells, 1,
                       gradient ? 4 * hd_chunk_length(layer) : HD_GEMM_WARP_CELLS));
}
