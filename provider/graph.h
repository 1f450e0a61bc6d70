/* The provider's own copy of an ONNX graph, with each node's translation. ONNX Runtime's view of
 * the graph lasts for one call, and this lasts as long as the session. */
#ifndef PROVIDER_GRAPH_H
#define PROVIDER_GRAPH_H

#include "runtime.h"

#include <search.h>

#define NONE (-1) /* no node, no region, or an input that is left out */

enum {
    MOST_ATTRIBUTES = 16 /* of a node that is translated */
};

/* What makes a value in a sequence. */
typedef struct {
    heddle_node node;
    uint32_t shaping;        /* a bit for each operand that a plan must know, as it gives sizes */
    heddle_value operands[]; /* places among the graph's values */
} recipe;

static inline bool gives_sizes(const recipe *self, int64_t operand) {
    return operand < 32 && (self->shaping >> operand & 1);
}

/* One of the model's tensors, or one that a translation added. */
typedef struct {
    char *name; /* NULL if it was added */
    /* As far as ONNX Runtime can infer it: a size may be -1, and an unknown rank counts as 0. Only
     * a small constant has data, which the value owns. */
    heddle_tensor tensor;
    bool usable;    /* it is a tensor that a sequence can hold */
    bool constant;  /* and no caller can override it */
    bool known;     /* as node.h has it: a small constant, or made from those and from sizes */
    bool from_data; /* it depends on the numbers in an input, and not only on its sizes */
    bool is_output; /* of the graph */
    int64_t node;   /* which makes it */
    recipe *recipe; /* if that node is translated */
} value;

typedef struct {
    char *name, *operation;
    heddle_value *inputs; /* followed by those that its subgraphs read */
    size_t input_count, all_input_count;
    heddle_value first_value, end_value; /* the range of the values that it makes */

    char *declined;      /* why it is not translated, or NULL */
    int quantized_reach; /* for how many more nodes its results count as quantized */
    int64_t region;      /* by the index of the region's first node */
    const char *left;    /* why it is in no region, though it is translated */
} node;

typedef struct graph {
    node *nodes; /* each after those that it reads from */
    int64_t node_count;
    value *values;
    int64_t value_count, value_room;
    struct hsearch_data names;
    struct graph *next; /* in the provider's list */
} graph;

/* Reads and translates these nodes. Even after a failure, the result must be freed. */
OrtStatus *read_graph(const OrtNode *const *nodes, size_t count, graph **result);
void free_graph(graph *self);

/* Finds a value of a region's boundary by its name. */
OrtStatus *value_of(graph *self, const OrtValueInfo *info, heddle_value *result);

/* Sets `tensor` and `usable` from what ONNX Runtime has inferred. */
OrtStatus *read_type(const OrtValueInfo *info, value *result);

/* Adds a blank value, which may move the others; NONE if memory is short. */
heddle_value add_value(graph *self, int64_t maker);

/* Makes the value a small constant with a copy of these numbers; false if memory is short. */
bool keep_numbers(value *holder, const heddle_tensor *tensor);

/* Drops the values from `first` on, which have no names yet. */
void drop_values(graph *self, heddle_value first);

static inline int64_t region_of_value(const graph *self, heddle_value index) {
    const int64_t maker = self->values[index].node;
    return maker == NONE ? NONE : self->nodes[maker].region;
}

/* A node's inputs, followed by those of its subgraphs; or its outputs. One that
 * is left out is NULL. The caller frees `items`, even after a failure. */
typedef struct {
    const OrtValueInfo **items;
    size_t count, explicit_count;
} info_list;

OrtStatus *list_inputs(const OrtNode *source, info_list *list);
OrtStatus *list_outputs(const OrtNode *source, info_list *list);

#endif
