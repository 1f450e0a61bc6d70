/* Work on one device: finding which it is, entering its context, and launching there. */
#ifndef HD_CUDA_SESSION_H
#define HD_CUDA_SESSION_H

#include "base/memory.h"
#include "cuda/driver.h"
#include "plan/device.h"

typedef struct {
    const hd_cuda_driver *driver;
    int ordinal, device; /* its number, and the driver's handle */
    void *stream;
    char *workspace; /* on a cache line */

    size_t workspace_bytes;
    bool pushed_context;
    void *pooled; /* the workspace, if it came from the stream's pool */
} hd_cuda_session;

/* The number of the device whose memory holds all the buffers. At least one must have bytes. */
heddle_status hd_cuda_locate(const hd_cuda_driver *driver, const hd_buffer *buffers, size_t count,
                             int *ordinal);

/* Both begin a session, which hd_cuda_end() must end even if they fail. The second is for a run of
 * a plan that was made for `gpu`, and finds the device from the buffers. */
heddle_status hd_cuda_begin(int ordinal, void *stream, hd_cuda_session *session);
heddle_status hd_cuda_begin_run(const heddle_gpu *gpu, const hd_buffer *buffers, size_t count,
                                const heddle_context *context, size_t workspace_bytes,
                                hd_cuda_session *session);

/* Makes the workspace at least so large, from the stream's pool. What it held is lost. */
heddle_status hd_cuda_grow_workspace(hd_cuda_session *session, size_t bytes);

/* Returns `status`, the outcome of the session's work, unless that is good and the ending fails. */
heddle_status hd_cuda_end(hd_cuda_session *session, heddle_status status);

/* Null pointers do too. */
static inline bool hd_start_on_vectors(const void *const *pointers, size_t count) {
    uintptr_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uintptr_t)pointers[i];
    return bits % HD_VECTOR_BYTES == 0;
}

/* Launches a kernel that takes one struct. */
heddle_status hd_cuda_launch(const hd_cuda_session *session, const hd_launch *launch,
                             void *parameters);

/* Asks the driver whether the session's context can take a launch that was planned for `device`.
 * If it cannot, `device` is left with the fewer SMs or the smaller clusters that the context has.
 */
heddle_status hd_cuda_fit(const hd_cuda_session *session, const hd_launch *launch,
                          hd_device *device, bool *fits);

/* How many of a launch's clusters the device holds at once. Only the driver knows, as it depends on
 * which SMs each chip has lost from which group. */
heddle_status hd_cuda_resident_clusters(const hd_cuda_session *session, const hd_launch *launch,
                                        int *clusters);

#endif
