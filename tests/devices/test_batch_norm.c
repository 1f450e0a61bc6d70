/* Batch norm against the reference, and on inputs that have broken other libraries. */
#include "batch_norm/plan.h"
#include "check/reference/values.h"
#include "check/trial/batch_norm.h"
#include "devices/device.h"

#include <math.h>

enum {
    PASSES = 4,
    DTYPES = 3,
    ALGORITHMS = 3,
    TRAINING = HEDDLE_BATCH_NORM_TRAINING,
};

static batch_norm_recipe recipe_of(int64_t pass, int64_t dtype, int64_t layout, int64_t batch,
                                   int64_t channels, int64_t space) {
    batch_norm_recipe r = {HEDDLE_BATCH_NORM_PROBLEM_INIT, device, .seed = random_state};
    r.problem.pass = (heddle_batch_norm_pass)pass;
    r.problem.dtype = (heddle_dtype)dtype;
    r.problem.layout = (heddle_layout)layout;
    r.problem.batch = batch;
    r.problem.channels = channels;
    r.problem.space = space;
    return r;
}

static batch_norm_recipe random_recipe(int64_t batch, int64_t channels, int64_t space) {
    const int64_t pass = batch * space == 1 ? 1 + pick(PASSES - 1) : pick(PASSES + 2) % PASSES;
    const int64_t dtype = pick(DTYPES + 1) % DTYPES;
    batch_norm_recipe r = recipe_of(pass, dtype, pick(2), batch, channels, space);
    r.problem.eps =
        batch * space < 8 || pick(2) ? 0.1F : 1e-5F; /* few values are ill-conditioned */
    r.problem.float32_parameters = pick(2) || batch * space > 50000; /* dbias outgrows float16 */
    r.problem.relu = pick(2);
    r.adds = pick(3) == 0;
    r.in_place = pick(3) == 0;
    r.misaligned = (unsigned[]){0, 0, 0, ~0U, (unsigned)pick(1 << NORM_TENSORS)}[pick(5)];
    r.offset = 1 + (int)pick(15);
    if (pick(2))
        r.omitted = (1 << NORM_WEIGHT | 1 << NORM_BIAS | 1 << NORM_DWEIGHT | 1 << NORM_DBIAS |
                     1 << NORM_WORKSPACE | (pass <= HEDDLE_BATCH_NORM_INFERENCE) << NORM_MASK) &
                    (unsigned)pick(1 << NORM_TENSORS);
    if (pass == TRAINING && pick(3) == 0)
        r.omitted |= 3U << (pick(2) ? NORM_MEAN : NORM_RUNNING_MEAN);
    return r;
}

/* The algorithm if it applies, and else the planner's choice. */
static batch_norm_trial start(batch_norm_recipe r, heddle_plan_options options, int64_t algorithm) {
    heddle_batch_norm_plan *plan = NULL;
    options.algorithm = batch_norm_algorithms()[algorithm % ALGORITHMS];
    if (heddle_batch_norm_plan_create(&r.problem, &options, &plan) == HEDDLE_UNSUPPORTED) {
        options.algorithm = NULL;
        assert_ok(heddle_batch_norm_plan_create(&r.problem, &options, &plan));
    }
    assert_non_null(plan);
    return batch_norm_trial_start(&r, plan);
}

static void finish(batch_norm_trial *trial) {
    heddle_batch_norm_plan_free((heddle_batch_norm_plan *)trial->plan);
    batch_norm_trial_free(trial);
}

static void assert_within(batch_norm_trial *trial, double tolerance) {
    const batch_norm_recipe *r = &trial->recipe;
    const double error = batch_norm_trial_check(trial);
    if (error <= tolerance)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_batch_norm_plan_explain(trial->plan, &explanation));
    print_error("%s", heddle_explanation_text(explanation));
    fail_msg("error %g; adds %d, in place %d, omitted %#x, %#x misaligned by %d", error, r->adds,
             r->in_place, r->omitted, r->misaligned, r->offset);
}

static void assert_agrees(batch_norm_trial *trial) {
    assert_within(trial, tensor_tolerance(trial->recipe.problem.dtype));
}

static void check(batch_norm_recipe r) {
    batch_norm_trial trial = start(r, pick_options(), pick(ALGORITHMS));
    assert_agrees(&trial);
    finish(&trial);
}

/* ---- Random problems ---- */

TEST(small_shapes_with_random_options) {
    for (int i = 0; i < (brief ? 60 : 1500); i++) {
        const int64_t channels = pick(2) ? 1 + pick(40) : 8 * (1 + pick(12));
        const int64_t space = pick(4) ? 1 + pick(70) : 1;
        check(random_recipe(1 + pick(9), channels, space));
    }
}

TEST(shapes_that_need_several_slabs_rounds_and_teams) {
    static const int64_t shapes[][3] = {{3, 5, 9001},  {2, 8, 8200},   {150, 24, 49}, {9, 40, 196},
                                        {1, 3, 40001}, {70, 1, 999},   {700, 136, 1}, {5, 600, 30},
                                        {300, 6, 2},   {3, 16, 729},   {2, 4100, 3},  {4, 12, 289},
                                        {11, 7, 1225}, {301, 1001, 1}, {37, 100, 169}};
    for (int turn = 0; turn < (brief ? 2 : device == DEVICE_CPU ? 8 : 30); turn++)
        for (size_t i = 0; i < HD_COUNT(shapes); i++)
            check(random_recipe(shapes[i][0], shapes[i][1], shapes[i][2]));
}

TEST(post_ops_on_a_gpu) {
    static const heddle_post_op_kind kinds[] = {
        HEDDLE_POST_SILU, HEDDLE_POST_SILU, HEDDLE_POST_RELU,    HEDDLE_POST_CLAMP,
        HEDDLE_POST_GELU, HEDDLE_POST_TANH, HEDDLE_POST_SIGMOID, HEDDLE_POST_GELU_TANH};
    if (device == DEVICE_CPU)
        skip();
    for (int i = 0; i < (brief ? 40 : 400); i++) {
        const int64_t channels = pick(2) ? 1 + pick(40) : 8 * (1 + pick(12));
        const int64_t space = (pick(2) ? 8 : 1) * (2 + pick(i % 8 ? 30 : 300));
        batch_norm_recipe r = random_recipe(1 + pick(9), channels, space);
        heddle_batch_norm_problem *p = &r.problem;
        if (i % 10 == 0) {
            p->pass = (heddle_batch_norm_pass)(HEDDLE_BATCH_NORM_APPLY + pick(3));
            r.omitted = 0;
        }
        p->relu = r.adds = false;
        p->post_op_count = p->pass <= HEDDLE_BATCH_NORM_INFERENCE ? 1 + pick(2) : 1;
        for (int k = 0; k < p->post_op_count; k++)
            p->post_ops[k] =
                (heddle_post_op){kinds[pick(HD_COUNT(kinds))], pick(2) ? 0 : 0.1F, 0, 1, 1};
        check(r);
    }
}

TEST(post_ops_that_cannot_run_are_refused) {
    heddle_gpu h100 = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find("H100", &h100));
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    heddle_batch_norm_problem p = recipe_of(HEDDLE_BATCH_NORM_BACKWARD, 0, 0, 2, 8, 9).problem;
    heddle_batch_norm_plan *plan = NULL;
    p.post_ops[p.post_op_count++].kind = HEDDLE_POST_SILU;
#define REFUSED(change, status, words)                                                             \
    change;                                                                                        \
    assert_fails(heddle_batch_norm_plan_create(&p, &options, &plan), status, words)
    REFUSED(options.gpu = NULL, HEDDLE_UNSUPPORTED, "on a CPU");
    options.gpu = &h100;
    assert_ok(heddle_batch_norm_plan_create(&p, &options, &plan));
    heddle_batch_norm_plan_free(plan);
    REFUSED(p.post_ops[0].kind = HEDDLE_POST_MISH, HEDDLE_UNSUPPORTED, "takes only relu");
    REFUSED(p.pass = HEDDLE_BATCH_NORM_MOMENTS, HEDDLE_INVALID, "moments pass takes none");
    REFUSED(p.relu = true, HEDDLE_INVALID, "cannot go with post-ops");
#undef REFUSED
}

static void take(void *plan, const hd_candidate *candidate) {
    hd_plan_take(plan, candidate);
}

/* Gives the strips that ran, or zeros if the solver declines. */
static hd_strips check_launch(batch_norm_recipe r, size_t solver, hd_batch_norm_wishes wishes) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &gpu;
    heddle_batch_norm_plan *plan = NULL;
    assert_ok(heddle_batch_norm_plan_create(&r.problem, &options, &plan));
    heddle_batch_norm_plan wished = *plan;
    heddle_batch_norm_plan_free(plan);
    const hd_search search = {&wished.base, &wished.request.device,
                              &hd_batch_norm_solvers(&wished.base).first[solver], .visit = take,
                              .visitor = &wished};
    if (hd_batch_norm_propose_as(&search, wishes))
        return (hd_strips){0};
    r.misaligned = 0;
    batch_norm_trial trial = batch_norm_trial_start(&r, &wished);
    assert_agrees(&trial);
    batch_norm_trial_free(&trial);
    return wished.chosen.launch.strips;
}

TEST(launches_that_only_tuning_would_choose) {
    static const int64_t shapes[][3] = {{9, 101, 169}, {33, 12, 81}, {171, 333, 1}, {7, 64, 225}};
    int joined = 0, with_squads = 0, ragged_groups = 0;
    if (device == DEVICE_CPU)
        return;
    for (int i = 0; i < (brief ? 120 : 900); i++) {
        const int64_t *shape = shapes[i % HD_COUNT(shapes)];
        const hd_batch_norm_wishes wishes = {HD_STRIP_SHORTEST_RUN << pick(6),
                                             HD_STRIP_THREADS >> pick(3)};
        const hd_strips s =
            check_launch(random_recipe(shape[0], shape[1], shape[2]), pick(3) > 0, wishes);
        joined += s.joined > 1;
        with_squads += s.has_squads;
        ragged_groups += s.form == HD_STRIP_RAGGED && s.groups > 1 && s.group_channels > 1;
    }
    assert_true(joined && with_squads && ragged_groups);
}

static void assert_launchable(const heddle_gpu *chip, const heddle_batch_norm_problem *p,
                              const hd_batch_norm_launch *l) {
    const hd_strips *s = &l->strips;
    assert_true(hd_resident_blocks(chip, &l->launch) >=
                (l->launch.cooperative ? l->launch.blocks : 1));
    assert_in_range(s->step_vectors, 1, l->launch.threads);
    assert_in_range(s->group_channels << s->lane_bits, 1, l->launch.threads);
    assert_true((int64_t)s->groups * s->group_channels >= p->channels);
    assert_true((int64_t)s->steps * s->team_blocks * s->terms >= hd_channel_values(p));
}

/* Up to the largest tensors, on chips that no test runs on. */
TEST(every_gpu_has_launches_for_every_size) {
    static const char *const names[] = {"A100", "RTX 3060", "H100", "RTX 5090"};
    heddle_gpu chip = HEDDLE_GPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &chip;
    for (int i = 0; i < 200; i++) {
        const int64_t channels = 1 + pick(INT64_C(1) << pick(24)),
                      space = 1 + pick(INT64_C(1) << pick(15));
        const int64_t batch = 2 + pick(hd_max((INT64_C(1) << pick(39)) / channels / space, 1));
        const batch_norm_recipe r = random_recipe(batch, channels, space);
        heddle_batch_norm_plan *plan = NULL;
        assert_ok(heddle_gpu_find(names[pick(HD_COUNT(names))], &chip));
        assert_ok(heddle_batch_norm_plan_create(&r.problem, &options, &plan));
        assert_launchable(&chip, &r.problem, &plan->chosen.launch);
        assert_launchable(&chip, &r.problem, &plan->chosen.misaligned_launch);
        heddle_batch_norm_plan_free(plan);
    }
}

/* Tensors that outgrow the caches are streamed, fetched ahead, and written in parts that take
 * turns. */
TEST(every_way_of_writing_past_the_caches) {
    static const int64_t shapes[][3] = {{2, 3, 11001}, {3, 100, 130}, {1, 2100, 24},
                                        {9, 70, 49},   {5, 9, 196},   {6, 7, 4000}};
    for (int i = 0; i < 72 && device == DEVICE_CPU; i++) {
        const int64_t *shape = shapes[i % HD_COUNT(shapes)];
        heddle_plan_options options = pick_options();
        heddle_cpu cpu = *options.cpu;
        cpu.l1.bytes = cpu.l2.bytes = cpu.l3.bytes = pick(2) ? 1 << 10 : 1 << 16;
        options.cpu = &cpu;
        options.threads = 1 + pick(3);
        batch_norm_trial trial =
            start(random_recipe(shape[0], shape[1], shape[2]), options, pick(ALGORITHMS));
        assert_agrees(&trial);
        finish(&trial);
    }
}

TEST(layers_that_outgrow_a_gpu_s_shared_memory) {
    for (int i = 0; i < 24 && device != DEVICE_CPU && !brief; i++)
        check(random_recipe(8, 72, 3136));
    check(random_recipe(2, 72, 3136));
}

TEST(empty_tensors) {
    for (int i = 0; i < (brief ? 6 : 60); i++)
        check(random_recipe(i % 3 == 0 ? 0 : 3, i % 3 == 1 ? 0 : 8, i % 3 == 2 ? 0 : 5));
}

/* ---- The same bits ---- */

static void assert_same_outputs(const batch_norm_trial *a, const batch_norm_trial *b) {
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        if (batch_norm_outputs(&a->recipe) >> role & 1)
            assert_memory_equal(batch_norm_trial_output(a, role)->host,
                                batch_norm_trial_output(b, role)->host,
                                tensor_bytes(batch_norm_trial_output(a, role)));
}

/* Half of them get caches that are absent, tiny or huge. */
static heddle_cpu recorded_machine(heddle_isa isa) {
    static const char *const files[] = {"machine/hosts/arm.xml", "machine/hosts/chiplets.xml",
                                        "machine/hosts/laptop.xml",
                                        "machine/hosts/two-sockets.xml"};
    static const int64_t caches[] = {0, 1 << 10, 1 << 17, INT64_C(1) << 32};
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_load(files[pick(HD_COUNT(files))], &cpu));
    cpu.isa = isa;
    if (pick(2)) {
        cpu.l2.bytes = caches[pick(HD_COUNT(caches))];
        cpu.l3.bytes = caches[pick(HD_COUNT(caches))];
    }
    return cpu;
}

/* On a CPU for any algorithm, caches, alignment and threads; on a GPU from run to run. */
TEST(results_repeat_bit_for_bit) {
    static const int64_t shapes[][3] = {{6, 3, 4500}, {90, 20, 49}, {2, 300, 130}};

    for (int threads = 1; threads <= (brief ? 2 : 64); threads++) {
        const int64_t *shape = shapes[threads % HD_COUNT(shapes)], algorithm = pick(ALGORITHMS);
        batch_norm_recipe r = random_recipe(shape[0], shape[1], shape[2]);
        heddle_plan_options options = pick_options();
        batch_norm_trial first = start(r, options, algorithm);
        heddle_cpu cpu = HEDDLE_CPU_INIT;
        if (device == DEVICE_CPU) {
            cpu = recorded_machine(options.cpu->isa);
            options.cpu = &cpu;
            options.threads = threads;
            r.misaligned = ~r.misaligned;
        }
        batch_norm_trial second = start(r, options, algorithm + (device == DEVICE_CPU));
        assert_agrees(&first);
        assert_agrees(&second);
        assert_same_outputs(&first, &second);
        finish(&first);
        finish(&second);
    }
}

/* ---- Hard cases ---- */

typedef struct {
    heddle_dtype dtype;
    int64_t batch, space;
    double (*value)(int64_t index); /* within a channel */
    double mean, variance;
} hard_case;

static double far_from_zero(int64_t index) {
    return 10000 + (double)(index % 4);
}

static double one_and_three(int64_t index) {
    return index ? 3 : 1;
}

static double alternating(int64_t index) {
    return index % 2 ? -1 : 1;
}

static double constant(int64_t index) {
    (void)index;
    return 1234.5;
}

static double outlier_first(int64_t index) {
    return index ? 0 : 1 << 13;
}

static double value_of(const batch_norm_trial *trial, batch_norm_role role, int64_t index) {
    const tensor *t = batch_norm_trial_output(trial, role);
    return (double)reference_get(t->dtype, t->host, index);
}

static void assert_near(double actual, double expected) {
    if (!(fabs(actual - expected) <= 2e-5 * fabs(expected) + 1e-6))
        fail_msg("%.9g is not %.9g", actual, expected);
}

static void check_hard_case(const hard_case *h, int64_t layout, int64_t channels, int algorithm) {
    batch_norm_recipe r = recipe_of(TRAINING, h->dtype, layout, h->batch, channels, h->space);
    r.omitted = 1 << NORM_WEIGHT | 1 << NORM_BIAS;
    batch_norm_trial trial = start(r, pick_options(), algorithm);
    const tensor *t = trial.tensors;
    for (int64_t i = 0; i < t[NORM_X].count; i++) {
        const int64_t index = layout == HEDDLE_NHWC
                                  ? i / channels
                                  : i / (channels * h->space) * h->space + i % h->space;
        reference_set(h->dtype, t[NORM_X].host, i, h->value(index));
    }
    for (int64_t c = 0; c < channels; c++) {
        reference_set(HEDDLE_FLOAT32, t[NORM_RUNNING_MEAN].host, c, 0);
        reference_set(HEDDLE_FLOAT32, t[NORM_RUNNING_VAR].host, c, 1);
    }
    assert_agrees(&trial);
    const double count = (double)(h->batch * h->space), invstd = 1 / sqrt(h->variance + 1e-5);
    const double last = (h->value(h->batch * h->space - 1) - h->mean) * invstd;
    assert_near(value_of(&trial, NORM_Y, t[NORM_X].count - 1), reference_round(h->dtype, last));
    assert_near(value_of(&trial, NORM_MEAN, channels - 1), h->mean);
    assert_near(value_of(&trial, NORM_INVSTD, channels - 1), invstd);
    assert_near(value_of(&trial, NORM_RUNNING_MEAN, 0), 0.1 * h->mean);
    assert_near(value_of(&trial, NORM_RUNNING_VAR, 0),
                0.9 + 0.1 * h->variance * count / (count - 1));
    finish(&trial);
}

TEST(hard_values_on_every_algorithm) {
    static const hard_case cases[] = {
        {HEDDLE_FLOAT32, 1, 4, far_from_zero, 10001.5, 1.25},
        {HEDDLE_FLOAT32, 3, 2000, far_from_zero, 10001.5, 1.25},
        {HEDDLE_FLOAT32, 2, 1, one_and_three, 2, 1},
        {HEDDLE_FLOAT32, 3, 100, constant, 1234.5, 0},
        {HEDDLE_FLOAT32, 2, 4096, outlier_first, 1, 8191},
        {HEDDLE_FLOAT32, 4, 4096, outlier_first, 0.5, 4095.75},
        {HEDDLE_FLOAT16, 2, 65536, alternating, 0, 1},
    };
    for (const hard_case *h = cases; h < cases + (brief ? 3 : HD_COUNT(cases)); h++)
        for (int i = 0; i < 2 * ALGORITHMS; i++)
            for (int64_t channels = 1; channels <= 64; channels *= 4)
                if (channels * h->space <= 1 << 18) /* huge/test_batch_norm.c has the others */
                    check_hard_case(h, i % 2, channels, i / 2);
}

TEST(a_nan_stays_in_its_channel_and_passes_the_relu) {
    for (int i = 0; i < (brief ? 4 : 48); i++) {
        batch_norm_recipe r = recipe_of(i / 2 % PASSES, pick(DTYPES), i % 2, 3, 24, 37);
        r.problem.relu = true;
        batch_norm_trial trial = start(r, pick_options(), pick(ALGORITHMS));
        const tensor *x = &trial.tensors[NORM_X];
        reference_set(x->dtype, x->host, pick(2) ? x->count - 1 : pick(x->count), NAN);
        assert_agrees(&trial);
        finish(&trial);
    }
}

/* ---- Errors ---- */

TEST(bad_problems_are_refused) {
    heddle_batch_norm_plan *plan = NULL;
    const heddle_plan_options options = pick_options();
    heddle_batch_norm_problem p = recipe_of(TRAINING, HEDDLE_FLOAT32, HEDDLE_NCHW, 1, 4, 1).problem;
#define REFUSED(status, words)                                                                     \
    assert_fails(heddle_batch_norm_plan_create(&p, &options, &plan), status, words)
    REFUSED(HEDDLE_INVALID, "more than one value per channel");
    p.batch = -1;
    REFUSED(HEDDLE_INVALID, "batch is -1");
    p.batch = p.space = INT64_C(1) << 40;
    REFUSED(HEDDLE_UNSUPPORTED, "may have at most");
    p.batch = 0;
    REFUSED(HEDDLE_UNSUPPORTED, "may have at most");
    p.batch = p.space = 2;
    p.pass = HEDDLE_BATCH_NORM_FOLD;
    REFUSED(HEDDLE_INVALID, "fold needs 1");
    p.eps = -1;
    REFUSED(HEDDLE_INVALID, "eps is -1");
    p.dtype = HEDDLE_INT8;
    REFUSED(HEDDLE_UNSUPPORTED, "dtype is int8");
#undef REFUSED
}

TEST(bad_arguments_leave_the_running_statistics) {
    batch_norm_trial trial =
        start(recipe_of(TRAINING, HEDDLE_FLOAT32, HEDDLE_NCHW, 2, 4, 3), pick_options(), 0);
    const tensor *running = &trial.tensors[NORM_RUNNING_MEAN];
    const double before = value_of(&trial, NORM_RUNNING_MEAN, 0);
    tensor_upload(running);
    void *pointers[NORM_WORKSPACE];
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        pointers[role] = trial.tensors[role].data;
    heddle_batch_norm_args args;
#define REFUSED(change, words)                                                                     \
    args = batch_norm_args(pointers);                                                              \
    args.change;                                                                                   \
    assert_fails(heddle_batch_norm_run(trial.plan, &args, NULL), HEDDLE_INVALID, words)
    REFUSED(y = NULL, "y is NULL");
    REFUSED(y = trial.tensors[NORM_X].data + 4, "overlaps x");
    REFUSED(dy = args.x, "dy is given, but batch norm's training pass has none");
    REFUSED(mask = args.y, "the problem has no relu");
    REFUSED(invstd = NULL, "mean and invstd must be given together");
    REFUSED(running_var = args.running_mean, "overlaps running_mean");
    REFUSED(momentum = INFINITY, "momentum is inf");
#undef REFUSED
    assert_true(tensor_download(running));
    assert_true(value_of(&trial, NORM_RUNNING_MEAN, 0) == before);
    finish(&trial);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_shapes_with_random_options),
        cmocka_unit_test(shapes_that_need_several_slabs_rounds_and_teams),
        cmocka_unit_test(post_ops_on_a_gpu),
        cmocka_unit_test(post_ops_that_cannot_run_are_refused),
        cmocka_unit_test(every_way_of_writing_past_the_caches),
        cmocka_unit_test(layers_that_outgrow_a_gpu_s_shared_memory),
        cmocka_unit_test(launches_that_only_tuning_would_choose),
        cmocka_unit_test(every_gpu_has_launches_for_every_size),
        cmocka_unit_test(empty_tensors),
        cmocka_unit_test(results_repeat_bit_for_bit),
        cmocka_unit_test(hard_values_on_every_algorithm),
        cmocka_unit_test(a_nan_stays_in_its_channel_and_passes_the_relu),
        cmocka_unit_test(bad_problems_are_refused),
        cmocka_unit_test(bad_arguments_leave_the_running_statistics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
