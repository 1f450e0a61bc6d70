/* These tests take every kind in the table of post-ops, so they cover a new one as they stand. */
#include "check/reference/post_ops.h"
#include "epilogue/activate.h"
#include "epilogue/post_ops.h"
#include "support/activation_errors.h"
#include "support/conv_case.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static heddle_post_op unusual_post_op(int kind) {
    return (heddle_post_op){kind, .slope = 0.25F, .low = -1.5F, .high = 2.5F, .scale = -0.5F};
}

/* ---- Arithmetic ---- */

static const float edges[] = {NAN,     INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 1e10F, -1e10F,
                              FLT_MIN, -FLT_MIN, 0,         -0.0F,   1,        -1,    1.75F,
                              -1.75F,  3,        -3,        7,       -7,       90,    -90};

enum {
    EDGES = HD_COUNT(edges), /* more than a vector, and no multiple of one */
    PAIRS = EDGES * EDGES,
};

static void check_edges(heddle_post_op op, heddle_isa isa) {
    float x[PAIRS], addend[PAIRS], y[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        addend[i] = edges[i / EDGES];
        x[i] = edges[(i + i / EDGES) % EDGES]; /* each in every lane */
    }
    fill(y, PAIRS, 12345);
    HD_KERNELS_FOR(hd_activation, isa)->combine(&op, x, addend, y, PAIRS);
    for (int i = 0; i < PAIRS; i++) {
        const double expected = (float)reference_post_ops(&op, 1, x[i], addend[i], addend[i]).value;
        if ((reference_error(&y[i], &expected, 1) > 1e-6 && !(fabs(y[i] - expected) < 3e-8)) ||
            (isnan(x[i]) && !isnan(y[i])))
            fail_msg("%s on %s takes %g, with an addend of %g, to %g and not %g",
                     heddle_post_op_describe(op.kind)->name, heddle_isa_name(isa), x[i], addend[i],
                     y[i], expected);
    }
}

TEST(each_kind_is_right_at_the_edges_of_float32) {
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        for (int kind = 0; heddle_post_op_describe(kind); kind++) {
            check_edges(hd_default_post_op(kind), isa);
            check_edges(unusual_post_op(kind), isa);
        }
    }
}

TEST(activations_keep_their_bounds_over_all_of_float32) {
    check_activation_errors(32749); /* a prime */
}

TEST(bits_do_not_depend_on_a_value_s_position) {
    enum {
        COUNT = 101
    };
    float x[COUNT], together[COUNT], alone[COUNT];
    reference_fill(x, COUNT, &(uint64_t){1});
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const hd_activation_kernels *kernels = HD_KERNELS_FOR(hd_activation, isa);
        for (int kind = 0; heddle_post_op_describe(kind); kind++) {
            const heddle_post_op op = unusual_post_op(kind);
            kernels->combine(&op, x, x, together, COUNT);
            for (int i = 0; i < COUNT; i++)
                kernels->combine(&op, x + i, x + i, alone + i, 1);
            assert_memory_equal(together, alone, sizeof alone);
        }
    }
}

/* The second pass cannot read an addend that the first has overwritten. */
TEST(an_addend_may_be_the_result_after_an_activation) {
    for (int i = 0; i < 8; i++) {
        heddle_conv_problem problem = square_problem(40, 40, 12, 3, 1);
        problem.groups = i & 1 ? 40 : 1;
        problem.post_ops[problem.post_op_count++] = hd_default_post_op(HEDDLE_POST_SILU);
        problem.post_ops[problem.post_op_count++] =
            hd_default_post_op(i & 2 ? HEDDLE_POST_SUM : HEDDLE_POST_PRODUCT);
        conv_case c = case_create(&problem, (uint64_t)i, false);
        c.in_place = i & 4;
        case_check_all(&c, 1e-6, 3e-5);
        case_free(&c);
    }
}

/* A bright pixel makes Winograd's guard set tiles aside, and those are stored by other code. */
TEST(slopes_follow_their_channels_through_groups_and_tiles_set_aside) {
    for (int i = 0; i < 4; i++) {
        heddle_conv_problem problem = square_problem(16, 160, 13, 3, 1);
        problem.layout = i & 1 ? HEDDLE_NCHW : HEDDLE_NHWC;
        problem.groups = i & 2 ? 2 : 1;
        problem.post_ops[problem.post_op_count++] = hd_default_post_op(HEDDLE_POST_PRELU);
        conv_case c = case_create(&problem, (uint64_t)i, false);
        c.x[offset_of(&problem, 16, 13, 13, 15, 4, 4)] = 1e6F;
        case_check_all(&c, 1e-6, 3e-5);
        case_free(&c);
    }
}

/* Alone and after a sum, which are the places in a short chain. Its slope of 0 is a plain ReLU's.
 */
TEST(each_kind_follows_every_convolution) {
    for (int kind = 0; heddle_post_op_describe(kind); kind++) {
        for (int i = 0; i < 8; i++) {
            heddle_conv_problem problem = square_problem(24, 24, 7, 3, 1);
            problem.groups = i & 1 ? 24 : 1;
            problem.layout = i >= 6 ? HEDDLE_NCHW : HEDDLE_NHWC;
            if (i & 2)
                problem.post_ops[problem.post_op_count++] = unusual_post_op(HEDDLE_POST_SUM);
            problem.post_ops[problem.post_op_count++] =
                i & 4 ? unusual_post_op(kind) : hd_default_post_op(kind);
            conv_case c = case_create(&problem, (uint64_t)i, false);
            c.with_bias = true;
            case_check_all(&c, 1e-6, 3e-5);
            case_free(&c);
        }
    }
}

/* A short chain takes a ReLU for a clamp, and has bounds even where there is neither. */
TEST(infinities_pass_the_short_chains_that_do_not_clamp) {
    for (int i = 0; i < 8; i++) {
        heddle_conv_problem problem = square_problem(64, 64, 4, 3, 1);
        problem.groups = i & 1 ? 64 : 1;
        if (i & 2)
            problem.post_ops[problem.post_op_count++] = hd_default_post_op(HEDDLE_POST_SUM);
        if (i & 4)
            problem.post_ops[problem.post_op_count++] = hd_default_post_op(HEDDLE_POST_RELU);
        conv_case c = case_create(&problem, 1, false);
        c.with_bias = true;
        c.bias[0] = INFINITY;
        c.bias[1] = -INFINITY;
        case_check_all(&c, 1e-6, 3e-5);
        case_free(&c);
    }
}

/* ---- Names ---- */

TEST(each_kind_is_named_in_explanations_and_read_from_logs) {
    for (int kind = 0; heddle_post_op_describe(kind); kind++) {
        const char *name = heddle_post_op_describe(kind)->name;
        char text[200];
        snprintf(text, sizeof text, "conv channels=1:1 size=1x1 post_ops=sum,%s", name);
        heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
        assert_ok(heddle_parse_problem(text, "conv", &problem));
        const heddle_post_op expected[] = {HEDDLE_POST_SUM_INIT, hd_default_post_op(kind)};
        assert_int_equal(problem.post_op_count, 2);
        assert_memory_equal(problem.post_ops, expected, sizeof expected);

        heddle_conv_plan *plan = plan_for(&problem, NULL, 1);
        heddle_explanation *explanation = NULL;
        assert_ok(heddle_conv_plan_explain(plan, &explanation));
        snprintf(text, sizeof text, "y 1x1x1x1, sum, %s\n", name);
        assert_non_null(strstr(heddle_explanation_text(explanation), text));
        heddle_explanation_free(explanation);
        heddle_conv_plan_free(plan);
    }
}

static float member(const heddle_post_op *op, const char *name) {
    const char *const names[] = {"slope", "low", "high", "scale"};
    const float values[] = {op->slope, op->low, op->high, op->scale};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return values[i];
    return NAN;
}

TEST(numbers_go_to_the_members_that_the_table_names) {
    static const float numbers[HEDDLE_POST_OP_MAX_NUMBERS + 1] = {11, 12, 13, 14, 15};
    for (int kind = 0; heddle_post_op_describe(kind); kind++) {
        const heddle_post_op_info *info = heddle_post_op_describe(kind);
        const heddle_post_op usual = hd_default_post_op(kind);
        heddle_post_op op;
        size_t count = 0;
        for (; count < info->required; count++)
            assert_fails(heddle_post_op_from_name(info->name, numbers, count, &op), HEDDLE_INVALID,
                         info->name);
        do {
            assert_ok(heddle_post_op_from_name(info->name, numbers, count, &op));
            assert_int_equal(op.kind, kind);
            for (size_t i = 0; info->numbers[i]; i++)
                assert_true(member(&op, info->numbers[i]) ==
                            (i < count ? numbers[i] : member(&usual, info->numbers[i])));
        } while (info->numbers[count++]);
        assert_fails(heddle_post_op_from_name(info->name, numbers, count, &op), HEDDLE_INVALID,
                     info->name);
    }
}

TEST(bad_names_and_pointers_are_refused) {
    heddle_post_op op;
    assert_fails(heddle_post_op_from_name("rel", NULL, 0, &op), HEDDLE_INVALID, "relu|clamp|sum");
    assert_fails(heddle_post_op_from_name(NULL, NULL, 0, &op), HEDDLE_INVALID, "name is NULL");
    assert_fails(heddle_post_op_from_name("sum", NULL, 1, &op), HEDDLE_INVALID, "numbers is NULL");
    assert_fails(heddle_post_op_from_name("sum", NULL, 0, NULL), HEDDLE_INVALID, "op is NULL");
    assert_null(heddle_post_op_describe(-1));
}

TEST(planning_checks_the_numbers_that_a_kind_reads_and_no_others) {
    static const struct {
        heddle_post_op op;
        const char *refusal;
    } cases[] = {{{HEDDLE_POST_RELU, -2, NAN, NAN, NAN}, NULL},
                 {{HEDDLE_POST_CLAMP, NAN, -INFINITY, INFINITY, NAN}, NULL},
                 {{HEDDLE_POST_CLAMP, .low = 1, .high = 1}, NULL},
                 {{HEDDLE_POST_SUM, NAN, NAN, NAN, 0}, NULL},
                 {{HEDDLE_POST_RELU, .slope = INFINITY}, "post_ops[1] is a relu of slope inf"},
                 {{HEDDLE_POST_CLAMP, .low = NAN}, "no range"},
                 {{HEDDLE_POST_CLAMP, .high = NAN}, "no range"},
                 {{HEDDLE_POST_LINEAR, .low = 7, .high = 6}, NULL},
                 {{HEDDLE_POST_LINEAR, .low = INFINITY}, "is a linear of low inf"},
                 {{HEDDLE_POST_HARDSIGMOID, .high = 0}, "must be positive"},
                 {{HEDDLE_POST_SOFTPLUS, .scale = 0}, "is a softplus of scale 0"},
                 {{HEDDLE_POST_SUM, .scale = NAN}, "post_ops[1] is a sum of scale nan"}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        heddle_conv_problem problem = square_problem(1, 1, 1, 1, 0);
        problem.post_ops[1] = cases[i].op;
        problem.post_op_count = 2;
        int64_t height = 0, width = 0;
        const heddle_status status = heddle_conv_output_size(&problem, &height, &width);
        if (cases[i].refusal)
            assert_fails(status, HEDDLE_INVALID, cases[i].refusal);
        else
            assert_ok(status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_right_at_the_edges_of_float32),
        cmocka_unit_test(activations_keep_their_bounds_over_all_of_float32),
        cmocka_unit_test(bits_do_not_depend_on_a_value_s_position),
        cmocka_unit_test(an_addend_may_be_the_result_after_an_activation),
        cmocka_unit_test(slopes_follow_their_channels_through_groups_and_tiles_set_aside),
        cmocka_unit_test(each_kind_follows_every_convolution),
        cmocka_unit_test(infinities_pass_the_short_chains_that_do_not_clamp),
        cmocka_unit_test(each_kind_is_named_in_explanations_and_read_from_logs),
        cmocka_unit_test(numbers_go_to_the_members_that_the_table_names),
        cmocka_unit_test(bad_names_and_pointers_are_refused),
        cmocka_unit_test(planning_checks_the_numbers_that_a_kind_reads_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
