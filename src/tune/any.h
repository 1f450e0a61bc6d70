/* The problems and plans of any operation, seen through its hd_operation. */
#ifndef HD_TUNE_ANY_H
#define HD_TUNE_ANY_H

#include "tune/operation.h"

static inline const void *hd_problem_of(const hd_plan *plan) {
    return (const char *)plan + plan->operation->layout.request_at;
}

static inline const hd_target *hd_target_of(const hd_plan *plan) {
    return (const hd_target *)((const char *)plan + plan->operation->layout.target_at);
}

/* NULL if the plan is for a CPU. */
static inline const heddle_gpu *hd_gpu_of(const hd_plan *plan) {
    const hd_device *place = (const hd_device *)hd_target_of(plan);
    return plan->operation->layout.has_device && place->on_gpu ? &place->gpu : NULL;
}

static inline heddle_rival *hd_rivals_of(const hd_plan *plan) {
    return (heddle_rival *)((const char *)plan + plan->operation->layout.rivals_at);
}

const heddle_rival *hd_chosen_rival(const hd_plan *plan);

/* Its algorithm and its settings, such as "whole workers=2 stream=0". */
hd_words hd_choice_of(const hd_plan *plan);

/* A candidate lasts only until `visit` returns. */
struct hd_offers {
    void (*visit)(void *visitor, const hd_plan *candidate);
    void *visitor;
};

/* The operation's name, and then its words. */
hd_words hd_write_problem(const hd_operation *operation, const void *problem, bool as_key);

/* Checks the problem too. */
heddle_status hd_read_problem(const hd_words *words, const hd_operation **operation,
                              hd_any_request *problem);

#endif
