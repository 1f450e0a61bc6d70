#include "batch_norm/problem.h"

#include "base/arithmetic.h"
#include "base/status.h"

#include <math.h>

const char *heddle_batch_norm_pass_name(heddle_batch_norm_pass pass) {
    static const char *const names[] = {
        "training", "inference", "backward",      "backward_frozen", "moments",
        "merge",    "apply",     "backward_sums", "backward_apply",  "fold"};
    return (size_t)pass < HD_COUNT(names) ? names[pass] : NULL;
}

static heddle_status check_sizes(const heddle_batch_norm_problem *p) {
    const int64_t most = HEDDLE_BATCH_NORM_MAX_ELEMENTS;
    HD_TRY(hd_check_range("batch", p->batch, 0, most));
    HD_TRY(hd_check_range("channels", p->channels, 0, HEDDLE_BATCH_NORM_MAX_CHANNELS));
    HD_TRY(hd_check_range("space", p->space, 0, most));
    if (hd_times(hd_times(p->batch, hd_max(p->channels, 1)), hd_max(p->space, 1)) > most)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "the tensor is %" PRId64 " x %" PRId64 " x %" PRId64
                       ", but may have at most %" PRId64 " elements",
                       p->batch, p->channels, p->space, most);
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
    HD_TRY(hd_check_range("dtype", p->dtype, HEDDLE_FLOAT32, HEDDLE_UINT64));
    if (p->dtype > HEDDLE_BFLOAT16)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "dtype is %s, but must be float32, float16 or bfloat16",
                       heddle_dtype_name(p->dtype));
    if (!isfinite(p->eps) || p->eps < 0)
        return HD_FAIL(HEDDLE_INVALID, "eps is %g, but must be finite and not negative", p->eps);
    if (p->relu && p->pass == HEDDLE_BATCH_NORM_FOLD)
        return HD_FAIL(HEDDLE_INVALID, "relu is set, but cannot be folded into weights");
    return check_sizes(p);
}

heddle_status hd_batch_norm_import_problem(const heddle_batch_norm_problem *theirs,
                                           heddle_batch_norm_problem *problem) {
    if (!theirs)
        return HD_FAIL(HEDDLE_INVALID, "problem is NULL");
    heddle_batch_norm_problem p = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", &p, theirs));
    if (p.pass == HEDDLE_BATCH_NORM_MERGE)
        p.space = 0;
    HD_TRY(check(&p));

    memset(problem, 0, sizeof *problem);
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
