/* ONNX Runtime loses track of a rank at a reshape whose sizes are computed, and then of every rank
 * after it. Translations and estimates do better with them, so they are followed here. */
#include "translate/translation.h"

/* That of the broadcast of the operands, or 0 if one of them is not known. */
static int widest_rank(const graph *owner, const heddle_node *step) {
    int widest = 0;
    for (int64_t i = 0; i < step->operand_count; i++) {
        const value *operand = &owner->values[step->operands[i]];
        if (!operand->tensor.rank && !operand->constant)
            return 0;
        widest = operand->tensor.rank > widest ? operand->tensor.rank : widest;
    }
    return widest;
}

static int64_t rank_of(const graph *owner, const heddle_node *step) {
    const int own = owner->values[step->operands[0]].tensor.rank;
    const heddle_tensor *second = step->operand_count > 1 && step->operands[1] != NONE
                                      ? &owner->values[step->operands[1]].tensor
                                      : &(const heddle_tensor){0};
    switch (step->kind) {
    case HEDDLE_NODE_CONV:
    case HEDDLE_NODE_TRANSPOSED_CONV:
    case HEDDLE_NODE_MAX_POOL:
    case HEDDLE_NODE_AVERAGE_POOL:
        return step->window_count + 2;
    case HEDDLE_NODE_MATMUL:
        return own >= 2 && second->rank >= 2 ? widest_rank(owner, step) : 0;
    case HEDDLE_NODE_ADD:
    case HEDDLE_NODE_SUBTRACT:
    case HEDDLE_NODE_MULTIPLY:
    case HEDDLE_NODE_DIVIDE:
    case HEDDLE_NODE_POWER:
    case HEDDLE_NODE_MAXIMUM:
    case HEDDLE_NODE_MINIMUM:
    case HEDDLE_NODE_PRELU:
        return widest_rank(owner, step);
    case HEDDLE_NODE_REDUCE_SUM:
    case HEDDLE_NODE_REDUCE_MEAN:
    case HEDDLE_NODE_REDUCE_MAX:
        return step->keep_axes ? own : step->axis_count ? own - step->axis_count : 0;
    case HEDDLE_NODE_RESHAPE:
        return second->rank == 1 ? second->sizes[0] : 0;
    case HEDDLE_NODE_FLATTEN:
        return 2;
    case HEDDLE_NODE_SQUEEZE:
        return step->axis_count ? own - step->axis_count : 0;
    case HEDDLE_NODE_UNSQUEEZE:
        return own ? own + step->axis_count : 0;
    case HEDDLE_NODE_PERMUTE:
        return step->axis_count ? step->axis_count : own;
    case HEDDLE_NODE_SHAPE:
        return 1;
    case HEDDLE_NODE_ATTENTION:
    case HEDDLE_NODE_GATHER:
    case HEDDLE_NODE_EXPAND:
        return 0;
    case HEDDLE_NODE_LINEAR:
    case HEDDLE_NODE_BATCH_NORM:
    case HEDDLE_NODE_LAYER_NORM:
    case HEDDLE_NODE_RMS_NORM:
    case HEDDLE_NODE_GROUP_NORM:
    case HEDDLE_NODE_INSTANCE_NORM:
    case HEDDLE_NODE_SOFTMAX:
    case HEDDLE_NODE_LOG_SOFTMAX:
    case HEDDLE_NODE_ACTIVATION:
    case HEDDLE_NODE_NEGATE:
    case HEDDLE_NODE_ABS:
    case HEDDLE_NODE_FLOOR:
    case HEDDLE_NODE_CEIL:
    case HEDDLE_NODE_SQRT:
    case HEDDLE_NODE_RECIPROCAL:
    case HEDDLE_NODE_EXP:
    case HEDDLE_NODE_LOG:
    case HEDDLE_NODE_ERF:
    case HEDDLE_NODE_ADAPTIVE_AVERAGE_POOL:
    case HEDDLE_NODE_RESIZE:
    case HEDDLE_NODE_PAD:
    case HEDDLE_NODE_CONCAT:
    case HEDDLE_NODE_PIXEL_SHUFFLE:
    case HEDDLE_NODE_CHANNEL_SHUFFLE:
    case HEDDLE_NODE_SLICE:
    case HEDDLE_NODE_SPLIT:
    case HEDDLE_NODE_CAST:
        return own;
    }
    return 0;
}

void infer_rank(const graph *owner, value *made) {
    const int64_t rank = rank_of(owner, &made->recipe->node);
    made->tensor.rank = rank > 0 && rank <= HEDDLE_MAX_AXES ? (int)rank : 0;
    for (int axis = 0; axis < made->tensor.rank; axis++)
        made->tensor.sizes[axis] = -1;
}
