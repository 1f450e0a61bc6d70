#include "batch_norm/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"

const char *heddle_batch_norm_pass_name(heddle_batch_norm_pass pass) {
    static const char *const names[] = {
        "training", "inference", "backward",      "backward_frozen", "moments",
        "merge",    "apply",     "backward_sums", "backward_apply",  "fold"};
    return (size_t)pass < HD_COUNT(names) ? names[pass] : NULL;
}

static heddle_status check_sizes(const heddle_batch_norm_problem *p) {
    /* Even an empty tensor has strides, and shares to merge, so an empty axis counts as 1. */
    const hd_axis axes[] = {{"batch", p->batch + !p->batch},
                            {"channels", p->channels + !p->channels},
                            {"space", p->space + !p->space}};
    HD_TRY(hd_check_range("channels", p->channels, 0, HEDDLE_BATCH_NORM_MAX_CHANNELS));
    HD_TRY(hd_check_axes(axes, HD_COUNT(axes), HEDDLE_BATCH_NORM_MAX_ELEMENTS));
    if (p->pass == HEDDLE_BATCH_NORM_TRAINING && hd_channel_values(p) == 1)
        return HD_FAIL(HEDDLE_INVALID,
                       "batch and space are 1, but training needs more than one value per channel");
    if (p->pass == HEDDLE_BATCH_NORM_FOLD && (p->batch != 1 || p->layout != HEDDLE_NCHW))
        return HD_FAIL(HEDDLE_INVALID, "batch is %" PRId64 " in %s, but fold needs 1 in NCHW",
                       p->batch, p->layout == HEDDLE_NCHW ? "NCHW" : "NHWC");
    return HEDDLE_OK;
}

static heddle_status check(const heddle_batch_norm_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, HEDDLE_BATCH_NORM_TRAINING, HEDDLE_BATCH_NORM_FOLD));
    HD_TRY(hd_check_range("layout", p->layout, HEDDLE_NCHW, HEDDLE_NHWC));
    HD_TRY(hd_check_float_dtype(p->dtype));
    HD_TRY(hd_check_eps(p->eps));
    if (p->relu && p->pass == HEDDLE_BATCH_NORM_FOLD)
        return HD_FAIL(HEDDLE_INVALID, "relu is set, but cannot be folded into weights");
    return check_sizes(p);
}

heddle_status hd_batch_norm_import_problem(const void *theirs, void *ours) {
    heddle_batch_norm_problem p = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", &p, theirs));
    if (p.pass == HEDDLE_BATCH_NORM_MERGE)
        p.space = 0;
    HD_TRY(check(&p));

    heddle_batch_norm_problem *problem = memset(ours, 0, sizeof *problem);
    problem->struct_size = sizeof *problem;
    problem->pass = p.pass;
    problem->dtype = p.dtype;
    problem->float32_parameters = p.float32_parameters || p.dtype == HEDDLE_FLOAT32;
    problem->relu = p.relu;
    problem->channels = p.channels;
    problem->eps = p.eps;
    const bool one_plane = p.channels == 1 && hd_channel_values(&p) > 0;
    problem->layout = one_plane ? HEDDLE_NCHW : p.space == 1 ? HEDDLE_NHWC : p.layout;
    problem->batch = one_plane ? 1 : p.batch;
    problem->space = one_plane ? hd_channel_values(&p) : p.space;
    return HEDDLE_OK;
}
