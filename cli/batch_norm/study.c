/* Planning, tuning, checking and timing a batch norm on random tensors of a given shape. */
#include "cli/batch_norm/commands.h"

#include "cli/batch_norm/descriptor.h"
#include "cli/batch_norm/settings.h"
#include "cli/calls/tuning.h"
#include "cli/support/memory.h"
#include "cli/support/outcome.h"
#include "cli/trial/batch_norm.h"

#include <inttypes.h>
#include <stdlib.h>

#define USAGE BATCH_NORM " SHAPE [options]"
#define SHAPE_HELP                                                                                 \
    "\n\nSHAPE is written as for benchdnn: mb16ic64ih56 is a batch of 16 with 64 channels of\n"    \
    "56 x 56. iw gives another width, id a depth, and mb512ic1024 has no space at all."

typedef struct {
    batch_norm_settings settings;
    bool adds;
    heddle_batch_norm_plan *plan;
} study;

static void study_start(command_line *line, int argc, char **argv, study *t) {
    batch_norm_settings *s = &t->settings;
    int dtype = HEDDLE_FLOAT32;
    add_choice(line, "dtype", "float32|float16|bfloat16", "default float32", &dtype);
    add_switch(line, "add", "add a tensor before the ReLU, or give its gradient", &t->adds);
    batch_norm_add_flags(line, s);
    const operands rest = batch_norm_parse(line, argc, argv, s);
    if (rest.count != 1)
        fail(BATCH_NORM " needs one shape, such as mb16ic64ih56, but has %d", rest.count);
    refusal why;
    if (!batch_norm_descriptor_parse(rest.words[0], &s->problem, &why))
        fail("'%.60s' is no batch norm: %s", rest.words[0], why.reason);
    if (flag_given(line, "eps"))
        s->problem.eps = (float)s->eps;
    s->problem.dtype = (heddle_dtype)dtype;
    t->plan = batch_norm_plan_for(s);
}

static const char *layout_word(const heddle_batch_norm_problem *p) {
    return p->layout == HEDDLE_NCHW ? "nchw" : "nhwc";
}

/* NULL without --json. */
static json_t *study_as_json(const study *t) {
    const batch_norm_settings *s = &t->settings;
    const heddle_batch_norm_problem *p = &s->problem;
    if (!s->json)
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:I, s:I, s:I, s:b, s:b, s:s}", "operation",
                     BATCH_NORM, "pass", batch_norm_pass_word(s), "device",
                     placement_kind(&s->place), "dtype", heddle_dtype_name(p->dtype), "layout",
                     layout_word(p), "batch", (json_int_t)p->batch, "channels",
                     (json_int_t)p->channels, "space", (json_int_t)p->space, "relu", p->relu, "add",
                     t->adds, "algorithm", heddle_batch_norm_plan_algorithm(t->plan));
}

int batch_norm_plan(int argc, char **argv) {
    command_line line = {
        .usage = "plan " USAGE,
        .about = "Explains a batch norm's plan: its passes, its blocks of channels, their split\n"
                 "among threads, and the bytes that it expects from memory. Nothing is run, and\n"
                 "--arch needs no GPU." SHAPE_HELP,
        .examples = "  heddle plan batch-norm mb16ic64ih112 --pass backward\n"
                    "  heddle plan batch-norm mb64ic256ih56 --layout nhwc --arch sm_90",
    };
    study t = {0};
    add_planning_flags(&line, &t.settings.place);
    study_start(&line, argc, argv, &t);
    heddle_explanation *explanation = NULL;
    require(heddle_batch_norm_plan_explain(t.plan, &explanation));
    report_explanation(study_as_json(&t), explanation);
    heddle_batch_norm_plan_free(t.plan);
    return EXIT_SUCCESS;
}

int batch_norm_tune(int argc, char **argv) {
    command_line line = {
        .usage = "tune " USAGE,
        .about = TUNE_ABOUT SHAPE_HELP,
        .examples = "  heddle tune batch-norm mb16ic256ih56 --layout nhwc --plans plans.txt",
    };
    tune_settings settings;
    tune_add_flags(&line, &settings);
    study t = {0};
    study_start(&line, argc, argv, &t);
    heddle_batch_norm_plan_free(t.plan);
    call c = call_of_kind(&batch_norm_calls);
    c.problem.norm = t.settings.problem;
    settings.json = t.settings.json;
    return tune_placed_call(&settings, &t.settings.place, c);
}

/* Times it too, unless `seconds` is negative. */
static int check_and_report(const study *t, double seconds) {
    const batch_norm_settings *s = &t->settings;
    const heddle_batch_norm_problem *p = &s->problem;
    require_memory("the check", batch_norm_count(p, NORM_X) * BATCH_NORM_CHECK_BYTES_PER_ELEMENT);
    batch_norm_trial trial =
        batch_norm_trial_start(&(batch_norm_recipe){*p, s->place.device, .adds = t->adds}, t->plan);
    outcome o = {.error = batch_norm_trial_check(&trial),
                 .tolerance = tensor_tolerance(p->dtype),
                 .device = s->place.device,
                 .run = batch_norm_trial_run,
                 .trial = &trial};
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        o.bytes += tensor_bytes(&trial.tensors[role]);
    if (!s->json)
        printf(BATCH_NORM " %s, %" PRId64 " x %" PRId64 " x %" PRId64
                          " %s in %s, on %s with the algorithm %s\n",
               batch_norm_pass_word(s), p->batch, p->channels, p->space,
               heddle_dtype_name(p->dtype), layout_word(p),
               o.device == DEVICE_CPU ? "the CPU" : "the GPU",
               heddle_batch_norm_plan_algorithm(t->plan));
    const int status = report_outcome(study_as_json(t), &o, seconds);
    batch_norm_trial_free(&trial);
    heddle_batch_norm_plan_free(t->plan);
    return status;
}

int batch_norm_check(int argc, char **argv) {
    command_line line = {
        .usage = "check " USAGE,
        .about = "Runs a batch norm on random tensors, and compares every value with plain loops\n"
                 "in float64. Exits with 1 if any is too far off." SHAPE_HELP,
        .examples = "  heddle check batch-norm mb16ic64ih56 --relu --add --dtype bfloat16",
    };
    study t = {0};
    study_start(&line, argc, argv, &t);
    return check_and_report(&t, -1);
}

int batch_norm_bench(int argc, char **argv) {
    command_line line = {
        .usage = "bench " USAGE,
        .about = "Checks a batch norm as heddle check does, and gives its median time beside that\n"
                 "of a copy that moves as many bytes. On a GPU each run starts with a cold "
                 "L2." SHAPE_HELP,
        .examples = "  heddle bench batch-norm mb16ic64ih112\n"
                    "  heddle bench batch-norm mb16ic64ih112 --algorithm unbalanced",
    };
    study t = {0};
    double seconds = 0.2;
    add_real(&line, "seconds", "S", "how long to time each of the two; default 0.2", &seconds, 0,
             3600);
    study_start(&line, argc, argv, &t);
    return check_and_report(&t, seconds);
}
