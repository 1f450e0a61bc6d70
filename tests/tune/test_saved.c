/* Tuning, and saved plans. Which candidate wins is left to chance: no test depends on a time. */
#include "saved/entry.h"
#include "support/conv_case.h"
#include "support/scratch.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBLEM "conv layout=nhwc channels=32:32 size=12x12 kernel=3x3 padding=1:1x1:1"
#define TIMES "time_ns=50 model_ns=60"

static char warnings[8192];
static int finished;
static const char *path;

static void note_warning(const char *message) {
    snprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), "%s\n", message);
}

static bool count_finished(void *cancel, const heddle_tuning_progress *progress) {
    finished += progress->finished;
    assert_true(!progress->finished ||
                (progress->seconds > 0 && progress->seconds <= progress->model_seconds));
    return !cancel;
}

static int start_afresh(void **state) {
    (void)state;
    heddle_forget_plans();
    heddle_set_warning_handler(note_warning);
    *warnings = '\0';
    finished = 0;
    path = scratch_path();
    return 0;
}

static heddle_tuning brief_tuning(void) {
    return (heddle_tuning){sizeof(heddle_tuning), 0.002, 3, .path = path, count_finished};
}

static heddle_plan_options one_thread(const heddle_tuning *tuning) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    options.tuning = tuning;
    return options;
}

typedef struct {
    const char *algorithm;
    int64_t line, refused_line; /* -1 if the explanation has none */
    size_t workspace_bytes;
} choice;

static choice choice_for(int64_t batch, heddle_plan_options options) {
    heddle_conv_problem problem = square_problem(32, 32, 12, 3, 1);
    problem.batch = batch;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
    const choice c = {heddle_conv_plan_algorithm(plan), conv_fact(plan, "saved_line"),
                      conv_fact(plan, "refused_line"), heddle_conv_plan_workspace_bytes(plan)};
    heddle_conv_plan_free(plan);
    return c;
}

/* A file in which each @ stands for this machine. */
static void write_plans(const char *text) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    char expanded[8192] = "", *end = expanded;
    for (; *text; text++)
        end = stpcpy(end, *text == '@' ? hd_cpu_words(&cpu).text : (char[]){*text, '\0'});
    write_text(path, expanded);
}

static int count_lines(void) {
    int lines = 0;
    for (const char *c = read_text(path); *c; c++)
        lines += *c == '\n';
    return lines;
}

TEST(tuned_plans_are_right_and_are_measured_once) {
    const heddle_tuning tuning = brief_tuning();
    heddle_plan_options options = one_thread(&tuning);
    for (int variant = 0; variant < 5; variant++) {
        heddle_conv_problem problem = square_problem(24, 40, 11, 3, 1);
        problem.pass = (heddle_conv_pass)(variant % 3);
        problem.packed_weights = variant >= 3;
        problem.post_op_count = variant == 3;
        problem.post_ops[0] = (heddle_post_op){HEDDLE_POST_SUM, .scale = 1};
        options.cold_weights = variant == 0;
        for (int repeat = 0; repeat < 2; repeat++) {
            heddle_conv_plan *plan = NULL;
            assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
            assert_int_equal(conv_fact(plan, "saved_line"), variant + 2);
            assert_int_equal(finished, variant + 1);
            conv_case c = case_create(&problem, 1, false);
            case_expect(&c);
            case_run(&c, plan, NULL);
            case_compare(&c, plan, 2e-5);
            case_free(&c);
            heddle_conv_plan_free(plan);
            heddle_forget_plans();
        }
    }
    assert_string_equal(warnings, "");
}

TEST(a_saved_plan_takes_the_place_of_a_cached_one) {
    const char *modelled = choice_for(1, one_thread(NULL)).algorithm;
    write_plans("heddle-plans 1\n@ | threads=1 | " PROBLEM " | winograd-f2-staged | " TIMES);
    assert_ok(heddle_load_plans(path));
    assert_string_equal(choice_for(1, one_thread(NULL)).algorithm, "winograd-f2-staged");
    assert_int_equal(choice_for(2, one_thread(NULL)).line, -1);
    heddle_forget_plans();
    assert_string_equal(choice_for(1, one_thread(NULL)).algorithm, modelled);
    assert_string_not_equal(modelled, "winograd-f2-staged");
}

TEST(joined_and_pasted_files_are_read) {
    write_plans("heddle-plans 1\n\xEF\xBB\xBFheddle-plans 1\n"
                "@\xC2\xA0| threads=1 | " PROBLEM " | winograd-f2-staged | " TIMES);
    assert_ok(heddle_load_plans(path));
    assert_int_equal(choice_for(1, one_thread(NULL)).line, 3);
    assert_string_equal(warnings, "");
}

TEST(a_saved_plan_yields_to_the_options) {
    write_plans("heddle-plans 1\n@ | threads=1 | " PROBLEM " | winograd-f6-staged | " TIMES);
    assert_ok(heddle_load_plans(path));
    heddle_plan_options options[5];
    for (size_t i = 0; i < HD_COUNT(options); i++)
        options[i] = one_thread(NULL);
    options[0].algorithm = "direct";
    options[1].max_workspace_bytes = 64 << 10;
    options[2].reproducible = true;
    options[3].threads = 2;
    options[4].algorithm = "winograd";
    for (size_t i = 0; i < HD_COUNT(options); i++)
        assert_int_equal(choice_for(1, options[i]).line, i == 4 ? 2 : -1);

    const heddle_tuning tuning = brief_tuning();
    options[1].tuning = options[2].tuning = &tuning;
    assert_int_equal(choice_for(1, options[2]).line, -1);
    assert_int_equal(choice_for(1, options[1]).line, 3);
    assert_in_range(choice_for(1, options[1]).workspace_bytes, 0, 64 << 10);
    assert_int_equal(choice_for(1, one_thread(NULL)).line, 2);
    assert_string_equal(warnings, "");
}

TEST(bad_entries_are_reported_with_their_lines_and_not_used) {
    static const char *const entries[][2] = {
        {"@ | threads=1 | " PROBLEM " | direct-general", "4 columns"},
        {"@ | threads=1 | " PROBLEM " | direct-general | time_ns=5", "model_ns is 0"},
        {"@ | threads=1 | " PROBLEM " | | " TIMES, "column 4 is empty"},
        {"@ | threads=one | " PROBLEM " | direct-general | " TIMES, "threads is 'one'"},
        {"@ | threads=0 | " PROBLEM " | direct-general | " TIMES, "threads is 0"},
        {"@ | threads=1 | " PROBLEM " groups=5 | direct-general | " TIMES, "no multiple of groups"},
        {"@ | threads=1 | " PROBLEM " colour=red | direct-general | " TIMES, "'colour=red'"},
        {"@ | threads=1 | fft size=8 | direct-general | " TIMES, "'fft' is not the name"},
        {"@ | threads=1 | " PROBLEM " | direct-1x1 | " TIMES, "no solver offers the plan"},
        {"@ | threads=1 | " PROBLEM " | direct | " TIMES, "no solver offers"},
        {"@ | threads=1 | " PROBLEM " | direct-general workers=64 | " TIMES, "no solver offers"},
        {"@ | threads=1 | " PROBLEM " | winograd-f4-fused width=-16 | " TIMES, "no solver offers"},
        {"@ | threads=1 max_workspace=1 | " PROBLEM " | direct-general | " TIMES,
         "least workspace"},
    };
    for (size_t i = 0; i < HD_COUNT(entries); i++) {
        char text[1024];
        snprintf(text, sizeof text, "heddle-plans 1\n\n%s\n", entries[i][0]);
        start_afresh(NULL);
        write_plans(text);
        assert_ok(heddle_load_plans(path));
        assert_int_equal(choice_for(1, one_thread(NULL)).line, -1);
        if (!strstr(warnings, ":3: the entry is not used") || !strstr(warnings, entries[i][1]) ||
            strchr(warnings, '\n')[1])
            fail_msg("%s gave: %s", entries[i][0], warnings);
    }
}

TEST(tuning_mends_its_own_entry_and_keeps_all_other_lines) {
#define OTHERS                                                                                     \
    "# mine\nheddle-plans 1\n"                                                                     \
    "Z80 isa=avx2 | threads=1 | " PROBLEM " | winograd-f2-staged | " TIMES "\n"                    \
    "damaged \xFF\n"
    write_plans(OTHERS "@ | threads=1 | " PROBLEM " | winograd-f9 | " TIMES "\n# last");
    assert_ok(heddle_load_plans(path));
    assert_int_equal(choice_for(1, one_thread(NULL)).refused_line, 5);
    heddle_tuning tuning = brief_tuning();
    assert_int_equal(choice_for(1, one_thread(&tuning)).line, 5);
    assert_int_equal(choice_for(2, one_thread(&tuning)).line, 7);
    assert_memory_equal(read_text(path), OTHERS, strlen(OTHERS));
    assert_null(strstr(read_text(path), "winograd-f9"));

    heddle_forget_plans();
    tuning.again = true;
    for (int repeat = 0; repeat < 2; repeat++)
        assert_int_equal(choice_for(2, one_thread(&tuning)).line, 7);
    assert_int_equal(finished, 3);
    assert_int_equal(count_lines(), 7);
}

TEST(other_files_are_neither_read_nor_written) {
    const heddle_tuning tuning = brief_tuning();
    assert_fails(heddle_load_plans(path), HEDDLE_SYSTEM_ERROR, "No such file");
    write_text(path, "heddle-plans 2\n");
    assert_fails(heddle_load_plans(path), HEDDLE_UNSUPPORTED, "reads only 'heddle-plans 1'");
    assert_fails(heddle_set_tuning(&tuning), HEDDLE_UNSUPPORTED, "'heddle-plans 2'");
    write_text(path, "my thesis");
    assert_fails(heddle_set_tuning(&tuning), HEDDLE_INVALID, ":1: this is not a plan file");
    assert_string_equal(read_text(path), "my thesis");
    assert_fails(heddle_load_plans("/dev/zero"), HEDDLE_INVALID, "longer than the limit");
}

TEST(processes_share_a_file_without_losing_entries) {
    enum {
        PROCESSES = 4,
        EACH = 8
    };
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        heddle_tuning tuning = brief_tuning();
        tuning.seconds = 1e-9;
        for (int i = 0; i < EACH; i++)
            choice_for(1 + process * EACH + i, one_thread(&tuning));
        _exit(finished != EACH);
    }
    for (int process = 0, status = 0; process < PROCESSES; process++)
        assert_true(wait(&status) > 0 && status == 0);
    assert_int_equal(count_lines(), 1 + PROCESSES * EACH);
    assert_ok(heddle_load_plans(path));
    for (int batch = 1; batch <= PROCESSES * EACH; batch++)
        assert_true(choice_for(batch, one_thread(NULL)).line > 1);
    assert_string_equal(warnings, "");
}

TEST(cancelling_bad_settings_and_other_machines) {
    const heddle_conv_problem problem = square_problem(8, 8, 8, 3, 1);
    heddle_tuning tuning = brief_tuning();
    heddle_plan_options options = one_thread(&tuning);
    heddle_conv_plan *plan = NULL;
    tuning.argument = &tuning;
    assert_fails(heddle_conv_plan_create(&problem, &options, &plan), HEDDLE_CANCELLED, "cancelled");
    assert_null(plan);
    assert_int_equal(count_lines(), 1);
    tuning.candidates = 65;
    assert_fails(heddle_conv_plan_create(&problem, &options, &plan), HEDDLE_INVALID, "candidates");
    tuning.seconds = -1;
    assert_fails(heddle_set_tuning(&tuning), HEDDLE_INVALID, "seconds is -1");

    heddle_cpu other = HEDDLE_CPU_INIT;
    tuning = brief_tuning();
    options.cpu = &other;
    assert_fails(heddle_conv_plan_create(&problem, &options, &plan), HEDDLE_UNSUPPORTED,
                 "this machine is another");
    options.tuning = NULL;
    assert_ok(heddle_set_tuning(&tuning));
    assert_int_equal(choice_for(1, options).line, -1);
    assert_int_equal(choice_for(1, one_thread(NULL)).line, 2);
    assert_ok(heddle_set_tuning(NULL));
    assert_int_equal(choice_for(2, one_thread(NULL)).line, -1);
}

/* The file must never change: users' files are like it. */
TEST(the_sample_of_format_1_is_understood) {
    assert_ok(heddle_load_plans("tune/plans-format-1.txt"));
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_load("machine/hosts/saved-format-1.xml", &cpu));
    heddle_plan_options options = one_thread(NULL);
    options.cpu = &cpu;
    assert_string_equal(choice_for(1, options).algorithm, "winograd-f2-staged");

    options.threads = 2;
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        heddle_conv_problem problem = square_problem(64, 64, 56, 3, 1);
        problem.pass = pass;
        problem.packed_weights = pass == HEDDLE_CONV_FORWARD;
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        assert_int_equal(conv_fact(plan, "saved_line"), 2 + pass);
        heddle_conv_plan_free(plan);
    }
    assert_string_equal(warnings, "");
}

int main(void) {
#define CASE(name) cmocka_unit_test_setup(name, start_afresh)
    const struct CMUnitTest tests[] = {
        CASE(tuned_plans_are_right_and_are_measured_once),
        CASE(a_saved_plan_takes_the_place_of_a_cached_one),
        CASE(joined_and_pasted_files_are_read),
        CASE(a_saved_plan_yields_to_the_options),
        CASE(bad_entries_are_reported_with_their_lines_and_not_used),
        CASE(tuning_mends_its_own_entry_and_keeps_all_other_lines),
        CASE(other_files_are_neither_read_nor_written),
        CASE(processes_share_a_file_without_losing_entries),
        CASE(cancelling_bad_settings_and_other_machines),
        CASE(the_sample_of_format_1_is_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
