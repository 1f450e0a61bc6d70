/* Every kind of node in heddle/node.h, as plain float64 loops on tensors in C's order. */
#ifndef CHECK_REFERENCE_NODE_H
#define CHECK_REFERENCE_NODE_H

#include "heddle/node.h"

typedef struct {
    heddle_dtype dtype;
    int rank;
    int64_t sizes[HEDDLE_MAX_AXES];
    double *data;
} reference_tensor;

typedef enum {
    REFERENCE_DONE,
    REFERENCE_INVALID, /* the operands' sizes do not suit the node */
    /* The result is too large, turns on how float32 rounds, or is left open by node.h. */
    REFERENCE_UNDECIDED,
} reference_verdict;

/* Takes the node's operand_count operands, with NULL for the absent ones; their types and the
 * node's settings must be valid. If it is done, the result has data to free. */
reference_verdict reference_node(const heddle_node *node, const reference_tensor *const *operands,
                                 int64_t most_elements, reference_tensor *result);

/* The product of the sizes from axis `first` to before `end`, and of all. */
int64_t reference_size_between(const reference_tensor *tensor, int first, int end);
int64_t reference_elements(const reference_tensor *tensor);

/* Steps an index through the tensor in C's order, and from the last element back to zeros. */
void reference_advance(const reference_tensor *tensor, int64_t *index);

#endif
