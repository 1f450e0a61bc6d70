#include "cli/conv/descriptor.h"

#include "cli/conv/axes.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ABSENT INT64_MIN

/* The keys of one axis, counted from its first. */
enum {
    INPUT,
    OUTPUT,
    KERNEL,
    STRIDE,
    DILATION,
    PADDING,
    AXIS_KEYS
};

enum {
    GROUPS,
    BATCH,
    IN_CHANNELS,
    OUT_CHANNELS,
    HEIGHT,
    WIDTH = HEIGHT + AXIS_KEYS,
    DEPTH = WIDTH + AXIS_KEYS,
    KEY_COUNT = DEPTH + AXIS_KEYS
};

static const char *const keys[KEY_COUNT] = {
    "g",  "mb", "ic", "oc", "ih", "oh", "kh", "sh", "dh", "ph", "iw",
    "ow", "kw", "sw", "dw", "pw", "id", "od", "kd", "sd", "dd", "pd",
};

static const descriptor_keys conv_keys = {keys, KEY_COUNT, "a key such as mb, ic, ih or kh"};

/* ---- Words ---- */

bool descriptor_resembles(const char *text) {
    const int key = descriptor_key_at(&conv_keys, text);
    return key >= 0 && isdigit((unsigned char)text[strlen(keys[key])]);
}

static bool read_values(const char **text, int64_t *values, refusal *why) {
    double numbers[KEY_COUNT];
    if (!descriptor_read_keys(&conv_keys, text, numbers, why))
        return false;
    for (int key = 0; key < KEY_COUNT; key++) {
        if (fabs(numbers[key]) > HEDDLE_CONV_MAX_SIZE)
            return REFUSE(why, "%s is past the limit of %" PRId64, keys[key], HEDDLE_CONV_MAX_SIZE);
        values[key] = isnan(numbers[key]) ? ABSENT : (int64_t)numbers[key];
    }
    return true;
}

/* ---- Meaning ---- */

static int64_t given_or(int64_t value, int64_t fallback) {
    return value == ABSENT ? fallback : value;
}

/* As in benchdnn, a key at its default says nothing about its axis. */
static bool axis_is_given(const int64_t *axis) {
    return axis[INPUT] != ABSENT || axis[OUTPUT] != ABSENT || axis[KERNEL] != ABSENT ||
           given_or(axis[STRIDE], 1) != 1 || given_or(axis[DILATION], 0) != 0 ||
           given_or(axis[PADDING], 0) != 0;
}

static bool check_positive(const int64_t *values, int key, bool required, refusal *why) {
    if (values[key] == ABSENT && required)
        return REFUSE(why, "%s is missing", keys[key]);
    return values[key] != 0 || REFUSE(why, "%s is 0, but must be at least 1", keys[key]);
}

/* One plane, which one plane of taps reads without padding. Stride and dilation then do nothing. */
static bool axis_is_flat(const int64_t *axis) {
    return given_or(axis[INPUT], 1) == 1 && given_or(axis[OUTPUT], 1) == 1 &&
           given_or(axis[KERNEL], 1) == 1 && given_or(axis[PADDING], 0) == 0;
}

/* `first` is DEPTH, HEIGHT or WIDTH. */
static bool deduce_axis(const int64_t *values, int first, heddle_conv_axis *axis, refusal *why) {
    for (int key = INPUT; key <= STRIDE; key++)
        if (!check_positive(values, first + key, key == INPUT || key == KERNEL, why))
            return false;
    const int64_t *given = values + first;
    *axis = (heddle_conv_axis){.input = given[INPUT],
                               .kernel = given[KERNEL],
                               .stride = given_or(given[STRIDE], 1),
                               .dilation = given_or(given[DILATION], 0) + 1};
    const int64_t span = (axis->kernel - 1) * axis->dilation + 1;
    int64_t output = given[OUTPUT], padding = given[PADDING];
    if (output == ABSENT) {
        padding = given_or(padding, 0);
        const int64_t padded = axis->input + 2 * padding;
        if (padded < span)
            return REFUSE(why, "the kernel spans %" PRId64 ", but %s with its padding is %" PRId64,
                          span, keys[first + INPUT], padded);
        output = (padded - span) / axis->stride + 1;
    }
    const int64_t total_padding = (output - 1) * axis->stride + span - axis->input;
    axis->pad_before = given_or(padding, total_padding / 2);
    axis->pad_after = total_padding - axis->pad_before;
    return true;
}

static bool deduce_problem(const int64_t *values, heddle_conv_problem *problem, refusal *why) {
    if (!axis_is_flat(values + DEPTH) && !deduce_axis(values, DEPTH, &problem->depth, why))
        return false;
    if (!check_positive(values, IN_CHANNELS, true, why) ||
        !check_positive(values, OUT_CHANNELS, true, why))
        return false;
    problem->groups = given_or(values[GROUPS], 1);
    problem->batch = given_or(values[BATCH], 2);
    problem->in_channels = values[IN_CHANNELS];
    problem->out_channels = values[OUT_CHANNELS];

    /* A depth alone stands for a cube, as a height alone stands for a square. */
    const bool has_height = axis_is_given(values + HEIGHT),
               has_width = axis_is_given(values + WIDTH);
    const int height_keys = !has_height && axis_is_given(values + DEPTH) ? DEPTH : HEIGHT;
    if (has_width && !has_height)
        problem->height.input = 1; /* a 1-D problem */
    else if (!deduce_axis(values, height_keys, &problem->height, why))
        return false;
    if (!deduce_axis(values, has_width ? WIDTH : height_keys, &problem->width, why))
        return false;

    int64_t outputs[3];
    return heddle_conv_output_sizes(problem, outputs) == HEDDLE_OK ||
           REFUSE(why, "%.1000s", heddle_error_message());
}

bool descriptor_parse(const char *text, conv_layer *layer, refusal *why) {
    *layer = (conv_layer){.problem = HEDDLE_CONV_PROBLEM_INIT};
    int64_t values[KEY_COUNT];
    return read_values(&text, values, why) &&
           descriptor_read_name(text, layer->name, &layer->count, why) &&
           deduce_problem(values, &layer->problem, why);
}

/* ---- Formatting ---- */

static void append(descriptor_text *d, int key, int64_t value) {
    const size_t length = strlen(d->text);
    snprintf(d->text + length, sizeof d->text - length, "%s%" PRId64, keys[key], value);
}

static void append_axis(descriptor_text *d, int first, const heddle_conv_axis *axis,
                        int64_t output) {
    append(d, first + INPUT, axis->input);
    append(d, first + OUTPUT, output);
    append(d, first + KERNEL, axis->kernel);
    if (axis->stride != 1)
        append(d, first + STRIDE, axis->stride);
    if (axis->dilation != 1)
        append(d, first + DILATION, axis->dilation - 1);
    append(d, first + PADDING, axis->pad_before);
}

descriptor_text descriptor_format(const heddle_conv_problem *problem) {
    int64_t outputs[3] = {0};
    heddle_conv_output_sizes(problem, outputs);
    descriptor_text d = {""};
    if (problem->groups != 1)
        append(&d, GROUPS, problem->groups);
    append(&d, BATCH, problem->batch);
    append(&d, IN_CHANNELS, problem->in_channels);
    append(&d, OUT_CHANNELS, problem->out_channels);
    const bool has_depth = conv_rank(problem) == 3;
    const bool square = memcmp(&problem->height, &problem->width, sizeof problem->width) == 0;
    if (has_depth)
        append_axis(&d, DEPTH, &problem->depth, outputs[0]);
    if (has_depth && square && memcmp(&problem->depth, &problem->width, sizeof problem->width) == 0)
        return d;
    append_axis(&d, HEIGHT, &problem->height, outputs[1]);
    if (has_depth || !square)
        append_axis(&d, WIDTH, &problem->width, outputs[2]);
    return d;
}
