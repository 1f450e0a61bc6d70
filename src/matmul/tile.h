/* The tile of the float32 kernels, for their code and their rows in the registry. */
#ifndef HD_MATMUL_TILE_H
#define HD_MATMUL_TILE_H

enum {
    HD_TILE_ROWS = 6
};

/* Each vector of width takes a register per row and one for the panel; two are left to broadcast.
 */
#define HD_TILE_VECTORS(registers) (((registers)-2) / (HD_TILE_ROWS + 1))

#endif
