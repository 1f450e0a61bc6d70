/* Adding values to the graph, once Heddle has agreed to compute them. */
#include "translate/translation.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

heddle_value decline(translation *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!*t->declined)
        vsnprintf(t->declined, sizeof t->declined, format, arguments);
    va_end(arguments);
    return NONE;
}

heddle_node node_of_kind(int kind) {
    heddle_node step = HEDDLE_NODE_INIT;
    step.kind = (heddle_node_kind)kind;
    return step;
}

heddle_value literal(translation *t, const heddle_tensor *tensor) {
    if (*t->declined)
        return NONE;
    const heddle_value added = add_value(t->graph, t->index);
    if (added == NONE || !keep_numbers(&t->graph->values[added], tensor))
        return decline(t, "out of memory");
    return added;
}

heddle_value integers_literal(translation *t, const int64_t *numbers, int64_t count) {
    const heddle_tensor tensor = heddle_dense_tensor(HEDDLE_INT64, 1, &count, numbers);
    return literal(t, &tensor);
}

heddle_value float_literal(translation *t, float number) {
    return literal(t, &(heddle_tensor){.dtype = HEDDLE_FLOAT32, .data = &number});
}

static bool is_supported(translation *t, const recipe *asked, heddle_operand *result) {
    const int64_t count = asked->node.operand_count;
    heddle_operand *operands = calloc((size_t)count + 1, sizeof *operands);
    if (!operands) {
        decline(t, "out of memory");
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        const value *operand = about(t, asked->operands[i]);
        operands[i].dtype = operand->tensor.dtype;
        operands[i].known = operand->known || (gives_sizes(asked, i) && !operand->constant);
    }
    if (heddle_node_supported(&asked->node, operands, result) != HEDDLE_OK)
        decline(t, "%s", heddle_error_message());
    free(operands);
    return !*t->declined;
}

heddle_value emit_shaped(translation *t, heddle_node step, uint32_t shaping,
                         const heddle_value *operands, size_t count) {
    if (*t->declined)
        return NONE;
    while (count > 0 && operands[count - 1] == NONE)
        count--;
    recipe *made = malloc(sizeof *made + count * sizeof *operands);
    const heddle_value added = made ? add_value(t->graph, t->index) : NONE;
    if (added == NONE) {
        free(made);
        return decline(t, "out of memory");
    }
    made->node = step;
    made->shaping = shaping;
    made->node.operands = memcpy(made->operands, operands, count * sizeof *operands);
    made->node.operand_count = (int64_t)count;
    t->graph->values[added].recipe = made;

    heddle_operand result;
    if (!is_supported(t, made, &result))
        return NONE;
    value *described = &t->graph->values[added];
    described->tensor.dtype = result.dtype;
    described->known = result.known;
    described->usable = true;
    infer_rank(t->graph, described);
    return added;
}

heddle_value unchanged(translation *t, heddle_value x) {
    return APPLY(t, HEDDLE_NODE_UNSQUEEZE, x);
}

heddle_value reshaped(translation *t, heddle_value x, const int64_t *sizes, int64_t rank) {
    heddle_node step = node_of_kind(HEDDLE_NODE_RESHAPE);
    step.zero_keeps_size = true;
    return EMIT(t, step, x, integers_literal(t, sizes, rank));
}

heddle_value part_of(translation *t, heddle_value x, int64_t start, int64_t end) {
    const heddle_value first = integers_literal(t, &start, 1);
    return APPLY(t, HEDDLE_NODE_SLICE, x, first, integers_literal(t, &end, 1));
}

heddle_value multiplied(translation *t, heddle_value x, float factor) {
    return factor == 1 ? x : APPLY(t, HEDDLE_NODE_MULTIPLY, x, float_literal(t, factor));
}
