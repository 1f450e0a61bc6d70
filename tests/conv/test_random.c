/* Seeded random problems: every solver on every instruction set, against the reference. The planner
 * would show only its favourite blocking of each, so these tests draw from all candidates, on
 * made-up machines with tiny and huge caches. HEDDLE_TEST_SEED=n repeats one problem alone. */
#include "conv/plan.h"
#include "support/conv_case.h"

#include <math.h>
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

static void pick_kernel(heddle_conv_problem *p, uint64_t *state, int64_t largest_kernel,
                        int64_t largest_input) {
    heddle_conv_axis *axes[] = {&p->height, &p->width};
    for (size_t i = 0; i < HD_COUNT(axes); i++) {
        axes[i]->kernel = pick(state, 1, largest_kernel);
        axes[i]->stride = pick(state, 0, 1) ? 1 : pick(state, 2, 4);
        axes[i]->dilation = pick(state, 0, 2) ? 1 : pick(state, 2, 4);
        pick_axis(axes[i], state, largest_input);
    }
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
        p->width = (heddle_conv_axis){0, 2 * pick(state, 1, 3) + 1, pick(state, 1, 2), 1, 0, 0};
        pick_axis(&p->width, state, size == 1 ? 260 : 30);
        p->batch = 1;
    }
    if (pick(state, 0, 1)) { /* the 3x3 kernels */
        p->height = p->width = (heddle_conv_axis){0, 3, pick(state, 1, 2), 1, 0, 0};
        pick_axis(&p->height, state, 9);
        pick_axis(&p->width, state, 140 * p->width.stride / p->batch);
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

/* Rows that read nothing but padding, in bands that reach from one image into the next. */
static void cropped_and_padded(heddle_conv_problem *p, uint64_t *state) {
    const int64_t shift = pick(state, -4, 4);
    p->layout = HEDDLE_NCHW;
    p->batch = 5;
    set_channels(p, 1, pick(state, 30, 40), 4);
    p->height = (heddle_conv_axis){pick(state, 5, 9), 1, 1, 1, shift, -shift};
    p->width.input = 20;
}

static void pick_post_ops(heddle_conv_problem *p, uint64_t *state) {
    p->post_op_count = p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 0 : pick(state, 0, 3);
    for (int64_t i = 0; i < p->post_op_count; i++)
        p->post_ops[i] = (heddle_post_op){.kind = (heddle_post_op_kind)pick(state, 0, 2),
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
    return cpu;
}

typedef struct {
    uint64_t state;
    int64_t seen;
    hd_conv_candidate kept[CANDIDATES_PER_SOLVER];
} sample;

static void keep_at_random(void *visitor, const hd_conv_candidate *candidate) {
    sample *s = visitor;
    const int64_t slot = s->seen < CANDIDATES_PER_SOLVER ? s->seen : pick(&s->state, 0, s->seen);
    if (slot < CANDIDATES_PER_SOLVER)
        s->kept[slot] = *candidate;
    s->seen++;
    assert_true(candidate->cycles > 0 && candidate->cycles < 1e12);
}

/* As when every tap meets padding. Winograd's rounding then has nothing to be relative to. */
static bool all_zero(const conv_case *c) {
    for (int64_t i = 0; i < c->sizes.result; i++)
        if (c->expected[i] != 0)
            return false;
    return true;
}

static void check_candidates(conv_case *c, const heddle_conv_plan *automatic, uint64_t *state) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = automatic->target.threads > 3 ? last_job_first : NULL;
    heddle_conv_plan plan;
    memcpy(&plan, automatic, sizeof plan);
    hd_conv_search search = {&plan.conv, &plan.target, NULL, keep_at_random, NULL};
    for (size_t i = 0; (search.solver = hd_conv_solver_at(c->problem.pass, i)); i++) {
        sample s = {.state = reference_random(state)};
        search.visitor = &s;
        const char *declined = search.solver->method->propose(&search);
        assert_true((declined != NULL) == (s.seen == 0));
        for (int64_t k = 0; k < hd_min(s.seen, CANDIDATES_PER_SOLVER); k++) {
            plan.chosen = s.kept[k];
            case_run(c, &plan, &context);
            /* On integers direct sums are exact. A few outputs may stray far from the mean error.
             */
            const double winograd = all_zero(c) ? INFINITY : c->sizes.result < 100 ? 1e-3 : 3e-5;
            case_compare(c, &plan, strstr(search.solver->name, "winograd") ? winograd : 0);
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

TEST(three_by_three_kernels) {
    check_problems(three_by_three, 150);
}

TEST(images_that_are_cropped_at_one_end_and_padded_at_the_other) {
    check_problems(cropped_and_padded, 24);
}

int main(void) {
    for (heddle_isa isa = HEDDLE_ISA_PORTABLE; heddle_isa_name(isa); isa++)
        print_message("%s: %s\n", heddle_isa_name(isa),
                      heddle_isa_available(isa) && isa >= first_isa() ? "tested" : "skipped");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_kernel_stride_dilation_and_padding),
        cmocka_unit_test(few_inputs_or_outputs),
        cmocka_unit_test(one_by_one_kernels),
        cmocka_unit_test(depthwise_and_narrow_groups),
        cmocka_unit_test(three_by_three_kernels),
        cmocka_unit_test(images_that_are_cropped_at_one_end_and_padded_at_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
