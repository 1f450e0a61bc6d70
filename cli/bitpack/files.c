/* Packing and unpacking .npy files. */
#include "cli/calls/operation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT,
    THRESHOLDS,
    OUTPUT,
};

/* For packing and unpacking. */
static const file_use uses[] = {
    {"input", "r r", INPUT, "the values to pack, or the bytes to unpack"},
    {"thresholds", "o -", THRESHOLDS, "one value per column, in place of --threshold"},
    {"output", "r r", OUTPUT, "where the result goes, as uint8"},
    {0},
};

static const char *threshold_text = "0";

static union {
    int64_t as_signed;
    uint64_t as_unsigned;
    double as_double;
    float as_float;
} threshold;

static void add_flags(command_line *line, call *c) {
    if (c->problem.bits.pass == HEDDLE_BITPACK_PACK)
        add_text(line, "threshold", "T", "a bit is 1 where x > T; default 0", &threshold_text);
    else
        add_integer(line, "width", "of the rows that were packed; default all bits",
                    &c->problem.bits.width, 0, HEDDLE_BITPACK_MAX_ELEMENTS);
}

/* A whole number is read as one, so that it stays exact. As in NumPy, a fraction becomes a float32
 * beside a float32 array. Returns the threshold's dtype. */
static heddle_dtype read_threshold(const char *text, heddle_dtype dtype) {
    const bool negative = strchr(text, '-');
    char *end = NULL;
    errno = 0;
    if (negative)
        threshold.as_signed = strtoll(text, &end, 10);
    else
        threshold.as_unsigned = strtoull(text, &end, 10);
    if (end != text && !*end && !errno)
        return negative ? HEDDLE_INT64 : HEDDLE_UINT64;
    threshold.as_double = strtod(text, &end);
    if (end == text || *end)
        fail("--threshold is '%s', but must be a number", text);
    if (dtype != HEDDLE_FLOAT32)
        return HEDDLE_FLOAT64;
    const float narrow = (float)threshold.as_double;
    threshold.as_float = narrow;
    return HEDDLE_FLOAT32;
}

static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    (void)outputs;
    heddle_bitpack_problem *p = &c->problem.bits;
    const npy_shape *shape = tensor_file_shape(inputs[INPUT], 1, NPY_MAX_RANK);
    const int64_t columns = shape->size[shape->rank - 1];
    p->rows = count_axes(shape, 0, shape->rank - 1);
    if (p->pass == HEDDLE_BITPACK_UNPACK) {
        p->dtype = HEDDLE_UINT8;
        p->width = flag_given(line, "width") ? p->width : 8 * columns;
        if ((p->width + 7) / 8 != columns)
            fail("--width is %" PRId64 ", which does not pack into rows of %" PRId64 " bytes",
                 p->width, columns);
        return;
    }
    p->dtype = inputs[INPUT]->array.dtype;
    p->width = columns;
    p->threshold_dtype = read_threshold(threshold_text, p->dtype);
    if (inputs[THRESHOLDS]) {
        refuse_flags(line, "threshold", "and --thresholds are both given; give only one");
        p->threshold_kind = HEDDLE_THRESHOLD_PER_COLUMN;
        p->threshold_dtype = inputs[THRESHOLDS]->array.dtype;
    }
}

static npy_array expect(const call *c, int role, const npy_shape *first) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    if (role == THRESHOLDS)
        return (npy_array){{1, {p->width}}, .dtype = p->threshold_dtype};
    npy_array array = {*first, .dtype = role == INPUT ? p->dtype : HEDDLE_UINT8};
    if (role == OUTPUT)
        array.shape.size[first->rank - 1] =
            p->pass == HEDDLE_BITPACK_PACK ? (p->width + 7) / 8 : p->width;
    return array;
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    const heddle_bitpack_args args = {
        sizeof args, by_role[INPUT],
        p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? by_role[THRESHOLDS] : &threshold,
        by_role[p->pass == HEDDLE_BITPACK_PACK ? OUTPUT : INPUT], by_role[OUTPUT]};
    return heddle_bitpack_run(plan, &args, NULL);
}

const file_runner bitpack_files = {
    .uses = uses,
    .dtypes = NPY_ANY_DTYPE,
    .help = "Rows lie along the last axis, and each is padded to whole bytes.",
    .example = "--input in.npy --output out.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
};
