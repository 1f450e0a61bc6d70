/* Nodes: the operations of a sequence. Each makes one value from earlier ones, its operands.
 *
 * A value is a tensor of up to eight axes. Images are batch x channels x one to three spatial axes,
 * as in PyTorch and ONNX; the planner chooses how they lie in memory. An axis may be negative, and
 * then counts from the last.
 *
 * Some values are *known* when a plan is made, and cost a run nothing: small constants, known
 * inputs, shapes, and what arithmetic, CONCAT, GATHER, CAST and the views make of those.
 * A target such as a reshape's must be known. So it may follow from the inputs' sizes, and one
 * sequence serves every size.
 *
 * A run's arithmetic is in float32, on operands of float32, bfloat16 or both. A result has its
 * first operand's type; that of arithmetic on two, or of a concatenation, is float32 if any operand
 * is. A bfloat16 value is rounded only where it is cast, or stored as an output. Views and copies
 * take any type, and so do known values but for float16. */
#ifndef HEDDLE_NODE_H
#define HEDDLE_NODE_H

#include "heddle/dtype.h"
#include "heddle/post_ops.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Values ---- */

#define HEDDLE_MAX_AXES 8
#define HEDDLE_MAX_KNOWN_ELEMENTS 64

/* An input, a constant or a result. Values are numbered from 0, in the order in which they come. */
typedef int64_t heddle_value;
#define HEDDLE_NO_VALUE (-1)

typedef struct heddle_tensor {
    heddle_dtype dtype;
    int rank;
    int64_t sizes[HEDDLE_MAX_AXES];
    int64_t strides[HEDDLE_MAX_AXES]; /* in elements; none is negative */
    const void *data;                 /* of a constant or a known input; otherwise not read */
} heddle_tensor;

/* A tensor without gaps whose last axis is the innermost, as a C array is. */
HEDDLE_API heddle_tensor heddle_dense_tensor(heddle_dtype dtype, int rank, const int64_t *sizes,
                                             const void *data);

/* ---- Nodes ---- */

/* A comment lists the operands, with optional ones in brackets, and then the settings that are
 * read.
 */
typedef enum heddle_node_kind {
    /* x, weight, [bias]; windows, padding, groups. As in conv.h. The weight's sizes give the
     * kernel. A constant weight is packed once, and any other in each run. */
    HEDDLE_NODE_CONV,
    /* The same, for a weight of in_channels x (out_channels / groups) x the kernel. Output padding
     * is taken off pad_after, which may become negative. */
    HEDDLE_NODE_TRANSPOSED_CONV,
    /* x, weight, [bias]. Along x's last axis, by a weight of outputs x inputs. */
    HEDDLE_NODE_LINEAR,
    /* a, b. As numpy.matmul. */
    HEDDLE_NODE_MATMUL,
    /* query, key, value, [mask]; scale, causal, empty_rows_are_zero. It is
     * softmax(scale * query key^T + mask) value, over the last two axes; the others broadcast. The
     * key's and the value's third axis from the end may also be a divisor of the query's. A mask is
     * floats, or bool with true for the keys that count. */
    HEDDLE_NODE_ATTENTION,

    /* x, mean, variance, [weight], [bias]; epsilon. Inference, with one number of each a channel.
     */
    HEDDLE_NODE_BATCH_NORM,
    /* x, [weight], [bias]; axis or axes, epsilon. Over the axes, or without any over all from
     * `axis` on. The weight and the bias broadcast to x, and vary along those axes alone. */
    HEDDLE_NODE_LAYER_NORM,
    HEDDLE_NODE_RMS_NORM,
    /* x, [weight], [bias]; groups, epsilon. The weight and the bias have one number a channel. */
    HEDDLE_NODE_GROUP_NORM,
    /* The same, with a group for each channel. */
    HEDDLE_NODE_INSTANCE_NORM,
    /* x; axis */
    HEDDLE_NODE_SOFTMAX,
    HEDDLE_NODE_LOG_SOFTMAX,

    /* x; activation. Any post-op that reads neither an addend nor slopes. */
    HEDDLE_NODE_ACTIVATION,
    /* a, b. They broadcast as in NumPy. */
    HEDDLE_NODE_ADD,
    HEDDLE_NODE_SUBTRACT,
    HEDDLE_NODE_MULTIPLY,
    HEDDLE_NODE_DIVIDE, /* Whole numbers round towards zero. */
    HEDDLE_NODE_POWER,
    HEDDLE_NODE_MAXIMUM, /* NaN if either is. */
    HEDDLE_NODE_MINIMUM,
    HEDDLE_NODE_PRELU, /* a < 0 ? a * b : a */
    /* x */
    HEDDLE_NODE_NEGATE,
    HEDDLE_NODE_ABS,
    HEDDLE_NODE_FLOOR,
    HEDDLE_NODE_CEIL,
    HEDDLE_NODE_SQRT,
    HEDDLE_NODE_RECIPROCAL,
    HEDDLE_NODE_EXP,
    HEDDLE_NODE_LOG,
    HEDDLE_NODE_ERF,

    /* x; axes, keep_axes. No axes stand for all. A maximum is NaN if a value is. */
    HEDDLE_NODE_REDUCE_SUM,
    HEDDLE_NODE_REDUCE_MEAN,
    HEDDLE_NODE_REDUCE_MAX,

    /* x; windows, padding, ceil_mode, as_pytorch. A window's largest value; NaN if it holds one.
     * Padding counts as -Inf. */
    HEDDLE_NODE_MAX_POOL,
    /* x; windows, padding, ceil_mode, count_padding, as_pytorch. It takes no dilation. */
    HEDDLE_NODE_AVERAGE_POOL,
    /* x, known sizes of the spatial axes. Along an axis, window i reaches from
     * floor(i * source / size) to before ceil((i + 1) * source / size). */
    HEDDLE_NODE_ADAPTIVE_AVERAGE_POOL,
    /* x, [known sizes], [known scales]; axes, sampling, coordinates, as_pytorch. It takes sizes or
     * scales, one for each of the axes; no axes stand for all. */
    HEDDLE_NODE_RESIZE,
    /* x, known amounts, [known value]; axes, fill. The amounts are those before each of the axes,
     * and then those after; no axes stand for all. A negative amount crops. */
    HEDDLE_NODE_PAD,

    /* Any number of parts; axis. */
    HEDDLE_NODE_CONCAT,
    /* x, known indices; axis. As numpy.take. */
    HEDDLE_NODE_GATHER,
    /* x; factor. As PyTorch's pixel_shuffle. */
    HEDDLE_NODE_PIXEL_SHUFFLE,
    /* x; groups. As PyTorch's channel_shuffle. */
    HEDDLE_NODE_CHANNEL_SHUFFLE,

    /* Views. They cost nothing where the strides allow. */

    /* x, known sizes; zero_keeps_size. One size may be -1, for whatever is left. */
    HEDDLE_NODE_RESHAPE,
    /* x; axis. Two axes: those before `axis` as one, and the rest. */
    HEDDLE_NODE_FLATTEN,
    /* x; axes. Drops these axes, which must have size 1; no axes stand for all of that size. */
    HEDDLE_NODE_SQUEEZE,
    /* x; axes. Adds axes of size 1, at these places of the result. */
    HEDDLE_NODE_UNSQUEEZE,
    /* x; axes. Axis i of the result is axes[i] of x; no axes reverse the order. */
    HEDDLE_NODE_PERMUTE,
    /* x, known starts, known ends, [known steps]; axes. As Python's slices; no axes stand for the
     * first ones. */
    HEDDLE_NODE_SLICE,
    /* x, [known sizes]; axis, part, parts. One of the parts into which x is cut. Without sizes,
     * each takes the size divided by `parts` and rounded up, as far as that is left. */
    HEDDLE_NODE_SPLIT,
    /* x, known sizes. Broadcasts x with a tensor of those sizes. */
    HEDDLE_NODE_EXPAND,

    /* x. Its sizes, as known int64 numbers. */
    HEDDLE_NODE_SHAPE,
    /* x; dtype. Between float32 and bfloat16, or of a known x to any type but float16. Floats round
     * to the nearest, and whole numbers towards zero. */
    HEDDLE_NODE_CAST,
} heddle_node_kind;

/* As heddle_conv_axis. A pooling node's padding is from 0 to one less than its window's span, and a
 * pooling layer's to half its kernel. */
typedef struct heddle_window {
    int64_t kernel, stride, dilation, pad_before, pad_after;
} heddle_window;

typedef enum heddle_padding {
    HEDDLE_PADDING_GIVEN, /* by the windows */
    /* As much as gives the source's size divided by the stride and rounded up, or for a transposed
     * convolution times the stride. It is shared evenly, and the odd position goes ... */
    HEDDLE_PADDING_SAME_UPPER, /* after the source */
    HEDDLE_PADDING_SAME_LOWER, /* before it */
} heddle_padding;

typedef enum heddle_fill {
    HEDDLE_FILL_CONSTANT,  /* the node's value, or 0 */
    HEDDLE_FILL_REFLECT,   /* c b | a b c | b a */
    HEDDLE_FILL_REPLICATE, /* a a | a b c | c c */
} heddle_fill;

typedef enum heddle_sampling {
    HEDDLE_SAMPLE_LINEAR,
    HEDDLE_SAMPLE_FLOOR, /* this and the rest take the one value at a rounded coordinate */
    HEDDLE_SAMPLE_CEIL,
    HEDDLE_SAMPLE_HALF_DOWN,
    HEDDLE_SAMPLE_HALF_UP,
} heddle_sampling;

/* Where position i of a resized axis lies in the source. These are ONNX's rules and names. */
typedef enum heddle_coordinates {
    HEDDLE_HALF_PIXEL,         /* (i + 0.5) / scale - 0.5 */
    HEDDLE_PYTORCH_HALF_PIXEL, /* the same, but 0 if the result has one position */
    HEDDLE_ALIGN_CORNERS,      /* i * (source - 1) / (size - 1) */
    HEDDLE_ASYMMETRIC,         /* i / scale */
} heddle_coordinates;

/* Each kind reads only its own settings. */
typedef struct heddle_node {
    size_t struct_size;
    heddle_node_kind kind;
    const char *name; /* for messages and profiles, or NULL. It is copied, as are the operands. */

    const heddle_value *operands; /* an optional one is HEDDLE_NO_VALUE, or left off the end */
    int64_t operand_count;

    int64_t axis;
    int64_t axes[HEDDLE_MAX_AXES], axis_count;
    int64_t groups, factor, part, parts;

    heddle_window windows[3]; /* one for each spatial axis */
    int64_t window_count;
    heddle_padding padding;

    heddle_post_op activation;
    float epsilon;
    float scale; /* 0 stands for 1 over the root of the query's last size */
    heddle_dtype dtype;
    heddle_fill fill;
    heddle_sampling sampling;
    heddle_coordinates coordinates;

    bool as_pytorch; /* coordinates and sizes are rounded as PyTorch's are, not as ONNX Runtime's */
    bool keep_axes;  /* with size 1 */
    bool ceil_mode;  /* pooling keeps a last window that reaches past the padding */
    bool count_padding;       /* an average counts the padding as zeros */
    bool zero_keeps_size;     /* a size of 0 stands for that of the same axis of x */
    bool causal;              /* query i sees only the keys up to i */
    bool empty_rows_are_zero; /* a query whose keys are all masked gives zeros, and not NaN */
} heddle_node;

/* clang-format off */
#define HEDDLE_NODE_INIT                                                                           \
    {sizeof(heddle_node), HEDDLE_NODE_CONV, NULL, NULL, 0, 0, {0}, 0, 1, 1, 0, 1,                  \
     {{1, 1, 1, 0, 0}, {1, 1, 1, 0, 0}, {1, 1, 1, 0, 0}}, 2, HEDDLE_PADDING_GIVEN,                 \
     HEDDLE_POST_RELU_INIT, 1e-5F, 0, HEDDLE_FLOAT32, HEDDLE_FILL_CONSTANT, HEDDLE_SAMPLE_LINEAR,  \
     HEDDLE_HALF_PIXEL, false, false, false, true, false, false, true}
/* clang-format on */

/* Such as "layer_norm". The kinds count up from 0, and this gives NULL past the last. */
HEDDLE_API const char *heddle_node_kind_name(int kind);

/* ---- Asking first ---- */

/* What a front end knows of a value before there is a sequence. */
typedef struct heddle_operand {
    heddle_dtype dtype;
    bool known;
} heddle_operand;

/* Whether a sequence can run this node on such operands, of any sizes that suit its kind. If not,
 * the message says why. Of the node's own `operands` it reads only which are HEDDLE_NO_VALUE. It
 * describes the result too, which is known only if it has HEDDLE_MAX_KNOWN_ELEMENTS or fewer. */
HEDDLE_API heddle_status heddle_node_supported(const heddle_node *node,
                                               const heddle_operand *operands,
                                               heddle_operand *result);

HEDDLE_END_DECLARATIONS

#endif
