/* The commands, one to a file. Each takes the arguments from its own name on, and returns the exit
 * status. main.c lists them. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

int command_info(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_check(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_run(int argc, char **argv);
int command_occupancy(int argc, char **argv);

#endif
