#include "tune/site.h"

heddle_status hd_enter_site(const hd_device *device, const heddle_context *context,
                            const hd_buffer *buffers, size_t count, size_t workspace_bytes,
                            hd_site *site) {
    *site = (hd_site){.session = device->on_gpu ? &site->begun : NULL};
    if (site->session)
        HD_TRY(hd_cuda_begin_run(&device->gpu, buffers, count, context, workspace_bytes,
                                 site->session));
    else
        HD_TRY(hd_workspace_take(context, workspace_bytes, &site->taken));
    site->workspace = site->session ? site->session->workspace : site->taken.memory;
    return HEDDLE_OK;
}

heddle_status hd_leave_site(hd_site *site, heddle_status status) {
    hd_workspace_give_back(&site->taken);
    return site->session ? hd_cuda_end(site->session, status) : status;
}

void hd_allow_in_place(hd_buffer *inputs, size_t input_count, const hd_buffer *outputs,
                       size_t output_count) {
    for (hd_buffer *input = inputs; input < inputs + input_count; input++)
        for (const hd_buffer *output = outputs; output < outputs + output_count; output++)
            if (input->start && input->start == output->start)
                input->bytes = 0;
}
