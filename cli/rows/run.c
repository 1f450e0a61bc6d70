/* Running a row operation or bit packing on .npy files. */
#include "cli/rows/commands.h"

#include "cli/files/tensor_file.h"
#include "cli/rows/settings.h"
#include "cli/support/memory.h"
#include "cli/trial/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT,
    GRADIENT,
    RESIDUAL,
    SUM_GRADIENT,
    WEIGHT,
    BIAS,
    THRESHOLDS,
    OUTPUT,
    SUM_OUTPUT,
    WEIGHT_OUTPUT,
    BIAS_OUTPUT,
    FILE_COUNT
};

/* For each operation, what its forward and its backward pass make of a file: 'r' requires it, 'o'
 * takes it optionally, '-' refuses it. */
static const struct {
    const char *name, *by_operation, *help;
} uses[FILE_COUNT] = {
    {"input", "rr rr rr rr r- r-", "x; y for a softmax's backward pass; or the bits to unpack"},
    {"gradient", "-r -r -r -r -- --", "dy"},
    {"residual", "-- -- o- o- -- --", "is added to x first"},
    {"sum-gradient", "-- -- -o -o -- --", "of x + residual, from its other uses"},
    {"weight", "-- -- oo oo -- --", "one value per column"},
    {"bias", "-- -- o- -- -- --", "one value per column"},
    {"thresholds", "-- -- -- -- o- --", "one value per column, in place of --threshold"},
    {"output", "rr rr rr rr r- r-", "where the result goes"},
    {"sum-output", "-- -- o- o- -- --", "where x + residual goes"},
    {"weight-output", "-- -- -o -o -- --", "where the weight's gradient goes"},
    {"bias-output", "-- -- -o -- -- --", "where the bias's gradient goes"},
};

typedef struct {
    row_settings settings;
    tensor_file files[FILE_COUNT];
    void *data[FILE_COUNT]; /* on the device */
    int64_t axis, count;
    const char *threshold;
} job;

static char use_of(int file, int operation, int pass) {
    return uses[file].by_operation[3 * operation + pass];
}

/* Checks a file that was read, gives memory to one that was not, and puts it on the device. */
static void fit(job *j, int index, const npy_shape *shape, heddle_dtype dtype) {
    tensor_file *file = &j->files[index];
    if (!file->path)
        return;
    if (index >= OUTPUT)
        file->array = npy_zeros(shape, dtype);
    j->data[index] = tensor_file_place(file, shape, dtype, j->settings.place.device);
}

static int64_t count_axes(const npy_shape *shape, int64_t first, int64_t end) {
    int64_t count = 1;
    for (int64_t axis = first; axis < end; axis++)
        count *= shape->size[axis];
    return count;
}

static row_plan run_rows(job *j) {
    const npy_array *x = &j->files[INPUT].array;
    const int64_t axis = j->axis < 0 ? j->axis + x->shape.rank : j->axis;
    if (axis < 0 || axis >= x->shape.rank)
        fail("--axis is %" PRId64 ", but the shape %s has no such axis", j->axis,
             npy_format_shape(&x->shape).text);
    heddle_rows_problem *p = &j->settings.rows;
    const tensor_file *parameter = &j->files[j->files[WEIGHT].path ? WEIGHT : BIAS];
    p->dtype = x->dtype;
    p->float32_parameters = parameter->path && parameter->array.dtype == HEDDLE_FLOAT32;
    p->outer = count_axes(&x->shape, 0, axis);
    p->width = x->shape.size[axis];
    p->inner = count_axes(&x->shape, axis + 1, x->shape.rank);
    const row_plan plan = row_plan_create(&j->settings);

    const bool backward = p->pass == HEDDLE_ROWS_BACKWARD;
    const rows_role roles[FILE_COUNT] = {backward && !is_norm(&j->settings) ? ROWS_Y : ROWS_X,
                                         ROWS_DY,
                                         ROWS_RESIDUAL,
                                         ROWS_DSUM,
                                         ROWS_WEIGHT,
                                         ROWS_BIAS,
                                         ROWS_WORKSPACE,
                                         backward ? ROWS_DX : ROWS_Y,
                                         ROWS_SUM,
                                         ROWS_DWEIGHT,
                                         ROWS_DBIAS};
    void *pointers[ROWS_TENSORS] = {0};
    for (int i = 0; i < FILE_COUNT; i++) {
        if (i == WEIGHT || i == BIAS || i >= WEIGHT_OUTPUT)
            fit(j, i, &(npy_shape){1, {p->width}},
                p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype);
        else
            fit(j, i, &x->shape, p->dtype);
        pointers[roles[i]] = j->data[i];
    }
    const heddle_rows_args args = rows_args(pointers);
    require(heddle_rows_run(plan.rows, &args, NULL));
    return plan;
}

typedef union {
    int64_t as_signed;
    uint64_t as_unsigned;
    double as_double;
    float as_float;
} number;

/* A whole number is read as one, so that it stays exact. As in NumPy, a fraction becomes a float32
 * beside a float32 array. */
static heddle_dtype read_threshold(const char *text, heddle_dtype dtype, number *value) {
    const bool negative = strchr(text, '-');
    char *end = NULL;
    errno = 0;
    if (negative)
        value->as_signed = strtoll(text, &end, 10);
    else
        value->as_unsigned = strtoull(text, &end, 10);
    if (end != text && !*end && !errno)
        return negative ? HEDDLE_INT64 : HEDDLE_UINT64;
    const double real = strtod(text, &end);
    if (end == text || *end)
        fail("--threshold is '%s', but must be a number", text);
    *value =
        dtype == HEDDLE_FLOAT32 ? (number){.as_float = (float)real} : (number){.as_double = real};
    return dtype == HEDDLE_FLOAT32 ? dtype : HEDDLE_FLOAT64;
}

static row_plan run_bits(job *j) {
    const npy_array *input = &j->files[INPUT].array;
    heddle_bitpack_problem *p = &j->settings.bits;
    const bool packs = p->pass == HEDDLE_BITPACK_PACK, per_column = j->files[THRESHOLDS].path;
    npy_shape result = input->shape;
    const int last = result.rank - 1;
    if (last < 0)
        fail("--input %s must have at least one axis", j->files[INPUT].path);
    if (per_column && j->threshold)
        fail("--threshold and --thresholds are both given; give only one");
    p->rows = count_axes(&result, 0, last);
    p->width = packs ? result.size[last] : j->count < 0 ? 8 * result.size[last] : j->count;
    if (!packs && (p->width + 7) / 8 != result.size[last])
        fail("--count is %" PRId64 ", which does not pack into rows of %" PRId64 " bytes", j->count,
             result.size[last]);
    result.size[last] = packs ? (p->width + 7) / 8 : p->width;

    number scalar = {0};
    p->dtype = packs ? input->dtype : HEDDLE_UINT8;
    p->threshold_kind = per_column ? HEDDLE_THRESHOLD_PER_COLUMN : HEDDLE_THRESHOLD_HOST_SCALAR;
    p->threshold_dtype = per_column
                             ? j->files[THRESHOLDS].array.dtype
                             : read_threshold(j->threshold ? j->threshold : "0", p->dtype, &scalar);
    const row_plan plan = row_plan_create(&j->settings);
    fit(j, INPUT, &input->shape, p->dtype);
    fit(j, THRESHOLDS, &(npy_shape){1, {p->width}}, p->threshold_dtype);
    fit(j, OUTPUT, &result, HEDDLE_UINT8);
    const heddle_bitpack_args args = {sizeof args, j->data[INPUT],
                                      per_column ? j->data[THRESHOLDS] : &scalar,
                                      j->data[packs ? OUTPUT : INPUT], j->data[OUTPUT]};
    require(heddle_bitpack_run(plan.bits, &args, NULL));
    return plan;
}

static void add_flags(command_line *line, int operation, job *j) {
    for (int i = 0; i < FILE_COUNT; i++) {
        j->files[i].flag = uses[i].name;
        if (use_of(i, operation, 0) != '-' || use_of(i, operation, 1) != '-')
            add_text(line, uses[i].name, "FILE", uses[i].help, &j->files[i].path);
    }
    if (operation < HEDDLE_LAYER_NORM)
        add_integer(line, "axis", "default -1, the last", &j->axis, -NPY_MAX_RANK, NPY_MAX_RANK);
    if (operation == OPERATION_BITPACK)
        add_text(line, "threshold", "T", "a bit is 1 where x > T; default 0", &j->threshold);
    if (operation == OPERATION_UNPACK)
        add_integer(line, "count", "the width that was packed; default all bits", &j->count, 0,
                    HEDDLE_BITPACK_MAX_ELEMENTS);
    row_add_flags(line, operation, &j->settings);
}

int rows_run(int operation, int argc, char **argv) {
    command_line line = {
        .usage = "run " ROW_OPERATIONS " [options]",
        .about = "Runs an operation on .npy files. Sizes and dtypes come from the files.",
        .examples =
            "  heddle run softmax --input x.npy --axis 1 --output y.npy\n"
            "  heddle run bitpack --input x.npy --threshold 0.5 --output bits.npy --device cuda",
    };
    job j = {.axis = -1, .count = -1};
    bool json = false;
    add_switch(&line, "json", "print the algorithm and the outputs' shapes as JSON", &json);
    add_flags(&line, operation, &j);
    row_parse(&line, argc, argv, &j.settings);
    for (int i = 0; i < FILE_COUNT; i++)
        if (use_of(i, operation, j.settings.pass) == (j.files[i].path ? '-' : 'r'))
            fail("%s%s %s --%s", row_operation_name(operation), j.settings.pass ? " backward" : "",
                 j.files[i].path ? "takes no" : "needs", uses[i].name);
    for (int i = 0; i < OUTPUT; i++)
        if (j.files[i].path)
            tensor_file_load(&j.files[i], NPY_ANY_DTYPE);

    const row_plan plan = is_bitwise(&j.settings) ? run_bits(&j) : run_rows(&j);
    for (int i = 0; i < FILE_COUNT; i++)
        tensor_file_retrieve(&j.files[i], j.data[i], i >= OUTPUT, j.settings.place.device);
    tensor_files_save(j.files + OUTPUT, FILE_COUNT - OUTPUT);
    if (json)
        print_json(json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "operation",
                             row_operation_name(operation), "algorithm", row_plan_algorithm(plan),
                             "output", tensor_file_as_json(&j.files[OUTPUT]), "sum_output",
                             tensor_file_as_json(&j.files[SUM_OUTPUT]), "weight_output",
                             tensor_file_as_json(&j.files[WEIGHT_OUTPUT]), "bias_output",
                             tensor_file_as_json(&j.files[BIAS_OUTPUT])));
    row_plan_free(plan);
    for (int i = 0; i < FILE_COUNT; i++)
        free(j.files[i].array.values);
    return EXIT_SUCCESS;
}
