#include "run/device_guard.h"

heddle_status hd_enter_device(const hd_device *device, const heddle_context *context,
                              const hd_buffer *buffers, size_t count, size_t workspace_bytes,
                              hd_device_guard *guard) {
    *guard = (hd_device_guard){.session = device->on_gpu ? &guard->begun : NULL};
    if (guard->session)
        HD_TRY(hd_cuda_begin_run(&device->gpu, buffers, count, context, workspace_bytes,
                                 guard->session));
    else
        HD_TRY(hd_workspace_take(context, workspace_bytes, &guard->taken));
    guard->workspace = guard->session ? guard->session->workspace : guard->taken.memory;
    return HEDDLE_OK;
}

heddle_status hd_leave_device(hd_device_guard *guard, heddle_status status) {
    hd_workspace_give_back(&guard->taken);
    return guard->session ? hd_cuda_end(guard->session, status) : status;
}

void hd_allow_in_place(hd_buffer *inputs, size_t input_count, const hd_buffer *outputs,
                       size_t output_count) {
    for (hd_buffer *input = inputs; input < inputs + input_count; input++)
        for (const hd_buffer *output = outputs; output < outputs + output_count; output++)
            if (input->start && input->start == output->start)
                input->bytes = 0;
}
