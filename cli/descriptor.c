#include "cli/descriptor.h"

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

/* `first` is HEIGHT or WIDTH. */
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
    if (axis_is_given(values + DEPTH))
        return REFUSE(why, "it has a depth, but Heddle's convolutions are 1-D or 2-D");
    if (!check_positive(values, IN_CHANNELS, true, why) ||
        !check_positive(values, OUT_CHANNELS, true, why))
        return false;
    problem->groups = given_or(values[GROUPS], 1);
    problem->batch = given_or(values[BATCH], 2);
    problem->in_channels = values[IN_CHANNELS];
    problem->out_channels = values[OUT_CHANNELS];

    const bool has_width = axis_is_given(values + WIDTH);
    if (has_width && !axis_is_given(values + HEIGHT))
        problem->height.input = 1; /* a 1-D problem */
    else if (!deduce_axis(values, HEIGHT, &problem->height, why))
        return false;
    if (!deduce_axis(values, has_width ? WIDTH : HEIGHT, &problem->width, why))
        return false;

    int64_t height = 0, width = 0;
    return heddle_conv_output_size(problem, &height, &width) == HEDDLE_OK ||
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
    int64_t height = 0, width = 0;
    heddle_conv_output_size(problem, &height, &width);
    descriptor_text d = {""};
    if (problem->groups != 1)
        append(&d, GROUPS, problem->groups);
    append(&d, BATCH, problem->batch);
    append(&d, IN_CHANNELS, problem->in_channels);
    append(&d, OUT_CHANNELS, problem->out_channels);
    append_axis(&d, HEIGHT, &problem->height, height);
    if (memcmp(&problem->height, &problem->width, sizeof problem->width) != 0)
        append_axis(&d, WIDTH, &problem->width, width);
    return d;
}
