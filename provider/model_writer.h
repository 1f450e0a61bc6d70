/* Writing a region's nodes as an ONNX model of their own. */
#ifndef PROVIDER_MODEL_WRITER_H
#define PROVIDER_MODEL_WRITER_H

#include "graph.h"

typedef struct {
    char *bytes;
    size_t size, room;
    bool lacks_memory;
} model_bytes;

/* The model has the fused node's inputs, constants among them, and its outputs, all of any sizes.
 * The caller frees `bytes`, even after a failure. */
OrtStatus *write_model(const OrtGraph *members, const info_list *inputs, const info_list *outputs,
                       model_bytes *model);

#endif
