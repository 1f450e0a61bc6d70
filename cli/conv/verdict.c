#include "cli/conv/verdict.h"

void add_check_flags(command_line *line, check_settings *settings) {
    add_integer(line, "seed", "of the random tensors; default 1", &settings->seed, 0, INT64_MAX);
    add_real(line, "tolerance", "ERROR", "relative L2; default 1e-5, or 2e-5 for gradients",
             &settings->tolerance, 0, 1);
    add_switch(line, "exhaustive", "compare every value of large results too",
               &settings->exhaustive);
}

json_t *verdict_as_json(const verdict *v) {
    return json_pack("{s:b, s:o, s:f, s:I, s:I}", "passed", v->passed, "error",
                     number_as_json(v->error), "tolerance", v->tolerance, "values_compared",
                     (json_int_t)v->compared, "values", (json_int_t)v->values);
}
