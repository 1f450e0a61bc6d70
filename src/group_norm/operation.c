/* Group norm, as the planner, tuning, plan files and the log see it. */
#include "batch_norm/problem.h"
#include "epilogue/post_ops.h"
#include "group_norm/plan.h"

#include <string.h>

static const heddle_group_norm_plan *own(const hd_plan *base) {
    return (const heddle_group_norm_plan *)base;
}

static void spell(hd_speller *s, void *problem) {
    heddle_group_norm_problem *p = problem;
    hd_spell_choice(s, "pass", "forward|backward", &p->pass);
    hd_spell_dtype(s, "dtype", &p->dtype);
    hd_spell_choice(s, "layout", "nchw|nhwc", &p->layout);
    hd_spell_numbers(s, "shape", "xx", (int64_t *[]){&p->batch, &p->channels, &p->space});
    hd_spell_number(s, "groups", &p->groups);
    hd_spell_post_ops(s, p->post_ops, &p->post_op_count);
}

/* ---- Planning ---- */

#define ACCURACY .error_bound = 1e-6

static hd_solvers solvers(const hd_plan *base) {
    static const hd_solver on_cpu[] = {{"private", &hd_group_norm_private, ACCURACY},
                                       {"shared", &hd_group_norm_shared, ACCURACY}};
    static const hd_solver on_gpu[] = {{"block", .variant = HD_TEAM_BLOCK, ACCURACY},
                                       {"cluster", .variant = HD_TEAM_CLUSTER, ACCURACY},
                                       {"grid", .variant = HD_TEAM_GRID, ACCURACY}};
    return hd_gpu_of(base) ? HD_SOLVERS(on_gpu) : HD_SOLVERS(on_cpu);
}

/* An empty problem is never run, and is planned as one element. */
static heddle_group_norm_problem planned_problem(const hd_plan *base) {
    heddle_group_norm_problem problem = own(base)->request.problem;
    if (!hd_group_norm_tensor_bytes(&problem))
        problem.batch = problem.channels = problem.space = problem.groups = 1;
    return problem;
}

static const char *propose(hd_search *search) {
    const heddle_group_norm_problem problem = planned_problem(search->plan);
    if (search->device->on_gpu)
        return hd_group_norm_propose_tiles(search, &problem);
    const hd_group_norm_method *method = search->solver->method;
    hd_group_norm_choice c;
    memset(&c, 0, sizeof c);
    method->propose(&problem, &search->device->target, &c.cpu);
    hd_offer(search, &c.cpu.base);
    if (search->thorough && problem.dtype == HEDDLE_FLOAT32) {
        c.cpu.stream = !c.cpu.stream;
        hd_offer(search, &c.cpu.base);
    }
    return NULL;
}

/* ---- Explaining ---- */

static void explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_group_norm_problem *p = &own(base)->request.problem;
    hd_explain_headline(explanation,
                        "Problem:   group_norm %s%s, %s, %s, batch %" PRId64 ", channels %" PRId64
                        ", groups %" PRId64 ", space %" PRId64,
                        hd_group_norm_is_backward(p) ? "backward" : "forward",
                        hd_norm_post_op_words(p->post_ops, p->post_op_count).text,
                        heddle_dtype_name(p->dtype), p->layout == HEDDLE_NCHW ? "NCHW" : "NHWC",
                        p->batch, p->channels, p->groups, p->space);
}

static void explain_rounds(const heddle_group_norm_problem *p, const hd_group_norm_candidate *c,
                           heddle_explanation *explanation) {
    hd_explain_value(explanation, "streaming_stores", c->stream);
    hd_explain_section(explanation, "blocking");
    hd_explain_value(explanation, "groups_per_round", hd_divide_up(p->groups, c->sample_rounds));
    hd_explain_noted(explanation, "rounds", p->batch * c->sample_rounds, "%s",
                     c->private_rounds ? "each on one thread" : "each on all threads");
    hd_explain_working_set(explanation, "round_bytes", c->round_bytes, !c->private_rounds);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "workers", c->workers);
}

static void explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_group_norm_problem *p = &own(base)->request.problem;
    const heddle_group_norm_problem planned = planned_problem(base);
    hd_explain_section(explanation, "passes");
    hd_explain_noted(explanation, "passes", 2, "%s",
                     hd_group_norm_is_backward(p) ? "sum the gradients, then write dx"
                                                  : "take the statistics, then normalise");
    if (hd_gpu_of(base))
        hd_group_norm_explain_tiles(&planned, hd_gpu_of(base), &own(base)->chosen.gpu.launch,
                                    explanation);
    else
        explain_rounds(p, &own(base)->chosen.cpu, explanation);
    hd_explain_section(explanation, "memory");
    hd_explain_noted(explanation, "least_traffic_bytes", hd_group_norm_least_traffic(p),
                     "if each tensor moves once");
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    if (hd_gpu_of(base)) {
        const hd_group_norm_launch *l = &own(base)->chosen.gpu.launch;
        hd_add_number(settings, "blocks", l->launch.blocks);
        hd_add_number(settings, "threads", l->launch.threads);
        hd_add_number(settings, "groups", l->tiles.slice_groups);
        hd_add_number(settings, "team", l->tiles.team_blocks);
        return;
    }
    const hd_group_norm_candidate *c = &own(base)->chosen.cpu;
    hd_add_number(settings, "workers", c->workers);
    hd_add_number(settings, "sample_rounds", c->sample_rounds);
    hd_add_number(settings, "stream", c->stream);
}

/* ---- Measuring ---- */

enum {
    X,
    DY,
    RESULT,
    MEAN,
    INVSTD,
};

static void size_tensors(const hd_plan *base, int64_t bytes[HD_MAX_TENSORS]) {
    const heddle_group_norm_problem *p = &own(base)->request.problem;
    bytes[X] = bytes[RESULT] = hd_group_norm_tensor_bytes(p);
    bytes[DY] = hd_group_norm_is_backward(p) ? bytes[X] : 0;
    bytes[MEAN] = bytes[INVSTD] = p->batch * p->groups * (int64_t)sizeof(float);
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    void *const *t = trial->tensors;
    heddle_group_norm_args args = {sizeof args, t[X], t[DY], .mean = t[MEAN], .invstd = t[INVSTD]};
    *(hd_group_norm_is_backward(&own(base)->request.problem) ? &args.dx : &args.y) = t[RESULT];
    return heddle_group_norm_run(own(base), &args, &trial->context);
}

const hd_operation hd_group_norm_operation = {
    .name = "group-norm",
    .layout = HD_PLAN_LAYOUT(heddle_group_norm_plan),
    .runs_on_gpus = true,
    .blank_problem = &(const heddle_group_norm_problem)HEDDLE_GROUP_NORM_PROBLEM_INIT,
    .import = hd_group_norm_import_problem,
    .spell = spell,
    .make = hd_choose,
    .solvers = solvers,
    .propose = propose,
    .explain_problem = explain_problem,
    .explain_choice = explain_choice,
    .list_settings = list_settings,
    .size_tensors = size_tensors,
    .run = run,
};
