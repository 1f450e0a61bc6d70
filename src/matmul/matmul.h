/* Register kernels: the innermost loops of all matrix products, and what their callers must know.
 *
 * A kernel keeps a *tile* of float32 sums in registers: a few rows of a few vectors each. At every
 * step it loads one row of a *panel* (weights, mostly: depth x a tile's width, contiguous), and
 * multiplies it by one value of the *matrix* for each row of the tile.
 *
 * Callers take every size from the kernel's description. To add a kernel, write the functions of
 * products.h, and give it a row in registry.c. */
#ifndef HD_MATMUL_MATMUL_H
#define HD_MATMUL_MATMUL_H

#include "heddle/dtype.h"
#include "machine/features.h"
#include "matmul/products.h"

enum {
    HD_MAX_PANEL_WIDTH = 64
};

typedef struct {
    hd_features needs;
    heddle_dtype matrix_type, panel_type;

    struct {
        int rows, vectors;
        int lanes; /* the instruction set's, as its other kernels make and read the operands */
    } tile;

    /* The last panel is only as many whole vectors as its channels need, padded with zeros. */
    struct {
        int64_t width;       /* of a whole panel: a power of two, up to HD_MAX_PANEL_WIDTH */
        int64_t value_bytes; /* that one value of either operand takes */
    } packing;

    /* What one core does at best. */
    struct {
        double multiply_adds, loads; /* of a vector, per cycle */
        double latency;              /* cycles until a sum is ready for its next step */
    } cost;

    const hd_strided_kernels *strided;
    const hd_indirect_kernels *indirect;
    const hd_window_kernels *windows;
    const hd_sparse_kernels *sparse; /* NULL unless skipping zeros is known to pay */
} hd_matmul;

/* The registered kernels, the preferred ones first; NULL past the last. */
const hd_matmul *hd_matmul_at(size_t index);

/* The first of them for these types that has the lanes of the CPU's instruction set, and needs no
 * feature that it lacks; or NULL. The CPU need not be this one. */
const hd_matmul *hd_matmul_for(const heddle_cpu *cpu, heddle_dtype matrix, heddle_dtype panel);

/* So many channels, with the padding of their last panel. */
static inline int64_t hd_padded_channels(const hd_matmul *matmul, int64_t channels) {
    return (channels + matmul->tile.lanes - 1) & -matmul->tile.lanes;
}

/* The width of the first panel of so many channels. */
static inline int64_t hd_first_panel_width(const hd_matmul *matmul, int64_t channels) {
    return hd_min(matmul->packing.width, hd_padded_channels(matmul, channels));
}

#endif
