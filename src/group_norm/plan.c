/* The public calls on a plan. */
#include "group_norm/plan.h"

heddle_status heddle_group_norm_plan_create(const heddle_group_norm_problem *problem,
                                            const heddle_plan_options *options,
                                            heddle_group_norm_plan **plan) {
    return hd_plan_create(&hd_group_norm_operation, problem, options, plan);
}

void heddle_group_norm_plan_free(heddle_group_norm_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}

const char *heddle_group_norm_plan_algorithm(const heddle_group_norm_plan *plan) {
    return hd_plan_algorithm((const hd_plan *)plan);
}

size_t heddle_group_norm_plan_workspace_bytes(const heddle_group_norm_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_group_norm_plan_explain(const heddle_group_norm_plan *plan,
                                             heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}
