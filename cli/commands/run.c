#include "cli/commands/commands.h"

#include "cli/conv/settings.h"
#include "cli/files/tensor_file.h"
#include "cli/support/fail.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    INPUT,
    GRADIENT,
    WEIGHTS,
    BIAS,
    ADDEND,
    OUTPUT,
    BIAS_OUTPUT,
    FILE_COUNT
};

/* What each pass makes of a flag: 'r' requires it, 'o' takes it optionally, '-' refuses it, and
 * 'w' requires it for the weights' gradient. The files come first, in the order above. */
static const struct {
    const char *name, *by_pass, *help;
} uses[] = {
    {"input", "r-w", "x, for forward and for the weights' gradient"},
    {"gradient", "-rr", "dy, for both backward passes"},
    {"weights", "rr-", "out_channels x (in_channels / groups) x height x width"},
    {"bias", "oo-", "one value per channel of the result"},
    {"addend", "oo-", "for a sum post-op; shaped like the result"},
    {"output", "rro", "where the result goes: y, dx or the weights' gradient"},
    {"bias-output", "--o", "where the bias's gradient goes"},
    {"size", "-r-", NULL},
    {"kernel", "--w", NULL},
    {"accumulate", "--o", NULL},
};

static void check_flags(const command_line *line, heddle_conv_pass pass) {
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        const bool given = flag_given(line, uses[i].name);
        const char use = uses[i].by_pass[pass];
        if (given ? use == '-' : use == 'r' || (use == 'w' && flag_given(line, "output")))
            fail("the %s pass %s --%s", conv_pass_name(pass), given ? "takes no" : "needs",
                 uses[i].name);
    }
    if (!flag_given(line, "output") && !flag_given(line, "bias-output"))
        fail("the %s pass needs --output, --bias-output or both", conv_pass_name(pass));
}

/* ---- Shapes ---- */

typedef struct {
    int64_t batch, channels, height, width;
} dimensions;

static dimensions dimensions_of(const tensor_file *file, heddle_layout layout) {
    const int64_t *size = file->array.shape.size;
    if (file->array.shape.rank != 4)
        fail("--%s %s has the shape %s, but must have 4 axes", file->flag, file->path,
             npy_format_shape(&file->array.shape).text);
    for (int axis = 0; axis < 4; axis++)
        if (size[axis] > HEDDLE_CONV_MAX_SIZE)
            fail("--%s %s has an axis past the limit of %" PRId64, file->flag, file->path,
                 HEDDLE_CONV_MAX_SIZE);
    if (layout == HEDDLE_NHWC)
        return (dimensions){size[0], size[3], size[1], size[2]};
    return (dimensions){size[0], size[1], size[2], size[3]};
}

static npy_shape shape_of(dimensions d, heddle_layout layout) {
    if (layout == HEDDLE_NHWC)
        return (npy_shape){4, {d.batch, d.height, d.width, d.channels}};
    return (npy_shape){4, {d.batch, d.channels, d.height, d.width}};
}

/* The bias's gradient is a sum over dy, so the plainest layer with that dy will do. */
static void stand_in_for_layer(dimensions dy, conv_settings *settings) {
    settings->in_channels = settings->groups = 1;
    settings->same_padding = true;
    settings->size[0] = dy.height;
    settings->size[1] = dy.width;
    for (int axis = 0; axis < 2; axis++)
        settings->kernel[axis] = settings->stride[axis] = 1;
}

/* Completes the settings from the files. Later files win: each is checked against the result. */
static void take_sizes(const tensor_file *files, conv_settings *settings) {
    if (files[GRADIENT].path) {
        const dimensions dy = dimensions_of(&files[GRADIENT], settings->layout);
        settings->batch = dy.batch;
        settings->out_channels = dy.channels;
        if (!files[INPUT].path && !files[WEIGHTS].path)
            stand_in_for_layer(dy, settings);
    }
    if (files[INPUT].path) {
        const dimensions x = dimensions_of(&files[INPUT], settings->layout);
        settings->batch = x.batch;
        settings->in_channels = x.channels;
        settings->size[0] = x.height;
        settings->size[1] = x.width;
    }
    if (files[WEIGHTS].path) {
        const dimensions weights = dimensions_of(&files[WEIGHTS], HEDDLE_NCHW);
        settings->out_channels = weights.batch;
        settings->in_channels = weights.channels * settings->groups;
        settings->kernel[0] = weights.height;
        settings->kernel[1] = weights.width;
    }
}

/* The shape that each file must have. */
static void expect_shapes(const heddle_conv_problem *p, npy_shape *shapes) {
    dimensions y = {p->batch, p->out_channels, 0, 0};
    require(heddle_conv_output_size(p, &y.height, &y.width));
    shapes[INPUT] = shape_of(
        (dimensions){p->batch, p->in_channels, p->height.input, p->width.input}, p->layout);
    shapes[GRADIENT] = shape_of(y, p->layout);
    shapes[WEIGHTS] = (npy_shape){
        4, {p->out_channels, p->in_channels / p->groups, p->height.kernel, p->width.kernel}};
    shapes[BIAS] = shapes[BIAS_OUTPUT] =
        (npy_shape){1, {p->pass == HEDDLE_CONV_BACKWARD_DATA ? p->in_channels : p->out_channels}};
    shapes[OUTPUT] = shapes[ADDEND] = shapes[(int[]){GRADIENT, INPUT, WEIGHTS}[p->pass]];
}

/* Checks a file that was read, and gives memory to one that was not. */
static void fit(tensor_file *file, const npy_shape *shape, heddle_layout layout) {
    const npy_shape *actual = &file->array.shape;
    if (!file->array.values)
        file->array = npy_zeros(shape, HEDDLE_FLOAT32);
    else if (!npy_same_shape(actual, shape))
        fail("--%s %s has the shape %s, but the other files and flags, with --layout %s, call for "
             "%s",
             file->flag, file->path, npy_format_shape(actual).text, conv_layout_name(layout),
             npy_format_shape(shape).text);
}

/* ---- Running ---- */

static void convolve(const heddle_conv_plan *plan, const tensor_file *files, bool accumulate) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = files[INPUT].array.values;
    args.dy = files[GRADIENT].array.values;
    args.weight = files[WEIGHTS].array.values;
    args.bias = files[BIAS].array.values;
    args.addend = files[ADDEND].array.values;
    args.y = args.dx = args.dweight = files[OUTPUT].array.values;
    args.dbias = files[BIAS_OUTPUT].array.values;
    args.accumulate = accumulate;
    require(heddle_conv_run(plan, &args, NULL));
}

static void run_conv(conv_settings *settings, tensor_file *files, bool accumulate, bool json) {
    for (int i = 0; i < FILE_COUNT; i++)
        if (files[i].path && (i < OUTPUT || accumulate))
            tensor_file_load(&files[i], NPY_FLOAT32_ONLY);
    take_sizes(files, settings);
    const heddle_conv_problem given = conv_shapes(settings),
                              problem = conv_problem(settings, &given);
    if (post_ops_read_addend(&problem) != (files[ADDEND].path != NULL))
        fail("--addend and a sum in --post-ops go together, but only one is given");
    npy_shape shapes[FILE_COUNT];
    expect_shapes(&problem, shapes);
    for (int i = 0; i < FILE_COUNT; i++)
        if (files[i].path)
            fit(&files[i], &shapes[i], problem.layout);

    const heddle_plan_options options = conv_plan_options(settings);
    heddle_conv_plan *plan = NULL;
    require(heddle_conv_plan_create(&problem, &options, &plan));
    convolve(plan, files, accumulate);
    tensor_files_save(files + OUTPUT, FILE_COUNT - OUTPUT);
    if (json)
        print_json(json_pack("{s:s, s:s, s:s, s:o, s:o}", "operation", "conv", "pass",
                             conv_pass_name(problem.pass), "algorithm",
                             heddle_conv_plan_algorithm(plan), "output",
                             tensor_file_as_json(&files[OUTPUT]), "bias_output",
                             tensor_file_as_json(&files[BIAS_OUTPUT])));
    heddle_conv_plan_free(plan);
}

int command_run(int argc, char **argv) {
    command_line line = {
        .usage = "run conv [options]",
        .about = "Runs one pass of a convolution on float32 .npy files. Sizes come from the\n"
                 "files, except that backward-data needs --size and the weights' gradient\n"
                 "--kernel. The bias's gradient alone needs only --gradient.",
        .examples = "  heddle run conv --input x.npy --weights w.npy --padding 1 --output y.npy\n"
                    "  heddle run conv --pass backward-weights --input x.npy --gradient dy.npy \\\n"
                    "      --kernel 3 --padding 1 --output dw.npy --bias-output db.npy",
    };
    bool json = false, accumulate = false;
    conv_settings settings = conv_default_settings(HEDDLE_NCHW);
    tensor_file files[FILE_COUNT] = {0};
    add_switch(&line, "json", "print the algorithm and the outputs' shapes as JSON", &json);
    add_heading(&line, "Files");
    for (int i = 0; i < FILE_COUNT; i++) {
        files[i].flag = uses[i].name;
        add_text(&line, uses[i].name, "FILE", uses[i].help, &files[i].path);
    }
    add_switch(&line, "accumulate", "add the weight and bias gradients to what their files hold",
               &accumulate);
    add_heading(&line, "The layer");
    conv_add_geometry_flags(&line, &settings);
    conv_add_plan_flags(&line, &settings,
                        "the order of the files' axes, weights aside; default nchw");
    const bool named = conv_take_name(&argc, &argv);
    const operands rest = parse_command_line(&line, argc, argv);
    if (!named)
        fail("the operation must come first, as in: heddle run conv --input x.npy ...");
    if (rest.count)
        fail("'%s' needs a flag before it, such as --input or --weights", rest.words[0]);
    check_flags(&line, settings.pass);
    if (!files[OUTPUT].path && !flag_given(&line, "kernel"))
        files[INPUT].path = NULL; /* nothing can be checked against it */

    run_conv(&settings, files, accumulate, json);
    for (int i = 0; i < FILE_COUNT; i++)
        free(files[i].array.values);
    return EXIT_SUCCESS;
}
