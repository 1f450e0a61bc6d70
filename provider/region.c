#include "region.h"

#include <stdlib.h>

/* A plan takes about 2.5 KB for each node, so this holds a graph's plans to about 40 MB. */
enum {
    CACHED_VALUES = 16384,
    FEWEST_PLANS = 8,
    MOST_PLANS = 128
};

/* ---- As ONNX Runtime calls it ---- */

static OrtStatus *no_state(OrtNodeComputeInfo *self, OrtNodeComputeContext *context, void **state) {
    *state = NULL;
    return NULL;
}

static void release_no_state(OrtNodeComputeInfo *self, void *state) {}

static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context) {
    return run_region((region *)self, context);
}

/* ---- The boundary ---- */

static bool is_member(const region *self, const value *made) {
    return made->node != NONE && self->graph->nodes[made->node].region == self->first_node;
}

enum {
    IS_READ = 1,
    GIVES_SIZES = 2
};

/* For each of the graph's values, how the region's recipes use it. */
static char *list_uses(const region *self) {
    char *uses = calloc((size_t)self->graph->value_count, 1);
    for (heddle_value i = 0; uses && i < self->graph->value_count; i++) {
        const value *made = &self->graph->values[i];
        if (!made->recipe || !is_member(self, made))
            continue;
        for (int64_t place = 0; place < made->recipe->node.operand_count; place++)
            if (made->recipe->operands[place] != NONE)
                uses[made->recipe->operands[place]] |=
                    gives_sizes(made->recipe, place) ? IS_READ | GIVES_SIZES : IS_READ;
    }
    return uses;
}

/* An input that has become a node's setting, such as a list of axes, is not read again. */
static OrtStatus *bind_inputs(region *self, graph *owner, const info_list *infos,
                              const char *uses) {
    self->inputs = calloc(infos->count + 1, sizeof *self->inputs);
    self->constants = calloc(infos->count + 1, sizeof *self->constants);
    if (!self->inputs || !self->constants || !uses)
        return out_of_memory();
    for (size_t place = 0; place < infos->count; place++) {
        region_input bound = {.place = place};
        TRY(value_of(owner, infos->items[place], &bound.value));
        const value *read = &owner->values[bound.value];
        bound.known = read->known || (uses[bound.value] & GIVES_SIZES);
        if (uses[bound.value] && read->constant)
            self->constants[self->constant_count++] = bound;
        else if (uses[bound.value])
            self->inputs[self->input_count++] = bound;
    }
    return NULL;
}

static OrtStatus *bind_outputs(region *self, graph *owner, const info_list *infos) {
    if (!(self->outputs = calloc(infos->count + 1, sizeof *self->outputs)))
        return out_of_memory();
    for (; self->output_count < infos->count; self->output_count++)
        TRY(value_of(owner, infos->items[self->output_count], &self->outputs[self->output_count]));
    self->first_node = infos->count ? region_of_value(owner, self->outputs[0]) : NONE;
    return self->first_node == NONE ? failure(ORT_FAIL, "it got nodes that it did not claim")
                                    : NULL;
}

static int64_t plans_to_keep(const graph *owner) {
    int64_t taken = 0;
    for (heddle_value i = 0; i < owner->value_count; i++)
        taken += region_of_value(owner, i) != NONE;
    const int64_t plans = CACHED_VALUES / (taken ? taken : 1);
    return plans < FEWEST_PLANS ? FEWEST_PLANS : plans > MOST_PLANS ? MOST_PLANS : plans;
}

/* ONNX Runtime 1.23's ConvTranspose may crash on an empty image. That of 1.32 refuses it. */
static bool is_safe_to_fall_back(const region *self) {
    for (heddle_value i = 0; i < self->graph->value_count && runtime_is_before(32, 0); i++) {
        const value *made = &self->graph->values[i];
        if (made->recipe && made->recipe->node.kind == HEDDLE_NODE_TRANSPOSED_CONV &&
            is_member(self, made))
            return false;
    }
    return true;
}

static OrtStatus *bind_boundary(region *self, graph *owner, const info_list *inputs,
                                const info_list *outputs) {
    TRY(bind_outputs(self, owner, outputs));
    char *uses = list_uses(self);
    OrtStatus *status = bind_inputs(self, owner, inputs, uses);
    free(uses);
    self->falls_back = self->settings->fallback && is_safe_to_fall_back(self);
    return status;
}

OrtStatus *create_region(graph *owner, const OrtGraph *members, const OrtNode *fused,
                         const settings *options, region **result) {
    region *self = *result = malloc(sizeof *self);
    if (!self)
        return out_of_memory();
    *self = (region){.interface = {.ort_version_supported = OLDEST_API_VERSION,
                                   .CreateState = no_state,
                                   .Compute = compute,
                                   .ReleaseState = release_no_state},
                     .graph = owner,
                     .settings = options,
                     .building = PTHREAD_MUTEX_INITIALIZER,
                     .plans = {PTHREAD_MUTEX_INITIALIZER, .capacity = plans_to_keep(owner)},
                     .fallback.lock = PTHREAD_MUTEX_INITIALIZER};
    info_list inputs = {0}, outputs = {0};
    OrtStatus *status = list_outputs(fused, &outputs);
    if (!status && !(status = list_inputs(fused, &inputs)) &&
        !(status = bind_boundary(self, owner, &inputs, &outputs)))
        status = prepare_fallback(&self->fallback, owner, members, &inputs, &outputs);
    free(inputs.items);
    free(outputs.items);
    return status;
}

void free_region(region *self) {
    if (!self)
        return;
    clear_plans(&self->plans);
    heddle_sequence_free(self->sequence);
    clear_fallback(&self->fallback);
    for (size_t i = 0; i < self->constant_count; i++)
        free(self->constants[i].copy);
    free(self->inputs);
    free(self->constants);
    free(self->outputs);
    free(self);
}

OrtStatus *read_region_input(const region *self, const OrtKernelContext *context,
                             const region_input *which, heddle_tensor *tensor) {
    const char *name = self->graph->values[which->value].name;
    const OrtValue *given = NULL;
    TRY(ort->KernelContext_GetInput(context, which->place, &given));
    return given ? read_tensor(given, name, tensor)
                 : failure(ORT_INVALID_ARGUMENT, "'%s' has no value", name);
}

/* ---- The sequence. `numbers` has its number for each of the graph's values. ---- */

static OrtStatus *add_recipe(heddle_sequence *sequence, const recipe *made, const char *name,
                             const heddle_value *numbers, heddle_value *result) {
    heddle_node step = made->node;
    heddle_value *operands = calloc((size_t)step.operand_count + 1, sizeof *operands);
    if (!operands)
        return out_of_memory();
    for (int64_t i = 0; i < step.operand_count; i++)
        operands[i] = made->operands[i] == NONE ? HEDDLE_NO_VALUE : numbers[made->operands[i]];
    step.operands = operands;
    step.name = name;
    OrtStatus *status = from_heddle(heddle_sequence_add_node(sequence, &step, result));
    free(operands);
    return status;
}

/* An external file may hold a constant at any offset. */
static OrtStatus *add_constant(const region *self, const OrtKernelContext *context,
                               heddle_sequence *sequence, region_input *which,
                               heddle_value *result) {
    heddle_tensor tensor;
    TRY(read_region_input(self, context, which, &tensor));
    if (!is_aligned(&tensor)) {
        free(which->copy);
        if (!(which->copy = move_to_copy(&tensor)))
            return out_of_memory();
    }
    return from_heddle(heddle_sequence_add_constant(sequence, &tensor, result));
}

static OrtStatus *fill_sequence(const region *self, const OrtKernelContext *context,
                                heddle_sequence *sequence, heddle_value *numbers) {
    for (size_t i = 0; i < self->input_count; i++) {
        heddle_value *number = &numbers[self->inputs[i].value];
        TRY(from_heddle(self->inputs[i].known ? heddle_sequence_add_known_input(sequence, number)
                                              : heddle_sequence_add_input(sequence, number)));
    }
    for (region_input *each = self->constants; each < self->constants + self->constant_count;
         each++)
        TRY(add_constant(self, context, sequence, each, &numbers[each->value]));
    for (heddle_value i = 0; i < self->graph->value_count; i++) {
        const value *made = &self->graph->values[i];
        if (!is_member(self, made))
            continue;
        const char *name = self->graph->nodes[made->node].name;
        TRY(made->recipe
                ? add_recipe(sequence, made->recipe, name, numbers, &numbers[i])
                : from_heddle(heddle_sequence_add_constant(sequence, &made->tensor, &numbers[i])));
    }
    for (size_t i = 0; i < self->output_count; i++)
        TRY(from_heddle(
            heddle_sequence_add_output(sequence, numbers[self->outputs[i]], HEDDLE_NCHW)));
    return NULL;
}

static OrtStatus *make_sequence(region *self, const OrtKernelContext *context) {
    heddle_sequence *sequence = NULL;
    TRY(from_heddle(heddle_sequence_create(&sequence)));
    heddle_value *numbers = calloc((size_t)self->graph->value_count, sizeof *numbers);
    OrtStatus *status = numbers ? fill_sequence(self, context, sequence, numbers) : out_of_memory();
    free(numbers);
    if (status)
        heddle_sequence_free(sequence);
    else
        self->sequence = sequence;
    return status;
}

OrtStatus *build_sequence(region *self, const OrtKernelContext *context) {
    if (self->sequence)
        return NULL;
    pthread_mutex_lock(&self->building);
    OrtStatus *status = self->sequence ? NULL : make_sequence(self, context);
    pthread_mutex_unlock(&self->building);
    return status;
}
