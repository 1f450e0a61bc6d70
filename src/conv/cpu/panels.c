#include "conv/cpu/panels.h"

#include "conv/factors.h"

/* The panel comes from L2 once. Around its steps a tile is set up, and loaded or stored. */
static double panel_cycles(const hd_matmul *matmul, double rows, int64_t vectors, double depth,
                           double blocks) {
    const double tiles = hd_tiles_for(matmul, rows), width = (double)vectors;
    const double step = hd_step_cycles(matmul, rows, vectors);
    const hd_factor_table *f = &hd_factors;
    return (step * f->product_step + width * f->product_panel) * depth +
           (tiles * f->product_tile + rows * width * f->product_sum + f->product_call) * blocks;
}

double hd_product_cycles(const hd_matmul *matmul, double rows, int64_t channels, int64_t depth,
                         int64_t block) {
    const int64_t full = matmul->tile.vectors;
    const int64_t vectors = hd_divide_up(channels, matmul->tile.lanes);
    const int64_t full_panels = vectors / full, rest = vectors % full;
    const double blocks = (double)hd_divide_up(depth, block);
    return (double)full_panels * panel_cycles(matmul, rows, full, (double)depth, blocks) +
           (rest ? panel_cycles(matmul, rows, rest, (double)depth, blocks) : 0);
}
