/* Where a run takes place, on a CPU or a GPU: its workspace, and a GPU's session. */
#ifndef HD_RUN_DEVICE_GUARD_H
#define HD_RUN_DEVICE_GUARD_H

#include "cuda/session.h"

typedef struct {
    char *workspace;          /* on a cache line */
    hd_cuda_session *session; /* NULL on a CPU */

    hd_workspace taken;
    hd_cuda_session begun;
} hd_device_guard;

/* The buffers, which have been checked, tell which GPU it is. Leave the device even if this fails.
 */
heddle_status hd_enter_device(const hd_device *device, const heddle_context *context,
                              const hd_buffer *buffers, size_t count, size_t workspace_bytes,
                              hd_device_guard *guard);

/* Returns `status`, the outcome of the run. */
heddle_status hd_leave_device(hd_device_guard *guard, heddle_status status);

/* Before the buffers are checked. An input that is exactly an output is no overlap: that output
 * stands for it from here on. */
void hd_allow_in_place(hd_buffer *inputs, size_t input_count, const hd_buffer *outputs,
                       size_t output_count);

#endif
