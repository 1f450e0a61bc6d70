#include "run/substitute.h"

#include "base/status.h"

#include <string.h>

heddle_status hd_find_substitute(const hd_operation *operation, const void *problem,
                                 const hd_device *device, const hd_launch *launch,
                                 hd_cuda_session *session, hd_plan **substitute) {
    const size_t device_at = operation->layout.device_at - operation->layout.request_at;
    hd_any_request request; /* a cache's key, so its padding is copied too */
    memcpy(request.bytes, problem, device_at);
    hd_device *smaller = memcpy(request.bytes + device_at, device, sizeof *device);
    bool fits = false;
    *substitute = NULL;
    HD_TRY(hd_cuda_fit(session, launch, smaller, &fits));
    if (fits)
        return HEDDLE_OK;

    smaller->is_part = true;
    hd_plan *plan = NULL;
    HD_TRY(hd_plan_model(operation, &request, (void *)&plan));
    const heddle_status status = hd_cuda_grow_workspace(session, hd_plan_workspace_bytes(plan));
    if (status == HEDDLE_OK)
        *substitute = plan;
    else
        hd_plan_release(plan);
    return status;
}
