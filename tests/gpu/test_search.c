/* The inverse questions: each answer reaches its target, and one unit more does not. */
#include "base/arithmetic.h"
#include "gpu/cases.h"

#include <math.h>

static void for_drawn_kernels(void (*check)(const heddle_gpu *, const heddle_kernel *)) {
    for (size_t i = 0; heddle_gpu_capability_name(i); i++) {
        const heddle_gpu gpu = gpu_named(heddle_gpu_capability_name(i));
        for (int round = 0; round < 2000; round++) {
            const heddle_kernel kernel = draw_kernel(&gpu);
            check(&gpu, &kernel);
        }
    }
}

/* Half are fractions that an SM can reach exactly. */
static double draw_target(const heddle_gpu *gpu) {
    return draw(0, 1) ? (double)draw(1, gpu->warps_per_sm) / gpu->warps_per_sm
                      : (double)draw(1, 1000) / 1000;
}

typedef heddle_status maximiser(const heddle_gpu *, const heddle_kernel *, double, int64_t *);

static void check_maximum(const heddle_gpu *gpu, heddle_kernel *kernel, maximiser *maximise,
                          int64_t *member, int64_t least) {
    const double target = draw_target(gpu);
    const heddle_status status = maximise(gpu, kernel, target, member);
    if (status == HEDDLE_OK) {
        assert_for(gpu, kernel, occupancy_of(gpu, *kernel).fraction >= target);
        ++*member;
    } else {
        assert_int_equal(status, HEDDLE_UNSUPPORTED);
        *member = least;
    }
    assert_for(gpu, kernel, occupancy_of(gpu, *kernel).fraction < target);
}

static void check_maxima(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    heddle_kernel a = *kernel, b = *kernel;
    check_maximum(gpu, &a, heddle_max_registers, &a.registers, 1);
    check_maximum(gpu, &b, heddle_max_shared_bytes, &b.shared_bytes, 0);
}

TEST(the_most_registers_and_shared_memory) {
    for_drawn_kernels(check_maxima);
}

static void check_gain(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    const int32_t before = occupancy_of(gpu, *kernel).blocks_per_sm;
    heddle_kernel changed = HEDDLE_KERNEL_INIT;
    if (before == gpu->blocks_per_sm) {
        assert_fails(heddle_gain_block(gpu, kernel, &changed), HEDDLE_UNSUPPORTED, "on blocks");
        return;
    }
    assert_ok(heddle_gain_block(gpu, kernel, &changed));
    assert_for(gpu, kernel, occupancy_of(gpu, changed).blocks_per_sm > before);

    const struct {
        int64_t *now, was;
    } members[] = {
        {&changed.threads, kernel->threads},
        {&changed.registers, kernel->registers},
        {&changed.shared_bytes, kernel->shared_bytes},
        {&changed.shared_bytes_per_thread, kernel->shared_bytes_per_thread},
        {&changed.static_shared_bytes, kernel->static_shared_bytes},
        {&changed.barriers, kernel->barriers},
        {&changed.carveout, kernel->carveout},
    };
    for (size_t i = 0; i < HD_COUNT(members); i++) {
        const int64_t step_back = hd_clamp(members[i].was - *members[i].now, -1, 1);
        *members[i].now += step_back;
        assert_for(gpu, kernel, !step_back || occupancy_of(gpu, changed).blocks_per_sm <= before);
        *members[i].now -= step_back;
    }
    if (changed.opt_in != kernel->opt_in) {
        changed.opt_in = kernel->opt_in;
        assert_for(gpu, kernel, occupancy_of(gpu, changed).blocks_per_sm <= before);
    }
}

TEST(the_smallest_change_that_gains_a_block) {
    for_drawn_kernels(check_gain);
}

static void check_block_size(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
    const heddle_status status = heddle_best_block_size(gpu, kernel, NULL, NULL, &best);
    assert_int_equal(status, best.threads ? HEDDLE_OK : HEDDLE_UNSUPPORTED);
    const int32_t present = occupancy_of(gpu, *kernel).warps_per_sm;
    assert_for(gpu, kernel, best.better == (best.warps_per_sm > present));
    heddle_kernel other = *kernel;
    for (other.threads = 32; other.threads <= 1024; other.threads += 32) {
        const int32_t warps = occupancy_of(gpu, other).warps_per_sm;
        assert_for(gpu, &other, warps <= best.warps_per_sm);
        assert_for(gpu, &other, other.threads != best.threads || warps == best.warps_per_sm);
    }
}

TEST(no_block_size_beats_the_best) {
    for_drawn_kernels(check_block_size);
}

static int64_t square_tile(int64_t threads, void *element_bytes) {
    return threads * threads * *(int64_t *)element_bytes;
}

/* 128 threads take 17 KiB, so 13 blocks fit; 96 take 10 KiB, and 21 fit; 64 fill the SM. */
TEST(shared_memory_as_a_function_of_the_block_size) {
    const heddle_gpu gpu = gpu_named("9.0");
    heddle_kernel kernel = kernel_of(128, 32, 0);
    heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
    assert_ok(heddle_best_block_size(&gpu, &kernel, square_tile, &(int64_t){1}, &best));
    assert_int_equal(best.threads, 64);
    assert_int_equal(best.blocks_per_sm, 32);
    assert_true(best.better);
    assert_fails(heddle_best_block_size(&gpu, &kernel, square_tile, &(int64_t){-1}, &best),
                 HEDDLE_INVALID, "shared_bytes is -16384");
    assert_fails(heddle_best_block_size(&gpu, &kernel, square_tile, &(int64_t){250}, &best),
                 HEDDLE_UNSUPPORTED, "cannot launch on sm_90");

    kernel = kernel_of(0, 32, 0);
    kernel.max_threads = 200;
    assert_ok(heddle_best_block_size(&gpu, &kernel, NULL, NULL, &best));
    assert_int_equal(best.threads, 128);
}

TEST(targets_out_of_reach_or_out_of_range) {
    const heddle_gpu gpu = gpu_named("9.0");
    const heddle_kernel unset = kernel_of(256, 0, 0), hungry = kernel_of(256, 72, 0);
    int64_t answer = 0;
    assert_ok(heddle_max_registers(&gpu, &unset, 0.5, &answer));
    assert_int_equal(answer, 64);
    assert_fails(heddle_max_shared_bytes(&gpu, &hungry, 0.5, &answer), HEDDLE_UNSUPPORTED,
                 "registers holds this kernel to 0.375");
    assert_fails(heddle_max_registers(&gpu, NULL, 0.5, &answer), HEDDLE_INVALID, "kernel is NULL");
    const double targets[] = {0, -1, 50, NAN};
    for (size_t i = 0; i < HD_COUNT(targets); i++)
        assert_fails(heddle_max_registers(&gpu, &hungry, targets[i], &answer), HEDDLE_INVALID,
                     "above 0 and at most 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_registers_and_shared_memory),
        cmocka_unit_test(the_smallest_change_that_gains_a_block),
        cmocka_unit_test(no_block_size_beats_the_best),
        cmocka_unit_test(shared_memory_as_a_function_of_the_block_size),
        cmocka_unit_test(targets_out_of_reach_or_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
