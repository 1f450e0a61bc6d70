#include "cli/commands/commands.h"

#include "cli/calls/tuning.h"
#include "cli/conv/workload.h"

#include <stdlib.h>

int command_tune(int argc, char **argv) {
    command_line line = {
        .usage = "tune " CONV_USAGE,
        .about = TUNE_ABOUT "\n\n" CONV_LAYERS_HELP "\n" LOG_HELP,
        .examples = "  heddle tune resnet18 --batch 16 --plans plans.txt\n"
                    "  heddle tune calls.log --budget 60",
    };
    tune_settings settings;
    tune_add_flags(&line, &settings);
    add_switch(&line, "json", "print JSON", &settings.json);
    call_log log = {0};
    workload w = workload_from_command_line(&line, argc, argv, &log);

    call *calls = allocated(calloc((size_t)w.count + (size_t)log.count, sizeof *calls));
    int count = 0;
    for (int i = 0; i < w.count; i++) {
        calls[count] = w.pattern;
        calls[count++].problem.conv = w.layers[i].layer.problem;
    }
    for (int i = 0; i < log.count; i++)
        if (log.calls[i]->call.kind)
            calls[count++] = log.calls[i]->call;
    const int status = tune_calls(&settings, calls, count);
    free(calls);
    log_free(&log);
    workload_free(&w);
    return status;
}
