/* Split products against float64, and the instructions against their twin in C. The twin is linked
 * in beside the library's own kernels, and runs on any CPU with AVX2. */
#include "machine/matrix_units.h"
#include "matmul/split_matrices.h"
#include "support/conv_case.h"
#include "support/guarded.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

extern const hd_splitting_kernels twin_splitting;
void twin_multiply_on_tiles(int pieces, const hd_split_product *product);
void twin_multiply_by_dots(int pieces, const hd_split_product *product);

static hd_split_kernel twin_of(const hd_split_kernel *kernel) {
    hd_split_kernel twin = *kernel;
    twin.operands = &twin_splitting;
    twin.multiply = kernel->needs == HD_HAS_AMX ? twin_multiply_on_tiles : twin_multiply_by_dots;
    return twin;
}

static bool can_run(const hd_split_kernel *kernel) {
    return heddle_isa_available(HEDDLE_ISA_AVX512) &&
           hd_claim_features(kernel->needs == HD_HAS_AMX ? HEDDLE_CPU_AMX : HEDDLE_CPU_BF16);
}

typedef struct {
    hd_matrix left, right;
    int64_t block_chunks;
} operands;

static size_t bytes_of(hd_matrix m) {
    return (size_t)(m.rows * m.columns) * sizeof(float);
}

static float value_at(hd_matrix m, int64_t row, int64_t column) {
    return m.data[row * m.row_stride + column * m.column_stride];
}

/* Of about that size, and with so many values replaced by strange ones. */
static hd_matrix draw_matrix(int64_t rows, int64_t columns, float size, int strange,
                             uint64_t *state) {
    static const float oddities[] = {NAN,           INFINITY,  -INFINITY, FLT_MAX,
                                     -0x1.fffp103F, 0x1p-149F, 0};
    const bool by_rows = pick(state, 0, 1);
    hd_matrix m = {NULL, rows, columns, by_rows ? columns : 1, by_rows ? 1 : rows};
    float *values = guarded_allocate(bytes_of(m), true);
    reference_fill(values, rows * columns, state);
    for (int64_t i = 0; i < rows * columns; i++)
        values[i] *= size;
    while (strange--)
        values[pick(state, 0, rows * columns - 1)] =
            oddities[pick(state, 0, HD_COUNT(oddities) - 1)];
    m.data = values;
    return m;
}

static float *multiply(const hd_split_kernel *kernel, const operands *o) {
    const size_t left_bytes = hd_split_matrix_bytes(kernel->pieces, o->left.rows, o->left.columns);
    const size_t right_bytes =
        hd_split_panels_bytes(kernel->pieces, o->right.rows, o->right.columns);
    void *left = guarded_allocate(left_bytes, true), *right = guarded_allocate(right_bytes, true);
    float *sums = malloc((size_t)(o->left.rows * o->right.columns) * sizeof(float));
    assert_non_null(sums);
    hd_split_product product = hd_empty_split_product(kernel);
    product.block_chunks = o->block_chunks;
    hd_split_left(kernel, o->left, left, &product);
    hd_split_right(kernel, o->right, right, &product);
    hd_multiply_split(kernel, product, sums, o->right.columns, false);
    guarded_free(left, left_bytes);
    guarded_free(right, right_bytes);
    return sums;
}

/* Each sum by itself, against the bounds of matmul/split.h and a few roundings. */
static void check_sums(int pieces, const operands *o, const float *sums, uint64_t seed) {
    const double bound = (double[]){0x1.01p-7, 0x1p-15, 0x1p-21}[pieces - 1] + 0x1p-21;
    for (int64_t i = 0; i < o->left.rows * o->right.columns; i++) {
        double sum = 0, sizes = 0;
        for (int64_t k = 0; k < o->left.columns; k++) {
            const double term = (double)value_at(o->left, i / o->right.columns, k) *
                                value_at(o->right, k, i % o->right.columns);
            sum += term;
            sizes += fabs(term);
        }
        if (isfinite(sizes) && sizes > FLT_MAX) /* whether it overflows depends on the order */
            continue;
        if (isnan(sum) ? !isnan(sums[i])
                       : sums[i] != sum && !(fabs(sums[i] - sum) <= bound * sizes + 0x1p-146))
            fail_msg("%d pieces, seed %d: sum %d is %a, and should be %a", pieces, (int)seed,
                     (int)i, sums[i], sum);
    }
}

static void check_products(float left_size, float right_size, int strange) {
    if (!heddle_isa_available(HEDDLE_ISA_AVX2))
        skip();
    for (uint64_t seed = 0; seed < 24 / (uint64_t)thinning(); seed++) {
        uint64_t state = seed;
        const int64_t rows = pick(&state, 1, seed ? 70 : 300), depth = pick(&state, 1, 100);
        const operands o = {draw_matrix(rows, depth, left_size, strange, &state),
                            draw_matrix(depth, pick(&state, 1, 70), right_size, strange, &state),
                            pick(&state, 1, 4)};
        const hd_split_kernel *kernel = NULL;
        for (size_t i = 0; (kernel = hd_split_kernel_at(i)); i++) {
            const hd_split_kernel twin = twin_of(kernel);
            float *sums = multiply(&twin, &o), *own = can_run(kernel) ? multiply(kernel, &o) : NULL;
            if (kernel->pieces > 1 || (left_size == 1 && !strange))
                check_sums(kernel->pieces, &o, sums, seed);
            for (int64_t at = 0; own && at < rows * o.right.columns; at++)
                if (own[at] != sums[at] && !(isnan(own[at]) && isnan(sums[at])))
                    fail_msg("%d pieces, seed %d: %s gives %a, and its twin %a", kernel->pieces,
                             (int)seed, kernel->unit, own[at], sums[at]);
            free(sums);
            free(own);
        }
        guarded_free((void *)o.left.data, bytes_of(o.left));
        guarded_free((void *)o.right.data, bytes_of(o.right));
    }
}

TEST(ordinary_values) {
    check_products(1, 1, 0);
}

TEST(denormals_by_large_values) {
    check_products(0x1p-130F, 0x1p60F, 0);
    check_products(0x1p127F, 0x1p-135F, 0);
}

TEST(sums_that_are_denormal_or_nearly_overflow) {
    check_products(0x1p-70F, 0x1p-66F, 0);
    check_products(0x1p60F, 0x1p60F, 0);
}

TEST(values_that_are_not_finite_or_at_the_ends_of_the_range) {
    check_products(1, 0.25F, 4);
}

int main(void) {
    const hd_split_kernel *kernel = NULL;
    for (size_t i = 0; (kernel = hd_split_kernel_at(i)); i++)
        print_message("%d pieces on %s: %s\n", kernel->pieces, kernel->unit,
                      can_run(kernel) ? "compared with the twin" : "skipped; only its twin runs");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_values),
        cmocka_unit_test(denormals_by_large_values),
        cmocka_unit_test(sums_that_are_denormal_or_nearly_overflow),
        cmocka_unit_test(values_that_are_not_finite_or_at_the_ends_of_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
