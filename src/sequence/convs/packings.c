#include "sequence/convs/packings.h"

#include <stdlib.h>

hd_held_packing *hd_find_packing(const hd_value *layer, const hd_matmul *matmul, hd_form form,
                                 int64_t made) {
    hd_held_packing *held = layer->origin->packings;
    while (held &&
           !(held->kind == layer->node.kind && held->scaled_through == layer->tail.scaled_through &&
             held->number < made && held->packed->format.matmul == matmul &&
             hd_forms_within(held->packed->form) & hd_just(form)))
        held = held->next;
    return held;
}

int64_t hd_count_packings(const hd_origin *origin) {
    int64_t count = 0;
    for (const hd_held_packing *held = origin->packings; held; held = held->next)
        count++;
    return count;
}

heddle_status hd_add_packing(heddle_sequence *sequence, const hd_value *layer, const float *weights,
                             const heddle_conv_plan *plan, hd_form form,
                             const heddle_context *context) {
    hd_origin *origin = layer->origin;
    hd_held_packing *held = calloc(1, sizeof *held);
    if (!held)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the record of packed weights");
    const heddle_status status =
        hd_conv_pack_form(plan, form, weights, layer->tail.scale, context, &held->packed);
    if (status != HEDDLE_OK) {
        free(held);
        return status;
    }
    held->kind = layer->node.kind;
    held->scaled_through = layer->tail.scaled_through;
    held->bytes = hd_form_bytes(&plan->conv, plan->target.simd, form);
    held->number = sequence->packings_made++;
    held->next = origin->packings;
    origin->packings = held;
    sequence->packed_bytes += (size_t)held->bytes;
    return HEDDLE_OK;
}

void hd_drop_idle_packings(heddle_sequence *sequence, hd_origin *origin, int64_t kept) {
    for (hd_held_packing **link = &origin->packings; *link; kept--) {
        hd_held_packing *held = *link;
        if (kept > 0 || held->readers > 0) {
            link = &held->next;
            continue;
        }
        *link = held->next;
        sequence->packed_bytes -= (size_t)held->bytes;
        heddle_conv_packed_free(held->packed);
        free(held);
    }
}

size_t heddle_sequence_packed_bytes(const heddle_sequence *sequence) {
    return sequence ? sequence->packed_bytes : 0;
}
