/* A sequence, as it was described. */
#ifndef HD_SEQUENCE_SEQUENCE_H
#define HD_SEQUENCE_SEQUENCE_H

#include "heddle/sequence.h"
#include "sequence/region.h"
#include "sequence/tensor.h"

#include <stdatomic.h>

typedef enum {
    HD_FROM_INPUT,
    HD_FROM_KNOWN_INPUT,
    HD_FROM_CONSTANT,
    HD_FROM_NODE,
} hd_source;

/* Where a value comes from. A layer is several of these, so they have indices of their own. */
typedef struct hd_origin {
    hd_source source;
    heddle_value number; /* the caller's */
    hd_tensor constant;
    bool is_bfloat16; /* the constant was, before it was widened */
    heddle_node node; /* whose operands are indices */
    bool no_broadcast;
    float *_Atomic summed_taps;       /* see fusion/patterns.h  */
    struct hd_held_packing *packings; /* of its weights, the newest first; see convs/packings.h */
} hd_origin;

typedef struct {
    int64_t index;
    enum {
        HD_IN_LAYOUT,
        HD_IN_ORDER,
        HD_IN_ANY_ORDER,
    } wish;
    heddle_layout layout;
    hd_order order;
    int rank;
} hd_wanted_output;

struct heddle_sequence {
    hd_origin *origins;
    int64_t *indices; /* by the caller's numbers */
    hd_wanted_output *outputs;
    int64_t origin_count, value_count, input_count, output_count;
    int64_t entry_count; /* of what HEDDLE_SEQUENCE_MAX_ENTRIES limits */
    hd_region region;

    /* These change under HD_LOCK_PACKINGS. */
    atomic_size_t packed_bytes;
    int64_t packings_made;
    struct hd_planned_size *sizes; /* see convs/weight_forms.c */
    int64_t size_count;
};

/* Makes room for another element in an array of `count`, whose capacity is a power of two. `array`
 * is the address of the caller's pointer to it. */
heddle_status hd_make_room(void *array, int64_t count, size_t element_bytes);

/* Turns a caller's number into an index, or fails with `name` in the message. */
heddle_status hd_index_of(const heddle_sequence *sequence, const char *name, heddle_value value,
                          int64_t *index);

/* Both append an origin that has no number yet. The node's operands are indices. */
heddle_status hd_append_constant(heddle_sequence *sequence, const char *name,
                                 const heddle_tensor *tensor, int64_t *index);
heddle_status hd_append_node(heddle_sequence *sequence, const heddle_node *node, int64_t *index);

/* Ends a call that has appended origins from `first` on. If its `status` is good, the one at
 * `index` gets the next number, and counts as so many entries. If anything fails, they are all
 * taken back.
 */
heddle_status hd_number_value(heddle_sequence *sequence, heddle_status status, int64_t first,
                              int64_t index, int64_t entries, heddle_value *value);

#endif
