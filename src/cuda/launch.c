/* Finding a kernel in the embedded images, asking whether a launch fits, and launching it. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "cuda/images.h"
#include "cuda/session.h"

#include <pthread.h>
#include <string.h>

enum {
    DEFAULT_SHARED_BYTES = 48 << 10,

    /* From CUfunction_attribute and CUlaunchAttributeID. */
    MAX_DYNAMIC_SHARED_BYTES = 8,
    ALLOW_LARGE_CLUSTERS = 14,
    COOPERATIVE = 2,
    CLUSTER_DIMENSION = 4,
    EARLY_START = 6,

    EARLY_START_VERSION = 12030, /* of the first driver that can capture one in a graph */

    SM_RESOURCE = 1, /* from CUdevResourceType */
};

static heddle_status load_module(const hd_cuda_driver *driver, const char *module, void **library) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    hd_cuda_image *image = hd_cuda_images;
    while (image->module && strcmp(image->module, module) != 0)
        image++;
    heddle_status status = HEDDLE_OK;
    if (!image->library) {
        pthread_mutex_lock(&loading);
        if (!image->library) {
            status = HD_CUDA_CALL(driver, cuLibraryLoadData, library, image->fat_binary, NULL, NULL,
                                  0, NULL, NULL, 0);
            image->library = status == HEDDLE_OK ? *library : NULL;
        }
        pthread_mutex_unlock(&loading);
    }
    *library = image->library;
    return status;
}

/* The limit goes to the device's own, whichever GPU the plan is for. So threads that share a kernel
 * cannot lower it under each other's launches. */
static heddle_status allow_shared_memory(const hd_cuda_session *session, const hd_launch *launch,
                                         void *function) {
    const int needed = launch->shared_bytes + launch->static_shared_bytes;
    int most = 0;
    if (needed <= DEFAULT_SHARED_BYTES)
        return HEDDLE_OK;
    HD_CUDA_TRY(session->driver, cuDeviceGetAttribute, &most, HD_CUDA_OPT_IN_SHARED_BYTES,
                session->device);
    if (needed > most)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "the plan is for a GPU with %d bytes of shared memory for a block, but CUDA "
                       "device %d has %d",
                       needed, session->ordinal, most);
    return HD_CUDA_CALL(session->driver, cuFuncSetAttribute, function, MAX_DYNAMIC_SHARED_BYTES,
                        most - launch->static_shared_bytes);
}

static heddle_status find_function(const hd_cuda_session *session, const hd_launch *launch,
                                   void **function) {
    const hd_cuda_driver *driver = session->driver;
    void *library = NULL, *kernel = NULL;
    HD_TRY(load_module(driver, launch->module, &library));
    HD_CUDA_TRY(driver, cuLibraryGetKernel, &kernel, library, launch->kernel);
    HD_CUDA_TRY(driver, cuKernelGetFunction, function, kernel);
    HD_TRY(allow_shared_memory(session, launch, *function));
    if (launch->cluster_blocks > HD_PORTABLE_CLUSTER_BLOCKS)
        HD_CUDA_TRY(driver, cuFuncSetAttribute, *function, ALLOW_LARGE_CLUSTERS, 1);
    return HEDDLE_OK;
}

static bool can_start_early(const hd_cuda_driver *driver) {
    int version = 0;
    return driver->cuDriverGetVersion(&version) == HD_CUDA_SUCCESS &&
           version >= EARLY_START_VERSION;
}

static hd_cuda_launch_config configure(const hd_cuda_session *session, const hd_launch *launch,
                                       hd_cuda_launch_attribute *attribute) {
    *attribute = (hd_cuda_launch_attribute){CLUSTER_DIMENSION,
                                            .values = {(unsigned)launch->cluster_blocks, 1, 1}};
    if (launch->cooperative)
        *attribute = (hd_cuda_launch_attribute){COOPERATIVE, .values = {1}};
    const bool plain = !launch->cooperative && launch->cluster_blocks <= 1;
    const bool early = plain && launch->starts_early && can_start_early(session->driver);
    if (early)
        *attribute = (hd_cuda_launch_attribute){EARLY_START, .values = {1}};
    return (hd_cuda_launch_config){.grid = {(unsigned)launch->blocks, 1, 1},
                                   .block = {(unsigned)launch->threads, 1, 1},
                                   .shared_bytes = (unsigned)launch->shared_bytes,
                                   .stream = session->stream,
                                   .attributes = attribute,
                                   .attribute_count = !plain || early};
}

heddle_status hd_cuda_launch(const hd_cuda_session *session, const hd_launch *launch,
                             void *parameters) {
    void *function = NULL;
    hd_cuda_launch_attribute attribute;
    const hd_cuda_launch_config config = configure(session, launch, &attribute);
    HD_TRY(find_function(session, launch, &function));
    return HD_CUDA_CALL(session->driver, cuLaunchKernelEx, &config, function, &parameters, NULL);
}

heddle_status hd_cuda_resident_clusters(const hd_cuda_session *session, const hd_launch *launch,
                                        int *clusters) {
    void *function = NULL;
    hd_cuda_launch_attribute attribute;
    const hd_cuda_launch_config config = configure(session, launch, &attribute);
    HD_TRY(find_function(session, launch, &function));
    return HD_CUDA_CALL(session->driver, cuOccupancyMaxActiveClusters, clusters, function, &config);
}

/* The device's count is that of its MIG instance, or of this process's share under MPS. A green
 * context has fewer still. */
static heddle_status count_sms(const hd_cuda_session *session, int *count) {
    const hd_cuda_driver *driver = session->driver;
    void *context = NULL;
    hd_cuda_sm_resource resource = {0};
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, count, HD_CUDA_SM_COUNT, session->device);
    HD_CUDA_TRY(driver, cuCtxGetCurrent, &context);
    if (driver->cuCtxGetDevResource &&
        driver->cuCtxGetDevResource(context, &resource, SM_RESOURCE) == HD_CUDA_SUCCESS)
        *count = (int)hd_min(*count, resource.sm_count);
    return HEDDLE_OK;
}

static heddle_status find_largest_cluster(const hd_cuda_session *session, const hd_launch *launch,
                                          int *blocks) {
    void *function = NULL;
    hd_cuda_launch_attribute attribute;
    hd_cuda_launch_config config = configure(session, launch, &attribute);
    config.attribute_count = 0;
    HD_TRY(find_function(session, launch, &function));
    return HD_CUDA_CALL(session->driver, cuOccupancyMaxPotentialClusterSize, blocks, function,
                        &config);
}

heddle_status hd_cuda_fit(const hd_cuda_session *session, const hd_launch *launch,
                          hd_device *device, bool *fits) {
    *fits = true;
    if (launch->cluster_blocks > 1) {
        int largest = 0;
        HD_TRY(find_largest_cluster(session, launch, &largest));
        *fits = launch->cluster_blocks <= largest;
        device->cluster_blocks = (int)hd_clamp(largest, 1, device->cluster_blocks);
    }
    if (*fits && !launch->cooperative)
        return HEDDLE_OK;
    int sms = 0;
    HD_TRY(count_sms(session, &sms));
    if (sms < device->gpu.sm_count) {
        device->gpu.sm_count = sms;
        *fits = *fits && launch->blocks <= hd_resident_blocks(&device->gpu, launch);
    }
    return HEDDLE_OK;
}
