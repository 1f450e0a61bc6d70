/* Each allocation fails in turn, alone and with all that follow it. The call must give the right
 * result or HEDDLE_OUT_OF_MEMORY, leak nothing, and work the next time. */
#include "process/allocator.h"
#include "support/samples.h"
#include "support/scratch.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    heddle_status (*call)(const char *argument); /* which checks its own result */
    const char *argument;
    allocator_client refused;
    const char *words;    /* that one of the messages must have */
    void (*before)(void); /* each attempt */
    size_t lasting_blocks;
} scenario;

static sample_tensors tensors;

static void start_afresh(void) {
    heddle_forget_plans();
    heddle_release_workspace();
}

/* Returns whether it came as far as the refusal. */
static bool attempt(const scenario *s, long first, long last, bool *has_words) {
    if (s->before)
        s->before();
    hd_set_message("%s", "");
    watch_allocations(s->refused, first, last);
    const heddle_status status = s->call(s->argument);
    const bool refused = stop_watching() >= first;
    if (status != HEDDLE_OK) {
        assert_true(refused);
        assert_fails(status, HEDDLE_OUT_OF_MEMORY, "allocate");
        *has_words |= strstr(heddle_error_message(), s->words) != NULL;
    }
    assert_ok(s->call(s->argument));
    start_afresh();
    assert_in_range(allocator.live_count, 0, s->lasting_blocks);
    return refused;
}

static void refuse_each(scenario s) {
    bool has_words = false;
    start_afresh();
    for (long number = 1; attempt(&s, number, number, &has_words); number++)
        attempt(&s, number, LONG_MAX, &has_words);
    if (!has_words)
        fail_msg("%s: no message said '%s'", s.argument, s.words);
}

/* ---- The machine ---- */

/* First of the tests, as a process that has probed never does again. */
TEST(a_failed_probe_is_tried_again) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    watch_allocations(EVERYBODY, 1, 1);
    const heddle_status status = heddle_cpu_probe(&cpu);
    stop_watching();
    assert_fails(status, HEDDLE_OUT_OF_MEMORY, "hwloc");
    assert_ok(heddle_cpu_probe(&cpu));
}

static heddle_status load_machine(const char *path) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_load(path, &cpu));
    assert_int_equal(cpu.cores, 14);
    return HEDDLE_OK;
}

/* hwloc does not survive the refusal of its own allocations. */
TEST(machine_files) {
    refuse_each((scenario){load_machine, "machine/hosts/laptop.xml", HEDDLE, .words = "laptop"});
}

/* ---- Plans and runs ---- */

static heddle_status explain_and_run(const char *sample, const sample_plan *plan) {
    heddle_explanation *explanation = NULL;
    HD_TRY(sample_explain(plan, &explanation));
    assert_non_null(strstr(heddle_explanation_text(explanation), "rivals"));
    heddle_explanation_free(explanation);
    const heddle_context context = {sizeof context, .pool_function = last_job_first};
    HD_TRY(sample_run(plan, &context, &tensors));
    assert_true(sample_agrees(&tensors, sample_result(sample)));
    return HEDDLE_OK;
}

static heddle_status use(const char *sample, heddle_plan_options options) {
    sample_plan plan;
    heddle_status status = sample_plan_create(sample, &options, &plan);
    if (status == HEDDLE_OK)
        status = explain_and_run(sample, &plan);
    else
        assert_true(!plan.plan && !plan.sequence_plan);
    sample_plan_free(&plan);
    return status;
}

static heddle_status use_cramped(const char *sample) {
    return use(sample, cramped_options());
}

TEST(plans_explanations_packed_weights_and_workspaces) {
    for (const char *const *sample = samples; *sample; sample++) {
        sample_result(*sample);
        const char *words = strstr(*sample, "packed")     ? "packed weights"
                            : strstr(*sample, "sequence") ? "packed weights"
                            : strstr(*sample, "conv")     ? "the workspace"
                                                          : "an explanation";
        refuse_each((scenario){use_cramped, *sample, LIBC, .words = words});
    }
}

TEST(a_sequence_stays_as_it_was) {
    heddle_sequence *sequence = NULL;
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.kind = HEDDLE_LAYER_CONCAT;
    layer.parts = &(heddle_value){0};
    layer.part_count = 1;
    heddle_value value = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &value));
    for (heddle_value next = 1; next < 10; next++) {
        for (long number = 1; value < next; number++) {
            watch_allocations(LIBC, number, number);
            const heddle_status status = heddle_sequence_add_layer(sequence, &layer, &value);
            assert_int_equal(status, stop_watching() >= number ? HEDDLE_OUT_OF_MEMORY : HEDDLE_OK);
        }
        assert_int_equal(value, next);
    }
    heddle_sequence_free(sequence);
}

/* Once before, for OpenMP to start its threads. */
static void run_in_a_workspace(void *sample, const sample_plan *plan) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace_bytes = sample_workspace_bytes(plan);
    context.workspace = context.workspace_bytes ? malloc(context.workspace_bytes) : NULL;
    assert_ok(sample_run(plan, &context, &tensors));
    heddle_release_workspace();
    watch_allocations(EVERYBODY, 0, 0);
    const heddle_status status = sample_run(plan, &context, &tensors);
    const long of_packing = strstr(sample, "float16") ? 2 : 1; /* which widens the weights first */
    assert_int_equal(stop_watching(), strstr(sample, "packed=yes") ? of_packing : 0);
    assert_ok(status);
    assert_true(sample_agrees(&tensors, sample_result(sample)));
    free(context.workspace);
}

static void run_in_workspaces(bool all_candidates) {
    const heddle_plan_options options = cramped_options();
    for (const char *const *sample = samples; *sample; sample++) {
        sample_plan plan;
        assert_ok(sample_plan_create(*sample, &options, &plan));
        if (all_candidates)
            sample_visit_candidates(&plan, run_in_a_workspace, (void *)*sample);
        else
            run_in_a_workspace((void *)*sample, &plan);
        sample_plan_free(&plan);
    }
}

TEST(a_run_with_a_workspace_allocates_nothing) {
    run_in_workspaces(true);
}

TEST(nor_does_a_sequence_that_needs_none) {
    heddle_sequence *sequence = NULL;
    heddle_sequence_plan *plan = NULL;
    heddle_value input = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &input));
    assert_ok(heddle_sequence_add_output(sequence, input, HEDDLE_NHWC));
    assert_ok(heddle_sequence_plan_create(sequence, &(heddle_shape){1, 1, 1, 1, 0}, NULL, &plan));
    assert_int_equal(heddle_sequence_plan_workspace_bytes(plan), 0);
    float x = 3, y = 0;
    heddle_release_workspace();
    watch_allocations(EVERYBODY, 0, 0);
    assert_ok(heddle_sequence_run(plan, (const float *[]){&x}, (float *[]){&y}, NULL));
    assert_int_equal(stop_watching(), 0);
    assert_true(y == 3);
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
}

TEST(nor_does_the_log) {
    const char *path = scratch_path();
    const int original = redirect_stderr(path);
    heddle_set_verbose(true);
    run_in_workspaces(false);
    heddle_set_verbose(false);
    restore_stderr(original);
    assert_non_null(strstr(read_text(path), "| bitpack pass=unpack"));
}

/* ---- Tuning and plan files ---- */

static char plans_path[PATH_MAX], plans_text[16384];

/* The process keeps each path that it has met, so this spells a new one. */
static void restore_plans(void) {
    static int turn;
    const char *path = scratch_path();
    char *end = plans_path;
    for (int bits = ++turn; bits; bits /= 2)
        end = stpcpy(end, bits % 2 ? "/." : "//.");
    stpcpy(end, path);
    write_text(plans_path, plans_text);
}

static heddle_status tune(const char *sample) {
    const heddle_tuning tuning = {sizeof tuning, 1e-9, 3, .path = plans_path};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    options.tuning = &tuning;
    const heddle_status status = use(sample, options);

    const allocator_client watched = allocator.watched;
    allocator.watched = NOBODY;
    const char *text = read_text(plans_path), *added = text + strlen(plans_text);
    assert_memory_equal(text, plans_text, strlen(plans_text));
    assert_true(*added ? strstr(added, "model_ns=") && strchr(added, '\0')[-1] == '\n'
                       : status != HEDDLE_OK);
    allocator.watched = watched;
    return status;
}

static void refuse_warning(const char *message) {
    fail_msg("a warning: %s", message);
}

static void begin_plan_file(void) {
    heddle_set_warning_handler(refuse_warning);
    char *end = stpcpy(plans_text, "heddle-plans 1\n");
    while (end < plans_text + BUFSIZ) /* so that buffers must grow */
        end = stpcpy(end, "# A remark, which no failure may lose or cut short.\n");
}

TEST(tuning_into_a_file) {
    begin_plan_file();
    for (const hd_operation *const *operation = hd_operations; *operation; operation++)
        refuse_each((scenario){tune, sample_named((*operation)->name), LIBC, "a tensor to tune on",
                               restore_plans, 1});
}

static bool refuse_measuring(void *argument, const heddle_tuning_progress *progress) {
    (void)argument;
    fail_msg("%s is measured again", progress->problem);
    return false;
}

static heddle_status use_saved(const char *how) {
    const heddle_tuning tuning = {sizeof tuning, 1e-9, 3, .path = plans_path, refuse_measuring};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    options.tuning = &tuning;
    if (strcmp(how, "load") == 0)
        HD_TRY(heddle_load_plans(plans_path));
    if (strcmp(how, "set") == 0)
        HD_TRY(heddle_set_tuning(&tuning));
    assert_ok(heddle_set_tuning(NULL));
    return use(sample_named("rows"), options);
}

TEST(loading_a_file) {
    begin_plan_file();
    for (const hd_operation *const *operation = hd_operations; *operation; operation++) {
        restore_plans();
        assert_ok(tune(sample_named((*operation)->name)));
        snprintf(plans_text, sizeof plans_text, "%.16000s", read_text(plans_path));
    }
    static const char *const ways[] = {"load", "set", "options"};
    for (size_t i = 0; i < HD_COUNT(ways); i++)
        refuse_each((scenario){use_saved, ways[i], LIBC, "a saved plan", restore_plans, 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_probe_is_tried_again),
        cmocka_unit_test(machine_files),
        cmocka_unit_test(plans_explanations_packed_weights_and_workspaces),
        cmocka_unit_test(a_sequence_stays_as_it_was),
        cmocka_unit_test(a_run_with_a_workspace_allocates_nothing),
        cmocka_unit_test(nor_does_a_sequence_that_needs_none),
        cmocka_unit_test(nor_does_the_log),
        cmocka_unit_test(tuning_into_a_file),
        cmocka_unit_test(loading_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
