/* Waves, grids, load widths and rows per block. */
#include "base/arithmetic.h"
#include "gpu/cases.h"

TEST(waves_of_a_grid) {
    const heddle_gpu gpu = gpu_named("H100");
    const heddle_kernel kernel = kernel_of(256, 64, 0); /* 4 blocks on each of 132 SMs */
    static const struct {
        int64_t blocks, waves, last;
        double idle, fraction;
        bool too_few;
    } cases[] = {
        {132, 1, 132, 0.75, 0.125, true},
        {528, 1, 528, 0, 0.5, false},
        {792, 2, 264, 0.5, 0.375, false},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        heddle_waves waves = HEDDLE_WAVES_INIT;
        assert_ok(heddle_grid_waves(&gpu, &kernel, cases[i].blocks, &waves));
        assert_int_equal(waves.blocks_per_wave, 528);
        assert_int_equal(waves.waves, cases[i].waves);
        assert_int_equal(waves.last_wave_blocks, cases[i].last);
        assert_true(waves.last_wave_idle == cases[i].idle);
        assert_true(waves.fraction == cases[i].fraction);
        assert_int_equal(waves.too_few_blocks, cases[i].too_few);
    }
}

TEST(a_grid_stride_launch_covers_its_elements_in_one_wave) {
    const heddle_gpu gpu = gpu_named("A100");
    for (int round = 0; round < 20000; round++) {
        heddle_kernel kernel = kernel_of(draw(1, 1024), draw(1, 64), draw_bytes(65536));
        kernel.shared_bytes_per_thread = draw(0, 16);
        const int64_t elements = hd_max(1, (INT64_C(1) << draw(0, 60)) - draw(0, 999));
        heddle_launch launch = HEDDLE_LAUNCH_INIT;
        assert_ok(heddle_grid_stride_launch(&gpu, &kernel, elements, &launch));

        const int64_t wave = INT64_C(108) * occupancy_of(&gpu, kernel).blocks_per_sm;
        const int64_t stride = launch.blocks * launch.threads;
        assert_int_equal(launch.threads, kernel.threads);
        assert_int_equal(launch.shared_bytes,
                         kernel.shared_bytes + kernel.threads * kernel.shared_bytes_per_thread);
        assert_in_range(launch.blocks, 1, wave);
        assert_true(launch.blocks == wave || launch.elements_per_thread == 1);
        assert_true(stride - launch.threads < elements);
        assert_in_range(stride * launch.elements_per_thread - elements, 0, stride - 1);
    }
}

TEST(a_grid_stride_launch_can_choose_its_block_size) {
    const heddle_gpu gpu = gpu_named("RTX 4090");
    const heddle_kernel kernel = kernel_of(0, 32, 0);
    heddle_launch launch = HEDDLE_LAUNCH_INIT;
    assert_ok(heddle_grid_stride_launch(&gpu, &kernel, 1 << 24, &launch));
    assert_int_equal(launch.threads, 768);
    assert_int_equal(launch.blocks, 256);
}

TEST(grids_need_a_kernel_that_launches_and_an_sm_count) {
    const heddle_gpu bare = gpu_named("9.0"), gpu = gpu_named("H100");
    const heddle_kernel kernel = kernel_of(256, 32, 0), too_large = kernel_of(2048, 32, 0);
    heddle_waves waves = HEDDLE_WAVES_INIT;
    heddle_launch launch = HEDDLE_LAUNCH_INIT;
    assert_fails(heddle_grid_waves(&bare, &kernel, 1, &waves), HEDDLE_INVALID, "SM count of sm_90");
    assert_fails(heddle_grid_waves(&gpu, &kernel, 0, &waves), HEDDLE_INVALID, "blocks is 0");
    assert_fails(heddle_grid_stride_launch(&gpu, &kernel, -1, &launch), HEDDLE_INVALID,
                 "elements is -1");
    assert_fails(heddle_grid_stride_launch(&gpu, &too_large, 1, &launch), HEDDLE_UNSUPPORTED,
                 "too many threads per block (2048, at most 1024)");
}

TEST(the_widest_load_divides_everything_and_twice_it_does_not) {
    int64_t bytes = 0;
    for (int64_t row = 1; row <= 64; row++) {
        for (uint64_t offsets = 0; offsets < 1024; offsets++) {
            const uint64_t addresses[] = {offsets % 32, UINT64_MAX - 31 + offsets / 32};
            assert_ok(heddle_widest_load(row, addresses, 2, &bytes));
            int64_t expected = 16;
            while (row % expected || addresses[0] % expected || addresses[1] % expected)
                expected /= 2;
            assert_int_equal(bytes, expected);
        }
    }
    assert_ok(heddle_widest_load(24, NULL, 0, &bytes));
    assert_int_equal(bytes, 8);
    assert_fails(heddle_widest_load(0, NULL, 0, &bytes), HEDDLE_INVALID, "row_bytes is 0");
    assert_fails(heddle_widest_load(4, NULL, 1, &bytes), HEDDLE_INVALID, "addresses is NULL");
}

TEST(rows_per_block) {
    static const int64_t cases[][3] = {
        {200, 256, 2}, {64, 512, 16}, {1, 1024, 32},  {127, 256, 8},
        {128, 256, 4}, {192, 256, 2}, {9999, 256, 1}, {HEDDLE_LAUNCH_MAX_ELEMENTS, 32, 1},
    };
    int64_t rows = 0;
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        assert_ok(heddle_rows_per_block(cases[i][0], cases[i][1], &rows));
        assert_int_equal(rows, cases[i][2]);
    }
    static const int64_t bad_blocks[] = {384, 0, -256, 16, 2048};
    for (size_t i = 0; i < HD_COUNT(bad_blocks); i++)
        assert_fails(heddle_rows_per_block(64, bad_blocks[i], &rows), HEDDLE_INVALID,
                     "a power of two from 32 to 1024");
    assert_fails(heddle_rows_per_block(0, 256, &rows), HEDDLE_INVALID, "loads is 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waves_of_a_grid),
        cmocka_unit_test(a_grid_stride_launch_covers_its_elements_in_one_wave),
        cmocka_unit_test(a_grid_stride_launch_can_choose_its_block_size),
        cmocka_unit_test(grids_need_a_kernel_that_launches_and_an_sm_count),
        cmocka_unit_test(the_widest_load_divides_everything_and_twice_it_does_not),
        cmocka_unit_test(rows_per_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
