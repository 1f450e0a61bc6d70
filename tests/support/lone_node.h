/* A sequence of one node, on a dense float32 input and some constants. */
#ifndef TESTS_SUPPORT_LONE_NODE_H
#define TESTS_SUPPORT_LONE_NODE_H

#include "support/test.h"

enum {
    LONE_OPERANDS = 3
};

typedef struct {
    heddle_node node;
    heddle_tensor input;
    heddle_tensor constants[LONE_OPERANDS]; /* by their operands' numbers; absent without data */
} lone_node;

lone_node lone_node_of(heddle_node_kind kind, int rank, const int64_t *sizes, const float *data);

/* Builds, plans and runs it, and gives the first failure. The result must have `count` elements. */
heddle_status lone_node_run(const lone_node *lone, heddle_isa isa, int threads, float *result,
                            int64_t count);

#endif
