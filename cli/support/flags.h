/* A command's flags: declared once, for getopt_long() and for --help alike.
 *
 *   command_line line = {.name = "info", .usage = "[options]", .about = ..., .examples = ...};
 *   add_switch(&line, "json", "print JSON", &json);
 *   const operands rest = parse_command_line(&line, argc, argv);
 *
 * A flag that is not given leaves its target as it was. A bad one ends the command. */
#ifndef CLI_SUPPORT_FLAGS_H
#define CLI_SUPPORT_FLAGS_H

#include "cli/support/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_FLAGS = 64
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
    const char *text;    /* its last value, which is empty for a switch; NULL if it is not given */
};

typedef struct {
    const char *name, *usage;    /* what follows "heddle", and what follows that */
    const char *about, *details; /* paragraphs without the last newline; the second may be NULL */
    const char *examples;        /* indented lines, likewise */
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
void add_float(command_line *line, const char *name, const char *placeholder, const char *help,
               float *target, int64_t least, int64_t most);

/* A file, for which - stands for /dev/stdin, or for /dev/stdout if it is `written`. */
void add_path(command_line *line, const char *name, const char *help, bool written,
              const char **target);

/* A size such as 4096, 48K, 1.5MiB or 2G. All units are powers of 1024. */
void add_bytes(command_line *line, const char *name, const char *help, int64_t *target);

/* One of the words of `choices`, which is written "nhwc|nchw". The target, an int or an enum, gets
 * its index. */
void add_choice(command_line *line, const char *name, const char *choices, const char *help,
                void *target);

/* The first is -1, and the second empty, if there is no such word. Case does not count, and _
 * stands for -. */
int choice_index(const char *choices, const char *word);
short_text choice_at(const char *choices, int index);

/* A flag with a reader of your own. */
void add_flag(command_line *line, flag f);

/* Reads the flags, wherever they stand after argv[0], and returns the other arguments. Given
 * --help, it prints that and exits. */
operands parse_command_line(command_line *line, int argc, char **argv);

/* NULL if the command has none. */
const flag *flag_named(const command_line *line, const char *name);
bool flag_given(const command_line *line, const char *name);

/* Fails, with "--NAME why", if one of `names` is given. They are written as choices are. */
void refuse_flags(const command_line *line, const char *names, const char *why);

/* Reads the flags whose targets lie in one struct again, into the same members of another. */
void reread_flags(const command_line *line, const void *original, void *other, size_t bytes);

/* For readers: `text` as a number in the flag's range, or as an index into its placeholder. */
int64_t flag_integer(const flag *f, const char *text);
int flag_choice(const flag *f, const char *text);

#endif
