/* Plans for a whole H100, run on a stand-in for the driver whose context has less. */
#include "batch_norm/plan.h"
#include "rows/plan.h"
#include "support/test.h"

enum {
    H100_SMS = 132,
    COOPERATIVE = 2, /* from CUlaunchAttributeID */
};

static struct {
    int device_sms, context_sms, cluster_blocks; /* what it has */
    int launches;
    unsigned largest_cluster, largest_cooperative_grid;
    size_t allocated_bytes;
} fake;

static hd_cuda_result get_attribute(int *value, int attribute, int device) {
    (void)device;
    *value = attribute == HD_CUDA_SM_COUNT ? fake.device_sms : 227 << 10;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_resource(void *context, hd_cuda_sm_resource *resource, int type) {
    (void)context, (void)type;
    resource->sm_count = (unsigned)fake.context_sms;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_cluster_size(int *blocks, void *function,
                                       const hd_cuda_launch_config *config) {
    (void)function, (void)config;
    *blocks = fake.cluster_blocks;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result count_clusters(int *clusters, void *function,
                                     const hd_cuda_launch_config *config) {
    (void)function;
    *clusters = fake.context_sms / (int)config->attributes->values[0];
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result launch(const hd_cuda_launch_config *config, void *function, void **parameters,
                             void **extra) {
    (void)function, (void)parameters, (void)extra;
    fake.launches++;
    if (config->attribute_count && config->attributes->id == COOPERATIVE)
        fake.largest_cooperative_grid = config->grid[0] * config->block[0];
    else if (config->attribute_count)
        fake.largest_cluster = config->attributes->values[0];
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result allocate(void **memory, size_t bytes, void *stream) {
    (void)stream;
    *memory = NULL; /* no kernel runs */
    fake.allocated_bytes = bytes;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_context(void **context) {
    *context = &fake;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result load_library(void **library, const void *image, void *jit_options,
                                   void **jit_values, unsigned jit_count, void *options,
                                   void **values, unsigned count) {
    (void)image, (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values,
        (void)count;
    return get_context(library);
}

static hd_cuda_result get_kernel(void **kernel, void *library, const char *name) {
    (void)library, (void)name;
    return get_context(kernel);
}

static hd_cuda_result get_function(void **function, void *kernel) {
    (void)kernel;
    return get_context(function);
}

static hd_cuda_result set_attribute(void *function, int attribute, int value) {
    (void)function, (void)attribute, (void)value;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result set_memory(void *memory, unsigned char byte, size_t bytes, void *stream) {
    (void)memory, (void)byte, (void)bytes, (void)stream;
    return HD_CUDA_SUCCESS;
}

static const hd_cuda_driver driver = {.cuDeviceGetAttribute = get_attribute,
                                      .cuCtxGetCurrent = get_context,
                                      .cuCtxGetDevResource = get_resource,
                                      .cuLibraryLoadData = load_library,
                                      .cuLibraryGetKernel = get_kernel,
                                      .cuKernelGetFunction = get_function,
                                      .cuFuncSetAttribute = set_attribute,
                                      .cuOccupancyMaxActiveClusters = count_clusters,
                                      .cuOccupancyMaxPotentialClusterSize = get_cluster_size,
                                      .cuLaunchKernelEx = launch,
                                      .cuMemAllocAsync = allocate,
                                      .cuMemsetD8Async = set_memory};

static void have(int device_sms, int context_sms, int cluster_blocks) {
    fake = (__typeof__(fake)){device_sms, context_sms, .cluster_blocks = cluster_blocks};
}

static heddle_plan_options for_h100(const char *algorithm) {
    static heddle_gpu h100 = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find("9.0", &h100));
    h100.sm_count = H100_SMS;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &h100;
    options.algorithm = algorithm;
    return options;
}

static heddle_status run_softmax(int64_t width, heddle_plan_options options) {
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.outer = 512;
    problem.width = width;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&problem, &options, &plan));
    hd_cuda_session session = {&driver, .workspace_bytes = heddle_rows_plan_workspace_bytes(plan)};
    const hd_rows_job job = {&plan->request.problem, &plan->request.device, &plan->chosen,
                             .session = &session};
    const heddle_status status = hd_rows_method_of(plan->chosen.solver)->run(&job);
    heddle_rows_plan_free(plan);
    return status;
}

/* Returns the threads of its grid. */
static unsigned run_batch_norm(void) {
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.batch = 1 << 26;
    problem.channels = 1;
    const heddle_plan_options options = for_h100("grid");
    heddle_batch_norm_plan *plan = NULL;
    assert_ok(heddle_batch_norm_plan_create(&problem, &options, &plan));
    const heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
    hd_cuda_session session = {.driver = &driver};
    const hd_batch_norm_job job = {&plan->request.problem, &plan->request.device, &plan->chosen,
                                   &args, .session = &session};
    assert_ok(hd_batch_norm_method_of(plan->chosen.solver)->run(&job));
    heddle_batch_norm_plan_free(plan);
    assert_int_equal(fake.launches, 1);
    return fake.largest_cooperative_grid;
}

TEST(clusters_are_as_large_as_the_driver_allows) {
    for (int blocks = 16; blocks >= 4; blocks /= 2) {
        have(H100_SMS, H100_SMS, blocks);
        assert_ok(run_softmax(65536, for_h100("cluster")));
        assert_int_equal(fake.launches, 1);
        assert_int_equal(fake.largest_cluster, blocks);
        assert_int_equal(fake.allocated_bytes, 0);
    }
}

TEST(a_row_that_outgrows_those_clusters_gets_another_algorithm_and_its_workspace) {
    have(H100_SMS, H100_SMS, 2);
    assert_ok(run_softmax(131072, for_h100("auto")));
    assert_true(fake.launches > 0 && fake.allocated_bytes > 0);
    assert_int_equal(fake.largest_cluster, 0);
}

TEST(options_that_leave_no_plan_are_named_before_any_launch) {
    have(H100_SMS, H100_SMS, 2);
    assert_fails(run_softmax(131072, for_h100("cluster")), HEDDLE_UNSUPPORTED,
                 "cluster cannot run");
    heddle_plan_options options = for_h100("auto");
    options.max_workspace_bytes = 0;
    assert_fails(run_softmax(131072, options), HEDDLE_UNSUPPORTED, "max_workspace_bytes is 0");
    assert_int_equal(fake.launches, 0);
}

TEST(a_cooperative_grid_fits_the_device_s_sms_and_the_context_s) {
    const unsigned most_threads = 8 * 2048;
    have(H100_SMS, H100_SMS, 16);
    assert_true(run_batch_norm() > most_threads);
    have(H100_SMS, 8, 16);
    assert_in_range(run_batch_norm(), 1, most_threads);
    have(8, H100_SMS, 16);
    assert_in_range(run_batch_norm(), 1, most_threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_are_as_large_as_the_driver_allows),
        cmocka_unit_test(
            a_row_that_outgrows_those_clusters_gets_another_algorithm_and_its_workspace),
        cmocka_unit_test(options_that_leave_no_plan_are_named_before_any_launch),
        cmocka_unit_test(a_cooperative_grid_fits_the_device_s_sms_and_the_context_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
