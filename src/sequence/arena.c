/* Laying out the arena. Each result takes the first gap among the tensors that are still needed, so
 * a network keeps returning to the same memory, which is then likely to be in a cache. */
#include "base/memory.h"
#include "sequence/layer.h"
#include "sequence/plan.h"

static int64_t end_of(const hd_tensor *tensor) {
    return hd_round_up(tensor->at + hd_shape_bytes(&tensor->shape), HD_LINE_BYTES);
}

static bool ends_at(const hd_tensor *tensor, int64_t step) {
    return tensor && tensor->place == HD_IN_ARENA && tensor->last_step == step;
}

/* The operand that a step may overwrite, if no later one needs it. */
static hd_tensor *spent_operand(const hd_step *step, int64_t index) {
    if (step->kind == HD_STEP_POINTWISE && ends_at(step->source, index))
        return step->source;
    return step->addend != step->source && ends_at(step->addend, index) ? step->addend : NULL;
}

/* `*live` lists tensors by their offsets. */
static void take_first_gap(hd_tensor **live, hd_tensor *tensor) {
    for (tensor->at = 0; *live && (*live)->at < end_of(tensor); live = &(*live)->next)
        tensor->at = end_of(*live);
    tensor->next = *live;
    *live = tensor;
}

static void drop_ended(hd_tensor **live, int64_t step) {
    while (*live) {
        if ((*live)->last_step == step)
            *live = (*live)->next;
        else
            live = &(*live)->next;
    }
}

int64_t hd_lay_out_arena(hd_step *steps, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        steps[i].source->last_step = steps[i].result->last_step = i;
        if (steps[i].addend)
            steps[i].addend->last_step = i;
    }
    hd_tensor *live = NULL;
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        hd_tensor *result = steps[i].result;
        if (result->place == HD_IN_ARENA && steps[i].first_channel == 0) {
            hd_tensor *spent = spent_operand(&steps[i], i);
            if (spent) {
                result->at = spent->at;
                result->next = spent->next;
                spent->next = result;
            } else {
                take_first_gap(&live, result);
            }
            bytes = hd_max(bytes, end_of(result));
        }
        drop_ended(&live, i);
    }
    return bytes;
}
