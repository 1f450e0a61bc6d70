/* Dividing work: the even split, and the parallel-for. */
#include "base/arithmetic.h"
#include "base/parallel.h"
#include "support/test.h"

#include <stdatomic.h>

TEST(an_even_split_covers_all_items_in_order) {
    for (int64_t items = 0; items < 70; items++) {
        for (int64_t parts = 1; parts < 20; parts++) {
            int64_t next = 0;
            for (int64_t index = 0; index < parts; index++) {
                const heddle_range range = heddle_split_evenly(items, parts, index);
                assert_int_equal(range.first, next);
                assert_in_range(range.count, items / parts, (items + parts - 1) / parts);
                next += range.count;
            }
            assert_int_equal(next, items);
            assert_int_equal(heddle_split_evenly(items, parts, parts).count, 0);
        }
    }
    assert_int_equal(heddle_split_evenly(5, 0, 0).count, 0);
    assert_int_equal(heddle_split_evenly(INT64_MAX, 2, 1).first, INT64_C(1) << 62);
}

enum {
    MOST_TASKS = 1000
};

static atomic_int visits[MOST_TASKS];

static void visit(const void *workers, int64_t index, int worker) {
    visits[index] += worker < *(const int *)workers ? 1 : 100;
}

TEST(a_parallel_for_runs_each_task_once) {
    static const int worker_counts[] = {1, 2, 3, 7, 200};
    heddle_context context = HEDDLE_CONTEXT_INIT;
    for (size_t i = 0; i < HD_COUNT(worker_counts); i++) {
        context.pool_function = worker_counts[i] > 3 ? last_job_first : NULL;
        for (int64_t count = 0; count < MOST_TASKS; count = 3 * count + 1) {
            hd_parallel_for(&context, worker_counts[i], count, visit, &worker_counts[i]);
            for (int64_t task = 0; task < MOST_TASKS; task++)
                assert_int_equal(atomic_exchange(&visits[task], 0), task < count);
        }
    }
}

/* Every task of the steps before has been counted, and none of those after. */
#define COUNTING_STEP(name, before, own)                                                           \
    static void name(const void *argument, int64_t index, int worker) {                            \
        (void)argument, (void)index, (void)worker;                                                 \
        const int done = visits[0]++;                                                              \
        visits[1] += done < (before) || done >= (before) + (own);                                  \
    }
COUNTING_STEP(first_step, 0, 50)
COUNTING_STEP(second_step, 50, 1)
COUNTING_STEP(third_step, 51, 3)

TEST(a_step_begins_when_the_one_before_is_done) {
    const hd_parallel_step steps[] = {{4, 50, first_step}, {2, 1, second_step}, {3, 3, third_step}};
    for (int threads = 1; threads < 20; threads++) {
        heddle_context context = HEDDLE_CONTEXT_INIT;
        context.pool_function = threads % 4 ? NULL : last_job_first;
        hd_default_pool(&context, &threads);
        hd_parallel_steps(&context, steps, HD_COUNT(steps), NULL);
        assert_int_equal(atomic_exchange(&visits[0], 0), 54);
        assert_int_equal(visits[1], 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_split_covers_all_items_in_order),
        cmocka_unit_test(a_parallel_for_runs_each_task_once),
        cmocka_unit_test(a_step_begins_when_the_one_before_is_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
