#include "cuda/session.h"

#include "base/status.h"

enum {
    MAX_DEVICES = 256,

    /* From CUpointer_attribute, CUmemorytype and CUdevice_attribute. */
    MEMORY_TYPE = 2,
    DEVICE_ORDINAL = 9,
    DEVICE_MEMORY = 2,
    CAPABILITY_MAJOR = 75,
};

heddle_status hd_cuda_locate(const hd_cuda_driver *driver, const hd_buffer *buffers, size_t count,
                             int *device) {
    const char *first = NULL;
    for (const hd_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (!buffer->start || !buffer->bytes)
            continue;
        int type = 0, ordinal = 0;
        HD_CUDA_TRY(driver, cuPointerGetAttributes, 2, (const int[]){MEMORY_TYPE, DEVICE_ORDINAL},
                    (void *[]){&type, &ordinal}, buffer->start);
        if (type != DEVICE_MEMORY)
            return HD_FAIL(
                HEDDLE_INVALID,
                "%s (%p) is a host pointer, but the plan is for a GPU and needs its memory",
                buffer->name, buffer->start);
        if (first && ordinal != *device)
            return HD_FAIL(HEDDLE_INVALID, "%s is on CUDA device %d, but %s is on device %d",
                           buffer->name, ordinal, first, *device);
        first = first ? first : buffer->name;
        *device = ordinal;
    }
    return HEDDLE_OK;
}

static heddle_status load_driver(hd_cuda_session *session) {
    *session = (hd_cuda_session){0};
    HD_TRY(hd_cuda_load(&session->driver));
    return hd_cuda_check_runnable(session->driver);
}

/* A primary context is never released, as the last release would end the work that is under way. */
static heddle_status enter_context(hd_cuda_session *session) {
    static void *_Atomic primary_contexts[MAX_DEVICES];
    const hd_cuda_driver *driver = session->driver;
    void *context = NULL;
    int current = -1;
    HD_CUDA_TRY(driver, cuCtxGetCurrent, &context);
    if (context)
        HD_CUDA_TRY(driver, cuCtxGetDevice, &current);
    if (context && current == session->device)
        return HEDDLE_OK;
    HD_TRY(hd_check_range("device", session->device, 0, MAX_DEVICES - 1));
    context = primary_contexts[session->device];
    if (!context) {
        HD_CUDA_TRY(driver, cuDevicePrimaryCtxRetain, &context, session->device);
        primary_contexts[session->device] = context;
    }
    HD_CUDA_TRY(driver, cuCtxPushCurrent_v2, context);
    session->pushed_context = true;
    return HEDDLE_OK;
}

heddle_status hd_cuda_begin(int device, hd_cuda_session *session) {
    HD_TRY(load_driver(session));
    session->device = device;
    return enter_context(session);
}

static heddle_status take_workspace(const heddle_context *context, size_t bytes,
                                    hd_cuda_session *session) {
    if (context->workspace) {
        hd_workspace given;
        HD_TRY(hd_workspace_take(context, bytes, &given));
        session->workspace = given.memory;
    } else if (bytes) {
        HD_CUDA_TRY(session->driver, cuMemAllocAsync, &session->pooled, bytes, session->stream);
        session->workspace = session->pooled;
    }
    return HEDDLE_OK;
}

heddle_status hd_cuda_begin_run(const heddle_gpu *gpu, const hd_buffer *buffers, size_t count,
                                const heddle_context *context, size_t workspace_bytes,
                                hd_cuda_session *session) {
    HD_TRY(load_driver(session));
    HD_TRY(hd_cuda_locate(session->driver, buffers, count, &session->device));
    int major = 0;
    HD_CUDA_TRY(session->driver, cuDeviceGetAttribute, &major, CAPABILITY_MAJOR, session->device);
    if (gpu && major < gpu->major)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "the plan is for %s, but CUDA device %d has only compute capability %d.x",
                       gpu->name, session->device, major);
    session->stream = context->stream;
    HD_TRY(enter_context(session));
    return take_workspace(context, workspace_bytes, session);
}

heddle_status hd_cuda_end(hd_cuda_session *session, heddle_status status) {
    void *context = NULL;
    if (session->pooled)
        session->driver->cuMemFreeAsync(session->pooled, session->stream);
    if (session->pushed_context)
        session->driver->cuCtxPopCurrent_v2(&context);
    return status;
}
