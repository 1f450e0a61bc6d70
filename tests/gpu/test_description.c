/* Finding GPUs by name, changing their limits, and reading them from a driver. */
#include "base/arithmetic.h"
#include "cuda/driver.h"
#include "gpu/cases.h"

#include <stdio.h>

TEST(names_in_every_spelling) {
    static const struct {
        const char *given, *name;
        int major, minor, sm_count;
    } cases[] = {
        {"9.0", "sm_90", 9, 0, 0},
        {"90", "sm_90", 9, 0, 0},
        {" SM90 ", "sm_90", 9, 0, 0},
        {"sm_90a", "sm_90a", 9, 0, 0},
        {"9.0a", "sm_90a", 9, 0, 0},
        {"compute_86", "sm_86", 8, 6, 0},
        {"sm_100f", "sm_100f", 10, 0, 0},
        {"12.1", "sm_121", 12, 1, 0},
        {"2.0", "sm_20", 2, 0, 0},
        {"h100", "H100", 9, 0, 132},
        {"NVIDIA H100 80GB HBM3", "H100", 9, 0, 132},
        {"NVIDIA H100 PCIe", "H100 PCIe", 9, 0, 114},
        {"NVIDIA A100-SXM4-40GB", "A100", 8, 0, 108},
        {"Tesla T4", "T4", 7, 5, 40},
        {"rtx4090", "RTX 4090", 8, 9, 128},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        const heddle_gpu gpu = gpu_named(cases[i].given);
        assert_string_equal(gpu.name, cases[i].name);
        assert_int_equal(gpu.major, cases[i].major);
        assert_int_equal(gpu.minor, cases[i].minor);
        assert_int_equal(gpu.sm_count, cases[i].sm_count);
    }
}

TEST(unknown_names_list_the_known_ones) {
    static const char *const names[] = {"",
                                        "9",
                                        "9.",
                                        "4.0",
                                        "13.0",
                                        "1.20",
                                        "9.00",
                                        "sm_80a",
                                        "sm_9x",
                                        "1.0.0",
                                        "-sm_1000",
                                        "RTX 4070 Ti",
                                        "sm_99999999999999999999"};
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    for (size_t i = 0; i < HD_COUNT(names); i++)
        assert_fails(heddle_gpu_find(names[i], &gpu), HEDDLE_INVALID, "11.0, 12.0, 12.1");
    assert_fails(heddle_gpu_find("H9000", &gpu), HEDDLE_INVALID, "GB10)");
    assert_fails(heddle_gpu_find(NULL, &gpu), HEDDLE_INVALID, "name is NULL");
    assert_fails(heddle_gpu_find("9.0", NULL), HEDDLE_INVALID, "gpu is NULL");
}

TEST(every_listed_name_is_found_and_consistent) {
    for (size_t i = 0; heddle_gpu_product_name(i); i++)
        assert_string_equal(gpu_named(heddle_gpu_product_name(i)).name, heddle_gpu_product_name(i));
    for (size_t i = 0; heddle_gpu_capability_name(i); i++) {
        const heddle_gpu gpu = gpu_named(heddle_gpu_capability_name(i));
        char name[32];
        snprintf(name, sizeof name, "%d.%d", gpu.major, gpu.minor);
        assert_string_equal(name, heddle_gpu_capability_name(i));
        const heddle_kernel largest = kernel_of(1024, 32, gpu.shared_bytes_per_block);
        assert_true(occupancy_of(&gpu, largest).blocks_per_sm >= 1);
        assert_int_equal(occupancy_of(&gpu, kernel_of(256, 16, 0)).warps_per_sm, gpu.warps_per_sm);
    }
}

TEST(a_chip_of_the_callers_own) {
    heddle_gpu gpu = gpu_named("12.0");
    int64_t value = 0;
    assert_ok(heddle_gpu_set_limit(&gpu, "warps_per_sm", 96));
    gpu.registers_per_sm = 131072;
    assert_ok(heddle_gpu_get_limit(&gpu, "registers_per_sm", &value));
    assert_int_equal(value, 131072);
    assert_int_equal(occupancy_of(&gpu, kernel_of(256, 40, 0)).blocks_per_sm, 12);

    assert_fails(heddle_gpu_set_limit(&gpu, "warps", 1), HEDDLE_INVALID, "warps_per_sm, blocks");
    assert_fails(heddle_gpu_set_limit(&gpu, "partitions", 0), HEDDLE_INVALID, "from 1 to 64");
    assert_int_equal(gpu.partitions, 4);
}

/* A driver with one device, which reports these values by their CUdevice_attribute. It knows no
 * attribute that is 0 here. */
static int attributes[128];

static hd_cuda_result get_count(int *count) {
    *count = 1;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_device(int *device, int ordinal) {
    *device = ordinal;
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_name(char *name, int bytes, int device) {
    snprintf(name, (size_t)bytes, "Device %d", device);
    return HD_CUDA_SUCCESS;
}

static hd_cuda_result get_attribute(int *value, int attribute, int device) {
    (void)device;
    *value = attributes[attribute];
    return *value ? HD_CUDA_SUCCESS : HD_CUDA_INVALID_VALUE;
}

static hd_cuda_result get_error(hd_cuda_result result, const char **text) {
    *text = result == HD_CUDA_INVALID_VALUE ? "invalid argument" : NULL;
    return HD_CUDA_SUCCESS;
}

TEST(the_driver_wins_over_the_table) {
    const hd_cuda_driver driver = {.cuGetErrorString = get_error,
                                   .cuDeviceGetCount = get_count,
                                   .cuDeviceGet = get_device,
                                   .cuDeviceGetName = get_name,
                                   .cuDeviceGetAttribute = get_attribute};
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    assert_fails(hd_cuda_describe(&driver, 1, &gpu), HEDDLE_INVALID, "device is 1");
    assert_fails(hd_cuda_describe(&driver, 0, &gpu), HEDDLE_SYSTEM_ERROR, "invalid argument");

    attributes[75] = 14, attributes[76] = 2; /* a capability that the table lacks */
    attributes[16] = 200, attributes[39] = 4096, attributes[81] = 300 << 10;
    assert_ok(hd_cuda_describe(&driver, 0, &gpu));
    assert_string_equal(gpu.name, "Device 0");
    assert_int_equal(gpu.major, 14);
    assert_int_equal(gpu.sm_count, 200);
    assert_int_equal(gpu.warps_per_sm, 128);
    assert_int_equal(gpu.shared_bytes_per_sm, 300 << 10);
    assert_int_equal(gpu.blocks_per_sm, gpu_named("12.1").blocks_per_sm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_in_every_spelling),
        cmocka_unit_test(unknown_names_list_the_known_ones),
        cmocka_unit_test(every_listed_name_is_found_and_consistent),
        cmocka_unit_test(a_chip_of_the_callers_own),
        cmocka_unit_test(the_driver_wins_over_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
