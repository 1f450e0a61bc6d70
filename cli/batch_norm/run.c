/* Running a batch norm on .npy files. */
#include "cli/batch_norm/commands.h"

#include "cli/batch_norm/settings.h"
#include "cli/files/tensor_file.h"
#include "cli/support/fail.h"
#include "cli/trial/batch_norm.h"

#include <stdlib.h>
#include <string.h>

enum {
    INPUT = 0,
    FIRST_OUTPUT = 10,
    FILE_COUNT = 19,
};

/* What training, inference, and the two backward passes make of a file: 'r' requires it, 'o' takes
 * it optionally, '-' refuses it. */
static const struct {
    const char *name, *by_pass;
    batch_norm_role role;
    const char *help;
} uses[FILE_COUNT] = {
    {"input", "rrrr", NORM_X, "x: (N, C, ...), or (N, ..., C) with --layout nhwc"},
    {"gradient", "--rr", NORM_DY, "dy"},
    {"addend", "oo--", NORM_ADDEND, "is added before the ReLU"},
    {"mask", "--oo", NORM_MASK, "the ReLU's, from --mask-output"},
    {"weight", "oooo", NORM_WEIGHT, "one value per channel, as are the next five"},
    {"bias", "oo--", NORM_BIAS, "the shift"},
    {"running-mean", "or--", NORM_RUNNING_MEAN, "is only read; see --running-mean-output"},
    {"running-var", "or--", NORM_RUNNING_VAR, "likewise"},
    {"mean", "--rr", NORM_MEAN, "from --mean-output"},
    {"invstd", "--rr", NORM_INVSTD, "from --invstd-output"},
    {"output", "rrrr", NORM_Y, "where y or dx goes"},
    {"mask-output", "oo--", NORM_MASK, "where the ReLU's mask goes"},
    {"mean-output", "o---", NORM_MEAN, "where the batch's mean goes"},
    {"invstd-output", "o---", NORM_INVSTD, "where 1 / sqrt(variance + eps) goes"},
    {"running-mean-output", "o---", NORM_RUNNING_MEAN, "where the updated running mean goes"},
    {"running-var-output", "o---", NORM_RUNNING_VAR, "where the updated running variance goes"},
    {"addend-output", "--oo", NORM_DADDEND, "where the addend's gradient goes"},
    {"weight-output", "--oo", NORM_DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "--oo", NORM_DBIAS, "where the bias's gradient goes"},
};

typedef struct {
    batch_norm_settings settings;
    tensor_file files[FILE_COUNT];
    double momentum;
} job;

static bool is_running(batch_norm_role role) {
    return role == NORM_RUNNING_MEAN || role == NORM_RUNNING_VAR;
}

/* The file of a role among the inputs, or among the outputs. */
static tensor_file *file_of(job *j, batch_norm_role role, bool is_output) {
    int i = is_output ? FIRST_OUTPUT : INPUT;
    while (uses[i].role != role)
        i++;
    return &j->files[i];
}

static void check_files(job *j) {
    const batch_norm_settings *s = &j->settings;
    for (int i = 0; i < FILE_COUNT; i++)
        if (uses[i].by_pass[s->pass] == (j->files[i].path ? '-' : 'r'))
            fail(BATCH_NORM " %s %s --%s", batch_norm_pass_word(s),
                 j->files[i].path ? "takes no" : "needs", uses[i].name);
    for (batch_norm_role role = NORM_RUNNING_MEAN; role <= NORM_RUNNING_VAR; role++) {
        const tensor_file *before = file_of(j, role, false), *after = file_of(j, role, true);
        if (s->pass == HEDDLE_BATCH_NORM_TRAINING && !before->path != !after->path)
            fail("--%s and --%s go together in training", before->flag, after->flag);
    }
}

static void describe(job *j) {
    heddle_batch_norm_problem *p = &j->settings.problem;
    const npy_array *x = &j->files[INPUT].array;
    if (x->shape.rank < 2)
        fail("--input %s has the shape %s, but needs a batch and channels", j->files[INPUT].path,
             npy_format_shape(&x->shape).text);
    const int channel_axis = p->layout == HEDDLE_NCHW ? 1 : x->shape.rank - 1;
    p->dtype = x->dtype;
    p->batch = x->shape.size[0];
    p->channels = x->shape.size[channel_axis];
    for (int axis = 1; axis < x->shape.rank; axis++)
        p->space *= axis == channel_axis ? 1 : x->shape.size[axis];
    for (int i = 0; i < FIRST_OUTPUT; i++) {
        p->relu |= j->files[i].path && uses[i].role == NORM_MASK;
        if (j->files[i].path && uses[i].role >= NORM_WEIGHT && uses[i].role < NORM_MEAN)
            p->float32_parameters &= j->files[i].array.dtype != x->dtype;
    }
}

/* Returns the file's tensor on the device. A mask is bytes, as it is in Python. */
static void *place_file(job *j, int index) {
    const heddle_batch_norm_problem *p = &j->settings.problem;
    const batch_norm_role role = uses[index].role;
    tensor_file *file = &j->files[index];
    npy_shape shape = {1, {batch_norm_count(p, role) * (role == NORM_MASK ? 4 : 1)}};
    if (role < NORM_MASK)
        shape = j->files[INPUT].array.shape;
    const heddle_dtype dtype = role == NORM_MASK ? HEDDLE_UINT8 : batch_norm_dtype(p, role);
    if (index >= FIRST_OUTPUT)
        file->array = npy_zeros(&shape, dtype);
    if (index >= FIRST_OUTPUT && is_running(role))
        memcpy(file->array.values, file_of(j, role, false)->array.values, npy_bytes(&file->array));
    return tensor_file_place(file, &shape, dtype, j->settings.place.device);
}

static void run_files(job *j, const heddle_batch_norm_plan *plan) {
    const bool backward = j->settings.pass >= HEDDLE_BATCH_NORM_BACKWARD;
    void *data[FILE_COUNT] = {0}, *pointers[NORM_WORKSPACE] = {0};
    for (int i = 0; i < FILE_COUNT; i++)
        if (j->files[i].path)
            data[i] = pointers[backward && i == FIRST_OUTPUT ? NORM_DX : uses[i].role] =
                place_file(j, i);
    heddle_batch_norm_args args = batch_norm_args(pointers);
    args.momentum = j->momentum;
    require(heddle_batch_norm_run(plan, &args, NULL));
    for (int i = 0; i < FILE_COUNT; i++)
        tensor_file_retrieve(&j->files[i], data[i], i >= FIRST_OUTPUT, j->settings.place.device);
}

static void print_as_json(const job *j, const heddle_batch_norm_plan *plan) {
    json_t *report = json_pack("{s:s, s:s}", "operation", BATCH_NORM, "algorithm",
                               heddle_batch_norm_plan_algorithm(plan));
    for (int i = FIRST_OUTPUT; i < FILE_COUNT; i++) {
        char key[32];
        snprintf(key, sizeof key, "%s", uses[i].name);
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        json_object_set_new(report, key, tensor_file_as_json(&j->files[i]));
    }
    print_json(report);
}

int batch_norm_run(int argc, char **argv) {
    command_line line = {
        .usage = "run " BATCH_NORM " [options]",
        .about = "Runs a batch norm on .npy files. Sizes and dtypes come from the files.",
        .examples = "  heddle run batch-norm --input x.npy --weight w.npy --output y.npy \\\n"
                    "      --mean-output mean.npy --invstd-output invstd.npy",
    };
    job j = {.momentum = 0.1};
    for (int i = 0; i < FILE_COUNT; i++) {
        j.files[i].flag = uses[i].name;
        add_text(&line, uses[i].name, "FILE", uses[i].help, &j.files[i].path);
    }
    add_real(&line, "momentum", "M", "of the running statistics; default 0.1", &j.momentum, 0, 1);
    batch_norm_add_flags(&line, &j.settings);
    const operands rest = batch_norm_parse(&line, argc, argv, &j.settings);
    if (rest.count)
        fail("'%s' needs a flag before it; --help lists the options", rest.words[0]);
    check_files(&j);
    for (int i = 0; i < FIRST_OUTPUT; i++)
        if (j.files[i].path)
            tensor_file_load(&j.files[i], NPY_ANY_DTYPE);

    describe(&j);
    heddle_batch_norm_plan *plan = batch_norm_plan_for(&j.settings);
    run_files(&j, plan);
    tensor_files_save(j.files + FIRST_OUTPUT, FILE_COUNT - FIRST_OUTPUT);
    if (j.settings.json)
        print_as_json(&j, plan);
    heddle_batch_norm_plan_free(plan);
    for (int i = 0; i < FILE_COUNT; i++)
        free(j.files[i].array.values);
    return EXIT_SUCCESS;
}
