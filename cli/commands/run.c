#include "cli/commands/commands.h"

#include "cli/calls/flags.h"
#include "cli/calls/report.h"
#include "cli/support/output.h"

#include <string.h>

enum {
    MAX_FILES = 32 /* and roles */
};

typedef struct {
    layer layer;
    const file_runner *runner;
    tensor_file files[MAX_FILES];                        /* one for each of its uses */
    tensor_file *inputs[MAX_FILES], *outputs[MAX_FILES]; /* those that are given, by role */
} job;

/* ---- Which files ---- */

/* What each pass of a call's operation makes of a file. */
static short_text letters_of(const file_use *use, const call *c) {
    const size_t passes = strcspn(use->uses, " ");
    short_text letters = {""};
    memcpy(letters.text, use->uses + (size_t)call_word(c) * (passes + 1), passes);
    return letters;
}

static bool is_written(const file_use *use) {
    return strstr(use->name, "output");
}

static void add_file_flags(command_line *line, job *j) {
    for (int i = 0; j->runner->uses[i].name; i++) {
        const file_use *use = &j->runner->uses[i];
        j->files[i].flag = use->name;
        if (strpbrk(letters_of(use, &j->layer.call).text, "ro"))
            add_path(line, use->name, use->help, is_written(use), &j->files[i].path);
    }
}

/* The first file that is given, or missing, and has this letter for the pass; or else NULL. */
static const char *first_file(const job *j, int pass, bool given, char letter) {
    for (int i = 0; j->runner->uses[i].name; i++)
        if ((j->files[i].path != NULL) == given &&
            letters_of(&j->runner->uses[i], &j->layer.call).text[pass] == letter)
            return j->files[i].flag;
    return NULL;
}

/* The first pass that has exactly its files, or else the first that takes all that are given. */
static void infer_pass(const job *j, const flag *pass_flag) {
    const int passes = (int)strcspn(j->runner->uses->uses, " ");
    for (int strict = 1; strict >= 0; strict--) {
        for (int pass = 0; pass < passes; pass++) {
            if (!first_file(j, pass, true, '-') && !(strict && first_file(j, pass, false, 'r'))) {
                pass_flag->read(pass_flag, choice_at(pass_flag->placeholder, pass).text);
                return;
            }
        }
    }
}

static void check_files(const job *j, const command_line *line) {
    const flag *pass_flag = flag_named(line, "pass");
    if (pass_flag && !pass_flag->text)
        infer_pass(j, pass_flag);
    const call *c = &j->layer.call;
    const char *spare = first_file(j, call_pass(c), true, '-');
    const char *missing = first_file(j, call_pass(c), false, 'r');
    const call_label label = call_label_of(c);
    if (spare || missing)
        fail("%s %s --%s", call_title_of(&label).text, spare ? "takes no" : "needs",
             spare ? spare : missing);
}

/* ---- Their arrays ---- */

static void load_inputs(job *j) {
    for (int i = 0; j->runner->uses[i].name; i++) {
        tensor_file *file = &j->files[i];
        const bool is_output = is_written(&j->runner->uses[i]);
        if (file->path)
            (is_output ? j->outputs : j->inputs)[j->runner->uses[i].role] = file;
        if (file->path && !is_output)
            tensor_file_load(file, j->runner->dtypes);
    }
}

static void check_array(const tensor_file *file, const npy_array *expected, const layer *l) {
    const npy_array *actual = &file->array;
    if (actual->dtype != expected->dtype || !npy_same_shape(&actual->shape, &expected->shape))
        fail("--%s %s is %s of the shape %s, but the other files and flags call for %s of %s: %s",
             file->flag, file->path, heddle_dtype_name(actual->dtype),
             npy_format_shape(&actual->shape).text, heddle_dtype_name(expected->dtype),
             npy_format_shape(&expected->shape).text, l->label.shape);
}

/* Checks the arrays of a role, and gives an output its own. Returns the one to run on, or NULL. */
static npy_array *prepare(const job *j, int role) {
    tensor_file *read = j->inputs[role], *written = j->outputs[role];
    if (!read && !written)
        return NULL;
    const npy_array expected =
        j->runner->expect(&j->layer.call, role, j->inputs[0] ? &j->inputs[0]->array.shape : NULL);
    if (read)
        check_array(read, &expected, &j->layer);
    if (!written)
        return &read->array;
    if (written->array.values)
        check_array(written, &expected, &j->layer);
    else
        written->array = npy_zeros(&expected.shape, expected.dtype);
    if (read)
        memcpy(written->array.values, read->array.values, npy_bytes(&expected));
    return &written->array;
}

static void run_on_device(job *j) {
    const int device = j->layer.call.device;
    npy_array *arrays[MAX_FILES];
    void *by_role[MAX_FILES];
    for (int role = 0; role < MAX_FILES; role++) {
        const npy_array *array = arrays[role] = prepare(j, role);
        by_role[role] = array ? array->values : NULL;
        if (array && device != DEVICE_CPU) {
            require(heddle_cuda_allocate(device, npy_bytes(array), &by_role[role]));
            require(heddle_cuda_copy(device, by_role[role], array->values, npy_bytes(array)));
        }
    }
    require(j->runner->run(&j->layer.call, j->layer.planned.plan, by_role));
    if (j->runner->algorithm_on)
        j->layer.planned.algorithm = j->runner->algorithm_on(j->layer.planned.plan, by_role);
    if (device == DEVICE_CPU)
        return;
    for (int role = 0; role < MAX_FILES; role++)
        if (j->outputs[role] && by_role[role])
            require(heddle_cuda_copy(device, arrays[role]->values, by_role[role],
                                     npy_bytes(arrays[role])));
    for (int role = 0; role < MAX_FILES; role++)
        require(heddle_cuda_free(device, by_role[role]));
}

static void save_outputs(const job *j, bool json) {
    hd_new_file files[MAX_FILES];
    size_t count = 0;
    json_t *described = json_object();
    for (int role = 0; role < MAX_FILES; role++) {
        const tensor_file *file = j->outputs[role];
        if (file) {
            files[count++] = (hd_new_file){file->path, npy_write, &file->array};
            json_object_set_new(described, file->flag, tensor_file_as_json(file));
        }
    }
    output_write(files, count);
    json_t *report = layer_as_json(&j->layer);
    json_object_set_new(report, "outputs", described);
    (json ? print_json : json_decref)(report);
}

int command_run(int argc, char **argv) {
    command_line line = {
        .name = "run",
        .about = "Runs an operation on .npy files, which give the sizes and the dtypes. Outputs\n"
                 "appear whole or not at all, and may replace inputs. - is stdin or stdout.",
        .examples = "  heddle run conv --input x.npy --weight w.npy --padding 1 --output y.npy\n"
                    "  heddle run conv --input x.npy --gradient dy.npy --kernel 3 --padding 1 \\\n"
                    "      --weight-output dw.npy --bias-output db.npy\n"
                    "  heddle run softmax --input x.npy --axis 1 --output y.npy",
    };
    job j = {.layer = {take_operation(&line, &argc, &argv, true), .name.count = 1}};
    call *c = &j.layer.call;
    j.runner = c->operation->files;
    bool json = false;
    add_switch(&line, "json", "print JSON", &json);
    add_heading(&line, "Files");
    add_file_flags(&line, &j);
    add_heading(&line, "The layer");
    j.runner->add_flags(&line, c);
    add_call_flags(&line, c, true);
    const operands rest = parse_command_line(&line, argc, argv);
    if (rest.count)
        fail("'%s' needs a flag before it, such as --input; an operation (%s) comes right after "
             "run",
             rest.words[0], operation_words());
    check_device(&line, c);
    check_files(&j, &line);

    load_inputs(&j);
    j.runner->take_sizes(c, &line, j.inputs, j.outputs);
    require(call_plan_create(c, NULL, &j.layer.planned));
    j.layer.label = call_label_of(c);
    run_on_device(&j);
    save_outputs(&j, json);
    call_plan_free(c, &j.layer.planned);
    for (int i = 0; i < MAX_FILES; i++)
        free(j.files[i].array.values);
    return EXIT_SUCCESS;
}
