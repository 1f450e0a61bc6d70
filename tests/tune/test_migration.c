/* Entries that the first release wrote, for recorded CPUs and described GPUs. */
#include "saved/entry.h"
#include "saved/file.h"
#include "support/scratch.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define H100 "H100 capability=9.0 sms=132"
#define SOFTMAX "rows operation=softmax dtype=float16 shape=1575x1999x1"
#define EPYC "AMD EPYC isa=avx2 l1=32K/1 l2=512K/1 l3=32768K/2"
#define CONV "conv layout=nhwc packed=yes channels=64:64 size=56x56 kernel=3x3 padding=1:1x1:1"

static heddle_cpu cpus[4];
static heddle_gpu gpus[3];
static int warnings;

static void count_warning(const char *message) {
    warnings += strstr(message, "no solver offers") ? 1 : 1000;
}

static int describe_machines(void **state) {
    static const char *const files[] = {"machine/hosts/saved-format-1.xml",
                                        "machine/hosts/two-sockets.xml",
                                        "machine/hosts/chiplets.xml", "machine/hosts/arm.xml"};
    static const char *const names[] = {"H100", "A100", "T4"};
    (void)state;
    for (size_t i = 0; i < HD_COUNT(cpus); i++) {
        cpus[i] = (heddle_cpu)HEDDLE_CPU_INIT;
        assert_ok(heddle_cpu_load(files[i], &cpus[i]));
    }
    for (size_t i = 0; i < HD_COUNT(gpus); i++) {
        gpus[i] = (heddle_gpu)HEDDLE_GPU_INIT;
        assert_ok(heddle_gpu_find(names[i], &gpus[i]));
    }
    heddle_set_warning_handler(count_warning);
    return 0;
}

static void load(const char *path) {
    heddle_forget_plans();
    warnings = 0;
    assert_ok(heddle_load_plans(path));
}

/* The plan of the call that an entry stands for. `algorithm`, unless NULL, replaces its own. */
static hd_plan *plan_of(const char *line, const char *algorithm, hd_entry *entry) {
    hd_subject subject;
    assert_ok(hd_read_entry(line, strcspn(line, "\n"), entry, &subject));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    for (size_t i = 0; i < HD_COUNT(cpus); i++)
        if (strcmp(hd_cpu_words(&cpus[i]).text, entry->key.machine.text) == 0)
            options.cpu = &cpus[i];
    for (size_t i = 0; i < HD_COUNT(gpus); i++)
        if (strcmp(hd_gpu_words(&gpus[i]).text, entry->key.machine.text) == 0)
            options.gpu = &gpus[i];
    assert_true(options.cpu || options.gpu);
    options.threads = subject.threads;
    options.algorithm = algorithm ? algorithm : subject.algorithm;
    options.cold_weights = subject.cold_weights;
    options.max_workspace_bytes = (size_t)subject.max_workspace;
    hd_plan *plan = NULL;
    assert_ok(hd_plan_create(subject.operation, &subject.problem, &options, (void *)&plan));
    assert_true(hd_plan_workspace_bytes(plan) <= options.max_workspace_bytes);
    return plan;
}

static bool explains_migration(const hd_plan *plan) {
    heddle_explanation *explanation = NULL;
    assert_ok(hd_plan_explain(plan, &explanation));
    bool found = false;
    const heddle_fact *fact = NULL;
    for (size_t i = 0; (fact = heddle_explanation_fact(explanation, i)); i++)
        found |= strcmp(fact->name, "migrated") == 0 && strstr(fact->note, hd_choice_of(plan).text);
    heddle_explanation_free(explanation);
    return found;
}

typedef struct {
    const hd_words *saved;
    hd_words used;
} comparison;

static bool share_algorithm(const hd_words *a, const hd_words *b) {
    return strncmp(a->text, b->text, strcspn(a->text, " ") + 1) == 0;
}

static void check_not_nearer(void *visitor, const hd_plan *candidate) {
    const comparison *c = visitor;
    const hd_words other = hd_choice_of(candidate);
    if (share_algorithm(&other, c->saved) &&
        !(share_algorithm(&c->used, c->saved) &&
          hd_numbers_apart(&c->used, c->saved) <= hd_numbers_apart(&other, c->saved) + 1e-9))
        fail_msg("'%s' became '%s', not '%s'", c->saved->text, c->used.text, other.text);
}

/* The file must never change: users' files are like it. */
TEST(every_entry_is_used_as_it_is_or_as_its_nearest_candidate) {
    static const char path[] = "tune/candidates-format-1.txt";
    load(path);
    hd_plan_file file;
    assert_ok(hd_plan_file_open(path, &file));
    int kept = 0, migrated = 0;
    for (hd_plan_file cursor = file; hd_plan_file_next(&cursor);) {
        if (!cursor.is_entry)
            continue;
        hd_entry entry;
        hd_plan *plan = plan_of(cursor.line, NULL, &entry);
        assert_int_equal(plan->origin, HD_TUNED);
        assert_int_equal(plan->saved.line, cursor.number);
        comparison c = {&entry.choice, hd_choice_of(plan)};
        const bool is_kept = hd_has_words(&c.used, c.saved);
        assert_int_equal(explains_migration(plan), !is_kept);
        assert_ok(hd_visit_candidates(plan, check_not_nearer, &c));
        kept += is_kept;
        migrated += !is_kept;
        hd_plan_release(plan);
    }
    hd_plan_file_close(&file);
    assert_true(kept > 0 && migrated > 0);
    assert_int_equal(warnings, 0);
}

static int origin_of(const char *key, const char *choice, const char *algorithm) {
    char text[512];
    snprintf(text, sizeof text, "heddle-plans 1\n%s | %s | time_ns=5 model_ns=6\n", key, choice);
    const char *path = scratch_path();
    write_text(path, text);
    load(path);
    hd_entry entry;
    hd_plan *plan = plan_of(strchr(text, '\n') + 1, algorithm, &entry);
    const int origin = (int)plan->origin;
    hd_plan_release(plan);
    assert_int_equal(warnings, origin == HD_ENTRY_REFUSED);
    return origin;
}

TEST(a_migrated_plan_yields_to_the_options) {
    static const char key[] = H100 " | threads=0 | " SOFTMAX,
                      choice[] = "block blocks=1575 threads=256 threads_per_row=256";
    assert_int_equal(origin_of(key, choice, "block"), HD_TUNED);
    assert_int_equal(origin_of(key, choice, "split"), HD_MODELLED);
}

TEST(entries_that_no_release_wrote_are_refused) {
    static const char *const shapes[] = {
        "tile blocks=1575 threads=256 threads_per_row=256",
        "grid blocks=1575 threads=256 threads_per_row=256",
        "block blocks=1576 threads=256 threads_per_row=256",
        "block blocks=0 threads=256 threads_per_row=256",
        "block blocks=1575 threads=250 threads_per_row=250",
        "block blocks=1575 threads=2048 threads_per_row=2048",
        "block blocks=1575 threads=256 threads_per_row=128",
        "block blocks=1575 threads=256 threads_per_row=256 colour=red",
        "block threads=992",
        "warp blocks=99 threads=128 threads_per_row=8",
        "warp blocks=99 threads=128 threads_per_row=0",
        "cluster blocks=895 threads=128 threads_per_row=256",
        "split blocks=64 threads=128 threads_per_row=8192",
        "split blocks=64 threads=128 threads_per_row=9223372036854775680",
    };
    for (size_t i = 0; i < HD_COUNT(shapes); i++)
        if (origin_of(H100 " | threads=0 | " SOFTMAX, shapes[i], NULL) != HD_ENTRY_REFUSED)
            fail_msg("'%s' was taken", shapes[i]);
    assert_int_equal(origin_of("A100 capability=8.0 sms=108 | threads=0 | " SOFTMAX,
                               "cluster blocks=896 threads=128 threads_per_row=256", NULL),
                     HD_ENTRY_REFUSED);
    assert_int_equal(origin_of(EPYC " | threads=2 max_workspace=1000000 | " CONV,
                               "winograd-f6-fused workers=2 blocks=4 slices=1 width=17", NULL),
                     HD_ENTRY_REFUSED);
}

TEST(numbers_are_as_far_apart_as_their_ratios) {
    const hd_words a = {"warp blocks=7 late=0 own=9"}, b = {"warp late=1 blocks=1 other=5"};
    assert_true(fabs(hd_numbers_apart(&a, &b) - log(4 * 2)) < 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_is_used_as_it_is_or_as_its_nearest_candidate),
        cmocka_unit_test(a_migrated_plan_yields_to_the_options),
        cmocka_unit_test(entries_that_no_release_wrote_are_refused),
        cmocka_unit_test(numbers_are_as_far_apart_as_their_ratios),
    };
    return cmocka_run_group_tests(tests, describe_machines, NULL);
}
