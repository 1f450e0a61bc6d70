#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

heddle_status hd_plan_allocate(const hd_operation *operation, const void *request, hd_plan **plan) {
    const hd_plan_layout *layout = &operation->layout;
    *plan = calloc(1, layout->bytes);
    if (!*plan)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan");
    atomic_init(&(*plan)->holders, 1);
    (*plan)->operation = operation;
    memcpy((char *)*plan + layout->request_at, request, layout->request_bytes);
    return HEDDLE_OK;
}

void hd_plan_take(hd_plan *plan, const hd_candidate *candidate) {
    hd_candidate *chosen = (hd_candidate *)hd_chosen(plan);
    hd_hold_children(candidate->children);
    hd_release_children(chosen->children);
    memmove(chosen, candidate, plan->operation->layout.candidate_bytes);
    if (!chosen->solver->exact)
        hd_add_up(chosen, plan->exact_twin);
}

/* ---- Sharing ---- */

hd_plan *hd_plan_hold(const hd_plan *plan) {
    hd_plan *held = (hd_plan *)plan;
    atomic_fetch_add(&held->holders, 1);
    return held;
}

static void release_children(hd_plan *plan) {
    hd_release_children(hd_chosen(plan)->children);
    hd_release_children(plan->exact_twin);
}

void hd_plan_release(hd_plan *plan) {
    if (!plan || atomic_fetch_sub(&plan->holders, 1) > 1)
        return;
    if (plan->operation->release)
        plan->operation->release(plan);
    release_children(plan);
    free(plan);
}

void hd_plan_assign(hd_plan *plan, const hd_plan *other) {
    hd_hold_children(hd_chosen(other)->children);
    hd_hold_children(other->exact_twin);
    release_children(plan);
    const size_t start = offsetof(hd_plan, operation);
    memcpy((char *)plan + start, (const char *)other + start,
           other->operation->layout.bytes - start);
}

/* ---- Reading ---- */

hd_device hd_planned_device(const hd_plan *plan) {
    hd_device device = *hd_device_of(plan);
    if (plan->threads != device.target.threads)
        hd_target_set_threads(&device.target, plan->threads);
    return device;
}

hd_words hd_choice_of(const hd_plan *plan) {
    hd_words choice = {""};
    hd_add_word(&choice, "%s", hd_plan_algorithm(plan));
    plan->operation->list_settings(plan, &choice);
    return choice;
}

const char *hd_plan_algorithm(const hd_plan *plan) {
    return plan ? hd_chosen(plan)->solver->name : NULL;
}

size_t hd_plan_workspace_bytes(const hd_plan *plan) {
    return plan ? (size_t)hd_chosen(plan)->workspace_bytes : 0;
}
