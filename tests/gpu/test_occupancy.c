/* Occupancy on cases worked out from the chips' rules, and on bad arguments. */
#include "base/arithmetic.h"
#include "gpu/cases.h"

TEST(cases_that_other_calculators_got_wrong) {
    static const struct {
        const char *gpu;
        int threads, registers, shared_bytes, blocks;
    } cases[] = {
        {"7.0", 64, 40, 0, 24},      {"8.0", 128, 41, 0, 10},    {"8.0", 128, 43, 0, 10},
        {"8.0", 224, 92, 0, 2},      {"8.0", 128, 32, 65536, 2}, {"9.0", 128, 32, 115712, 2},
        {"9.0", 128, 32, 116736, 1}, {"8.6", 256, 32, 0, 6},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        const heddle_gpu gpu = gpu_named(cases[i].gpu);
        const heddle_kernel kernel =
            kernel_of(cases[i].threads, cases[i].registers, cases[i].shared_bytes);
        assert_for(&gpu, &kernel, occupancy_of(&gpu, kernel).blocks_per_sm == cases[i].blocks);
    }
}

/* cuda_occupancy.h no longer knows 2.x. 21 registers take 704 a warp, so each half of the register
 * file holds 23 warps. */
TEST(fermi) {
    const heddle_gpu gpu = gpu_named("2.0");
    assert_int_equal(occupancy_of(&gpu, kernel_of(256, 20, 0)).blocks_per_sm, 6);
    assert_int_equal(occupancy_of(&gpu, kernel_of(256, 21, 0)).blocks_per_sm, 5);
    assert_int_equal(occupancy_of(&gpu, kernel_of(64, 21, 0)).limits[HEDDLE_RESOURCE_REGISTERS],
                     23);
    assert_int_equal(occupancy_of(&gpu, kernel_of(64, 21, 0)).blocks_per_sm, 8);
    assert_int_equal(occupancy_of(&gpu, kernel_of(64, 21, 6145)).blocks_per_sm, 7);
    assert_int_equal(occupancy_of(&gpu, kernel_of(64, 64, 0)).blocks_per_sm, 0);
}

TEST(each_resource_has_its_own_limit) {
    const heddle_gpu gpu = gpu_named("9.0");
    heddle_kernel kernel = kernel_of(256, 72, 10000);
    kernel.barriers = 5;
    kernel.carveout = 30; /* 68.4 KiB, which rounds up to 100 */
    const heddle_occupancy occupancy = occupancy_of(&gpu, kernel);
    const int32_t limits[] = {8, 3, 9, 32, 12};
    assert_memory_equal(occupancy.limits, limits, sizeof limits);
    assert_int_equal(occupancy.blocks_per_sm, 3);
    assert_int_equal(occupancy.warps_per_sm, 24);
    assert_true(occupancy.fraction == 0.375);
    assert_int_equal(occupancy.allocated_registers, 18432);
    assert_int_equal(occupancy.allocated_shared_bytes, 11136);
    assert_int_equal(occupancy.carveout_bytes, 102400);
    assert_null(occupancy.reason);
    assert_string_equal(heddle_resource_name(HEDDLE_RESOURCE_BARRIERS), "barriers");
    assert_null(heddle_resource_name(HEDDLE_RESOURCE_BARRIERS + 1));
}

TEST(a_result_can_be_used_again_and_an_older_one_is_not_overrun) {
    const heddle_gpu gpu = gpu_named("9.0");
    const heddle_kernel kernel = kernel_of(256, 72, 0);
    heddle_occupancy occupancy = occupancy_of(&gpu, kernel_of(2048, 72, 0));
    heddle_occupancy older = occupancy;
    older.struct_size = offsetof(heddle_occupancy, needed);
    assert_ok(heddle_kernel_occupancy(&gpu, &kernel, &occupancy));
    assert_ok(heddle_kernel_occupancy(&gpu, &kernel, &older));
    assert_true(occupancy.blocks_per_sm == 3 && !occupancy.reason && occupancy.needed == 0);
    assert_true(older.blocks_per_sm == 3 && !older.reason && older.needed == 2048);
}

static void assert_refused(const char *name, heddle_kernel kernel, const char *reason,
                           int64_t needed, int64_t allowed) {
    const heddle_gpu gpu = gpu_named(name);
    const heddle_occupancy occupancy = occupancy_of(&gpu, kernel);
    assert_int_equal(occupancy.blocks_per_sm, 0);
    assert_string_equal(occupancy.reason, reason);
    assert_int_equal(occupancy.needed, needed);
    assert_int_equal(occupancy.allowed, allowed);
}

TEST(a_kernel_that_cannot_launch_gets_the_reason) {
    assert_refused("9.0", kernel_of(1025, 8, 0), "too many threads per block", 1025, 1024);
    assert_refused("9.0", kernel_of(32, 256, 0), "too many registers per thread", 256, 255);
    assert_refused("9.0", kernel_of(1024, 65, 0), "too many registers per block", 73728, 65536);
    assert_refused("6.0", kernel_of(288, 192, 0), "too many registers per block", 73728, 65536);
    assert_refused("6.1", kernel_of(32, 8, 49153), "too many bytes of shared memory per block",
                   49153, 49152);
    heddle_kernel bounded = kernel_of(256, 8, 0);
    bounded.max_threads = 128;
    assert_refused("9.0", bounded, "too many threads for the launch bounds", 256, 128);
}

TEST(more_than_48_kib_must_be_dynamic_and_opted_in) {
    const heddle_gpu gpu = gpu_named("8.0"), specific = gpu_named("sm_90a");
    heddle_kernel kernel = kernel_of(128, 32, 65536);
    assert_true(occupancy_of(&gpu, kernel).needs_opt_in);
    assert_false(occupancy_of(&gpu, kernel_of(128, 32, 49152)).needs_opt_in);
    kernel.opt_in = false;
    assert_refused("8.0", kernel, "too many bytes of shared memory without opting in", 65536,
                   49152);

    kernel = kernel_of(128, 32, 0);
    kernel.static_shared_bytes = 65536;
    assert_refused("8.0", kernel, "too many bytes of static shared memory", 65536, 49152);
    assert_refused("9.0", kernel, "too many bytes of static shared memory", 65536, 49152);
    kernel.opt_in = false;
    assert_int_equal(occupancy_of(&specific, kernel).blocks_per_sm, 3);
}

TEST(bad_arguments_say_what_is_valid) {
    heddle_gpu gpu = gpu_named("9.0");
    heddle_kernel kernel;
    heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
    const struct {
        int64_t *member, value;
        const char *words;
    } cases[] = {
        {&kernel.threads, 0, "threads is 0, but must be from 1 to 16384"},
        {&kernel.threads, INT64_MAX, "threads is 9223372036854775807"},
        {&kernel.max_threads, -1, "max_threads is -1"},
        {&kernel.registers, 0, "registers is 0, but must be from 1 to 1024"},
        {&kernel.shared_bytes, -1, "shared_bytes is -1, but must be from 0 to 268435456"},
        {&kernel.shared_bytes, INT64_C(1) << 32, "shared_bytes is 4294967296"},
        {&kernel.shared_bytes_per_thread, 65537, "shared_bytes_per_thread is 65537"},
        {&kernel.static_shared_bytes, INT64_MIN, "static_shared_bytes is -"},
        {&kernel.barriers, 17, "barriers is 17, but must be from 0 to 16"},
        {&kernel.carveout, 101, "carveout is 101"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        kernel = kernel_of(256, 32, 0);
        *cases[i].member = cases[i].value;
        assert_fails(heddle_kernel_occupancy(&gpu, &kernel, &occupancy), HEDDLE_INVALID,
                     cases[i].words);
    }
    kernel = kernel_of(256, 32, 0);
    assert_fails(heddle_kernel_occupancy(NULL, &kernel, &occupancy), HEDDLE_INVALID, "gpu is NULL");
    assert_fails(heddle_kernel_occupancy(&gpu, NULL, &occupancy), HEDDLE_INVALID, "kernel is NULL");
    assert_fails(heddle_kernel_occupancy(&gpu, &kernel, NULL), HEDDLE_INVALID, "occupancy is NULL");
    gpu.register_unit = 0;
    assert_fails(heddle_kernel_occupancy(&gpu, &kernel, &occupancy), HEDDLE_INVALID,
                 "register_unit is 0");
}

/* Under UndefinedBehaviorSanitizer, this also shows that nothing valid overflows. */
TEST(extreme_limits_give_blocks_or_a_reason) {
    heddle_gpu gpu = gpu_named("9.0");
    heddle_kernel largest = kernel_of(HEDDLE_KERNEL_MAX_THREADS, HEDDLE_KERNEL_MAX_REGISTERS,
                                      HEDDLE_KERNEL_MAX_SHARED_BYTES);
    largest.static_shared_bytes = HEDDLE_KERNEL_MAX_SHARED_BYTES;
    largest.shared_bytes_per_thread = HEDDLE_KERNEL_MAX_SHARED_BYTES_PER_THREAD;
    largest.carveout = 100;
    for (int round = 0; round < 5000; round++) {
        for (size_t i = 0; heddle_gpu_limit_name(i); i++) {
            int64_t value = INT64_C(1) << draw(0, 40);
            while (heddle_gpu_set_limit(&gpu, heddle_gpu_limit_name(i), value) != HEDDLE_OK)
                value /= 2;
        }
        const heddle_occupancy occupancy =
            occupancy_of(&gpu, round % 2 ? largest : kernel_of(draw(1, 64), draw(1, 8), 0));
        assert_true((occupancy.blocks_per_sm > 0) == !occupancy.reason);
        assert_true(occupancy.fraction >= 0 && occupancy.fraction <= 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cases_that_other_calculators_got_wrong),
        cmocka_unit_test(fermi),
        cmocka_unit_test(each_resource_has_its_own_limit),
        cmocka_unit_test(a_result_can_be_used_again_and_an_older_one_is_not_overrun),
        cmocka_unit_test(a_kernel_that_cannot_launch_gets_the_reason),
        cmocka_unit_test(more_than_48_kib_must_be_dynamic_and_opted_in),
        cmocka_unit_test(bad_arguments_say_what_is_valid),
        cmocka_unit_test(extreme_limits_give_blocks_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
