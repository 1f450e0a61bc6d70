#include "conv/problem.h"

#include "base/arithmetic.h"
#include "base/checks.h"
#include "epilogue/post_ops.h"

#include <stdio.h>
#include <string.h>

/* The sizes of x, y and the kernel along each axis. */
typedef struct {
    int64_t inputs[HD_MAX_RANK], outputs[HD_MAX_RANK], taps[HD_MAX_RANK];
} extents;

static int64_t padded_size(const heddle_conv_axis *axis) {
    return axis->input + axis->pad_before + axis->pad_after;
}

static int64_t kernel_span(const heddle_conv_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

int64_t hd_output_size(const heddle_conv_axis *axis) {
    return (padded_size(axis) - kernel_span(axis)) / axis->stride + 1;
}

static extents extents_of(const heddle_conv_problem *p) {
    return (extents){
        {p->depth.input, p->height.input, p->width.input},
        {hd_output_size(&p->depth), hd_output_size(&p->height), hd_output_size(&p->width)},
        {p->depth.kernel, p->height.kernel, p->width.kernel},
    };
}

static int64_t volume(const int64_t sizes[HD_MAX_RANK]) {
    return hd_times(sizes[HD_DEPTH], hd_times(sizes[HD_HEIGHT], sizes[HD_WIDTH]));
}

bool hd_has_depth(const heddle_conv_problem *problem) {
    const heddle_conv_axis *depth = &problem->depth;
    return depth->input != 1 || depth->kernel != 1 || depth->pad_before || depth->pad_after;
}

bool hd_has_sum(const heddle_conv_problem *problem) {
    return heddle_post_ops_read_addend(problem->post_ops, problem->post_op_count);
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

static heddle_status check_elements(const char *name, int64_t n, int64_t c,
                                    const int64_t sizes[HD_MAX_RANK]) {
    if (hd_times(hd_times(hd_max(n, 1), c), volume(sizes)) <= HEDDLE_CONV_MAX_ELEMENTS)
        return HEDDLE_OK;
    char depth[24] = "";
    if (sizes[HD_DEPTH] > 1)
        snprintf(depth, sizeof depth, "%" PRId64 "x", sizes[HD_DEPTH]);
    return HD_FAIL(HEDDLE_INVALID,
                   "%s would be %" PRId64 "x%" PRId64 "x%s%" PRId64 "x%" PRId64
                   ", past the limit of 2^44 elements",
                   name, n, c, depth, sizes[HD_HEIGHT], sizes[HD_WIDTH]);
}

static heddle_status check_shapes(const heddle_conv_problem *p) {
    HD_TRY(hd_check_range("batch", p->batch, 0, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("groups", p->groups, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(check_channels("in_channels", p->in_channels, p->groups));
    HD_TRY(check_channels("out_channels", p->out_channels, p->groups));
    HD_TRY(check_axis("depth", &p->depth));
    HD_TRY(check_axis("height", &p->height));
    HD_TRY(check_axis("width", &p->width));
    const extents sizes = extents_of(p);
    HD_TRY(hd_check_range(hd_has_depth(p) ? "the kernel's depth times height times width"
                                          : "the kernel's height times width",
                          volume(sizes.taps), 1, HEDDLE_CONV_MAX_TAPS));
    HD_TRY(check_elements("x", p->batch, p->in_channels, sizes.inputs));
    HD_TRY(check_elements("y", p->batch, p->out_channels, sizes.outputs));
    return check_elements("weight", p->out_channels, p->in_channels / p->groups, sizes.taps);
}

static heddle_status check_problem(const heddle_conv_problem *p) {
    HD_TRY(hd_check_range("pass", p->pass, 0, HEDDLE_CONV_BACKWARD_WEIGHTS));
    HD_TRY(hd_check_range("layout", p->layout, 0, HEDDLE_NHWC));
    HD_TRY(hd_check_range("weight_layout", p->weight_layout, 0, HEDDLE_NHWC));
    HD_TRY(hd_check_float_dtype(p->dtype));
    HD_TRY(hd_check_post_ops(p->post_ops, p->post_op_count));
    if (p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS && p->post_op_count)
        return HD_FAIL(HEDDLE_INVALID, "the backward weights pass takes no post-ops");
    return check_shapes(p);
}

heddle_status hd_conv_import_problem(const heddle_conv_problem *theirs,
                                     heddle_conv_problem *problem) {
    if (!theirs)
        return HD_FAIL(HEDDLE_INVALID, "problem is NULL");
    *problem = (heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT;
    HD_TRY(hd_import_struct("problem", problem, theirs));
    HD_TRY(check_problem(problem));

    if (!hd_has_depth(problem))
        problem->depth.stride = problem->depth.dilation = 1;
    problem->allow_tf32 &= problem->dtype == HEDDLE_FLOAT32;
    problem->float32_parameters &= problem->dtype != HEDDLE_FLOAT32;
    char *padding = (char *)(&problem->packed_weights + 1);
    memset(padding, 0, (size_t)((char *)&problem->batch - padding));
    padding = (char *)(&problem->float32_parameters + 1);
    memset(padding, 0, (size_t)((char *)(problem + 1) - padding));
    memset(problem->post_ops + problem->post_op_count, 0,
           (size_t)(HEDDLE_MAX_POST_OPS - problem->post_op_count) * sizeof(heddle_post_op));
    return HEDDLE_OK;
}

hd_conv_problem hd_conv_generalize(const heddle_conv_problem *problem) {
    const extents sizes = extents_of(problem);
    /* Images of one pixel are the same in both layouts, and channels last is the quicker. */
    const bool one_pixel = volume(sizes.inputs) == 1 && volume(sizes.outputs) == 1;
    const heddle_layout layout = one_pixel ? HEDDLE_NHWC : problem->layout;
    return (hd_conv_problem){
        .pass = problem->pass,
        .packed_weights = problem->packed_weights,
        .rank = hd_has_depth(problem) ? 3 : 2,
        .batch = problem->batch,
        .groups = problem->groups,
        .in_channels = problem->in_channels,
        .out_channels = problem->out_channels,
        .axes = {problem->depth, problem->height, problem->width},
        .x = hd_dense_view(problem->dtype, layout, problem->in_channels, sizes.inputs),
        .y = hd_dense_view(problem->dtype, layout, problem->out_channels, sizes.outputs),
        .weights = hd_dense_view(problem->float32_parameters ? HEDDLE_FLOAT32 : problem->dtype,
                                 problem->weight_layout, problem->in_channels / problem->groups,
                                 sizes.taps),
    };
}

static void set_pitch(hd_view *view, int64_t channels, int64_t pitch) {
    if (!pitch)
        return;
    view->image = view->image / channels * pitch;
    for (int axis = 0; axis < HD_MAX_RANK; axis++)
        view->axes[axis] = view->axes[axis] / channels * pitch;
}

void hd_conv_set_pitches(hd_conv_problem *problem, hd_conv_pitches pitches) {
    const bool forward = problem->pass == HEDDLE_CONV_FORWARD;
    set_pitch(&problem->x, problem->in_channels, forward ? pitches.source : pitches.destination);
    set_pitch(&problem->y, problem->out_channels, forward ? pitches.destination : pitches.source);
}

heddle_status heddle_conv_output_sizes(const heddle_conv_problem *problem, int64_t sizes[3]) {
    HD_REQUIRE(sizes);
    heddle_conv_problem checked;
    HD_TRY(hd_conv_import_problem(problem, &checked));
    const extents all = extents_of(&checked);
    memcpy(sizes, all.outputs, sizeof all.outputs);
    return HEDDLE_OK;
}

heddle_status heddle_conv_output_size(const heddle_conv_problem *problem, int64_t *height,
                                      int64_t *width) {
    HD_REQUIRE(height);
    HD_REQUIRE(width);
    int64_t sizes[HD_MAX_RANK];
    HD_TRY(heddle_conv_output_sizes(problem, sizes));
    *height = sizes[HD_HEIGHT];
    *width = sizes[HD_WIDTH];
    return HEDDLE_OK;
}
