#include "cli/logs/log.h"

#include "cli/logs/dialects.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WARNINGS = 5
};

typedef struct {
    const char *text;
    const dialect *dialect;
} marker;

static const marker markers[] = {{"onednn_verbose,", &onednn_dialect},
                                 {"dnnl_verbose,", &onednn_dialect},
                                 {"heddle_call |", &heddle_dialect}};

/* Launchers and loggers put their own words before a line, and the lines of several processes can
 * run together. So markers count wherever they stand. Each has one underscore, by which all are
 * sought in one pass. */
static char *find_marker(char *text, const marker **found) {
    for (char *bar = text; (bar = strchr(bar, '_')); bar++) {
        for (const marker *m = markers; m < markers + sizeof markers / sizeof *markers; m++) {
            const size_t before = strcspn(m->text, "_");
            if ((size_t)(bar - text) >= before &&
                strncmp(bar - before, m->text, strlen(m->text)) == 0) {
                *found = m;
                return bar - before;
            }
        }
    }
    return NULL;
}

bool log_resembles(const input *in) {
    input head = {.name = in->name, .head = in->head, .length = in->length};
    refusal why;
    line_reader lines = lines_start(&head, &why);
    const marker *m = NULL;
    bool found = false;
    while (!found && lines_next(&lines))
        found = *lines.text != '#' && find_marker(lines.text, &m);
    lines_end(&lines);
    return found;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const logged_call *)a)->key, ((const logged_call *)b)->key);
}

static logged_call *call_with_key(call_log *log, const dialect *d, char *key, refusal *why) {
    logged_call probe;
    probe.key = key;
    logged_call *const *known = tfind(&probe, &log->tree, compare_keys);
    if (known)
        return *known;
    logged_call *added = allocated(calloc(1, sizeof *added));
    added->key = allocated(strdup(key));
    if (!d->interpret(key, added, why)) {
        free(added->key);
        free(added);
        return NULL;
    }
    log->calls = allocated(reallocarray(log->calls, (size_t)log->count + 1, sizeof(logged_call *)));
    allocated(tsearch(added, &log->tree, compare_keys));
    return log->calls[log->count++] = added;
}

static line_kind add_line(call_log *log, const dialect *d, char *text, refusal *why) {
    log_line line;
    const line_kind kind = d->split(text, log, &line, why);
    if (kind != LINE_OF_CALL)
        return kind;
    logged_call *logged = call_with_key(log, d, line.key, why);
    if (!logged)
        return LINE_DAMAGED;
    logged->least_seconds =
        logged->count ? fmin(logged->least_seconds, line.seconds) : line.seconds;
    logged->seconds += line.seconds;
    logged->count++;
    return LINE_OF_CALL;
}

static void warn_of_line(call_log *log, const line_reader *lines, const refusal *why) {
    char message[2048];
    snprintf(message, sizeof message, "%.900s:%" PRId64 ": the line is left out: %s",
             lines->in->name, lines->number, why->reason);
    if (log->damaged_lines++ < MOST_WARNINGS)
        warn(message);
}

/* Returns whether the line has a call. */
static bool read_line(call_log *log, line_reader *lines) {
    bool any = false;
    const marker *m = NULL;
    for (char *place = find_marker(lines->text, &m); place && log->count <= MAX_LOGGED_CALLS;) {
        const dialect *d = m->dialect;
        char *text = place + strlen(m->text);
        place = find_marker(text, &m);
        if (place)
            *place = '\0';
        refusal why;
        const line_kind kind = add_line(log, d, text, &why);
        if (kind == LINE_DAMAGED)
            warn_of_line(log, lines, &why);
        else
            lines_recognize(lines);
        any |= kind == LINE_OF_CALL;
    }
    if (log->count > MAX_LOGGED_CALLS)
        lines_refuse(lines, lines->number, "there are more different calls than the limit of %d",
                     MAX_LOGGED_CALLS);
    return any;
}

bool log_parse(call_log *log, input *in, refusal *why) {
    line_reader lines = lines_start(in, why);
    bool any = false;
    while (lines_next(&lines))
        any |= read_line(log, &lines);
    return lines_end(&lines) &&
           (any || REFUSE(why,
                          "%.400s is a log, but has no call: run the program with ONEDNN_VERBOSE=1 "
                          "or HEDDLE_VERBOSE=1, and keep both its stdout and its stderr",
                          in->name));
}

static void free_call(void *logged) {
    free(((logged_call *)logged)->key);
    free(logged);
}

void log_free(call_log *log) {
    tdestroy(log->tree, free_call);
    free(log->calls);
}
