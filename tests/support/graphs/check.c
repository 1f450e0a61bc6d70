/* Describing a graph to the library, and holding its results to the graph's. */
#include "support/graphs/graph.h"

#include "check/reference/values.h"
#include "support/guarded.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const double tolerance = 1e-4; /* of a value's magnitude */

/* Hundreds of threads, each with scratch memory for very long rows, could fill the machine. */
static const size_t most_workspace_bytes = (size_t)512 << 20;

/* ---- Tensors in memory ---- */

static int64_t offset_of(const heddle_tensor *tensor, const int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        offset += index[axis] * tensor->strides[axis];
    return offset;
}

static size_t span_bytes(const heddle_tensor *tensor) {
    int64_t last[HEDDLE_MAX_AXES] = {0};
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->sizes[axis] == 0)
            return 0;
        last[axis] = tensor->sizes[axis] - 1;
    }
    return (size_t)(offset_of(tensor, last) + 1) * heddle_dtype_bytes(tensor->dtype);
}

heddle_tensor graph_place(const graph_value *value, bool at_end) {
    const reference_tensor *exact = &value->exact;
    heddle_tensor tensor = heddle_dense_tensor(graph_dtype(value), exact->rank, exact->sizes, NULL);
    int64_t stride = value->leaf.spread;
    for (int i = exact->rank - 1; i >= 0; i--) {
        const int axis = value->leaf.order[i];
        tensor.strides[axis] = value->leaf.broadcast >> axis & 1 ? 0 : stride;
        if (tensor.strides[axis])
            stride = stride * hd_max(exact->sizes[axis], 1) + value->leaf.gaps[axis];
    }
    const size_t bytes = span_bytes(&tensor);
    if (bytes == 0)
        return tensor;
    char *data = guarded_allocate(bytes, at_end);
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0, count = reference_elements(exact); i < count; i++) {
        const bool is_end = exact->data[i] >= 0x1p63; /* of a slice */
        if (tensor.dtype == HEDDLE_FLOAT32)           /* for speed */
            ((float *)data)[offset_of(&tensor, index)] = (float)exact->data[i];
        else
            reference_set(tensor.dtype, data, offset_of(&tensor, index),
                          is_end ? (long double)INT64_MAX : exact->data[i]);
        reference_advance(exact, index);
    }
    const size_t before = (uintptr_t)data % (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(mprotect(data - before, before + bytes, PROT_READ), 0);
    tensor.data = data;
    return tensor;
}

void graph_release(const heddle_tensor *tensor) {
    if (tensor->data)
        guarded_free((void *)tensor->data, span_bytes(tensor));
}

/* ---- The sequence ---- */

static heddle_status add_node(graph *g, graph_value *value, heddle_value *added) {
    heddle_node node = value->node;
    node.operands = value->operands;
    heddle_operand operands[GRAPH_MOST_OPERANDS] = {0}, result;
    for (int64_t i = 0; i < node.operand_count; i++)
        if (node.operands[i] != HEDDLE_NO_VALUE)
            operands[i] = (heddle_operand){graph_dtype(&g->values[node.operands[i]]),
                                           g->values[node.operands[i]].known};
    assert_ok(heddle_node_supported(&node, operands, &result));
    assert_int_equal(result.dtype, graph_dtype(value));
    assert_true(result.known || !value->known);
    return heddle_sequence_add_node(g->sequence, &node, added);
}

static heddle_status add_value(graph *g, graph_value *value, heddle_value *added) {
    switch (value->origin) {
    case GRAPH_INPUT:
        return heddle_sequence_add_input(g->sequence, added);
    case GRAPH_KNOWN_INPUT:
        return heddle_sequence_add_known_input(g->sequence, added);
    case GRAPH_NODE:
        return add_node(g, value, added);
    case GRAPH_CONSTANT:
        break;
    }
    value->placed = graph_place(value, g->dice(2));
    const heddle_status status = heddle_sequence_add_constant(g->sequence, &value->placed, added);
    if (value->known || value->is_bfloat16) { /* It has been copied. */
        graph_release(&value->placed);
        value->placed.data = NULL;
    }
    return status;
}

void graph_build_sequence(graph *g) {
    assert_ok(heddle_sequence_create(&g->sequence));
    for (int64_t i = 0; i < g->count; i++) {
        heddle_value added = HEDDLE_NO_VALUE;
        assert_ok(add_value(g, &g->values[i], &added));
        assert_int_equal(added, i);
    }
    for (const graph_output *o = g->outputs; o < g->outputs + g->output_count; o++) {
        if (o->by_layout)
            assert_ok(heddle_sequence_add_output(g->sequence, o->value, o->layout));
        else
            assert_ok(heddle_sequence_add_output_in_order(g->sequence, o->value,
                                                          o->is_free ? NULL : o->order,
                                                          g->values[o->value].exact.rank));
    }
}

/* ---- Results ---- */

static void check_description(const heddle_tensor *tensor, const graph_output *output,
                              const graph_value *value) {
    const reference_tensor *exact = &value->exact;
    assert_int_equal(tensor->dtype, graph_dtype(value));
    assert_int_equal(tensor->rank, exact->rank);
    for (int axis = 0; axis < exact->rank; axis++)
        assert_int_equal(tensor->sizes[axis], exact->sizes[axis]);
    const int64_t count = reference_elements(exact);
    assert_int_equal(span_bytes(tensor), (size_t)count * heddle_dtype_bytes(tensor->dtype));
    int64_t stride = 1;
    for (int i = exact->rank - 1; i >= 0 && count && !output->is_free; i--) {
        const int axis = output->order[i];
        assert_true(exact->sizes[axis] == 1 || tensor->strides[axis] == stride);
        stride *= exact->sizes[axis];
    }
}

static void print_steps(const heddle_sequence_plan *plan) {
    const heddle_step *step = NULL;
    for (int64_t i = 0; (step = heddle_sequence_plan_step(plan, i)); i++)
        fprintf(stderr, "step %d: %s for %d\n", (int)i, step->algorithm, (int)step->value);
}

static void check_elements(const graph *g, const heddle_sequence_plan *plan, heddle_value number,
                           const heddle_tensor *tensor, uint64_t *digest) {
    const graph_value *value = &g->values[number];
    const bool is_float = tensor->dtype == HEDDLE_FLOAT32;
    const double usual =
        value->exact.dtype == HEDDLE_FLOAT32 ? tolerance * fmax(value->magnitude, 1) : 0;
    const double rounding = value->is_bfloat16 ? reference_narrowing(HEDDLE_BFLOAT16) : 0;
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0, count = tensor->data ? reference_elements(&value->exact) : 0; i < count;
         i++) {
        const int64_t offset = offset_of(tensor, index);
        const double expected = value->exact.data[i];
        const double allowed = usual + (isfinite(expected) ? rounding * fabs(expected) : 0);
        const double actual = is_float ? ((const float *)tensor->data)[offset]
                                       : (double)reference_get(tensor->dtype, tensor->data, offset);
        if (!(fabs(actual - expected) <= allowed || actual == expected ||
              (isnan(actual) && isnan(expected)))) {
            print_steps(plan);
            fail_msg("element %d of value %d is %.8g, and not %.8g within %g", (int)i, (int)number,
                     actual, expected, allowed);
        }
        uint64_t bits = 0;
        memcpy(&bits, &actual, sizeof bits);
        *digest = (*digest ^ *digest >> 31) * 1000003 + (isnan(actual) ? 0 : bits);
        reference_advance(&value->exact, index);
    }
}

/* Returns how many there are. */
static int64_t check_steps(const graph *g, const heddle_sequence_plan *plan) {
    int64_t count = 0;
    for (const heddle_step *step; (step = heddle_sequence_plan_step(plan, count)); count++) {
        assert_true(*step->algorithm && *step->name && step->bytes > 0 && step->multiply_adds >= 0);
        assert_in_range(step->value, 0, g->count - 1);
    }
    for (heddle_value value = 0; value < g->count; value++)
        assert_in_range(heddle_sequence_plan_step_of(plan, value) + 1, 0, count);
    return count;
}

static void check_run(const graph *g, const heddle_sequence_plan *plan, const void *const *inputs,
                      heddle_context context, uint64_t *digest) {
    heddle_tensor tensors[GRAPH_MOST_OUTPUTS] = {0};
    void *outputs[GRAPH_MOST_OUTPUTS] = {0};
    for (int i = 0; i < g->output_count; i++) {
        assert_ok(heddle_sequence_plan_output(plan, i, &tensors[i]));
        check_description(&tensors[i], &g->outputs[i], &g->values[g->outputs[i].value]);
        const size_t bytes = span_bytes(&tensors[i]);
        tensors[i].data = outputs[i] = bytes ? guarded_allocate(bytes, g->dice(2)) : NULL;
    }
    context.workspace_bytes = heddle_sequence_plan_workspace_bytes(plan);
    context.workspace = guarded_allocate(context.workspace_bytes, true);
    const size_t times_bytes = (size_t)check_steps(g, plan) * sizeof(double);
    if (g->dice(8) == 7 && times_bytes) {
        double *seconds = guarded_allocate(times_bytes, true);
        assert_ok(heddle_sequence_profile(plan, inputs, outputs, &context, seconds));
        for (size_t i = 0; i < times_bytes / sizeof(double); i++)
            assert_true(seconds[i] >= 0);
        guarded_free(seconds, times_bytes);
    } else {
        assert_ok(heddle_sequence_run_tensors(plan, inputs, outputs, &context));
    }
    guarded_free(context.workspace, context.workspace_bytes);
    for (int i = 0; i < g->output_count; i++) {
        check_elements(g, plan, g->outputs[i].value, &tensors[i], digest);
        graph_release(&tensors[i]);
    }
}

static void check_refusal(const graph *g, heddle_status status) {
    char words[32];
    snprintf(words, sizeof words, "value %d", (int)g->fault);
    assert_fails(status, HEDDLE_INVALID, words);
}

heddle_sequence_plan *graph_check(const graph *g, const heddle_plan_options *options,
                                  uint64_t *digest) {
    if (g->verdict == REFERENCE_UNDECIDED)
        return NULL;
    heddle_tensor inputs[GRAPH_MOST_VALUES], described[GRAPH_MOST_VALUES] = {0};
    const void *pointers[GRAPH_MOST_VALUES];
    int count = 0;
    for (const graph_value *value = g->values; value < g->values + g->count; value++) {
        if (value->origin != GRAPH_INPUT && value->origin != GRAPH_KNOWN_INPUT)
            continue;
        described[count] = inputs[count] = graph_place(value, g->dice(2));
        described[count].data = value->known ? inputs[count].data : NULL;
        pointers[count] = value->known ? NULL : inputs[count].data;
        count++;
    }
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = g->pool_function;
    const size_t packed_before = heddle_sequence_packed_bytes(g->sequence);
    heddle_sequence_plan *plan = NULL;
    const heddle_status status =
        heddle_sequence_plan_tensors(g->sequence, described, options, &context, &plan);
    for (int i = 0; i < count; i++) {
        if (described[i].data) { /* The plan has no more need of it. */
            graph_release(&inputs[i]);
            inputs[i].data = NULL;
        }
    }
    uint64_t bits = 0;
    if (g->verdict == REFERENCE_INVALID) {
        check_refusal(g, status);
    } else if (status != HEDDLE_UNSUPPORTED || options->max_workspace_bytes == SIZE_MAX) {
        assert_ok(status);
        assert_true(heddle_sequence_plan_workspace_bytes(plan) <= options->max_workspace_bytes);
        const size_t packed = heddle_sequence_packed_bytes(g->sequence);
        assert_true(packed <= options->max_packed_bytes || packed == packed_before);
        if (heddle_sequence_plan_workspace_bytes(plan) <= most_workspace_bytes)
            check_run(g, plan, pointers, context, &bits);
    }
    if (digest)
        *digest = bits;
    for (int i = 0; i < count; i++)
        graph_release(&inputs[i]);
    return plan;
}
