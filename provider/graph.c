#include "graph.h"

#include "translate/translation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Lists ---- */

OrtStatus *list_inputs(const OrtNode *source, info_list *list) {
    size_t implicit = 0;
    TRY(ort->Node_GetNumInputs(source, &list->explicit_count));
    TRY(ort->Node_GetNumImplicitInputs(source, &implicit));
    list->count = list->explicit_count + implicit;
    if (!(list->items = calloc(list->count + 1, sizeof(OrtValueInfo *))))
        return out_of_memory();
    TRY(ort->Node_GetInputs(source, list->items, list->explicit_count));
    return ort->Node_GetImplicitInputs(source, list->items + list->explicit_count, implicit);
}

OrtStatus *list_outputs(const OrtNode *source, info_list *list) {
    TRY(ort->Node_GetNumOutputs(source, &list->count));
    list->explicit_count = list->count;
    if (!(list->items = calloc(list->count + 1, sizeof(OrtValueInfo *))))
        return out_of_memory();
    return ort->Node_GetOutputs(source, list->items, list->count);
}

/* ---- Values ---- */

heddle_value add_value(graph *self, int64_t maker) {
    if (self->value_count == self->value_room) {
        const int64_t room = 2 * self->value_room + 64;
        value *grown = reallocarray(self->values, (size_t)room, sizeof *grown);
        if (!grown)
            return NONE;
        self->values = grown, self->value_room = room;
    }
    self->values[self->value_count] = (value){.node = maker};
    return self->value_count++;
}

void drop_values(graph *self, heddle_value first) {
    while (self->value_count > first) {
        value *last = &self->values[--self->value_count];
        free(last->name);
        free((void *)last->tensor.data);
        free(last->recipe);
    }
}

/* NONE if there is no such value. */
static heddle_value find_value(graph *self, const char *name) {
    ENTRY *found = NULL;
    hsearch_r((ENTRY){.key = (char *)name}, FIND, &found, &self->names);
    return found ? (heddle_value)(intptr_t)found->data : NONE;
}

OrtStatus *value_of(graph *self, const OrtValueInfo *info, heddle_value *result) {
    const char *name = "";
    if (info)
        TRY(ort->GetValueInfoName(info, &name));
    *result = find_value(self, name);
    return *result == NONE ? failure(ORT_FAIL, "'%s' is in no region that it claimed", name) : NULL;
}

OrtStatus *read_type(const OrtValueInfo *info, value *result) {
    const OrtTypeInfo *type = NULL;
    ort_enum kind = 0;
    if (!succeeded(ort->GetValueInfoTypeInfo(info, &type)) || !type)
        return NULL;
    TRY(ort->GetOnnxTypeFromTypeInfo(type, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    TRY(ort->CastTypeInfoToTensorInfo(type, &tensor));
    return describe_tensor(tensor, &result->tensor, &result->usable);
}

/* A large one is not touched here, as that would load it from its file. */
static OrtStatus *read_small_constant(const OrtValueInfo *info, value *result) {
    const int64_t stated_count = element_count(&result->tensor);
    if (!result->usable || stated_count < 0 || stated_count > HEDDLE_MAX_KNOWN_ELEMENTS)
        return NULL;
    const OrtValue *initializer = NULL;
    heddle_tensor tensor;
    if (!succeeded(ort->ValueInfo_GetInitializerValue(info, &initializer)) || !initializer ||
        !succeeded(read_tensor(initializer, result->name, &tensor)) ||
        element_count(&tensor) > HEDDLE_MAX_KNOWN_ELEMENTS)
        return NULL;
    return keep_numbers(result, &tensor) ? NULL : out_of_memory();
}

bool keep_numbers(value *holder, const heddle_tensor *tensor) {
    holder->tensor = *tensor;
    holder->usable = holder->constant = holder->known = true;
    return move_to_copy(&holder->tensor);
}

static OrtStatus *name_value(graph *self, heddle_value index, const OrtValueInfo *info) {
    value *named = &self->values[index];
    const char *name = NULL;
    TRY(ort->GetValueInfoName(info, &name));
    TRY(ort->ValueInfo_IsGraphOutput(info, &named->is_output));
    ENTRY *entered = NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds nothing but pointers */
    const ENTRY entry = {named->name = strdup(name), (void *)(intptr_t)index};
    return entry.key && hsearch_r(entry, ENTER, &entered, &self->names) ? NULL : out_of_memory();
}

/* Adds the value if no earlier node has named it. */
static OrtStatus *read_input(graph *self, const OrtValueInfo *info, heddle_value *index) {
    const char *name = NULL;
    *index = NONE;
    if (!info)
        return NULL;
    TRY(ort->GetValueInfoName(info, &name));
    if ((*index = find_value(self, name)) != NONE)
        return NULL;
    if ((*index = add_value(self, NONE)) == NONE)
        return out_of_memory();
    value *added = &self->values[*index];
    TRY(name_value(self, *index, info));
    TRY(read_type(info, added));
    TRY(ort->ValueInfo_IsConstantInitializer(info, &added->constant));
    added->from_data = !added->constant;
    return added->constant ? read_small_constant(info, added) : NULL;
}

/* ---- Nodes ---- */

static OrtStatus *read_names(const OrtNode *source, const info_list *outputs, node *result) {
    const char *name = NULL, *operation = NULL;
    TRY(ort->Node_GetName(source, &name));
    TRY(ort->Node_GetOperatorType(source, &operation));
    if (!*name && outputs->items[0])
        TRY(ort->GetValueInfoName(outputs->items[0], &name));
    result->name = strdup(name);
    result->operation = strdup(operation);
    return result->name && result->operation ? NULL : out_of_memory();
}

static bool reads_data(const graph *self, const node *reader) {
    if (!strcmp(reader->operation, "Shape") || !strcmp(reader->operation, "Size"))
        return false;
    for (size_t i = 0; i < reader->all_input_count; i++)
        if (reader->inputs[i] != NONE && self->values[reader->inputs[i]].from_data)
            return true;
    return false;
}

/* `outputs` has room for one for each of `infos`. */
static OrtStatus *read_outputs(graph *self, const OrtNode *source, const info_list *infos,
                               node_output *outputs) {
    const int64_t index = self->node_count - 1;
    for (size_t i = 0; i < infos->count; i++) {
        outputs[i] = (node_output){.wanted = infos->items[i] != NULL, .made = NONE};
        if (outputs[i].wanted)
            TRY(read_type(infos->items[i], &outputs[i].declared));
    }
    self->nodes[index].first_value = self->value_count;
    TRY(translate_node(self, index, source, outputs, infos->count));
    for (size_t i = 0; i < infos->count; i++) {
        if (!outputs[i].wanted)
            continue;
        const heddle_value made =
            self->nodes[index].declined ? add_value(self, index) : outputs[i].made;
        if (made == NONE)
            return out_of_memory();
        if (outputs[i].declared.tensor.rank || !self->values[made].recipe)
            self->values[made].tensor = outputs[i].declared.tensor;
        self->values[made].usable = outputs[i].declared.usable;
        self->values[made].from_data = reads_data(self, &self->nodes[index]);
        TRY(name_value(self, made, infos->items[i]));
    }
    self->nodes[index].end_value = self->value_count;
    return NULL;
}

static OrtStatus *read_node(graph *self, const OrtNode *source, const info_list *inputs,
                            const info_list *outputs) {
    node *added = &self->nodes[self->node_count++];
    *added = (node){.inputs = calloc(inputs->count + 1, sizeof(heddle_value)),
                    .input_count = inputs->explicit_count,
                    .all_input_count = inputs->count,
                    .region = NONE};
    if (!added->inputs)
        return out_of_memory();
    TRY(read_names(source, outputs, added));
    for (size_t i = 0; i < inputs->count; i++)
        TRY(read_input(self, inputs->items[i], &added->inputs[i]));

    node_output *results = calloc(outputs->count + 1, sizeof *results);
    OrtStatus *status = results ? read_outputs(self, source, outputs, results) : out_of_memory();
    free(results);
    return status;
}

static OrtStatus *make_room(graph *self, const OrtNode *const *nodes, size_t count) {
    size_t names = 0;
    for (size_t i = 0; i < count; i++) {
        size_t inputs = 0, implicit = 0, outputs = 0;
        TRY(ort->Node_GetNumInputs(nodes[i], &inputs));
        TRY(ort->Node_GetNumImplicitInputs(nodes[i], &implicit));
        TRY(ort->Node_GetNumOutputs(nodes[i], &outputs));
        names += inputs + implicit + outputs;
    }
    self->nodes = calloc(count + 1, sizeof *self->nodes);
    return self->nodes && hcreate_r(names + names / 4, &self->names) ? NULL : out_of_memory();
}

OrtStatus *read_graph(const OrtNode *const *nodes, size_t count, graph **result) {
    graph *self = *result = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory();
    OrtStatus *status = make_room(self, nodes, count);
    for (size_t i = 0; i < count && !status; i++) {
        info_list inputs = {0}, outputs = {0};
        if (!(status = list_inputs(nodes[i], &inputs)) &&
            !(status = list_outputs(nodes[i], &outputs)))
            status = read_node(self, nodes[i], &inputs, &outputs);
        free(inputs.items);
        free(outputs.items);
    }
    return status;
}

void free_graph(graph *self) {
    if (!self)
        return;
    for (int64_t i = 0; i < self->node_count; i++) {
        free(self->nodes[i].name);
        free(self->nodes[i].operation);
        free(self->nodes[i].inputs);
        free(self->nodes[i].declined);
    }
    drop_values(self, 0);
    hdestroy_r(&self->names);
    free(self->values);
    free(self->nodes);
    free(self);
}
