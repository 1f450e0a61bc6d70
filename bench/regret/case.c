#include "bench/regret/case.h"

#include <string.h>

static void enter(void *visitor, const hd_plan *candidate) {
    field *f = visitor;
    const hd_words name = hd_choice_of(candidate);
    int place = 0;
    while (place < f->count && strcmp(f->contenders[place].name.text, name.text) != 0)
        place++;
    if (place == f->count)
        f->contenders = grown(f->contenders, f->count++, sizeof *f->contenders);
    f->contenders[place].plan = (heddle_conv_plan){.base.operation = &hd_conv_operation};
    hd_plan_assign(&f->contenders[place].plan.base, candidate);
    f->contenders[place].name = name;
    f->contenders[place].index = f->offered++;
}

field field_of(const heddle_conv_problem *problem, const heddle_plan_options *options) {
    heddle_conv_plan *plan = NULL;
    require(heddle_conv_plan_create(problem, options, &plan));
    field f = {0};
    enter(&f, &plan->base);
    f.offered = 0;
    require(hd_visit_candidates(&plan->base, enter, &f));
    heddle_conv_plan_free(plan);
    return f;
}
