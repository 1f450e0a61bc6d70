#include "cli/conv/flags.h"

#include "cli/conv/axes.h"
#include "cli/conv/post_ops.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Geometry ---- */

/* The flags that take one entry for all axes, or one for each. They are applied only once the rank
 * is known, which may take all of them, or the files. */
static const char *const axis_flags[] = {"size", "kernel", "stride", "dilation", "padding"};

enum {
    AXIS_FLAGS = sizeof axis_flags / sizeof *axis_flags
};

typedef struct {
    int count;
    int64_t first[CONV_AXES], second[CONV_AXES]; /* they differ only in a padding's BEFORE:AFTER */
} axis_entries;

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

static bool is_padding(const flag *f) {
    return strcmp(f->name, "padding") == 0;
}

static axis_entries entries_of(const flag *f, const char *text) {
    axis_entries e = {0};
    const char *rest = is_padding(f) && choice_index("same|valid", text) >= 0 ? "0" : text;
    bool valid = true;
    do {
        valid = e.count < CONV_AXES && scan_number(f, &rest, &e.first[e.count]);
        if (!valid)
            break;
        e.second[e.count] = e.first[e.count];
        if (is_padding(f) && scan_one_of(&rest, ":"))
            valid = scan_number(f, &rest, &e.second[e.count]);
        e.count++;
    } while (valid && scan_one_of(&rest, "xX,"));
    if (valid && !*rest)
        return e;
    if (is_padding(f))
        fail("--padding is '%s', but must be N, HxW, DxHxW, TOP:BOTTOMxLEFT:RIGHT, same or valid",
             text);
    fail("--%s is '%s', but must be N, HxW or DxHxW, with numbers from %" PRId64 " to %" PRId64,
         f->name, text, f->least, f->most);
}

static void check_entries(const flag *f, const char *text) {
    entries_of(f, text);
}

static void add_axis_flag(command_line *line, const char *name, const char *help) {
    add_flag(line, (flag){name, "N|HxW|DxHxW", help, check_entries, .least = 1,
                          .most = HEDDLE_CONV_MAX_SIZE});
}

void conv_add_geometry_flags(command_line *line, call *c) {
    add_axis_flag(line, "size", "the input's");
    add_axis_flag(line, "kernel", "the kernel's");
    add_axis_flag(line, "stride", "default 1");
    add_flag(line, (flag){"padding", "PADDING",
                          "as a size, with N or BEFORE:AFTER; same; valid (default)", check_entries,
                          .least = -HEDDLE_CONV_MAX_SIZE, .most = HEDDLE_CONV_MAX_SIZE});
    add_axis_flag(line, "dilation", "default 1, which is dense");
    add_integer(line, "groups", "default 1", &c->problem.conv.groups, 1, HEDDLE_CONV_MAX_SIZE);
}

static int64_t given_rank;

void conv_add_shape_flags(command_line *line, call *c) {
    heddle_conv_problem *p = &c->problem.conv;
    add_integer(line, "in-channels", "in all groups together", &p->in_channels, 1,
                HEDDLE_CONV_MAX_SIZE);
    add_integer(line, "out-channels", "likewise", &p->out_channels, 1, HEDDLE_CONV_MAX_SIZE);
    add_integer(line, "dimensions", "1, 2 or 3; default 2, or 3 if a flag has DxHxW", &given_rank,
                1, CONV_AXES);
    conv_add_geometry_flags(line, c);
}

static int rank_of_flags(const command_line *line) {
    if (given_rank)
        return (int)given_rank;
    for (int i = 0; i < AXIS_FLAGS; i++) {
        const flag *f = flag_named(line, axis_flags[i]);
        if (f->text && entries_of(f, f->text).count == CONV_AXES)
            return CONV_AXES;
    }
    return 2;
}

void conv_apply_geometry_flags(heddle_conv_problem *p, const command_line *line, int rank) {
    if (rank == 1)
        p->height.input = 1;
    for (int i = 0; i < AXIS_FLAGS; i++) {
        const flag *f = flag_named(line, axis_flags[i]);
        if (!f->text)
            continue;
        const axis_entries e = entries_of(f, f->text);
        if (e.count != 1 && e.count != rank)
            fail("--%s is '%s', which is for %d axes, but the layer is %d-D", f->name, f->text,
                 e.count, rank);
        for (int axis = 0; axis < rank; axis++) {
            heddle_conv_axis *a = conv_axis_at(p, CONV_AXES - rank + axis);
            int64_t *members[AXIS_FLAGS] = {&a->input, &a->kernel, &a->stride, &a->dilation,
                                            &a->pad_before};
            *members[i] = e.first[axis % e.count];
            if (is_padding(f))
                a->pad_after = e.second[axis % e.count];
        }
    }
}

/* The output is the input over the stride, rounded up. An odd pixel of padding goes last. */
static void pad_to_same(heddle_conv_axis *axis) {
    const int64_t total = (axis->kernel - 1) * axis->dilation - (axis->input - 1) % axis->stride;
    axis->pad_before = total > 0 ? total / 2 : 0;
    axis->pad_after = total > 0 ? total - total / 2 : 0;
}

void conv_settle_padding(heddle_conv_problem *p, const command_line *line) {
    const char *padding = flag_named(line, "padding")->text;
    if (padding && choice_index("same", padding) == 0)
        for (int axis = 0; axis < CONV_AXES; axis++)
            pad_to_same(conv_axis_at(p, axis));
}

/* ---- For every layer ---- */

static void read_post_ops(const flag *f, const char *text) {
    heddle_conv_problem *p = f->target;
    post_ops_read_flag(text, p->post_ops, &p->post_op_count);
}

static void read_packing(const flag *f, const char *text) {
    heddle_conv_problem *p = f->target;
    p->packed_weights = flag_choice(f, text) == 0 && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
}

void conv_add_flags(command_line *line, call *c, bool with_files) {
    static char post_ops_help[sizeof "a chain of " + sizeof(post_op_forms)];
    heddle_conv_problem *p = &c->problem.conv;
    add_layout_flag(line, &p->layout, with_files);
    snprintf(post_ops_help, sizeof post_ops_help, "a chain of %s", post_ops_forms().text);
    add_flag(line, (flag){"post-ops", "LIST", post_ops_help, read_post_ops, .target = p});
    add_switch(line, "cold-weights", "plan for weights that come from memory, as in a network",
               &c->cold_weights);
    add_switch(line, "tf32", "a GPU may round the factors of float32 products to TF32",
               &p->allow_tf32);
    if (with_files)
        return;
    add_flag(line,
             (flag){"packing", "ahead|each-run", "of the weights; default ahead for forward only",
                    read_packing, .target = p});
    add_batch_flag(line, &p->batch);
    add_dtype_flag(line, FLOAT_DTYPES, &p->dtype);
}

void conv_complete(call *c, const command_line *line) {
    heddle_conv_problem *p = &c->problem.conv;
    if (flag_given(line, "size"))
        conv_apply_geometry_flags(p, line, rank_of_flags(line));
    conv_settle_padding(p, line);
    if (p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        refuse_flags(line, "packing",
                     "has no meaning for backward-weights, which reads no weights");
    if (!flag_given(line, "packing"))
        p->packed_weights = p->pass == HEDDLE_CONV_FORWARD;
}
