/* Sequences: a whole network's inference in one call, on the CPU.
 *
 * A sequence is a list of nodes (node.h), each of which makes a value from earlier ones. It has no
 * sizes but those of its constants. A plan is for one set of inputs' sizes. It folds and fuses the
 * nodes into steps, chooses how each value lies in memory, and keeps the values in one arena, where
 * those that are not needed at the same time share memory. */
#ifndef HEDDLE_SEQUENCE_H
#define HEDDLE_SEQUENCE_H

#include "heddle/conv.h"
#include "heddle/node.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* The limit on a sequence's values, outputs and concatenated parts together. Sizes have the limits
 * of conv.h. */
#define HEDDLE_SEQUENCE_MAX_ENTRIES 16384

/* One thread builds a sequence. Then many may plan it at once. */
typedef struct heddle_sequence heddle_sequence;

HEDDLE_API heddle_status heddle_sequence_create(heddle_sequence **sequence);
HEDDLE_API void heddle_sequence_free(heddle_sequence *sequence); /* after its plans */

/* A call that fails leaves the sequence as it was. Plans and runs take their inputs and outputs in
 * the order in which they were added. */
HEDDLE_API heddle_status heddle_sequence_add_input(heddle_sequence *sequence, heddle_value *input);

/* An input whose values are given to a plan, such as a list of sizes. Runs ignore its pointer. */
HEDDLE_API heddle_status heddle_sequence_add_known_input(heddle_sequence *sequence,
                                                         heddle_value *input);

/* A constant of bfloat16, or of up to HEDDLE_MAX_KNOWN_ELEMENTS, is copied. Any other's data must
 * stay as it is until the sequence is freed. */
HEDDLE_API heddle_status heddle_sequence_add_constant(heddle_sequence *sequence,
                                                      const heddle_tensor *tensor,
                                                      heddle_value *constant);

/* This checks the node's settings. Planning checks its operands' types and sizes. */
HEDDLE_API heddle_status heddle_sequence_add_node(heddle_sequence *sequence,
                                                  const heddle_node *node, heddle_value *result);

/* An output has no gaps. In HEDDLE_NCHW its last axis is the innermost, whatever its rank; in
 * HEDDLE_NHWC axis 1 is. */
HEDDLE_API heddle_status heddle_sequence_add_output(heddle_sequence *sequence, heddle_value value,
                                                    heddle_layout layout);

/* `order` lists its `rank` axes from the outermost. With NULL, each plan takes the order that costs
 * it least. */
HEDDLE_API heddle_status heddle_sequence_add_output_in_order(heddle_sequence *sequence,
                                                             heddle_value value, const int *order,
                                                             int rank);

/* ---- Layers: a short form of the nodes that classic networks have, for 2-D images ---- */

typedef enum heddle_layer_kind {
    /* As in conv.h, then times `scale`, plus `bias`, and through the post-ops. A linear layer is a
     * 1x1 convolution. An inference batch norm becomes the scale and the bias, at no cost. */
    HEDDLE_LAYER_CONV = 0,
    /* The same, with weights of in_channels x (out_channels / groups) x height x width. Output
     * padding is taken off pad_after, which may become negative. */
    HEDDLE_LAYER_TRANSPOSED_CONV = 1,
    /* The scale, the bias and the post-ops alone. */
    HEDDLE_LAYER_POINTWISE = 2,
    /* A window's largest value; NaN if it holds one. Padding counts as -Inf. */
    HEDDLE_LAYER_MAX_POOL = 3,
    /* A window's mean. It takes no dilation. */
    HEDDLE_LAYER_AVERAGE_POOL = 4,
    /* Means over windows that cover the source and give output_height x output_width values. Along
     * an axis, window i reaches from floor(i * source / output) to before ceil((i + 1) * ...). */
    HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL = 5,
    /* The channels of `parts`, one after another. */
    HEDDLE_LAYER_CONCAT = 6,
    /* Each image as one pixel, whose channels are the image's values in the order C, H, W. */
    HEDDLE_LAYER_FLATTEN = 7,
} heddle_layer_kind;

/* Each kind reads only its own members. */
typedef struct heddle_layer {
    size_t struct_size;
    heddle_layer_kind kind;
    heddle_value source;

    const heddle_value *parts; /* what a concatenation has in place of a source */
    int64_t part_count;

    heddle_window height, width;
    bool ceil_mode;     /* pooling keeps a last window that reaches past the padding */
    bool count_padding; /* an average counts the padding as zeros */
    int64_t output_height, output_width;

    /* A pointwise layer needs out_channels alone, and only if it has a scale or a bias. The arrays
     * are not copied: they must stay as they are until the sequence is freed. */
    int64_t in_channels, out_channels, groups;
    heddle_layout weight_layout;
    const float *weight;
    const float *scale, *bias; /* one value per channel of the result, or NULL */

    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];
    int64_t post_op_count;
    heddle_value addend; /* for a sum post-op; shaped like the result */
} heddle_layer;

/* clang-format off */
#define HEDDLE_LAYER_INIT                                                                          \
    {sizeof(heddle_layer), HEDDLE_LAYER_CONV, HEDDLE_NO_VALUE, NULL, 0,                            \
     {1, 1, 1, 0, 0}, {1, 1, 1, 0, 0}, false, true, 1, 1, 0, 0, 1, HEDDLE_NCHW, NULL, NULL, NULL,  \
     HEDDLE_POST_OPS_INIT, 0, HEDDLE_NO_VALUE}
/* clang-format on */

/* A layer counts as one value. */
HEDDLE_API heddle_status heddle_sequence_add_layer(heddle_sequence *sequence,
                                                   const heddle_layer *layer, heddle_value *result);

/* ---- Plan ---- */

/* A plan is immutable: many threads may run it at once. */
typedef struct heddle_sequence_plan heddle_sequence_plan;

/* Takes the type, sizes and strides of each input, and packs the weights that the sequence does not
 * hold yet, on the context's pool. Packed weights outlive their plans, and later plans prefer the
 * forms that are held, so that planning another size is quick. The options hold for each
 * convolution, except that:
 *
 *   algorithm            is a preference: a layer that it cannot run is planned as under "auto"
 *   max_workspace_bytes  is for the whole, arena included
 *   max_packed_bytes     is for all that the sequence holds, for this plan and its others */
HEDDLE_API heddle_status heddle_sequence_plan_tensors(heddle_sequence *sequence,
                                                      const heddle_tensor *inputs,
                                                      const heddle_plan_options *options,
                                                      const heddle_context *context,
                                                      heddle_sequence_plan **plan);

/* The short form, for inputs that are all dense float32 images. */
typedef struct heddle_shape {
    int64_t batch, channels, height, width;
    heddle_layout layout;
} heddle_shape;

HEDDLE_API heddle_status heddle_sequence_plan_create(heddle_sequence *sequence,
                                                     const heddle_shape *inputs,
                                                     const heddle_plan_options *options,
                                                     heddle_sequence_plan **plan);
HEDDLE_API void heddle_sequence_plan_free(heddle_sequence_plan *plan);

HEDDLE_API size_t heddle_sequence_plan_workspace_bytes(const heddle_sequence_plan *plan);

/* An output's type, sizes and strides; and the short form, which fails unless it has four axes. */
HEDDLE_API heddle_status heddle_sequence_plan_output(const heddle_sequence_plan *plan,
                                                     int64_t output, heddle_tensor *tensor);
HEDDLE_API heddle_status heddle_sequence_plan_output_shape(const heddle_sequence_plan *plan,
                                                           int64_t output, heddle_shape *shape);

/* Lists the convolutions, each with its algorithm, estimated cycles and workspace. */
HEDDLE_API heddle_status heddle_sequence_plan_explain(const heddle_sequence_plan *plan,
                                                      heddle_explanation **explanation);

/* The plan of the convolution that does the work of `value`'s node, to explain; NULL if none does.
 * It lives as long as `plan`. For a layer that runs in bands of rows, it is that of the first band.
 */
HEDDLE_API const heddle_conv_plan *heddle_sequence_plan_conv(const heddle_sequence_plan *plan,
                                                             heddle_value value);

/* The bytes of packed weights that the sequence holds now. */
HEDDLE_API size_t heddle_sequence_packed_bytes(const heddle_sequence *sequence);

/* The least max_packed_bytes under which the sequence can be planned, for inputs of any shape. Of
 * the options, only `cpu` counts. */
HEDDLE_API heddle_status heddle_sequence_least_packed_bytes(heddle_sequence *sequence,
                                                            const heddle_plan_options *options,
                                                            size_t *bytes);

/* ---- Run ---- */

/* The tensors are as the plan describes them. An output may overlap nothing else. */
HEDDLE_API heddle_status heddle_sequence_run_tensors(const heddle_sequence_plan *plan,
                                                     const void *const *inputs,
                                                     void *const *outputs,
                                                     const heddle_context *context);

/* The short form, for tensors that are all float32. */
HEDDLE_API heddle_status heddle_sequence_run(const heddle_sequence_plan *plan,
                                             const float *const *inputs, float *const *outputs,
                                             const heddle_context *context);

/* ---- Profile ---- */

/* What a run does in one go: one node, several that are fused, or a copy that one of them needs. */
typedef struct heddle_step {
    const char *algorithm; /* such as "winograd-f4-fused", "attention" or "copy" */
    heddle_value value;    /* whose node it works for; the first, if it does several */
    const char *name;      /* that node's name, or else its kind's */
    double multiply_adds;  /* by the definition; Winograd's algorithm makes fewer */
    int64_t bytes;         /* of all that it reads and writes, each counted once */
} heddle_step;

/* The steps in their order; NULL past the last. The plan owns the result. */
HEDDLE_API const heddle_step *heddle_sequence_plan_step(const heddle_sequence_plan *plan,
                                                        int64_t index);

/* The index of the step that does the work of `value`'s node; -1 if that takes no step, as a view
 * or a known value does not. */
HEDDLE_API int64_t heddle_sequence_plan_step_of(const heddle_sequence_plan *plan,
                                                heddle_value value);

/* A run that also gives the time of each step. */
HEDDLE_API heddle_status heddle_sequence_profile(const heddle_sequence_plan *plan,
                                                 const void *const *inputs, void *const *outputs,
                                                 const heddle_context *context, double *seconds);

HEDDLE_END_DECLARATIONS

#endif
