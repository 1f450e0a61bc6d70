/* heddle bench on a log: each call's logged time beside Heddle's. */
#ifndef CLI_LOGS_REPLAY_H
#define CLI_LOGS_REPLAY_H

#include "cli/logs/log.h"

typedef struct {
    const logged_call *logged;
    call_label label;
    char *skipped; /* why, or NULL */
    const char *algorithm;
    call_measurement measurement;
} replayed_call;

/* Sums over all of a call's lines. */
typedef struct {
    int64_t count;
    double logged, logged_at_best, heddle;
} replay_total;

typedef struct {
    const call_log *log;
    replayed_call *calls;  /* one for each of the log's */
    replay_total compared; /* the calls that passed, and have a logged time */
    replay_total all;      /* Heddle's time is the logged one for what it has not run */
    int failures;
} replay;

/* Checks and times each call, prints the report, and returns the exit status. */
int replay_log(const call_log *log, const check_settings *settings, double seconds, bool json);

void replay_print_table(const replay *r);
void replay_print_json(const replay *r);

#endif
