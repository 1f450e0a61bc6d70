/* The planner against the driver of device 0, for the compiled kernels of kernels.cu. */
#include "base/arithmetic.h"
#include "gpu/cases.h"
#include "gpu/cuda/real_driver.h"

#include <stdio.h>
#include <string.h>

static heddle_gpu gpu = HEDDLE_GPU_INIT;
static CUfunction functions[64];
static unsigned function_count;

static int load_kernels(void **state) {
    (void)state;
    CUcontext context = NULL;
    CUmodule module = NULL;
    assert_driver(cuDevicePrimaryCtxRetain, &context, 0);
    assert_driver(cuCtxSetCurrent, context);
    assert_driver(cuModuleLoad, &module, "kernels.fatbin");
    assert_driver(cuModuleGetFunctionCount, &function_count, module);
    assert_in_range(function_count, 1, HD_COUNT(functions));
    assert_driver(cuModuleEnumerateFunctions, functions, function_count, module);
    for (unsigned i = 0; i < function_count; i++)
        assert_driver(cuFuncLoad, functions[i]);
    return 0;
}

static heddle_kernel describe(CUfunction function) {
    const char *name = NULL;
    int registers = 0, static_bytes = 0;
    assert_driver(cuFuncGetName, &name, function);
    assert_driver(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    assert_driver(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    heddle_kernel kernel = kernel_of(0, registers, 0);
    kernel.static_shared_bytes = static_bytes;
    kernel.barriers = strtol(strrchr(name, '_') + 1, NULL, 10);
    return kernel;
}

typedef struct {
    int compared, different;
} tally;

static void compare(const heddle_kernel *kernel, const char *what, int ours, int theirs, tally *t) {
    t->compared++;
    if (ours != theirs && t->different++ < 3) {
        print_error("%s is %d, but the driver says %d: ", what, ours, theirs);
        print_case(&gpu, kernel);
    }
}

static void set_carveout(CUfunction function, heddle_kernel *kernel, int carveout) {
    kernel->carveout = carveout;
    assert_driver(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                  carveout);
}

static void compare_block_counts(CUfunction function, heddle_kernel kernel, tally *t) {
    int blocks = 0;
    set_carveout(function, &kernel, draw(0, 2) ? draw(0, 100) : HEDDLE_NO_CARVEOUT);
    for (kernel.threads = 1; kernel.threads <= 1056; kernel.threads += draw(1, 31)) {
        assert_driver(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                      kernel.threads, kernel.shared_bytes);
        compare(&kernel, "the block count", occupancy_of(&gpu, kernel).blocks_per_sm, blocks, t);
    }
}

/* Without a carve-out: under one, the driver's search can promise more blocks than fit it. */
static void compare_best_size(CUfunction function, heddle_kernel kernel, tally *t) {
    int grid = 0, threads = 0;
    heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
    set_carveout(function, &kernel, HEDDLE_NO_CARVEOUT);
    if (heddle_best_block_size(&gpu, &kernel, NULL, NULL, &best) == HEDDLE_OK) {
        assert_driver(cuOccupancyMaxPotentialBlockSize, &grid, &threads, function, NULL,
                      kernel.shared_bytes, 0);
        kernel.threads = best.threads;
        compare(&kernel, "the best size", best.threads, threads, t);
        compare(&kernel, "its grid", best.blocks_per_sm * gpu.sm_count, grid, t);
    }
}

static void compare_shared_sizes(CUfunction function, heddle_kernel kernel, tally *t) {
    for (int round = 0; round < 300; round++) {
        kernel.shared_bytes = round % 5 ? draw_bytes(gpu.shared_bytes_per_sm) : 0;
        compare_block_counts(function, kernel, t);
        compare_best_size(function, kernel, t);
    }
}

TEST(occupancy_of_compiled_kernels) {
    tally all = {0};
    for (unsigned i = 0; i < function_count; i++) {
        heddle_kernel kernel = describe(functions[i]);
        tally t = {0};
        kernel.opt_in = false;
        compare_shared_sizes(functions[i], kernel, &t);
        kernel.opt_in = true;
        assert_driver(cuFuncSetAttribute, functions[i],
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      gpu.shared_bytes_per_block - kernel.static_shared_bytes);
        compare_shared_sizes(functions[i], kernel, &t);
        print_message("%3" PRId64 " registers, %5" PRId64 " static bytes, %2" PRId64
                      " barriers: %d differ\n",
                      kernel.registers, kernel.static_shared_bytes, kernel.barriers, t.different);
        all.compared += t.compared;
        all.different += t.different;
    }
    print_message("%d answers for %u kernels on %s\n", all.compared, function_count, gpu.name);
    assert_int_equal(all.different, 0);
}

TEST(the_table_agrees_with_the_device) {
    char name[32];
    snprintf(name, sizeof name, "%d.%d%s", gpu.major, gpu.minor, gpu.major >= 9 ? "a" : "");
    heddle_gpu listed = gpu_named(name);
    listed.sm_count = gpu.sm_count;
    for (size_t i = 0; heddle_gpu_limit_name(i); i++) {
        int64_t live = 0, known = 0;
        assert_ok(heddle_gpu_get_limit(&gpu, heddle_gpu_limit_name(i), &live));
        assert_ok(heddle_gpu_get_limit(&listed, heddle_gpu_limit_name(i), &known));
        assert_int_equal(live, known);
    }
    assert_fails(heddle_gpu_probe(-1, &listed), HEDDLE_INVALID, "device is -1");
}

int main(void) {
    const heddle_status status = heddle_gpu_probe(0, &gpu);
    if (status != HEDDLE_OK) {
        printf("%s: %s\n", status == HEDDLE_UNSUPPORTED ? "skipped" : "failed",
               heddle_error_message());
        return status != HEDDLE_UNSUPPORTED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_agrees_with_the_device),
        cmocka_unit_test(occupancy_of_compiled_kernels),
    };
    return cmocka_run_group_tests(tests, load_kernels, NULL);
}
