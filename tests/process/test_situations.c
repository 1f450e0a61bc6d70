/* Every operation in a process with forks, other pools and strange machines. */
#include "support/samples.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sample_tensors tensors[3];

static int set_up(void **state) {
    (void)state;
    for (const char *const *sample = samples; *sample; sample++)
        sample_result(*sample);
    return 0;
}

/* Names the first that is wrong, or returns "". Any thread may call it, with tensors of its own. */
static const char *wrong_sample(heddle_plan_options options, const heddle_context *context,
                                sample_tensors *own) {
    for (const char *const *sample = samples; *sample; sample++)
        if (!sample_is_right(*sample, &options, context, own))
            return *sample;
    return "";
}

#define assert_all_right(options, context)                                                         \
    assert_string_equal(wrong_sample(options, context, tensors), "")

TEST(a_forked_child_runs_on_threads_of_its_own) {
    assert_all_right(cramped_options(), NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(300);
        _exit(*wrong_sample(cramped_options(), NULL, tensors));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_all_right(cramped_options(), NULL);
}

TEST(inside_the_callers_parallel_region) {
    const char *wrong[3];
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 3; i++)
        wrong[i] = wrong_sample(cramped_options(), NULL, &tensors[i]);
    for (int i = 0; i < 3; i++)
        assert_string_equal(wrong[i], "");
}

/* As a work-stealing pool may: it takes up another run while the first is unfinished. */
static void interrupting_pool(void *interruptions, int count, heddle_job *job, void *argument) {
    assert_true(sample_is_right(sample_named("rows operation=layer-norm pass=backward"), NULL, NULL,
                                &tensors[1]));
    ++*(int *)interruptions;
    last_job_first(NULL, count, job, argument);
}

TEST(on_a_callers_pool_of_one_thread_that_starts_other_runs) {
    int interruptions = 0;
    const heddle_context context = {sizeof context, .pool_function = interrupting_pool,
                                    .pool = &interruptions};
    assert_all_right(cramped_options(), &context);
    assert_true(interruptions > 0);
}

static void run_candidate(void *sample, const sample_plan *candidate) {
    const heddle_context context = {sizeof context, .pool_function = last_job_first};
    assert_ok(sample_run(candidate, &context, tensors));
    if (!sample_agrees(tensors, sample_result(sample)))
        fail_msg("%s is wrong", (const char *)sample);
}

TEST(machines_that_report_strange_caches) {
    static const int64_t caches[][3] = {
        {0, 0, 0}, {32 << 10, 256 << 10, 0}, {32 << 10, 32 << 10, 1 << 20}, {1, 1, 1}};
    heddle_plan_options options = cramped_options();
    heddle_cpu cpu = *options.cpu;
    options.cpu = &cpu;
    for (size_t i = 0; i < HD_COUNT(caches); i++) {
        cpu.l1.bytes = caches[i][0];
        cpu.l2.bytes = caches[i][1];
        cpu.l3.bytes = caches[i][2];
        for (const char *const *sample = samples; *sample; sample++) {
            sample_plan plan;
            assert_ok(sample_plan_create(*sample, &options, &plan));
            sample_visit_candidates(&plan, run_candidate, (void *)*sample);
            sample_plan_free(&plan);
        }
    }
}

/* First they spin for as long as OpenMP's runtime likes: LLVM's for 200 ms. */
TEST(threads_rest_between_calls) {
    const useconds_t half_a_second = 500000;
    const heddle_plan_options options = cramped_options();
    assert_true(sample_is_right(samples[0], &options, NULL, tensors));
    usleep(half_a_second);
    const clock_t before = clock();
    usleep(half_a_second);
    assert_true(clock() - before < CLOCKS_PER_SEC / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forked_child_runs_on_threads_of_its_own),
        cmocka_unit_test(inside_the_callers_parallel_region),
        cmocka_unit_test(on_a_callers_pool_of_one_thread_that_starts_other_runs),
        cmocka_unit_test(machines_that_report_strange_caches),
        cmocka_unit_test(threads_rest_between_calls),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
