/* A region's nodes on ONNX Runtime's own kernels.
 *
 * A node is claimed before its sizes are known, and cannot be given back. ONNX Runtime takes some
 * sizes that a sequence refuses, such as an empty axis to pool or a ninth axis. Such a run goes to
 * a small session of the region's nodes, on the calling thread. It is made when it is first needed,
 * and gets the weights as inputs, so it copies none. */
#ifndef PROVIDER_FALLBACK_H
#define PROVIDER_FALLBACK_H

#include "model_writer.h"

#include <pthread.h>

typedef struct {
    model_bytes model;
    const char **names; /* of the fused node's inputs, and then of its outputs */
    size_t input_count, output_count;

    pthread_mutex_t lock; /* of the next two */
    OrtEnv *environment;
    OrtSession *session;
    _Atomic int64_t runs; /* that have succeeded */
} fallback;

/* `members` has the region's nodes. Even after a failure, the fallback must be cleared. */
OrtStatus *prepare_fallback(fallback *self, graph *owner, const OrtGraph *members,
                            const info_list *inputs, const info_list *outputs);
OrtStatus *run_fallback(fallback *self, OrtKernelContext *context);
void clear_fallback(fallback *self);

#endif
