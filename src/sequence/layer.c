/* Layers, each of which is the short form of a few nodes. */
#include "base/status.h"
#include "epilogue/post_ops.h"
#include "sequence/kind.h"
#include "sequence/sequence.h"

#include <stdlib.h>

/* A layer on its way into nodes. */
typedef struct {
    heddle_sequence *sequence;
    const heddle_layer *layer;
    int64_t index; /* of the result so far */
} translation;

static heddle_node node_of(heddle_node_kind kind) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = kind;
    return node;
}

static heddle_node windowed_node(const heddle_layer *layer, heddle_node_kind kind) {
    heddle_node node = node_of(kind);
    node.windows[0] = layer->height;
    node.windows[1] = layer->width;
    node.groups = layer->groups;
    node.ceil_mode = layer->ceil_mode;
    node.as_pytorch = true;
    node.count_padding = layer->count_padding;
    return node;
}

/* Applies a node to the result so far, and to another operand or none. */
static heddle_status apply(translation *t, heddle_node node, int64_t other) {
    node.operands = (const heddle_value[]){t->index, other};
    node.operand_count = other == HEDDLE_NO_VALUE ? 1 : 2;
    heddle_node checked;
    HD_TRY(hd_import_node(&node, &checked));
    return hd_append_node(t->sequence, &checked, &t->index);
}

static heddle_status apply_with(translation *t, heddle_node node, const char *name,
                                heddle_tensor constant) {
    int64_t index = 0;
    HD_TRY(hd_append_constant(t->sequence, name, &constant, &index));
    return apply(t, node, index);
}

/* ---- Arithmetic ---- */

static heddle_status convolve(translation *t, heddle_node_kind kind) {
    const heddle_layer *layer = t->layer;
    heddle_conv_problem one_pixel = HEDDLE_CONV_PROBLEM_INIT;
    one_pixel.in_channels = layer->in_channels;
    one_pixel.out_channels = layer->out_channels;
    one_pixel.groups = layer->groups;
    one_pixel.weight_layout = layer->weight_layout;
    one_pixel.height.input = one_pixel.width.input = 1;
    HD_TRY(heddle_conv_output_size(&one_pixel, &(int64_t){0}, &(int64_t){0}));

    const bool forward = kind == HEDDLE_NODE_CONV;
    hd_tensor weight = {
        HEDDLE_FLOAT32, 4,
        .sizes = {forward ? layer->out_channels : layer->in_channels,
                  (forward ? layer->in_channels : layer->out_channels) / layer->groups,
                  layer->height.kernel, layer->width.kernel}};
    const heddle_node node = windowed_node(layer, kind);
    HD_TRY(hd_kind_of_node(kind)->check(&node));
    HD_TRY(hd_check_sizes(&weight));
    hd_lay_out(&weight, hd_order_ending_in(4, layer->weight_layout == HEDDLE_NHWC ? 1 : 3));
    heddle_tensor constant = hd_export_tensor(&weight);
    constant.data = layer->weight;
    return apply_with(t, node, "weight", constant);
}

/* As a batch norm without a mean and a variance. */
static heddle_status scale_and_shift(translation *t) {
    const float *arrays[] = {t->layer->scale, t->layer->bias};
    heddle_value operands[] = {t->index, HEDDLE_NO_VALUE, HEDDLE_NO_VALUE, HEDDLE_NO_VALUE,
                               HEDDLE_NO_VALUE};
    for (int i = 0; i < 2; i++) {
        if (!arrays[i])
            continue;
        HD_TRY(hd_check_range("out_channels", t->layer->out_channels, 1, HEDDLE_CONV_MAX_SIZE));
        const heddle_tensor array =
            heddle_dense_tensor(HEDDLE_FLOAT32, 1, &t->layer->out_channels, arrays[i]);
        HD_TRY(hd_append_constant(t->sequence, i ? "bias" : "scale", &array, &operands[3 + i]));
    }
    heddle_node node = node_of(HEDDLE_NODE_BATCH_NORM);
    node.operands = operands;
    node.operand_count = 5;
    return arrays[0] || arrays[1] ? hd_append_node(t->sequence, &node, &t->index) : HEDDLE_OK;
}

static heddle_status apply_post_op(translation *t, const heddle_post_op *op) {
    if (!heddle_post_ops_read_addend(op, 1)) {
        heddle_node node = node_of(HEDDLE_NODE_ACTIVATION);
        node.activation = *op;
        return apply(t, node, HEDDLE_NO_VALUE);
    }
    const bool sums = op->kind == HEDDLE_POST_SUM;
    translation addend = *t;
    HD_TRY(hd_index_of(t->sequence, "addend", t->layer->addend, &addend.index));
    if (sums && op->scale != 1)
        HD_TRY(apply_with(&addend, node_of(HEDDLE_NODE_MULTIPLY), "scale",
                          heddle_dense_tensor(HEDDLE_FLOAT32, 0, NULL, &op->scale)));
    HD_TRY(apply(t, node_of(sums ? HEDDLE_NODE_ADD : HEDDLE_NODE_MULTIPLY), addend.index));
    t->sequence->origins[t->index].no_broadcast = true;
    return HEDDLE_OK;
}

static heddle_status finish(translation *t) {
    const heddle_layer *layer = t->layer;
    HD_TRY(hd_check_post_ops(layer->post_ops, layer->post_op_count));
    if (heddle_post_ops_read_addend(layer->post_ops, layer->post_op_count) !=
        (layer->addend != HEDDLE_NO_VALUE))
        return HD_FAIL(HEDDLE_INVALID,
                       "a layer has an addend if and only if a post-op is a sum or a product");
    HD_TRY(scale_and_shift(t));
    for (int64_t i = 0; i < layer->post_op_count; i++)
        HD_TRY(apply_post_op(t, &layer->post_ops[i]));
    return HEDDLE_OK;
}

/* ---- The other layers ---- */

static heddle_status pool(translation *t, heddle_node_kind kind) {
    const heddle_node node = windowed_node(t->layer, kind);
    for (const heddle_window *w = node.windows; w < node.windows + 2 && w->kernel > 0; w++) {
        HD_TRY(hd_check_range("pad_before", w->pad_before, 0, w->kernel / 2));
        HD_TRY(hd_check_range("pad_after", w->pad_after, 0, w->kernel / 2));
    }
    return apply(t, node, HEDDLE_NO_VALUE);
}

static heddle_status pool_adaptively(translation *t) {
    const int64_t sizes[] = {t->layer->output_height, t->layer->output_width};
    HD_TRY(hd_check_range("output_height", sizes[0], 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("output_width", sizes[1], 1, HEDDLE_CONV_MAX_SIZE));
    return apply_with(t, node_of(HEDDLE_NODE_ADAPTIVE_AVERAGE_POOL), "sizes",
                      heddle_dense_tensor(HEDDLE_INT64, 1, &(int64_t){2}, sizes));
}

static heddle_status flatten(translation *t) {
    heddle_node rows = node_of(HEDDLE_NODE_FLATTEN), pixels = node_of(HEDDLE_NODE_UNSQUEEZE);
    rows.axis = 1;
    pixels.axes[pixels.axis_count++] = 2;
    pixels.axes[pixels.axis_count++] = 3;
    HD_TRY(apply(t, rows, HEDDLE_NO_VALUE));
    return apply(t, pixels, HEDDLE_NO_VALUE);
}

static heddle_status concatenate(heddle_sequence *sequence, const heddle_layer *layer,
                                 heddle_value *result) {
    HD_REQUIRE(layer->parts);
    HD_TRY(hd_check_range("part_count", layer->part_count, 1, HEDDLE_SEQUENCE_MAX_ENTRIES));
    heddle_node node = node_of(HEDDLE_NODE_CONCAT);
    node.operands = layer->parts;
    node.operand_count = layer->part_count;
    node.axis = 1;
    return heddle_sequence_add_node(sequence, &node, result);
}

static heddle_status translate(translation *t) {
    HD_TRY(hd_index_of(t->sequence, "source", t->layer->source, &t->index));
    switch (t->layer->kind) {
    case HEDDLE_LAYER_CONV:
        HD_TRY(convolve(t, HEDDLE_NODE_CONV));
        return finish(t);
    case HEDDLE_LAYER_TRANSPOSED_CONV:
        HD_TRY(convolve(t, HEDDLE_NODE_TRANSPOSED_CONV));
        return finish(t);
    case HEDDLE_LAYER_POINTWISE:
        return finish(t);
    case HEDDLE_LAYER_MAX_POOL:
        return pool(t, HEDDLE_NODE_MAX_POOL);
    case HEDDLE_LAYER_AVERAGE_POOL:
        return pool(t, HEDDLE_NODE_AVERAGE_POOL);
    case HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL:
        return pool_adaptively(t);
    case HEDDLE_LAYER_FLATTEN:
        return flatten(t);
    case HEDDLE_LAYER_CONCAT:
        break;
    }
    return HEDDLE_OK;
}

heddle_status heddle_sequence_add_layer(heddle_sequence *sequence, const heddle_layer *layer,
                                        heddle_value *result) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(layer);
    HD_REQUIRE(result);
    heddle_layer own = HEDDLE_LAYER_INIT;
    HD_TRY(hd_import_struct("layer", &own, layer));
    HD_TRY(hd_check_range("kind", own.kind, 0, HEDDLE_LAYER_FLATTEN));
    const bool computes =
        own.scale || own.bias || own.post_op_count || own.addend != HEDDLE_NO_VALUE;
    if (computes && own.kind > HEDDLE_LAYER_POINTWISE)
        return HD_FAIL(HEDDLE_INVALID, "only convolutions and pointwise layers take a scale, a "
                                       "bias, post-ops or an addend");
    if (own.kind == HEDDLE_LAYER_CONCAT)
        return concatenate(sequence, &own, result);
    const int64_t first = sequence->origin_count;
    translation t = {sequence, &own, 0};
    const heddle_status status = translate(&t);
    return hd_number_value(sequence, status, first, t.index, 1, result);
}
