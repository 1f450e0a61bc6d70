/* The commands for batch norm. Each takes the arguments from its name on, and returns the exit
 * status. */
#ifndef CLI_BATCH_NORM_COMMANDS_H
#define CLI_BATCH_NORM_COMMANDS_H

#define BATCH_NORM "batch-norm"

int batch_norm_plan(int argc, char **argv);
int batch_norm_check(int argc, char **argv);
int batch_norm_bench(int argc, char **argv);
int batch_norm_tune(int argc, char **argv);
int batch_norm_run(int argc, char **argv);

#endif
