/* All that the commands know of an operation. Each has a folder that fills this in, and a place in
 * the table of call.c. */
#ifndef CLI_CALLS_OPERATION_H
#define CLI_CALLS_OPERATION_H

#include "cli/calls/call.h"
#include "cli/calls/measurement.h"
#include "cli/calls/tensor_file.h"
#include "cli/conv/descriptor.h"
#include "cli/conv/networks.h"

typedef struct {
    char text[DESCRIPTOR_NAME_BYTES]; /* empty if there is none */
    int64_t count;                    /* how often its network or its log has the layer */
} layer_name;

/* An enumeration in a problem: the names of its values, written "forward|backward", and its
 * offset, which is 0 if there is nothing to choose. */
typedef struct {
    const char *names;
    size_t offset;
} problem_choice;

/* A file of heddle run. */
typedef struct {
    const char *name; /* of its flag, which ends in "output" if it is written */

    /* A group of letters for each of the operation's words, with one for each pass: 'r' if that
     * requires the file, 'o' if it is optional, '-' if it is refused. */
    const char *uses;

    int role; /* an output starts from the values of an input that has the same */
    const char *help;
} file_use;

/* For heddle run. */
typedef struct {
    const file_use *uses; /* inputs first, and ended by one without a name */
    npy_dtypes dtypes;
    const char *help, *example;
    void (*add_flags)(command_line *line, call *c);

    /* Completes the call from the inputs, or fails. Files are indexed by their roles, and NULL if
     * they are not given. */
    void (*take_sizes)(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs);

    /* The shape and the dtype that the call has for a role. `first` is the shape of role 0. */
    npy_array (*expect)(const call *c, int role, const npy_shape *first);

    heddle_status (*run)(const call *c, const void *plan, void **by_role);

    /* The algorithm that runs on these values; NULL if it is always the plan's. */
    const char *(*algorithm_on)(const void *plan, void **by_role);
} file_runner;

struct operation {
    const char *name;          /* as heddle_parse_problem() takes it */
    const void *blank_problem; /* its _INIT value */
    problem_choice words;      /* which name it on the command line */
    problem_choice passes;
    bool runs_on_gpus;
    bool counts_flops; /* on a CPU arithmetic limits it, and not memory */

    /* Adds the flags that apply to every layer, and sets their defaults. */
    void (*add_flags)(command_line *line, call *c, bool with_files);

    /* Layers come from these flags, or from descriptors, which set the sizes and may give a name.
     */
    void (*add_shape_flags)(command_line *line, call *c);
    const char *required_shape_flags; /* written "size|kernel" */
    bool (*read_descriptor)(const char *text, call *c, layer_name *name, refusal *why);
    const network *networks; /* may be NULL */
    const char *layers_help, *example;

    /* Settles what depends on several flags; may be NULL. */
    void (*complete)(call *c, const command_line *line);

    void (*label_shape)(const call *c, call_label *label);
    json_t *(*problem_as_json)(const call *c);

    heddle_status (*plan)(const call *c, const heddle_plan_options *options, call_plan *planned);
    void (*free_plan)(void *plan);

    /* Checks a plan on random tensors, and ends with measurement_finish(). The second gives about
     * the memory of those, and if they are checked of the reference's too. */
    void (*measure)(const call *c, const void *plan, measurement *m);
    int64_t (*trial_bytes)(const call *c, bool checked);
    const char *error_help; /* what a measurement's error is */

    const file_runner *files;
};

/* Defines plan() and free_plan() on the library's calls for a type of plan, whose problem is this
 * member of a call's. */
#define DEFINE_PLANNING(type, member)                                                              \
    static heddle_status plan(const call *c, const heddle_plan_options *options,                   \
                              call_plan *planned) {                                                \
        struct type *made = NULL;                                                                  \
        const heddle_status status = type##_create(&c->problem.member, options, &made);            \
        *planned = (call_plan){made, type##_algorithm(made),                                       \
                               .workspace_bytes = type##_workspace_bytes(made)};                   \
        return made ? type##_explain(made, &planned->explanation) : status;                        \
    }                                                                                              \
    static void free_plan(void *made) {                                                            \
        type##_free(made);                                                                         \
    }

/* Defines measure() on recipe_of(call, seed), for a family whose trials have an array of tensors
 * that ends with the workspace. */
#define DEFINE_MEASURING(family, workspace)                                                        \
    static void measure(const call *c, const void *made, measurement *m) {                         \
        const family##_recipe recipe = recipe_of(c, (uint64_t)m->settings.seed);                   \
        family##_trial t = family##_trial_start(&recipe, made);                                    \
        m->error = family##_trial_check(&t);                                                       \
        m->tolerance = tensor_tolerance(recipe.problem.dtype);                                     \
        m->values = m->values_compared = tensors_count(t.tensors, family##_outputs(&recipe));      \
        m->bytes = tensors_bytes(t.tensors, workspace);                                            \
        measurement_finish(m, c->device, family##_trial_run, &t);                                  \
        family##_trial_free(&t);                                                                   \
    }

extern const file_runner conv_files, batch_norm_files, group_norm_files, rows_files, bitpack_files;

#endif
