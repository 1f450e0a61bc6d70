/* Packing and unpacking bits, as the planner, tuning, plan files and the log see them. */
#include "base/arithmetic.h"
#include "bitpack/plan.h"
#include "bitpack/problem.h"

enum {
    VALUES,
    BITS,
    THRESHOLD,
};

static void spell(hd_speller *s, void *problem) {
    heddle_bitpack_problem *p = problem;
    hd_spell_choice(s, "pass", "pack|unpack", &p->pass);
    hd_spell_numbers(s, "shape", "x", (int64_t *[]){&p->rows, &p->width});
    hd_spell_choice(s, "bit_order", "big|little", &p->bit_order);
    if (p->pass == HEDDLE_BITPACK_UNPACK)
        return;
    hd_spell_dtype(s, "dtype", &p->dtype);
    hd_spell_choice(s, "threshold", "host|scalar|per-column", &p->threshold_kind);
    hd_spell_dtype(s, "threshold_dtype", &p->threshold_dtype);
}

static void list_settings(const hd_plan *base, hd_words *settings) {
    const heddle_bitpack_plan *plan = (const heddle_bitpack_plan *)base;
    if (plan->request.device.on_gpu)
        return;
    hd_add_number(settings, "workers", plan->chosen.workers);
    hd_add_number(settings, "tasks", plan->chosen.tasks);
}

static void size_tensors(const hd_plan *base, int64_t bytes[HD_MAX_TENSORS]) {
    const heddle_bitpack_problem *p = &((const heddle_bitpack_plan *)base)->request.problem;
    bytes[VALUES] = p->rows * p->width * (int64_t)heddle_dtype_bytes(p->dtype);
    bytes[BITS] = p->rows * hd_divide_up(p->width, 8);
    if (p->threshold_kind != HEDDLE_THRESHOLD_HOST_SCALAR)
        bytes[THRESHOLD] = (p->threshold_kind == HEDDLE_THRESHOLD_SCALAR ? 1 : p->width) *
                           (int64_t)heddle_dtype_bytes(p->threshold_dtype);
}

static heddle_status run(const hd_plan *base, const hd_trial *trial) {
    static const uint64_t zero = 0; /* in any dtype */
    void *const *t = trial->tensors;
    const heddle_bitpack_args args = {sizeof args, t[VALUES], t[THRESHOLD] ? t[THRESHOLD] : &zero,
                                      t[BITS], t[VALUES]};
    return heddle_bitpack_run((const heddle_bitpack_plan *)base, &args, &trial->context);
}

const hd_operation hd_bitpack_operation = {
    .name = "bitpack",
    .layout = HD_PLAN_LAYOUT(heddle_bitpack_plan),
    .runs_on_gpus = true,
    .blank_problem = &(const heddle_bitpack_problem)HEDDLE_BITPACK_PROBLEM_INIT,
    .import = hd_bitpack_import_problem,
    .spell = spell,
    .make = hd_choose,
    .solvers = hd_bitpack_solvers,
    .propose = hd_bitpack_propose,
    .explain_problem = hd_bitpack_explain_problem,
    .explain_choice = hd_bitpack_explain_choice,
    .list_settings = list_settings,
    .size_tensors = size_tensors,
    .run = run,
};
