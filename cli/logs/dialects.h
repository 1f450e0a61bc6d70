/* The lines of each library. A line begins after its marker, and may be cut up in place. */
#ifndef CLI_LOGS_DIALECTS_H
#define CLI_LOGS_DIALECTS_H

#include "cli/logs/log.h"

#include <string.h>

typedef enum {
    LINE_OF_CALL,
    LINE_OF_NO_CALL,
    LINE_DAMAGED,
} line_kind;

/* What a line holds. All that lines of one call share is in the key. */
typedef struct {
    char key[2048];
    double seconds;
} log_line;

typedef struct {
    line_kind (*split)(char *text, call_log *log, log_line *line, refusal *why);

    /* Fills in a zeroed call from its key. Returns false if the key is damaged. */
    bool (*interpret)(char *key, logged_call *logged, refusal *why);
} dialect;

/* Moves `*text` past `start`, if it begins with that. */
static inline bool skip(char **text, const char *start) {
    const bool found = strncmp(*text, start, strlen(start)) == 0;
    *text += found ? strlen(start) : 0;
    return found;
}

static inline line_kind without_time(refusal *why) {
    (void)REFUSE(why, "it does not end with a time");
    return LINE_DAMAGED;
}

extern const dialect onednn_dialect, heddle_dialect;

#endif
