/* Layers from the command line's words: networks, descriptors and files of descriptors, or logs. */
#ifndef CLI_CALLS_SOURCES_H
#define CLI_CALLS_SOURCES_H

#include "cli/calls/workload.h"

enum {
    MAX_LAYERS = 10000,
    LOG_HEAD_BYTES = 16 << 20, /* a log must have one of its lines within these */
};

void sources_add_layer(workload *w, const layer *l);

/* Adds the layers that a word stands for, each like `pattern` but for its sizes; or adds to the
 * workload's log; or fails. "-" is a file on standard input. */
void sources_add_word(workload *w, const call *pattern, const char *word);

#endif
