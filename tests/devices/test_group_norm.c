/* Group norm against the reference, and what its header promises. */
#include "check/reference/values.h"
#include "check/trial/group_norm.h"
#include "devices/device.h"

#include <math.h>

static group_norm_recipe recipe_of(int64_t pass, int64_t layout, int64_t batch, int64_t channels,
                                   int64_t groups, int64_t space) {
    group_norm_recipe r = {HEDDLE_GROUP_NORM_PROBLEM_INIT, device, .seed = random_state};
    r.problem.pass = (heddle_group_norm_pass)pass;
    r.problem.layout = (heddle_layout)layout;
    r.problem.batch = batch;
    r.problem.channels = channels;
    r.problem.groups = groups;
    r.problem.space = space;
    return r;
}

static void add_post_op(heddle_group_norm_problem *p, heddle_post_op_kind kind) {
    p->post_ops[p->post_op_count++].kind = kind;
}

static group_norm_recipe random_recipe(int64_t batch, int64_t channels, int64_t groups,
                                       int64_t space) {
    static const heddle_post_op_kind kinds[] = {
        HEDDLE_POST_RELU, HEDDLE_POST_RELU, HEDDLE_POST_CLAMP,     HEDDLE_POST_SILU,
        HEDDLE_POST_GELU, HEDDLE_POST_TANH, HEDDLE_POST_GELU_TANH, HEDDLE_POST_SIGMOID};
    const int64_t pass = pick(2);
    group_norm_recipe r = recipe_of(pass, pick(2), batch, channels, groups, space);
    heddle_group_norm_problem *p = &r.problem;
    p->dtype = (heddle_dtype)(pick(5) % 4 % 3);
    p->eps = channels / groups * space < 16 ? 0.1F : 1e-5F; /* few values are ill-conditioned */
    p->float32_parameters = pick(2);
    p->post_ops[0].slope = pick(2) ? 0 : 0.1F;
    p->post_ops[0].high = 1;
    for (int64_t count = pick(pass == HEDDLE_GROUP_NORM_FORWARD ? 3 : 2); count > 0; count--)
        add_post_op(p, kinds[pick(HD_COUNT(kinds))]);
    r.in_place = pick(3) == 0;
    r.offset = pick(2) ? 0 : (int)pick(16);
    r.omitted = pick(2) ? 0 : (unsigned)pick(1 << GROUP_TENSORS) & -(1U << GROUP_WEIGHT);
    r.center = (double)pick(3);
    return r;
}

/* By the first algorithm from that one on which takes the problem. */
static group_norm_trial start(group_norm_recipe r, heddle_plan_options options, int64_t algorithm) {
    static const char *const on_cpu[] = {"private", "shared"};
    static const char *const on_gpu[] = {"grid", "cluster", "block"};
    heddle_group_norm_plan *plan = NULL;
    for (size_t i = (size_t)algorithm; device != DEVICE_CPU && i < HD_COUNT(on_gpu); i++) {
        options.algorithm = on_gpu[i];
        if (heddle_group_norm_plan_create(&r.problem, &options, &plan) == HEDDLE_OK)
            return group_norm_trial_start(&r, plan);
    }
    options.algorithm = device == DEVICE_CPU ? on_cpu[algorithm % 2] : "auto";
    assert_ok(heddle_group_norm_plan_create(&r.problem, &options, &plan));
    return group_norm_trial_start(&r, plan);
}

static void finish(group_norm_trial *trial) {
    heddle_group_norm_plan_free((heddle_group_norm_plan *)trial->plan);
    group_norm_trial_free(trial);
}

static void run(group_norm_trial *trial) {
    tensors_upload(trial->tensors, GROUP_TENSORS);
    assert_ok(group_norm_trial_run(trial));
    for (int role = 0; role < GROUP_TENSORS; role++)
        assert_true(tensor_download(&trial->tensors[role]));
}

static void assert_agrees(group_norm_trial *trial) {
    const group_norm_recipe *r = &trial->recipe;
    const double error = group_norm_trial_check(trial);
    if (error <= tensor_tolerance(r->problem.dtype))
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_group_norm_plan_explain(trial->plan, &explanation));
    print_error("%s", heddle_explanation_text(explanation));
    fail_msg("error %g; in place %d, omitted %#x, offset %d", error, r->in_place, r->omitted,
             r->offset);
}

static void check(group_norm_recipe r) {
    const heddle_plan_options options = pick_options();
    group_norm_trial trial = start(r, options, pick(4));
    assert_agrees(&trial);
    finish(&trial);
}

/* ---- Against the reference ---- */

TEST(small_shapes_with_random_options) {
    for (int i = 0; i < (brief ? 60 : 600 / thinning()); i++) {
        const int64_t groups = 1 + pick(9), each = pick(3) ? 1 + pick(10) : 1;
        check(random_recipe(1 + pick(3), groups * each, groups, pick(5) ? 1 + pick(70) : 1));
    }
}

TEST(shapes_that_need_several_slabs_chunks_and_threads) {
    static const int64_t shapes[][4] = {{1, 5, 1, 9001},  {1, 6, 6, 8200},   {30, 24, 3, 49},
                                        {1, 3, 3, 14000}, {1, 1, 1, 40001},  {300, 136, 8, 1},
                                        {2, 1100, 4, 25}, {1, 320, 32, 196}, {1, 32, 32, 1728}};
    for (int turn = 0; turn < 6; turn += brief ? 6 : thinning())
        for (size_t i = 0; i < HD_COUNT(shapes); i++)
            check(random_recipe(shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][3]));
}

TEST(rows_of_whole_vectors) {
    for (int i = 0; i < (brief ? 24 : device == DEVICE_CPU ? 40 / thinning() : 120); i++) {
        const int64_t each = pick(8) ? 1 + pick(24) : 8 + 8 * pick(64);
        const int64_t groups = (each % 8 ? 8 : 1) * (1 + pick(4));
        const int64_t most = (brief ? 10000 : 30000) / (groups * each) + 1;
        group_norm_recipe r =
            random_recipe(1 + pick(3), groups * each, groups, 8 + 8 * pick(1 + pick(most)));
        r.offset = 0;
        check(r);
    }
}

TEST(a_mean_far_larger_than_the_spread) {
    for (int i = 0; i < 8; i++) {
        group_norm_recipe r = recipe_of(i / 2 % 2, i % 2, 1, 12, 3, 5000);
        r.offset = i / 4;
        r.center = 1e6;
        check(r);
    }
}

/* Sums in float32 would stall long before the end. */
TEST(a_group_of_ten_million_values) {
    const int64_t count = (int64_t)10000000 / (brief ? 100 : thinning()) / 8 * 8;
    for (int layout = 0; layout < 2; layout++) {
        group_norm_recipe r = recipe_of(0, layout, 1, 4, 1, count / 4);
        r.in_place = true;
        r.omitted = 1 << GROUP_WEIGHT | 1 << GROUP_BIAS;
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.gpu = device == DEVICE_CPU ? NULL : &gpu;
        group_norm_trial trial = start(r, options, 3);
        float *x = (float *)trial.tensors[GROUP_X].host;
        for (int64_t i = 0; i < count; i++)
            x[i] = 1000.7F + (i < count / 2 ? 0.25F : -0.25F);
        run(&trial);
        const float mean = *(const float *)trial.tensors[GROUP_MEAN].host;
        const float invstd = *(const float *)trial.tensors[GROUP_INVSTD].host;
        assert_true(mean == 1000.7F && fabs(invstd * sqrt(0.0625 + 1e-5) - 1) < 1e-6);
        assert_true(fabs(x[0] - 0.25 * invstd) < 1e-6 && fabs(x[count - 1] + 0.25 * invstd) < 1e-6);
        assert_true(device != DEVICE_CPU || x[count - 1] == -x[0]);
        finish(&trial);
    }
}

TEST(nan_and_infinity_stay_in_their_group) {
    for (int i = 0; i < 8; i++) {
        const group_norm_recipe r = recipe_of(0, i % 2, 2, 20, 4, 99);
        group_norm_trial trial = start(r, pick_options(), i / 2 % 2);
        reference_set(HEDDLE_FLOAT32, trial.tensors[GROUP_X].host, 777, i < 4 ? NAN : INFINITY);
        run(&trial);
        int64_t spoiled = 0;
        for (int64_t at = 0; at < trial.tensors[GROUP_Y].count; at++)
            spoiled += isnan(((const float *)trial.tensors[GROUP_Y].host)[at]) != 0;
        assert_int_equal(spoiled, 5 * 99);
        finish(&trial);
    }
}

TEST(empty_tensors_have_zero_gradients_and_nan_statistics) {
    for (int i = 0; i < 6; i++)
        check(recipe_of(i % 2, 0, i / 2 == 0 ? 0 : 2, i / 2 == 1 ? 0 : 6, 3, i / 2 == 2 ? 0 : 5));
}

/* ---- Promises ---- */

/* On a GPU, the runs of one plan do. */
TEST(all_plans_give_the_same_bits) {
    for (int i = 0; i < (brief ? 4 : 24 / thinning()); i++) {
        const group_norm_recipe r = random_recipe(2, 40, 4, i % 2 ? 1100 : 301);
        heddle_plan_options options = pick_options();
        group_norm_trial first = start(r, options, 0);
        options.threads = 1 + (options.threads + 1) % 4;
        group_norm_trial second = start(r, options, device == DEVICE_CPU ? i / 2 % 2 : 0);
        run(&first);
        run(&second);
        for (int role = 0; role < GROUP_WORKSPACE; role++)
            assert_memory_equal(first.tensors[role].host, second.tensors[role].host,
                                tensor_bytes(&first.tensors[role]));
        finish(&first);
        finish(&second);
    }
}

static heddle_status plan_of(heddle_group_norm_problem problem, const heddle_gpu *on) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = on;
    heddle_group_norm_plan *plan = NULL;
    const heddle_status status = heddle_group_norm_plan_create(&problem, &options, &plan);
    heddle_group_norm_plan_free(plan);
    return status;
}

TEST(bad_problems_are_refused_with_their_cause) {
    assert_fails(plan_of(recipe_of(0, 0, 1, 10, 4, 5).problem, NULL), HEDDLE_INVALID,
                 "groups is 4, but must divide the 10 channels");
    assert_fails(plan_of(recipe_of(0, 0, 1, 10, 0, 5).problem, NULL), HEDDLE_INVALID,
                 "groups is 0");
    assert_fails(plan_of(recipe_of(0, 0, 1, 10, 1, -5).problem, NULL), HEDDLE_INVALID, "space");
    assert_fails(plan_of(recipe_of(0, 0, 1 << 30, 1 << 30, 1, 1 << 30).problem, NULL),
                 HEDDLE_UNSUPPORTED, "elements");

    heddle_group_norm_problem p = recipe_of(HEDDLE_GROUP_NORM_BACKWARD, 0, 1, 8, 4, 5).problem;
    add_post_op(&p, HEDDLE_POST_MISH);
    assert_fails(plan_of(p, NULL), HEDDLE_UNSUPPORTED,
                 "mish, but the backward pass takes only relu");
    add_post_op(&p, HEDDLE_POST_SUM);
    assert_fails(plan_of(p, NULL), HEDDLE_UNSUPPORTED, "at most one");
    p.pass = HEDDLE_GROUP_NORM_FORWARD;
    assert_fails(plan_of(p, NULL), HEDDLE_UNSUPPORTED, "post_ops[1] is a sum");
}

TEST(a_described_gpu_plans_any_shape_up_to_its_limit) {
    static const char *const names[] = {"H100", "A100", "8.7"};
    for (int i = 0; i < 90 / thinning(); i++) {
        heddle_gpu described = HEDDLE_GPU_INIT;
        assert_ok(heddle_gpu_find(names[i % 3], &described));
        const int64_t groups = 1 + pick(64), each = 1 + pick(INT64_C(1) << pick(13));
        const int64_t space = 1 + pick((INT64_C(1) << pick(33)) / each + 1);
        assert_ok(
            plan_of(random_recipe(1 + pick(3), groups * each, groups, space).problem, &described));
        assert_fails(plan_of(recipe_of(0, i % 2, 1, 1 << 20, 1, 8).problem, &described),
                     HEDDLE_UNSUPPORTED, "more channels than the GPU holds threads");
    }
}

TEST(bad_arguments_are_refused_with_their_cause) {
    const group_norm_recipe r = recipe_of(HEDDLE_GROUP_NORM_BACKWARD, 0, 1, 4, 2, 4);
    heddle_group_norm_plan *plan = NULL;
    assert_ok(heddle_group_norm_plan_create(&r.problem, NULL, &plan));
    float x[16] = {0}, dy[16] = {0}, statistics[2] = {0};
    heddle_group_norm_args args = {sizeof args, x, dy, .dx = dy, .mean = statistics};
    assert_fails(heddle_group_norm_run(plan, &args, NULL), HEDDLE_INVALID, "invstd is NULL");
    args.invstd = statistics;
    assert_ok(heddle_group_norm_run(plan, &args, NULL));
    args.dx = x;
    assert_fails(heddle_group_norm_run(plan, &args, NULL), HEDDLE_INVALID, "overlap");
    args.y = x;
    assert_fails(heddle_group_norm_run(plan, &args, NULL), HEDDLE_INVALID, "y is given");
    heddle_group_norm_plan_free(plan);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_shapes_with_random_options),
        cmocka_unit_test(shapes_that_need_several_slabs_chunks_and_threads),
        cmocka_unit_test(rows_of_whole_vectors),
        cmocka_unit_test(a_mean_far_larger_than_the_spread),
        cmocka_unit_test(a_group_of_ten_million_values),
        cmocka_unit_test(nan_and_infinity_stay_in_their_group),
        cmocka_unit_test(empty_tensors_have_zero_gradients_and_nan_statistics),
        cmocka_unit_test(all_plans_give_the_same_bits),
        cmocka_unit_test(bad_problems_are_refused_with_their_cause),
        cmocka_unit_test(a_described_gpu_plans_any_shape_up_to_its_limit),
        cmocka_unit_test(bad_arguments_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
