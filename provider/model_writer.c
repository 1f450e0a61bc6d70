/* An ONNX model is a protocol buffer. Each field is its number and its wire type as a varint, and
 * then either a varint, or a length and so many bytes. */
#include "model_writer.h"

#include <stdlib.h>
#include <string.h>

/* The fields' numbers, from onnx.proto. */
/* clang-format off */
enum {
    MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_OPSET = 8, OPSET_VERSION = 2,
    GRAPH_NODE = 1, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12,
    NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OPERATOR = 4, NODE_ATTRIBUTE = 5,
    ATTRIBUTE_NAME = 1, ATTRIBUTE_TENSOR = 5, ATTRIBUTE_TYPE = 20,
    VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1,
    TENSOR_SIZE = 1, TENSOR_ELEMENT = 2, TENSOR_BYTES = 9,
};
/* clang-format on */

enum {
    IR_VERSION = 7,
    OLDEST_OPSET = 7, /* that ONNX Runtime promises to load */
    LENGTH_BYTES = 5, /* which hold any length */
};

/* ---- The wire ---- */

enum {
    VARINT = 0,
    WITH_LENGTH = 2,
    FOUR_BYTES = 5
};

static void append(model_bytes *to, const void *bytes, size_t count) {
    if (!to->lacks_memory && to->size + count > to->room) {
        char *grown = realloc(to->bytes, to->room = 2 * (to->size + count));
        to->lacks_memory = !grown;
        to->bytes = grown ? grown : to->bytes;
    }
    if (to->lacks_memory || !count)
        return;
    memcpy(to->bytes + to->size, bytes, count);
    to->size += count;
}

static void append_varint(model_bytes *to, uint64_t number) {
    do
        append(to, &(uint8_t){(uint8_t)(number > 127 ? number | 128 : number)}, 1);
    while (number >>= 7);
}

static void start_field(model_bytes *to, int field, int wire_type) {
    append_varint(to, (uint64_t)(field << 3 | wire_type));
}

static void put_integer(model_bytes *to, int field, int64_t number) {
    start_field(to, field, VARINT);
    append_varint(to, (uint64_t)number);
}

static void put_bytes(model_bytes *to, int field, const void *bytes, size_t count) {
    start_field(to, field, WITH_LENGTH);
    append_varint(to, count);
    append(to, bytes, count);
}

static void put_text(model_bytes *to, int field, const char *text) {
    put_bytes(to, field, text, strlen(text));
}

/* Leaves room for the length, which end_message() fills in. */
static size_t begin_message(model_bytes *to, int field) {
    start_field(to, field, WITH_LENGTH);
    append(to, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return to->size;
}

static void end_message(model_bytes *to, size_t start) {
    for (int i = 0; i < LENGTH_BYTES && !to->lacks_memory; i++)
        to->bytes[start - LENGTH_BYTES + i] =
            (char)(((to->size - start) >> 7 * i & 127) | (i < LENGTH_BYTES - 1 ? 128 : 0));
}

/* ---- Attributes. Only those that a translator has accepted come here. ---- */

/* For each of ONNX Runtime's types: its number in the file, and the field of its contents. */
static const struct {
    int type, field;
} attribute_forms[] = {
    [ORT_OP_ATTR_FLOAT] = {1, 2},  [ORT_OP_ATTR_INT] = {2, 3},
    [ORT_OP_ATTR_STRING] = {3, 4}, [ORT_OP_ATTR_TENSOR] = {4, ATTRIBUTE_TENSOR},
    [ORT_OP_ATTR_FLOATS] = {6, 7}, [ORT_OP_ATTR_INTS] = {7, 8},
};

static OrtStatus *put_number_tensor(model_bytes *to, const OrtOpAttr *attribute) {
    OrtValue *held = NULL;
    TRY(ort->OpAttr_GetTensorAttributeAsOrtValue(attribute, &held));
    heddle_tensor number;
    OrtStatus *status = read_tensor(held, "an attribute", &number);
    if (!status) {
        const size_t start = begin_message(to, ATTRIBUTE_TENSOR);
        put_integer(to, TENSOR_SIZE, 1);
        put_integer(to, TENSOR_ELEMENT, dtype_to_onnx(number.dtype));
        put_bytes(to, TENSOR_BYTES, number.data, heddle_dtype_bytes(number.dtype));
        end_message(to, start);
    }
    ort->ReleaseValue(held);
    return status;
}

static OrtStatus *put_contents(model_bytes *to, const OrtOpAttr *attribute, ort_enum type) {
    if (type == ORT_OP_ATTR_TENSOR)
        return put_number_tensor(to, attribute);
    int64_t contents[HEDDLE_MAX_KNOWN_ELEMENTS];
    size_t bytes = 0;
    TRY(ort->ReadOpAttr(attribute, type, contents, sizeof contents, &bytes));
    const int field = attribute_forms[type].field;
    if (type == ORT_OP_ATTR_STRING)
        put_bytes(to, field, contents, strnlen((char *)contents, bytes));
    else if (type == ORT_OP_ATTR_INT || type == ORT_OP_ATTR_INTS)
        for (size_t i = 0; i < bytes / sizeof *contents; i++)
            put_integer(to, field, contents[i]);
    else
        for (size_t at = 0; at < bytes; at += sizeof(float)) {
            start_field(to, field, FOUR_BYTES);
            append(to, (char *)contents + at, sizeof(float));
        }
    return NULL;
}

static OrtStatus *put_attribute(model_bytes *to, const OrtOpAttr *attribute) {
    const char *name = NULL;
    ort_enum type = 0;
    TRY(ort->OpAttr_GetName(attribute, &name));
    TRY(ort->OpAttr_GetType(attribute, &type));
    if (type >= COUNT_OF(attribute_forms) || !attribute_forms[type].type)
        return failure(ORT_INVALID_ARGUMENT, "the attribute '%s' has an unexpected type", name);
    const size_t start = begin_message(to, NODE_ATTRIBUTE);
    put_text(to, ATTRIBUTE_NAME, name);
    put_integer(to, ATTRIBUTE_TYPE, attribute_forms[type].type);
    TRY(put_contents(to, attribute, type));
    end_message(to, start);
    return NULL;
}

/* ---- Nodes and values ---- */

static OrtStatus *put_names(model_bytes *to, int field, const OrtNode *source) {
    info_list list = {0};
    OrtStatus *status = (field == NODE_INPUT ? list_inputs : list_outputs)(source, &list);
    for (size_t i = 0; i < list.count && !status; i++) {
        const char *name = "";
        if (!list.items[i] || !(status = ort->GetValueInfoName(list.items[i], &name)))
            put_text(to, field, name);
    }
    free(list.items);
    return status;
}

/* In the newest opset in which any of the operators changed, each has the definition that it has
 * in the whole model. So this raises `opset` to the node's. */
static OrtStatus *put_node(model_bytes *to, const OrtNode *source, int *opset) {
    const char *operation = NULL;
    const OrtOpAttr *attributes[MOST_ATTRIBUTES];
    size_t count = 0;
    int changed = 0;
    TRY(ort->Node_GetOperatorType(source, &operation));
    TRY(ort->Node_GetSinceVersion(source, &changed));
    TRY(ort->Node_GetNumAttributes(source, &count));
    TRY(ort->Node_GetAttributes(source, attributes, MOST_ATTRIBUTES));
    *opset = changed > *opset ? changed : *opset;

    const size_t start = begin_message(to, GRAPH_NODE);
    put_text(to, NODE_OPERATOR, operation);
    TRY(put_names(to, NODE_INPUT, source));
    TRY(put_names(to, NODE_OUTPUT, source));
    for (size_t i = 0; i < count; i++)
        TRY(put_attribute(to, attributes[i]));
    end_message(to, start);
    return NULL;
}

static OrtStatus *put_nodes(model_bytes *to, const OrtGraph *members, int *opset) {
    size_t count = 0;
    TRY(ort->Graph_GetNumNodes(members, &count));
    const OrtNode **nodes = calloc(count, sizeof(OrtNode *));
    if (!nodes)
        return out_of_memory();
    OrtStatus *status = ort->Graph_GetNodes(members, nodes, count);
    for (size_t i = 0; i < count && !status; i++)
        status = put_node(to, nodes[i], opset);
    free(nodes);
    return status;
}

static OrtStatus *put_values(model_bytes *to, int field, const info_list *infos) {
    for (size_t i = 0; i < infos->count; i++) {
        const char *name = NULL;
        value described = {0};
        TRY(ort->GetValueInfoName(infos->items[i], &name));
        TRY(read_type(infos->items[i], &described));
        const size_t whole = begin_message(to, field);
        put_text(to, VALUE_NAME, name);
        const size_t type = begin_message(to, VALUE_TYPE), tensor = begin_message(to, TYPE_TENSOR);
        put_integer(to, TYPE_ELEMENT, dtype_to_onnx(described.tensor.dtype));
        end_message(to, tensor);
        end_message(to, type);
        end_message(to, whole);
    }
    return NULL;
}

OrtStatus *write_model(const OrtGraph *members, const info_list *inputs, const info_list *outputs,
                       model_bytes *model) {
    int opset = OLDEST_OPSET;
    put_integer(model, MODEL_IR_VERSION, IR_VERSION);
    size_t start = begin_message(model, MODEL_GRAPH);
    TRY(put_nodes(model, members, &opset));
    TRY(put_values(model, GRAPH_INPUT, inputs));
    TRY(put_values(model, GRAPH_OUTPUT, outputs));
    end_message(model, start);
    start = begin_message(model, MODEL_OPSET);
    put_integer(model, OPSET_VERSION, opset);
    end_message(model, start);
    return model->lacks_memory ? out_of_memory() : NULL;
}
