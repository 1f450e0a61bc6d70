/* What the loops of all kinds share. */
#ifndef CHECK_REFERENCE_NODES_CALL_H
#define CHECK_REFERENCE_NODES_CALL_H

#include "check/reference/node.h"

#include <math.h>

typedef struct {
    const heddle_node *node;
    const reference_tensor *const *operands;
    const reference_tensor *x; /* the first */
    int64_t most_elements;
    reference_tensor *y; /* begins as a copy of x */
} node_call;

/* Each returns from the calling function unless all is well. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return REFERENCE_INVALID;                                                              \
    } while (0)

#define ASSUME(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return REFERENCE_UNDECIDED;                                                            \
    } while (0)

static inline const reference_tensor *operand_of(const node_call *call, int number) {
    return number < call->node->operand_count ? call->operands[number] : NULL;
}

/* Gives y new data, all zeros, for the sizes that it has now. False if it is too large. */
bool reference_renew(const node_call *call);

/* NaN if either is. */
static inline double reference_larger(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

bool reference_has_nan(const reference_tensor *tensor);

/* False if the axis is out of range, or if one comes twice. No axes stand for all. */
bool reference_axis(int64_t axis, int rank, int *result);
bool reference_axes(const heddle_node *node, int rank, int *axes, int *count);

/* Grows `result`'s sizes by NumPy's rule; false if they conflict. */
bool reference_broadcast(reference_tensor *result, const reference_tensor *other);

/* The element that broadcasting puts at an index of `rank` axes. */
double reference_at(const reference_tensor *tensor, const int64_t *index, int rank);

/* The elements along one axis. */
typedef struct {
    const double *first;
    int64_t count, step;
} node_line;

typedef double line_function(node_line line, int64_t position, const void *settings);

/* Replaces each of y's lines along an axis by `size` values. False if that is too large. */
bool reference_map_lines(const node_call *call, int axis, int64_t size, line_function *function,
                         const void *settings);

/* The node's window along a spatial axis of so many positions, with its padding worked out. */
heddle_window reference_window(const heddle_node *node, int number, int64_t size);

typedef reference_verdict node_function(const node_call *call);

node_function reference_node_conv, reference_node_linear, reference_node_matmul,
    reference_node_attention;
node_function reference_node_batch_norm, reference_node_norm, reference_node_softmax,
    reference_node_pointwise;
node_function reference_node_reduce, reference_node_pool, reference_node_adaptive_pool,
    reference_node_resize, reference_node_pad;
node_function reference_node_concat, reference_node_gather, reference_node_pixel_shuffle,
    reference_node_channel_shuffle, reference_node_reshape, reference_node_flatten,
    reference_node_squeeze, reference_node_unsqueeze, reference_node_permute, reference_node_slice,
    reference_node_split, reference_node_expand, reference_node_shape, reference_node_cast;

#endif
