/* The description of a live device. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "cuda/driver.h"
#include "machine/gpu.h"

static heddle_status read_limits(const hd_cuda_driver *driver, int device, heddle_gpu *gpu) {
    int32_t threads_per_sm = gpu->warps_per_sm * HEDDLE_WARP_THREADS;
    const struct {
        int attribute;
        int32_t *limit;
    } reports[] = {
        {HD_CUDA_SM_COUNT, &gpu->sm_count},
        {HD_CUDA_THREADS_PER_SM, &threads_per_sm},
        {HD_CUDA_BLOCKS_PER_SM, &gpu->blocks_per_sm},
        {HD_CUDA_THREADS_PER_BLOCK, &gpu->threads_per_block},
        {HD_CUDA_GRID_X, &gpu->blocks_per_grid},
        {HD_CUDA_REGISTERS_PER_SM, &gpu->registers_per_sm},
        {HD_CUDA_REGISTERS_PER_BLOCK, &gpu->registers_per_block},
        {HD_CUDA_SHARED_BYTES_PER_SM, &gpu->shared_bytes_per_sm},
        {HD_CUDA_SHARED_BYTES_PER_BLOCK, &gpu->default_shared_bytes_per_block},
        {HD_CUDA_OPT_IN_SHARED_BYTES, &gpu->shared_bytes_per_block},
        {HD_CUDA_RESERVED_SHARED_BYTES, &gpu->reserved_shared_bytes},
    };
    for (size_t i = 0; i < HD_COUNT(reports); i++) {
        int value = 0;
        const hd_cuda_result result =
            driver->cuDeviceGetAttribute(&value, reports[i].attribute, device);
        if (result == HD_CUDA_INVALID_VALUE)
            continue; /* the driver is older than the attribute */
        HD_TRY(hd_cuda_check(driver, "cuDeviceGetAttribute", result));
        *reports[i].limit = value;
    }
    gpu->warps_per_sm = threads_per_sm / HEDDLE_WARP_THREADS;
    /* A chip without opt-in may report 0 for it. */
    gpu->shared_bytes_per_block =
        (int32_t)hd_max(gpu->shared_bytes_per_block, gpu->default_shared_bytes_per_block);
    return HEDDLE_OK;
}

heddle_status hd_cuda_find_device(const hd_cuda_driver *driver, int ordinal, int *device) {
    int count = 0;
    HD_CUDA_TRY(driver, cuDeviceGetCount, &count);
    if (!count)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "the CUDA driver has no device");
    HD_TRY(hd_check_range("device", ordinal, 0, count - 1));
    return HD_CUDA_CALL(driver, cuDeviceGet, device, ordinal);
}

heddle_status hd_cuda_describe(const hd_cuda_driver *driver, int ordinal, heddle_gpu *gpu) {
    int device = 0, major = 0, minor = 0;
    HD_TRY(hd_cuda_find_device(driver, ordinal, &device));
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, &major, HD_CUDA_MAJOR, device);
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, &minor, HD_CUDA_MINOR, device);

    heddle_gpu found = hd_nearest_capability(major, minor);
    found.major = major;
    found.minor = minor;
    HD_CUDA_TRY(driver, cuDeviceGetName, found.name, sizeof found.name - 1, device);
    HD_TRY(read_limits(driver, device, &found));
    hd_allow_chip_specific_code(&found);
    return hd_export_struct("gpu", gpu, &found);
}

heddle_status heddle_gpu_probe(int device, heddle_gpu *gpu) {
    const hd_cuda_driver *driver = NULL;
    HD_TRY(hd_cuda_load(&driver));
    return hd_cuda_describe(driver, device, gpu);
}
