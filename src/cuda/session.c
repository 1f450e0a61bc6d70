#include "cuda/session.h"

#include "base/status.h"

enum {
    MAX_DEVICES = 256,

    /* From CUpointer_attribute and CUmemorytype. */
    MEMORY_TYPE = 2,
    DEVICE_ORDINAL = 9,
    DEVICE_MEMORY = 2,

    LAST_DEFAULT_STREAM = 2, /* NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD */
};

heddle_status hd_cuda_locate(const hd_cuda_driver *driver, const hd_buffer *buffers, size_t count,
                             int *ordinal) {
    const char *first = NULL;
    for (const hd_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (!buffer->start || !buffer->bytes)
            continue;
        int type = 0, own = 0;
        HD_CUDA_TRY(driver, cuPointerGetAttributes, 2, (const int[]){MEMORY_TYPE, DEVICE_ORDINAL},
                    (void *[]){&type, &own}, buffer->start);
        if (type != DEVICE_MEMORY)
            return HD_FAIL(
                HEDDLE_INVALID,
                "%s (%p) is a host pointer, but the plan is for a GPU and needs its memory",
                buffer->name, buffer->start);
        if (first && own != *ordinal)
            return HD_FAIL(HEDDLE_INVALID, "%s is on CUDA device %d, but %s is on device %d",
                           buffer->name, own, first, *ordinal);
        first = first ? first : buffer->name;
        *ordinal = own;
    }
    return HEDDLE_OK;
}

static heddle_status load_driver(hd_cuda_session *session) {
    *session = (hd_cuda_session){0};
    HD_TRY(hd_cuda_load(&session->driver));
    return hd_cuda_check_runnable(session->driver);
}

static heddle_status push_context(hd_cuda_session *session, void *context) {
    HD_CUDA_TRY(session->driver, cuCtxPushCurrent_v2, context);
    session->pushed_context = true;
    return HEDDLE_OK;
}

/* It is never released, as the last release would end the work that is under way. After a reset,
 * retaining it again brings it back. */
static heddle_status enter_primary_context(hd_cuda_session *session) {
    static void *_Atomic retained[MAX_DEVICES];
    HD_TRY(hd_check_range("device", session->ordinal, 0, MAX_DEVICES - 1));
    void *context = retained[session->ordinal];
    unsigned flags = 0;
    int active = 0;
    HD_CUDA_TRY(session->driver, cuDevicePrimaryCtxGetState, session->device, &flags, &active);
    if (!context || !active) {
        HD_CUDA_TRY(session->driver, cuDevicePrimaryCtxRetain, &context, session->device);
        retained[session->ordinal] = context;
    }
    return push_context(session, context);
}

/* A stream takes only kernels of the context that it was made in. */
static heddle_status enter_context_of_stream(hd_cuda_session *session, const void *current) {
    void *context = NULL;
    int device = 0;
    HD_CUDA_TRY(session->driver, cuStreamGetCtx, session->stream, &context);
    if (context != current)
        HD_TRY(push_context(session, context));
    HD_CUDA_TRY(session->driver, cuCtxGetDevice, &device);
    if (device != session->device)
        return HD_FAIL(HEDDLE_INVALID, "stream (%p) is not one of CUDA device %d", session->stream,
                       session->ordinal);
    return HEDDLE_OK;
}

/* A context that has been reset may still be current. Asking for its version tells. */
static heddle_status enter_context(hd_cuda_session *session, void *stream) {
    const hd_cuda_driver *driver = session->driver;
    void *current = NULL;
    int device = 0;
    session->stream = stream;
    HD_TRY(hd_cuda_find_device(driver, session->ordinal, &session->device));
    HD_CUDA_TRY(driver, cuCtxGetCurrent, &current);
    if ((uintptr_t)stream > LAST_DEFAULT_STREAM)
        return enter_context_of_stream(session, current);
    if (current && driver->cuCtxGetApiVersion(current, &(unsigned){0}) == HD_CUDA_SUCCESS &&
        driver->cuCtxGetDevice(&device) == HD_CUDA_SUCCESS && device == session->device)
        return HEDDLE_OK;
    return enter_primary_context(session);
}

heddle_status hd_cuda_begin(int ordinal, void *stream, hd_cuda_session *session) {
    HD_TRY(load_driver(session));
    session->ordinal = ordinal;
    return enter_context(session, stream);
}

heddle_status hd_cuda_grow_workspace(hd_cuda_session *session, size_t bytes) {
    if (bytes <= session->workspace_bytes)
        return HEDDLE_OK;
    void *outgrown = session->pooled;
    session->pooled = NULL;
    if (outgrown)
        HD_CUDA_TRY(session->driver, cuMemFreeAsync, outgrown, session->stream);
    HD_CUDA_TRY(session->driver, cuMemAllocAsync, &session->pooled, bytes, session->stream);
    session->workspace = session->pooled;
    session->workspace_bytes = bytes;
    return HEDDLE_OK;
}

static heddle_status take_workspace(const heddle_context *context, size_t bytes,
                                    hd_cuda_session *session) {
    if (!context->workspace)
        return hd_cuda_grow_workspace(session, bytes);
    hd_workspace given;
    HD_TRY(hd_workspace_take(context, bytes, &given));
    session->workspace = given.memory;
    session->workspace_bytes = bytes;
    return HEDDLE_OK;
}

heddle_status hd_cuda_begin_run(const heddle_gpu *gpu, const hd_buffer *buffers, size_t count,
                                const heddle_context *context, size_t workspace_bytes,
                                hd_cuda_session *session) {
    HD_TRY(load_driver(session));
    HD_TRY(hd_cuda_locate(session->driver, buffers, count, &session->ordinal));
    HD_TRY(enter_context(session, context->stream));
    int major = 0;
    HD_CUDA_TRY(session->driver, cuDeviceGetAttribute, &major, HD_CUDA_MAJOR, session->device);
    if (gpu && major < gpu->major)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "the plan is for %s, but CUDA device %d has only compute capability %d.x",
                       gpu->name, session->ordinal, major);
    return take_workspace(context, workspace_bytes, session);
}

heddle_status hd_cuda_end(hd_cuda_session *session, heddle_status status) {
    const hd_cuda_driver *driver = session->driver;
    const hd_cuda_result freed = session->pooled
                                     ? driver->cuMemFreeAsync(session->pooled, session->stream)
                                     : HD_CUDA_SUCCESS;
    if (session->pushed_context)
        driver->cuCtxPopCurrent_v2(&(void *){NULL});
    return status == HEDDLE_OK ? hd_cuda_check(driver, "cuMemFreeAsync", freed) : status;
}
