#include "cli/calls/measurement.h"

void add_measurement_flags(command_line *line, measurement_settings *settings) {
    *settings = (measurement_settings){.seed = 1, .tolerance = -1, .seconds = -1};
    add_integer(line, "seed", "of the random tensors; default 1", &settings->seed, 0, INT64_MAX);
    add_real(line, "tolerance", "ERROR", "in place of the operation's own", &settings->tolerance, 0,
             1);
    add_switch(line, "exhaustive", "compare every value of a large convolution too",
               &settings->exhaustive);
}

void measurement_finish(measurement *m, int device, heddle_cuda_work *run, void *trial) {
    if (m->settings.tolerance >= 0)
        m->tolerance = m->settings.tolerance;
    m->passed = m->error <= m->tolerance;
    if (m->passed && m->settings.seconds >= 0)
        m->time = stopwatch_time(device, run, trial, m->settings.seconds);
}

json_t *measurement_as_json(const measurement *m) {
    json_t *members =
        json_pack("{s:b, s:o, s:f, s:I, s:I}", "passed", m->passed, "error",
                  number_as_json(m->error), "tolerance", m->tolerance, "values",
                  (json_int_t)m->values, "values_compared", (json_int_t)m->values_compared);
    if (m->time.runs)
        json_object_update_new(members,
                               json_pack("{s:f, s:i, s:I}", "seconds", m->time.seconds, "runs",
                                         m->time.runs, "bytes", (json_int_t)m->bytes));
    return members;
}
