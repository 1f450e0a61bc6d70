#include "cuda/driver.h"

#include "base/status.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static struct {
    hd_cuda_driver driver;
    heddle_status status;
    char message[HD_MESSAGE_BYTES];
} loaded;

heddle_status hd_cuda_check(const hd_cuda_driver *driver, const char *function,
                            hd_cuda_result result) {
    if (result == HD_CUDA_SUCCESS)
        return HEDDLE_OK;
    const char *text = NULL;
    driver->cuGetErrorString(result, &text);
    const bool absent = result == HD_CUDA_NO_DEVICE || result == HD_CUDA_STUB_LIBRARY;
    return HD_FAIL(absent ? HEDDLE_UNSUPPORTED : HEDDLE_SYSTEM_ERROR,
                   "the CUDA driver's %s failed with error %d: %s", function, result,
                   text ? text : "no description");
}

/* The library is never closed: the driver's own threads outlive any call. */
static heddle_status open_driver(hd_cuda_driver *driver) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
#define BIND(function) (driver->function = dlsym(library, #function))
    if (!library || !BIND(cuInit) || !BIND(cuGetErrorString) || !BIND(cuDeviceGetCount) ||
        !BIND(cuDeviceGet) || !BIND(cuDeviceGetName) || !BIND(cuDeviceGetAttribute))
        return HD_FAIL(HEDDLE_UNSUPPORTED, "there is no usable CUDA driver: %s", dlerror());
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
