/* Running a plan: checking the caller's buffers, and finding a workspace on the right device. */
#include "batch_norm/channel.h"
#include "batch_norm/plan.h"
#include "run/device_guard.h"
#include "saved/log.h"

/* The buffers of a run. Inputs of a tensor's size come first, and then outputs of that size. */
enum {
    X,
    ADDEND,
    DY,
    Y,
    DX,
    DADDEND,
    MASK,
    WEIGHT,
    BIAS,
    DWEIGHT,
    DBIAS,
    MEAN,
    INVSTD,
    RUNNING_MEAN,
    RUNNING_VAR,
    MOMENTS,
    SUMS,
    CONV_BIAS,
    FOLDED_BIAS,
    WORKSPACE,
    BUFFER_COUNT,
};

/* Sets of them. */
#define ONE(buffer) (1U << (buffer))
enum {
    AFFINE = ONE(WEIGHT) | ONE(BIAS),
    GRADIENTS = ONE(DWEIGHT) | ONE(DBIAS),
    SAVED = ONE(MEAN) | ONE(INVSTD),
    RUNNING = ONE(RUNNING_MEAN) | ONE(RUNNING_VAR),
    BACKWARD = ONE(DY) | ONE(X) | ONE(MASK) | SAVED,
};

static const struct {
    unsigned reads, may_read, writes, may_write;
} uses[] = {
    [HEDDLE_BATCH_NORM_TRAINING] = {ONE(X), ONE(ADDEND) | AFFINE, ONE(Y),
                                    ONE(MASK) | SAVED | RUNNING},
    [HEDDLE_BATCH_NORM_INFERENCE] = {ONE(X) | RUNNING, ONE(ADDEND) | AFFINE, ONE(Y), ONE(MASK)},
    [HEDDLE_BATCH_NORM_BACKWARD] = {BACKWARD, ONE(WEIGHT), ONE(DX), ONE(DADDEND) | GRADIENTS},
    [HEDDLE_BATCH_NORM_BACKWARD_FROZEN] = {BACKWARD, ONE(WEIGHT), ONE(DX),
                                           ONE(DADDEND) | GRADIENTS},
    [HEDDLE_BATCH_NORM_MOMENTS] = {ONE(X), 0, ONE(MOMENTS), 0},
    [HEDDLE_BATCH_NORM_MERGE] = {ONE(MOMENTS), 0, SAVED, RUNNING},
    [HEDDLE_BATCH_NORM_APPLY] = {ONE(X) | SAVED, ONE(ADDEND) | AFFINE, ONE(Y), ONE(MASK)},
    [HEDDLE_BATCH_NORM_BACKWARD_SUMS] = {BACKWARD, 0, ONE(SUMS), GRADIENTS},
    [HEDDLE_BATCH_NORM_BACKWARD_APPLY] = {BACKWARD | ONE(SUMS), ONE(WEIGHT), ONE(DX), ONE(DADDEND)},
    [HEDDLE_BATCH_NORM_FOLD] = {ONE(X) | RUNNING, ONE(CONV_BIAS) | AFFINE,
                                ONE(Y) | ONE(FOLDED_BIAS), 0},
};

static hd_buffer array(const char *name, const void *start, int64_t count, heddle_dtype dtype) {
    const size_t element = (size_t)hd_dtype_bytes(dtype);
    return (hd_buffer){name, start, (size_t)count * element, .alignment = element};
}

static void list_buffers(const heddle_batch_norm_problem *p, const heddle_batch_norm_args *args,
                         hd_buffer buffers[BUFFER_COUNT]) {
    const int64_t elements = hd_batch_norm_elements(p), channels = p->channels;
    const int64_t shares = p->pass == HEDDLE_BATCH_NORM_MERGE ? p->batch : 1;
    const heddle_dtype parameter = hd_channel_dtype(p);
#define ARRAY(member, count, dtype) array(#member, args->member, count, dtype)
    buffers[X] = ARRAY(x, elements, p->dtype);
    buffers[ADDEND] = ARRAY(addend, elements, p->dtype);
    buffers[DY] = ARRAY(dy, elements, p->dtype);
    buffers[Y] = ARRAY(y, elements, p->dtype);
    buffers[DX] = ARRAY(dx, elements, p->dtype);
    buffers[DADDEND] = ARRAY(daddend, elements, p->dtype);
    buffers[MASK] = ARRAY(mask, HEDDLE_BATCH_NORM_MASK_WORDS(elements), HEDDLE_UINT32);
    buffers[WEIGHT] = ARRAY(weight, channels, parameter);
    buffers[BIAS] = ARRAY(bias, channels, parameter);
    buffers[DWEIGHT] = ARRAY(dweight, channels, parameter);
    buffers[DBIAS] = ARRAY(dbias, channels, parameter);
    buffers[MEAN] = ARRAY(mean, channels, HEDDLE_FLOAT32);
    buffers[INVSTD] = ARRAY(invstd, channels, HEDDLE_FLOAT32);
    buffers[RUNNING_MEAN] = ARRAY(running_mean, channels, parameter);
    buffers[RUNNING_VAR] = ARRAY(running_var, channels, parameter);
    buffers[MOMENTS] = ARRAY(moments, shares * 3 * channels, HEDDLE_FLOAT64);
    buffers[SUMS] = ARRAY(sums, 3 * channels, HEDDLE_FLOAT64);
    buffers[CONV_BIAS] = ARRAY(conv_bias, channels, p->dtype);
    buffers[FOLDED_BIAS] = ARRAY(folded_bias, channels, p->dtype);
#undef ARRAY
}

static heddle_status check_pair(const hd_buffer *pair) {
    if (pair->bytes && !pair[0].start != !pair[1].start)
        return HD_FAIL(HEDDLE_INVALID, "%s and %s must be given together", pair[0].name,
                       pair[1].name);
    return HEDDLE_OK;
}

static heddle_status assign_uses(const heddle_batch_norm_problem *p,
                                 hd_buffer buffers[BUFFER_COUNT]) {
    if (!p->relu && buffers[MASK].start)
        return HD_FAIL(HEDDLE_INVALID, "mask is given, but the problem has no relu");
    if (p->post_op_count && (buffers[ADDEND].start || buffers[DADDEND].start))
        return HD_FAIL(HEDDLE_INVALID,
                       "an addend or its gradient is given, but cannot go with post-ops");
    const unsigned written = uses[p->pass].writes | uses[p->pass].may_write;
    const unsigned used =
        written | uses[p->pass].reads | uses[p->pass].may_read | (p->post_op_count ? AFFINE : 0);
    const unsigned required =
        (uses[p->pass].reads | uses[p->pass].writes) & ~(p->relu ? 0 : ONE(MASK));
    for (int i = 0; i < WORKSPACE; i++) {
        if (buffers[i].start && !(used & ONE(i)))
            return HD_FAIL(HEDDLE_INVALID, "%s is given, but batch norm's %s pass has none",
                           buffers[i].name, heddle_batch_norm_pass_name(p->pass));
        buffers[i].optional = !(required & ONE(i));
        buffers[i].written = written & ONE(i);
    }
    HD_TRY(check_pair(&buffers[MEAN]));
    return check_pair(&buffers[RUNNING_MEAN]);
}

static heddle_status check_args(const heddle_batch_norm_plan *plan,
                                const heddle_batch_norm_args *args, const heddle_context *context,
                                hd_buffer buffers[BUFFER_COUNT]) {
    list_buffers(&plan->request.problem, args, buffers);
    HD_TRY(assign_uses(&plan->request.problem, buffers));
    if (args->running_mean && buffers[RUNNING_MEAN].written && !isfinite(args->momentum))
        return HD_FAIL(HEDDLE_INVALID, "momentum is %g, but must be finite", args->momentum);
    buffers[WORKSPACE] = hd_workspace_buffer(context, heddle_batch_norm_plan_workspace_bytes(plan));
    hd_allow_in_place(&buffers[X], Y - X, &buffers[Y], MASK - Y);
    hd_allow_in_place(&buffers[CONV_BIAS], 1, &buffers[FOLDED_BIAS], 1);
    return hd_check_buffers(buffers, BUFFER_COUNT);
}

static heddle_status run(const heddle_batch_norm_plan *plan, const heddle_batch_norm_args *args,
                         const heddle_context *context) {
    const heddle_batch_norm_problem *problem = &plan->request.problem;
    const hd_device *device = &plan->request.device;
    heddle_batch_norm_args given = HEDDLE_BATCH_NORM_ARGS_INIT;
    heddle_context resources;
    hd_buffer buffers[BUFFER_COUNT];
    HD_TRY(hd_context_for_device(device, context, &resources));
    HD_TRY(hd_import_struct("args", &given, args));
    HD_TRY(check_args(plan, &given, &resources, buffers));
    if (!problem->channels)
        return HEDDLE_OK;

    hd_sweeps sweeps = hd_sweeps_of(problem->pass);
    if (problem->pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN)
        sweeps.sums = given.dweight || given.dbias;
    hd_device_guard guard;
    heddle_status status = hd_enter_device(device, &resources, buffers, BUFFER_COUNT,
                                           heddle_batch_norm_plan_workspace_bytes(plan), &guard);
    const hd_batch_norm_job job = {problem, device,     &plan->chosen,   &given,
                                   sweeps,  &resources, guard.workspace, guard.session};
    if (status == HEDDLE_OK)
        status = hd_batch_norm_method_of(plan->chosen.solver)->run(&job);
    return hd_leave_device(&guard, status);
}

heddle_status heddle_batch_norm_run(const heddle_batch_norm_plan *plan,
                                    const heddle_batch_norm_args *args,
                                    const heddle_context *context) {
    HD_REQUIRE(plan);
    HD_REQUIRE(args);
    const int64_t start = hd_log_start();
    const heddle_status status = run(plan, args, context);
    const bool adds = status == HEDDLE_OK && (args->addend || args->daddend);
    return hd_log_run(&plan->base, start, adds ? "add=yes" : "", status);
}
