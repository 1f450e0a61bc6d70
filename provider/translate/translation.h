/* Translating one ONNX node into nodes of a sequence.
 *
 * A translator reads attributes and inputs, and emits nodes. Whatever it does not understand, it
 * declines. After that the calls here do nothing and give NONE, so it need not check each of them.
 * An attribute that it has not read, or an output that it has not made, declines the node too. */
#ifndef PROVIDER_TRANSLATION_H
#define PROVIDER_TRANSLATION_H

#include "graph.h"

typedef struct {
    bool wanted;
    value declared; /* the type and the sizes that ONNX Runtime has inferred */
    heddle_value made;
} node_output;

/* Adds the values of the graph's node `index`, or else sets its `declined`. */
OrtStatus *translate_node(graph *owner, int64_t index, const OrtNode *source, node_output *outputs,
                          size_t output_count);

/* ---- For translators ---- */

typedef struct {
    graph *graph;
    int64_t index;
    int opset; /* that in which the operator last changed */
    int kind;  /* from the operator's row: that of a node or a post-op */
    size_t input_count, output_count;
    node_output *outputs;

    const OrtOpAttr *attributes[MOST_ATTRIBUTES];
    const char *attribute_names[MOST_ATTRIBUTES];
    bool was_read[MOST_ATTRIBUTES];
    size_t attribute_count;

    char declined[256];
} translation;

/* Returns the first output, or NONE after it has set them all. */
typedef heddle_value translator(translation *t);

/* Keeps the first reason. Returns NONE. */
__attribute__((format(printf, 2, 3))) heddle_value decline(translation *t, const char *format, ...);

/* ---- Reading ---- */

typedef struct {
    int64_t items[HEDDLE_MAX_KNOWN_ELEMENTS];
    int64_t count;
} integers;

heddle_value input(const translation *t, size_t place);       /* NONE if it is left out */
const value *about(const translation *t, heddle_value index); /* until the next value is added */
bool is_empty_constant(const translation *t, heddle_value index);

bool has_attribute(const translation *t, const char *name);
void ignore_attribute(translation *t, const char *name);
int64_t integer_attribute(translation *t, const char *name, int64_t otherwise);
float float_attribute(translation *t, const char *name, float otherwise);
integers integers_attribute(translation *t, const char *name);   /* none if it is left out */
heddle_value floats_attribute(translation *t, const char *name); /* as a constant */
heddle_value number_attribute(translation *t,
                              const char *name); /* a tensor of one; 0.0 if left out */

/* The place of its text in `choices`, which end with NULL; 0 if it is left out. */
int choice_attribute(translation *t, const char *name, const char *const *choices);

/* These decline unless the input is a small constant, or is left out. */
integers constant_integers(translation *t, size_t place);
float constant_float(translation *t, size_t place, float otherwise);

/* The node's axes, from the attribute "axes" or else from a constant input. */
void read_axes(translation *t, size_t place, heddle_node *step);
void set_axes(translation *t, const integers *axes, heddle_node *step);

/* ---- Emitting ---- */

/* From its recipe and the ranks of its operands. Its sizes stay open. */
void infer_rank(const graph *owner, value *made);

heddle_node node_of_kind(int kind);
heddle_value integers_literal(translation *t, const int64_t *numbers, int64_t count);
heddle_value float_literal(translation *t, float number); /* without axes */
heddle_value literal(translation *t, const heddle_tensor *tensor);

/* `shaping` has a bit for each operand that gives sizes. Such an operand need not be known in the
 * graph: it can come from ONNX Runtime, and each of its values then gets a plan. */
heddle_value emit_shaped(translation *t, heddle_node step, uint32_t shaping,
                         const heddle_value *operands, size_t count);

#define OPERANDS(...)                                                                              \
    (const heddle_value[]){__VA_ARGS__}, COUNT_OF(((const heddle_value[]){__VA_ARGS__}))
#define EMIT(t, step, ...) emit_shaped(t, step, 0, OPERANDS(__VA_ARGS__))
#define APPLY(t, kind, ...) EMIT(t, node_of_kind(kind), __VA_ARGS__)

/* All operands but the first give sizes. */
#define EMIT_SHAPED(t, step, ...) emit_shaped(t, step, ~1U, OPERANDS(__VA_ARGS__))

heddle_value unchanged(translation *t, heddle_value x); /* a view of the whole */
heddle_value reshaped(translation *t, heddle_value x, const int64_t *sizes, int64_t rank);
heddle_value part_of(translation *t, heddle_value x, int64_t start, int64_t end); /* of axis 0 */
heddle_value multiplied(translation *t, heddle_value x, float factor); /* x if that is 1 */

/* ---- The translators, by their files ---- */

translator translate_conv, translate_pool, translate_global_pool, translate_resize, translate_pad;

translator translate_plain, translate_variadic, translate_pow, translate_activation,
    translate_leaky_relu, translate_clip, translate_gelu, translate_hard_sigmoid, translate_elu,
    translate_selu, translate_swish, translate_reduce, translate_reduce_l2;

translator translate_gemm, translate_attention, translate_batch_norm, translate_layer_norm,
    translate_group_norm, translate_softmax;

translator translate_along_axis, translate_depth_to_space, translate_reshape, translate_flatten,
    translate_squeeze, translate_transpose, translate_slice, translate_split, translate_expand,
    translate_constant_of_shape, translate_shape, translate_cast, translate_identity;

translator translate_equal, translate_order, translate_where, translate_mod;

#endif
