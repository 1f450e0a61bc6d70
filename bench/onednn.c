/* oneDNN 2 or 3 as a peer. */
#include "bench/peer.h"
#include "cli/conv/axes.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check((call), #call)

typedef dnnl_memory_desc_t descriptor;

/* Version 2 has descriptors as structs, version 3 as handles. */
#if DNNL_VERSION_MAJOR >= 3
#define HANDLE(md) (md)
#define describe_memory dnnl_memory_desc_create_with_tag
#define forget_memory dnnl_memory_desc_destroy
#else
#define HANDLE(md) (&(md))
#define describe_memory dnnl_memory_desc_init_by_tag
#define forget_memory(md) ((void)(md))
#endif

enum {
    X,
    WEIGHTS,
    BIAS,
    Y,
    TENSORS
};

/* Each tensor's role in each pass; 0 if it has none. */
static const int roles[3][TENSORS] = {
    {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST},
    {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, 0, DNNL_ARG_DIFF_DST},
    {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_DST},
};
static const int results[3] = {Y, X, WEIGHTS};

struct peer_conv {
    heddle_conv_pass pass;
    dnnl_data_type_t type; /* in which it works; the plain tensors are float32 */
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_desc_t choice;
    dnnl_primitive_t primitive;
    descriptor plain[TENSORS], any[TENSORS];
    dnnl_memory_t memories[TENSORS];
    dnnl_exec_arg_t arguments[TENSORS];
    int argument_count;
};

static void check(dnnl_status_t status, const char *call) {
    if (status != dnnl_success) {
        fprintf(stderr, "oneDNN failed with status %d in %s\n", status, call);
        exit(EXIT_FAILURE);
    }
}

static const char *version(void) {
    static char text[32];
    snprintf(text, sizeof text, "oneDNN %d.%d", dnnl_version()->major, dnnl_version()->minor);
    return text;
}

static void describe_tensor(peer_conv *conv, int tensor, int rank, const dnnl_dims_t sizes,
                            heddle_layout layout) {
    static const dnnl_format_tag_t tags[2][7] = {
        [HEDDLE_NCHW] = {[1] = dnnl_a, dnnl_ab, dnnl_abc, dnnl_abcd, dnnl_abcde, dnnl_abcdef},
        [HEDDLE_NHWC] = {[3] = dnnl_nwc, dnnl_nhwc, dnnl_ndhwc},
    };
    CHECK(describe_memory(&conv->plain[tensor], rank, sizes, dnnl_f32, tags[layout][rank]));
    CHECK(describe_memory(&conv->any[tensor], rank, sizes, conv->type, dnnl_format_tag_any));
}

static void describe_tensors(peer_conv *conv, const heddle_conv_problem *p) {
    int64_t outputs[CONV_AXES];
    heddle_conv_output_sizes(p, outputs);
    const int rank = conv_rank(p), grouped = p->groups > 1;
    dnnl_dims_t x = {p->batch, p->in_channels}, y = {p->batch, p->out_channels};
    dnnl_dims_t weights = {p->groups}, bias = {p->out_channels};
    weights[grouped] = p->out_channels / p->groups;
    weights[grouped + 1] = p->in_channels / p->groups;
    for (int i = 0; i < rank; i++) {
        const int axis = CONV_AXES - rank + i;
        x[2 + i] = conv_axis(p, axis).input;
        y[2 + i] = outputs[axis];
        weights[grouped + 2 + i] = conv_axis(p, axis).kernel;
    }
    describe_tensor(conv, X, 2 + rank, x, p->layout);
    describe_tensor(conv, WEIGHTS, grouped + 2 + rank, weights, HEDDLE_NCHW);
    describe_tensor(conv, BIAS, 1, bias, HEDDLE_NCHW);
    describe_tensor(conv, Y, 2 + rank, y, p->layout);
}

#if DNNL_VERSION_MAJOR >= 3
static dnnl_primitive_attr_t activation_of(const heddle_conv_problem *p) {
    static const dnnl_alg_kind_t names[] = {[HEDDLE_POST_RELU] = dnnl_eltwise_relu,
                                            [HEDDLE_POST_SILU] = dnnl_eltwise_swish,
                                            [HEDDLE_POST_GELU] = dnnl_eltwise_gelu_erf,
                                            [HEDDLE_POST_HARDSWISH] = dnnl_eltwise_hardswish};
    if (!p->post_op_count)
        return NULL;
    const heddle_post_op_kind kind = p->post_ops[0].kind;
    const bool hard = kind == HEDDLE_POST_HARDSWISH;
    dnnl_post_ops_t ops = NULL;
    dnnl_primitive_attr_t attributes = NULL;
    CHECK(kind < sizeof names / sizeof *names ? dnnl_post_ops_create(&ops) : dnnl_unimplemented);
    CHECK(dnnl_post_ops_append_eltwise(
        ops, names[kind], hard ? 1.0F / 6 : (float)(kind == HEDDLE_POST_SILU), hard ? 0.5F : 0));
    CHECK(dnnl_primitive_attr_create(&attributes));
    CHECK(dnnl_primitive_attr_set_post_ops(attributes, ops));
    dnnl_post_ops_destroy(ops);
    return attributes;
}
#endif

static dnnl_primitive_desc_t choose(const peer_conv *conv, const heddle_conv_problem *p,
                                    dnnl_alg_kind_t algorithm, heddle_conv_pass pass,
                                    dnnl_primitive_desc_t forward) {
    dnnl_dims_t strides = {0}, gaps = {0}, before = {0}, after = {0};
    for (int i = 0; i < conv_rank(p); i++) {
        const heddle_conv_axis axis = conv_axis(p, CONV_AXES - conv_rank(p) + i);
        strides[i] = axis.stride;
        gaps[i] = axis.dilation - 1;
        before[i] = axis.pad_before;
        after[i] = axis.pad_after;
    }
    const dnnl_prop_kind_t kind =
        p->pass == HEDDLE_CONV_FORWARD ? dnnl_forward_inference : dnnl_forward_training;
    __auto_type x = HANDLE(conv->any[X]);
    __auto_type weights = HANDLE(conv->any[WEIGHTS]);
    __auto_type bias = HANDLE(conv->any[BIAS]);
    __auto_type y = HANDLE(conv->any[Y]);
    dnnl_primitive_desc_t choice = NULL;
#if DNNL_VERSION_MAJOR >= 3
    dnnl_primitive_attr_t attributes = activation_of(p);
    if (pass == HEDDLE_CONV_FORWARD)
        dnnl_convolution_forward_primitive_desc_create(&choice, conv->engine, kind, algorithm, x,
                                                       weights, bias, y, strides, gaps, before,
                                                       after, attributes);
    else if (pass == HEDDLE_CONV_BACKWARD_DATA)
        dnnl_convolution_backward_data_primitive_desc_create(&choice, conv->engine, algorithm, x,
                                                             weights, y, strides, gaps, before,
                                                             after, forward, NULL);
    else
        dnnl_convolution_backward_weights_primitive_desc_create(&choice, conv->engine, algorithm, x,
                                                                weights, bias, y, strides, gaps,
                                                                before, after, forward, NULL);
    dnnl_primitive_attr_destroy(attributes);
#else
    if (p->post_op_count)
        return NULL;
    dnnl_convolution_desc_t operation;
    if (pass == HEDDLE_CONV_FORWARD)
        CHECK(dnnl_dilated_convolution_forward_desc_init(&operation, kind, algorithm, x, weights,
                                                         bias, y, strides, gaps, before, after));
    else if (pass == HEDDLE_CONV_BACKWARD_DATA)
        CHECK(dnnl_dilated_convolution_backward_data_desc_init(&operation, algorithm, x, weights, y,
                                                               strides, gaps, before, after));
    else
        CHECK(dnnl_dilated_convolution_backward_weights_desc_init(
            &operation, algorithm, x, weights, bias, y, strides, gaps, before, after));
    dnnl_primitive_desc_create(&choice, &operation, NULL, conv->engine, forward);
#endif
    return choice;
}

static void execute(const peer_conv *conv, dnnl_primitive_t primitive, int count,
                    const dnnl_exec_arg_t *arguments) {
    CHECK(dnnl_primitive_execute(primitive, conv->stream, count, arguments));
    CHECK(dnnl_stream_wait(conv->stream));
}

/* Copies a tensor from `values`, or to them. */
static void reorder(const peer_conv *conv, int tensor, const float *values, bool inwards) {
    __auto_type plain = HANDLE(conv->plain[tensor]);
    __auto_type liked = dnnl_primitive_desc_query_md(conv->choice, dnnl_query_exec_arg_md,
                                                     roles[conv->pass][tensor]);
    dnnl_memory_t outside = NULL;
    dnnl_primitive_desc_t choice = NULL;
    dnnl_primitive_t primitive = NULL;
    CHECK(dnnl_memory_create(&outside, plain, conv->engine, (void *)values));
    CHECK(dnnl_reorder_primitive_desc_create(&choice, inwards ? plain : liked, conv->engine,
                                             inwards ? liked : plain, conv->engine, NULL));
    CHECK(dnnl_primitive_create(&primitive, choice));
    const dnnl_exec_arg_t arguments[] = {
        {inwards ? DNNL_ARG_FROM : DNNL_ARG_TO, outside},
        {inwards ? DNNL_ARG_TO : DNNL_ARG_FROM, conv->memories[tensor]}};
    execute(conv, primitive, 2, arguments);
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(choice);
    dnnl_memory_destroy(outside);
}

static void destroy(peer_conv *conv) {
    for (int t = 0; t < TENSORS; t++) {
        dnnl_memory_destroy(conv->memories[t]);
        forget_memory(conv->plain[t]);
        forget_memory(conv->any[t]);
    }
    dnnl_primitive_destroy(conv->primitive);
    dnnl_primitive_desc_destroy(conv->choice);
    dnnl_stream_destroy(conv->stream);
    dnnl_engine_destroy(conv->engine);
    free(conv);
}

static peer_conv *create(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         bool winograd) {
    const dnnl_alg_kind_t algorithm =
        winograd ? dnnl_convolution_winograd : dnnl_convolution_direct;
    peer_conv *conv = calloc(1, sizeof *conv);
    CHECK(conv ? dnnl_success : dnnl_out_of_memory);
    conv->pass = problem->pass;
    conv->type = problem->dtype == HEDDLE_BFLOAT16 ? dnnl_bf16 : dnnl_f32;
    CHECK(dnnl_engine_create(&conv->engine, dnnl_cpu, 0));
    CHECK(dnnl_stream_create(&conv->stream, conv->engine, dnnl_stream_default_flags));
    describe_tensors(conv, problem);
    conv->choice = choose(conv, problem, algorithm, HEDDLE_CONV_FORWARD, NULL);
    if (conv->choice && problem->pass != HEDDLE_CONV_FORWARD) {
        dnnl_primitive_desc_t forward = conv->choice;
        conv->choice = choose(conv, problem, algorithm, problem->pass, forward);
        dnnl_primitive_desc_destroy(forward);
    }
    if (!conv->choice) {
        destroy(conv);
        return NULL;
    }
    CHECK(dnnl_primitive_create(&conv->primitive, conv->choice));

    const float *values[TENSORS] = {args->x, args->weight, args->bias, args->dy};
    for (int t = 0; t < TENSORS; t++) {
        const int role = roles[conv->pass][t];
        if (!role)
            continue;
        CHECK(dnnl_memory_create(
            &conv->memories[t],
            dnnl_primitive_desc_query_md(conv->choice, dnnl_query_exec_arg_md, role), conv->engine,
            DNNL_MEMORY_ALLOCATE));
        conv->arguments[conv->argument_count++] = (dnnl_exec_arg_t){role, conv->memories[t]};
        if (t != results[conv->pass] && values[t])
            reorder(conv, t, values[t], true);
    }
    return conv;
}

static const char *implementation(const peer_conv *conv) {
    const char *name = "";
    CHECK(dnnl_primitive_desc_query(conv->choice, dnnl_query_impl_info_str, 0, (void *)&name));
    return name;
}

static void run(peer_conv *conv) {
    execute(conv, conv->primitive, conv->argument_count, conv->arguments);
}

static void read_result(peer_conv *conv, float *result) {
    reorder(conv, results[conv->pass], result, false);
}

const peer bench_peer = {version, create, implementation, run, read_result, destroy};
