#include "sequence/graph.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/nodes/cast.h"

#include <stdio.h>

heddle_status hd_about(const hd_value *value, heddle_status status) {
    if (status == HEDDLE_OK || status == HEDDLE_OUT_OF_MEMORY)
        return status;
    char cause[HD_MESSAGE_BYTES / 2], node[HD_MESSAGE_BYTES / 2] = "";
    snprintf(cause, sizeof cause, "%s", heddle_error_message());
    if (value->kind) {
        const char *name = value->node.name;
        size_t length = (size_t)snprintf(node, sizeof node, "; this is the %s%s%.120s%s of",
                                         heddle_node_kind_name((int)value->node.kind),
                                         name ? " `" : "", name ? name : "", name ? "`" : "");
        for (int64_t i = 0; i < value->operand_count && length < sizeof node; i++)
            if (value->operands[i])
                length +=
                    (size_t)snprintf(node + length, sizeof node - length, "%s %s", i ? "," : "",
                                     hd_sizes_of(&value->operands[i]->tensor).text);
    }
    return HD_FAIL(status, "value %" PRId64 ": %s%s", value->origin->number, cause, node);
}

/* ---- Constants and inputs ---- */

static bool is_small(const hd_tensor *tensor) {
    return hd_elements(tensor) <= HEDDLE_MAX_KNOWN_ELEMENTS;
}

static bool is_known(const hd_tensor *constant) {
    return is_small(constant) && hd_can_be_known(constant->dtype);
}

/* Replaces a view of a constant by a copy without gaps. */
static heddle_status copy_constant(hd_region *region, hd_tensor *tensor) {
    const hd_tensor from = *tensor;
    const int64_t bytes = hd_dtype_bytes(tensor->dtype);
    char *copy = NULL;
    HD_TRY(hd_place_constant(region, tensor, (void *)&copy));
    for (int64_t i = 0; i < hd_elements(tensor); i++)
        memcpy(copy + i * bytes,
               (const char *)hd_constant_data(&from) + hd_offset_of(&from, from.rank, i) * bytes,
               (size_t)bytes);
    return HEDDLE_OK;
}

/* The copy has the same strides, so that weights keep their layout. */
static heddle_status widen_constant(hd_region *region, hd_tensor *tensor) {
    const int64_t span = hd_span_bytes(tensor) / hd_dtype_bytes(tensor->dtype);
    const uint16_t *narrow = tensor->storage->data;
    float *wide = NULL;
    HD_TRY(HD_TAKE(region, span, &wide));
    for (int64_t i = 0; i < span; i++)
        wide[i] = hd_widen_bfloat16(narrow[i]);
    tensor->dtype = HEDDLE_FLOAT32;
    tensor->storage->data = wide;
    return HEDDLE_OK;
}

heddle_status hd_import_constant(hd_region *region, const char *name, const heddle_tensor *theirs,
                                 hd_tensor *tensor) {
    HD_TRY(hd_import_tensor(theirs, tensor));
    const hd_buffer data = {name, theirs->data, (size_t)hd_span_bytes(tensor),
                            .alignment = heddle_dtype_bytes(tensor->dtype)};
    HD_TRY(hd_check_buffers(&data, 1));
    HD_TRY(HD_TAKE(region, 1, &tensor->storage));
    *tensor->storage = (hd_storage){HD_IN_CONSTANT, .data = theirs->data};
    if (is_small(tensor))
        HD_TRY(copy_constant(region, tensor));
    return tensor->dtype == HEDDLE_BFLOAT16 ? widen_constant(region, tensor) : HEDDLE_OK;
}

static heddle_status take_input(hd_region *region, const heddle_tensor *input, int64_t number,
                                hd_value *value) {
    hd_tensor *tensor = &value->tensor;
    value->is_bfloat16 = input->dtype == HEDDLE_BFLOAT16;
    if (value->origin->source == HD_FROM_KNOWN_INPUT) {
        HD_TRY(hd_import_constant(region, "a known input's data", input, tensor));
        value->known = is_known(tensor);
        return value->known ? HEDDLE_OK
                            : HD_FAIL(HEDDLE_INVALID,
                                      "a known input has at most %d elements, and is not float16",
                                      HEDDLE_MAX_KNOWN_ELEMENTS);
    }
    HD_TRY(hd_import_tensor(input, tensor));
    HD_TRY(HD_TAKE(region, 1, &tensor->storage));
    *tensor->storage = (hd_storage){HD_IN_INPUT, number, .bytes = hd_span_bytes(tensor)};
    return value->is_bfloat16 ? hd_widen_input(region, value) : HEDDLE_OK;
}

/* ---- Nodes ---- */

static heddle_status compute(hd_region *region, hd_value *value) {
    hd_tensor *tensor = &value->tensor;
    void *numbers = NULL;
    HD_TRY(hd_place_constant(region, tensor, (void *)&numbers));
    for (int64_t i = 0; i < hd_elements(tensor); i++) {
        int64_t index[HEDDLE_MAX_AXES];
        for (int axis = 0; axis < tensor->rank; axis++)
            index[axis] = i / tensor->strides[axis] % tensor->sizes[axis];
        HD_TRY(hd_store_number(value->kind->element(value, index), tensor->dtype, numbers, i));
    }
    return HEDDLE_OK;
}

/* A view of a constant is one too. A value that becomes constant has no kind any longer. */
static heddle_status fold(hd_region *region, hd_value *value, bool operands_known) {
    const hd_kind *kind = value->kind;
    const hd_value *source = value->operands[0];
    hd_tensor view = value->tensor;
    if (kind->view && hd_is_constant(source) && kind->view(value, &source->tensor, &view) &&
        (is_small(&view) || !hd_runs_backwards(&view))) {
        if (is_small(&view))
            HD_TRY(copy_constant(region, &view));
        value->tensor = view;
    } else if (kind->element && operands_known && is_known(&value->tensor)) {
        HD_TRY(compute(region, value));
    } else {
        value->fixed = false;
        return HEDDLE_OK;
    }
    value->known = is_known(&value->tensor);
    value->kind = NULL;
    return HEDDLE_OK;
}

static heddle_status check_operands(const hd_value *value, bool result_known) {
    for (int64_t i = 0; i < value->operand_count; i++) {
        const hd_value *operand = value->operands[i];
        if (operand)
            HD_TRY(hd_check_operand(&value->origin->node, i,
                                    (heddle_operand){hd_dtype_of(operand), operand->known},
                                    hd_dtype_of(value->operands[0]), result_known));
    }
    return HEDDLE_OK;
}

static bool gives_bfloat16(const hd_value *value) {
    heddle_dtype dtype = hd_dtype_of(value->operands[0]);
    for (int64_t i = 0; i < value->operand_count; i++)
        if (value->operands[i])
            dtype = hd_result_dtype(&value->node, i, hd_dtype_of(value->operands[i]), dtype);
    return dtype == HEDDLE_BFLOAT16;
}

static heddle_status shape(hd_region *region, hd_value *value) {
    bool known = hd_folds(value->kind);
    for (int64_t i = 0; i < value->operand_count; i++)
        known &= !value->operands[i] || value->operands[i]->known ||
                 hd_operand_of(value->kind, i)->role == HD_SIZES_ONLY;
    HD_TRY(check_operands(value, known));
    value->is_bfloat16 = gives_bfloat16(value);
    value->tensor = value->operands[0]->tensor;
    value->tensor.storage = NULL;
    value->tensor.offset = 0;
    if (value->kind->shape)
        HD_TRY(value->kind->shape(value));
    HD_TRY(hd_check_sizes(&value->tensor));
    HD_TRY(fold(region, value, known));
    return value->kind && known ? check_operands(value, false) : HEDDLE_OK; /* it is too large */
}

static heddle_status connect(const hd_graph *graph, hd_value *value) {
    value->node = value->origin->node;
    value->kind = hd_kind_of_node(value->node.kind);
    value->operand_count = value->node.operand_count;
    HD_TRY(hd_region_take(graph->region, hd_max(value->operand_count, HD_MAX_STEP_OPERANDS),
                          sizeof(hd_value *), (void *)&value->operands));
    value->fixed = true;
    for (int64_t i = 0; i < value->operand_count; i++) {
        if (value->node.operands[i] == HEDDLE_NO_VALUE)
            continue;
        value->operands[i] = &graph->values[value->node.operands[i]];
        value->fixed &= value->operands[i]->fixed;
    }
    return HEDDLE_OK;
}

/* ---- The whole ---- */

static heddle_status make_value(const hd_graph *graph, const heddle_tensor *inputs,
                                int64_t *input_count, hd_value *value) {
    switch (value->origin->source) {
    case HD_FROM_INPUT:
    case HD_FROM_KNOWN_INPUT:
        ++*input_count;
        return inputs
                   ? take_input(graph->region, &inputs[*input_count - 1], *input_count - 1, value)
                   : HEDDLE_OK;
    case HD_FROM_CONSTANT:
        value->tensor = value->origin->constant;
        value->is_bfloat16 = value->origin->is_bfloat16;
        value->known = is_known(&value->tensor);
        value->fixed = true;
        break;
    case HD_FROM_NODE:
        HD_TRY(connect(graph, value));
        return inputs || value->fixed ? shape(graph->region, value) : HEDDLE_OK;
    }
    return HEDDLE_OK;
}

heddle_status hd_make_graph(heddle_sequence *sequence, const heddle_tensor *inputs,
                            hd_region *region, hd_graph *graph) {
    graph->region = region;
    HD_TRY(HD_TAKE(region, sequence->origin_count, &graph->values));
    graph->end = graph->values + sequence->origin_count;
    int64_t input_count = 0;
    for (hd_value *value = graph->values; value < graph->end; value++) {
        value->origin = &sequence->origins[value - graph->values];
        HD_TRY(hd_about(value, make_value(graph, inputs, &input_count, value)));
    }
    return HEDDLE_OK;
}
