/* Bad problems, bad buffers and bad drivers. */
#include "cuda/images.h"
#include "cuda/session.h"
#include "devices/device.h"

#include <math.h>

static heddle_rows_problem rows_of(heddle_rows_operation operation, int64_t outer, int64_t width) {
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation = operation;
    problem.outer = outer;
    problem.width = width;
    return problem;
}

static heddle_status plan_rows(heddle_rows_problem problem, heddle_plan_options options) {
    heddle_rows_plan *plan = NULL;
    const heddle_status status = heddle_rows_plan_create(&problem, &options, &plan);
    heddle_rows_plan_free(plan);
    return status;
}

TEST(bad_problems_and_options) {
    heddle_plan_options options = pick_options();
    heddle_rows_problem p = rows_of(HEDDLE_LAYER_NORM, 4, 8);
    assert_fails(plan_rows(rows_of(HEDDLE_SOFTMAX, -1, 8), options), HEDDLE_INVALID, "outer is -1");
    assert_fails(plan_rows(rows_of(HEDDLE_SOFTMAX, INT64_C(1) << 40, INT64_C(1) << 40), options),
                 HEDDLE_UNSUPPORTED, "at most");
    p.eps = NAN;
    assert_fails(plan_rows(p, options), HEDDLE_INVALID, "eps is nan");
    p.eps = 0, p.inner = 2;
    assert_fails(plan_rows(p, options), HEDDLE_UNSUPPORTED, "inner is 2");
    p.inner = 1, p.dtype = HEDDLE_INT8;
    assert_fails(plan_rows(p, options), HEDDLE_UNSUPPORTED, "dtype is int8");
    p.dtype = HEDDLE_FLOAT16, p.pass = HEDDLE_ROWS_BACKWARD, options.max_workspace_bytes = 0;
    assert_fails(plan_rows(p, options), HEDDLE_UNSUPPORTED, "the least workspace");
    options.algorithm = "quick";
    assert_fails(plan_rows(p, options), HEDDLE_INVALID, "split, strided");

    heddle_batch_norm_problem fold = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    fold.pass = HEDDLE_BATCH_NORM_FOLD, fold.relu = true;
    fold.batch = fold.channels = fold.space = 1;
    assert_fails(heddle_batch_norm_plan_create(&fold, NULL, &(heddle_batch_norm_plan *){NULL}),
                 HEDDLE_INVALID, "cannot be folded");

    heddle_bitpack_problem bits = HEDDLE_BITPACK_PROBLEM_INIT;
    heddle_bitpack_plan *plan = NULL;
    bits.dtype = (heddle_dtype)13;
    assert_fails(heddle_bitpack_plan_create(&bits, NULL, &plan), HEDDLE_INVALID, "dtype is 13");
    bits.dtype = HEDDLE_FLOAT32, bits.threshold_kind = (heddle_threshold_kind)3;
    assert_fails(heddle_bitpack_plan_create(&bits, NULL, &plan), HEDDLE_INVALID,
                 "threshold_kind is 3");
}

/* Up to the largest tensors, on chips that no test runs on. */
TEST(every_gpu_has_a_plan_for_every_size) {
    heddle_gpu chip = HEDDLE_GPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &chip;
    for (size_t i = 0; heddle_gpu_capability_name(i); i++) {
        assert_ok(heddle_gpu_find(heddle_gpu_capability_name(i), &chip));
        for (int round = 0; round < 300; round++) {
            const int64_t width = 1 + pick(INT64_C(1) << pick(38));
            heddle_rows_problem p = rows_of((heddle_rows_operation)pick(4),
                                            1 + pick((INT64_C(1) << 38) / width), width);
            p.pass = (heddle_rows_pass)pick(2);
            p.dtype = (heddle_dtype)pick(3);
            if (chip.major >= 8)
                assert_ok(plan_rows(p, options));
            else
                assert_fails(plan_rows(p, options), HEDDLE_UNSUPPORTED, "need 8.0 or later");
        }
    }
}

TEST(bad_buffers) {
    const heddle_plan_options options = pick_options();
    heddle_rows_problem problem = rows_of(HEDDLE_RMS_NORM, 2, 8);
    problem.pass = HEDDLE_ROWS_BACKWARD;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&problem, &options, &plan));
    tensor t = tensor_create(device, HEDDLE_FLOAT32, 64, 0, true);
    tensor_upload(&t);

    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.x = args.dx = t.data;
    assert_fails(heddle_rows_run(plan, &args, NULL), HEDDLE_INVALID, "dy is NULL");
    args.dy = t.data + 4;
    assert_fails(heddle_rows_run(plan, &args, NULL), HEDDLE_INVALID, "overlaps dx");
    args.dy = t.data + 66;
    assert_fails(heddle_rows_run(plan, &args, NULL), HEDDLE_INVALID, "no multiple of 4");
    args.dy = t.data + 64, args.dbias = t.data + 128;
    assert_fails(heddle_rows_run(plan, &args, NULL), HEDDLE_INVALID, "dbias is given");
    args.dbias = NULL;
    const heddle_context context = {sizeof context, t.data + 128, .workspace_bytes = 1};
    assert_fails(heddle_rows_run(plan, &args, &context), HEDDLE_INVALID, "workspace_bytes is 1");
    if (device != DEVICE_CPU) {
        args.dy = t.host;
        assert_fails(heddle_rows_run(plan, &args, NULL), HEDDLE_INVALID, "is a host pointer");
    }
    assert_true(tensor_download(&t));
    for (size_t i = 0; i < tensor_bytes(&t); i++)
        assert_int_equal(t.host[i], (char)0xFF);
    tensor_free(&t);
    heddle_rows_plan_free(plan);
}

/* ---- A stand-in for the driver ---- */

static hd_cuda_result get_old_version(int *version) {
    *version = 11040;
    return HD_CUDA_SUCCESS;
}

/* A pointer points to its device's number, or -1 for the host. */
static hd_cuda_result get_pointer_attributes(unsigned count, const int *attributes, void **values,
                                             const void *pointer) {
    const int place = *(const int *)pointer;
    for (unsigned i = 0; i < count; i++)
        *(int *)values[i] = attributes[i] == 9 ? place : place < 0 ? 0 : 2;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_no_description(hd_cuda_result result, const char **text) {
    *text = NULL;
    return result;
}

TEST(the_driver_s_results) {
    const hd_cuda_driver driver = {.cuGetErrorString = get_no_description};
    assert_fails(hd_cuda_check(&driver, "cuMemAlloc", 2), HEDDLE_OUT_OF_MEMORY,
                 "cuMemAlloc failed");
    assert_fails(hd_cuda_check(&driver, "cuLaunch", 720), HEDDLE_UNSUPPORTED,
                 "plan for this device");
    assert_fails(hd_cuda_check(&driver, "cuLaunch", 700), HEDDLE_SYSTEM_ERROR, "error 700");
}

TEST(an_old_driver) {
    const hd_cuda_driver driver = {.cuDriverGetVersion = get_old_version};
    assert_fails(hd_cuda_check_runnable(&driver), HEDDLE_UNSUPPORTED,
                 hd_cuda_toolkit_major ? "the driver is for CUDA 11.4" : "has no CUDA kernels");
}

TEST(tensors_in_different_places) {
    const hd_cuda_driver driver = {.cuPointerGetAttributes = get_pointer_attributes};
    const int places[] = {1, 1, 0, -1};
    const hd_buffer buffers[] = {{"x", &places[0], .bytes = 1},
                                 {"y", &places[1], .bytes = 1},
                                 {"weight", &places[2], .bytes = 1},
                                 {"bias", &places[3], .bytes = 1}};
    int found = 0;
    assert_ok(hd_cuda_locate(&driver, buffers, 2, &found));
    assert_int_equal(found, 1);
    assert_fails(hd_cuda_locate(&driver, buffers, 3, &found), HEDDLE_INVALID,
                 "weight is on CUDA device 0, but x is on device 1");
    assert_fails(hd_cuda_locate(&driver, buffers + 2, 2, &found), HEDDLE_INVALID,
                 "is a host pointer");
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_problems_and_options),
        cmocka_unit_test(every_gpu_has_a_plan_for_every_size),
        cmocka_unit_test(bad_buffers),
        cmocka_unit_test(the_driver_s_results),
        cmocka_unit_test(an_old_driver),
        cmocka_unit_test(tensors_in_different_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
