/* Plans for less of a GPU than a caller's plan counts on: a green context, a MIG instance, a share
 * under MPS, or a chip with smaller clusters. Only a run can tell, as it has the context. */
#ifndef HD_RUN_SUBSTITUTE_H
#define HD_RUN_SUBSTITUTE_H

#include "cuda/session.h"
#include "plan/plan.h"

/* Gives NULL if the session's context can take `launch`, which was planned for `device`. Otherwise
 * it gives the problem's plan for what the context has, and the session has that plan's workspace.
 * Release it with hd_plan_release(). */
heddle_status hd_find_substitute(const hd_operation *operation, const void *problem,
                                 const hd_device *device, const hd_launch *launch,
                                 hd_cuda_session *session, hd_plan **substitute);

/* Defines run_substitute(), which runs an operation's job by a substitute and releases that. */
#define HD_DEFINE_RUN_SUBSTITUTE(job_type, method_of)                                              \
    static heddle_status run_substitute(job_type job, hd_plan *substitute) {                       \
        job.device = hd_device_of(substitute);                                                     \
        job.plan = (const void *)hd_chosen(substitute);                                            \
        job.workspace = job.session->workspace;                                                    \
        const heddle_status status = method_of(job.plan->solver)->run(&job);                       \
        hd_plan_release(substitute);                                                               \
        return status;                                                                             \
    }

#endif
