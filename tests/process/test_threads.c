/* Many threads in the library at once. `make test-threads` runs this under ThreadSanitizer. */
#include "support/samples.h"
#include "support/scratch.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    FORKS = 40,
};

static sample_tensors tensors[THREADS];
static const heddle_context one_by_one = {sizeof one_by_one, .pool_function = last_job_first};

/* cmocka's assertions are for the main thread. */
static _Atomic int failures;
#define expect(condition) expect_at(condition, #condition, __LINE__)

static void expect_at(bool holds, const char *text, int line) {
    if (!holds && !failures++)
        printf("line %d: %s, after \"%s\"\n", line, text, heddle_error_message());
}

static int count_failures(void **state) {
    (void)state;
    return atomic_exchange(&failures, 0);
}

/* ---- A pool with a new thread for each job ---- */

typedef struct {
    pthread_t thread;
    pthread_barrier_t *start;
    heddle_job *job;
    void *argument;
    int index;
} member;

static void *run_member(void *argument) {
    const member *m = argument;
    pthread_barrier_wait(m->start);
    m->job(m->argument, m->index);
    return NULL;
}

static void thread_each(void *calls, int count, heddle_job *job, void *argument) {
    member members[THREADS];
    pthread_barrier_t start;
    assert_in_range(count, 1, THREADS);
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        members[i] = (member){.start = &start, job, argument, i};
        assert_int_equal(pthread_create(&members[i].thread, NULL, run_member, &members[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(members[i].thread, NULL);
    pthread_barrier_destroy(&start);
    if (calls)
        ++*(int *)calls;
}

/* ---- Runs ---- */

static void probe(void *cpus, int thread) {
    heddle_cpu *own = (heddle_cpu *)cpus + thread;
    *own = (heddle_cpu)HEDDLE_CPU_INIT;
    expect(heddle_cpu_probe(own) == HEDDLE_OK);
}

/* First of the tests, as a process that has probed never does again. */
TEST(the_first_use) {
    heddle_cpu cpus[THREADS];
    thread_each(NULL, THREADS, probe, cpus);
    assert_string_equal(cpus[0].name, cpus[THREADS - 1].name);
    for (const char *const *sample = samples; *sample; sample++)
        sample_result(*sample);
}

typedef struct {
    const char *sample;
    sample_plan plan;
    int parallel_loops;
} subject;

static subject subject_of(const char *sample) {
    const heddle_plan_options options = cramped_options();
    subject s = {.sample = sample};
    assert_ok(sample_plan_create(sample, &options, &s.plan));
    return s;
}

static void run_on_the_pool(void *visitor, const sample_plan *candidate) {
    subject *s = visitor;
    const heddle_context context = {sizeof context, .pool_function = thread_each,
                                    .pool = &s->parallel_loops};
    assert_ok(sample_run(candidate, &context, tensors));
    if (!sample_agrees(tensors, sample_result(s->sample)))
        fail_msg("%s is wrong", s->sample);
}

TEST(the_tasks_of_one_run_on_either_pool) {
    for (const char *const *sample = samples; *sample; sample++) {
        subject s = subject_of(*sample);
        sample_visit_candidates(&s.plan, run_on_the_pool, &s);
        if (!s.parallel_loops && !strstr(*sample, "merge"))
            fail_msg("%s is too small for threads", *sample);
        assert_ok(sample_run(&s.plan, NULL, tensors));
        assert_true(sample_agrees(tensors, sample_result(*sample)));
        sample_plan_free(&s.plan);
    }
}

static void run_and_explain(void *argument, int thread) {
    const subject *s = argument;
    heddle_explanation *explanation = NULL;
    expect(sample_run(&s->plan, &one_by_one, &tensors[thread]) == HEDDLE_OK);
    expect(sample_agrees(&tensors[thread], sample_result(s->sample)));
    expect(sample_explain(&s->plan, &explanation) == HEDDLE_OK);
    heddle_explanation_free(explanation);
}

TEST(one_plan_of_each_sample) {
    for (const char *const *sample = samples; *sample; sample++) {
        subject s = subject_of(*sample);
        thread_each(NULL, THREADS, run_and_explain, &s);
        sample_plan_free(&s.plan);
    }
}

/* ---- What the process shares ---- */

static bool replan(heddle_sequence *sequence, const heddle_plan_options *options) {
    heddle_sequence_plan *plan = NULL;
    const heddle_status status = sample_plan_sequence(sequence, options, &plan);
    heddle_sequence_plan_free(plan);
    return status == HEDDLE_OK;
}

static void plan_a_sequence(void *sequence, int thread) {
    heddle_plan_options options = cramped_options();
    options.algorithm = thread % 2 ? "direct-general" : NULL;
    for (int round = 0; round < 5; round++)
        expect(replan(sequence, &options));
}

TEST(plans_of_one_sequence_share_their_packings) {
    subject s = subject_of(sample_named("sequence"));
    thread_each(NULL, THREADS, plan_a_sequence, s.plan.sequence);
    run_and_explain(&s, 0);
    sample_plan_free(&s.plan);
}

static void churn_the_cache(void *argument, int thread) {
    (void)argument;
    const char *const *quick = samples; /* to plan */
    while (strstr(*quick, "conv"))
        quick++;
    for (int round = 0; round < 300; round++) {
        sample_plan plan;
        expect(sample_plan_create(quick[(round + thread / 2) % 20], NULL, &plan) == HEDDLE_OK);
        if (round % 50 == thread)
            heddle_set_plan_cache_limit(round % 100 == thread ? 0 : 16 << 10);
        expect(heddle_plan_cache_bytes() <= 16 << 10);
        expect(hd_chosen(plan.plan)->cycles > 0);
        sample_plan_free(&plan);
    }
}

TEST(the_cache_while_it_evicts_and_is_cleared) {
    heddle_set_plan_cache_limit(16 << 10);
    thread_each(NULL, THREADS, churn_the_cache, NULL);
    heddle_set_plan_cache_limit(4 << 20);
}

static void refuse_warning(const char *message) {
    expect(!message);
}

static const char *path;

static void tune_load_and_forget(void *argument, int thread) {
    (void)argument;
    const heddle_tuning tuning = {sizeof tuning, 1e-9, 2, .path = path};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    options.tuning = thread % 2 ? &tuning : NULL;
    for (const hd_operation *const *operation = hd_operations; *operation; operation++) {
        heddle_set_warning_handler(refuse_warning);
        expect(heddle_set_tuning(thread % 2 ? NULL : &tuning) == HEDDLE_OK);
        expect(sample_is_right(sample_named((*operation)->name), &options, NULL, &tensors[thread]));
        if (thread == 0)
            heddle_forget_plans();
        if (thread == 1)
            expect(heddle_load_plans(path) == HEDDLE_OK);
    }
}

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

TEST(tuning_and_one_plan_file) {
    path = scratch_path();
    thread_each(NULL, THREADS, tune_load_and_forget, NULL);
    assert_ok(heddle_set_tuning(NULL));
    heddle_forget_plans();
    for (const hd_operation *const *operation = hd_operations; *operation; operation++)
        assert_int_equal(occurrences(read_text(path), (*operation)->name), 1);
}

static void change_settings(void *argument, int thread) {
    (void)argument;
    for (int round = 0; round < 6; round++) {
        char words[32];
        snprintf(words, sizeof words, "threads is %d,", -1 - thread);
        expect(heddle_set_num_threads(-1 - thread) == HEDDLE_INVALID);
        heddle_set_verbose(true);
        heddle_set_reproducible(round % 2);
        expect(heddle_set_num_threads(round) == HEDDLE_OK);
        expect(sample_is_right(sample_named("rows"), NULL, &one_by_one, &tensors[thread]));
        heddle_release_workspace();
        expect(strstr(heddle_error_message(), words));
    }
}

TEST(settings_messages_and_the_log) {
    path = scratch_path();
    const int original = redirect_stderr(path);
    thread_each(NULL, THREADS, change_settings, NULL);
    restore_stderr(original);
    heddle_set_verbose(false);
    heddle_set_reproducible(false);
    assert_ok(heddle_set_num_threads(0));
    assert_int_equal(occurrences(read_text(path), "\nheddle_call | cpu"), 6 * THREADS - 1);
    assert_int_equal(occurrences(read_text(path), "time_ns="), 6 * THREADS);
}

/* ---- Forks ---- */

static atomic_bool forking;

/* Each of these takes a lock. The file's is the system's. */
static bool take_lock(int which, heddle_sequence *sequence) {
    const heddle_tuning tuning = {sizeof tuning, 0, 2, .path = path};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.threads = 1;
    if (which == 1)
        return replan(sequence, &options);
    if (which == 2)
        return heddle_set_tuning(&tuning) == HEDDLE_OK;
    heddle_forget_plans();
    return heddle_plan_cache_bytes() <= 4 << 20;
}

static void fork_or_take_locks(void *sequence, int thread) {
    while (thread > 0 && forking)
        expect(take_lock(thread, sequence));
    for (int i = 0; thread == 0 && i < FORKS && !failures; i++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(200);
            _exit(!(take_lock(1, sequence) && take_lock(2, sequence) && take_lock(3, sequence)));
        }
        int status = -1;
        expect(waitpid(child, &status, 0) == child && status == 0);
    }
    forking = false;
}

TEST(a_child_is_forked_while_other_threads_hold_locks) {
#ifdef HD_SANITIZE
    skip(); /* the sanitizers' own locks are not safe from forks */
#endif
    subject s = subject_of(sample_named("sequence"));
    heddle_sequence_plan_free(s.plan.sequence_plan); /* so that each plan packs anew */
    path = scratch_path();
    forking = true;
    thread_each(NULL, THREADS, fork_or_take_locks, s.plan.sequence);
    heddle_sequence_free(s.plan.sequence);
}

#define THREADED(test) cmocka_unit_test_teardown(test, count_failures)

int main(void) {
    const struct CMUnitTest tests[] = {
        THREADED(the_first_use),
        THREADED(the_tasks_of_one_run_on_either_pool),
        THREADED(one_plan_of_each_sample),
        THREADED(plans_of_one_sequence_share_their_packings),
        THREADED(the_cache_while_it_evicts_and_is_cleared),
        THREADED(tuning_and_one_plan_file),
        THREADED(settings_messages_and_the_log),
        THREADED(a_child_is_forked_while_other_threads_hold_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
