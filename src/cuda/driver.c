#include "cuda/driver.h"

#include "base/status.h"
#include "cuda/images.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static struct {
    hd_cuda_driver driver;
    heddle_status status;
    char message[HD_MESSAGE_BYTES];
} loaded;

/* The library is never closed: the driver's own threads outlive any call. */
static heddle_status open_driver(hd_cuda_driver *driver) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
#define BIND(function) (driver->function = dlsym(library, #function))
    if (!library || !BIND(cuInit) || !BIND(cuGetErrorString) || !BIND(cuDeviceGetCount) ||
        !BIND(cuDeviceGet) || !BIND(cuDeviceGetName) || !BIND(cuDeviceGetAttribute) ||
        !BIND(cuDriverGetVersion))
        return HD_FAIL(HEDDLE_UNSUPPORTED, "there is no usable CUDA driver: %s", dlerror());
    BIND(cuPointerGetAttributes);
    BIND(cuCtxGetCurrent);
    BIND(cuCtxGetApiVersion);
    BIND(cuCtxGetDevice);
    BIND(cuStreamGetCtx);
    BIND(cuDevicePrimaryCtxGetState);
    BIND(cuDevicePrimaryCtxRetain);
    BIND(cuCtxPushCurrent_v2);
    BIND(cuCtxPopCurrent_v2);
    BIND(cuLibraryLoadData);
    BIND(cuLibraryGetKernel);
    BIND(cuKernelGetFunction);
    BIND(cuFuncSetAttribute);
    BIND(cuOccupancyMaxActiveClusters);
    BIND(cuOccupancyMaxPotentialClusterSize);
    BIND(cuLaunchKernelEx);
    BIND(cuMemAlloc_v2);
    BIND(cuMemFree_v2);
    BIND(cuMemAllocAsync);
    BIND(cuMemFreeAsync);
    BIND(cuMemcpy);
    BIND(cuMemcpyAsync);
    BIND(cuMemsetD8Async);
    BIND(cuStreamSynchronize);
    BIND(cuEventCreate);
    BIND(cuEventRecord);
    BIND(cuEventElapsedTime);
    BIND(cuEventDestroy_v2);
    BIND(cuCtxGetDevResource);
#undef BIND
    HD_CUDA_TRY(driver, cuInit, 0);
    return HEDDLE_OK;
}

static void load(void) {
    loaded.status = open_driver(&loaded.driver);
    snprintf(loaded.message, sizeof loaded.message, "%s", heddle_error_message());
}

heddle_status hd_cuda_load(const hd_cuda_driver **driver) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *driver = &loaded.driver;
    return loaded.status == HEDDLE_OK ? HEDDLE_OK : HD_FAIL(loaded.status, "%s", loaded.message);
}

heddle_status hd_cuda_check_runnable(const hd_cuda_driver *driver) {
    if (!hd_cuda_toolkit_major)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "this build of Heddle has no CUDA kernels: build it with nvcc on the PATH");
    int version = 0;
    HD_CUDA_TRY(driver, cuDriverGetVersion, &version);
    if (version / 1000 < hd_cuda_toolkit_major)
        return HD_FAIL(
            HEDDLE_UNSUPPORTED,
            "the driver is for CUDA %d.%d, but Heddle's kernels were built with CUDA %d: "
            "update the driver, or build Heddle with an older toolkit (12.4 at least)",
            version / 1000, version % 1000 / 10, hd_cuda_toolkit_major);
    return HEDDLE_OK;
}
