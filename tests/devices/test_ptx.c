/* A Jetson Orin has compute capability 8.7, and takes no other chip's machine code. So it depends
 * on the PTX for 8.0. On a GPU this program hides all other code from the driver, and runs that. */
#include "check/reference/conv.h"
#include "check/trial/batch_norm.h"
#include "check/trial/bitpack.h"
#include "check/trial/conv.h"
#include "check/trial/group_norm.h"
#include "check/trial/rows.h"
#include "cuda/images.h"
#include "devices/device.h"
#include "heddle/log.h"

/* A fat binary is a header and its entries, each of which is a header and its code. */
typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
} fat_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t code_bytes;
    uint32_t unread[3], capability;
} fat_entry;

enum {
    PTX = 1
};

static const fat_entry *find_ptx_for_80(const fat_header *header) {
    assert_int_equal(header->magic, 0xBA55ED50);
    const char *first = (const char *)header + header->header_bytes;
    for (uint64_t at = 0; at < header->entries_bytes;) {
        const fat_entry *entry = (const fat_entry *)(first + at);
        if (entry->kind == PTX && entry->capability == 80)
            return entry;
        at += entry->header_bytes + entry->code_bytes;
    }
    return NULL;
}

TEST(every_module_has_ptx_for_80) {
    if (!hd_cuda_toolkit_major)
        skip();
    assert_non_null(hd_cuda_images->module);
    for (const hd_cuda_image *image = hd_cuda_images; image->module; image++)
        if (!find_ptx_for_80(image->fat_binary))
            fail_msg("%s has none", image->module);
}

static void keep_only_ptx_for_80(hd_cuda_image *image) {
    const fat_entry *entry = find_ptx_for_80(image->fat_binary);
    assert_non_null(entry);
    const size_t bytes = entry->header_bytes + entry->code_bytes;
    fat_header *header = malloc(sizeof *header + bytes);
    assert_non_null(header);
    *header = *(const fat_header *)image->fat_binary;
    header->entries_bytes = bytes;
    memcpy(header + 1, entry, bytes);
    image->fat_binary = header;
}

static void check_rows(const heddle_plan_options *options, int variant, int64_t width) {
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, device, .seed = random_state};
    r.problem.operation = (heddle_rows_operation)(variant % 4);
    r.problem.pass = (heddle_rows_pass)(variant / 4);
    r.problem.dtype = (heddle_dtype)pick(3);
    r.problem.outer = 1 + 300000 / width;
    r.problem.width = width;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&r.problem, options, &plan));
    rows_trial trial = rows_trial_start(&r, plan);
    assert_true(rows_trial_check(&trial) <= tensor_tolerance(r.problem.dtype));
    rows_trial_free(&trial);
    heddle_rows_plan_free(plan);
}

static void check_batch_norm(const heddle_plan_options *options, heddle_batch_norm_pass pass) {
    batch_norm_recipe r = {HEDDLE_BATCH_NORM_PROBLEM_INIT, .device = device};
    r.problem.pass = pass;
    r.problem.batch = 16;
    r.problem.channels = 6;
    r.problem.space = 3136;
    heddle_batch_norm_plan *plan = NULL;
    assert_ok(heddle_batch_norm_plan_create(&r.problem, options, &plan));
    batch_norm_trial trial = batch_norm_trial_start(&r, plan);
    assert_true(batch_norm_trial_check(&trial) <= tensor_tolerance(r.problem.dtype));
    batch_norm_trial_free(&trial);
    heddle_batch_norm_plan_free(plan);
}

static void check_group_norm(const heddle_plan_options *options, heddle_group_norm_pass pass) {
    group_norm_recipe r = {HEDDLE_GROUP_NORM_PROBLEM_INIT, .device = device};
    r.problem.pass = pass;
    r.problem.channels = 6;
    r.problem.space = 40000;
    heddle_group_norm_plan *plan = NULL;
    assert_ok(heddle_group_norm_plan_create(&r.problem, options, &plan));
    group_norm_trial trial = group_norm_trial_start(&r, plan);
    assert_true(group_norm_trial_check(&trial) <= tensor_tolerance(r.problem.dtype));
    group_norm_trial_free(&trial);
    heddle_group_norm_plan_free(plan);
}

static void check_bitpack(const heddle_plan_options *options) {
    bitpack_recipe r = {HEDDLE_BITPACK_PROBLEM_INIT, .device = device};
    r.problem.rows = 7;
    r.problem.width = 1001;
    heddle_bitpack_plan *plan = NULL;
    assert_ok(heddle_bitpack_plan_create(&r.problem, options, &plan));
    bitpack_trial trial = bitpack_trial_start(&r, plan);
    assert_true(bitpack_trial_check(&trial) == 0);
    bitpack_trial_free(&trial);
    heddle_bitpack_plan_free(plan);
}

static void check_conv(const heddle_plan_options *options, heddle_conv_pass pass,
                       const char *layer) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    assert_ok(heddle_parse_problem(layer, "conv", &problem));
    problem.pass = pass;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&problem, options, &plan));
    conv_trial trial = conv_trial_start(&problem, plan, device, random_state);
    assert_true(conv_trial_check(&trial, conv_sample_size(&problem)) <=
                reference_conv_tolerance(&problem));
    conv_trial_free(&trial);
    heddle_conv_plan_free(plan);
}

TEST(that_ptx_runs_an_orin_s_plans) {
    for (hd_cuda_image *image = hd_cuda_images; image->module; image++)
        keep_only_ptx_for_80(image);
    heddle_gpu orin = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find("8.7", &orin));
    orin.sm_count = 16;
    orin.shared_bytes_per_block =
        (int32_t)hd_min(orin.shared_bytes_per_block, gpu.shared_bytes_per_block);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &orin;

    static const int64_t widths[] = {64, 197, 4096, 50257};
    for (int variant = 0; variant < 8; variant++)
        for (size_t i = 0; i < HD_COUNT(widths); i++)
            check_rows(&options, variant, widths[i]);
    check_batch_norm(&options, HEDDLE_BATCH_NORM_TRAINING);
    check_batch_norm(&options, HEDDLE_BATCH_NORM_BACKWARD);
    check_group_norm(&options, HEDDLE_GROUP_NORM_FORWARD);
    check_group_norm(&options, HEDDLE_GROUP_NORM_BACKWARD);
    check_bitpack(&options);
    static const char *const layers[] = {
        "conv layout=nhwc batch=8 channels=64:64 groups=64 size=30x30 kernel=3x3 dtype=bfloat16",
        "conv layout=nchw batch=8 channels=64:64 groups=64 size=30x30 kernel=5x5",
        "conv layout=nhwc batch=8 channels=64:64 groups=4 size=30x30 kernel=3x3 dtype=float16"};
    for (size_t i = 0; i < 3 * HD_COUNT(layers); i++)
        check_conv(&options, (heddle_conv_pass)(i % 3), layers[i / 3]);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest anywhere[] = {cmocka_unit_test(every_module_has_ptx_for_80)};
    const struct CMUnitTest on_gpu[] = {cmocka_unit_test(that_ptx_runs_an_orin_s_plans)};
    return device == DEVICE_CPU ? cmocka_run_group_tests(anywhere, NULL, NULL)
                                : cmocka_run_group_tests(on_gpu, NULL, NULL);
}
