/* Another library's convolution, as a module that the benchmark loads. Each module has its own
 * symbols, so two versions of one library can share a process. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "heddle/conv.h"

typedef struct peer_conv peer_conv;

typedef struct {
    const char *(*version)(void);

    /* Copies the tensors (with OIHW weights) into the problem's type, and the layouts that the
     * library likes best. Returns NULL if it has no such algorithm for this problem. */
    peer_conv *(*create)(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         bool winograd);
    const char *(*implementation)(const peer_conv *conv);
    void (*run)(peer_conv *conv);
    void (*read_result)(peer_conv *conv, float *result);
    void (*destroy)(peer_conv *conv);
} peer;

extern HEDDLE_API const peer bench_peer;

#endif
