/* The solver for the implicit matrix product of gemm.h: its choices, and what each would cost. */
#include "conv/cuda/tensor_cores/cost.h"
#include "conv/cuda/tensor_cores/gemm_layout.h"
#include "conv/cuda/tensor_cores/tiling_plan.h"

#include <math.h>
#include <string.h>

_Static_assert(sizeof(hd_gemm) <= sizeof(int[HD_GPU_CONV_SETTINGS]), "the settings hold a hd_gemm");

enum {
    MOST_BUNDLE_CHANNELS = 32,
    MOST_SLAB_PANELS = 4,
    MANY_WEIGHT_BYTES = 48 << 10,
    TALL_WINDOW = 9, /* rows */
    LEAST_CELLS = 32,
    MOST_CELLS = 1024, /* in a tile */
};

static void offer(const hd_gpu_conv_search *search, hd_gemm *g) {
    const hd_gpu_layer *layer = search->layer;
    const bool gradient = hd_gpu_is_gradient(layer),
               wide = gradient || layer->dtype == HEDDLE_FLOAT32;
    hd_conv_launch l = {.launch = {gradient ? "conv/cuda/tensor_cores/gemm_gradient.cu"
                                            : "conv/cuda/tensor_cores/gemm.cu",
                                   .registers = wide ? HD_GEMM_WIDE_REGISTERS : HD_GEMM_REGISTERS,
                                   .threads = g->choice.warps * HEDDLE_WARP_THREADS,
                                   .shared_bytes = hd_gemm_lay_out(layer, g)}};
    const int resident =
        l.launch.shared_bytes ? hd_spread_tiles(search, "gemm", &g->tiling, &l) : 0;
    if (!resident)
        return;
    l.parts *= g->choice.fold[0] * g->choice.fold[1];
    l.cycles = hd_gemm_cycles(search, g, &l.launch, resident);
    memcpy(l.settings, g, sizeof *g);
    hd_offer_launch(search, &l);
}

static void try_buffers(const hd_gpu_conv_search *search, hd_gemm *g, int64_t warps) {
    g->choice.warps = (int)warps;
    for (g->choice.buffers = 1; g->choice.buffers <= 2; g->choice.buffers++)
        offer(search, g);
}

static void try_warps(const hd_gpu_conv_search *search, hd_gemm *g, int64_t cells) {
    const int64_t panels = g->choice.panels;
    int64_t last = 0;
    for (int64_t most = 4; most <= HD_GEMM_WARPS; most *= 2) {
        int64_t warps = 0;
        if (hd_gpu_is_gradient(search->layer)) {
            const int64_t rows = g->depth.value * (int64_t)hd_chunk_length(search->layer);
            const int64_t across =
                hd_even_part(hd_divide_up(rows, HD_GEMM_WARP_DEPTH), most / panels);
            g->choice.depth_warps = (int)across;
            warps = across * panels *
                    hd_even_part(hd_divide_up(cells, INT64_C(4) * hd_chunk_length(search->layer)),
                                 most / panels / across);
        } else {
            const int64_t tasks = hd_divide_up(cells, HD_GEMM_WARP_CELLS) * panels;
            warps = g->choice.slices == 1 || tasks <= most ? hd_even_part(tasks, most) : 0;
        }
        if (warps && warps != last)
            try_buffers(search, g, warps);
        last = warps;
    }
}

/* Sets the tile of at most so many cells that gives the layer the fewest slots, and returns its
 * cells. Rows that are no multiple of 8 cells count for more, as they meet in the banks. If a slice
 * skips rows of the source, a tile has only one row. */
static int64_t choose_tile(const hd_gpu_layer *layer, hd_gemm *g, int64_t most) {
    int64_t all[HD_BOX_AXES], chosen = 0;
    double least = INFINITY;
    const bool gaps = g->choice.sliced_rows && g->window[1].step > g->window[1].positions.value;
    for (int i = 0; i < HD_BOX_AXES; i++)
        all[i] = hd_gemm_all_cells(layer, g, i);
    for (int64_t width = 4; width <= most && width < 2 * hd_round_up(all[3], 8); width *= 2) {
        const int64_t columns = width < 8 ? all[3] : hd_round_up(hd_even_part(all[3], width), 8);
        for (int64_t depth = 1; depth * columns <= most && depth < 2 * all[1]; depth *= 2) {
            const int64_t planes = hd_even_part(all[1], depth);
            const int64_t rows = gaps ? 1 : hd_even_part(all[2], most / (planes * columns));
            const int64_t tile[] = {hd_even_part(all[0], most / (planes * rows * columns)), planes,
                                    rows, columns};
            double tiles = 1, slots = 1;
            for (int i = 0; i < HD_BOX_AXES; i++) {
                tiles *= (double)hd_divide_up(all[i], tile[i]);
                slots *= (double)hd_gemm_patch_extent(g, i, tile[i]);
            }
            const int64_t cells = tile[0] * planes * rows * columns;
            const double runs = layer->channels_last ? 1 : 1 + 8.0 / (double)columns;
            const double cost =
                tiles * runs * (slots + (columns % 8 ? 3 : 2) * (double)hd_round_up(cells, 32));
            if (cost >= least)
                continue;
            least = cost;
            chosen = cells;
            for (int i = 0; i < HD_BOX_AXES; i++)
                g->choice.tile[i] = (int)tile[i];
        }
    }
    return chosen;
}

static void try_tiles(const hd_gpu_conv_search *search, hd_gemm_choice choice) {
    hd_gemm g = {.choice = choice};
    if (!hd_gemm_shape_matrix(search->layer, &g))
        return;
    for (int64_t most = LEAST_CELLS, last = 0; most <= MOST_CELLS; most *= 2) {
        const int64_t cells = choose_tile(search->layer, &g, most);
        if (cells > last)
            try_warps(search, &g, cells);
        last = hd_max(last, cells);
    }
}

/* A slice has all of the depth; or 256, 128 or 64 bytes of a bundle's channels; or 8, 4 or 2 rows
 * of a tall window. */
static void try_slices(const hd_gpu_conv_search *search, hd_gemm_choice choice) {
    const hd_gpu_layer *layer = search->layer;
    const int64_t bytes =
        (int64_t)choice.bundle * layer->source_channels * hd_dtype_bytes(layer->dtype);
    const int64_t rows = layer->rows.kernel / layer->rows.spread;
    choice.slices = 1;
    try_tiles(search, choice);
    for (; choice.sliced_rows <= (rows >= TALL_WINDOW); choice.sliced_rows++) {
        choice.slices = 1;
        for (int64_t part = 8; part >= 2; part /= 2) {
            const int slices = (int)(choice.sliced_rows ? hd_divide_up(rows, part)
                                                        : hd_divide_up(bytes, 32 * part));
            if (slices == choice.slices)
                continue;
            choice.slices = slices;
            try_tiles(search, choice);
        }
    }
}

/* Panels are narrow only where the weights of a wide one would take much of shared memory. */
static void try_slabs(const hd_gpu_conv_search *search, hd_gemm_choice choice) {
    const hd_gpu_layer *layer = search->layer;
    const int64_t octet_bytes =
        hd_times((int64_t)layer->taps * choice.bundle * 8,
                 (int64_t)layer->source_channels * hd_dtype_bytes(layer->dtype));
    for (choice.octets = 4; choice.octets; choice.octets /= 2) {
        for (choice.panels = 1; choice.panels <= (choice.octets < 4 ? 1 : MOST_SLAB_PANELS);
             choice.panels++)
            try_slices(search, choice);
        if (hd_gpu_is_gradient(layer) || octet_bytes <= MANY_WEIGHT_BYTES / choice.octets)
            break;
    }
}

/* Folding saves loads where a bundle has few columns, and in columns it also lets pixels pair. A
 * folded dy is gathered value by value, which only pays for very few channels. */
static void try_folds(const hd_gpu_conv_search *search, int bundle) {
    const hd_gpu_layer *l = search->layer;
    const int64_t columns =
        hd_times(hd_times((int64_t)bundle * l->destination_channels, l->planes.spread),
                 (int64_t)l->rows.spread * l->columns.spread);
    const bool may_fold = !hd_gpu_is_gradient(l) || columns <= 4;
    const bool rows_fold = may_fold && l->rows.kernel > l->rows.stride && columns <= 16;
    const bool columns_fold =
        may_fold && l->columns.kernel > l->columns.stride &&
        (columns <= 8 || (bundle * l->source_channels <= 4 && l->columns.stride % 2));
    for (int rows = 1; rows <= 1 + rows_fold; rows++)
        for (int across = 1; across <= 1 + columns_fold; across++)
            try_slabs(search, (hd_gemm_choice){.bundle = bundle, .fold = {rows, across}});
}

/* A bundle is the fewest groups that fill whole chunks, or twice as many if those are narrow. If
 * they are wide, it may be one group. */
static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *layer = search->layer;
    const char *declined = hd_gpu_long_images_decline(layer);
    if (declined)
        return declined;
    const int64_t widest = hd_max(layer->source_channels, layer->destination_channels);
    int whole = 1;
    while (whole * layer->source_channels % 8 || whole * layer->destination_channels % 8)
        whole *= 2;
    whole = (int)hd_min(whole, layer->groups);
    if (whole > 1 && whole * widest > MOST_BUNDLE_CHANNELS)
        try_folds(search, 1);
    if (whole == 1 || whole * widest <= INT64_C(2) * MOST_BUNDLE_CHANNELS)
        try_folds(search, whole);
    if (2 * whole <= layer->groups && whole * widest <= 8)
        try_folds(search, 2 * whole);
    return NULL;
}

const hd_gpu_conv_method hd_gpu_gemm_method = {
    propose, .settings = {"bundle_groups", "folded_rows", "folded_columns", "slab_panels", "slices",
                          "tile_images", "tile_planes", "tile_rows", "tile_columns", "warps",
                          "buffers", "depth_warps", "sliced_rows", "panel_octets"}};
