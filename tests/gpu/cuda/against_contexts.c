/* Runs among what else a program does with CUDA: contexts, streams, graphs, threads and fork(). */
#include "cuda/driver.h"
#include "gpu/cuda/real_driver.h"
#include "heddle/heddle.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

_Static_assert(sizeof(hd_cuda_launch_attribute) == sizeof(CUlaunchAttribute) &&
                   offsetof(hd_cuda_launch_attribute, values) ==
                       offsetof(CUlaunchAttribute, value) &&
                   sizeof(hd_cuda_launch_config) == sizeof(CUlaunchConfig) &&
                   offsetof(hd_cuda_launch_config, attributes) == offsetof(CUlaunchConfig, attrs),
               "the structs must be those of cuda.h");

enum {
    VALUES = 1 << 22,
    THREADS = 4,
};

static heddle_gpu gpu = HEDDLE_GPU_INIT;

/* A batch norm that needs a cooperative launch, a workspace, and more shared memory than the
 * default. It turns 1, 3, 1, 3 and so on into -1, 1, -1, 1. */
typedef struct {
    heddle_batch_norm_plan *plan;
    heddle_batch_norm_args args;
} job;

static job start(const heddle_gpu *planned) {
    static float x[VALUES];
    for (int i = 0; i < VALUES; i++)
        x[i] = i % 2 ? 3 : 1;
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    problem.batch = VALUES;
    problem.channels = 1;
    options.gpu = planned;
    options.algorithm = "grid";
    job j = {.args = HEDDLE_BATCH_NORM_ARGS_INIT};
    assert_ok(heddle_batch_norm_plan_create(&problem, &options, &j.plan));
    assert_ok(heddle_cuda_allocate(0, sizeof x, &j.args.y));
    assert_ok(heddle_cuda_copy(0, j.args.y, x, sizeof x));
    assert_ok(heddle_cuda_synchronize(0, NULL));
    j.args.x = j.args.y;
    return j;
}

static heddle_status run(const job *j, void *stream) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.stream = stream;
    return heddle_batch_norm_run(j->plan, &j->args, &context);
}

static void finish(job *j, void *stream, float first_value) {
    float found = NAN;
    assert_ok(heddle_cuda_synchronize(0, stream));
    assert_ok(heddle_cuda_copy(0, &found, j->args.y, sizeof found));
    assert_true(fabsf(found - first_value) < 1e-4F);
    assert_ok(heddle_cuda_free(0, j->args.y));
    heddle_batch_norm_plan_free(j->plan);
}

static void run_whole(void) {
    job j = start(&gpu);
    assert_ok(run(&j, NULL));
    finish(&j, NULL, -1);
}

static CUcontext current_context(void) {
    CUcontext context = NULL;
    assert_driver(cuCtxGetCurrent, &context);
    return context;
}

static void enter_primary_context(void) {
    CUcontext context = NULL;
    assert_driver(cuDevicePrimaryCtxRetain, &context, 0);
    assert_driver(cuCtxSetCurrent, context);
}

/* It comes first, so that the kernel is loaded during the capture. */
TEST(the_first_run_can_be_captured) {
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CUgraphExec launchable = NULL;
    enter_primary_context();
    job j = start(&gpu);
    assert_driver(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_driver(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(run(&j, stream));
    assert_driver(cuStreamEndCapture, stream, &graph);
    assert_driver(cuGraphInstantiateWithFlags, &launchable, graph, 0);
    assert_driver(cuGraphLaunch, launchable, stream);
    finish(&j, stream, -1);
    assert_driver(cuCtxSetCurrent, NULL);
}

TEST(a_thread_without_a_context_is_left_without_one) {
    run_whole();
    assert_null(current_context());
}

TEST(a_stream_brings_its_own_context) {
    CUcontext own = NULL;
    CUstream stream = NULL;
    assert_driver(cuCtxCreate_v4, &own, NULL, 0, 0);
    assert_driver(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    job j = start(&gpu);
    assert_driver(cuCtxSetCurrent, NULL);
    assert_ok(run(&j, stream));
    assert_ok(heddle_cuda_synchronize(0, stream));
    assert_null(current_context());
    assert_driver(cuCtxSetCurrent, own);
    finish(&j, stream, -1);
    assert_driver(cuCtxDestroy_v2, own);
}

TEST(runs_go_on_after_a_reset) {
    run_whole();
    assert_driver(cuDevicePrimaryCtxReset_v2, 0);
    run_whole();
    enter_primary_context();
    assert_driver(cuDevicePrimaryCtxReset_v2, 0);
    run_whole();
    assert_driver(cuCtxSetCurrent, NULL);
}

/* Returns null if all runs went well. */
static void *run_often(void *j) {
    for (int i = 0; i < 200; i++)
        if (run(j, CU_STREAM_PER_THREAD) != HEDDLE_OK)
            return j;
    return heddle_cuda_synchronize(0, CU_STREAM_PER_THREAD) == HEDDLE_OK ? NULL : j;
}

TEST(threads_share_a_kernel_among_plans_for_different_gpus) {
    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        heddle_gpu lesser = gpu;
        lesser.shared_bytes_per_block -= i * gpu.shared_bytes_per_block / 8;
        lesser.sm_count = (gpu.sm_count + 3) / 4;
        jobs[i] = start(&lesser);
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_often, &jobs[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed = NULL;
        assert_int_equal(pthread_join(threads[i], &failed), 0);
        assert_null(failed);
        finish(&jobs[i], NULL, -1);
    }
}

static void assert_refused(const heddle_gpu *planned, const char *words) {
    job j = start(planned);
    assert_fails(run(&j, NULL), HEDDLE_UNSUPPORTED, words);
    finish(&j, NULL, 1);
}

TEST(a_plan_for_a_larger_gpu_is_refused) {
    heddle_gpu larger = gpu;
    larger.sm_count = 1;
    larger.shared_bytes_per_sm *= 8;
    larger.shared_bytes_per_block *= 8;
    assert_refused(&larger, "bytes of shared memory");
}

TEST(a_device_that_is_not_there) {
    void *memory = NULL;
    assert_fails(heddle_cuda_allocate(99, 1, &memory), HEDDLE_INVALID, "device is 99");
}

TEST(a_child_of_fork_is_told_why_it_has_no_gpu) {
    job j = start(&gpu);
    int status = -1;
    const pid_t child = fork();
    if (!child)
        _exit(run(&j, NULL) != HEDDLE_UNSUPPORTED || !strstr(heddle_error_message(), "fork()"));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(run(&j, NULL));
    finish(&j, NULL, -1);
}

int main(void) {
    if (heddle_cuda_check_device(0) || heddle_gpu_probe(0, &gpu)) {
        printf("skipped: %s\n", heddle_error_message());
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_run_can_be_captured),
        cmocka_unit_test(a_thread_without_a_context_is_left_without_one),
        cmocka_unit_test(a_stream_brings_its_own_context),
        cmocka_unit_test(runs_go_on_after_a_reset),
        cmocka_unit_test(threads_share_a_kernel_among_plans_for_different_gpus),
        cmocka_unit_test(a_plan_for_a_larger_gpu_is_refused),
        cmocka_unit_test(a_device_that_is_not_there),
        cmocka_unit_test(a_child_of_fork_is_told_why_it_has_no_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
