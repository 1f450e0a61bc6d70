/* Grids, load widths and rows per block. */
#include "heddle/launch.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/gpu.h"
#include "occupancy/occupancy.h"

enum {
    LOADS_PER_THREAD = 2,
    LARGEST_BLOCK = 1024,
};

/* The blocks that the whole GPU holds at once, and the occupancy when it does. */
static heddle_status full_wave(const heddle_gpu *gpu, const heddle_kernel *kernel, int64_t *blocks,
                               double *fraction) {
    if (!gpu->sm_count)
        return HD_FAIL(HEDDLE_INVALID,
                       "the SM count of %s is unknown: set sm_count, or name a product that has "
                       "one, such as H100",
                       gpu->name);
    const heddle_occupancy occupancy = hd_occupancy(gpu, kernel);
    *blocks = (int64_t)occupancy.blocks_per_sm * gpu->sm_count;
    *fraction = occupancy.fraction;
    return hd_check_launchable(gpu, &occupancy);
}

heddle_status heddle_grid_waves(const heddle_gpu *their_gpu, const heddle_kernel *their_kernel,
                                int64_t blocks, heddle_waves *waves) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_REQUIRED, &kernel));
    HD_TRY(hd_check_range("blocks", blocks, 1, HEDDLE_LAUNCH_MAX_ELEMENTS));
    int64_t wave = 0;
    double fraction = 0;
    HD_TRY(full_wave(&gpu, &kernel, &wave, &fraction));

    const int64_t count = hd_divide_up(blocks, wave), empty = count * wave - blocks;
    const heddle_waves result = {
        .struct_size = sizeof result,
        .waves = count,
        .blocks_per_wave = wave,
        .last_wave_blocks = wave - empty,
        .last_wave_idle = (double)empty / (double)wave,
        .fraction = fraction * ((double)blocks / (double)(blocks + empty)),
        .too_few_blocks = blocks < wave,
    };
    return hd_export_struct("waves", waves, &result);
}

heddle_status heddle_grid_stride_launch(const heddle_gpu *their_gpu,
                                        const heddle_kernel *their_kernel, int64_t elements,
                                        heddle_launch *launch) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_OPTIONAL, &kernel));
    HD_TRY(hd_check_range("elements", elements, 1, HEDDLE_LAUNCH_MAX_ELEMENTS));
    if (!kernel.threads) {
        heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
        HD_TRY(heddle_best_block_size(&gpu, &kernel, NULL, NULL, &best));
        kernel.threads = best.threads;
    }
    int64_t wave = 0;
    double fraction = 0;
    HD_TRY(full_wave(&gpu, &kernel, &wave, &fraction));

    const int64_t blocks =
        hd_min(hd_divide_up(elements, kernel.threads), hd_min(wave, gpu.blocks_per_grid));
    const heddle_launch result = {
        .struct_size = sizeof result,
        .blocks = blocks,
        .threads = kernel.threads,
        .shared_bytes = hd_dynamic_shared_bytes(&kernel),
        .elements_per_thread = hd_divide_up(elements, blocks * kernel.threads),
    };
    return hd_export_struct("launch", launch, &result);
}

heddle_status heddle_widest_load(int64_t row_bytes, const uint64_t *addresses, size_t count,
                                 int64_t *load_bytes) {
    HD_REQUIRE(load_bytes);
    if (count)
        HD_REQUIRE(addresses);
    HD_TRY(hd_check_range("row_bytes", row_bytes, 1, HEDDLE_LAUNCH_MAX_ELEMENTS));
    uint64_t bits = (uint64_t)row_bytes | HD_VECTOR_BYTES;
    for (size_t i = 0; i < count; i++)
        bits |= addresses[i];
    *load_bytes = INT64_C(1) << __builtin_ctzll(bits);
    return HEDDLE_OK;
}

heddle_status heddle_rows_per_block(int64_t loads, int64_t threads, int64_t *rows) {
    HD_REQUIRE(rows);
    HD_TRY(hd_check_range("loads", loads, 1, HEDDLE_LAUNCH_MAX_ELEMENTS));
    if (threads < HEDDLE_WARP_THREADS || threads > LARGEST_BLOCK || (threads & (threads - 1)))
        return HD_FAIL(HEDDLE_INVALID,
                       "threads is %" PRId64 ", but must be a power of two from %d to %d", threads,
                       HEDDLE_WARP_THREADS, LARGEST_BLOCK);
    const int64_t busy_threads = hd_round_down(loads / LOADS_PER_THREAD, HEDDLE_WARP_THREADS);
    int64_t row_threads = HEDDLE_WARP_THREADS;
    while (row_threads < hd_min(busy_threads, threads))
        row_threads *= 2;
    *rows = threads / row_threads;
    return HEDDLE_OK;
}
