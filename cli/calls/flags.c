#include "cli/calls/flags.h"

#include "cli/support/machine.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    USUAL_ELEMENTS = 1 << 22,
    MAX_EPS = 1000000000,
};

call take_operation(command_line *line, int *argc, char ***argv, bool with_files) {
    static char name[64], usage[64], details[1024], example[512];
    call c = blank_call(&conv_operation);
    const bool named = *argc > 1 && call_named((*argv)[1], &c);
    *argc -= named;
    *argv += named;
    const operation *o = c.operation;
    TEXT_APPEND(name, "%s %s", line->name, call_label_of(&c).operation);
    TEXT_APPEND(usage, "%s%s[options]", named ? "" : "[OPERATION] ",
                with_files ? "" : "[LAYERS...] ");
    if (!named)
        TEXT_APPEND(details,
                    "OPERATION is one of these, and each has its own --help. The default is conv.\n"
                    "  %s\n\n",
                    operation_words());
    TEXT_APPEND(details, "%s%s", with_files ? o->files->help : o->layers_help,
                with_files ? ""
                           : "\nThey can also be logs of ONEDNN_VERBOSE=1 or HEDDLE_VERBOSE=1.");
    TEXT_APPEND(example, "  heddle %s %s", name, with_files ? o->files->example : o->example);
    line->usage = usage;
    line->details = details;
    if (named) {
        line->name = name;
        line->examples = example;
    }
    return c;
}

static void read_device(const flag *f, const char *text) {
    *(int *)f->target = device_named(text);
}

static void read_algorithm(const flag *f, const char *text) {
    call *c = f->target;
    snprintf(c->algorithm, sizeof c->algorithm, "%s", text);
}

static void read_threads(const flag *f, const char *text) {
    require(heddle_set_num_threads((int)flag_integer(f, text)));
}

static void read_reproducible(const flag *f, const char *text) {
    (void)f;
    (void)text;
    heddle_set_reproducible(true);
}

static void read_plans(const flag *f, const char *text) {
    (void)f;
    require(heddle_load_plans(text));
}

void add_call_flags(command_line *line, call *c, bool with_files) {
    const problem_choice *passes = &c->operation->passes;
    if (passes->names)
        add_choice(line, "pass", passes->names,
                   with_files ? "default the first that takes the files" : "default the first",
                   (char *)&c->problem + passes->offset);
    c->operation->add_flags(line, c, with_files);

    add_heading(line, "Planning");
    add_flag(line, (flag){"device", "DEVICE",
                          c->operation->runs_on_gpus ? "cpu (default), cuda or cuda:N" : "only cpu",
                          read_device, .target = &c->device});
    add_flag(line,
             (flag){"algorithm", "NAME", "auto (default), a name from a plan, or its first words",
                    read_algorithm, .target = c});
    add_choice(line, "arithmetic", "auto|float32|bfloat16", "how a CPU may multiply matrices",
               &c->arithmetic);
    add_bytes(line, "max-workspace", "pass over plans that need more, such as 4MiB",
              &c->max_workspace);
    add_flag(line, (flag){"threads", "N", "at most so many; default as in heddle info",
                          read_threads, .least = 1, .most = HEDDLE_MAX_THREADS});
    add_flag(line, (flag){"reproducible", NULL, "the same bits for any threads and batch",
                          .read = read_reproducible});
    if (!flag_named(line, "plans"))
        add_flag(line,
                 (flag){"plans", "FILE", "use the saved plans of heddle tune", .read = read_plans});
}

void check_device(const command_line *line, call *c) {
    if (flag_given(line, "arch") && flag_given(line, "device"))
        fail("--arch and --device both name a machine; give only one");
    if (flag_given(line, "arch"))
        c->device = 0;
    if (c->device != DEVICE_CPU && !c->operation->runs_on_gpus)
        fail("%s runs only on the CPU", call_label_of(c).operation);
    if (c->device != DEVICE_CPU && machine_is_named())
        fail("--machine and --isa are about a CPU, so they cannot go with --arch or a GPU's "
             "--device");
}

/* ---- For operations ---- */

void add_layout_flag(command_line *line, heddle_layout *layout, bool with_files) {
    *layout = with_files ? HEDDLE_NCHW : HEDDLE_NHWC;
    add_choice(line, "layout", LAYOUTS,
               with_files ? "the order of the files' axes; default nchw" : "default nhwc", layout);
}

void add_dtype_flag(command_line *line, const char *dtypes, heddle_dtype *dtype) {
    add_choice(line, "dtype", dtypes, "default float32", dtype);
}

void add_batch_flag(command_line *line, int64_t *batch) {
    add_integer(line, "batch", "default 1, or the descriptor's", batch, 0, INT32_MAX);
}

void add_eps_flag(command_line *line, const char *help, float *eps) {
    add_float(line, "eps", "E", help, eps, 0, MAX_EPS);
}

int read_sizes(const char *text, int64_t *sizes, int most, int64_t limit) {
    for (int count = 0; count < most && isdigit((unsigned char)*text); text++) {
        char *end = NULL;
        const int64_t size = sizes[count++] = strtoll(text, &end, 10);
        if (size < 1 || size > limit)
            break;
        limit /= size;
        text = end;
        if (!*text)
            return count;
        if (tolower((unsigned char)*text) != 'x' && *text != ',')
            break;
    }
    return 0;
}

static void read_size(const flag *f, const char *text) {
    int64_t sizes[3] = {1, 1, 1};
    const int count = read_sizes(text, sizes, 3, HEDDLE_BATCH_NORM_MAX_ELEMENTS);
    if (!count || (count == 1 && *sizes > INT32_MAX))
        fail("--size is '%s', but must be N, HxW or DxHxW, with 1 to 2^40 elements", text);
    *(int64_t *)f->target = sizes[0] * sizes[count > 1] * sizes[2];
}

void add_image_flags(command_line *line, int64_t *channels, int64_t *space) {
    add_integer(line, "channels", "how many there are", channels, 1,
                HEDDLE_BATCH_NORM_MAX_CHANNELS);
    add_flag(line, (flag){"size", "N|HxW|DxHxW", "the input's height and width; default 1",
                          read_size, .target = space});
}

void add_row_flags(command_line *line, int64_t *rows, int64_t *width) {
    *rows = 0;
    add_integer(line, "width", "the elements in a row", width, 1, HEDDLE_ROWS_MAX_ELEMENTS);
    add_integer(line, "rows", "by default, enough for 2^22 elements", rows, 1,
                HEDDLE_ROWS_MAX_ELEMENTS);
}

bool read_row_descriptor(const char *text, int64_t *rows, int64_t *width, int64_t *inner,
                         refusal *why) {
    int64_t sizes[3] = {0, 0, 1};
    const int count = read_sizes(text, sizes, inner ? 3 : 2, HEDDLE_ROWS_MAX_ELEMENTS);
    *rows = count > 1 ? sizes[0] : 0;
    *width = sizes[count > 1];
    if (inner)
        *inner = sizes[2];
    return count || REFUSE(why, "expected WIDTH or ROWSxWIDTH%s, with 1 to 2^40 elements",
                           inner ? "[xINNER]" : "");
}

int64_t usual_rows(int64_t rows, int64_t width, int64_t inner) {
    return rows ? rows : (USUAL_ELEMENTS - 1) / width / inner + 1;
}
