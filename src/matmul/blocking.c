#include "matmul/blocking.h"

int64_t hd_block_depth(const hd_matmul *matmul, const hd_target *target, int64_t channels) {
    const int64_t step_bytes = hd_first_panel_width(matmul, channels) * matmul->packing.value_bytes;
    const hd_core_caches caches = target->reproducible ? hd_standard_caches(target->simd)
                                                       : (hd_core_caches){target->l1, target->l2};
    /* A tile that takes one line per step gets it from L2 as quickly as from L1. */
    if (matmul->packing.width * matmul->packing.value_bytes <= HD_LINE_BYTES)
        return hd_clamp(caches.l2 / 8 / step_bytes, 64, HD_MOST_STEPS);
    return hd_clamp(caches.l1 * 2 / 3 / step_bytes, 64, 512);
}

double hd_tiles_for(const hd_matmul *matmul, double rows) {
    return (double)(int64_t)((rows + matmul->tile.rows - 0.01) / matmul->tile.rows);
}

double hd_step_cycles(const hd_matmul *matmul, double rows, int64_t vectors) {
    const double tiles = hd_tiles_for(matmul, rows), width = (double)vectors;
    const double arithmetic = rows * width / matmul->cost.multiply_adds;
    const double loads = (rows + tiles * (width + 1)) / matmul->cost.loads;
    const double busiest = arithmetic > loads ? arithmetic : loads;
    const double waiting = tiles * matmul->cost.latency;
    return busiest > waiting ? busiest : waiting;
}

void hd_explain_tile(const hd_matmul *matmul, const hd_target *target, int64_t channels,
                     heddle_explanation *explanation) {
    const int64_t vectors = hd_first_panel_width(matmul, channels) / matmul->tile.lanes;
    hd_explain_noted(explanation, "register_tile", matmul->tile.rows * vectors,
                     "%d rows x %" PRId64 " vectors of %d floats, in %d registers",
                     matmul->tile.rows, vectors, matmul->tile.lanes, target->simd.registers);
}
