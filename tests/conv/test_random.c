/* Seeded random problems: every solver on every instruction set, against the reference. The planner
 * would show only its favourite blocking of each, so these tests draw from all candidates, on
 * made-up machines with tiny and huge caches. HEDDLE_TEST_SEED=n repeats one problem alone. */
#include "conv/plan.h"
#include "support/conv_case.h"

#include <stdlib.h>
#include <string.h>

enum {
    CANDIDATES_PER_SOLVER = 2
};

typedef void shaper(heddle_conv_problem *problem, uint64_t *state);

static void pick_axis(heddle_conv_axis *axis, uint64_t *state, int64_t largest_input) {
    const int64_t span = (axis->kernel - 1) * axis->dilation + 1;
    do {
        axis->input = pick(state, 1, largest_input);
        axis->pad_before = pick(state, -1, span + 1);
        axis->pad_after = pick(state, -2, span + 1);
    } while (axis->input + axis->pad_before + axis->pad_after < span);
}

static void pick_window(heddle_conv_axis *axis, uint64_t *state, int64_t largest_kernel,
                        int64_t largest_input) {
    axis->kernel = pick(state, 1, largest_kernel);
    axis->stride = pick(state, 0, 1) ? 1 : pick(state, 2, 4);
    axis->dilation = pick(state, 0, 2) ? 1 : pick(state, 2, 4);
    pick_axis(axis, state, largest_input);
}

static void pick_kernel(heddle_conv_problem *p, uint64_t *state, int64_t largest_kernel,
                        int64_t largest_input) {
    pick_window(&p->height, state, largest_kernel, largest_input);
    pick_window(&p->width, state, largest_kernel, largest_input);
}

/* Padded about as networks pad, by up to half the kernel's span. Some inputs are so short that
 * a phase of the stride has no pixel. */
static heddle_conv_axis usual_axis(uint64_t *state, int64_t kernel, int64_t stride,
                                   int64_t dilation, int64_t largest_input) {
    const int64_t reach = (kernel - 1) * dilation;
    const int64_t before = pick(state, 0, 2) ? reach / 2 : pick(state, 0, reach / 2);
    const int64_t input = pick(state, 1, pick(state, 0, 3) ? largest_input : stride);
    const int64_t after = reach - before - pick(state, 0, reach > 1 && input > 1);
    return (heddle_conv_axis){input, kernel, stride, dilation, before, after};
}

/* Whole vectors half of the time, as they have paths of their own. */
static int64_t pick_channels(uint64_t *state, int64_t most) {
    return pick(state, 0, 1) ? pick(state, 1, most) : 16 * pick(state, 1, most / 16);
}

static void set_channels(heddle_conv_problem *p, int64_t groups, int64_t in, int64_t out) {
    p->groups = groups;
    p->in_channels = groups * in;
    p->out_channels = groups * out;
}

static void any_shape(heddle_conv_problem *p, uint64_t *state) {
    const int64_t groups = pick(state, 0, 2) ? 1 : pick(state, 2, 4);
    const int64_t in = pick_channels(state, 80 / groups);
    set_channels(p, groups, in, pick_channels(state, 80 / groups));
    pick_kernel(p, state, 4, 12);
}

static void few_channels(heddle_conv_problem *p, uint64_t *state) {
    const int64_t few = pick(state, 1, 5), many = pick_channels(state, 70);
    const bool few_inputs = pick(state, 0, 1);
    set_channels(p, 1, few_inputs ? few : many, few_inputs ? many : few);
    pick_kernel(p, state, 7, 20);
}

static void pointwise(heddle_conv_problem *p, uint64_t *state) {
    const int64_t groups = pick(state, 1, 2), in = pick_channels(state, 300);
    set_channels(p, groups, in, pick_channels(state, 150));
    p->height.input = pick(state, 1, 9);
    p->width.input = pick(state, 1, 9);
}

static void narrow_groups(heddle_conv_problem *p, uint64_t *state) {
    const int64_t size = pick(state, 0, 1) ? 1 : 1 << pick(state, 1, 3);
    set_channels(p, pick_channels(state, 128 / size), size, size);
    pick_kernel(p, state, 7, 14);
    if (pick(state, 0, 1)) { /* the forms that slide, on rows longer than one table */
        p->width = (heddle_conv_axis){0, pick(state, 3, 15), pick(state, 1, 2), 1, 0, 0};
        p->width.dilation = pick(state, 0, 2) ? 1 : pick(state, 2, 3);
        pick_axis(&p->width, state, size == 1 ? 260 : 30);
        p->batch = 1;
    }
    if (pick(state, 0, 1)) { /* the 3x3 kernels */
        p->height = p->width = (heddle_conv_axis){0, 3, pick(state, 1, 2), 1, 0, 0};
        p->height.dilation = p->width.dilation = pick(state, 0, 3) ? 1 : 2;
        pick_axis(&p->height, state, 9);
        pick_axis(&p->width, state, 140 * p->width.stride / p->batch);
    }
}

/* Channel multipliers, and kernels that are one long column. */
static void unusual_depthwise(heddle_conv_problem *p, uint64_t *state) {
    const int64_t groups = pick_channels(state, 40), multiplier = pick(state, 2, 7);
    set_channels(p, groups, 1, pick(state, 0, 1) ? multiplier : 1);
    pick_kernel(p, state, 4, 12);
    if (p->out_channels > groups && p->pass == HEDDLE_CONV_BACKWARD_DATA)
        set_channels(p, groups, multiplier, 1);
    if (p->out_channels == p->in_channels) {
        p->height = (heddle_conv_axis){0, pick(state, 5, 13), 1, 1, 0, 0};
        p->width.kernel = 1;
        pick_axis(&p->height, state, 36);
        pick_axis(&p->width, state, 5);
    }
}

static void three_by_three(heddle_conv_problem *p, uint64_t *state) {
    const bool wide = pick(state, 0, 3) == 0;
    const int64_t groups = pick(state, 0, 4) ? 1 : 2, in = pick_channels(state, wide ? 20 : 100);
    set_channels(p, groups, in, pick_channels(state, wide ? 20 : 100));
    p->height.kernel = p->width.kernel = 3;
    pick_axis(&p->height, state, 14);
    pick_axis(&p->width, state, wide ? 140 : 14);
}

/* Mostly one group of some width, and at times depthwise or few channels. */
static void pick_any_channels(heddle_conv_problem *p, uint64_t *state, int64_t most) {
    const int64_t kind = pick(state, 0, 7), many = pick_channels(state, most);
    if (kind == 0)
        set_channels(p, many, 1, 1);
    else if (kind == 1)
        set_channels(p, 1, pick(state, 1, 3), many);
    else if (kind == 2)
        set_channels(p, 2, many / 2 + 1, pick(state, 1, most / 2));
    else
        set_channels(p, 1, many, pick_channels(state, most));
}

static void one_row(heddle_conv_problem *p, uint64_t *state) {
    pick_any_channels(p, state, 48);
    p->height.input = 1;
    pick_window(&p->width, state, 16, 150);
    if (pick(state, 0, 1))
        p->width.stride = 1;
}

/* The kinds that are restated as smaller ones: long kernels, dilations and strides. */
static void reducible(heddle_conv_problem *p, uint64_t *state) {
    const int64_t kind = pick(state, 0, 2), kernel = pick(state, 2, kind ? 5 : 9);
    const int64_t dilation = kind == 1 ? pick(state, 2, 7) : 1;
    const int64_t stride = kind == 2 ? pick(state, 2, 3) : 1;
    pick_any_channels(p, state, 32);
    p->batch = pick(state, 1, 2);
    p->height = usual_axis(state, pick(state, 0, 3) ? kernel : 1, stride, dilation, 14);
    p->width = usual_axis(state, kernel, stride, dilation, 14);
}

/* As at the bottom of a network, where an axis is halved once more though it has one pixel left. */
static void halved_slivers(heddle_conv_problem *p, uint64_t *state) {
    set_channels(p, 1, 16, pick(state, 9, 16));
    p->height = p->width = (heddle_conv_axis){pick(state, 1, 6), 3, 2, 1, 1, 1};
    if (pick(state, 0, 1))
        p->depth = p->height;
    (pick(state, 0, 1) ? &p->height : &p->width)->input = 1;
}

static void any_volume(heddle_conv_problem *p, uint64_t *state) {
    pick_any_channels(p, state, 20);
    p->batch = pick(state, 1, 2);
    pick_window(&p->depth, state, 4, 7);
    pick_kernel(p, state, 3, 5);
}

/* 3x3x3 most often; also kernels that are flat along an axis, and the halving of a U-Net. */
static void usual_volume(heddle_conv_problem *p, uint64_t *state) {
    const bool alike = pick(state, 0, 1);
    const int64_t stride = pick(state, 0, 3) ? 1 : 2, dilation = pick(state, 0, 5) ? 1 : 2;
    pick_any_channels(p, state, 32);
    p->batch = pick(state, 1, 2);
    heddle_conv_axis *axes[] = {&p->depth, &p->height, &p->width};
    for (size_t i = 0; i < HD_COUNT(axes); i++) {
        const int64_t kernel = alike ? 3 : (int64_t[]){1, 1, 2, 3, 3, 5}[pick(state, 0, 5)];
        *axes[i] = usual_axis(state, kernel, kernel > 1 ? stride : 1, dilation, 9);
    }
}

/* Rows that read nothing but padding, in bands that reach from one image into the next. */
static void cropped_and_padded(heddle_conv_problem *p, uint64_t *state) {
    const int64_t shift = pick(state, -4, 4);
    p->layout = HEDDLE_NCHW;
    p->batch = 5;
    set_channels(p, 1, pick(state, 30, 40), 4);
    p->height = (heddle_conv_axis){pick(state, 5, 9), 1, 1, 1, shift, -shift};
    p->width.input = 20;
}

/* These keep whole numbers exact. The last two go the way of all activations. */
static void pick_post_ops(heddle_conv_problem *p, uint64_t *state) {
    static const heddle_post_op_kind kinds[] = {HEDDLE_POST_RELU, HEDDLE_POST_CLAMP,
                                                HEDDLE_POST_SUM, HEDDLE_POST_PRELU,
                                                HEDDLE_POST_PRODUCT};
    p->post_op_count = p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 0 : pick(state, 0, 3);
    for (int64_t i = 0; i < p->post_op_count; i++)
        p->post_ops[i] = (heddle_post_op){.kind = kinds[pick(state, 0, i ? 2 : 4)],
                                          .slope = (float)pick(state, 0, 1) / 4,
                                          .low = -100,
                                          .high = 150,
                                          .scale = (float)pick(state, -2, 2)};
}

static heddle_cpu pick_machine(heddle_isa isa, uint64_t *state) {
    static const int32_t thread_counts[] = {1, 2, 3, 7, 16};
    heddle_cpu cpu = cpu_with(isa);
    cpu.threads = cpu.cores = thread_counts[pick(state, 0, 4)];
    cpu.l1.bytes = INT64_C(1024) << pick(state, 0, 7);
    cpu.l2.bytes = cpu.l1.bytes << pick(state, 0, 5);
    cpu.l3.bytes = pick(state, 0, 1) ? 0 : cpu.l2.bytes << 6;
    if (!pick(state, 0, 5))
        cpu.features &= ~(uint64_t)HEDDLE_CPU_AMX;
    return cpu;
}

typedef struct {
    uint64_t state;
    int64_t seen;
    hd_conv_candidate kept[CANDIDATES_PER_SOLVER];
} sample;

static void keep_at_random(void *visitor, const hd_candidate *candidate) {
    sample *s = visitor;
    const int64_t slot = s->seen < CANDIDATES_PER_SOLVER ? s->seen : pick(&s->state, 0, s->seen);
    if (slot < CANDIDATES_PER_SOLVER) {
        hd_hold_children(candidate->children);
        hd_release_children(s->kept[slot].children);
        s->kept[slot] = *(const hd_conv_candidate *)candidate;
    }
    s->seen++;
    assert_true(candidate->cycles > 0 && candidate->cycles < 1e12);
}

/* Stretches of zeros and a few large values, which Winograd's guard must keep apart from their
 * neighbours. Sums stay below 2^24, and so exact. */
static void roughen(float *values, int64_t count, uint64_t *state) {
    for (int64_t holes = pick(state, 0, 3); holes > 0; holes--) {
        const int64_t first = pick(state, 0, count - 1);
        fill(values + first, pick(state, 0, count - first), 0);
    }
    for (int64_t outliers = pick(state, 0, 2); outliers > 0; outliers--)
        values[pick(state, 0, count - 1)] = 2000;
}

static int64_t runs_of_solver[HEDDLE_CONV_BACKWARD_WEIGHTS + 1][HD_MAX_SOLVERS];

static void check_candidates(conv_case *c, const heddle_conv_plan *automatic, uint64_t *state) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = automatic->target.threads > 3 ? last_job_first : NULL;
    heddle_conv_plan plan;
    memcpy(&plan, automatic, sizeof plan);
    plan.needs_twin = false; /* each candidate is to run itself, on whole numbers too */
    const hd_device device = hd_planned_device(&plan.base);
    const hd_solvers solvers = hd_conv_solvers(c->problem.pass);
    for (const hd_solver *solver = solvers.first; solver < solvers.first + solvers.count;
         solver++) {
        sample s = {.state = reference_random(state)};
        const char *declined = hd_conv_propose(&(hd_search){
            &plan.base, &device, solver, .thorough = true, .visit = keep_at_random, .visitor = &s});
        assert_true((declined != NULL) == (s.seen == 0));
        for (int64_t k = 0; k < hd_min(s.seen, CANDIDATES_PER_SOLVER); k++) {
            plan.chosen = s.kept[k];
            runs_of_solver[c->problem.pass][solver - solvers.first]++;
            case_run(c, &plan, &context);
            /* The data is whole numbers, and rougher than the bound's. */
            case_compare(c, &plan, solver->exact ? 0 : 4 * solver->error_bound);
            hd_release_children(s.kept[k].children);
        }
    }
}

static void check_problem(shaper *shape, uint64_t seed) {
    uint64_t state = seed;
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.pass = (heddle_conv_pass)(seed % 3);
    problem.layout = (heddle_layout)pick(&state, 0, 1);
    problem.weight_layout = (heddle_layout)pick(&state, 0, 1);
    problem.packed_weights = pick(&state, 0, 1);
    problem.batch = pick(&state, 1, 3);
    shape(&problem, &state);
    pick_post_ops(&problem, &state);

    conv_case c = case_create(&problem, seed, true);
    c.with_bias = pick(&state, 0, 1);
    c.in_place = pick(&state, 0, 1);
    const bool suits_winograd =
        shape == three_by_three || shape == one_row || shape == reducible || shape == usual_volume;
    if (suits_winograd && pick(&state, 0, 1)) {
        roughen(c.x, c.sizes.x, &state);
        roughen(c.dy, c.sizes.y, &state);
    }
    case_expect(&c);
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = pick_machine(isa, &state);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        check_candidates(&c, plan, &state);
        heddle_conv_plan_free(plan);
    }
    case_free(&c);
}

static void check_problems(shaper *shape, uint64_t count) {
    const char *only = getenv("HEDDLE_TEST_SEED");
    const uint64_t first = only ? strtoull(only, NULL, 10) : 0;
    for (uint64_t seed = first; seed < first + (only ? 1 : count / thinning()); seed++)
        check_problem(shape, seed);
}

TEST(any_kernel_stride_dilation_and_padding) {
    check_problems(any_shape, 300);
}

TEST(few_inputs_or_outputs) {
    check_problems(few_channels, 150);
}

TEST(one_by_one_kernels) {
    check_problems(pointwise, 90);
}

TEST(depthwise_and_narrow_groups) {
    check_problems(narrow_groups, 240);
}

TEST(channel_multipliers_and_columns_of_taps) {
    check_problems(unusual_depthwise, 90);
}

TEST(three_by_three_kernels) {
    check_problems(three_by_three, 150);
}

TEST(images_that_are_cropped_at_one_end_and_padded_at_the_other) {
    check_problems(cropped_and_padded, 24);
}

TEST(one_dimension) {
    check_problems(one_row, 90);
}

TEST(long_dilated_and_strided_kernels) {
    check_problems(reducible, 90);
}

TEST(strides_over_one_pixel) {
    check_problems(halved_slivers, 60);
}

TEST(volumes_of_any_kernel_stride_dilation_and_padding) {
    check_problems(any_volume, 120);
}

TEST(volumes_as_networks_have_them) {
    check_problems(usual_volume, 90);
}

static void any_of_16_bits(heddle_conv_problem *p, uint64_t *state) {
    static shaper *const shapes[] = {any_shape,      few_channels,       pointwise,   narrow_groups,
                                     three_by_three, cropped_and_padded, one_row,     reducible,
                                     halved_slivers, any_volume,         usual_volume};
    shapes[pick(state, 0, HD_COUNT(shapes) - 1)](p, state);
    p->dtype = pick(state, 0, 2) ? HEDDLE_BFLOAT16 : HEDDLE_FLOAT16;
}

TEST(layers_of_16_bit_floats) {
    check_problems(any_of_16_bits, 150);
}

/* This comes last. */
TEST(every_solver_has_been_reached) {
    if (getenv("HEDDLE_TEST_SEED") || thinning() > 1)
        skip();
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        const char *name = NULL;
        for (size_t i = 0; (name = heddle_conv_algorithm_name(pass, i)); i++)
            if (runs_of_solver[pass][i] < 10 && (has_amx() || !needs_matrix_units(name)))
                fail_msg("%s ran only %d times in pass %d", name, (int)runs_of_solver[pass][i],
                         (int)pass);
    }
}

int main(void) {
    for (heddle_isa isa = HEDDLE_ISA_PORTABLE; heddle_isa_name(isa); isa++)
        print_message("%s: %s\n", heddle_isa_name(isa),
                      heddle_isa_available(isa) && isa >= first_isa() ? "tested" : "skipped");
    const heddle_cpu widest = cpu_with(HEDDLE_ISA_AVX512);
    print_message("amx: %s\n", widest.features & HEDDLE_CPU_AMX ? "tested" : "skipped");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_kernel_stride_dilation_and_padding),
        cmocka_unit_test(few_inputs_or_outputs),
        cmocka_unit_test(one_by_one_kernels),
        cmocka_unit_test(depthwise_and_narrow_groups),
        cmocka_unit_test(channel_multipliers_and_columns_of_taps),
        cmocka_unit_test(three_by_three_kernels),
        cmocka_unit_test(images_that_are_cropped_at_one_end_and_padded_at_the_other),
        cmocka_unit_test(one_dimension),
        cmocka_unit_test(long_dilated_and_strided_kernels),
        cmocka_unit_test(strides_over_one_pixel),
        cmocka_unit_test(volumes_of_any_kernel_stride_dilation_and_padding),
        cmocka_unit_test(volumes_as_networks_have_them),
        cmocka_unit_test(layers_of_16_bit_floats),
        cmocka_unit_test(every_solver_has_been_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
