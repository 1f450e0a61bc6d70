/* Batch norm, as the planner, tuning, plan files and the log see it. */
#include "batch_norm/plan.h"
#include "epilogue/post_ops.h"

enum {
    X,
    DY,
    RESULT,
    MASK,
    FIRST, /* mean, or the running mean */
    SECOND,
    TOTALS,
    FOLDED_BIAS,
};

static void spell(hd_speller *s, void *problem) {
    heddle_batch_norm_problem *p = problem;
    hd_spell_choice(s, "pass",
                    "training|inference|backward|backward-frozen|moments|merge|apply|"
                    "backward-sums|backward-apply|fold",
                    &p->pass);
    hd_spell_dtype(s, "dtype", &p->dtype);
    hd_spell_choice(s, "layout", "nchw|nhwc", &p->layout);
    hd_spell_numbers(s, "shape", "xx", (int64_t *[]){&p->batch, &p->channels, &p->space});
    hd_spell_flag(s, "relu", &p->relu);
    hd_spell_post_ops(s, p->post_ops, &p->post_op_count);
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    const heddle_batch_norm_plan *plan = (const heddle_batch_norm_plan *)base;
    if (plan->request.device.on_gpu) {
        const hd_batch_norm_launch *l = &plan->chosen.launch;
        hd_add_number(settings, "blocks", l->launch.blocks);
        hd_add_number(settings, "threads", l->launch.threads);
        hd_add_number(settings, "channels", l->strips.group_channels);
    } else {
        const hd_batch_norm_rounds *r = &plan->chosen.rounds;
        hd_add_number(settings, "workers", r->workers);
        hd_add_number(settings, "rounds", r->rounds);
        hd_add_number(settings, "channel_parts", r->parts.blocks);
        hd_add_number(settings, "stream", r->stream);
    }
}

/* ---- Measuring ---- */

static void size_tensors(const hd_plan *base, int64_t bytes[HD_MAX_TENSORS]) {
    const heddle_batch_norm_problem *p = &((const heddle_batch_norm_plan *)base)->request.problem;
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    const bool merges = p->pass == HEDDLE_BATCH_NORM_MERGE;
    const bool masks = p->relu && (sweeps.backward || (sweeps.sums && sweeps.writes));
    bytes[X] = hd_batch_norm_tensor_bytes(p);
    bytes[DY] = sweeps.backward ? bytes[X] : 0;
    bytes[RESULT] = sweeps.writes ? bytes[X] : 0;
    bytes[MASK] = masks ? 4 * HEDDLE_BATCH_NORM_MASK_WORDS(hd_batch_norm_elements(p)) : 0;
    bytes[FIRST] = bytes[SECOND] = bytes[FOLDED_BIAS] = p->channels * (int64_t)sizeof(float);
    bytes[TOTALS] = (merges ? p->batch : 1) * 3 * p->channels * (int64_t)sizeof(double);
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    const heddle_batch_norm_plan *plan = (const heddle_batch_norm_plan *)base;
    const heddle_batch_norm_pass pass = plan->request.problem.pass;
    void *const *t = trial->tensors;
    heddle_batch_norm_args args = {sizeof args, t[X], .dy = t[DY], .mask = t[MASK]};
    *(hd_sweeps_of(pass).backward ? &args.dx : &args.y) = t[RESULT];
    if (pass == HEDDLE_BATCH_NORM_INFERENCE || pass == HEDDLE_BATCH_NORM_FOLD) {
        args.running_mean = t[FIRST];
        args.running_var = t[SECOND];
    } else if (pass != HEDDLE_BATCH_NORM_MOMENTS) {
        args.mean = t[FIRST];
        args.invstd = t[SECOND];
    }
    if (pass == HEDDLE_BATCH_NORM_MOMENTS || pass == HEDDLE_BATCH_NORM_MERGE)
        args.moments = t[TOTALS];
    if (pass == HEDDLE_BATCH_NORM_BACKWARD_SUMS || pass == HEDDLE_BATCH_NORM_BACKWARD_APPLY)
        args.sums = t[TOTALS];
    if (pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN)
        args.dweight = t[TOTALS];
    if (pass == HEDDLE_BATCH_NORM_FOLD)
        args.folded_bias = t[FOLDED_BIAS];
    return heddle_batch_norm_run(plan, &args, &trial->context);
}

const hd_operation hd_batch_norm_operation = {
    .name = "batch-norm",
    .layout = HD_PLAN_LAYOUT(heddle_batch_norm_plan),
    .runs_on_gpus = true,
    .blank_problem = &(const heddle_batch_norm_problem)HEDDLE_BATCH_NORM_PROBLEM_INIT,
    .import = hd_batch_norm_import_problem,
    .spell = spell,
    .make = hd_choose,
    .solvers = hd_batch_norm_solvers,
    .propose = hd_batch_norm_propose,
    .explain_problem = hd_batch_norm_explain_problem,
    .explain_choice = hd_batch_norm_explain_choice,
    .list_settings = list_settings,
    .size_tensors = size_tensors,
    .run = run,
};
