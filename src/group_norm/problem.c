#include "group_norm/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"
#include "batch_norm/problem.h"

#include <string.h>

heddle_status hd_check_groups(int64_t channels, int64_t groups) {
    HD_TRY(hd_check_range("groups", groups, 1, HEDDLE_GROUP_NORM_MAX_CHANNELS));
    if (channels % groups)
        return HD_FAIL(HEDDLE_INVALID,
                       "groups is %" PRId64 ", but must divide the %" PRId64 " channels", groups,
                       channels);
    return HEDDLE_OK;
}

static heddle_status check_sizes(const heddle_group_norm_problem *p) {
    HD_TRY(hd_check_range("channels", p->channels, 0, HEDDLE_GROUP_NORM_MAX_CHANNELS));
    HD_TRY(hd_check_groups(p->channels, p->groups));
    /* Even an empty tensor has statistics and parameters. */
    const hd_axis axes[] = {{"batch", p->batch + !p->batch},
                            {"channels", hd_max(p->channels, p->groups)},
                            {"space", p->space + !p->space}};
    return hd_check_axes(axes, HD_COUNT(axes), HEDDLE_GROUP_NORM_MAX_ELEMENTS);
}

static heddle_status check(const heddle_group_norm_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, HEDDLE_GROUP_NORM_FORWARD, HEDDLE_GROUP_NORM_BACKWARD));
    HD_TRY(hd_check_range("layout", p->layout, HEDDLE_NCHW, HEDDLE_NHWC));
    HD_TRY(hd_check_float_dtype(p->dtype));
    HD_TRY(hd_check_eps(p->eps));
    HD_TRY(hd_check_norm_post_ops(p->post_ops, p->post_op_count, hd_group_norm_is_backward(p)));
    return check_sizes(p);
}

heddle_status hd_group_norm_import_problem(const void *theirs, void *ours) {
    heddle_group_norm_problem p = HEDDLE_GROUP_NORM_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", &p, theirs));
    HD_TRY(check(&p));

    heddle_group_norm_problem *problem = memset(ours, 0, sizeof *problem);
    problem->struct_size = sizeof *problem;
    problem->pass = p.pass;
    problem->layout = p.channels == 1 ? HEDDLE_NCHW : p.space == 1 ? HEDDLE_NHWC : p.layout;
    problem->dtype = p.dtype;
    problem->float32_parameters = p.float32_parameters || p.dtype == HEDDLE_FLOAT32;
    problem->batch = p.batch;
    problem->channels = p.channels;
    problem->space = p.space;
    problem->groups = p.groups;
    problem->eps = p.eps;
    problem->post_op_count = p.post_op_count;
    memcpy(problem->post_ops, p.post_ops, (size_t)p.post_op_count * sizeof *p.post_ops);
    return HEDDLE_OK;
}
