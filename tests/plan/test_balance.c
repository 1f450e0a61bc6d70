/* The properties of cache balance and thread balance, on random sizes. */
#include "check/reference/compare.h"
#include "support/test.h"

static uint64_t random_state = 1;

static int64_t pick(int64_t count) {
    return reference_below(&random_state, count);
}

TEST(a_round_is_as_many_blocks_as_fit) {
    for (int i = 0; i < 20000; i++) {
        const int64_t blocks = 1 + pick(100), bytes = 1 + pick(1000), cache = pick(100000);
        const int tensors = 1 + (int)pick(2);
        const int64_t round = heddle_balance_cache(blocks, bytes, tensors, cache);
        assert_in_range(round, 1, blocks);
        assert_true(round == 1 || round * bytes * tensors <= cache);
        assert_true(round == blocks || (round + 1) * bytes * tensors > cache);
    }
}

TEST(cache_balance_takes_extreme_arguments) {
    assert_int_equal(heddle_balance_cache(5, INT64_MAX, 2, INT64_MAX), 1);
    assert_int_equal(heddle_balance_cache(5, 0, 2, 0), 5);
    assert_int_equal(heddle_balance_cache(0, 1, 1, 1), 0);
    assert_int_equal(heddle_balance_cache(5, -1, 1, 1), 0);
}

static int64_t size_of(heddle_task task) {
    return task.blocks.count * task.batch.count * task.space.count;
}

enum {
    MOST = 12 /* along each axis */
};

static void mark(heddle_task t, int owners[MOST][MOST][MOST]) {
    for (int64_t c = t.blocks.first; c < t.blocks.first + t.blocks.count; c++)
        for (int64_t n = t.batch.first; n < t.batch.first + t.batch.count; n++)
            for (int64_t s = t.space.first; s < t.space.first + t.space.count; s++)
                assert_int_equal(owners[c][n][s]++, 0);
}

TEST(every_element_is_in_one_task_and_spare_threads_have_none) {
    for (int i = 0; i < 3000; i++) {
        const heddle_extent work = {1 + pick(MOST), 1 + pick(MOST), 1 + pick(MOST)};
        const int threads = 1 + i % 64;
        const heddle_extent parts = heddle_balance_threads(work, threads);
        const int64_t tasks = parts.blocks * parts.batch * parts.space;
        assert_in_range(tasks, 1, threads);

        int owners[MOST][MOST][MOST] = {0};
        int64_t covered = 0;
        for (int thread = 0; thread < threads + 1; thread++) {
            const heddle_task task = heddle_balanced_task(work, parts, thread);
            assert_int_equal(size_of(task) > 0, thread < tasks);
            assert_true(task.blocks.first + task.blocks.count <= work.blocks);
            assert_true(task.batch.first + task.batch.count <= work.batch);
            assert_true(task.space.first + task.space.count <= work.space);
            mark(task, owners);
            covered += size_of(task);
        }
        assert_int_equal(covered, work.blocks * work.batch * work.space);
    }
}

static void assert_parts(heddle_extent work, int threads, heddle_extent expected) {
    const heddle_extent parts = heddle_balance_threads(work, threads);
    assert_memory_equal(&parts, &expected, sizeof parts);
}

TEST(channels_come_first_then_the_batch_then_space) {
    for (int threads = 1; threads <= 64; threads++)
        assert_parts((heddle_extent){threads + pick(99), 64, 64}, threads,
                     (heddle_extent){threads, 1, 1});
    assert_parts((heddle_extent){4, 64, 64}, 16, (heddle_extent){4, 4, 1});
    assert_parts((heddle_extent){4, 2, 64}, 16, (heddle_extent){4, 2, 2});
    assert_parts((heddle_extent){2, 2, 2}, 64, (heddle_extent){2, 2, 2});
}

TEST(blocks_that_do_not_divide_the_threads_leave_few_idle) {
    for (int i = 0; i < 2000; i++) {
        const int threads = 2 + (int)pick(63);
        const heddle_extent work = {1 + pick(threads - 1), 1 + pick(64), 10000};
        const heddle_task largest =
            heddle_balanced_task(work, heddle_balance_threads(work, threads), 0);
        assert_true(size_of(largest) * threads * 8 <= work.blocks * work.batch * work.space * 9);
    }
}

TEST(thread_balance_takes_bad_and_extreme_arguments) {
    const heddle_extent none = {0, 0, 0}, huge = {3, INT64_MAX, INT64_MAX};
    assert_parts((heddle_extent){4, 0, 4}, 2, none);
    assert_parts(huge, 0, none);
    assert_parts(huge, 6, (heddle_extent){3, 2, 1});
    assert_int_equal(size_of(heddle_balanced_task(huge, none, 0)), 0);
    assert_int_equal(size_of(heddle_balanced_task(huge, huge, -1)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_is_as_many_blocks_as_fit),
        cmocka_unit_test(cache_balance_takes_extreme_arguments),
        cmocka_unit_test(every_element_is_in_one_task_and_spare_threads_have_none),
        cmocka_unit_test(channels_come_first_then_the_batch_then_space),
        cmocka_unit_test(blocks_that_do_not_divide_the_threads_leave_few_idle),
        cmocka_unit_test(thread_balance_takes_bad_and_extreme_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
