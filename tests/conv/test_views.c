/* Problems in their general form: on strided views, of other ranks and types, and on a GPU. */
#include "conv/plan.h"
#include "conv/reductions/reductions.h"
#include "support/conv_case.h"
#include "support/guarded.h"

#include <math.h>
#include <string.h>

enum {
    CASES = 240
};

/* ---- Views ---- */

/* A dense tensor of the case, and a copy of it that has gaps. */
typedef struct {
    float *dense, *strided;
    hd_view dense_view, view;
    int64_t images, channels, height, width;
    int64_t span; /* from its first element to its last */
} spread_tensor;

static int64_t place_of(const spread_tensor *t, const hd_view *view, int64_t index) {
    const int64_t x = index % t->width, y = index / t->width % t->height;
    const int64_t plane = index / t->width / t->height;
    return hd_offset(view, plane / t->channels, y, x) + plane % t->channels * view->channel;
}

static int64_t count_of(const spread_tensor *t) {
    return t->images * t->channels * t->height * t->width;
}

/* Half of the strides are as short as they can be. */
static int64_t widen(int64_t least, uint64_t *state) {
    return pick(state, 0, 1) ? least : least * pick(state, 1, 2) + pick(state, 0, 3);
}

/* The order of the strides is that of the layout. The innermost is `first`. */
static hd_view draw_view(const spread_tensor *t, heddle_layout layout, int64_t first,
                         uint64_t *state) {
    const bool last = layout == HEDDLE_NHWC;
    hd_view view = {HEDDLE_FLOAT32, .channel = first};
    view.column = last ? widen(t->channels * first, state) : first;
    view.row = widen(t->width * view.column, state);
    view.plane = t->height * view.row;
    if (!last)
        view.channel = widen(view.plane, state);
    view.image = widen(last ? view.plane : t->channels * view.channel, state);
    return view;
}

/* Its gaps are NaN, and the guard page is next to its last element. */
static float *spread_out(const spread_tensor *t, const float *dense) {
    float *strided = guarded_allocate((size_t)t->span * sizeof(float), true);
    for (int64_t i = 0; i < count_of(t); i++)
        strided[place_of(t, &t->view, i)] = dense[place_of(t, &t->dense_view, i)];
    return strided;
}

static void free_spread(const spread_tensor *t, float *strided) {
    guarded_free(strided, (size_t)t->span * sizeof(float));
}

/* Brings a result back into its dense form, and checks that its gaps were left alone. */
static void collect(const spread_tensor *t, float *strided, float *dense) {
    for (int64_t i = 0; i < count_of(t); i++) {
        float *value = &strided[place_of(t, &t->view, i)];
        dense[place_of(t, &t->dense_view, i)] = *value;
        memset(value, 0xFF, sizeof *value);
    }
    for (int64_t i = 0; i < t->span; i++)
        assert_int_equal(hd_bits_of_float(strided[i]), UINT32_MAX);
    free_spread(t, strided);
}

/* Replaces the dense `*view` by one with gaps. */
static spread_tensor spread(spread_tensor t, hd_view *view, heddle_layout layout, int64_t first,
                            uint64_t *state) {
    t.dense_view = *view;
    t.view = *view = draw_view(&t, layout, first, state);
    t.span = place_of(&t, view, count_of(&t) - 1) + 1;
    t.strided = spread_out(&t, t.dense);
    return t;
}

/* ---- Planning and running ---- */

static heddle_status plan_general(const hd_conv_problem *problem, heddle_isa isa,
                                  const char *algorithm, heddle_conv_plan **plan) {
    const heddle_cpu cpu = cpu_with(isa);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.algorithm = algorithm;
    options.threads = 3;
    hd_device device;
    assert_ok(hd_device_from_options(&options, &device));
    return hd_conv_plan_general(problem, &device, (hd_conv_narrowing){0}, plan);
}

static void run_general(const heddle_conv_plan *plan, const float *weights, hd_conv_job job) {
    heddle_context theirs = HEDDLE_CONTEXT_INIT, context;
    assert_ok(hd_context_for_target(&plan->target, &theirs, &context));
    const size_t bytes = heddle_conv_plan_workspace_bytes(plan);
    job.context = &context;
    job.workspace = guarded_allocate(bytes, false);
    hd_conv_run_job(plan, weights, job);
    guarded_free(job.workspace, bytes);
}

/* ---- Random problems on random views ---- */

typedef struct {
    conv_case dense;
    hd_conv_problem problem;
    spread_tensor x, y, weights;
} view_case;

static heddle_conv_axis draw_axis(int kind, uint64_t *state) {
    const int64_t size = pick(state, 1, 15);
    if (kind == 0)
        return (heddle_conv_axis){size, 1, 1, 1, 0, 0};
    if (kind == 1)
        return (heddle_conv_axis){size + 6,          pick(state, 1, 4), pick(state, 1, 3),
                                  pick(state, 1, 2), pick(state, 0, 2), pick(state, 0, 2)};
    return (heddle_conv_axis){size, 3, kind == 2 ? 2 : 1, 1, 1, 1};
}

static heddle_conv_problem draw_problem(heddle_conv_pass pass, uint64_t *state) {
    heddle_conv_problem p = HEDDLE_CONV_PROBLEM_INIT;
    p.pass = pass;
    p.layout = (heddle_layout)pick(state, 0, 1);
    p.weight_layout = (heddle_layout)pick(state, 0, 1);
    p.batch = pick(state, 1, 2);
    const bool lanewise = pick(state, 0, 2) == 0;
    p.groups = lanewise ? pick(state, 2, 19) : pick(state, 0, 3) ? 1 : 2;
    p.in_channels = p.groups * (lanewise ? pick(state, 1, 2) : pick(state, 1, 36));
    p.out_channels = lanewise ? p.in_channels : p.groups * pick(state, 1, 20);
    const int kind = (int)pick(state, 0, 4);
    p.height = draw_axis(kind, state);
    p.width = draw_axis(kind, state);
    if (kind < 2 && pick(state, 0, 3) == 0)
        p.height = (heddle_conv_axis){1, 1, 1, 1, 0, 0};
    if (pass != HEDDLE_CONV_BACKWARD_WEIGHTS && pick(state, 0, 1))
        p.post_ops[p.post_op_count++] = (heddle_post_op)HEDDLE_POST_SUM_INIT;
    return p;
}

static view_case draw_case(heddle_conv_pass pass, uint64_t seed) {
    const heddle_conv_problem p = draw_problem(pass, &seed);
    view_case v = {case_create(&p, seed, false), .problem = hd_conv_generalize(&p)};
    conv_case *c = &v.dense;
    c->with_bias = true;
    if (pick(&seed, 0, 1)) { /* outliers, for which Winograd's guard sets tiles aside */
        c->x[pick(&seed, 0, c->sizes.x - 1)] = 1e6F;
        c->dy[pick(&seed, 0, c->sizes.y - 1)] = 1e6F;
    }
    case_expect(c);

    const spread_tensor x = {c->x, .images = p.batch, p.in_channels, p.height.input, p.width.input};
    const spread_tensor y = {c->dy, .images = p.batch, p.out_channels, hd_output_size(&p.height),
                             hd_output_size(&p.width)};
    const spread_tensor weights = {c->weights, .images = p.out_channels, p.in_channels / p.groups,
                                   p.height.kernel, p.width.kernel};
    v.x = spread(x, &v.problem.x, p.layout, 1, &seed);
    v.y = spread(y, &v.problem.y, p.layout, 1, &seed);
    v.weights = spread(weights, &v.problem.weights, p.weight_layout, pick(&seed, 1, 2), &seed);
    if (p.height.input == 1 && p.height.kernel == 1) {
        v.problem.rank = 1;
        v.problem.axes[HD_HEIGHT] = (heddle_conv_axis){0};
    }
    return v;
}

static void check_plan(view_case *v, const heddle_conv_plan *plan) {
    conv_case *c = &v->dense;
    const heddle_conv_pass pass = c->problem.pass;
    const spread_tensor *like = pass == HEDDLE_CONV_FORWARD         ? &v->y
                                : pass == HEDDLE_CONV_BACKWARD_DATA ? &v->x
                                                                    : &v->weights;
    fill(c->result, c->sizes.result, NAN);
    fill(c->dbias, c->sizes.bias, NAN);
    float *result = spread_out(like, c->result), *addend = spread_out(like, c->addend);
    hd_conv_job job = {.source = pass == HEDDLE_CONV_BACKWARD_DATA ? v->y.strided : v->x.strided};
    if (pass == HEDDLE_CONV_BACKWARD_WEIGHTS) {
        job.dy = v->y.strided;
        job.dweight = result;
        job.dbias = c->dbias;
    } else {
        job.sink = (hd_sink){.data = result,
                             .bias = c->bias,
                             .addend = addend,
                             .post_ops = c->problem.post_ops,
                             .post_op_count = c->problem.post_op_count};
    }
    run_general(plan, v->weights.strided, job);
    collect(like, result, c->result);
    free_spread(like, addend);
    case_compare(c, plan, plan->chosen.solver->error_bound);
}

static void check_pass(heddle_conv_pass pass) {
    const hd_solvers solvers = hd_conv_solvers(pass);
    int ran[HD_MAX_SOLVERS] = {0};
    for (int number = 0; number < CASES; number++) {
        view_case v = draw_case(pass, (uint64_t)number);
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            for (size_t i = 0; i < solvers.count; i++) {
                heddle_conv_plan *plan = NULL;
                const heddle_status status =
                    plan_general(&v.problem, isa, solvers.first[i].name, &plan);
                if (status == HEDDLE_UNSUPPORTED && i > 0) /* the first is the general one */
                    continue;
                assert_ok(status);
                check_plan(&v, plan);
                heddle_conv_plan_free(plan);
                ran[i]++;
            }
        }
        free_spread(&v.x, v.x.strided);
        free_spread(&v.y, v.y.strided);
        free_spread(&v.weights, v.weights.strided);
        case_free(&v.dense);
    }
    for (size_t i = 0; i < solvers.count; i++)
        if (!ran[i] && !hd_is_reduction(&solvers.first[i]) &&
            !strstr(solvers.first[i].name, "cubic") &&
            (!needs_matrix_units(solvers.first[i].name) ||
             (has_amx() && solvers.first[i].variant > 1)))
            fail_msg("%s took none of the cases", solvers.first[i].name);
}

TEST(forward_on_views) {
    check_pass(HEDDLE_CONV_FORWARD);
}

TEST(backward_data_on_views) {
    check_pass(HEDDLE_CONV_BACKWARD_DATA);
}

TEST(backward_weights_on_views) {
    check_pass(HEDDLE_CONV_BACKWARD_WEIGHTS);
}

/* ---- What views are for, and what is declined ---- */

TEST(a_dilated_layer_is_four_winograd_layers_on_interleaved_pixels) {
    heddle_conv_problem dilated = square_problem(24, 20, 18, 3, 2);
    dilated.height.dilation = dilated.width.dilation = 2;
    conv_case c = case_create(&dilated, 1, false);
    case_expect(&c);

    const hd_conv_problem whole = hd_conv_generalize(&dilated);
    hd_conv_problem part = whole;
    for (int axis = HD_HEIGHT; axis <= HD_WIDTH; axis++) {
        part.axes[axis] = (heddle_conv_axis){9, 3, 1, 1, 1, 1};
        part.x.axes[axis] *= 2;
        part.y.axes[axis] *= 2;
    }
    heddle_conv_plan *plan = NULL;
    assert_ok(plan_general(&part, first_isa(), "winograd", &plan));
    fill(c.result, c.sizes.result, NAN);
    for (int i = 0; i < 4; i++)
        run_general(plan, c.weights,
                    (hd_conv_job){.source = c.x + hd_offset(&whole.x, 0, i / 2, i % 2),
                                  .sink.data = c.result + hd_offset(&whole.y, 0, i / 2, i % 2)});
    case_compare(&c, plan, plan->chosen.solver->error_bound);

    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    assert_non_null(strstr(heddle_explanation_text(explanation),
                           "forward, strided views, x 1x24x9x9, y 1x20x9x9\n"));
    heddle_explanation_free(explanation);
    heddle_conv_plan_free(plan);
    case_free(&c);
}

static void expect_all_decline(hd_conv_problem problem, const char *reason) {
    for (problem.pass = 0; problem.pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; problem.pass++) {
        const char *name = NULL;
        for (size_t i = 0; (name = heddle_conv_algorithm_name(problem.pass, i)); i++) {
            heddle_conv_plan *plan = NULL;
            assert_fails(plan_general(&problem, first_isa(), name, &plan), HEDDLE_UNSUPPORTED,
                         reason);
            assert_null(plan);
        }
    }
}

TEST(every_solver_says_why_it_declines) {
    const heddle_conv_problem square = square_problem(8, 8, 6, 3, 1);
    const hd_conv_problem usual = hd_conv_generalize(&square);
    hd_conv_problem p = usual;
    p.on_gpu = true;
    expect_all_decline(p, "the tensors are on a GPU");

    hd_view *const views[] = {&p.x, &p.y, &p.weights};
    for (size_t i = 0; i < HD_COUNT(views); i++) {
        p = usual;
        views[i]->dtype = HEDDLE_BFLOAT16;
        expect_all_decline(p, "needs float32");
    }

    p = usual;
    p.y = hd_dense_view(HEDDLE_FLOAT32, HEDDLE_NCHW, 8, (int64_t[]){1, 6, 6});
    expect_all_decline(p, "needs adjacent channels in both tensors");
}

TEST(sizes_follow_the_rank_and_the_types) {
    const heddle_conv_problem square = square_problem(8, 6, 10, 3, 0);
    hd_conv_problem p = hd_conv_generalize(&square);
    p.rank = 3;
    p.axes[HD_DEPTH] = (heddle_conv_axis){9, 5, 2, 1, 0, 0};
    p.x.dtype = p.weights.dtype = HEDDLE_BFLOAT16;
    const heddle_cpu cpu = cpu_with(first_isa());
    const hd_conv conv = hd_conv_geometry(&p, &cpu);
    assert_int_equal(hd_source_bytes(&conv), 8 * 9 * 10 * 10 * 2);
    assert_int_equal(hd_destination_bytes(&conv), 6 * 3 * 8 * 8 * 4);
    assert_int_equal(hd_plain_weight_bytes(&conv), 6 * 8 * 5 * 3 * 3 * 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forward_on_views),
        cmocka_unit_test(backward_data_on_views),
        cmocka_unit_test(backward_weights_on_views),
        cmocka_unit_test(a_dilated_layer_is_four_winograd_layers_on_interleaved_pixels),
        cmocka_unit_test(every_solver_says_why_it_declines),
        cmocka_unit_test(sizes_follow_the_rank_and_the_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
