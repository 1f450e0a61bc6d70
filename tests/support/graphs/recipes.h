/* A *recipe* adds nodes that start from a value x, and returns its result. If it cannot go on, it
 * gives up, and all that it added is taken back. Recipes keep their arithmetic well conditioned, so
 * that one tolerance serves all. */
#ifndef TESTS_SUPPORT_GRAPHS_RECIPES_H
#define TESTS_SUPPORT_GRAPHS_RECIPES_H

#include "support/graphs/graph.h"

typedef heddle_value recipe(graph *g, heddle_value x);

/* ---- Dice ---- */

int64_t between(graph *g, int64_t least, int64_t most);

/* Once in so many times. */
bool chance(graph *g, int64_t times);

#define ONE_OF(g, type, ...)                                                                       \
    (((type[]){__VA_ARGS__})[(g)->dice(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

int64_t draw_channels(graph *g);
int64_t draw_divisor(graph *g, int64_t number);
void draw_permutation(graph *g, int count, int *order);

/* An axis as it is, or counted from the end. */
int64_t spelled(graph *g, int64_t axis, int rank);

/* Gives up unless the condition holds. */
void need(graph *g, bool condition);

/* ---- Values ---- */

static inline const reference_tensor *tensor_of(const graph *g, heddle_value value) {
    return &g->values[value].exact;
}

static inline int rank_of(const graph *g, heddle_value value) {
    return tensor_of(g, value)->rank;
}

/* The axis may count from the end. It gives up if there is no such axis. */
int64_t size_of(graph *g, heddle_value value, int64_t axis);

/* An input or a constant that later recipes may start from too. */
heddle_value add_source(graph *g, reference_tensor sizes);

/* Mostly a constant, and now and then an input of either kind. */
heddle_value add_parameter(graph *g, reference_tensor sizes, double middle, double amplitude);
heddle_value add_vector(graph *g, int64_t count, double middle, double amplitude);

/* Mostly a constant, and now and then a known input. */
heddle_value add_numbers(graph *g, reference_tensor numbers);
heddle_value add_list(graph *g, const int64_t *list, int64_t count);
heddle_value add_scalar(graph *g, double number);

#define LIST(g, ...)                                                                               \
    add_list(g, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

heddle_node node_of(heddle_node_kind kind);
heddle_node node_along(heddle_node_kind kind, int64_t axis);
heddle_value add_node(graph *g, heddle_node node, const heddle_value *operands, int64_t count);

#define ADD_NODE(g, node, ...)                                                                     \
    add_node(g, node, (heddle_value[]){__VA_ARGS__},                                               \
             sizeof((heddle_value[]){__VA_ARGS__}) / sizeof(heddle_value))
#define APPLY(g, kind, ...) ADD_NODE(g, node_of(HEDDLE_NODE_##kind), __VA_ARGS__)

/* A value with x's sizes, but along `axis` if that is one: an earlier one, or else a new source. */
heddle_value find_like(graph *g, heddle_value x, int axis);

/* ---- Parts of recipes ---- */

/* With the same kernel and stride along each axis, and half the kernel as padding. */
heddle_node plain_conv(graph *g, heddle_value x, int64_t kernel, int64_t stride, int64_t groups);
heddle_value add_conv(graph *g, heddle_node node, heddle_value x, int64_t channels);
heddle_value add_linear(graph *g, heddle_value x, int64_t outputs);
heddle_value add_activation(graph *g, heddle_value x, heddle_post_op_kind kind);
heddle_value add_permutation(graph *g, heddle_value x, const int *order);

/* A parameter with a number for each position along an axis of x, which broadcasts to x. */
heddle_value add_along(graph *g, heddle_value x, int axis, double middle);

/* Known lists of some of x's sizes, which follow them from plan to plan. */
heddle_value add_sizes(graph *g, heddle_value x, int first, int end);

/* A node of two operands, which it takes in either order. */
heddle_value add_either_way(graph *g, heddle_node_kind kind, heddle_value a, heddle_value b);

/* Mostly x itself; and a node of x and mostly this number. */
heddle_value nearly(graph *g, heddle_value x);
heddle_value add_number(graph *g, heddle_node_kind kind, heddle_value x, double number);

/* Over the axes from `first` to before `end`, which it keeps. */
heddle_value add_mean(graph *g, heddle_value x, int first, int end);

/* ---- Recipes ---- */

recipe draw_conv, draw_linear, draw_matmul, draw_attention, draw_batch_norm, draw_layer_norm,
    draw_group_norm, draw_softmax, draw_activation, draw_binary, draw_unary;
recipe draw_reduce, draw_pool, draw_adaptive_pool, draw_resize, draw_pad;
recipe draw_concat, draw_gather, draw_shuffle, draw_reshape, draw_flatten, draw_squeeze,
    draw_unsqueeze, draw_permute, draw_slice, draw_split, draw_expand, draw_known_arithmetic,
    draw_folded_constant;
recipe draw_tail, draw_layer, draw_spelled_activation, draw_spelled_norm, draw_spelled_groups,
    draw_squeeze_and_excite, draw_padded_conv, draw_inverted_residual, draw_branches,
    draw_dense_block, draw_split_block, draw_pyramid, draw_upsampling, draw_normed_conv,
    draw_channel_mixer, draw_self_attention;

#endif
