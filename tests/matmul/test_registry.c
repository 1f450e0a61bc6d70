/* Every registered kernel keeps to its description. The products that convolution alone uses are
 * tested with it. */
#include "matmul/matmul.h"
#include "support/conv_case.h"
#include "support/guarded.h"

enum {
    MOST_DEPTH = 11
};

TEST(panels_are_whole_vectors_and_a_power_of_two_wide) {
    assert_non_null(hd_matmul_at(0));
    const hd_matmul *kernel = NULL;
    for (size_t i = 0; (kernel = hd_matmul_at(i)); i++) {
        const int64_t width = kernel->packing.width;
        assert_int_equal(width, kernel->tile.vectors * kernel->tile.lanes);
        assert_int_equal(width & (width - 1), 0);
        assert_in_range(width, 1, HD_MAX_PANEL_WIDTH);
    }
}

TEST(each_instruction_set_has_a_float32_kernel_for_its_own_vectors) {
    for (heddle_isa isa = 0; heddle_isa_name(isa); isa++) {
        const heddle_cpu cpu = cpu_with(isa);
        const hd_matmul *kernel = hd_matmul_for(&cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT32);
        assert_non_null(kernel);
        assert_int_equal(kernel->tile.lanes, hd_simd_shape_of(isa).lanes);
        assert_in_range(kernel->tile.rows * kernel->tile.vectors, 1,
                        hd_simd_shape_of(isa).registers);
        assert_null(hd_matmul_for(&cpu, HEDDLE_FLOAT64, HEDDLE_FLOAT32));
        assert_null(hd_matmul_for(&cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT64));
    }
}

static float *whole_numbers(int64_t count, uint64_t *seed) {
    float *values = guarded_allocate((size_t)count * sizeof(float), true);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)pick(seed, -9, 9);
    return values;
}

/* Packs one panel in two parts, and multiplies by it twice: the second time from the transposed
 * matrix, on top of the first. */
static void check_product(const hd_matmul *kernel, int64_t rows, int64_t channels, uint64_t *seed) {
    const int64_t depth = pick(seed, 2, MOST_DEPTH), width = hd_padded_channels(kernel, channels);
    const int64_t counts[] = {rows * depth, depth * channels, depth * width, rows * width};
    float *matrix = whole_numbers(counts[0], seed), *weights = whole_numbers(counts[1], seed);
    float *panel = whole_numbers(counts[2], seed), *sums = whole_numbers(counts[3], seed);
    kernel->strided->pack_rows(weights, channels, (heddle_range){0, 1}, channels, panel, depth);
    kernel->strided->pack_rows(weights + channels, channels, (heddle_range){1, depth - 1}, channels,
                               panel, depth);
    hd_strided_product product = {matrix, rows,  depth, depth,
                                  panel,  width, sums,  .sums_stride = width};
    kernel->strided->multiply(&product);
    product.stride = rows;
    product.accumulate = true;
    kernel->strided->multiply_transposed(&product);

    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < width; c++) {
            float expected = 0;
            for (int64_t k = 0; c < channels && k < depth; k++)
                expected +=
                    (matrix[r * depth + k] + matrix[k * rows + r]) * weights[k * channels + c];
            assert_true(sums[r * width + c] == expected);
        }
    }
    float *const buffers[] = {matrix, weights, panel, sums};
    for (size_t i = 0; i < HD_COUNT(buffers); i++)
        guarded_free(buffers[i], (size_t)counts[i] * sizeof(float));
}

TEST(strided_products_of_every_size_around_a_tile) {
    uint64_t seed = 1;
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = cpu_with(isa);
        const hd_matmul *kernel = hd_matmul_for(&cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT32);
        for (int64_t rows = 1; rows <= 2 * kernel->tile.rows + 1; rows++)
            for (int64_t channels = 1; channels <= kernel->packing.width; channels++)
                check_product(kernel, rows, channels, &seed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(panels_are_whole_vectors_and_a_power_of_two_wide),
        cmocka_unit_test(each_instruction_set_has_a_float32_kernel_for_its_own_vectors),
        cmocka_unit_test(strided_products_of_every_size_around_a_tile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
