#include "cli/conv/settings.h"

#include "cli/support/fail.h"
#include "cli/support/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

conv_settings conv_default_settings(heddle_layout layout) {
    return (conv_settings){.batch = 1,
                           .groups = 1,
                           .stride = {1, 1},
                           .dilation = {1, 1},
                           .layout = layout,
                           .max_workspace = -1};
}

bool conv_take_name(int *argc, char ***argv) {
    const bool named = *argc > 1 && strcmp((*argv)[1], "conv") == 0;
    *argc -= named;
    *argv += named;
    return named;
}

/* ---- Geometry ---- */

/* Reads a number in the flag's range, and moves `*text` past it. */
static bool scan_number(const flag *f, const char **text, int64_t *value) {
    char *end = NULL;
    *value = strtoll(*text, &end, 10);
    const bool found = end != *text;
    *text = end;
    return found && *value >= f->least && *value <= f->most;
}

/* Moves `*text` past its first character, if that is one of `characters`. */
static bool scan_one_of(const char **text, const char *characters) {
    const bool found = **text && strchr(characters, **text);
    *text += found;
    return found;
}

static void read_pair(const flag *f, const char *text) {
    int64_t *height = f->target, *width = height + 1;
    const char *rest = text;
    bool valid = scan_number(f, &rest, height);
    *width = *height;
    if (valid && scan_one_of(&rest, "xX,"))
        valid = scan_number(f, &rest, width);
    if (!valid || *rest)
        fail("--%s is '%s', but must be N or HxW, with numbers from %" PRId64 " to %" PRId64,
             f->name, text, f->least, f->most);
}

static bool scan_padding(const flag *f, const char **text, int64_t sides[2]) {
    if (!scan_number(f, text, &sides[0]))
        return false;
    sides[1] = sides[0];
    return !scan_one_of(text, ":") || scan_number(f, text, &sides[1]);
}

static void read_padding(const flag *f, const char *text) {
    conv_settings *settings = f->target;
    settings->same_padding = strcmp(text, "same") == 0;
    const char *const numbers = settings->same_padding || strcmp(text, "valid") == 0 ? "0" : text;
    const char *rest = numbers;
    bool valid = scan_padding(f, &rest, settings->padding[0]);
    if (!scan_one_of(&rest, "xX,"))
        rest = numbers;
    valid = valid && scan_padding(f, &rest, settings->padding[1]);
    if (!valid || *rest)
        fail("--padding is '%s', but must be N, HxW, TOP:BOTTOMxLEFT:RIGHT, same or valid", text);
}

static void add_pair(command_line *line, const char *name, const char *help, int64_t pair[2]) {
    add_flag(line, (flag){name, "N|HxW", help, read_pair, .target = pair, .least = 1,
                          .most = HEDDLE_CONV_MAX_SIZE});
}

void conv_add_geometry_flags(command_line *line, conv_settings *settings) {
    add_pair(line, "size", "the input's height and width", settings->size);
    add_pair(line, "kernel", "the kernel's", settings->kernel);
    add_pair(line, "stride", "default 1", settings->stride);
    add_flag(line, (flag){"padding", "PADDING",
                          "N, HxW, TOP:BOTTOMxLEFT:RIGHT, same or valid; default 0", read_padding,
                          settings, .least = -HEDDLE_CONV_MAX_SIZE, .most = HEDDLE_CONV_MAX_SIZE});
    add_pair(line, "dilation", "default 1, which is dense", settings->dilation);
    add_integer(line, "groups", "default 1", &settings->groups, 1, HEDDLE_CONV_MAX_SIZE);
}

static heddle_conv_axis axis_of(const conv_settings *settings, int index) {
    heddle_conv_axis axis = {settings->size[index],       settings->kernel[index],
                             settings->stride[index],     settings->dilation[index],
                             settings->padding[index][0], settings->padding[index][1]};
    if (settings->same_padding) {
        /* The output is the input over the stride, rounded up. An odd pixel of padding goes last.
         */
        const int64_t total = (axis.kernel - 1) * axis.dilation - (axis.input - 1) % axis.stride;
        axis.pad_before = total > 0 ? total / 2 : 0;
        axis.pad_after = total > 0 ? total - total / 2 : 0;
    }
    return axis;
}

heddle_conv_problem conv_shapes(const conv_settings *settings) {
    heddle_conv_problem shapes = HEDDLE_CONV_PROBLEM_INIT;
    shapes.batch = settings->batch;
    shapes.in_channels = settings->in_channels;
    shapes.out_channels = settings->out_channels;
    shapes.groups = settings->groups;
    shapes.height = axis_of(settings, 0);
    shapes.width = axis_of(settings, 1);
    return shapes;
}

/* ---- Planning ---- */

static void read_post_ops(const flag *f, const char *text) {
    refusal why;
    if (!post_ops_parse(text, f->target, &why))
        fail("--post-ops is '%.200s', but %s", text, why.reason);
}

void conv_add_plan_flags(command_line *line, conv_settings *settings, const char *layout_help) {
    add_choice(line, "pass", "forward|backward-data|backward-weights", "default forward",
               &settings->pass);
    add_flag(line,
             (flag){"post-ops", "LIST", "a chain of relu[:SLOPE], clamp:LOW:HIGH, sum[:SCALE]",
                    read_post_ops, .target = &settings->post_ops});
    add_choice(line, "layout", "nchw|nhwc", layout_help, &settings->layout);
    add_text(line, "algorithm", "NAME", "auto (default), direct, winograd, or a name from a plan",
             &settings->algorithm);
    add_threads_flag(line);
    add_bytes(line, "max-workspace", "pass over plans that need more, such as 4MiB",
              &settings->max_workspace);
    add_switch(line, "cold-weights", "plan for weights that come from memory, as in a network",
               &settings->cold_weights);
}

heddle_conv_problem conv_problem(const conv_settings *settings, const heddle_conv_problem *shapes) {
    heddle_conv_problem problem = *shapes;
    problem.pass = settings->pass;
    problem.layout = settings->layout;
    problem.post_op_count = settings->post_ops.count;
    memcpy(problem.post_ops, settings->post_ops.ops, sizeof problem.post_ops);
    return problem;
}

heddle_plan_options conv_plan_options(const conv_settings *settings) {
    heddle_plan_options options = machine_options();
    options.algorithm = settings->algorithm;
    options.cold_weights = settings->cold_weights;
    if (settings->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)settings->max_workspace;
    return options;
}

const char *conv_pass_name(heddle_conv_pass pass) {
    return (const char *[]){"forward", "backward-data", "backward-weights"}[pass];
}

const char *conv_layout_name(heddle_layout layout) {
    return layout == HEDDLE_NHWC ? "nhwc" : "nchw";
}
