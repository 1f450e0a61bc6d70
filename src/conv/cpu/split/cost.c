/* What the solvers on split products share: the cost of a product, and its explanation. */
#include "conv/cpu/split/split.h"

#include "conv/factors.h"

#include <math.h>

/* One step of a square that has so many tiles down and across. */
static double step_cycles(const hd_split_kernel *kernel, int down, int across) {
    const double products = kernel->products * down * across * kernel->tile_cycles;
    const double loads = (kernel->products + 1) / 2.0 * (down + across) * hd_factors.split_load;
    return fmax(products * hd_factors.split_tile, loads) + hd_factors.exposed * loads;
}

double hd_split_cycles(const hd_split_kernel *kernel, int64_t rows, int64_t columns, int64_t steps,
                       double blocks) {
    const int64_t tiles[] = {hd_divide_up(rows, HD_TILE_SIDE), hd_divide_up(columns, HD_TILE_SIDE)};
    double cycles = 0;
    for (int down = 1; down <= 2; down++) {
        for (int across = 1; across <= 2; across++) {
            const int64_t high = down == 2 ? tiles[0] / 2 : tiles[0] % 2;
            const int64_t wide = across == 2 ? tiles[1] / 2 : tiles[1] % 2;
            const double square =
                (double)steps * step_cycles(kernel, down, across) +
                blocks * (hd_factors.split_square + down * HD_TILE_SIDE * hd_factors.split_row);
            cycles += (double)high * (double)wide * square;
        }
    }
    return cycles * (kernel->needs == HD_HAS_AMX ? hd_factors.split_sharing : 1);
}

void hd_explain_pieces(const hd_split_kernel *kernel, heddle_explanation *explanation) {
    hd_explain_noted(explanation, "bfloat16_products", kernel->products,
                     "on %s, of %d piece%s of each operand", kernel->unit, kernel->pieces,
                     kernel->pieces > 1 ? "s" : "");
}
