/* Convolution, as tuning, plan files and the log see it. */
#include "conv/plan.h"
#include "conv/problem.h"

enum {
    SOURCE,
    DESTINATION,
    WEIGHTS,
    BIAS,
    ADDEND,
};

static heddle_status import(const void *theirs, void *problem) {
    return hd_conv_import_problem(theirs, problem);
}

static void spell_post_ops(hd_speller *s, heddle_conv_problem *p) {
    unsigned kinds[HEDDLE_MAX_POST_OPS];
    for (int64_t i = 0; i < p->post_op_count; i++)
        kinds[i] = p->post_ops[i].kind;
    hd_spell_choices(s, "post_ops", "relu|clamp|sum", kinds, &p->post_op_count, HD_COUNT(kinds));
    for (int64_t i = 0; i < p->post_op_count; i++)
        p->post_ops[i] = (heddle_post_op){kinds[i], .high = 6, .scale = 1};
}

static void spell(hd_speller *s, void *problem) {
    heddle_conv_problem *p = problem;
    heddle_conv_axis *h = &p->height, *w = &p->width;
    hd_spell_choice(s, "pass", "forward|backward-data|backward-weights", &p->pass);
    hd_spell_choice(s, "layout", "nchw|nhwc", &p->layout);
    hd_spell_flag(s, "packed", &p->packed_weights);
    hd_spell_number(s, "batch", &p->batch);
    hd_spell_numbers(s, "channels", ":", (int64_t *[]){&p->in_channels, &p->out_channels});
    hd_spell_number(s, "groups", &p->groups);
    hd_spell_numbers(s, "size", "x", (int64_t *[]){&h->input, &w->input});
    hd_spell_numbers(s, "kernel", "x", (int64_t *[]){&h->kernel, &w->kernel});
    hd_spell_numbers(s, "stride", "x", (int64_t *[]){&h->stride, &w->stride});
    hd_spell_numbers(s, "dilation", "x", (int64_t *[]){&h->dilation, &w->dilation});
    hd_spell_numbers(s, "padding", ":x:",
                     (int64_t *[]){&h->pad_before, &h->pad_after, &w->pad_before, &w->pad_after});
    if (s->as_key)
        return;
    hd_spell_choice(s, "weight_layout", "nchw|nhwc", &p->weight_layout);
    spell_post_ops(s, p);
}

/* ---- Candidates ---- */

typedef struct {
    heddle_conv_plan copy;
    const hd_offers *offers;
} offering;

static void offer_one(void *visitor, const hd_conv_candidate *candidate) {
    offering *o = visitor;
    o->copy.chosen = *candidate;
    hd_offer(o->offers, &o->copy.base,
             (heddle_rival){candidate->solver->name, .cycles = candidate->cycles,
                            .workspace_bytes = (size_t)candidate->workspace_bytes});
}

static void offer(const hd_plan *base, const hd_offers *offers) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    offering o = {*plan, offers};
    hd_conv_search search = {&plan->conv, &plan->target, .visit = offer_one, .visitor = &o};
    for (size_t i = 0; (search.solver = hd_conv_solver_at(plan->conv.pass, i)); i++)
        hd_conv_propose(plan, &search);
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    const hd_conv_candidate *chosen = &((const heddle_conv_plan *)base)->chosen;
    hd_add_number(settings, "workers", chosen->workers);
    chosen->solver->method->list_settings(chosen, settings);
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
    if (plan->conv.packed_weights && plan->conv.pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        HD_TRY(heddle_conv_pack(plan, trial->tensors[WEIGHTS], NULL, &packed));
    trial->prepared = packed;
    return HEDDLE_OK;
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)base;
    void *const *t = trial->tensors;
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = t[SOURCE];
    args.dy = t[plan->conv.pass == HEDDLE_CONV_BACKWARD_DATA ? SOURCE : DESTINATION];
    args.y = args.dx = t[DESTINATION];
    args.weight = args.dweight = t[WEIGHTS];
    args.bias = args.dbias = t[BIAS];
    args.addend = t[ADDEND];
    args.packed = trial->prepared;
    return heddle_conv_run(plan, &args, &trial->context);
}

const hd_operation hd_conv_operation = {
    .name = "conv",
    .layout = HD_PLAN_LAYOUT(heddle_conv_plan, target),
    .blank_problem = &(const heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT,
    .import = import,
    .spell = spell,
    .make = hd_conv_make_plan,
    .offer = offer,
    .list_settings = list_settings,
    .size_tensors = size_tensors,
    .prepare = prepare,
    .run = run,
};
