#include "cli/calls/call.h"

#include <string.h>

const call_kind *call_kind_named(const char *name, size_t length) {
    static const call_kind *const kinds[] = {&conv_calls, &batch_norm_calls, &rows_calls,
                                             &bitpack_calls, NULL};
    for (const call_kind *const *kind = kinds; *kind; kind++)
        if (strlen((*kind)->name) == length && strncmp((*kind)->name, name, length) == 0)
            return *kind;
    return NULL;
}

call call_of_kind(const call_kind *kind) {
    call c = {kind, .device = DEVICE_CPU, .max_workspace = -1};
    memcpy(&c.problem, kind->blank_problem, *(const size_t *)kind->blank_problem);
    return c;
}

bool call_plan_create(const call *c, const heddle_tuning *tuning, call_plan *planned) {
    *planned = (call_plan){0};
    if (c->device != DEVICE_CPU && heddle_cuda_check_device(c->device) != HEDDLE_OK)
        return false;
    heddle_gpu gpu;
    heddle_plan_options options =
        options_for(c->device, (heddle_plan_options)HEDDLE_PLAN_OPTIONS_INIT, &gpu);
    options.algorithm = c->algorithm;
    options.threads = c->threads;
    options.cold_weights = c->cold_weights;
    options.reproducible = c->reproducible;
    options.tuning = tuning;
    if (c->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)c->max_workspace;
    const heddle_status status = c->kind->plan(c, &options, planned);
    if (status == HEDDLE_SYSTEM_ERROR)
        require(status);
    return status == HEDDLE_OK;
}

void call_plan_free(const call *c, call_plan *planned) {
    c->kind->free_plan(planned->plan);
    heddle_explanation_free(planned->explanation);
}
