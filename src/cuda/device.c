/* The description of a live device. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "cuda/driver.h"
#include "machine/gpu.h"

/* From CUdevice_attribute. */
enum {
    THREADS_PER_BLOCK = 1,
    GRID_X = 5,
    SHARED_BYTES_PER_BLOCK = 8,
    REGISTERS_PER_BLOCK = 12,
    SM_COUNT = 16,
    THREADS_PER_SM = 39,
    MAJOR = 75,
    MINOR = 76,
    SHARED_BYTES_PER_SM = 81,
    REGISTERS_PER_SM = 82,
    OPT_IN_SHARED_BYTES_PER_BLOCK = 97,
    BLOCKS_PER_SM = 106,
    RESERVED_SHARED_BYTES = 111,
};

static heddle_status read_limits(const hd_cuda_driver *driver, int device, heddle_gpu *gpu) {
    int32_t threads_per_sm = gpu->warps_per_sm * HEDDLE_WARP_THREADS;
    const struct {
        int attribute;
        int32_t *limit;
    } reports[] = {
        {SM_COUNT, &gpu->sm_count},
        {THREADS_PER_SM, &threads_per_sm},
        {BLOCKS_PER_SM, &gpu->blocks_per_sm},
        {THREADS_PER_BLOCK, &gpu->threads_per_block},
        {GRID_X, &gpu->blocks_per_grid},
        {REGISTERS_PER_SM, &gpu->registers_per_sm},
        {REGISTERS_PER_BLOCK, &gpu->registers_per_block},
        {SHARED_BYTES_PER_SM, &gpu->shared_bytes_per_sm},
        {SHARED_BYTES_PER_BLOCK, &gpu->default_shared_bytes_per_block},
        {OPT_IN_SHARED_BYTES_PER_BLOCK, &gpu->shared_bytes_per_block},
        {RESERVED_SHARED_BYTES, &gpu->reserved_shared_bytes},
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

heddle_status hd_cuda_describe(const hd_cuda_driver *driver, int ordinal, heddle_gpu *gpu) {
    int count = 0, device = 0, major = 0, minor = 0;
    HD_CUDA_TRY(driver, cuDeviceGetCount, &count);
    if (!count)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "the CUDA driver has no device");
    HD_TRY(hd_check_range("device", ordinal, 0, count - 1));
    HD_CUDA_TRY(driver, cuDeviceGet, &device, ordinal);
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, &major, MAJOR, device);
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, &minor, MINOR, device);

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
