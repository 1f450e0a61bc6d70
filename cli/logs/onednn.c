/* The lines of ONEDNN_VERBOSE=1, in oneDNN 2 and 3. What stands in brackets comes and goes:
 *
 *   onednn_verbose,[v1,][timestamp,][primitive,]exec,<onednn_fields>,milliseconds */
#include "cli/logs/onednn.h"

#include "cli/logs/dialects.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELDS = sizeof(onednn_fields) / sizeof(char *)
};

static void read_info(char *text, call_log *log) {
    const char *threads = strstr(text, ",nthr:");
    if (skip(&text, "oneDNN v"))
        snprintf(log->library, sizeof log->library, "oneDNN %.*s", (int)strcspn(text, " "), text);
    else if (skip(&text, "cpu,isa:"))
        snprintf(log->isa, sizeof log->isa, "%s", text);
    else if (skip(&text, "cpu,runtime:") && threads)
        log->threads = strtoll(threads + strlen(",nthr:"), NULL, 10);
}

/* A program that has set a locale may print a decimal comma. */
static bool read_milliseconds(char *text, double *seconds) {
    char *end = text + strspn(text, "0123456789");
    if (end == text)
        return false;
    if (*end == ',' && isdigit((unsigned char)end[1]))
        *end = '.';
    *seconds = strtod(text, &end) / 1000;
    return isfinite(*seconds) && strchr(" \"", *end);
}

static bool cut_fields(char *text, onednn_fields *f, char **rest) {
    char **const places[FIELDS] = {&f->engine,  &f->primitive,  &f->implementation, &f->propagation,
                                   &f->tensors, &f->attributes, &f->auxiliary,      &f->problem};
    for (int i = 0; i < FIELDS; i++) {
        /* A gemm_api line leaves this field empty, or in older versions leaves it out. */
        const bool absent = places[i] == &f->auxiliary && text && *text != ',' &&
                            strcmp(f->primitive, "gemm_api") == 0;
        *places[i] = absent ? "" : strsep(&text, ",");
    }
    *rest = text;
    return text != NULL;
}

static line_kind split(char *text, call_log *log, log_line *line, refusal *why) {
    if (*text == 'v')
        text += strcspn(text, ",");
    text += strspn(text, "0123456789.,");
    skip(&text, "primitive,");
    if (!skip(&text, "exec,")) {
        if (skip(&text, "info,"))
            read_info(text, log);
        return LINE_OF_NO_CALL;
    }

    onednn_fields f;
    char *time = NULL;
    if (!cut_fields(text, &f, &time) || !read_milliseconds(time, &line->seconds))
        return without_time(why);
    if (!onednn_is_comparable(f.primitive)) {
        snprintf(line->key, sizeof line->key, ",%s,,,,,,,", f.primitive);
        return LINE_OF_CALL;
    }
    log->trains |= strcmp(f.propagation, "backward_weights") == 0;
    snprintf(line->key, sizeof line->key, "%s,%s,%s,%s,%s,%s,%s,%s,", f.engine, f.primitive,
             f.implementation, f.propagation, f.tensors, f.attributes, f.auxiliary, f.problem);
    return LINE_OF_CALL;
}

static bool interpret(char *key, logged_call *logged, refusal *why) {
    onednn_fields f;
    if (!cut_fields(key, &f, &key))
        return REFUSE(why, "it is too long");
    logged->from_onednn = true;
    logged->foreign = !onednn_is_comparable(f.primitive);
    snprintf(logged->implementation, sizeof logged->implementation, "%s", f.implementation);
    snprintf(logged->label.operation, sizeof logged->label.operation, "%s", f.primitive);
    snprintf(logged->label.pass, sizeof logged->label.pass, "%s", f.propagation);
    snprintf(logged->label.shape, sizeof logged->label.shape, "%s", f.problem);
    if (!logged->foreign && !onednn_translate(&f, &logged->call, &logged->obstacle))
        logged->call.operation = NULL;
    return true;
}

const dialect onednn_dialect = {split, interpret};
