#include "cli/batch_norm/commands.h"
#include "cli/commands/commands.h"
#include "cli/rows/commands.h"
#include "cli/rows/settings.h"
#include "cli/support/fail.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
    int (*run_on_rows)(int operation, int argc, char **argv);
    int (*run_on_batch_norm)(int argc, char **argv);
} commands[] = {
    {"info", command_info, "describe this machine as the planner sees it", NULL, NULL},
    {"plan", command_plan, "explain how layers would run, and why", rows_plan, batch_norm_plan},
    {"check", command_check, "compare layers with the float64 reference", rows_check,
     batch_norm_check},
    {"bench", command_bench, "check layers, and time them", rows_bench, batch_norm_bench},
    {"tune", command_tune, "measure the best few plans, and save the winners", rows_tune,
     batch_norm_tune},
    {"run", command_run, "run an operation on .npy files", rows_run, batch_norm_run},
    {"occupancy", command_occupancy, "tell what limits a CUDA kernel, and what to change", NULL,
     NULL},
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

static void print_usage(FILE *stream) {
    fputs("Usage: heddle COMMAND [options]\n\n"
          "Deep-learning kernels that are planned for the machine.\n\nCommands:\n",
          stream);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\nplan, check, bench, tune and run are about convolution, unless their next word is\n"
          "one of " BATCH_NORM "|" ROW_OPERATIONS ".\n"
          "\nEach takes --help and --json. The exit status is 1 after a failed check, and 2 after\n"
          "a bad call. heddle --version prints the version.\n\n"
          "Examples:\n  heddle bench resnet18\n  heddle bench softmax --width 1000\n",
          stream);
}

static int dispatch(int argc, char **argv) {
    if (argc == 0) {
        print_usage(stderr);
        return EXIT_BAD_CALL;
    }
    const int operation = argc > 1 ? row_operation_named(argv[1]) : -1;
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[0], commands[i].name) != 0)
            continue;
        if (operation >= 0 && commands[i].run_on_rows)
            return commands[i].run_on_rows(operation, argc - 1, argv + 1);
        if (argc > 1 && strcmp(argv[1], BATCH_NORM) == 0 && commands[i].run_on_batch_norm)
            return commands[i].run_on_batch_norm(argc - 1, argv + 1);
        return commands[i].run(argc, argv);
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        print_usage(stdout);
    else if (strcmp(argv[0], "--version") == 0)
        printf("heddle %s\n", heddle_version());
    else
        fail("unknown command '%s'; heddle --help lists the commands", argv[0]);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8");
    heddle_set_warning_handler(warn);
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return status;
}
