/* What plan, check, bench and tune start from: the layers of a command line, each with its plan. */
#ifndef CLI_CONV_WORKLOAD_H
#define CLI_CONV_WORKLOAD_H

#include "cli/conv/layers.h"
#include "cli/support/flags.h"
#include "heddle/conv.h"

#define CONV_USAGE "[conv] [LAYERS...] [options]"

#define CONV_LAYERS_HELP                                                                           \
    "LAYERS are networks (resnet18, resnet50, vgg16, unet, mobilenet_v2), benchdnn\n"              \
    "descriptors such as mb1ic64ih56oc64kh3ph1, or files of descriptors."

#define LOG_HELP "They can also be a log of ONEDNN_VERBOSE=1 or HEDDLE_VERBOSE=1."

typedef struct {
    conv_layer layer;       /* its problem is complete */
    heddle_conv_plan *plan; /* NULL if the options leave no algorithm for it */
    char *declined;         /* why, if so */
} planned_layer;

typedef struct {
    planned_layer *layers;
    int count;    /* at least one has a plan, unless the layers were logs */
    call pattern; /* the options that they are planned with */
} workload;

/* Adds the convolution's flags to a command's own, reads them all, and plans every layer. So a bad
 * call ends before any work has started. A command that takes logs passes a zeroed `log`, and gets
 * either that or layers. */
workload workload_from_command_line(command_line *line, int argc, char **argv, call_log *log);

void workload_free(workload *w);

#endif
