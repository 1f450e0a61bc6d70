/* Runs among what else a program does with CUDA: contexts, streams, graphs, threads and fork(). */
#include "check/trial/rows.h"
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
                   offsetof(hd_cuda_launch_config, attributes) == offsetof(CUlaunchConfig, attrs) &&
                   sizeof(hd_cuda_sm_resource) == sizeof(CUdevResource) &&
                   offsetof(hd_cuda_sm_resource, sm_count) == offsetof(CUdevResource, sm.smCount),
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

static CUgreenCtx create_green_context(unsigned sms, unsigned flags) {
    CUdevResource whole, part;
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    assert_driver(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    assert_driver(cuDevSmResourceSplitByCount, &part, &(unsigned){1}, &whole, NULL, flags, sms);
    assert_driver(cuDevResourceGenerateDesc, &description, &part, 1);
    assert_driver(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    return green;
}

static void check_long_rows(heddle_rows_operation operation, heddle_rows_pass pass, int64_t width) {
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, .seed = 1};
    r.problem.operation = operation;
    r.problem.pass = pass;
    r.problem.outer = 9;
    r.problem.width = width;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &gpu;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&r.problem, &options, &plan));
    rows_trial trial = rows_trial_start(&r, plan);
    assert_true(rows_trial_check(&trial) <= tensor_tolerance(r.problem.dtype));
    rows_trial_free(&trial);
    heddle_rows_plan_free(plan);
}

/* On an H100, clusters stop at 8 blocks in the first, and at 2 in the second. */
TEST(plans_for_the_whole_gpu_run_in_green_contexts) {
    static const unsigned splits[] = {0, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING};
    for (size_t i = 0; i < HD_COUNT(splits); i++) {
        CUgreenCtx green = create_green_context(8, splits[i]);
        CUcontext context = NULL;
        assert_driver(cuCtxFromGreenCtx, &context, green);
        assert_driver(cuCtxSetCurrent, context);
        run_whole();
        for (int64_t width = 65536; width < 200000; width += 65537) {
            check_long_rows(HEDDLE_SOFTMAX, HEDDLE_ROWS_FORWARD, width);
            check_long_rows(HEDDLE_LAYER_NORM, HEDDLE_ROWS_BACKWARD, width);
        }
        assert_driver(cuCtxSetCurrent, NULL);
        assert_driver(cuGreenCtxDestroy, green);
    }
}

TEST(a_stream_brings_its_green_context) {
    CUstream stream = NULL;
    job j = start(&gpu);
    CUgreenCtx green = create_green_context(8, 0);
    assert_driver(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    assert_ok(run(&j, stream));
    finish(&j, stream, -1);
    assert_driver(cuStreamDestroy_v2, stream);
    assert_driver(cuGreenCtxDestroy, green);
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
        cmocka_unit_test(plans_for_the_whole_gpu_run_in_green_contexts),
        cmocka_unit_test(a_stream_brings_its_green_context),
        cmocka_unit_test(runs_go_on_after_a_reset),
        cmocka_unit_test(threads_share_a_kernel_among_plans_for_different_gpus),
        cmocka_unit_test(a_plan_for_a_larger_gpu_is_refused),
        cmocka_unit_test(a_device_that_is_not_there),
        cmocka_unit_test(a_child_of_fork_is_told_why_it_has_no_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
