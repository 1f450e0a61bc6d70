/* Convolution, as the planner, tuning, plan files and the log see it. */
#include "conv/cuda/plan.h"
#include "conv/packed_weights.h"
#include "conv/problem.h"
#include "epilogue/post_ops.h"

enum {
    SOURCE,
    DESTINATION,
    WEIGHTS,
    BIAS,
    ADDEND,
};

_Static_assert(sizeof(hd_conv_candidate) <= sizeof(hd_any_candidate), "the planner copies them");

static heddle_status import(const void *theirs, void *problem) {
    return hd_conv_import_problem(theirs, problem);
}

/* "size=56x56 kernel=3x3 ...", or with a depth "size=16x56x56 kernel=3x3x3 ...". */
static void spell_axes(hd_speller *s, heddle_conv_problem *p) {
    heddle_conv_axis *d = &p->depth, *h = &p->height, *w = &p->width;
    const bool has_depth = s->reading ? hd_count_in_word(s, "size", 'x') > 1 : hd_has_depth(p);
    const ptrdiff_t first = has_depth ? HD_DEPTH : HD_HEIGHT;
    const char *crosses = has_depth ? "xx" : "x";
    int64_t *sizes[] = {&d->input, &h->input, &w->input};
    int64_t *kernel[] = {&d->kernel, &h->kernel, &w->kernel};
    int64_t *strides[] = {&d->stride, &h->stride, &w->stride};
    int64_t *dilations[] = {&d->dilation, &h->dilation, &w->dilation};
    int64_t *pads[] = {&d->pad_before, &d->pad_after,  &h->pad_before,
                       &h->pad_after,  &w->pad_before, &w->pad_after};
    hd_spell_numbers(s, "size", crosses, sizes + first);
    hd_spell_numbers(s, "kernel", crosses, kernel + first);
    hd_spell_numbers(s, "stride", crosses, strides + first);
    hd_spell_numbers(s, "dilation", crosses, dilations + first);
    hd_spell_numbers(s, "padding", has_depth ? ":x:x:" : ":x:", pads + 2 * first);
}

static void spell(hd_speller *s, void *problem) {
    heddle_conv_problem *p = problem;
    hd_spell_choice(s, "pass", "forward|backward-data|backward-weights", &p->pass);
    hd_spell_choice(s, "layout", "nchw|nhwc", &p->layout);
    hd_spell_flag(s, "packed", &p->packed_weights);
    hd_spell_number(s, "batch", &p->batch);
    hd_spell_numbers(s, "channels", ":", (int64_t *[]){&p->in_channels, &p->out_channels});
    hd_spell_number(s, "groups", &p->groups);
    spell_axes(s, p);
    if (s->reading || p->dtype != HEDDLE_FLOAT32) /* which goes without saying */
        hd_spell_dtype(s, "dtype", &p->dtype);
    if (s->reading || p->allow_tf32)
        hd_spell_flag(s, "tf32", &p->allow_tf32);
    if (s->as_key)
        return;
    if (s->reading || p->float32_parameters)
        hd_spell_flag(s, "float32_parameters", &p->float32_parameters);
    hd_spell_choice(s, "weight_layout", "nchw|nhwc", &p->weight_layout);
    hd_spell_post_ops(s, p->post_ops, &p->post_op_count);
}

/* ---- Candidates ---- */

static hd_solvers solvers(const hd_plan *base) {
    if (hd_gpu_of(base))
        return hd_gpu_conv_solvers();
    return hd_conv_solvers(((const heddle_conv_plan *)base)->request.problem.pass);
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    const hd_conv_candidate *chosen = &plan->chosen;
    if (hd_gpu_of(base)) {
        hd_gpu_conv_list_settings(plan, settings);
        return;
    }
    hd_add_number(settings, "workers", chosen->workers);
    hd_conv_method_of(chosen->solver)->list_settings(chosen, settings);
}

/* ---- Measuring ---- */

static void size_tensors(const hd_plan *base, int64_t bytes[HD_MAX_TENSORS]) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    const hd_conv *conv = &plan->conv;
    bytes[SOURCE] = hd_source_bytes(conv);
    bytes[DESTINATION] = hd_destination_bytes(conv);
    bytes[WEIGHTS] = hd_plain_weight_bytes(conv);
    bytes[BIAS] = hd_bias_bytes(conv);
    bytes[ADDEND] = hd_has_sum(&plan->request.problem) ? bytes[DESTINATION] : 0;
}

static heddle_status prepare(const hd_plan *base, hd_trial *trial) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    heddle_conv_packed *packed = NULL;
    void *weights = trial->tensors[WEIGHTS];
    if (hd_reads_packed(&plan->request.problem))
        HD_TRY(hd_gpu_of(base) ? hd_conv_packed_at(plan, weights, &packed)
                               : heddle_conv_pack_tensor(plan, weights, NULL, &packed));
    trial->prepared = packed;
    return HEDDLE_OK;
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    void *const *t = trial->tensors;
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = t[SOURCE];
    args.dy = t[plan->conv.pass == HEDDLE_CONV_BACKWARD_DATA ? SOURCE : DESTINATION];
    args.y = args.dx = t[DESTINATION];
    args.weight = args.dweight = t[WEIGHTS];
    args.bias = args.dbias = t[BIAS];
    args.addend = t[ADDEND];
    const heddle_conv_problem *p = &plan->request.problem;
    args.slopes = heddle_post_ops_read_slopes(p->post_ops, p->post_op_count) ? t[BIAS] : NULL;
    args.packed = trial->prepared;
    return heddle_conv_run_tensors(plan, &args, &trial->context);
}

const hd_operation hd_conv_operation = {
    .name = "conv",
    .multiplies_matrices = true,
    .layout = HD_PLAN_LAYOUT(heddle_conv_plan),
    .runs_on_gpus = true,
    .blank_problem = &(const heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT,
    .import = import,
    .spell = spell,
    .make = hd_conv_make_plan,
    .solvers = solvers,
    .propose = hd_conv_propose,
    .varies_threads = true,
    .explain_problem = hd_conv_explain_problem,
    .explain_choice = hd_conv_explain_choice,
    .list_settings = list_settings,
    .size_tensors = size_tensors,
    .prepare = prepare,
    .run = run,
};
