/* From oneDNN's primitives to Heddle's calls. */
#include "cli/batch_norm/descriptor.h"
#include "cli/descriptor.h"
#include "cli/logs/onednn.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *text, const char *word) {
    return strcmp(text, word) == 0;
}

/* ---- Tensors ---- */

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

/* ---- Post-ops ---- */

static float number_or(char **text, float usual) {
    const char *number = strsep(text, ":");
    return number ? strtof(number, NULL) : usual;
}

/* An addition is a sum if its mask has all of an image's four axes. */
static bool adds_whole_tensor(char *text) {
    const char *dtype = strsep(&text, ":");
    return dtype && is(dtype, "f32") && number_or(&text, 0) >= 14;
}

static bool read_post_op(char *text, heddle_post_op *op, refusal *why) {
    const char *name = strsep(&text, ":");
    *op = (heddle_post_op){HEDDLE_POST_SUM, .scale = 1};
    if (is(name, "sum")) {
        op->scale = number_or(&text, 1);
    } else if (is(name, "eltwise_relu")) {
        op->kind = HEDDLE_POST_RELU;
        op->slope = number_or(&text, 0);
    } else if (is(name, "eltwise_clip") || is(name, "eltwise_clip_v2") ||
               is(name, "eltwise_bounded_relu")) {
        op->kind = HEDDLE_POST_CLAMP;
        op->low = is(name, "eltwise_bounded_relu") ? 0 : number_or(&text, 0);
        op->high = number_or(&text, 0);
    } else if (!is(name, "binary_add") || !adds_whole_tensor(text)) {
        return REFUSE(why, "Heddle lacks the post-op %.60s", name);
    }
    return true;
}

/* They are "attr-post-ops:sum+eltwise_relu", or in early versions "post_ops:'sum;eltwise_relu;'".
 */
static bool read_post_ops(char *attributes, heddle_post_op *ops, int64_t *count, refusal *why) {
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
        if (!read_post_op(op, &ops[(*count)++], why))
            return false;
    }
    return true;
}

/* ---- Primitives ---- */

static bool is_forward(const onednn_fields *f) {
    return strncmp(f->propagation, "forward", strlen("forward")) == 0;
}

/* A deconvolution is the backward data pass of the convolution from its output to its input. */
static bool translate_conv(const onednn_fields *f, const tensor_traits *traits, call *c,
                           refusal *why) {
    if (!is(traits->dtype, "f32"))
        return REFUSE(why, "it is in %s, but Heddle's convolutions are float32", traits->dtype);
    const bool transposed = is(f->primitive, "deconvolution");
    for (char *key = f->problem; transposed && *key; key++)
        *key = *key == 'i' ? 'o' : *key == 'o' ? 'i' : *key;
    conv_layer layer;
    if (!descriptor_parse(f->problem, &layer, why))
        return false;

    *c = blank_call(&conv_operation);
    heddle_conv_problem *p = &c->problem.conv;
    *p = layer.problem;
    if (is(f->propagation, "backward_weights"))
        p->pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    else if (is_forward(f) || is(f->propagation, "backward_data"))
        p->pass = is_forward(f) != transposed ? HEDDLE_CONV_FORWARD : HEDDLE_CONV_BACKWARD_DATA;
    else
        return REFUSE(why, "'%.40s' is no pass of a convolution", f->propagation);
    p->layout = traits->channels_first ? HEDDLE_NCHW : HEDDLE_NHWC;
    p->packed_weights = is_forward(f);
    return read_post_ops(f->attributes, p->post_ops, &p->post_op_count, why);
}

/* The flags are G for given statistics, R for a ReLU, and A for an addend and a ReLU. */
static bool translate_norm(const onednn_fields *f, const tensor_traits *traits, call *c,
                           refusal *why) {
    *c = blank_call(&batch_norm_operation);
    heddle_batch_norm_problem *p = &c->problem.norm;
    if (is(traits->dtype, "bf16") || is(traits->dtype, "f16"))
        p->dtype = is(traits->dtype, "f16") ? HEDDLE_FLOAT16 : HEDDLE_BFLOAT16;
    else if (!is(traits->dtype, "f32"))
        return REFUSE(why, "it is in %s, but Heddle's batch norm is for floats", traits->dtype);
    const char *flags = f->auxiliary;
    if (is_forward(f))
        p->pass = strchr(flags, 'G') ? HEDDLE_BATCH_NORM_INFERENCE : HEDDLE_BATCH_NORM_TRAINING;
    else
        p->pass =
            strchr(flags, 'G') ? HEDDLE_BATCH_NORM_BACKWARD_FROZEN : HEDDLE_BATCH_NORM_BACKWARD;
    p->layout = traits->channels_first ? HEDDLE_NCHW : HEDDLE_NHWC;

    heddle_post_op ops[HEDDLE_MAX_POST_OPS];
    int64_t count = 0;
    if (!read_post_ops(f->attributes, ops, &count, why))
        return false;
    if (count > 1 || (count && (ops->kind != HEDDLE_POST_RELU || ops->slope != 0)))
        return REFUSE(why, "Heddle's batch norm has no post-op but a plain ReLU");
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
        return REFUSE(why, "it ran on oneDNN's %.20s engine", fields->engine);
    const tensor_traits traits = traits_of(fields->tensors);
    return (is(fields->primitive, "batch_normalization") ? translate_norm
                                                         : translate_conv)(fields, &traits, c, why);
}
