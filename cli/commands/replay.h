/* heddle bench on a log: each call's logged time beside Heddle's. */
#ifndef CLI_COMMANDS_REPLAY_H
#define CLI_COMMANDS_REPLAY_H

#include "cli/calls/workload.h"

/* For a log's layers that have been measured. */
void report_replay(const workload *w, bool passed);

#endif
