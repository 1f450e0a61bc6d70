/* Building a sequence. */
#include "sequence/sequence.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/convs/packings.h"
#include "sequence/graph.h"

#include <stdlib.h>

heddle_status heddle_sequence_create(heddle_sequence **sequence) {
    HD_REQUIRE(sequence);
    *sequence = calloc(1, sizeof **sequence);
    return *sequence ? HEDDLE_OK : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a sequence");
}

void heddle_sequence_free(heddle_sequence *sequence) {
    if (!sequence)
        return;
    for (int64_t index = 0; index < sequence->origin_count; index++) {
        hd_drop_idle_packings(sequence, &sequence->origins[index], 0);
        free(sequence->origins[index].summed_taps);
    }
    hd_region_free(&sequence->region);
    free(sequence->sizes);
    free(sequence->origins);
    free(sequence->indices);
    free(sequence->outputs);
    free(sequence);
}

/* ---- Origins ---- */

heddle_status hd_make_room(void *array, int64_t count, size_t element_bytes) {
    if (count & (count - 1))
        return HEDDLE_OK;
    void *elements = NULL;
    memcpy((void *)&elements, array, sizeof elements);
    elements = reallocarray(elements, count ? 2 * (size_t)count : 1, element_bytes);
    if (!elements)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate another entry of the sequence");
    memcpy(array, (const void *)&elements, sizeof elements);
    return HEDDLE_OK;
}

static heddle_status check_room(const heddle_sequence *sequence, int64_t entries) {
    if (entries <= HEDDLE_SEQUENCE_MAX_ENTRIES - sequence->entry_count)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "a sequence holds at most %d values, outputs and parts",
                   HEDDLE_SEQUENCE_MAX_ENTRIES);
}

heddle_status hd_index_of(const heddle_sequence *sequence, const char *name, heddle_value value,
                          int64_t *index) {
    if (value < 0 || value >= sequence->value_count)
        return HD_FAIL(HEDDLE_INVALID, "%s is %" PRId64 ", but the sequence has %" PRId64 " values",
                       name, value, sequence->value_count);
    *index = sequence->indices[value];
    return HEDDLE_OK;
}

static heddle_status append(heddle_sequence *sequence, hd_origin origin, int64_t *index) {
    HD_TRY(hd_make_room((void *)&sequence->origins, sequence->origin_count, sizeof origin));
    origin.number = sequence->value_count;
    *index = sequence->origin_count++;
    sequence->origins[*index] = origin;
    return HEDDLE_OK;
}

heddle_status hd_append_constant(heddle_sequence *sequence, const char *name,
                                 const heddle_tensor *tensor, int64_t *index) {
    hd_origin origin = {HD_FROM_CONSTANT, .is_bfloat16 = tensor->dtype == HEDDLE_BFLOAT16};
    HD_TRY(hd_import_constant(&sequence->region, name, tensor, &origin.constant));
    return append(sequence, origin, index);
}

heddle_status hd_append_node(heddle_sequence *sequence, const heddle_node *node, int64_t *index) {
    hd_origin origin = {.source = HD_FROM_NODE, .node = *node};
    heddle_value *operands = NULL;
    origin.node.operand_count = hd_operand_count(node);
    HD_TRY(HD_TAKE(&sequence->region, origin.node.operand_count, &operands));
    for (int64_t i = 0; i < origin.node.operand_count; i++)
        operands[i] = i < node->operand_count ? node->operands[i] : HEDDLE_NO_VALUE;
    origin.node.operands = operands;
    if (node->name) {
        char *name = NULL;
        HD_TRY(HD_TAKE(&sequence->region, (int64_t)strlen(node->name) + 1, &name));
        origin.node.name = memcpy(name, node->name, strlen(node->name) + 1);
    }
    return append(sequence, origin, index);
}

heddle_status hd_number_value(heddle_sequence *sequence, heddle_status status, int64_t first,
                              int64_t index, int64_t entries, heddle_value *value) {
    if (status == HEDDLE_OK)
        status = check_room(sequence, entries);
    if (status == HEDDLE_OK)
        status = hd_make_room((void *)&sequence->indices, sequence->value_count, sizeof index);
    if (status != HEDDLE_OK) {
        sequence->origin_count = first;
        return status;
    }
    *value = sequence->value_count++;
    sequence->indices[*value] = index;
    sequence->entry_count += entries;
    return HEDDLE_OK;
}

/* ---- Values ---- */

static heddle_status add_input(heddle_sequence *sequence, hd_source source, heddle_value *input) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(input);
    int64_t index = sequence->origin_count;
    const heddle_status status = append(sequence, (hd_origin){.source = source}, &index);
    HD_TRY(hd_number_value(sequence, status, index, index, 1, input));
    sequence->input_count++;
    return HEDDLE_OK;
}

heddle_status heddle_sequence_add_input(heddle_sequence *sequence, heddle_value *input) {
    return add_input(sequence, HD_FROM_INPUT, input);
}

heddle_status heddle_sequence_add_known_input(heddle_sequence *sequence, heddle_value *input) {
    return add_input(sequence, HD_FROM_KNOWN_INPUT, input);
}

heddle_status heddle_sequence_add_constant(heddle_sequence *sequence, const heddle_tensor *tensor,
                                           heddle_value *constant) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(tensor);
    HD_REQUIRE(constant);
    int64_t index = sequence->origin_count;
    const heddle_status status = hd_append_constant(sequence, "data", tensor, &index);
    return hd_number_value(sequence, status, index, index, 1, constant);
}

static heddle_status append_callers_node(heddle_sequence *sequence, const heddle_node *node,
                                         int64_t *index) {
    HD_TRY(hd_append_node(sequence, node, index));
    heddle_value *operands = (heddle_value *)sequence->origins[*index].node.operands;
    const hd_kind *kind = hd_kind_of_node(node->kind);
    for (int64_t i = 0; i < node->operand_count; i++)
        if (operands[i] != HEDDLE_NO_VALUE)
            HD_TRY(hd_index_of(sequence, hd_operand_of(kind, i)->name, operands[i], &operands[i]));
    return HEDDLE_OK;
}

heddle_status heddle_sequence_add_node(heddle_sequence *sequence, const heddle_node *node,
                                       heddle_value *result) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(node);
    HD_REQUIRE(result);
    heddle_node own;
    HD_TRY(hd_import_node(node, &own));
    int64_t index = sequence->origin_count;
    const heddle_status status = append_callers_node(sequence, &own, &index);
    const int64_t parts = own.kind == HEDDLE_NODE_CONCAT ? own.operand_count : 0;
    return hd_number_value(sequence, status, index, index, 1 + parts, result);
}

/* ---- Outputs ---- */

static heddle_status add_output(heddle_sequence *sequence, heddle_value value,
                                hd_wanted_output output) {
    HD_REQUIRE(sequence);
    HD_TRY(check_room(sequence, 1));
    HD_TRY(hd_index_of(sequence, "value", value, &output.index));
    HD_TRY(hd_make_room((void *)&sequence->outputs, sequence->output_count, sizeof output));
    sequence->outputs[sequence->output_count++] = output;
    sequence->entry_count++;
    return HEDDLE_OK;
}

heddle_status heddle_sequence_add_output(heddle_sequence *sequence, heddle_value value,
                                         heddle_layout layout) {
    HD_TRY(hd_check_range("layout", layout, 0, HEDDLE_NHWC));
    return add_output(sequence, value, (hd_wanted_output){.wish = HD_IN_LAYOUT, .layout = layout});
}

heddle_status heddle_sequence_add_output_in_order(heddle_sequence *sequence, heddle_value value,
                                                  const int *order, int rank) {
    hd_wanted_output output = {.wish = HD_IN_ANY_ORDER};
    if (order) {
        HD_TRY(hd_check_range("rank", rank, 0, HEDDLE_MAX_AXES));
        heddle_node list = {.axis_count = rank};
        for (int i = 0; i < rank; i++)
            list.axes[i] = order[i];
        HD_TRY(hd_read_axes(&list, rank, output.order.axes, &output.rank));
        output.wish = HD_IN_ORDER;
    }
    return add_output(sequence, value, output);
}
