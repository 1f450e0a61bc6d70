/* The tables of register kernels. */
#include "matmul/matmul.h"

#include "matmul/bfloat16/kernels.h"
#include "matmul/tile.h"

/* The float32 kernels of kernels/, as they are compiled for one instruction set. */
#define FLOAT32_KERNEL(ISA, features, sparse_kernels)                                              \
    {                                                                                              \
        .needs = (features), .matrix_type = HEDDLE_FLOAT32, .panel_type = HEDDLE_FLOAT32,          \
        .tile = {HD_TILE_ROWS, HD_TILE_VECTORS(HD_##ISA##_REGISTERS), HD_##ISA##_LANES},           \
        .packing = {(int64_t)HD_TILE_VECTORS(HD_##ISA##_REGISTERS) * HD_##ISA##_LANES,             \
                    sizeof(float)},                                                                \
        .cost = {.multiply_adds = 2, .loads = 2, .latency = 4},                                    \
        .strided = HD_KERNELS_FOR(hd_strided_product, HEDDLE_ISA_##ISA),                           \
        .indirect = HD_KERNELS_FOR(hd_indirect_product, HEDDLE_ISA_##ISA),                         \
        .windows = HD_KERNELS_FOR(hd_window_product, HEDDLE_ISA_##ISA),                            \
        .sparse = (sparse_kernels),                                                                \
    }

static const hd_matmul kernels[] = {
    FLOAT32_KERNEL(AVX512, HD_HAS_AVX512, NULL),
    FLOAT32_KERNEL(AVX2, HD_HAS_AVX2, HD_KERNELS_FOR(hd_sparse_product, HEDDLE_ISA_AVX2)),
    FLOAT32_KERNEL(NEON, HD_HAS_NEON, NULL),
    FLOAT32_KERNEL(PORTABLE, 0, NULL),
};

const hd_matmul *hd_matmul_at(size_t index) {
    return index < HD_COUNT(kernels) ? &kernels[index] : NULL;
}

static bool suits(const hd_matmul *kernel, const heddle_cpu *cpu) {
    return !(kernel->needs & ~hd_features_of(cpu)) &&
           kernel->tile.lanes == hd_simd_shape_of(cpu->isa).lanes;
}

const hd_matmul *hd_matmul_for(const heddle_cpu *cpu, heddle_dtype matrix, heddle_dtype panel) {
    for (const hd_matmul *kernel = kernels; kernel < kernels + HD_COUNT(kernels); kernel++)
        if (suits(kernel, cpu) && kernel->matrix_type == matrix && kernel->panel_type == panel)
            return kernel;
    return NULL;
}

/* ---- Split products ---- */

#if defined(__x86_64__) && !defined(HD_PORTABLE_ONLY)
#define MULTIPLY(function) .multiply = (function), .operands = &hd_splitting
#else
#define MULTIPLY(function) .multiply = NULL /* other machines can still be planned for */
#endif

/* AMX rounds a sum once for each product of tiles, and AVX512-BF16 for each value. */
static const hd_split_kernel split_kernels[] = {
    {"AMX", HD_HAS_AMX, 1, 1, .most_steps = 256, .tile_cycles = 16, MULTIPLY(hd_multiply_on_tiles)},
    {"AMX", HD_HAS_AMX, 2, 3, .most_steps = 128, .tile_cycles = 16, MULTIPLY(hd_multiply_on_tiles)},
    {"AMX", HD_HAS_AMX, 3, 6, .most_steps = 32, .tile_cycles = 16, MULTIPLY(hd_multiply_on_tiles)},
    {"AVX512-BF16", HD_HAS_QUICK_BF16, 1, 1, .most_steps = 32, .tile_cycles = 128,
     MULTIPLY(hd_multiply_by_dots)},
    {"AVX512-BF16", HD_HAS_BF16, 1, 1, .most_steps = 32, .tile_cycles = 512,
     MULTIPLY(hd_multiply_by_dots)},
};

const hd_split_kernel *hd_split_kernel_at(size_t index) {
    return index < HD_COUNT(split_kernels) ? &split_kernels[index] : NULL;
}

const hd_split_kernel *hd_split_kernel_for(const heddle_cpu *cpu, int pieces) {
    const hd_features features = hd_features_of(cpu);
    for (size_t i = 0; i < HD_COUNT(split_kernels); i++)
        if (split_kernels[i].pieces == pieces && !(split_kernels[i].needs & ~features))
            return &split_kernels[i];
    return NULL;
}
