/* Memory, waiting and timing, for programs that do not link CUDA. */
#include "cuda/tools.h"

#include "base/status.h"
#include "cuda/session.h"
#include "heddle/cuda.h"

enum {
    /* Reading this many times the cache's size also keeps the GPU busy while the host launches the
     * work, so that no gap between launches is timed. */
    EVICTION_FACTOR = 8,
};

heddle_status heddle_cuda_check_device(int device) {
    const hd_cuda_driver *driver = NULL;
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    HD_TRY(hd_cuda_load(&driver));
    HD_TRY(hd_cuda_check_runnable(driver));
    HD_TRY(hd_cuda_describe(driver, device, &gpu));
    return hd_check_capability(&gpu);
}

heddle_status heddle_cuda_allocate(int device, size_t bytes, void **memory) {
    HD_REQUIRE(memory);
    *memory = NULL;
    hd_cuda_session session;
    heddle_status status = hd_cuda_begin(device, NULL, &session);
    if (status == HEDDLE_OK && bytes)
        status = HD_CUDA_CALL(session.driver, cuMemAlloc_v2, memory, bytes);
    return hd_cuda_end(&session, status);
}

heddle_status heddle_cuda_free(int device, void *memory) {
    hd_cuda_session session;
    heddle_status status = hd_cuda_begin(device, NULL, &session);
    if (status == HEDDLE_OK && memory)
        status = HD_CUDA_CALL(session.driver, cuMemFree_v2, memory);
    return hd_cuda_end(&session, status);
}

heddle_status heddle_cuda_copy(int device, void *to, const void *from, size_t bytes) {
    const hd_buffer buffers[] = {{"from", from, bytes, 1, false, false},
                                 {"to", to, bytes, 1, false, true}};
    HD_TRY(hd_check_buffers(buffers, HD_COUNT(buffers)));
    hd_cuda_session session;
    heddle_status status = hd_cuda_begin(device, NULL, &session);
    if (status == HEDDLE_OK && bytes)
        status = HD_CUDA_CALL(session.driver, cuMemcpy, to, from, bytes);
    return hd_cuda_end(&session, status);
}

heddle_status heddle_cuda_synchronize(int device, void *stream) {
    hd_cuda_session session;
    heddle_status status = hd_cuda_begin(device, stream, &session);
    if (status == HEDDLE_OK)
        status = HD_CUDA_CALL(session.driver, cuStreamSynchronize, stream);
    return hd_cuda_end(&session, status);
}

static heddle_status launch_tool(const hd_cuda_session *session, hd_launch launch, void *to,
                                 const void *from, size_t bytes) {
    hd_tool_parameters parameters = {to, from, (int64_t)bytes / HD_VECTOR_BYTES};
    launch.module = "cuda/tools.cu";
    launch.threads = HD_TOOL_THREADS;
    launch.blocks = hd_divide_up(parameters.vectors, HD_TOOL_THREADS);
    return hd_cuda_launch(session, &launch, &parameters);
}

heddle_status heddle_cuda_copy_kernel(void *to, const void *from, size_t bytes, void *stream) {
    const hd_buffer buffers[] = {{"from", from, bytes, HD_VECTOR_BYTES, false, false},
                                 {"to", to, bytes, HD_VECTOR_BYTES, false, true}};
    HD_TRY(hd_check_buffers(buffers, HD_COUNT(buffers)));
    if (!bytes || bytes % HD_VECTOR_BYTES)
        return HD_FAIL(HEDDLE_INVALID, "bytes is %zu, but must be a positive multiple of 16",
                       bytes);
    const heddle_context context = {.stream = stream};
    hd_cuda_session session;
    heddle_status status =
        hd_cuda_begin_run(NULL, buffers, HD_COUNT(buffers), &context, 0, &session);
    if (status == HEDDLE_OK)
        status = launch_tool(&session, (hd_launch){.kernel = "copy"}, to, from, bytes);
    return hd_cuda_end(&session, status);
}

typedef struct {
    void *ballast, *start, *end;
} stopwatch;

static heddle_status time_cold(const hd_cuda_session *session, stopwatch *watch,
                               heddle_cuda_work *work, void *argument, double *seconds) {
    const hd_cuda_driver *driver = session->driver;
    int cache_bytes = 0;
    HD_CUDA_TRY(driver, cuDeviceGetAttribute, &cache_bytes, HD_CUDA_L2_BYTES, session->device);
    const size_t bytes = (size_t)cache_bytes * EVICTION_FACTOR;
    HD_CUDA_TRY(driver, cuMemAlloc_v2, &watch->ballast, bytes);
    HD_CUDA_TRY(driver, cuEventCreate, &watch->start, 0);
    HD_CUDA_TRY(driver, cuEventCreate, &watch->end, 0);

    HD_TRY(launch_tool(session, (hd_launch){.kernel = "evict"}, NULL, watch->ballast, bytes));
    HD_CUDA_TRY(driver, cuEventRecord, watch->start, NULL);
    HD_TRY(work(argument));
    HD_CUDA_TRY(driver, cuEventRecord, watch->end, NULL);
    HD_CUDA_TRY(driver, cuStreamSynchronize, NULL);
    float milliseconds = 0;
    HD_CUDA_TRY(driver, cuEventElapsedTime, &milliseconds, watch->start, watch->end);
    *seconds = milliseconds * 1e-3;
    return HEDDLE_OK;
}

heddle_status heddle_cuda_time(int device, heddle_cuda_work *work, void *argument,
                               double *seconds) {
    HD_REQUIRE(work);
    HD_REQUIRE(seconds);
    stopwatch watch = {0};
    hd_cuda_session session;
    heddle_status status = hd_cuda_begin(device, NULL, &session);
    if (status == HEDDLE_OK)
        status = time_cold(&session, &watch, work, argument, seconds);
    if (watch.end)
        session.driver->cuEventDestroy_v2(watch.end);
    if (watch.start)
        session.driver->cuEventDestroy_v2(watch.start);
    if (watch.ballast)
        session.driver->cuMemFree_v2(watch.ballast);
    return hd_cuda_end(&session, status);
}
