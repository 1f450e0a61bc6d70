#include "cli/calls/call.h"
#include "cli/commands/commands.h"
#include "cli/support/output.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"info", command_info, "describe this machine as the planner sees it"},
    {"plan", command_plan, "explain how layers would run, and why"},
    {"check", command_check, "compare layers with the float64 reference"},
    {"bench", command_bench, "check layers, and time them"},
    {"tune", command_tune, "measure the best few plans, and save the winners"},
    {"run", command_run, "run an operation on .npy files"},
    {"occupancy", command_occupancy, "tell what limits a CUDA kernel, and what to change"},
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
    fprintf(stream,
            "\nAn operation may follow plan, check, bench, tune and run. The default is conv.\n"
            "  %s\n\n"
            "Each command takes --help and --json. The exit status is 1 after a failed check,\n"
            "and 2 after any other error. heddle --version prints the version.\n\n"
            "Examples:\n  heddle bench resnet18\n  heddle bench softmax --width 1000\n",
            operation_words());
}

static int dispatch(int argc, char **argv) {
    if (argc == 0) {
        print_usage(stderr);
        return EXIT_BAD_CALL;
    }
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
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
    output_handle_signals();
    heddle_set_warning_handler(warn);
    return flushed(dispatch(argc - 1, argv + 1));
}
