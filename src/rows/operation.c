/* The row operations, as the planner, tuning, plan files and the log see them. */
#include "rows/plan.h"
#include "rows/problem.h"

enum {
    SOURCE,
    RESULT,
    DY,
    WEIGHT,
    BIAS,
    DWEIGHT,
};

static void spell(hd_speller *s, void *problem) {
    heddle_rows_problem *p = problem;
    hd_spell_choice(s, "operation", "softmax|log-softmax|layer-norm|rms-norm", &p->operation);
    hd_spell_choice(s, "pass", "forward|backward", &p->pass);
    hd_spell_dtype(s, "dtype", &p->dtype);
    hd_spell_numbers(s, "shape", "xx", (int64_t *[]){&p->outer, &p->width, &p->inner});
    if (hd_is_norm(p) && p->dtype != HEDDLE_FLOAT32)
        hd_spell_flag(s, "float32_parameters", &p->float32_parameters);
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    const heddle_rows_plan *plan = (const heddle_rows_plan *)base;
    if (plan->request.device.on_gpu) {
        const hd_rows_teams *t = &plan->chosen.teams;
        hd_add_number(settings, "blocks", t->launch.blocks);
        hd_add_number(settings, "threads", t->launch.threads);
        hd_add_number(settings, "threads_per_row", t->team_threads * hd_max(t->team_blocks, 1));
    } else {
        const hd_rows_tasks *t = &plan->chosen.tasks;
        hd_add_number(settings, "workers", t->workers);
        hd_add_number(settings, "groups", t->groups);
        hd_add_number(settings, "segment", t->segment_width);
        hd_add_number(settings, "stream", t->stream);
    }
}

/* ---- Measuring ---- */

static void size_tensors(const hd_plan *base, int64_t bytes[HD_MAX_TENSORS]) {
    const heddle_rows_problem *p = &((const heddle_rows_plan *)base)->request.problem;
    bytes[SOURCE] = bytes[RESULT] = hd_rows_tensor_bytes(p);
    bytes[DY] = hd_is_backward(p) ? bytes[SOURCE] : 0;
    bytes[WEIGHT] = hd_is_norm(p) ? p->width * (int64_t)sizeof(float) : 0;
    bytes[BIAS] = p->operation == HEDDLE_LAYER_NORM ? bytes[WEIGHT] : 0;
    bytes[DWEIGHT] = hd_is_backward(p) ? bytes[WEIGHT] : 0;
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    const heddle_rows_plan *plan = (const heddle_rows_plan *)base;
    const heddle_rows_problem *p = &plan->request.problem;
    void *const *t = trial->tensors;
    heddle_rows_args args = {sizeof args, .dy = t[DY], .weight = t[WEIGHT], .dweight = t[DWEIGHT]};
    if (hd_is_backward(p)) {
        args.x = hd_is_norm(p) ? t[SOURCE] : NULL;
        args.y = hd_is_norm(p) ? NULL : t[SOURCE];
        args.dx = t[RESULT];
        args.dbias = t[BIAS];
    } else {
        args.x = t[SOURCE];
        args.bias = t[BIAS];
        args.y = t[RESULT];
    }
    return heddle_rows_run(plan, &args, &trial->context);
}

const hd_operation hd_rows_operation = {
    .name = "rows",
    .layout = HD_PLAN_LAYOUT(heddle_rows_plan),
    .runs_on_gpus = true,
    .blank_problem = &(const heddle_rows_problem)HEDDLE_ROWS_PROBLEM_INIT,
    .import = hd_rows_import_problem,
    .spell = spell,
    .make = hd_choose,
    .solvers = hd_rows_solvers,
    .propose = hd_rows_propose,
    .explain_problem = hd_rows_explain_problem,
    .explain_choice = hd_rows_explain_choice,
    .list_settings = list_settings,
    .was_offered = hd_rows_was_offered,
    .size_tensors = size_tensors,
    .run = run,
};
