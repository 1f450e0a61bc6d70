/* The limits of each compute capability.
 *
 * Sources: cuda_occupancy.h of CUDA 13.0, which the tests hold this table against, CCCL's
 * architecture traits, and NVIDIA's older published tables for what those no longer cover. The
 * tables disagree on the registers per block of 3.2 and 5.2. */
#include "base/arithmetic.h"
#include "machine/gpu.h"

#include <stdio.h>

#define K 1024

typedef struct {
    const char *name;
    int32_t major, minor;
    int32_t warps, blocks, barriers;
    int32_t registers, block_registers, thread_registers, partitions;
    int32_t shared, least_carveout, block_shared, reserved, shared_unit;
} capability;

/* clang-format off */
static const capability capabilities[] = {
    /*               per SM                  registers                     shared memory, bytes
     *               warps blocks barriers   SM     block  thread parts    SM     least  block  reserved unit */
    { "2.0",  2, 0,    48,    8,     0,      32*K,  32*K,   63,    2,      48*K,  48*K,  48*K,     0,    128},
    { "2.1",  2, 1,    48,    8,     0,      32*K,  32*K,   63,    2,      48*K,  48*K,  48*K,     0,    128},
    { "3.0",  3, 0,    64,   16,     0,      64*K,  64*K,   63,    4,      48*K,  48*K,  48*K,     0,    256},
    { "3.2",  3, 2,    64,   16,     0,      64*K,  32*K,  255,    4,      48*K,  48*K,  48*K,     0,    256},
    { "3.5",  3, 5,    64,   16,     0,      64*K,  64*K,  255,    4,      48*K,  48*K,  48*K,     0,    256},
    { "3.7",  3, 7,    64,   16,     0,     128*K,  64*K,  255,    4,     112*K, 112*K,  48*K,     0,    256},
    { "5.0",  5, 0,    64,   32,     0,      64*K,  64*K,  255,    4,      64*K,  64*K,  48*K,     0,    256},
    { "5.2",  5, 2,    64,   32,     0,      64*K,  64*K,  255,    4,      96*K,  96*K,  48*K,     0,    256},
    { "5.3",  5, 3,    64,   32,     0,      64*K,  32*K,  255,    4,      64*K,  64*K,  48*K,     0,    256},
    { "6.0",  6, 0,    64,   32,     0,      64*K,  64*K,  255,    2,      64*K,  64*K,  48*K,     0,    256},
    { "6.1",  6, 1,    64,   32,     0,      64*K,  64*K,  255,    4,      96*K,  96*K,  48*K,     0,    256},
    { "6.2",  6, 2,    64,   32,     0,      64*K,  32*K,  255,    4,      64*K,  64*K,  48*K,     0,    256},
    { "7.0",  7, 0,    64,   32,     0,      64*K,  64*K,  255,    4,      96*K,     0,  96*K,     0,    256},
    { "7.2",  7, 2,    64,   32,     0,      64*K,  64*K,  255,    4,      96*K,     0,  96*K,     0,    256},
    { "7.5",  7, 5,    32,   16,     0,      64*K,  64*K,  255,    4,      64*K,  32*K,  64*K,     0,    256},
    { "8.0",  8, 0,    64,   32,     0,      64*K,  64*K,  255,    4,     164*K,     0, 163*K,   1*K,    128},
    { "8.6",  8, 6,    48,   16,     0,      64*K,  64*K,  255,    4,     100*K,     0,  99*K,   1*K,    128},
    { "8.7",  8, 7,    48,   16,     0,      64*K,  64*K,  255,    4,     164*K,     0, 163*K,   1*K,    128},
    { "8.8",  8, 8,    48,   16,     0,      64*K,  64*K,  255,    4,     100*K,     0,  99*K,   1*K,    128},
    { "8.9",  8, 9,    48,   24,     0,      64*K,  64*K,  255,    4,     100*K,     0,  99*K,   1*K,    128},
    { "9.0",  9, 0,    64,   32,    64,      64*K,  64*K,  255,    4,     228*K,     0, 227*K,   1*K,    128},
    {"10.0", 10, 0,    64,   32,    64,      64*K,  64*K,  255,    4,     228*K,     0, 227*K,   1*K,    128},
    {"10.1", 10, 1,    48,   24,    24,      64*K,  64*K,  255,    4,     228*K,     0, 227*K,   1*K,    128},
    {"10.3", 10, 3,    64,   32,    64,      64*K,  64*K,  255,    4,     228*K,     0, 227*K,   1*K,    128},
    {"11.0", 11, 0,    48,   24,    24,      64*K,  64*K,  255,    4,     228*K,     0, 227*K,   1*K,    128},
    {"12.0", 12, 0,    48,   24,    24,      64*K,  64*K,  255,    4,     100*K,     0,  99*K,   1*K,    128},
    {"12.1", 12, 1,    48,   24,    24,      64*K,  64*K,  255,    4,     100*K,     0,  99*K,   1*K,    128},
};
/* clang-format on */

const char *heddle_gpu_capability_name(size_t index) {
    return index < HD_COUNT(capabilities) ? capabilities[index].name : NULL;
}

static heddle_gpu describe(const capability *row) {
    const bool fermi = row->major == 2;
    heddle_gpu gpu = {
        .struct_size = sizeof gpu,
        .major = row->major,
        .minor = row->minor,
        .warps_per_sm = row->warps,
        .blocks_per_sm = row->blocks,
        .barriers_per_sm = row->barriers,
        .threads_per_block = 1024,
        .blocks_per_grid = fermi ? 65535 : INT32_MAX,
        .registers_per_sm = row->registers,
        .registers_per_block = row->block_registers,
        .registers_per_thread = row->thread_registers,
        .register_unit = fermi ? 64 : 256,
        .partitions = row->partitions,
        /* This is the partition count, but for 6.0, which refuses what would not fit 6.1. */
        .warp_unit = fermi ? 2 : 4,
        .shared_bytes_per_sm = row->shared,
        .least_carveout_bytes = row->least_carveout,
        .shared_bytes_per_block = row->block_shared,
        .default_shared_bytes_per_block = 48 * K,
        .static_shared_bytes_per_block = 48 * K,
        .reserved_shared_bytes = row->reserved,
        .shared_unit_bytes = row->shared_unit,
    };
    snprintf(gpu.name, sizeof gpu.name, "sm_%d%d", row->major, row->minor);
    return gpu;
}

heddle_gpu hd_nearest_capability(int major, int minor) {
    const capability *row = &capabilities[HD_COUNT(capabilities) - 1];
    while (row > capabilities &&
           (row->major > major || (row->major == major && row->minor > minor)))
        row--;
    return describe(row);
}

void hd_allow_chip_specific_code(heddle_gpu *gpu) {
    if (gpu->major >= 9)
        gpu->static_shared_bytes_per_block = gpu->shared_bytes_per_block;
}
