#include "cli/support/flags.h"

#include "common/fail.h"

#include <ctype.h>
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

static double flag_real(const flag *f, const char *text) {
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

static void read_input_path(const flag *f, const char *text) {
    read_text(f, strcmp(text, "-") == 0 ? "/dev/stdin" : text);
}

static void read_output_path(const flag *f, const char *text) {
    read_text(f, strcmp(text, "-") == 0 ? "/dev/stdout" : text);
}

static void read_integer(const flag *f, const char *text) {
    *(int64_t *)f->target = flag_integer(f, text);
}

static void read_real(const flag *f, const char *text) {
    *(double *)f->target = flag_real(f, text);
}

static void read_float(const flag *f, const char *text) {
    *(float *)f->target = (float)flag_real(f, text);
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

short_text choice_at(const char *choices, int index) {
    for (; index > 0 && *choices; choices++)
        index -= *choices == '|';
    short_text word = {""};
    TEXT_APPEND(word.text, "%.*s", (int)strcspn(choices, "|"), choices);
    return word;
}

static bool is_spelled(const char *name, const char *word) {
    for (; *name && *name == (*word == '_' ? '-' : tolower((unsigned char)*word)); word++)
        name++;
    return !*name && !*word;
}

int choice_index(const char *choices, const char *word) {
    for (int index = 0; *choice_at(choices, index).text; index++)
        if (is_spelled(choice_at(choices, index).text, word))
            return index;
    return -1;
}

int flag_choice(const flag *f, const char *text) {
    const int index = choice_index(f->placeholder, text);
    if (index < 0)
        fail("--%s is '%s', but must be one of %s", f->name, text, f->placeholder);
    return index;
}

static void read_choice(const flag *f, const char *text) {
    *(int *)f->target = flag_choice(f, text);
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

void add_float(command_line *line, const char *name, const char *placeholder, const char *help,
               float *target, int64_t least, int64_t most) {
    add_flag(line,
             (flag){name, placeholder, help, read_float, target, .least = least, .most = most});
}

void add_path(command_line *line, const char *name, const char *help, bool written,
              const char **target) {
    add_flag(line, (flag){name, "FILE", help, written ? read_output_path : read_input_path,
                          .target = target});
}

void add_bytes(command_line *line, const char *name, const char *help, int64_t *target) {
    add_flag(line, (flag){name, "SIZE", help, read_bytes, .target = target});
}

void add_choice(command_line *line, const char *name, const char *choices, const char *help,
                void *target) {
    add_flag(line, (flag){name, choices, help, read_choice, .target = target});
}

/* ---- Parsing ---- */

static void print_flag(const flag *f) {
    int width = printf("  --%s %s", f->name, f->placeholder ? f->placeholder : "");
    if (width > HELP_COLUMN - 2) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", f->help);
}

static _Noreturn void print_help(const command_line *line) {
    printf("Usage: heddle %s %s\n\n%s\n", line->name, line->usage, line->about);
    if (line->details)
        printf("\n%s\n", line->details);
    if (line->flags[0].name)
        puts("\nOptions:");
    for (const flag *f = line->flags; f < line->flags + line->count; f++) {
        if (f->name)
            print_flag(f);
        else
            printf("\n%s:\n", f->help);
    }
    printf("\nExamples:\n%s\n", line->examples);
    exit(flushed(EXIT_SUCCESS));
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
            fail("unknown option -%c; heddle %s --help lists the options", optopt, line->name);
        if (code == '?')
            fail("unknown option %s; heddle %s --help lists the options", argv[optind - 1],
                 line->name);
        flag *f = &line->flags[code - FIRST_FLAG_CODE];
        f->text = f->placeholder ? optarg : "";
        f->read(f, f->text);
    }
    return (operands){argv + optind, argc - optind};
}

const flag *flag_named(const command_line *line, const char *name) {
    for (const flag *f = line->flags; f < line->flags + line->count; f++)
        if (f->name && strcmp(f->name, name) == 0)
            return f;
    return NULL;
}

bool flag_given(const command_line *line, const char *name) {
    const flag *f = flag_named(line, name);
    return f && f->text;
}

void refuse_flags(const command_line *line, const char *names, const char *why) {
    for (const flag *f = line->flags; f < line->flags + line->count; f++)
        if (f->text && choice_index(names, f->name) >= 0)
            fail("--%s %s", f->name, why);
}

void reread_flags(const command_line *line, const void *original, void *other, size_t bytes) {
    for (int i = 0; i < line->count; i++) {
        flag f = line->flags[i];
        const uintptr_t offset = (uintptr_t)f.target - (uintptr_t)original;
        if (f.text && offset < bytes) {
            f.target = (char *)other + offset;
            f.read(&f, f.text);
        }
    }
}
