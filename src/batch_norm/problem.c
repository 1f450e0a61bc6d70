#include "batch_norm/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"
#include "epilogue/derivative.h"
#include "epilogue/post_ops.h"
#include "epilogue/table.h"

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

heddle_status hd_check_norm_post_ops(const heddle_post_op *ops, int64_t count, bool backward) {
    HD_TRY(hd_check_post_ops(ops, count));
    if (backward && count > 1)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "there are %" PRId64 " post-ops, but the backward pass takes at most one",
                       count);
    for (int i = 0; i < count; i++) {
        const heddle_post_op_kind kind = ops[i].kind;
        const char *name = heddle_post_op_describe(kind)->name;
        if (hd_tensor_read_by(kind) != HD_READS_NOTHING)
            return HD_FAIL(HEDDLE_UNSUPPORTED,
                           "post_ops[%d] is a %s, but a norm has no addend or slopes", i, name);
        if (backward && !hd_has_derivative(kind))
            return HD_FAIL(HEDDLE_UNSUPPORTED,
                           "the post-op is %s, but the backward pass takes only %s", name,
                           HD_DERIVED_NAMES);
    }
    return HEDDLE_OK;
}

hd_words hd_norm_post_op_words(const heddle_post_op *ops, int64_t count) {
    hd_words words = {""};
    for (int64_t i = 0; i < count; i++)
        hd_add_word(&words, "%s+%s", i ? "" : " ", heddle_post_op_describe(ops[i].kind)->name);
    return words;
}

static heddle_status check_post_ops(const heddle_batch_norm_problem *p) {
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    HD_TRY(hd_check_norm_post_ops(p->post_ops, p->post_op_count, sweeps.backward));
    if (p->post_op_count && p->relu)
        return HD_FAIL(HEDDLE_INVALID, "relu is set, but cannot go with post-ops");
    if (p->post_op_count &&
        (p->pass == HEDDLE_BATCH_NORM_FOLD || !(sweeps.writes || sweeps.backward)))
        return HD_FAIL(HEDDLE_INVALID, "there are post-ops, but batch norm's %s pass takes none",
                       heddle_batch_norm_pass_name(p->pass));
    return HEDDLE_OK;
}

static heddle_status check(const heddle_batch_norm_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, HEDDLE_BATCH_NORM_TRAINING, HEDDLE_BATCH_NORM_FOLD));
    HD_TRY(hd_check_range("layout", p->layout, HEDDLE_NCHW, HEDDLE_NHWC));
    HD_TRY(hd_check_float_dtype(p->dtype));
    HD_TRY(hd_check_eps(p->eps));
    if (p->relu && p->pass == HEDDLE_BATCH_NORM_FOLD)
        return HD_FAIL(HEDDLE_INVALID, "relu is set, but cannot be folded into weights");
    HD_TRY(check_post_ops(p));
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
    problem->post_op_count = p.post_op_count;
    memcpy(problem->post_ops, p.post_ops, (size_t)p.post_op_count * sizeof *p.post_ops);
    const bool one_plane = p.channels == 1 && hd_channel_values(&p) > 0;
    problem->layout = one_plane ? HEDDLE_NCHW : p.space == 1 ? HEDDLE_NHWC : p.layout;
    problem->batch = one_plane ? 1 : p.batch;
    problem->space = one_plane ? hd_channel_values(&p) : p.space;
    return HEDDLE_OK;
}
