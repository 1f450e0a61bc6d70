/* Where a run takes place, on a CPU or a GPU: its workspace, and a GPU's session. */
#ifndef HD_TUNE_SITE_H
#define HD_TUNE_SITE_H

#include "cuda/session.h"

typedef struct {
    char *workspace;          /* on a cache line */
    hd_cuda_session *session; /* NULL on a CPU */

    hd_workspace taken;
    hd_cuda_session begun;
} hd_site;

/* The buffers, which have been checked, tell which GPU it is. Leave the site even if this fails. */
heddle_status hd_enter_site(const hd_device *device, const heddle_context *context,
                            const hd_buffer *buffers, size_t count, size_t workspace_bytes,
                            hd_site *site);

/* Returns `status`, the outcome of the run. */
heddle_status hd_leave_site(hd_site *site, heddle_status status);

/* Before the buffers are checked. An input that is exactly an output is no overlap: that output
 * stands for it from here on. */
void hd_allow_in_place(hd_buffer *inputs, size_t input_count, const hd_buffer *outputs,
                       size_t output_count);

#endif
