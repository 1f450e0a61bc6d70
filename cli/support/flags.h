/* A command's flags: declared once, for getopt_long() and for --help alike.
 *
 *   command_line line = {.usage = "info [options]", .about = ..., .examples = ...};
 *   add_switch(&line, "json", "print JSON", &json);
 *   const operands rest = parse_command_line(&line, argc, argv);
 *
 * A flag that is not given leaves its target as it was. A bad one ends the command. */
#ifndef CLI_SUPPORT_FLAGS_H
#define CLI_SUPPORT_FLAGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_FLAGS = 48
};

typedef struct flag flag;

/* Stores a flag's value in its target. It is called once each time the flag is given. */
typedef void flag_reader(const flag *f, const char *text);

struct flag {
    const char *name;        /* without the dashes; NULL for a heading */
    const char *placeholder; /* stands for the value in --help; NULL if the flag takes none */
    const char *help;
    flag_reader *read;
    void *target;
    int64_t least, most; /* of a number */
    bool given;
};

typedef struct {
    const char *usage;    /* what follows "heddle" */
    const char *about;    /* a paragraph or two, without the last newline */
    const char *examples; /* indented lines, likewise */
    flag flags[MAX_FLAGS];
    int count;
} command_line;

typedef struct {
    char **words;
    int count;
} operands;

/* Starts a new section of --help. */
void add_heading(command_line *line, const char *heading);

void add_switch(command_line *line, const char *name, const char *help, bool *target);
void add_text(command_line *line, const char *name, const char *placeholder, const char *help,
              const char **target);
void add_integer(command_line *line, const char *name, const char *help, int64_t *target,
                 int64_t least, int64_t most);
void add_real(command_line *line, const char *name, const char *placeholder, const char *help,
              double *target, int64_t least, int64_t most);

/* A size such as 4096, 48K, 1.5MiB or 2G. All units are powers of 1024. */
void add_bytes(command_line *line, const char *name, const char *help, int64_t *target);

/* One of the words of `choices`, which is written "nhwc|nchw". The target gets its index. */
void add_choice(command_line *line, const char *name, const char *choices, const char *help,
                int *target);

/* --threads, --reproducible and, unless the command has its own, --plans. They change the library's
 * settings. */
void add_threads_flag(command_line *line);

/* A flag with a reader of your own. */
void add_flag(command_line *line, flag f);

/* Reads the flags, wherever they stand after argv[0], and returns the other arguments. Given
 * --help, it prints that and exits. */
operands parse_command_line(command_line *line, int argc, char **argv);

bool flag_given(const command_line *line, const char *name);

/* For readers: `text` as a number in the flag's range. */
int64_t flag_integer(const flag *f, const char *text);
double flag_real(const flag *f, const char *text);

#endif
