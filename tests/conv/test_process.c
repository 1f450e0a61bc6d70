/* Living in a process with other threads, other pools, and forks. */
#include "support/conv_case.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static conv_case shared_case;
static heddle_conv_plan *shared_plan;

static int set_up(void **state) {
    (void)state;
    const heddle_conv_problem problem = square_problem(32, 32, 40, 3, 1);
    shared_case = case_create(&problem, 1, false);
    case_expect(&shared_case);
    shared_plan = plan_for(&problem, NULL, 4);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    heddle_conv_plan_free(shared_plan);
    case_free(&shared_case);
    heddle_release_workspace();
    return 0;
}

/* Safe on any thread, as cmocka's assertions are not. */
static bool runs_right(const heddle_context *context) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = shared_case.x;
    args.weight = shared_case.weights;
    args.y = calloc((size_t)shared_case.sizes.y, sizeof(float));
    const bool right = heddle_conv_run(shared_plan, &args, context) == HEDDLE_OK &&
                       reference_error(args.y, shared_case.expected, shared_case.sizes.y) < 1e-5;
    free(args.y);
    return right;
}

TEST(a_forked_child_runs_on_threads_of_its_own) {
    assert_true(runs_right(NULL));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(runs_right(NULL) ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(runs_right(NULL));
}

TEST(inside_the_callers_parallel_region) {
    int right = 0;
#pragma omp parallel for num_threads(3) reduction(+ : right)
    for (int i = 0; i < 6; i++)
        right += runs_right(NULL);
    assert_int_equal(right, 6);
}

/* As a work-stealing pool may: it takes up another run while the first is unfinished. */
static void interrupting_pool(void *pool, int count, heddle_job *job, void *argument) {
    *(int *)pool += runs_right(NULL);
    last_job_first(NULL, count, job, argument);
}

TEST(on_a_callers_pool_of_one_thread_that_starts_other_runs) {
    int right = 0;
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = interrupting_pool;
    context.pool = &right;
    assert_true(runs_right(&context));
    assert_true(right > 0);
}

static void *plan_and_run(void *right) {
    heddle_conv_problem problem = square_problem(8, 8, 8, 3, 1);
    for (problem.batch = 1; problem.batch <= 10; problem.batch++) {
        heddle_conv_plan *plan = NULL;
        *(int *)right +=
            heddle_conv_plan_create(&problem, NULL, &plan) == HEDDLE_OK && runs_right(NULL);
        heddle_conv_plan_free(plan);
    }
    return NULL;
}

TEST(many_threads_share_a_plan_and_the_cache) {
    pthread_t threads[4];
    int right[4] = {0};
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, plan_and_run, &right[i]), 0);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(right[i], 10);
    }
}

/* First they spin for as long as OpenMP's runtime likes: LLVM's for 200 ms. */
TEST(threads_rest_between_calls) {
    const useconds_t half_a_second = 500000;
    assert_true(runs_right(NULL));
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
        cmocka_unit_test(many_threads_share_a_plan_and_the_cache),
        cmocka_unit_test(threads_rest_between_calls),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
