/* Workers compute in the caller's floating-point mode, and get their own back. */
#include "base/parallel.h"
#include "support/test.h"

#include <fenv.h>
#include <float.h>
#include <pthread.h>

enum {
    WORKERS = 3
};

/* ---- Modes, and how arithmetic tells them apart ---- */

enum {
    FLUSHES_RESULTS = 1,
    FLUSHES_INPUTS = 2,
    ROUNDS_UP = 4,
    ROUNDS_DOWN = 8,
};

static int observed_mode(void) {
    volatile float least = FLT_MIN, denormal = FLT_TRUE_MIN, one = 1;
    const union {
        float value;
        uint32_t bits;
    } half = {least / 2};
    const volatile int mode = /* or the compiler may work it out after the next change of mode */
        (half.bits == 0) * FLUSHES_RESULTS | (denormal * 0x1p100F == 0) * FLUSHES_INPUTS |
        (one + least > 1) * ROUNDS_UP | (one - least < 1) * ROUNDS_DOWN;
    return mode;
}

/* Arm has one bit for both kinds of flushing. */
static void set_mode(int mode) {
    fesetenv(FE_DFL_ENV);
    fesetround(mode & ROUNDS_UP ? FE_UPWARD : mode & ROUNDS_DOWN ? FE_DOWNWARD : FE_TONEAREST);
    fenv_t environment;
    fegetenv(&environment);
#if defined(__x86_64__)
    environment.__mxcsr |=
        (mode & FLUSHES_RESULTS ? 1 << 15 : 0) | (mode & FLUSHES_INPUTS ? 64 : 0);
#elif defined(__aarch64__)
    environment.__fpcr |= mode & (FLUSHES_RESULTS | FLUSHES_INPUTS) ? 1 << 24 : 0;
#endif
    fesetenv(&environment);
}

static const int modes[] = {0, FLUSHES_RESULTS, FLUSHES_INPUTS, ROUNDS_UP,
                            ROUNDS_DOWN | FLUSHES_RESULTS | FLUSHES_INPUTS};

static int as_observed(int mode) {
    set_mode(mode);
    const int observed = observed_mode();
    set_mode(0);
    return observed;
}

/* ---- Runs ---- */

static int seen[WORKERS];

static void observe(const void *argument, int64_t index, int worker) {
    (void)argument, (void)worker;
    seen[index] = observed_mode();
}

static void assert_all_seen_in(int mode) {
    for (int i = 0; i < WORKERS; i++) {
        assert_int_equal(seen[i], as_observed(mode));
        seen[i] = -1;
    }
}

static void check_tasks_follow(const heddle_context *context, int mode) {
    set_mode(mode);
    hd_parallel_for(context, WORKERS, WORKERS, observe, NULL);
    assert_all_seen_in(mode);
    set_mode(mode);
    hd_parallel_steps(context, &(hd_parallel_step){WORKERS, WORKERS, observe}, 1, NULL);
    assert_all_seen_in(mode);
}

TEST(the_modes_can_be_told_apart) {
    assert_int_equal(as_observed(0), 0);
    for (size_t i = 1; i < HD_COUNT(modes); i++)
        assert_int_equal(as_observed(modes[i]) & modes[i], modes[i]);
}

TEST(on_openmps_threads) {
    const int threads = WORKERS;
    heddle_context context = HEDDLE_CONTEXT_INIT;
    hd_default_pool(&context, &threads);
    for (size_t own = 0; own < HD_COUNT(modes); own++) {
#pragma omp parallel num_threads(WORKERS)
        set_mode(modes[own]);
        for (size_t callers = 0; callers < HD_COUNT(modes); callers++)
            check_tasks_follow(&context, modes[callers]);
        set_mode(modes[own]);
#pragma omp parallel for num_threads(WORKERS)
        for (int i = 0; i < WORKERS; i++)
            seen[i] = observed_mode();
        assert_all_seen_in(modes[own]);
    }
}

typedef struct {
    int own_mode, mode_afterwards, index;
    heddle_job *job;
    void *argument;
} pool_thread;

static void *serve(void *argument) {
    pool_thread *thread = argument;
    set_mode(thread->own_mode);
    thread->job(thread->argument, thread->index);
    thread->mode_afterwards = observed_mode();
    return NULL;
}

static void pool_in_a_mode(void *mode, int count, heddle_job *job, void *argument) {
    for (int index = 0; index < count; index++) {
        pool_thread thread = {*(const int *)mode, -1, index, job, argument};
        pthread_t id;
        assert_int_equal(pthread_create(&id, NULL, serve, &thread), 0);
        assert_int_equal(pthread_join(id, NULL), 0);
        assert_int_equal(thread.mode_afterwards, thread.own_mode);
    }
}

TEST(on_a_callers_pool) {
    for (size_t own = 0; own < HD_COUNT(modes); own++) {
        int mode = as_observed(modes[own]);
        const heddle_context context = {sizeof context, .pool_function = pool_in_a_mode,
                                        .pool = &mode};
        for (size_t callers = 0; callers < HD_COUNT(modes); callers++)
            check_tasks_follow(&context, modes[callers]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_modes_can_be_told_apart),
        cmocka_unit_test(on_openmps_threads),
        cmocka_unit_test(on_a_callers_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
