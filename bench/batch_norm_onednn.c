/* oneDNN 3's batch norm in float32, as a module that batch_norm.py loads. */
#include "heddle/base.h"

#include <dnnl.h>
#include <err.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    if ((call) != dnnl_success)                                                                    \
    errx(EXIT_FAILURE, "oneDNN failed in %s", #call)

enum {
    TENSORS = 8
};

/* In the order in which they are given. */
static const int roles[2][TENSORS] = {
    {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE},
    {DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_SCALE, DNNL_ARG_MEAN,
     DNNL_ARG_VARIANCE, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT},
};

/* There is one pass at a time. */
static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t primitive;
static dnnl_exec_arg_t arguments[TENSORS];
static int argument_count;

static dnnl_primitive_desc_t choose(bool backward, const int64_t *shape, bool channels_last) {
    const unsigned flags = dnnl_use_scale | dnnl_use_shift;
    dnnl_memory_desc_t data = NULL;
    dnnl_primitive_desc_t forward = NULL, choice = NULL;
    CHECK(dnnl_memory_desc_create_with_tag(&data, 4, shape, dnnl_f32,
                                           channels_last ? dnnl_nhwc : dnnl_nchw));
    CHECK(dnnl_batch_normalization_forward_primitive_desc_create(
        &forward, engine, dnnl_forward_training, data, data, 1e-5F, flags, NULL));
    if (backward) {
        CHECK(dnnl_batch_normalization_backward_primitive_desc_create(
            &choice, engine, dnnl_backward, data, data, data, 1e-5F, flags, forward, NULL));
        dnnl_primitive_desc_destroy(forward);
    }
    dnnl_memory_desc_destroy(data);
    return backward ? choice : forward;
}

HEDDLE_API void prepare(bool backward, const int64_t *shape, bool channels_last, void **tensors) {
    if (!engine) {
        CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
        CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    }
    dnnl_primitive_destroy(primitive);
    while (argument_count)
        dnnl_memory_destroy(arguments[--argument_count].memory);

    dnnl_primitive_desc_t choice = choose(backward, shape, channels_last);
    CHECK(dnnl_primitive_create(&primitive, choice));
    for (int i = 0; i < TENSORS && roles[backward][i]; argument_count = ++i) {
        arguments[i].arg = roles[backward][i];
        CHECK(dnnl_memory_create(
            &arguments[i].memory,
            dnnl_primitive_desc_query_md(choice, dnnl_query_exec_arg_md, arguments[i].arg), engine,
            tensors[i]));
    }
    dnnl_primitive_desc_destroy(choice);
}

HEDDLE_API void run(void) {
    CHECK(dnnl_primitive_execute(primitive, stream, argument_count, arguments));
    CHECK(dnnl_stream_wait(stream));
}
