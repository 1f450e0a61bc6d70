/* Layers from the command line's words: networks, descriptors and files of descriptors. */
#ifndef CLI_CONV_LAYERS_H
#define CLI_CONV_LAYERS_H

#include "cli/descriptor.h"

enum {
    MAX_LAYERS = 10000,
    MAX_LAYER_FILE_BYTES = 1 << 20,
};

typedef struct {
    conv_layer *layers; /* to free */
    int count;
} layer_list;

void layers_add(layer_list *list, const conv_layer *layer);

/* Adds the layers that a word stands for, or fails. "-" is a file on standard input. */
void layers_add_word(layer_list *list, const char *word);

#endif
