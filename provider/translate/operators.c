/* The table of operators, and the checks that all of them share. */
#include "translate/translation.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    int oldest, newest; /* the versions of its definition that the translator follows */
    translator *translate;
    int kind;
} operator_row;

static const operator_row operators[] = {
    {"Abs", 6, 13, translate_plain, HEDDLE_NODE_ABS},
    {"Add", 7, 14, translate_plain, HEDDLE_NODE_ADD},
    {"Attention", 23, 25, translate_attention, HEDDLE_NODE_ATTENTION},
    {"AveragePool", 7, 22, translate_pool, HEDDLE_NODE_AVERAGE_POOL},
    {"BatchNormalization", 7, 15, translate_batch_norm, HEDDLE_NODE_BATCH_NORM},
    {"Cast", 6, 28, translate_cast, HEDDLE_NODE_CAST},
    {"Ceil", 6, 13, translate_plain, HEDDLE_NODE_CEIL},
    {"Clip", 6, 13, translate_clip, HEDDLE_POST_CLAMP},
    {"Concat", 4, 13, translate_along_axis, HEDDLE_NODE_CONCAT},
    {"ConstantOfShape", 9, 25, translate_constant_of_shape, HEDDLE_NODE_EXPAND},
    {"Conv", 1, 22, translate_conv, HEDDLE_NODE_CONV},
    {"ConvTranspose", 1, 22, translate_conv, HEDDLE_NODE_TRANSPOSED_CONV},
    {"DepthToSpace", 1, 28, translate_depth_to_space, HEDDLE_NODE_PIXEL_SHUFFLE},
    {"Div", 7, 14, translate_plain, HEDDLE_NODE_DIVIDE},
    {"Elu", 6, 22, translate_elu, HEDDLE_POST_ELU},
    {"Equal", 7, 19, translate_equal, 0},
    {"Erf", 9, 13, translate_plain, HEDDLE_NODE_ERF},
    {"Exp", 6, 13, translate_plain, HEDDLE_NODE_EXP},
    {"Expand", 8, 13, translate_expand, HEDDLE_NODE_EXPAND},
    {"Flatten", 1, 25, translate_flatten, HEDDLE_NODE_FLATTEN},
    {"Floor", 6, 13, translate_plain, HEDDLE_NODE_FLOOR},
    {"Gather", 1, 13, translate_along_axis, HEDDLE_NODE_GATHER},
    {"Gelu", 20, 20, translate_gelu, HEDDLE_POST_GELU},
    {"Gemm", 7, 13, translate_gemm, HEDDLE_NODE_MATMUL},
    {"GlobalAveragePool", 1, 22, translate_global_pool, HEDDLE_NODE_REDUCE_MEAN},
    {"GlobalMaxPool", 1, 22, translate_global_pool, HEDDLE_NODE_REDUCE_MAX},
    {"Greater", 7, 13, translate_order, HEDDLE_NODE_MINIMUM},
    {"GroupNormalization", 21, 21, translate_group_norm, HEDDLE_NODE_GROUP_NORM},
    {"HardSigmoid", 6, 22, translate_hard_sigmoid, HEDDLE_POST_HARDSIGMOID},
    {"HardSwish", 14, 22, translate_activation, HEDDLE_POST_HARDSWISH},
    {"Identity", 1, 25, translate_identity, 0},
    {"InstanceNormalization", 6, 22, translate_group_norm, HEDDLE_NODE_INSTANCE_NORM},
    {"LayerNormalization", 1, 17, translate_layer_norm, HEDDLE_NODE_LAYER_NORM},
    {"LeakyRelu", 6, 16, translate_leaky_relu, HEDDLE_POST_RELU},
    {"Less", 7, 13, translate_order, HEDDLE_NODE_MAXIMUM},
    {"Log", 6, 13, translate_plain, HEDDLE_NODE_LOG},
    {"LogSoftmax", 1, 13, translate_softmax, HEDDLE_NODE_LOG_SOFTMAX},
    {"MatMul", 1, 13, translate_plain, HEDDLE_NODE_MATMUL},
    {"Max", 6, 13, translate_variadic, HEDDLE_NODE_MAXIMUM},
    {"MaxPool", 1, 22, translate_pool, HEDDLE_NODE_MAX_POOL},
    {"Min", 6, 13, translate_variadic, HEDDLE_NODE_MINIMUM},
    {"Mish", 18, 22, translate_activation, HEDDLE_POST_MISH},
    {"Mod", 10, 13, translate_mod, 0},
    {"Mul", 7, 14, translate_plain, HEDDLE_NODE_MULTIPLY},
    {"Neg", 6, 13, translate_plain, HEDDLE_NODE_NEGATE},
    {"PRelu", 7, 16, translate_plain, HEDDLE_NODE_PRELU},
    {"Pad", 2, 25, translate_pad, HEDDLE_NODE_PAD},
    {"Pow", 7, 15, translate_pow, HEDDLE_NODE_POWER},
    {"RMSNormalization", 23, 23, translate_layer_norm, HEDDLE_NODE_RMS_NORM},
    {"Reciprocal", 6, 13, translate_plain, HEDDLE_NODE_RECIPROCAL},
    {"ReduceL2", 1, 18, translate_reduce_l2, HEDDLE_NODE_REDUCE_SUM},
    {"ReduceMax", 1, 20, translate_reduce, HEDDLE_NODE_REDUCE_MAX},
    {"ReduceMean", 1, 18, translate_reduce, HEDDLE_NODE_REDUCE_MEAN},
    {"ReduceSum", 1, 13, translate_reduce, HEDDLE_NODE_REDUCE_SUM},
    {"Relu", 6, 14, translate_activation, HEDDLE_POST_RELU},
    {"Reshape", 5, 25, translate_reshape, HEDDLE_NODE_RESHAPE},
    {"Resize", 10, 19, translate_resize, HEDDLE_NODE_RESIZE},
    {"Selu", 6, 22, translate_selu, HEDDLE_POST_ELU},
    {"Shape", 1, 25, translate_shape, HEDDLE_NODE_SHAPE},
    {"Sigmoid", 6, 13, translate_activation, HEDDLE_POST_SIGMOID},
    {"Slice", 1, 13, translate_slice, HEDDLE_NODE_SLICE},
    {"Softmax", 1, 13, translate_softmax, HEDDLE_NODE_SOFTMAX},
    {"Softplus", 1, 22, translate_activation, HEDDLE_POST_SOFTPLUS},
    {"Split", 2, 18, translate_split, HEDDLE_NODE_SPLIT},
    {"Sqrt", 6, 13, translate_plain, HEDDLE_NODE_SQRT},
    {"Squeeze", 1, 25, translate_squeeze, HEDDLE_NODE_SQUEEZE},
    {"Sub", 7, 14, translate_plain, HEDDLE_NODE_SUBTRACT},
    {"Sum", 6, 13, translate_variadic, HEDDLE_NODE_ADD},
    {"Swish", 24, 24, translate_swish, HEDDLE_POST_SILU},
    {"Tanh", 6, 13, translate_activation, HEDDLE_POST_TANH},
    {"Transpose", 1, 25, translate_transpose, HEDDLE_NODE_PERMUTE},
    {"Unsqueeze", 1, 25, translate_squeeze, HEDDLE_NODE_UNSQUEEZE},
    {"Upsample", 7, 9, translate_resize, HEDDLE_NODE_RESIZE},
    {"Where", 9, 16, translate_where, 0},
};

static const operator_row *find_operator(const char *name) {
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (!strcmp(operators[i].name, name))
            return &operators[i];
    return NULL;
}

/* ONNX Runtime's integer kernels take in the nodes after a dequantization: a Conv with its
 * activation, or the Cast, Mul and Add after an integer product. */
static bool follows_quantized(translation *t) {
    static const struct {
        const char *name;
        int reach;
    } starts[] = {{"DequantizeLinear", 2}, {"MatMulInteger", 3}, {"ConvInteger", 3}};
    node *self = &t->graph->nodes[t->index];
    int reach = 0;
    for (size_t i = 0; i < t->input_count; i++) {
        const int64_t maker = about(t, input(t, i))->node;
        if (maker != NONE && t->graph->nodes[maker].quantized_reach > reach)
            reach = t->graph->nodes[maker].quantized_reach;
    }
    self->quantized_reach = reach > 0 ? reach - 1 : 0;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strcmp(starts[i].name, self->operation))
            self->quantized_reach = starts[i].reach;
    return reach > 0;
}

static OrtStatus *list_attributes(translation *t, const OrtNode *source) {
    size_t count = 0;
    TRY(ort->Node_GetNumAttributes(source, &count));
    if (count > MOST_ATTRIBUTES) {
        decline(t, "it has %zu attributes", count);
        return NULL;
    }
    TRY(ort->Node_GetAttributes(source, t->attributes, t->attribute_count = count));
    for (size_t i = 0; i < count; i++)
        TRY(ort->OpAttr_GetName(t->attributes[i], &t->attribute_names[i]));
    return NULL;
}

static void check_inputs(translation *t) {
    for (size_t i = 0; i < t->input_count; i++)
        if (input(t, i) != NONE && !about(t, input(t, i))->usable)
            decline(t, "its input '%s' has another type, or more than %d axes",
                    about(t, input(t, i))->name, HEDDLE_MAX_AXES);
}

static void check_output(translation *t, size_t place) {
    const node_output *output = &t->outputs[place];
    if (output->made == NONE) {
        decline(t, "its output %zu is used", place);
        return;
    }
    value *made = &t->graph->values[output->made];
    /* What is made of small values is small unless ONNX Runtime says otherwise. Computed sizes can
     * expand it to any number, whatever sizes the file has kept from its export. */
    const int64_t count =
        output->declared.tensor.rank ? element_count(&output->declared.tensor) : -1;
    if (count > HEDDLE_MAX_KNOWN_ELEMENTS ||
        (made->recipe->node.kind == HEDDLE_NODE_EXPAND &&
         (count < 0 || !about(t, made->recipe->operands[1])->constant)))
        made->known = false;
    if (!output->declared.usable || output->declared.tensor.dtype != made->tensor.dtype)
        decline(t, "its output has another type, or more than %d axes", HEDDLE_MAX_AXES);
    else if (made->tensor.dtype != HEDDLE_FLOAT32 && !made->known)
        decline(t, "it works on %s", heddle_dtype_name(made->tensor.dtype));
}

static void translate_as(translation *t, const operator_row *row) {
    t->kind = row->kind;
    check_inputs(t);
    const heddle_value first = *t->declined ? NONE : row->translate(t);
    if (first != NONE)
        t->outputs[0].made = first;
    for (size_t i = 0; i < t->attribute_count; i++)
        if (!t->was_read[i])
            decline(t, "it has the attribute '%s'", t->attribute_names[i]);
    for (size_t i = 0; i < t->output_count && !*t->declined; i++)
        if (t->outputs[i].wanted)
            check_output(t, i);
}

OrtStatus *translate_node(graph *owner, int64_t index, const OrtNode *source, node_output *outputs,
                          size_t output_count) {
    node *self = &owner->nodes[index];
    translation t = {.graph = owner,
                     .index = index,
                     .input_count = self->input_count,
                     .output_count = output_count,
                     .outputs = outputs};
    const char *domain = NULL, *taken_by = NULL;
    TRY(ort->Node_GetDomain(source, &domain));
    TRY(ort->Node_GetSinceVersion(source, &t.opset));
    TRY(ort->Node_GetEpName(source, &taken_by));
    const bool standard = !*domain || !strcmp(domain, "ai.onnx");
    const operator_row *row = standard ? find_operator(self->operation) : NULL;
    const bool quantized = follows_quantized(&t);

    if (taken_by && *taken_by)
        decline(&t, "%s has taken it", taken_by);
    else if (!row)
        decline(&t, "Heddle has no such operation");
    else if (t.opset < row->oldest || t.opset > row->newest)
        decline(&t, "Heddle does not know its definition in opset %d", t.opset);
    else if (quantized)
        decline(&t, "it belongs to a quantized part of the model");
    else {
        TRY(list_attributes(&t, source));
        translate_as(&t, row);
    }
    if (!*t.declined)
        return NULL;
    drop_values(owner, self->first_value);
    return (self->declined = strdup(t.declined)) ? NULL : out_of_memory();
}
