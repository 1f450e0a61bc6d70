/* The calls in the logs of ONEDNN_VERBOSE=1 and HEDDLE_VERBOSE=1. */
#ifndef CLI_LOGS_LOG_H
#define CLI_LOGS_LOG_H

#include "cli/calls/call.h"
#include "cli/files/lines.h"
#include "cli/refusal.h"

enum {
    MAX_LOGGED_CALLS = 10000 /* that differ */
};

/* All lines of one call. */
typedef struct {
    call call;        /* its operation is NULL if Heddle has no such call */
    refusal obstacle; /* why, if so */
    call_label label; /* the log's own words, if so */
    bool foreign; /* it is another kind of primitive, such as a reorder; all its shapes in one */
    bool from_onednn;
    char implementation[64]; /* or the algorithm */

    char *key;
    int64_t count;
    double seconds, least_seconds; /* of all, and of the quickest; 0 if the log has no times */
} logged_call;

typedef struct {
    logged_call **calls; /* in the order of their first lines */
    int count;
    void *tree; /* of the same, by key */

    char library[64], isa[96]; /* from oneDNN's first lines; may be empty */
    int64_t threads;           /* likewise; 0 if unknown */
    bool trains;               /* oneDNN has computed gradients of weights */
    int64_t damaged_lines;
} call_log;

/* Whether any line in the input's head is one of either library's. */
bool log_resembles(const input *in);

/* Adds the rest of the input to a log that starts zeroed. Refuses if there is no call in it, and
 * warns of lines that it cannot read. */
bool log_parse(call_log *log, input *in, refusal *why);

void log_free(call_log *log);

#endif
