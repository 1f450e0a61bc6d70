/* The commands for the row operations and bit packing. Each takes the arguments from the
 * operation's name on, and returns the exit status. */
#ifndef CLI_ROWS_COMMANDS_H
#define CLI_ROWS_COMMANDS_H

int rows_plan(int operation, int argc, char **argv);
int rows_check(int operation, int argc, char **argv);
int rows_bench(int operation, int argc, char **argv);
int rows_tune(int operation, int argc, char **argv);
int rows_run(int operation, int argc, char **argv);

#endif
