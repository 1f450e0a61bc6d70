#include "conv/tile.h"

#include "conv/factors.h"
#include "plan/explain.h"

static int64_t first_panel_width(const hd_target *target, int64_t channels) {
    return hd_min(hd_panel_width(target->simd), hd_round_up(channels, target->simd.lanes));
}

int64_t hd_block_depth(const hd_target *target, int64_t channels) {
    const int64_t step_bytes = first_panel_width(target, channels) * (int64_t)sizeof(float);
    const hd_core_caches caches = target->reproducible ? hd_standard_caches(target->simd)
                                                       : (hd_core_caches){target->l1, target->l2};
    /* A tile that takes one line per step gets it from L2 as quickly as from L1. */
    if (hd_panel_width(target->simd) <= HD_LINE_FLOATS)
        return hd_clamp(caches.l2 / 8 / step_bytes, 64, 1024);
    return hd_clamp(caches.l1 * 2 / 3 / step_bytes, 64, 512);
}

/* A core starts two multiply-adds and two loads per cycle, and an accumulator is ready for its next
 * turn after four. The panel comes from L2 once. Around its steps a tile is set up, and loaded or
 * stored. */
static double panel_cycles(double rows, int64_t vectors, double depth, double blocks) {
    const double tiles = (double)(int64_t)((rows + HD_TILE_ROWS - 0.01) / HD_TILE_ROWS);
    const double width = (double)vectors;
    const double arithmetic = rows * width / 2, loads = (rows + tiles * (width + 1)) / 2;
    const double busiest = arithmetic > loads ? arithmetic : loads;
    const double step = busiest > 4 * tiles ? busiest : 4 * tiles;
    const hd_factor_table *f = &hd_factors;
    return (step * f->product_step + width * f->product_panel) * depth +
           (tiles * f->product_tile + rows * width * f->product_sum + f->product_call) * blocks;
}

double hd_product_cycles(const hd_target *target, double rows, int64_t channels, int64_t depth,
                         int64_t block) {
    const int64_t full = HD_TILE_VECTORS(target->simd.registers);
    const int64_t vectors = hd_divide_up(channels, target->simd.lanes);
    const int64_t full_panels = vectors / full, rest = vectors % full;
    const double blocks = (double)hd_divide_up(depth, block);
    return (double)full_panels * panel_cycles(rows, full, (double)depth, blocks) +
           (rest ? panel_cycles(rows, rest, (double)depth, blocks) : 0);
}

void hd_explain_tile(heddle_explanation *explanation, const hd_target *target, int64_t channels) {
    const int64_t vectors = first_panel_width(target, channels) / target->simd.lanes;
    hd_explain_noted(explanation, "register_tile", HD_TILE_ROWS * vectors,
                     "%d rows x %" PRId64 " vectors of %d floats, in %d registers", HD_TILE_ROWS,
                     vectors, target->simd.lanes, target->simd.registers);
}
