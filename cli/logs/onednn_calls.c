/* From oneDNN's primitives to Heddle's calls. */
#include "cli/batch_norm/descriptor.h"
#include "cli/conv/axes.h"
#include "cli/conv/descriptor.h"
#include "cli/logs/onednn.h"
#include "cli/support/flags.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *text, const char *word) {
    return strcmp(text, word) == 0;
}

/* ---- Tensors ---- */

#define FLOAT_NAMES "f32|f16|bf16" /* in the order of heddle_dtype */

typedef struct {
    char dtype[16];      /* of the first tensor that is not f32, or else "f32" */
    bool channels_first; /* all images are plain NCHW */
} tensor_traits;

/* A tensor is "src_f32::blocked:acdb:f0" in older versions, "src:f32::blocked:acdb::f0" in newer.
 */
static void add_tensor(char *text, tensor_traits *traits) {
    const char *layout = strstr(text, ":blocked:");
    const char *name = strsep(&text, ":"), *suffix = strrchr(name, '_');
    const char *dtype = suffix ? suffix + 1 : "";
    if (!strpbrk(dtype, "0123456789") && !is(dtype, "undef"))
        dtype = text ? strsep(&text, ":") : "unknown";
    if (is(dtype, "undef"))
        return;
    if (!is(dtype, "f32") && is(traits->dtype, "f32"))
        snprintf(traits->dtype, sizeof traits->dtype, "%s", dtype);
    if (layout && !strstr(name, "wei") && !strstr(name, "bia")) {
        const char *axes = layout + strlen(":blocked:");
        traits->channels_first &= strncmp(axes, "abcde", strcspn(axes, ":")) == 0;
    }
}

static tensor_traits traits_of(char *tensors) {
    tensor_traits traits = {"f32", true};
    char *rest = NULL;
    for (char *text = strtok_r(tensors, " ", &rest); text; text = strtok_r(NULL, " ", &rest))
        add_tensor(text, &traits);
    return traits;
}

static bool read_dtype(const char *name, heddle_dtype *dtype, refusal *why) {
    const int index = choice_index(FLOAT_NAMES, name);
    if (index < 0)
        return REFUSE(why, "it is in %s, but Heddle takes float32, float16 or bfloat16", name);
    *dtype = (heddle_dtype)index;
    return true;
}

/* ---- Post-ops ---- */

static float number_or(char **text, float usual) {
    const char *number = strsep(text, ":");
    return number ? strtof(number, NULL) : usual;
}

/* Whether the mask of a binary post-op's second tensor has all the axes of `whole`. */
static bool reads_whole_tensor(char *text, int whole) {
    const char *dtype = strsep(&text, ":"), *mask = strsep(&text, ":");
    return mask && choice_index(FLOAT_NAMES, dtype) >= 0 &&
           (strtol(mask, NULL, 10) & whole) == whole;
}

static bool kind_named(const char *name, heddle_post_op_kind *kind) {
    static const struct {
        const char *name;
        heddle_post_op_kind kind;
    } kinds[] = {
        {"sum", HEDDLE_POST_SUM},
        {"binary_add", HEDDLE_POST_SUM},
        {"binary_mul", HEDDLE_POST_PRODUCT},
        {"prelu", HEDDLE_POST_PRELU},
        {"eltwise_relu", HEDDLE_POST_RELU},
        {"eltwise_clip", HEDDLE_POST_CLAMP},
        {"eltwise_clip_v2", HEDDLE_POST_CLAMP},
        {"eltwise_bounded_relu", HEDDLE_POST_CLAMP},
        {"eltwise_swish", HEDDLE_POST_SILU},
        {"eltwise_logistic", HEDDLE_POST_SIGMOID},
        {"eltwise_tanh", HEDDLE_POST_TANH},
        {"eltwise_gelu_erf", HEDDLE_POST_GELU},
        {"eltwise_gelu_tanh", HEDDLE_POST_GELU_TANH},
        {"eltwise_hardswish", HEDDLE_POST_HARDSWISH},
        {"eltwise_hardsigmoid", HEDDLE_POST_HARDSIGMOID},
        {"eltwise_elu", HEDDLE_POST_ELU},
        {"eltwise_soft_relu", HEDDLE_POST_SOFTPLUS},
        {"eltwise_mish", HEDDLE_POST_MISH},
        {"eltwise_linear", HEDDLE_POST_LINEAR},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        *kind = kinds[i].kind;
        if (is(name, kinds[i].name))
            return true;
    }
    return false;
}

/* oneDNN leaves out the last numbers if they are 0. Returns whether Heddle has that form. */
static bool read_numbers(const char *name, char *text, int whole, heddle_post_op *op) {
    const heddle_post_op_kind kind = op->kind;
    if (strncmp(name, "binary_", strlen("binary_")) == 0)
        return reads_whole_tensor(text, whole);
    const float alpha = number_or(&text, kind == HEDDLE_POST_SUM || kind == HEDDLE_POST_SOFTPLUS);
    const float beta = number_or(&text, 0);
    if (kind == HEDDLE_POST_RELU) {
        op->slope = alpha;
    } else if (kind == HEDDLE_POST_CLAMP) {
        op->low = is(name, "eltwise_bounded_relu") ? 0 : alpha;
        op->high = is(name, "eltwise_bounded_relu") ? alpha : beta;
    } else if (kind == HEDDLE_POST_HARDSIGMOID) {
        op->high = 1 / alpha;
        return alpha > 0 && beta == 0.5F;
    } else if (kind == HEDDLE_POST_HARDSWISH) { /* oneDNN 2 has no numbers */
        return (alpha == 0 && beta == 0) || (fabsf(6 * alpha - 1) < 1e-5F && beta == 0.5F);
    } else if (kind == HEDDLE_POST_SILU) {
        return alpha == 1;
    } else if (kind == HEDDLE_POST_PRELU) { /* the mask of the slopes' axes */
        return alpha == 0 || alpha == 2;
    } else {
        op->scale = alpha;
        op->low = beta;
    }
    return true;
}

static bool read_post_op(char *text, int whole, heddle_post_op *op, refusal *why) {
    const char *name = strsep(&text, ":");
    *op = (heddle_post_op)HEDDLE_POST_RELU_INIT;
    if (!kind_named(name, &op->kind))
        return REFUSE(why, "Heddle lacks the post-op %.60s", name);
    if (!read_numbers(name, text, whole, op))
        return REFUSE(why, "Heddle lacks the post-op %.60s with those numbers", name);
    return true;
}

/* They are "attr-post-ops:sum+eltwise_relu", or in early versions "post_ops:'sum;eltwise_relu;'".
 */
static bool read_post_ops(char *attributes, int whole, heddle_post_op *ops, int64_t *count,
                          refusal *why) {
    char *list = strstr(attributes, "post-ops:"), *rest = NULL;
    list = list ? list : strstr(attributes, "post_ops:'");
    if (!list)
        return true;
    list += strlen("post-ops:");
    list += *list == '\'';
    list[strcspn(list, " '")] = '\0';
    for (char *plus = list; (plus = strchr(plus, '+')); plus++)
        if (isalpha((unsigned char)plus[1])) /* and not the sign of an exponent */
            *plus = ';';
    for (char *op = strtok_r(list, ";", &rest); op; op = strtok_r(NULL, ";", &rest)) {
        if (*count == HEDDLE_MAX_POST_OPS)
            return REFUSE(why, "it has more than %d post-ops", HEDDLE_MAX_POST_OPS);
        if (!read_post_op(op, whole, &ops[(*count)++], why))
            return false;
    }
    return true;
}

/* ---- Primitives ---- */

static bool is_forward(const onednn_fields *f) {
    return strncmp(f->propagation, "forward", strlen("forward")) == 0;
}

/* A mask with a bit for the channels, and for each spatial axis that is longer than 1. The bits
 * count the logged tensors' axes, which may be more than the problem needs. */
static int axes_of_result(const char *descriptor, const heddle_conv_problem *p) {
    const int rank = strstr(descriptor, "kd") ? 3 : strstr(descriptor, "kh") ? 2 : 1;
    int64_t outputs[CONV_AXES] = {0};
    heddle_conv_output_sizes(p, outputs);
    int mask = 1 << 1;
    for (int i = 0; i < rank; i++) {
        const int axis = CONV_AXES - rank + i;
        if ((p->pass == HEDDLE_CONV_FORWARD ? outputs[axis] : conv_axis(p, axis).input) > 1)
            mask |= 1 << (2 + i);
    }
    return mask;
}

/* A deconvolution is the backward data pass of the convolution from its output to its input. */
static bool translate_conv(const onednn_fields *f, const tensor_traits *traits, call *c,
                           refusal *why) {
    const bool transposed = is(f->primitive, "deconvolution");
    for (char *key = f->problem; transposed && *key; key++)
        *key = *key == 'i' ? 'o' : *key == 'o' ? 'i' : *key;
    conv_layer layer;
    if (!descriptor_parse(f->problem, &layer, why))
        return false;

    *c = blank_call(&conv_operation);
    heddle_conv_problem *p = &c->problem.conv;
    *p = layer.problem;
    if (!read_dtype(traits->dtype, &p->dtype, why))
        return false;
    if (is(f->propagation, "backward_weights"))
        p->pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    else if (is_forward(f) || is(f->propagation, "backward_data"))
        p->pass = is_forward(f) != transposed ? HEDDLE_CONV_FORWARD : HEDDLE_CONV_BACKWARD_DATA;
    else
        return REFUSE(why,
                      "its pass is '%.40s', but must be forward, backward_data or backward_weights",
                      f->propagation);
    p->layout = traits->channels_first ? HEDDLE_NCHW : HEDDLE_NHWC;
    p->packed_weights = is_forward(f);
    return read_post_ops(f->attributes, axes_of_result(f->problem, p), p->post_ops,
                         &p->post_op_count, why);
}

/* The flags are G for given statistics, R for a ReLU, and A for an addend and a ReLU. */
static bool translate_norm(const onednn_fields *f, const tensor_traits *traits, call *c,
                           refusal *why) {
    *c = blank_call(&batch_norm_operation);
    heddle_batch_norm_problem *p = &c->problem.norm;
    if (!read_dtype(traits->dtype, &p->dtype, why))
        return false;
    const char *flags = f->auxiliary;
    if (is_forward(f))
        p->pass = strchr(flags, 'G') ? HEDDLE_BATCH_NORM_INFERENCE : HEDDLE_BATCH_NORM_TRAINING;
    else
        p->pass =
            strchr(flags, 'G') ? HEDDLE_BATCH_NORM_BACKWARD_FROZEN : HEDDLE_BATCH_NORM_BACKWARD;
    p->layout = traits->channels_first ? HEDDLE_NCHW : HEDDLE_NHWC;

    heddle_post_op ops[HEDDLE_MAX_POST_OPS];
    int64_t count = 0;
    if (!read_post_ops(f->attributes, 0, ops, &count, why))
        return false;
    if (count > 1 || (count && (ops->kind != HEDDLE_POST_RELU || ops->slope != 0)))
        return REFUSE(why,
                      "it has a post-op other than a plain ReLU, which Heddle's batch norm lacks");
    p->relu = count || strpbrk(flags, "RA");
    c->adds = strchr(flags, 'A');
    return batch_norm_descriptor_parse(f->problem, p, why);
}

bool onednn_is_comparable(const char *primitive) {
    return is(primitive, "convolution") || is(primitive, "deconvolution") ||
           is(primitive, "batch_normalization");
}

bool onednn_translate(const onednn_fields *fields, call *c, refusal *why) {
    if (strncmp(fields->engine, "cpu", strlen("cpu")) != 0)
        return REFUSE(why,
                      "it ran on oneDNN's %.20s engine, but only calls on the CPU are replayed",
                      fields->engine);
    const tensor_traits traits = traits_of(fields->tensors);
    return (is(fields->primitive, "batch_normalization") ? translate_norm
                                                         : translate_conv)(fields, &traits, c, why);
}
