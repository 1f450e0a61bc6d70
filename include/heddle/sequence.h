/* Sequences: many layers of float32 inference in one call, on the CPU.
 *
 * A sequence is a list of layers, each of which makes a value from earlier ones. It has no sizes
 * but those of its weights. A plan is for one set of input shapes. It keeps the values channels
 * last in one arena, where those that are not needed at the same time share memory, and it plans
 * each convolution for weights that come from memory. */
#ifndef HEDDLE_SEQUENCE_H
#define HEDDLE_SEQUENCE_H

#include "heddle/conv.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* The limit on a sequence's inputs, layers, outputs and concatenated parts together. Sizes have the
 * limits of conv.h. */
#define HEDDLE_SEQUENCE_MAX_ENTRIES 16384

/* An input, or a layer's result. Values are numbered from 0, in the order in which they come. */
typedef int64_t heddle_value;
#define HEDDLE_NO_VALUE (-1)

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

/* As heddle_conv_axis. A pooling window's padding is from 0 to half its kernel. */
typedef struct heddle_window {
    int64_t kernel, stride, dilation, pad_before, pad_after;
} heddle_window;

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
     {{HEDDLE_POST_RELU, 0, 0, 0, 0}}, 0, HEDDLE_NO_VALUE}
/* clang-format on */

/* One thread builds a sequence. Then many may plan it at once. */
typedef struct heddle_sequence heddle_sequence;

HEDDLE_API heddle_status heddle_sequence_create(heddle_sequence **sequence);
HEDDLE_API void heddle_sequence_free(heddle_sequence *sequence); /* after its plans */

/* A call that fails leaves the sequence as it was. Runs take their inputs and outputs in the order
 * in which they were added. */
HEDDLE_API heddle_status heddle_sequence_add_input(heddle_sequence *sequence, heddle_value *input);
HEDDLE_API heddle_status heddle_sequence_add_layer(heddle_sequence *sequence,
                                                   const heddle_layer *layer, heddle_value *result);
HEDDLE_API heddle_status heddle_sequence_add_output(heddle_sequence *sequence, heddle_value value,
                                                    heddle_layout layout);

/* ---- Plan ---- */

typedef struct heddle_shape {
    int64_t batch, channels, height, width;
    heddle_layout layout;
} heddle_shape;

/* A plan is immutable: many threads may run it at once. */
typedef struct heddle_sequence_plan heddle_sequence_plan;

/* Takes a shape for each input, and packs the weights. Plans of one sequence share the packings
 * that they have in common. The options hold for each convolution, but max_workspace_bytes is for
 * the whole, arena included. */
HEDDLE_API heddle_status heddle_sequence_plan_create(heddle_sequence *sequence,
                                                     const heddle_shape *inputs,
                                                     const heddle_plan_options *options,
                                                     heddle_sequence_plan **plan);
HEDDLE_API void heddle_sequence_plan_free(heddle_sequence_plan *plan);

HEDDLE_API size_t heddle_sequence_plan_workspace_bytes(const heddle_sequence_plan *plan);
HEDDLE_API heddle_status heddle_sequence_plan_output_shape(const heddle_sequence_plan *plan,
                                                           int64_t output, heddle_shape *shape);

/* The plan of the convolution that makes `value`, to explain; NULL if none makes it. It lives as
 * long as `plan`. For a layer that runs in bands of rows, it is that of the first band. */
HEDDLE_API const heddle_conv_plan *heddle_sequence_plan_conv(const heddle_sequence_plan *plan,
                                                             heddle_value value);

/* ---- Run ---- */

/* The tensors are dense. An output may overlap nothing else. */
HEDDLE_API heddle_status heddle_sequence_run(const heddle_sequence_plan *plan,
                                             const float *const *inputs, float *const *outputs,
                                             const heddle_context *context);

HEDDLE_END_DECLARATIONS

#endif
