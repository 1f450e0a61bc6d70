#include "cli/support/flags.h"

#include "cli/support/fail.h"
#include "heddle/plan.h"
#include "heddle/run.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 28,
    FIRST_FLAG_CODE = 256, /* getopt_long() returns smaller codes for short options and errors */
};

/* ---- Values ---- */

int64_t flag_integer(const flag *f, const char *text) {
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < f->least || value > f->most)
        fail("--%s is '%s', but must be a whole number from %" PRId64 " to %" PRId64, f->name, text,
             f->least, f->most);
    return value;
}

double flag_real(const flag *f, const char *text) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= (double)f->least && value <= (double)f->most))
        fail("--%s is '%s', but must be a number from %" PRId64 " to %" PRId64, f->name, text,
             f->least, f->most);
    return value;
}

static void read_switch(const flag *f, const char *text) {
    (void)text;
    *(bool *)f->target = true;
}

static void read_text(const flag *f, const char *text) {
    *(const char **)f->target = text;
}

static void read_integer(const flag *f, const char *text) {
    *(int64_t *)f->target = flag_integer(f, text);
}

static void read_real(const flag *f, const char *text) {
    *(double *)f->target = flag_real(f, text);
}

static void read_bytes(const flag *f, const char *text) {
    static const char *const units[][3] = {{"", "B", "bytes"},
                                           {"K", "KB", "KiB"},
                                           {"M", "MB", "MiB"},
                                           {"G", "GB", "GiB"},
                                           {"T", "TB", "TiB"}};
    char *unit = NULL;
    const double amount = strtod(text, &unit);
    double bytes = NAN;
    for (int power = 0; power < (int)(sizeof units / sizeof *units); power++)
        for (int spelling = 0; spelling < 3; spelling++)
            if (strcasecmp(unit + strspn(unit, " "), units[power][spelling]) == 0)
                bytes = ldexp(amount, 10 * power);
    if (unit == text || !(bytes >= 0 && bytes < 0x1p62))
        fail("--%s is '%s', but must be a size such as 4096, 48K or 1.5MiB", f->name, text);
    *(int64_t *)f->target = (int64_t)bytes;
}

static void read_choice(const flag *f, const char *text) {
    const char *choice = f->placeholder;
    for (int index = 0; *choice; index++) {
        const size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncasecmp(choice, text, length) == 0) {
            *(int *)f->target = index;
            return;
        }
        choice += length + (choice[length] == '|');
    }
    fail("--%s is '%s', but must be one of %s", f->name, text, f->placeholder);
}

/* ---- Declaring ---- */

void add_flag(command_line *line, flag f) {
    if (line->count == MAX_FLAGS)
        abort();
    line->flags[line->count++] = f;
}

void add_heading(command_line *line, const char *heading) {
    add_flag(line, (flag){.help = heading});
}

void add_switch(command_line *line, const char *name, const char *help, bool *target) {
    add_flag(line, (flag){name, NULL, help, read_switch, .target = target});
}

void add_text(command_line *line, const char *name, const char *placeholder, const char *help,
              const char **target) {
    add_flag(line, (flag){name, placeholder, help, read_text, .target = target});
}

void add_integer(command_line *line, const char *name, const char *help, int64_t *target,
                 int64_t least, int64_t most) {
    add_flag(line, (flag){name, "N", help, read_integer, target, .least = least, .most = most});
}

void add_real(command_line *line, const char *name, const char *placeholder, const char *help,
              double *target, int64_t least, int64_t most) {
    add_flag(line,
             (flag){name, placeholder, help, read_real, target, .least = least, .most = most});
}

void add_bytes(command_line *line, const char *name, const char *help, int64_t *target) {
    add_flag(line, (flag){name, "SIZE", help, read_bytes, .target = target});
}

void add_choice(command_line *line, const char *name, const char *choices, const char *help,
                int *target) {
    add_flag(line, (flag){name, choices, help, read_choice, .target = target});
}

static void read_threads(const flag *f, const char *text) {
    require(heddle_set_num_threads((int)flag_integer(f, text)));
}

static void read_reproducible(const flag *f, const char *text) {
    (void)f;
    (void)text;
    heddle_set_reproducible(true);
}

static void read_plans(const flag *f, const char *text) {
    (void)f;
    require(heddle_load_plans(text));
}

static const flag *flag_named(const command_line *line, const char *name) {
    for (const flag *f = line->flags; f < line->flags + line->count; f++)
        if (f->name && strcmp(f->name, name) == 0)
            return f;
    return NULL;
}

void add_threads_flag(command_line *line) {
    add_flag(line, (flag){"threads", "N", "at most so many; default as in heddle info",
                          read_threads, .least = 1, .most = HEDDLE_MAX_THREADS});
    add_flag(line, (flag){"reproducible", NULL, "the same bits for any threads and batch",
                          .read = read_reproducible});
    if (!flag_named(line, "plans"))
        add_flag(line,
                 (flag){"plans", "FILE", "use the saved plans of heddle tune", .read = read_plans});
}

/* ---- Parsing ---- */

static void print_flag(const flag *f) {
    int width = printf("  --%s %s", f->name, f->placeholder ? f->placeholder : "");
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", f->help);
}

static _Noreturn void print_help(const command_line *line) {
    printf("Usage: heddle %s\n\n%s\n", line->usage, line->about);
    if (line->flags[0].name)
        puts("\nOptions:");
    for (const flag *f = line->flags; f < line->flags + line->count; f++) {
        if (f->name)
            print_flag(f);
        else
            printf("\n%s:\n", f->help);
    }
    printf("\nExamples:\n%s\n", line->examples);
    exit(EXIT_SUCCESS);
}

operands parse_command_line(command_line *line, int argc, char **argv) {
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}}, *next = options + 1;
    for (int i = 0; i < line->count; i++) {
        const flag *f = &line->flags[i];
        if (f->name)
            *next++ = (struct option){f->name, f->placeholder ? required_argument : no_argument,
                                      NULL, FIRST_FLAG_CODE + i};
    }
    for (int code = 0; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h')
            print_help(line);
        if (code == ':')
            fail("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt >= FIRST_FLAG_CODE)
            fail("--%s takes no value", line->flags[optopt - FIRST_FLAG_CODE].name);
        if (code == '?' && optopt)
            fail("unknown option -%c; --help lists the options", optopt);
        if (code == '?')
            fail("unknown option %s; --help lists the options", argv[optind - 1]);
        flag *f = &line->flags[code - FIRST_FLAG_CODE];
        f->read(f, optarg);
        f->given = true;
    }
    return (operands){argv + optind, argc - optind};
}

bool flag_given(const command_line *line, const char *name) {
    const flag *f = flag_named(line, name);
    return f && f->given;
}
