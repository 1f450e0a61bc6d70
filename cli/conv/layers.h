/* Layers from the command line's words: networks, descriptors and files of descriptors, or logs. */
#ifndef CLI_CONV_LAYERS_H
#define CLI_CONV_LAYERS_H

#include "cli/descriptor.h"
#include "cli/logs/log.h"

enum {
    MAX_LAYERS = 10000,
    MAX_LAYER_FILE_BYTES = 1 << 20,
    LOG_HEAD_BYTES = 16 << 20, /* a log must have one of its lines within these */
};

typedef struct {
    conv_layer *layers; /* to free */
    int count;
    call_log *log; /* gets the files that are logs; with NULL they are refused */
} layer_list;

void layers_add(layer_list *list, const conv_layer *layer);

/* Adds the layers that a word stands for, or fails. "-" is a file on standard input. */
void layers_add_word(layer_list *list, const char *word);

#endif
