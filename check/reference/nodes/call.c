#include "check/reference/nodes/call.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t reference_size_between(const reference_tensor *tensor, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= tensor->sizes[axis];
    return product;
}

int64_t reference_elements(const reference_tensor *tensor) {
    return reference_size_between(tensor, 0, tensor->rank);
}

void reference_advance(const reference_tensor *tensor, int64_t *index) {
    for (int axis = tensor->rank - 1; axis >= 0 && ++index[axis] == tensor->sizes[axis]; axis--)
        index[axis] = 0;
}

/* An empty tensor's other sizes count against the limit too. */
static double *zeros_for(const reference_tensor *tensor, int64_t most_elements) {
    double room = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        room *= tensor->sizes[axis] ? (double)tensor->sizes[axis] : 1;
    return room > (double)most_elements ? NULL : calloc((size_t)room, sizeof(double));
}

bool reference_renew(const node_call *call) {
    free(call->y->data);
    call->y->data = zeros_for(call->y, call->most_elements);
    return call->y->data != NULL;
}

bool reference_has_nan(const reference_tensor *tensor) {
    for (int64_t i = 0, count = reference_elements(tensor); i < count; i++)
        if (isnan(tensor->data[i]))
            return true;
    return false;
}

bool reference_axis(int64_t axis, int rank, int *result) {
    *result = (int)(axis < 0 ? axis + rank : axis);
    return axis >= -rank && axis < rank;
}

bool reference_axes(const heddle_node *node, int rank, int *axes, int *count) {
    *count = node->axis_count ? (int)node->axis_count : rank;
    unsigned seen = 0;
    for (int i = 0; i < *count; i++) {
        if (!reference_axis(node->axis_count ? node->axes[i] : i, rank, &axes[i]) ||
            seen >> axes[i] & 1)
            return false;
        seen |= 1U << axes[i];
    }
    return true;
}

bool reference_broadcast(reference_tensor *result, const reference_tensor *other) {
    const reference_tensor own = *result;
    result->rank = own.rank > other->rank ? own.rank : other->rank;
    for (int back = 1; back <= result->rank; back++) {
        const int64_t a = back <= own.rank ? own.sizes[own.rank - back] : 1;
        const int64_t b = back <= other->rank ? other->sizes[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1)
            return false;
        result->sizes[result->rank - back] = a == 1 ? b : a;
    }
    return true;
}

double reference_at(const reference_tensor *tensor, const int64_t *index, int rank) {
    int64_t number = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->sizes[axis] > 1)
            number = number * tensor->sizes[axis] + index[rank - tensor->rank + axis];
    return tensor->data[number];
}

bool reference_map_lines(const node_call *call, int axis, int64_t size, line_function *function,
                         const void *settings) {
    reference_tensor *y = call->y;
    const reference_tensor old = *y;
    y->sizes[axis] = size;
    y->data = zeros_for(y, call->most_elements);
    const int64_t step = reference_size_between(y, axis + 1, y->rank), length = old.sizes[axis];
    for (int64_t i = 0, count = y->data ? reference_elements(y) : 0; i < count; i++) {
        const node_line line = {old.data + i / step / size * length * step + i % step, length,
                                step};
        y->data[i] = function(line, i / step % size, settings);
    }
    free(old.data);
    return y->data != NULL;
}

heddle_window reference_window(const heddle_node *node, int number, int64_t size) {
    heddle_window w = node->windows[number];
    if (node->padding == HEDDLE_PADDING_GIVEN)
        return w;
    const int64_t span = (w.kernel - 1) * w.dilation + 1;
    int64_t total = span - w.stride;
    if (node->kind != HEDDLE_NODE_TRANSPOSED_CONV) {
        total = ((size + w.stride - 1) / w.stride - 1) * w.stride + span - size;
        total = total < 0 ? 0 : total;
    }
    w.pad_before = node->padding == HEDDLE_PADDING_SAME_UPPER ? total / 2 : total - total / 2;
    w.pad_after = total - w.pad_before;
    return w;
}

static node_function *function_of(heddle_node_kind kind) {
    switch (kind) {
    case HEDDLE_NODE_CONV:
    case HEDDLE_NODE_TRANSPOSED_CONV:
        return reference_node_conv;
    case HEDDLE_NODE_LINEAR:
        return reference_node_linear;
    case HEDDLE_NODE_MATMUL:
        return reference_node_matmul;
    case HEDDLE_NODE_ATTENTION:
        return reference_node_attention;
    case HEDDLE_NODE_BATCH_NORM:
        return reference_node_batch_norm;
    case HEDDLE_NODE_LAYER_NORM:
    case HEDDLE_NODE_RMS_NORM:
    case HEDDLE_NODE_GROUP_NORM:
    case HEDDLE_NODE_INSTANCE_NORM:
        return reference_node_norm;
    case HEDDLE_NODE_SOFTMAX:
    case HEDDLE_NODE_LOG_SOFTMAX:
        return reference_node_softmax;
    case HEDDLE_NODE_ACTIVATION ... HEDDLE_NODE_ERF:
        return reference_node_pointwise;
    case HEDDLE_NODE_REDUCE_SUM:
    case HEDDLE_NODE_REDUCE_MEAN:
    case HEDDLE_NODE_REDUCE_MAX:
        return reference_node_reduce;
    case HEDDLE_NODE_MAX_POOL:
    case HEDDLE_NODE_AVERAGE_POOL:
        return reference_node_pool;
    case HEDDLE_NODE_ADAPTIVE_AVERAGE_POOL:
        return reference_node_adaptive_pool;
    case HEDDLE_NODE_RESIZE:
        return reference_node_resize;
    case HEDDLE_NODE_PAD:
        return reference_node_pad;
    case HEDDLE_NODE_CONCAT:
        return reference_node_concat;
    case HEDDLE_NODE_GATHER:
        return reference_node_gather;
    case HEDDLE_NODE_PIXEL_SHUFFLE:
        return reference_node_pixel_shuffle;
    case HEDDLE_NODE_CHANNEL_SHUFFLE:
        return reference_node_channel_shuffle;
    case HEDDLE_NODE_RESHAPE:
        return reference_node_reshape;
    case HEDDLE_NODE_FLATTEN:
        return reference_node_flatten;
    case HEDDLE_NODE_SQUEEZE:
        return reference_node_squeeze;
    case HEDDLE_NODE_UNSQUEEZE:
        return reference_node_unsqueeze;
    case HEDDLE_NODE_PERMUTE:
        return reference_node_permute;
    case HEDDLE_NODE_SLICE:
        return reference_node_slice;
    case HEDDLE_NODE_SPLIT:
        return reference_node_split;
    case HEDDLE_NODE_EXPAND:
        return reference_node_expand;
    case HEDDLE_NODE_SHAPE:
        return reference_node_shape;
    case HEDDLE_NODE_CAST:
        return reference_node_cast;
    }
    abort();
}

reference_verdict reference_node(const heddle_node *node, const reference_tensor *const *operands,
                                 int64_t most_elements, reference_tensor *result) {
    const node_call call = {node, operands, operands[0], most_elements, result};
    *result = *call.x;
    result->data = NULL;
    ASSUME(reference_renew(&call));
    memcpy(result->data, call.x->data, (size_t)reference_elements(result) * sizeof(double));
    const reference_verdict verdict = function_of(node->kind)(&call);
    if (verdict != REFERENCE_DONE) {
        free(result->data);
        result->data = NULL;
    }
    return verdict;
}
