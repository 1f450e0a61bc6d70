/* Random graphs of every kind of node, with their values in float64. The tests and the fuzzer of
 * sequences share them. They see the library through its public headers alone. */
#ifndef TESTS_SUPPORT_GRAPHS_GRAPH_H
#define TESTS_SUPPORT_GRAPHS_GRAPH_H

#include "check/reference/node.h"
#include "support/test.h"

enum {
    GRAPH_MOST_VALUES = 200,
    GRAPH_MOST_OPERANDS = 6,
    GRAPH_MOST_OUTPUTS = 8,
};

typedef enum {
    GRAPH_IMAGES,
    GRAPH_TALL_IMAGES, /* with light layers, which make chains on a small cache */
    GRAPH_ANY_RANK,
    GRAPH_BFLOAT16,     /* of any rank, with most sources and weights in that type */
    GRAPH_ANY_TYPE,     /* with only the nodes that move elements */
    GRAPH_FAULTY,       /* which mostly ends in a node that cannot be planned */
    GRAPH_LARGE_IMAGES, /* and wide layers, which take several blocks of everything */
    GRAPH_THEMES,
} graph_theme;

typedef enum {
    GRAPH_CONSTANT,
    GRAPH_INPUT,
    GRAPH_KNOWN_INPUT,
    GRAPH_NODE,
} graph_origin;

/* What an input or a constant holds, and how it lies in memory. */
typedef struct {
    double middle, amplitude; /* of random numbers; a list has none */
    bool has_holes;           /* of -Inf */
    bool has_nan;             /* in a few places */
    bool is_mask;             /* of zeros and ones */
    bool grows;               /* from one plan to the next */
    int order[HEDDLE_MAX_AXES];
    int64_t spread, gaps[HEDDLE_MAX_AXES]; /* the innermost stride, and what follows each axis */
    unsigned broadcast;                    /* a bit for each axis of stride 0 */
} graph_leaf;

typedef struct {
    graph_origin origin;
    graph_leaf leaf;
    heddle_node node;
    heddle_value operands[GRAPH_MOST_OPERANDS];

    reference_tensor exact;
    double largest;   /* of its elements but NaN */
    double magnitude; /* the largest of all that went into it, which its errors follow */
    bool is_bfloat16; /* though `exact` says float32 */
    bool known;
    bool is_parameter; /* for one node, and no good as a source of others */
    bool is_read;

    heddle_tensor placed; /* a constant, while a sequence holds it */
} graph_value;

typedef struct {
    heddle_value value;
    bool is_free, by_layout; /* how its order is given */
    heddle_layout layout;
    int order[HEDDLE_MAX_AXES];
} graph_output;

/* Gives a number below `count`, which is at most 256. */
typedef int64_t graph_dice(int64_t count);

typedef struct {
    graph_dice *dice;
    graph_theme theme;
    heddle_dtype dtype;
    int64_t most_elements;
    uint64_t generation; /* how often it has grown */
    graph_value values[GRAPH_MOST_VALUES];
    int64_t count;
    graph_output outputs[GRAPH_MOST_OUTPUTS];
    int output_count;

    reference_verdict verdict; /* on the inputs' present sizes */
    heddle_value fault;        /* the first node that is not done */
    heddle_sequence *sequence;
    heddle_pool_function *pool_function; /* for its plans and runs; last_job_first() at first */
    jmp_buf retreat;                     /* for a recipe that cannot go on */
} graph;

/* Draws a graph, works out its values, and describes it to a new sequence. It sets `*created`
 * first, so that a test that fails meanwhile can print it. */
void graph_create(graph_dice *dice, graph_theme theme, graph **created);
void graph_free(graph *g);

/* Gives the inputs other sizes, and works out the values again. */
void graph_grow(graph *g);

void graph_print(const graph *g);

/* Plans the sequence, and runs it between guard pages. Its outputs must be the graph's, or else it
 * must refuse as the reference does. Returns the plan to free, or NULL. If asked, it gives a digest
 * of the outputs' bits, which is 0 if it did not run. */
heddle_sequence_plan *graph_check(const graph *g, const heddle_plan_options *options,
                                  uint64_t *digest);

/* ---- Between these files ---- */

static inline heddle_dtype graph_dtype(const graph_value *value) {
    return value->is_bfloat16 ? HEDDLE_BFLOAT16 : value->exact.dtype;
}

/* Works out a value from its leaf, or from its operands. */
reference_verdict graph_evaluate(graph *g, graph_value *value);

void graph_draw(graph *g);
void graph_build_sequence(graph *g);

/* A leaf's elements in memory that can only be read, with NaN in the gaps. */
heddle_tensor graph_place(const graph_value *value, bool at_end);
void graph_release(const heddle_tensor *tensor);

/* Under which its results keep the digits that graph_check() asks for. */
static inline heddle_arithmetic graph_arithmetic(const graph *g) {
    return g->theme == GRAPH_BFLOAT16 ? HEDDLE_ARITHMETIC_FLOAT32 : HEDDLE_ARITHMETIC_AUTO;
}

#endif
