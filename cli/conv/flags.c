#include "cli/conv/flags.h"

#include "cli/conv/post_ops.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

/* The target is a member of the problem's height, and the width has its like. */
static void read_pair(const flag *f, const char *text) {
    const size_t gap = offsetof(heddle_conv_problem, width) - offsetof(heddle_conv_problem, height);
    int64_t *height = f->target, *width = height + gap / sizeof *height;
    const char *rest = text;
    bool valid = scan_number(f, &rest, height);
    *width = *height;
    if (valid && scan_one_of(&rest, "xX,"))
        valid = scan_number(f, &rest, width);
    if (!valid || *rest)
        fail("--%s is '%s', but must be N or HxW, with numbers from %" PRId64 " to %" PRId64,
             f->name, text, f->least, f->most);
}

static bool scan_padding(const flag *f, const char **text, heddle_conv_axis *axis) {
    if (!scan_number(f, text, &axis->pad_before))
        return false;
    axis->pad_after = axis->pad_before;
    return !scan_one_of(text, ":") || scan_number(f, text, &axis->pad_after);
}

static void read_padding(const flag *f, const char *text) {
    heddle_conv_problem *p = f->target;
    const char *const numbers = choice_index("same|valid", text) >= 0 ? "0" : text;
    const char *rest = numbers;
    bool valid = scan_padding(f, &rest, &p->height);
    if (!scan_one_of(&rest, "xX,"))
        rest = numbers;
    valid = valid && scan_padding(f, &rest, &p->width);
    if (!valid || *rest)
        fail("--padding is '%s', but must be N, HxW, TOP:BOTTOMxLEFT:RIGHT, same or valid", text);
}

static void add_pair(command_line *line, const char *name, const char *help, int64_t *height) {
    add_flag(line, (flag){name, "N|HxW", help, read_pair, .target = height, .least = 1,
                          .most = HEDDLE_CONV_MAX_SIZE});
}

void conv_add_geometry_flags(command_line *line, call *c) {
    heddle_conv_problem *p = &c->problem.conv;
    add_pair(line, "size", "the input's height and width", &p->height.input);
    add_pair(line, "kernel", "the kernel's", &p->height.kernel);
    add_pair(line, "stride", "default 1", &p->height.stride);
    add_flag(line,
             (flag){"padding", "PADDING", "N, HxW, TOP:BOTTOMxLEFT:RIGHT, same or valid; default 0",
                    read_padding, p, .least = -HEDDLE_CONV_MAX_SIZE, .most = HEDDLE_CONV_MAX_SIZE});
    add_pair(line, "dilation", "default 1, which is dense", &p->height.dilation);
    add_integer(line, "groups", "default 1", &p->groups, 1, HEDDLE_CONV_MAX_SIZE);
}

void conv_add_shape_flags(command_line *line, call *c) {
    heddle_conv_problem *p = &c->problem.conv;
    add_integer(line, "in-channels", "in all groups together", &p->in_channels, 1,
                HEDDLE_CONV_MAX_SIZE);
    add_integer(line, "out-channels", "likewise", &p->out_channels, 1, HEDDLE_CONV_MAX_SIZE);
    conv_add_geometry_flags(line, c);
}

/* The output is the input over the stride, rounded up. An odd pixel of padding goes last. */
static void pad_to_same(heddle_conv_axis *axis) {
    const int64_t total = (axis->kernel - 1) * axis->dilation - (axis->input - 1) % axis->stride;
    axis->pad_before = total > 0 ? total / 2 : 0;
    axis->pad_after = total > 0 ? total - total / 2 : 0;
}

void conv_settle_padding(heddle_conv_problem *p, const command_line *line) {
    const char *padding = flag_named(line, "padding")->text;
    if (padding && choice_index("same", padding) == 0) {
        pad_to_same(&p->height);
        pad_to_same(&p->width);
    }
}

/* ---- For every layer ---- */

static void read_post_ops(const flag *f, const char *text) {
    heddle_conv_problem *p = f->target;
    post_op_chain chain;
    refusal why;
    if (!post_ops_parse(text, &chain, &why))
        fail("--post-ops is '%.200s', but %s", text, why.reason);
    p->post_op_count = chain.count;
    memcpy(p->post_ops, chain.ops, sizeof p->post_ops);
}

static void read_packing(const flag *f, const char *text) {
    heddle_conv_problem *p = f->target;
    p->packed_weights = flag_choice(f, text) == 0 && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
}

void conv_add_flags(command_line *line, call *c, bool with_files) {
    static heddle_dtype only_dtype;
    heddle_conv_problem *p = &c->problem.conv;
    add_layout_flag(line, &p->layout, with_files);
    add_flag(line,
             (flag){"post-ops", "LIST", "a chain of relu[:SLOPE], clamp:LOW:HIGH, sum[:SCALE]",
                    read_post_ops, .target = p});
    add_switch(line, "cold-weights", "plan for weights that come from memory, as in a network",
               &c->cold_weights);
    if (with_files)
        return;
    add_flag(line,
             (flag){"packing", "ahead|each-run", "of the weights; default ahead for forward only",
                    read_packing, .target = p});
    add_batch_flag(line, &p->batch);
    add_dtype_flag(line, "float32", &only_dtype);
}

void conv_complete(call *c, const command_line *line) {
    heddle_conv_problem *p = &c->problem.conv;
    conv_settle_padding(p, line);
    if (p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        refuse_flags(line, "packing",
                     "has no meaning for backward-weights, which reads no weights");
    if (!flag_given(line, "packing"))
        p->packed_weights = p->pass == HEDDLE_CONV_FORWARD;
}
