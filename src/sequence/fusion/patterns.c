#include "sequence/fusion/patterns.h"

#include "base/status.h"

#include <math.h>
#include <stdlib.h>

bool hd_become(hd_value *value, heddle_node node, hd_value *const *operands, int64_t count) {
    hd_value *all[HD_MAX_STEP_OPERANDS] = {0};
    memcpy((void *)all, (const void *)operands, (size_t)count * sizeof(hd_value *));
    node.name = value->node.name;
    hd_value trial = {hd_kind_of_node(node.kind), node,          all,
                      hd_operand_count(&node),    value->origin, .tensor = operands[0]->tensor};
    const hd_kind *kind = trial.kind;
    if ((kind->check && kind->check(&node) != HEDDLE_OK) ||
        (kind->shape && kind->shape(&trial) != HEDDLE_OK) ||
        !hd_same_sizes(&trial.tensor, &value->tensor))
        return false;
    hd_set_operands(value, all, trial.operand_count);
    value->kind = kind;
    value->node = trial.node;
    return true;
}

hd_value *hd_multiple_of(const hd_value *value, double *factor) {
    const bool divides = hd_is(value, HEDDLE_NODE_DIVIDE);
    for (int i = 1; i >= divides && (divides || hd_is(value, HEDDLE_NODE_MULTIPLY)); i--) {
        const double number = hd_scalar_of(value->operands[i]);
        if (isnormal(number) && hd_same_sizes(&value->operands[!i]->tensor, &value->tensor)) {
            *factor = divides ? 1 / number : number;
            return value->operands[!i];
        }
    }
    return NULL;
}

hd_value *hd_unscaled(hd_value *value, double *scale) {
    for (hd_value *rest = value; rest;) {
        double factor = 1;
        value = rest;
        rest = value->readers == 1 ? hd_multiple_of(value, &factor) : NULL;
        *scale *= factor;
    }
    return value;
}

void hd_keep_summed_taps(const hd_value *value, float *taps) {
    float *none = NULL;
    if (!atomic_compare_exchange_strong(&value->origin->summed_taps, &none, taps))
        free(taps);
}

heddle_status hd_summed_weight(const hd_graph *graph, const hd_value *value, hd_tensor sizes,
                               hd_value **weight) {
    hd_lay_out(&sizes, hd_plain_order());
    HD_TRY(HD_TAKE(graph->region, 1, &sizes.storage));
    *sizes.storage = (hd_storage){HD_IN_CONSTANT, .data = value->origin->summed_taps};
    HD_TRY(hd_region_take(graph->region, 1, sizeof(hd_value), (void *)weight));
    **weight = (hd_value){.origin = value->origin, .tensor = sizes, .fixed = true};
    return HEDDLE_OK;
}

/* Zeros around a convolution's source become its own padding. */
static heddle_status take_padding(hd_value *value) {
    const hd_value *pad = value->operands[0];
    if (!hd_is(pad, HEDDLE_NODE_PAD) || pad->node.fill != HEDDLE_FILL_CONSTANT ||
        (pad->operands[2] && hd_scalar_of(pad->operands[2]) != 0) ||
        hd_elements(&pad->operands[0]->tensor) == 0)
        return HEDDLE_OK;
    int axes[HEDDLE_MAX_AXES], count = 0;
    int64_t amounts[2 * HEDDLE_MAX_AXES], amount_count = 0;
    HD_TRY(hd_read_axes(&pad->node, pad->tensor.rank, axes, &count));
    HD_TRY(hd_read_list(pad->operands[1], "amounts", 2L * count, amounts, &amount_count));
    heddle_node node = value->node;
    for (int i = 0; i < count; i++) {
        const int64_t before = amounts[i], after = amounts[count + i];
        if (!before && !after)
            continue;
        heddle_window *window = &node.windows[axes[i] < 2 ? 0 : axes[i] - 2];
        if (axes[i] < 2 || before < 0 || after < 0 || window->pad_before < 0 ||
            window->pad_after < 0)
            return HEDDLE_OK;
        window->pad_before += before;
        window->pad_after += after;
    }
    hd_become(value, node, (hd_value *[]){pad->operands[0], value->operands[1], value->operands[2]},
              3);
    return HEDDLE_OK;
}

heddle_status hd_recognize(const hd_graph *graph, hd_value *value) {
    if (hd_is(value, HEDDLE_NODE_CONV)) {
        if (!graph->is_capped) /* With padding, a layer may need a larger form of its weights. */
            HD_TRY(take_padding(value));
        return hd_take_upsampling(graph, value);
    }
    hd_recognize_activation(value);
    hd_recognize_attention(value);
    return hd_recognize_norm(graph, value);
}
