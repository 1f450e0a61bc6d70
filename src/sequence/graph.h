/* A sequence's values for one set of inputs: their sizes, and the numbers of those that are known.
 */
#ifndef HD_SEQUENCE_GRAPH_H
#define HD_SEQUENCE_GRAPH_H

#include "sequence/kind.h"
#include "sequence/sequence.h"

typedef struct {
    hd_value *values, *end; /* one for each origin, in their order */
    hd_region *region;
    bool is_capped; /* by max_packed_bytes, so fusion must not make any weights larger */
} hd_graph;

/* Without inputs, only the fixed values get their sizes. */
heddle_status hd_make_graph(heddle_sequence *sequence, const heddle_tensor *inputs,
                            hd_region *region, hd_graph *graph);

/* Takes in a caller's tensor with its data, which is copied if it is small or bfloat16. */
heddle_status hd_import_constant(hd_region *region, const char *name, const heddle_tensor *theirs,
                                 hd_tensor *tensor);

/* Adds to a failure's message which value it is about, and the sizes of its operands. */
heddle_status hd_about(const hd_value *value, heddle_status status);

/* Whether a run has to make it. */
static inline bool hd_needs_steps(const hd_value *value) {
    return value->kind && value->readers > 0;
}

#endif
