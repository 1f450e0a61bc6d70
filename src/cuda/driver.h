/* The CUDA driver, loaded at its first use, so that Heddle builds and runs without it. The types
 * and numbers here are those of cuda.h, which the driver keeps stable. So are the names, of which
 * none is a per-thread variant: a null stream is the legacy default stream. */
#ifndef HD_CUDA_DRIVER_H
#define HD_CUDA_DRIVER_H

#include "heddle/gpu.h"

typedef int hd_cuda_result;

/* From CUresult. */
enum {
    HD_CUDA_SUCCESS = 0,
    HD_CUDA_INVALID_VALUE = 1,
};

/* From CUdevice_attribute. */
enum {
    HD_CUDA_THREADS_PER_BLOCK = 1,
    HD_CUDA_GRID_X = 5,
    HD_CUDA_SHARED_BYTES_PER_BLOCK = 8,
    HD_CUDA_REGISTERS_PER_BLOCK = 12,
    HD_CUDA_SM_COUNT = 16,
    HD_CUDA_L2_BYTES = 38,
    HD_CUDA_THREADS_PER_SM = 39,
    HD_CUDA_MAJOR = 75,
    HD_CUDA_MINOR = 76,
    HD_CUDA_SHARED_BYTES_PER_SM = 81,
    HD_CUDA_REGISTERS_PER_SM = 82,
    HD_CUDA_OPT_IN_SHARED_BYTES = 97,
    HD_CUDA_BLOCKS_PER_SM = 106,
    HD_CUDA_RESERVED_SHARED_BYTES = 111,
};

/* CUlaunchAttribute, with the values that Heddle sets: a cluster's size, or a flag. */
typedef struct {
    int id;
    _Alignas(8) unsigned values[3];
    char other_values[52];
} hd_cuda_launch_attribute;

/* CUlaunchConfig. */
typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    hd_cuda_launch_attribute *attributes;
    unsigned attribute_count;
} hd_cuda_launch_config;

/* CUdevResource, of the type CU_DEV_RESOURCE_TYPE_SM. */
typedef struct {
    char internal[96];
    unsigned sm_count;
    char other_values[44];
} hd_cuda_sm_resource;

typedef struct {
    hd_cuda_result (*cuInit)(unsigned flags);
    hd_cuda_result (*cuGetErrorString)(hd_cuda_result result, const char **text);
    hd_cuda_result (*cuDeviceGetCount)(int *count);
    hd_cuda_result (*cuDeviceGet)(int *device, int ordinal);
    hd_cuda_result (*cuDeviceGetName)(char *name, int bytes, int device);
    hd_cuda_result (*cuDeviceGetAttribute)(int *value, int attribute, int device);
    hd_cuda_result (*cuDriverGetVersion)(int *version);

    /* The rest is there from CUDA 12.0, and hd_cuda_check_runnable() asks for no less. */
    hd_cuda_result (*cuPointerGetAttributes)(unsigned count, const int *attributes, void **values,
                                             const void *pointer);
    hd_cuda_result (*cuCtxGetCurrent)(void **context);
    hd_cuda_result (*cuCtxGetApiVersion)(void *context, unsigned *version);
    hd_cuda_result (*cuCtxGetDevice)(int *device);
    hd_cuda_result (*cuStreamGetCtx)(void *stream, void **context);
    hd_cuda_result (*cuDevicePrimaryCtxGetState)(int device, unsigned *flags, int *active);
    hd_cuda_result (*cuDevicePrimaryCtxRetain)(void **context, int device);
    hd_cuda_result (*cuCtxPushCurrent_v2)(void *context);
    hd_cuda_result (*cuCtxPopCurrent_v2)(void **context);

    hd_cuda_result (*cuLibraryLoadData)(void **library, const void *image, void *jit_options,
                                        void **jit_values, unsigned jit_count, void *options,
                                        void **values, unsigned count);
    hd_cuda_result (*cuLibraryGetKernel)(void **kernel, void *library, const char *name);
    hd_cuda_result (*cuKernelGetFunction)(void **function, void *kernel);
    hd_cuda_result (*cuFuncSetAttribute)(void *function, int attribute, int value);
    hd_cuda_result (*cuOccupancyMaxActiveClusters)(int *clusters, void *function,
                                                   const hd_cuda_launch_config *config);
    hd_cuda_result (*cuOccupancyMaxPotentialClusterSize)(int *blocks, void *function,
                                                         const hd_cuda_launch_config *config);
    hd_cuda_result (*cuLaunchKernelEx)(const hd_cuda_launch_config *config, void *function,
                                       void **parameters, void **extra);

    hd_cuda_result (*cuMemAlloc_v2)(void **memory, size_t bytes);
    hd_cuda_result (*cuMemFree_v2)(void *memory);
    hd_cuda_result (*cuMemAllocAsync)(void **memory, size_t bytes, void *stream);
    hd_cuda_result (*cuMemFreeAsync)(void *memory, void *stream);
    hd_cuda_result (*cuMemcpy)(void *to, const void *from, size_t bytes);
    hd_cuda_result (*cuMemcpyAsync)(void *to, const void *from, size_t bytes, void *stream);
    hd_cuda_result (*cuMemsetD8Async)(void *memory, unsigned char byte, size_t bytes, void *stream);

    hd_cuda_result (*cuStreamSynchronize)(void *stream);
    hd_cuda_result (*cuEventCreate)(void **event, unsigned flags);
    hd_cuda_result (*cuEventRecord)(void *event, void *stream);
    hd_cuda_result (*cuEventElapsedTime)(float *milliseconds, void *start, void *end);
    hd_cuda_result (*cuEventDestroy_v2)(void *event);

    /* NULL before CUDA 12.4, which brought green contexts. */
    hd_cuda_result (*cuCtxGetDevResource)(void *context, hd_cuda_sm_resource *resource, int type);
} hd_cuda_driver;

/* Gives the initialised driver, or HEDDLE_UNSUPPORTED if there is none or it has no GPU. */
heddle_status hd_cuda_load(const hd_cuda_driver **driver);

/* Turns the result of the driver's `function` into a status and a message. */
heddle_status hd_cuda_check(const hd_cuda_driver *driver, const char *function,
                            hd_cuda_result result);

/* Both call one of the driver's functions. The first has its status as the value, and the second
 * returns from the calling function if it fails. */
#define HD_CUDA_CALL(driver, function, ...)                                                        \
    hd_cuda_check(driver, #function, (driver)->function(__VA_ARGS__))
#define HD_CUDA_TRY(...) HD_TRY(HD_CUDA_CALL(__VA_ARGS__))

/* Fails unless this build has kernels, and the driver is new enough for them. */
heddle_status hd_cuda_check_runnable(const hd_cuda_driver *driver);

/* The handle of the device with a number, which is checked. */
heddle_status hd_cuda_find_device(const hd_cuda_driver *driver, int ordinal, int *device);

/* heddle_gpu_probe() on a given driver. */
heddle_status hd_cuda_describe(const hd_cuda_driver *driver, int ordinal, heddle_gpu *gpu);

#endif
