/* A sequence, as it was described. */
#ifndef HD_SEQUENCE_SEQUENCE_H
#define HD_SEQUENCE_SEQUENCE_H

#include "heddle/sequence.h"

/* Where a value comes from. */
typedef struct {
    bool is_input;
    heddle_layer layer;                 /* with a copy of its parts */
    struct hd_shared_packing *packings; /* of its weights; under HD_LOCK_PACKINGS */
} hd_origin;

typedef struct {
    heddle_value value;
    heddle_layout layout;
} hd_output;

struct heddle_sequence {
    hd_origin *origins; /* by value */
    hd_output *outputs;
    int64_t value_count, output_count;
    int64_t entry_count; /* of what HEDDLE_SEQUENCE_MAX_ENTRIES limits */
};

#endif
