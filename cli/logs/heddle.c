/* The lines of HEDDLE_VERBOSE=1:
 *
 *   heddle_call | cpu threads=2 | rows operation=softmax ... | whole | time_ns=41200 */
#include "cli/calls/operation.h"
#include "cli/logs/dialects.h"

#include <stdlib.h>
#include <string.h>

enum {
    SETTING,
    PROBLEM,
    ALGORITHM,
    TIME,
    COLUMNS,
};

static bool read_count(const char *text, int64_t most, int64_t *count) {
    char *end = NULL;
    *count = strtoll(text, &end, 10);
    return end != text && strchr(" \"", *end) && *count >= 0 && *count <= most;
}

static line_kind split(char *text, call_log *log, log_line *line, refusal *why) {
    (void)log;
    char *time = text;
    for (int i = 0; i < TIME && time; i++)
        time = strchr(time + (i > 0), '|');
    char *rest = time;
    int64_t nanoseconds = 0;
    if (!time || !(skip(&rest, "| time_ns=") ? read_count(rest, INT64_MAX - 1, &nanoseconds)
                                             : skip(&rest, "| launched")))
        return without_time(why);
    line->seconds = 1e-9 * (double)nanoseconds;
    snprintf(line->key, sizeof line->key, "%.*s", (int)(time - text), text);
    return LINE_OF_CALL;
}

static bool read_option(char *word, call *c) {
    if (skip(&word, "threads="))
        return read_count(word, HEDDLE_MAX_THREADS, &c->threads);
    if (skip(&word, "max_workspace="))
        return read_count(word, INT64_MAX, &c->max_workspace);
    if (skip(&word, "max_packed="))
        return read_count(word, INT64_MAX, &c->max_packed);
    if (skip(&word, "algorithm="))
        return (size_t)snprintf(c->algorithm, sizeof c->algorithm, "%s", word) <
               sizeof c->algorithm;
    if (skip(&word, "arithmetic=")) {
        for (c->arithmetic = 0; heddle_arithmetic_name(c->arithmetic); c->arithmetic++)
            if (strcmp(word, heddle_arithmetic_name(c->arithmetic)) == 0)
                return true;
        return false;
    }
    const struct {
        const char *word;
        bool *flag;
    } flags[] = {{"cold_weights=yes", &c->cold_weights},
                 {"reproducible=yes", &c->reproducible},
                 {"residual=yes", &c->adds},
                 {"add=yes", &c->adds}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcmp(word, flags[i].word) == 0)
            return *flags[i].flag = true;
    if (strcmp(word, "cuda") == 0)
        c->device = 0;
    return strcmp(word, "cuda") == 0 || strcmp(word, "cpu") == 0;
}

static bool interpret(char *key, logged_call *logged, refusal *why) {
    char *columns[TIME];
    for (int i = 0; i < TIME; i++) {
        if (!key)
            return REFUSE(why, "it is too long");
        key += strspn(key, " ");
        columns[i] = strsep(&key, "|");
    }
    snprintf(logged->implementation, sizeof logged->implementation, "%.*s",
             (int)strcspn(columns[ALGORITHM], " "), columns[ALGORITHM]);
    const int length = (int)strcspn(columns[PROBLEM], " ");
    const operation *named = operation_named(columns[PROBLEM], (size_t)length);
    if (!named) {
        snprintf(logged->label.operation, sizeof logged->label.operation, "%.*s", length,
                 columns[PROBLEM]);
        snprintf(logged->label.shape, sizeof logged->label.shape, "%s", columns[PROBLEM] + length);
        (void)REFUSE(&logged->obstacle, "this command cannot replay that operation");
        return true;
    }
    logged->call = blank_call(named);
    if (heddle_parse_problem(columns[PROBLEM], named->name, &logged->call.problem) != HEDDLE_OK)
        return REFUSE(why, "%.400s", heddle_error_message());
    char *rest = NULL;
    for (char *word = strtok_r(columns[SETTING], " ", &rest); word;
         word = strtok_r(NULL, " ", &rest))
        if (!read_option(word, &logged->call))
            return REFUSE(why, "'%.60s' is not an option that HEDDLE_VERBOSE=1 prints", word);
    return true;
}

const dialect heddle_dialect = {split, interpret};
