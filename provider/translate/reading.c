/* A node's inputs and attributes. */
#include "translate/translation.h"

#include <string.h>

heddle_value input(const translation *t, size_t place) {
    return place < t->input_count ? t->graph->nodes[t->index].inputs[place] : NONE;
}

const value *about(const translation *t, heddle_value index) {
    static const value nothing = {.node = NONE};
    return index == NONE ? &nothing : &t->graph->values[index];
}

bool is_empty_constant(const translation *t, heddle_value index) {
    const heddle_tensor *tensor = &about(t, index)->tensor;
    return tensor->data && element_count(tensor) == 0;
}

/* ---- Attributes ---- */

static int find_attribute(const translation *t, const char *name) {
    for (size_t i = 0; i < t->attribute_count; i++)
        if (!strcmp(t->attribute_names[i], name))
            return (int)i;
    return NONE;
}

bool has_attribute(const translation *t, const char *name) {
    return find_attribute(t, name) != NONE;
}

void ignore_attribute(translation *t, const char *name) {
    const int place = find_attribute(t, name);
    if (place != NONE)
        t->was_read[place] = true;
}

/* The bytes that it has written: none if the attribute is left out, or is an empty list. */
static size_t read_attribute(translation *t, const char *name, ort_enum type, void *data,
                             size_t room) {
    const int place = find_attribute(t, name);
    if (place == NONE)
        return 0;
    t->was_read[place] = true;
    size_t bytes = 0;
    if (succeeded(ort->ReadOpAttr(t->attributes[place], type, data, room, &bytes)))
        return bytes;
    decline(t, "its attribute '%s' is too long, or has an unexpected type", name);
    return 0;
}

int64_t integer_attribute(translation *t, const char *name, int64_t otherwise) {
    read_attribute(t, name, ORT_OP_ATTR_INT, &otherwise, sizeof otherwise);
    return otherwise;
}

float float_attribute(translation *t, const char *name, float otherwise) {
    read_attribute(t, name, ORT_OP_ATTR_FLOAT, &otherwise, sizeof otherwise);
    return otherwise;
}

integers integers_attribute(translation *t, const char *name) {
    integers list = {0};
    const size_t bytes = read_attribute(t, name, ORT_OP_ATTR_INTS, list.items, sizeof list.items);
    list.count = (int64_t)(bytes / sizeof *list.items);
    return list;
}

heddle_value floats_attribute(translation *t, const char *name) {
    float numbers[HEDDLE_MAX_AXES] = {0};
    const size_t bytes = read_attribute(t, name, ORT_OP_ATTR_FLOATS, numbers, sizeof numbers);
    const int64_t count = (int64_t)(bytes / sizeof *numbers);
    const heddle_tensor tensor = heddle_dense_tensor(HEDDLE_FLOAT32, 1, &count, numbers);
    return literal(t, &tensor);
}

heddle_value number_attribute(translation *t, const char *name) {
    const int place = find_attribute(t, name);
    if (place == NONE)
        return float_literal(t, 0);
    t->was_read[place] = true;
    OrtValue *held = NULL;
    heddle_tensor tensor;
    const bool is_number =
        succeeded(ort->OpAttr_GetTensorAttributeAsOrtValue(t->attributes[place], &held)) && held &&
        succeeded(read_tensor(held, name, &tensor)) && element_count(&tensor) == 1;
    tensor.rank = 0;
    const heddle_value number =
        is_number ? literal(t, &tensor) : decline(t, "its %s has another type", name);
    if (held)
        ort->ReleaseValue(held);
    return number;
}

int choice_attribute(translation *t, const char *name, const char *const *choices) {
    char text[64] = "";
    if (!read_attribute(t, name, ORT_OP_ATTR_STRING, text, sizeof text - 1) || !*text)
        return 0;
    for (int i = 0; choices[i]; i++)
        if (!strcmp(text, choices[i]))
            return i;
    decline(t, "its %s is '%s'", name, text);
    return 0;
}

/* ---- Inputs that a node of a sequence has as settings ---- */

static const heddle_tensor *constant_input(translation *t, size_t place) {
    const value *given = about(t, input(t, place));
    if (input(t, place) != NONE && !given->tensor.data)
        decline(t, "its input '%s' is not a small constant", given->name);
    return given->tensor.data ? &given->tensor : NULL;
}

integers constant_integers(translation *t, size_t place) {
    const heddle_tensor *tensor = constant_input(t, place);
    integers list = {0};
    if (tensor && tensor->dtype != HEDDLE_INT64 && tensor->dtype != HEDDLE_INT32)
        decline(t, "its input %zu is %s", place, heddle_dtype_name(tensor->dtype));
    else if (tensor)
        for (list.count = 0; list.count < element_count(tensor); list.count++)
            list.items[list.count] = tensor->dtype == HEDDLE_INT64
                                         ? ((const int64_t *)tensor->data)[list.count]
                                         : ((const int32_t *)tensor->data)[list.count];
    return list;
}

float constant_float(translation *t, size_t place, float otherwise) {
    const heddle_tensor *tensor = constant_input(t, place);
    if (!tensor)
        return otherwise;
    if (tensor->dtype == HEDDLE_FLOAT32 && element_count(tensor) == 1)
        return *(const float *)tensor->data;
    decline(t, "its input %zu is not one float32 number", place);
    return otherwise;
}

void set_axes(translation *t, const integers *axes, heddle_node *step) {
    if (axes->count > HEDDLE_MAX_AXES) {
        decline(t, "it has more than %d axes", HEDDLE_MAX_AXES);
        return;
    }
    step->axis_count = axes->count;
    memcpy(step->axes, axes->items, (size_t)axes->count * sizeof *step->axes);
}

void read_axes(translation *t, size_t place, heddle_node *step) {
    const integers axes =
        has_attribute(t, "axes") ? integers_attribute(t, "axes") : constant_integers(t, place);
    set_axes(t, &axes, step);
}
