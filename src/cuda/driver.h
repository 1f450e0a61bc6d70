/* The CUDA driver, loaded at its first use, so that Heddle builds and runs without it. The types
 * and numbers here are those of cuda.h, which the driver keeps stable. */
#ifndef HD_CUDA_DRIVER_H
#define HD_CUDA_DRIVER_H

#include "heddle/gpu.h"

typedef int hd_cuda_result;

enum {
    HD_CUDA_SUCCESS = 0,
    HD_CUDA_INVALID_VALUE = 1,
    HD_CUDA_STUB_LIBRARY = 34,
    HD_CUDA_NO_DEVICE = 100,
};

typedef struct {
    hd_cuda_result (*cuInit)(unsigned flags);
    hd_cuda_result (*cuGetErrorString)(hd_cuda_result result, const char **text);
    hd_cuda_result (*cuDeviceGetCount)(int *count);
    hd_cuda_result (*cuDeviceGet)(int *device, int ordinal);
    hd_cuda_result (*cuDeviceGetName)(char *name, int bytes, int device);
    hd_cuda_result (*cuDeviceGetAttribute)(int *value, int attribute, int device);
} hd_cuda_driver;

/* Gives the initialised driver, or HEDDLE_UNSUPPORTED if there is none or it has no GPU. */
heddle_status hd_cuda_load(const hd_cuda_driver **driver);

/* Turns the result of the driver's `function` into a status and a message. */
heddle_status hd_cuda_check(const hd_cuda_driver *driver, const char *function,
                            hd_cuda_result result);

/* Calls one of the driver's functions, and returns from the calling function if that fails. */
#define HD_CUDA_TRY(driver, function, ...)                                                         \
    HD_TRY(hd_cuda_check(driver, #function, (driver)->function(__VA_ARGS__)))

/* heddle_gpu_probe() on a given driver. */
heddle_status hd_cuda_describe(const hd_cuda_driver *driver, int ordinal, heddle_gpu *gpu);

#endif
