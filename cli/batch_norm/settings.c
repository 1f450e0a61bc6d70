#include "cli/batch_norm/settings.h"

#include "cli/support/fail.h"

enum {
    MAX_EPS = 1000000000
};

void batch_norm_add_flags(command_line *line, batch_norm_settings *s) {
    s->problem = (heddle_batch_norm_problem)HEDDLE_BATCH_NORM_PROBLEM_INIT;
    s->eps = s->problem.eps;
    add_switch(line, "json", "print JSON", &s->json);
    add_choice(line, "pass", "training|inference|backward|backward-frozen", "default training",
               &s->pass);
    add_choice(line, "layout", "nchw|nhwc", "channels first (default) or last", &s->layout);
    add_switch(line, "relu", "a ReLU follows, and keeps a mask for the backward pass",
               &s->problem.relu);
    add_real(line, "eps", "E", "default 1e-5", &s->eps, 0, MAX_EPS);
    add_placement_flags(line, &s->place);
}

operands batch_norm_parse(command_line *line, int argc, char **argv, batch_norm_settings *s) {
    const operands rest = parse_command_line(line, argc, argv);
    check_placement(line, &s->place);
    s->problem.pass = (heddle_batch_norm_pass)s->pass;
    s->problem.layout = (heddle_layout)s->layout;
    s->problem.eps = (float)s->eps;
    return rest;
}

const char *batch_norm_pass_word(const batch_norm_settings *s) {
    return (const char *[]){"training", "inference", "backward", "backward-frozen"}[s->pass];
}

heddle_batch_norm_plan *batch_norm_plan_for(const batch_norm_settings *s) {
    heddle_gpu gpu;
    const heddle_plan_options options = placement_options(&s->place, &gpu);
    heddle_batch_norm_plan *plan = NULL;
    require(heddle_batch_norm_plan_create(&s->problem, &options, &plan));
    return plan;
}
