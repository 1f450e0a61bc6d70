/* Whether a region repays its boundary. Estimates are in cycles of one core, and are made before
 * any size that the model leaves open is known. */
#include "partition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ONNX Runtime's products run near a core's peak. */
#define CYCLES_PER_MULTIPLY_ADD (1.0 / 14)

/* The shares of that time which Heddle saves: with Winograd's algorithm, and in other convolutions
 * but 1x1 ones. Matrix products are as fast in both, and gain only by what is fused with them. */
#define WINOGRAD_SAVES 0.4
#define CONV_SAVES 0.1
#define FUSION_SAVES_AT_MOST 0.3

/* With fewer channels, a convolution leaves most of each vector idle, and loses. */
#define FEW_CHANNELS 8

/* For each element: of windows that are written out, of a linear resize, of a pass that is fused
 * away, and of a change of layout at the boundary. */
#define UNFOLD_CYCLES 0.3
#define RESIZE_CYCLES 1.0
#define FUSION_CYCLES 0.1
#define BOUNDARY_CYCLES 0.4

/* Finding the plan and describing the tensors, with a margin. */
#define REGION_CYCLES 10000

typedef struct {
    double products;        /* what ONNX Runtime would spend on them */
    double kernels, fusion; /* what Heddle saves */
    double boundary;
    bool is_read;
} account;

/* ---- Sizes ---- */

/* An open size is taken to be a batch of one, a small image's side, or a short sequence's length.
 */
static double likely_size(const heddle_tensor *tensor, int axis) {
    if (tensor->sizes[axis] >= 0)
        return (double)tensor->sizes[axis];
    return axis == 0 ? 1 : tensor->rank > 3 ? 64 : 128;
}

static double likely_count(const heddle_tensor *tensor) {
    double count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= likely_size(tensor, axis);
    return count;
}

static double likely_elements(const value *of) {
    return of->known ? 0 : of->tensor.rank ? likely_count(&of->tensor) : 16384;
}

/* The elements for each index of one axis. */
static double likely_positions(const value *of, int axis) {
    const heddle_tensor *tensor = &of->tensor;
    double count = tensor->rank ? 1 : 128;
    for (int i = 0; i < tensor->rank; i++)
        if (i != (axis < 0 ? axis + tensor->rank : axis))
            count *= likely_size(tensor, i);
    return count;
}

/* ---- Nodes ---- */

/* For a convolution of so many multiply-adds. */
static double conv_saving(const heddle_node *conv, const int64_t *weight, double products) {
    const bool transposed = conv->kind == HEDDLE_NODE_TRANSPOSED_CONV;
    const double cycles = CYCLES_PER_MULTIPLY_ADD * products;
    if (weight[1] < FEW_CHANNELS && (transposed || weight[0] < FEW_CHANNELS))
        return -cycles;

    bool is_pointwise = true, has_long_axis = false;
    for (int64_t i = 0; i < conv->window_count; i++) {
        is_pointwise &= conv->windows[i].kernel == 1;
        has_long_axis |= conv->windows[i].stride == 1 && conv->windows[i].kernel >= 3;
    }
    if (is_pointwise || weight[0] < conv->groups)
        return 0;
    const double share = has_long_axis && weight[1] >= 16 ? WINOGRAD_SAVES : CONV_SAVES;

    /* ONNX Runtime's quick kernels are for 2-D layers whose groups fill its blocks. For the others
     * it writes every window out, or adds every window up. */
    const int64_t depth = weight[0] / conv->groups;
    const int64_t block = conv->groups == 1 ? 16 : weight[1] == 1 ? conv->groups : depth;
    const bool unfolds = transposed || conv->window_count != 2 || block % 16 != 0;
    return share * cycles + (unfolds ? UNFOLD_CYCLES * products / (double)depth : 0);
}

static void count_product(const graph *self, const value *made, account *sum) {
    const heddle_node *step = &made->recipe->node;
    const value *x = &self->values[step->operands[0]], *weight = &self->values[step->operands[1]];
    if (!weight->constant)
        return;
    const bool is_matrix = step->kind == HEDDLE_NODE_LINEAR || step->kind == HEDDLE_NODE_MATMUL;
    const value *at_each = step->kind == HEDDLE_NODE_CONV ? made : x;
    const double products =
        likely_positions(at_each, is_matrix ? -1 : 1) * likely_count(&weight->tensor);
    sum->products += CYCLES_PER_MULTIPLY_ADD * products;
    if (!is_matrix)
        sum->kernels += conv_saving(step, weight->tensor.sizes, products);
}

/* node.h lists the products first, and then the norms and the element-wise kinds. */
static void count_value(const graph *self, const value *made, account *sum) {
    const heddle_node *step = &made->recipe->node;
    if (step->kind <= HEDDLE_NODE_MATMUL)
        count_product(self, made, sum);
    else if (step->kind <= HEDDLE_NODE_ERF)
        sum->fusion += FUSION_CYCLES * likely_elements(made);
    else if (step->kind == HEDDLE_NODE_RESIZE && step->sampling == HEDDLE_SAMPLE_LINEAR)
        sum->kernels += RESIZE_CYCLES * likely_elements(made);
}

/* Whether the value is one of the graph's inputs, or a part of one. */
static bool is_from_caller(const graph *self, const value *of) {
    while (of->recipe && (of->recipe->node.kind >= HEDDLE_NODE_RESHAPE ||
                          of->recipe->node.kind == HEDDLE_NODE_GATHER))
        of = &self->values[of->recipe->operands[0]];
    return of->node == NONE && !of->constant;
}

/* A decoder appends to the keys and values of its last run, which it gets as inputs. So each of its
 * runs has new sizes, and would wait for a new plan. */
static bool extends_cache(const graph *self, const node *member) {
    if (member->declined || strcmp(member->operation, "Concat") != 0 || member->input_count != 2)
        return false;
    const value *past = &self->values[member->inputs[0]], *now = &self->values[member->inputs[1]];
    const int64_t axis = self->values[member->first_value].recipe->node.axis;
    const int rank = past->tensor.rank;
    return rank >= 3 && axis >= -rank && axis < rank &&
           past->tensor.sizes[(axis + rank) % rank] < 0 && is_from_caller(self, past) &&
           !is_from_caller(self, now);
}

/* ---- Regions ---- */

/* `charged` has, for each value, the last region that paid to read it, and whether its maker has
 * paid to write it. */
typedef struct {
    int64_t reader;
    bool written;
} charges;

static void count_leaving(const graph *self, heddle_value index, account *accounts,
                          charges *charged) {
    const int64_t region = region_of_value(self, index);
    if (region == NONE || charged[index].written)
        return;
    charged[index].written = accounts[region].is_read = true;
    accounts[region].boundary += BOUNDARY_CYCLES * likely_elements(&self->values[index]);
}

static void count_node(const graph *self, const node *member, account *accounts, charges *charged) {
    for (size_t i = 0; i < member->all_input_count; i++) {
        const heddle_value read = member->inputs[i];
        if (read == NONE || self->values[read].constant ||
            region_of_value(self, read) == member->region)
            continue;
        count_leaving(self, read, accounts, charged);
        if (member->region == NONE || charged[read].reader == member->region + 1 ||
            !strcmp(member->operation, "Shape"))
            continue;
        accounts[member->region].boundary += BOUNDARY_CYCLES * likely_elements(&self->values[read]);
        charged[read].reader = member->region + 1;
    }
    for (heddle_value i = member->first_value; i < member->end_value; i++) {
        if (self->values[i].is_output)
            count_leaving(self, i, accounts, charged);
        if (self->values[i].recipe && member->region != NONE)
            count_value(self, &self->values[i], &accounts[member->region]);
    }
}

static const char *why_left(const account *sum, bool is_decoder, bool small_regions) {
    if (!sum->is_read)
        return "nothing reads its result";
    if (small_regions)
        return NULL;
    if (is_decoder)
        return "the model extends a cache, so that each run would need a new plan";
    const double fusion = fmin(sum->fusion, FUSION_SAVES_AT_MOST * sum->products);
    return sum->kernels + fusion > sum->boundary + REGION_CYCLES
               ? NULL
               : "its region has too little work to repay a boundary";
}

OrtStatus *keep_gainful_regions(graph *self, bool small_regions) {
    account *accounts = calloc((size_t)self->node_count + 1, sizeof *accounts);
    charges *charged = calloc((size_t)self->value_count + 1, sizeof *charged);
    const bool allocated = accounts && charged;
    bool is_decoder = false;
    for (int64_t i = 0; allocated && i < self->node_count; i++) {
        count_node(self, &self->nodes[i], accounts, charged);
        is_decoder |= extends_cache(self, &self->nodes[i]);
    }
    for (int64_t i = 0; allocated && i < self->node_count; i++) {
        node *member = &self->nodes[i];
        if (member->region != NONE)
            member->left = why_left(&accounts[member->region], is_decoder, small_regions);
        if (member->left)
            member->region = NONE;
    }
    free(accounts);
    free(charged);
    return allocated ? NULL : out_of_memory();
}
