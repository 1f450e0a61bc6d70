/* Winograd's algorithm on every kernel that it takes: its error bounds, the values that its guard
 * sets aside, and bits that do not depend on where the weights are transformed. */
#include "conv/plan.h"
#include "support/conv_case.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TAPS = 5
};

static heddle_conv_axis padded_axis(int64_t size, int64_t taps) {
    return (heddle_conv_axis){taps > 1 ? size : 2, taps, 1, 1, taps / 2, (taps - 1) / 2};
}

/* An axis of one tap is short. */
static heddle_conv_problem layer_of(int64_t channels, int64_t size, const int64_t taps[3]) {
    heddle_conv_problem problem = square_problem(channels, 16, size, 1, 0);
    if (taps[0] > 1)
        problem.depth = padded_axis(9, taps[0]);
    problem.height = padded_axis(size, taps[1]);
    problem.width = padded_axis(size, taps[2]);
    return problem;
}

/* Returns how many took the problem. */
static int check_bounds(heddle_conv_problem problem, uint64_t seed) {
    conv_case c = case_create(&problem, seed, false);
    case_expect(&c);
    int count = 0;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    for (size_t i = 0; (options.algorithm = heddle_conv_algorithm_name(problem.pass, i)); i++) {
        heddle_conv_plan *plan = NULL;
        if (strncmp(options.algorithm, "winograd-f", strlen("winograd-f")) != 0 ||
            heddle_conv_plan_create(&problem, &options, &plan) != HEDDLE_OK)
            continue;
        case_run(&c, plan, NULL);
        case_compare(&c, plan, solver_of(plan)->error_bound);
        heddle_conv_plan_free(plan);
        count++;
    }
    case_free(&c);
    return count;
}

TEST(each_kernel_keeps_the_error_bounds) {
    uint64_t seed = 0;
    for (int64_t rows = 1; rows <= MOST_TAPS; rows++) {
        for (int64_t columns = rows > 1 ? 1 : 2; columns <= MOST_TAPS; columns++) {
            heddle_conv_problem problem = layer_of(128, 14, (int64_t[]){1, rows, columns});
            problem.pass = (heddle_conv_pass)(seed % 3);
            assert_true(check_bounds(problem, seed++) >= 4);
        }
    }
    for (int64_t planes = 2; planes <= MOST_TAPS; planes++)
        assert_true(check_bounds(layer_of(40, 6, (int64_t[]){planes, 3, 3}), seed++) >= 6);
    assert_int_equal(check_bounds(layer_of(128, 4, (int64_t[]){3, 3, 3}), seed), 7);
}

/* Some tiles then go direct, in only some of their planes, beside others that take a second pass.
 */
TEST(values_that_are_not_finite_stay_in_their_windows) {
    static const int64_t kernels[][3] = {{1, 5, 5}, {1, 2, 4}, {1, 1, 3},
                                         {1, 3, 1}, {3, 3, 3}, {2, 1, 2}};
    for (size_t i = 0; i < HD_COUNT(kernels); i++) {
        for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
            heddle_conv_problem problem = layer_of(5, kernels[i][0] > 1 ? 7 : 19, kernels[i]);
            problem.pass = pass;
            problem.post_ops[0] = (heddle_post_op)HEDDLE_POST_OP_INIT(HEDDLE_POST_SILU);
            problem.post_op_count = pass == HEDDLE_CONV_FORWARD;
            conv_case c = case_create(&problem, i, false);
            c.x[c.sizes.x / 2] = c.dy[c.sizes.y / 3] = i % 2 ? NAN : INFINITY;
            case_check_all(&c, 1e-6, 1e-5);
            case_free(&c);
        }
    }
}

TEST(a_volume_with_few_outputs_stays_direct) {
    for (int64_t outputs = 1; outputs < 8; outputs++) {
        heddle_conv_problem problem = square_problem(32, outputs, 48, 3, 1);
        problem.depth = problem.height;
        heddle_conv_plan *plan = plan_for(&problem, NULL, 2);
        assert_null(strstr(heddle_conv_plan_algorithm(plan), "winograd"));
        heddle_conv_plan_free(plan);
    }
}

typedef struct {
    conv_case *c;
    int stored, from_scratch, in_registers; /* candidates so far */
} census;

static void compare_with_first(void *visitor, const hd_plan *candidate) {
    census *n = visitor;
    const heddle_conv_plan *plan = (const heddle_conv_plan *)candidate;
    const size_t bytes = (size_t)n->c->sizes.result * sizeof(float);
    case_run(n->c, plan, NULL);
    if (n->stored + n->from_scratch + n->in_registers == 0)
        memcpy(n->c->addend, n->c->result, bytes);
    assert_memory_equal(n->c->result, n->c->addend, bytes);
    const hd_winograd_blocking *blocking = &plan->chosen.winograd;
    n->stored += !blocking->late_weights;
    n->from_scratch += blocking->late_weights && !blocking->in_registers;
    n->in_registers += blocking->in_registers;
}

TEST(late_weights_give_the_bits_of_stored_ones) {
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = cpu_with(isa);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        options.reproducible = true;
        options.algorithm = "winograd-f4-fused";
        census all = {0};
        for (int64_t size = 2; size <= 10; size += 2) {
            heddle_conv_problem problem = square_problem(133, 21, size - size / 8, 3, 1);
            if (size == 2)
                problem.depth = problem.height;
            conv_case c = case_create(&problem, (uint64_t)size, false);
            heddle_conv_plan *plan = NULL;
            assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
            census n = {.c = &c};
            assert_ok(hd_visit_candidates(&plan->base, compare_with_first, &n));
            assert_true(n.stored > 0);
            all.from_scratch += n.from_scratch;
            all.in_registers += n.in_registers;
            heddle_conv_plan_free(plan);
            case_free(&c);
        }
        assert_true(all.from_scratch > 0 && all.in_registers > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kernel_keeps_the_error_bounds),
        cmocka_unit_test(values_that_are_not_finite_stay_in_their_windows),
        cmocka_unit_test(a_volume_with_few_outputs_stays_direct),
        cmocka_unit_test(late_weights_give_the_bits_of_stored_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
