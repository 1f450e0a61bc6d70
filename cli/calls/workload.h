/* What plan, check, bench and tune start from: the layers of a command line, each with its plan. */
#ifndef CLI_CALLS_WORKLOAD_H
#define CLI_CALLS_WORKLOAD_H

#include "cli/calls/operation.h"
#include "cli/logs/log.h"

typedef struct {
    call call; /* without an operation if a log or a file has one that Heddle lacks */
    layer_name name;
    const logged_call *logged; /* NULL unless it is from a log */
    call_label label;
    char *place; /* such as "layers.txt:12"; NULL unless it is from a file of descriptors */
    call_plan planned;
    char *skipped; /* why, or NULL */
    measurement measurement;
} layer;

typedef struct {
    layer *layers;
    int count;
    call_log log; /* if this has calls, the layers are those that Heddle could have */
    bool json;
} workload;

/* Adds the operation's flags to a command's own, reads them all, and plans every layer. So a bad
 * call ends before any work has started. */
workload workload_from_command_line(command_line *line, int argc, char **argv);

/* Returns the first layer that is not skipped. If all are, it fails with the first one's reason. */
const layer *workload_require_a_layer(const workload *w);

/* Fails if a layer's tensors do not fit in memory, or skips it if it is a log's or a file's. */
void workload_check_memory(workload *w, bool checked);

/* Measures the layers that are not skipped. Returns how many fail their check. */
int workload_measure(workload *w, const measurement_settings *settings);

void workload_free(workload *w);

/* Puts the layer's place, if it has one, before the reason. */
void layer_skip(layer *l, const char *reason);

#endif
