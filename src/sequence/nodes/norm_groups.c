/* Group norm and instance norm, by the solvers of group_norm/. */
#include "base/checks.h"
#include "group_norm/solver.h"
#include "sequence/kind.h"

#include <string.h>

enum {
    X,
    WEIGHT,
    BIAS,
};

typedef struct {
    heddle_group_norm_problem problem;
    hd_group_norm_candidate plan;
    int64_t x_pitch, y_pitch;
} group_norm;

static void run(const hd_step_job *job) {
    const group_norm *g = job->settings;
    const heddle_group_norm_args args = {.x = job->operands[X],
                                         .y = job->result,
                                         .weight = job->operands[WEIGHT],
                                         .bias = job->operands[BIAS]};
    hd_group_norm_run_rounds(&(hd_group_norm_job){&g->problem, job->target->cpu.isa, &g->plan,
                                                  &args, g->x_pitch, g->y_pitch, job->context,
                                                  job->scratch});
}

static heddle_status check(const heddle_node *node) {
    if (node->kind == HEDDLE_NODE_GROUP_NORM)
        HD_TRY(hd_check_range("groups", node->groups, 1, HEDDLE_GROUP_NORM_MAX_CHANNELS));
    return hd_check_eps(node->epsilon);
}

static heddle_status shape(hd_value *value) {
    if (value->tensor.rank < 2)
        return HD_FAIL(HEDDLE_INVALID, "x needs axes for the batch and the channels");
    const int64_t channels = value->tensor.sizes[1];
    if (value->node.kind == HEDDLE_NODE_INSTANCE_NORM)
        value->node.groups = hd_max(channels, 1);
    HD_TRY(hd_check_groups(channels, value->node.groups));
    for (int i = WEIGHT; i <= BIAS; i++)
        if (value->operands[i])
            HD_TRY(hd_check_equal(i == WEIGHT ? "the weight's length" : "the bias's length",
                                  hd_elements(&value->operands[i]->tensor), channels));
    return HEDDLE_OK;
}

/* Channels first only if x lies so. Any other x is channels last, or is copied to be. */
static heddle_group_norm_problem problem_of(const hd_value *value) {
    const hd_tensor *x = &value->operands[X]->tensor;
    heddle_group_norm_problem p = HEDDLE_GROUP_NORM_PROBLEM_INIT;
    p.batch = x->sizes[0];
    p.channels = x->sizes[1];
    p.space = hd_size_between(x, 2, x->rank);
    p.groups = value->node.groups;
    p.eps = value->node.epsilon;
    p.layout = p.space > 1 && hd_lies(x, hd_plain_order(), HD_DENSE) ? HEDDLE_NCHW : HEDDLE_NHWC;
    p.post_op_count = value->tail.post_op_count;
    memcpy(p.post_ops, value->tail.post_ops, sizeof p.post_ops);
    return p;
}

static heddle_status schedule_norm(hd_schedule *schedule, hd_value *value) {
    group_norm g = {.problem = problem_of(value)};
    g.plan = hd_group_norm_cheapest(&g.problem, schedule->target);
    hd_step step = {.algorithm = heddle_node_kind_name((int)value->node.kind),
                    .run = run,
                    .overwritable = 1U << X,
                    .shared_bytes = g.plan.scratch_bytes};
    for (int i = WEIGHT; i <= BIAS; i++)
        HD_TRY(hd_arrange(schedule, value->operands[i], hd_plain_order(), HD_DENSE,
                          &step.operands[i]));

    const bool planar = g.problem.layout == HEDDLE_NCHW;
    const hd_order order = planar ? hd_plain_order() : hd_order_ending_in(value->tensor.rank, 1);
    const hd_spacing spacing = planar ? HD_DENSE : HD_EVEN_ROWS;
    HD_TRY(hd_arrange(schedule, value->operands[X], order,
                      g.plan.slabs.fold > 1 ? HD_DENSE : spacing, &step.operands[X]));
    HD_TRY(hd_place_value(schedule, value, order, spacing));
    step.result = value->tensor;
    g.x_pitch = planar ? g.problem.space : hd_pitch(&step.operands[X], order);
    g.y_pitch = planar ? g.problem.space : hd_pitch(&step.result, order);
    return hd_add_step(schedule, &step, &g, sizeof g);
}

const hd_kind hd_group_norm_kind = {
    .operands = {{"x", HD_FLOATS, false}, {"weight", HD_FLOATS, true}, {"bias", HD_FLOATS, true}},
    .tail = HD_ACTIVATIONS,
    .check = check,
    .shape = shape,
    .schedule = schedule_norm};
