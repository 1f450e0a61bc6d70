/* Fusion rewrites a plan's values, so that fewer steps make the same outputs. A value that takes
 * over the work of earlier ones keeps its own place in the list, where all its operands exist. */
#ifndef HD_SEQUENCE_FUSION_FUSION_H
#define HD_SEQUENCE_FUSION_FUSION_H

#include "sequence/graph.h"

/* Only the outputs have readers so far. */
heddle_status hd_fuse(const hd_graph *graph);

/* ---- The passes, in their order. Each is given every value that a run must make. ---- */

/* Turns what is spelled out in pieces into one node. */
heddle_status hd_recognize(const hd_graph *graph, hd_value *value);

/* Makes one convolution of a sum of parallel branches. This pass goes from the last value to the
 * first, so that it meets a whole sum before its parts. */
heddle_status hd_merge_branches(const hd_graph *graph, hd_value *value);

/* Gives the value's work to the step that makes one of its operands. */
heddle_status hd_join_tail(const hd_graph *graph, hd_value *value);

/* Makes one program of a pointwise value and the one before it. */
heddle_status hd_join_program(const hd_graph *graph, hd_value *value);

/* Finds the parts of a concatenation that can be made in their places. */
heddle_status hd_open_concat(const hd_graph *graph, hd_value *value);

/* ---- What they share ---- */

/* Whether a run must make it by this kind of node. NULL is none. */
static inline bool hd_is(const hd_value *value, heddle_node_kind kind) {
    return value && value->kind && value->node.kind == kind;
}

/* Whether it is that, and has only one reader. */
static inline bool hd_is_sole(const hd_value *value, heddle_node_kind kind) {
    return hd_is(value, kind) && value->readers == 1;
}

/* The number of a known value that has one element; NaN for any other. */
float hd_scalar_of(const hd_value *value);

/* Whether it is a constant that, broadcast to the sizes of `like`, varies along no other axis. */
bool hd_is_constant_along(const hd_value *value, const hd_tensor *like, int axis);

/* Whether all its operands after the first are fixed, or absent. */
bool hd_has_fixed_parameters(const hd_value *value);

/* Takes one reader from a value, which may be NULL. If that was its last, `heir` does its work. */
void hd_let_go(hd_value *value, hd_value *heir);

/* Gives a value other operands: HD_MAX_STEP_OPERANDS at most, or as many as it had. */
void hd_set_operands(hd_value *value, hd_value *const *operands, int64_t count);

#endif
