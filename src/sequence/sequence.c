/* Building a sequence. */
#include "sequence/sequence.h"

#include "base/status.h"
#include "sequence/layer.h"

#include <stdlib.h>
#include <string.h>

heddle_status heddle_sequence_create(heddle_sequence **sequence) {
    HD_REQUIRE(sequence);
    *sequence = calloc(1, sizeof **sequence);
    return *sequence ? HEDDLE_OK : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a sequence");
}

void heddle_sequence_free(heddle_sequence *sequence) {
    if (!sequence)
        return;
    for (heddle_value value = 0; value < sequence->value_count; value++)
        free((void *)sequence->origins[value].layer.parts);
    free(sequence->origins);
    free(sequence->outputs);
    free(sequence);
}

static heddle_status check_room(const heddle_sequence *sequence, int64_t entries) {
    if (entries <= HEDDLE_SEQUENCE_MAX_ENTRIES - sequence->entry_count)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "a sequence holds at most %d inputs, layers, outputs and parts",
                   HEDDLE_SEQUENCE_MAX_ENTRIES);
}

static heddle_status check_value(const heddle_sequence *sequence, const char *name,
                                 heddle_value value) {
    if (value >= 0 && value < sequence->value_count)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "%s is %" PRId64 ", but the sequence has %" PRId64 " values",
                   name, value, sequence->value_count);
}

static heddle_status check_operands(const heddle_sequence *sequence, const heddle_layer *layer) {
    if (layer->kind != HEDDLE_LAYER_CONCAT)
        HD_TRY(check_value(sequence, "source", layer->source));
    for (int64_t i = 0; i < layer->part_count; i++)
        HD_TRY(check_value(sequence, "a part", layer->parts[i]));
    if (layer->addend != HEDDLE_NO_VALUE)
        HD_TRY(check_value(sequence, "addend", layer->addend));
    return HEDDLE_OK;
}

/* An array of `count` elements with room for another, or NULL. Its capacity is a power of two. */
static void *with_room(void *array, int64_t count, size_t element_bytes) {
    if (count & (count - 1))
        return array;
    return reallocarray(array, count ? 2 * (size_t)count : 1, element_bytes);
}

static heddle_status add_value(heddle_sequence *sequence, hd_origin origin, heddle_value *value) {
    const size_t part_bytes = (size_t)origin.layer.part_count * sizeof(heddle_value);
    hd_origin *origins = with_room(sequence->origins, sequence->value_count, sizeof origin);
    if (origins)
        sequence->origins = origins;
    void *parts = origins && part_bytes ? malloc(part_bytes) : NULL;
    if (!origins || (part_bytes && !parts))
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate another value of the sequence");
    origin.layer.parts = parts ? memcpy(parts, origin.layer.parts, part_bytes) : NULL;
    *value = sequence->value_count++;
    origins[*value] = origin;
    sequence->entry_count += 1 + origin.layer.part_count;
    return HEDDLE_OK;
}

heddle_status heddle_sequence_add_input(heddle_sequence *sequence, heddle_value *input) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(input);
    HD_TRY(check_room(sequence, 1));
    return add_value(sequence, (hd_origin){.is_input = true}, input);
}

heddle_status heddle_sequence_add_layer(heddle_sequence *sequence, const heddle_layer *layer,
                                        heddle_value *result) {
    HD_REQUIRE(sequence);
    HD_REQUIRE(layer);
    HD_REQUIRE(result);
    hd_origin origin = {0};
    HD_TRY(hd_import_layer(layer, &origin.layer));
    HD_TRY(check_room(sequence, 1 + origin.layer.part_count));
    HD_TRY(check_operands(sequence, &origin.layer));
    return add_value(sequence, origin, result);
}

heddle_status heddle_sequence_add_output(heddle_sequence *sequence, heddle_value value,
                                         heddle_layout layout) {
    HD_REQUIRE(sequence);
    HD_TRY(check_room(sequence, 1));
    HD_TRY(check_value(sequence, "value", value));
    HD_TRY(hd_check_range("layout", layout, 0, HEDDLE_NHWC));
    hd_output *outputs = with_room(sequence->outputs, sequence->output_count, sizeof *outputs);
    if (!outputs)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate another output of the sequence");
    sequence->outputs = outputs;
    outputs[sequence->output_count++] = (hd_output){value, layout};
    sequence->entry_count++;
    return HEDDLE_OK;
}
