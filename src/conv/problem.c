#include "conv/problem.h"

#include "base/arithmetic.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

static int64_t padded_size(const heddle_conv_axis *axis) {
    return axis->input + axis->pad_before + axis->pad_after;
}

static int64_t kernel_span(const heddle_conv_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

int64_t hd_output_size(const heddle_conv_axis *axis) {
    return (padded_size(axis) - kernel_span(axis)) / axis->stride + 1;
}

bool hd_has_sum(const heddle_conv_problem *problem) {
    for (int64_t i = 0; i < problem->post_op_count; i++)
        if (problem->post_ops[i].kind == HEDDLE_POST_SUM)
            return true;
    return false;
}

static heddle_status check_axis(const char *name, const heddle_conv_axis *axis) {
    const int64_t most = HEDDLE_CONV_MAX_SIZE;
    const struct {
        const char *name;
        int64_t value, least;
    } members[] = {{"input", axis->input, 1},
                   {"kernel", axis->kernel, 1},
                   {"stride", axis->stride, 1},
                   {"dilation", axis->dilation, 1},
                   {"pad_before", axis->pad_before, -most},
                   {"pad_after", axis->pad_after, -most}};
    for (size_t i = 0; i < HD_COUNT(members); i++)
        if (members[i].value < members[i].least || members[i].value > most)
            return HD_FAIL(HEDDLE_INVALID,
                           "%s.%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name,
                           members[i].name, members[i].value, members[i].least, most);
    if (kernel_span(axis) > padded_size(axis))
        return HD_FAIL(HEDDLE_INVALID,
                       "the kernel's %s is %" PRId64 " with its dilation, but the input's is only "
                       "%" PRId64 " with its padding",
                       name, kernel_span(axis), padded_size(axis));
    return HEDDLE_OK;
}

static heddle_status check_channels(const char *name, int64_t channels, int64_t groups) {
    HD_TRY(hd_check_range(name, channels, 1, HEDDLE_CONV_MAX_SIZE));
    if (channels % groups)
        return HD_FAIL(HEDDLE_INVALID,
                       "%s is %" PRId64 ", which is no multiple of groups (%" PRId64 ")", name,
                       channels, groups);
    return HEDDLE_OK;
}

static heddle_status check_elements(const char *name, int64_t n, int64_t c, int64_t h, int64_t w) {
    if (hd_times(hd_times(hd_max(n, 1), c), hd_times(h, w)) <= HEDDLE_CONV_MAX_ELEMENTS)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID,
                   "%s would be %" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64
                   ", past the limit of 2^44 elements",
                   name, n, c, h, w);
}

static heddle_status check_shapes(const heddle_conv_problem *p) {
    HD_TRY(hd_check_range("batch", p->batch, 0, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("groups", p->groups, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(check_channels("in_channels", p->in_channels, p->groups));
    HD_TRY(check_channels("out_channels", p->out_channels, p->groups));
    HD_TRY(check_axis("height", &p->height));
    HD_TRY(check_axis("width", &p->width));
    HD_TRY(hd_check_range("the kernel's height times width", p->height.kernel * p->width.kernel, 1,
                          HEDDLE_CONV_MAX_TAPS));
    HD_TRY(check_elements("x", p->batch, p->in_channels, p->height.input, p->width.input));
    HD_TRY(check_elements("y", p->batch, p->out_channels, hd_output_size(&p->height),
                          hd_output_size(&p->width)));
    return check_elements("weight", p->out_channels, p->in_channels / p->groups, p->height.kernel,
                          p->width.kernel);
}

static heddle_status check_post_op(int index, const heddle_post_op *op) {
    switch (op->kind) {
    case HEDDLE_POST_RELU:
        return isfinite(op->slope) ? HEDDLE_OK
                                   : HD_FAIL(HEDDLE_INVALID, "post_ops[%d] is a ReLU of slope %g",
                                             index, op->slope);
    case HEDDLE_POST_CLAMP:
        return op->low <= op->high
                   ? HEDDLE_OK
                   : HD_FAIL(HEDDLE_INVALID, "post_ops[%d] clamps from %g to %g, which is no range",
                             index, op->low, op->high);
    case HEDDLE_POST_SUM:
        return isfinite(op->scale)
                   ? HEDDLE_OK
                   : HD_FAIL(HEDDLE_INVALID, "post_ops[%d] is a sum of scale %g", index, op->scale);
    }
    return HD_FAIL(HEDDLE_INVALID, "post_ops[%d].kind is %d, which is unknown", index, op->kind);
}

static heddle_status check_problem(const heddle_conv_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, 0, HEDDLE_CONV_BACKWARD_WEIGHTS));
    HD_TRY(hd_check_range("layout", p->layout, 0, HEDDLE_NHWC));
    HD_TRY(hd_check_range("weight_layout", p->weight_layout, 0, HEDDLE_NHWC));
    HD_TRY(hd_check_range("post_op_count", p->post_op_count, 0, HEDDLE_MAX_POST_OPS));
    if (p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS && p->post_op_count)
        return HD_FAIL(HEDDLE_INVALID, "the backward weights pass takes no post-ops");
    for (int i = 0; i < p->post_op_count; i++)
        HD_TRY(check_post_op(i, &p->post_ops[i]));
    return check_shapes(p);
}

heddle_status hd_conv_import_problem(const heddle_conv_problem *theirs,
                                     heddle_conv_problem *problem) {
    if (!theirs)
        return HD_FAIL(HEDDLE_INVALID, "problem is NULL");
    *problem = (heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", problem, theirs));
    HD_TRY(check_problem(problem));

    char *padding = (char *)(&problem->packed_weights + 1);
    memset(padding, 0, (size_t)((char *)&problem->batch - padding));
    memset(problem->post_ops + problem->post_op_count, 0,
           (size_t)(HEDDLE_MAX_POST_OPS - problem->post_op_count) * sizeof(heddle_post_op));
    return HEDDLE_OK;
}

heddle_status heddle_conv_output_size(const heddle_conv_problem *problem, int64_t *height,
                                      int64_t *width) {
    HD_REQUIRE(height);
    HD_REQUIRE(width);
    heddle_conv_problem checked;
    HD_TRY(hd_conv_import_problem(problem, &checked));
    *height = hd_output_size(&checked.height);
    *width = hd_output_size(&checked.width);
    return HEDDLE_OK;
}
