/* The packed weights that a sequence holds for its plans. They outlive the plans that read them.
 *
 * Hold HD_LOCK_PACKINGS for all of this but letting go of a reader. Packing takes place under that
 * lock too: threads that plan at once then never pack the same weights twice, or pass a cap. */
#ifndef HD_SEQUENCE_CONVS_PACKINGS_H
#define HD_SEQUENCE_CONVS_PACKINGS_H

#include "conv/packed_weights.h"
#include "sequence/sequence.h"
#include "sequence/value.h"

typedef struct hd_held_packing {
    heddle_conv_packed *packed; /* the layer's weights times its scale */
    /* Plans for other sizes may fuse otherwise, and these two tell their weights apart. */
    heddle_node_kind kind;
    int64_t scaled_through;

    int64_t bytes;
    int64_t number; /* the sequence had made so many packings before this one */
    atomic_long readers;
    struct hd_held_packing *next;
} hd_held_packing;

/* One of the layer's packings that holds this form for a register kernel, and is among the first
 * `made` of the sequence; or NULL. */
hd_held_packing *hd_find_packing(const hd_value *layer, const hd_matmul *matmul, hd_form form,
                                 int64_t made);

int64_t hd_count_packings(const hd_origin *origin);

/* `plan` is any of the layer's, for an instruction set that this process can run. */
heddle_status hd_add_packing(heddle_sequence *sequence, const hd_value *layer, const float *weights,
                             const heddle_conv_plan *plan, hd_form form,
                             const heddle_context *context);

/* Frees the layer's packings that no plan reads, except for its `kept` newest. */
void hd_drop_idle_packings(heddle_sequence *sequence, hd_origin *origin, int64_t kept);

#endif
