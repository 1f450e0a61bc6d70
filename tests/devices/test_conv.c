/* Convolution on a GPU against float64: random layers, by the launches of every solver. Without a
 * GPU, the same layers are planned for described ones. */
#include "check/reference/values.h"
#include "conv/cuda/plan.h"
#include "devices/arguments.h"
#include "support/conv_case.h"

#include <math.h>

static uint64_t seed = 1;

#define ONE_OF(...)                                                                                \
    ((const int64_t[]){__VA_ARGS__}[pick(&seed, 0, HD_COUNT(((const int64_t[]){__VA_ARGS__})) - 1)])

static bool one_in(int64_t count) {
    return pick(&seed, 1, count) == 1;
}

/* ---- Layers ---- */

typedef enum {
    DEPTHWISE,
    LARGE_DEPTHWISE,
    GROUPED,
    FEW_CHANNELS,
    KINDS
} layer_kind;

static void draw_channels(heddle_conv_problem *p, layer_kind kind) {
    int64_t inputs = 1, outputs = kind == DEPTHWISE && one_in(10) ? pick(&seed, 2, 5) : 1;
    p->groups = one_in(3) ? pick(&seed, 1, 70) : ONE_OF(8, 16, 24, 32, 40, 64, 72);
    if (kind == GROUPED) {
        p->groups = one_in(2) ? pick(&seed, 1, 9) : ONE_OF(2, 4, 8, 16);
        inputs = one_in(4) ? pick(&seed, 1, 32) : ONE_OF(2, 4, 8, 16, 24, 32);
        outputs = one_in(4) ? pick(&seed, 1, 32) : inputs;
    } else if (kind == FEW_CHANNELS) {
        const int64_t few = ONE_OF(1, 2, 3, 3, 3, 4);
        const int64_t many = one_in(3) ? pick(&seed, 1, 140) : ONE_OF(16, 32, 48, 64, 96, 128);
        p->groups = one_in(10) ? 2 : 1;
        inputs = one_in(2) ? few : many;
        outputs = few + many - inputs;
    }
    p->in_channels = p->groups * inputs;
    p->out_channels = p->groups * outputs;
}

static heddle_conv_axis draw_axis(layer_kind kind, int rank) {
    heddle_conv_axis axis = {.stride = ONE_OF(1, 1, 1, 1, 2, 2), .dilation = 1};
    axis.kernel = kind == LARGE_DEPTHWISE && rank < 3 ? pick(&seed, 8, rank == 1 ? 70 : 31)
                  : one_in(5)                         ? pick(&seed, 1, 8)
                  : kind == GROUPED                   ? 3
                                                      : ONE_OF(3, 5, 7);
    if (one_in(12))
        axis.stride = pick(&seed, 3, 5);
    if (one_in(8))
        axis.dilation = ONE_OF(2, 2, 3, 4, 12);
    return axis;
}

static void draw_size(heddle_conv_axis *axis, int64_t most, bool same_padding) {
    const int64_t reach = (axis->kernel - 1) * axis->dilation;
    axis->pad_before = same_padding ? reach / 2 : pick(&seed, -1, reach + 1);
    axis->pad_after = same_padding ? reach / 2 : pick(&seed, -1, reach + 1);
    axis->input = hd_max(pick(&seed, 1, most), reach + 1 - axis->pad_before - axis->pad_after);
}

static double multiplications(const heddle_conv_problem *p) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    return (double)hd_max(sizes.y / p->out_channels, sizes.x / p->in_channels) *
           (double)sizes.weights;
}

/* Most are like the layers of networks, for which the fast solvers are made. */
static heddle_conv_problem draw_layer(void) {
    const layer_kind kind = (layer_kind)(one_in(3) ? DEPTHWISE : pick(&seed, 0, KINDS - 1));
    const int rank = (int)ONE_OF(1, 2, 2, 2, 2, 3);
    heddle_conv_problem p = HEDDLE_CONV_PROBLEM_INIT;
    p.pass = (heddle_conv_pass)pick(&seed, 0, 2);
    p.dtype = (heddle_dtype)ONE_OF(HEDDLE_FLOAT32, HEDDLE_FLOAT16, HEDDLE_BFLOAT16);
    p.layout = one_in(3) ? HEDDLE_NCHW : HEDDLE_NHWC;
    p.weight_layout = (heddle_layout)pick(&seed, 0, 1);
    p.packed_weights = one_in(8);
    p.allow_tf32 = p.dtype == HEDDLE_FLOAT32 && one_in(2);
    p.float32_parameters = p.dtype != HEDDLE_FLOAT32 && one_in(3);
    p.post_op_count = p.pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 0 : ONE_OF(0, 0, 0, 1, 1, 2, 3);
    for (int64_t i = 0; i < p.post_op_count; i++)
        p.post_ops[i] =
            (heddle_post_op){(heddle_post_op_kind)(one_in(4) ? HEDDLE_POST_SUM
                                                             : pick(&seed, 0, HEDDLE_POST_PRODUCT)),
                             (float)pick(&seed, 0, 1) / 4, -1, 2, 0.75F};

    heddle_conv_axis *const axes[] = {&p.width, &p.height, &p.depth};
    const bool alike = !one_in(6), same_padding = !one_in(4);
    p.height = p.depth;
    for (int i = 0; i < rank; i++)
        *axes[i] = i && alike ? p.width : draw_axis(kind, rank);
    for (int attempt = 0; attempt < 20; attempt++) {
        draw_channels(&p, kind);
        p.batch = one_in(40) ? 0 : ONE_OF(1, 1, 2, 3, 9);
        for (int i = 0; i < rank; i++)
            draw_size(axes[i], (int64_t[]){1200, 70, 20}[rank - 1], same_padding);
        if (multiplications(&p) < (brief ? 5e5 : 1e7))
            return p;
    }
    return draw_layer();
}

/* ---- Running ---- */

enum {
    X,
    DY,
    ADDEND,
    RESULT,
    WEIGHTS,
    BIAS,
    SLOPES,
    DBIAS,
    TENSORS
};

static bool is_gradient(const heddle_conv_problem *p) {
    return p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

/* Without values, it is all NaN. */
static tensor tensor_of(heddle_dtype dtype, const float *values, int64_t count, double factor,
                        int offset) {
    const tensor t = tensor_create(device, dtype, count, offset, !values);
    for (int64_t i = 0; values && i < count; i++)
        reference_set(dtype, t.host, i, values[i] * factor);
    return t;
}

/* Those whose bit is set in `misaligned` start within a vector. Parameters in float32 get low bits
 * that the run must round away. */
static void upload_tensors(const conv_case *c, unsigned misaligned, tensor t[TENSORS]) {
    const heddle_conv_problem *p = &c->problem;
    const heddle_dtype wide = p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype;
    const float *values[] = {c->x,       c->dy,   c->addend, c->in_place ? c->addend : NULL,
                             c->weights, c->bias, c->slopes, c->in_place ? c->bias : NULL};
    const int64_t counts[] = {c->sizes.x,       c->sizes.y,    c->sizes.result, c->sizes.result,
                              c->sizes.weights, c->sizes.bias, c->sizes.bias,   c->sizes.bias};
    for (int i = 0; i < TENSORS; i++)
        t[i] = tensor_of(i > RESULT || (i == RESULT && is_gradient(p)) ? wide : p->dtype, values[i],
                         counts[i], wide != p->dtype && i > RESULT && i < DBIAS ? 1.0001 : 1,
                         misaligned >> i & 1 ? (int)pick(&seed, 1, 3) : 0);
    tensors_upload(t, TENSORS);
}

static heddle_conv_tensors args_of(const conv_case *c, const tensor t[TENSORS], void *result,
                                   void *dbias) {
    const heddle_conv_problem *p = &c->problem;
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = c->bias_alone ? NULL : t[X].data;
    args.dy = t[DY].data;
    args.weight = t[WEIGHTS].data;
    args.bias = c->with_bias ? t[BIAS].data : NULL;
    args.dbias = c->with_bias ? dbias : NULL;
    args.y = args.dx = args.dweight = c->bias_alone ? NULL : result;
    args.accumulate = c->in_place;
    if (hd_has_sum(p))
        args.addend = c->in_place ? result : t[ADDEND].data;
    if (heddle_post_ops_read_slopes(p->post_ops, p->post_op_count))
        args.slopes = t[SLOPES].data;
    return args;
}

/* A case on the GPU. */
typedef struct {
    conv_case *c;
    tensor tensors[TENSORS];
    tensor result, dbias; /* what runs write; those among `tensors` keep the values to start from */
} uploaded_case;

static tensor like(const tensor *t) {
    const uintptr_t offset = (uintptr_t)t->data % HD_VECTOR_BYTES / heddle_dtype_bytes(t->dtype);
    return tensor_create(device, t->dtype, t->count, (int)offset, true);
}

static uploaded_case upload(conv_case *c, unsigned misaligned) {
    uploaded_case u = {.c = c};
    upload_tensors(c, misaligned, u.tensors);
    u.result = like(&u.tensors[RESULT]);
    u.dbias = like(&u.tensors[DBIAS]);
    return u;
}

static void release(uploaded_case *u) {
    tensors_free(u->tensors, TENSORS);
    tensor_free(&u->result);
    tensor_free(&u->dbias);
}

static void restart(const tensor *t, const tensor *start) {
    memcpy(t->host, start->host, tensor_bytes(t));
    tensor_upload(t);
}

static void download(const tensor *t, float *values) {
    assert_true(tensor_download(t));
    for (int64_t i = 0; i < t->count; i++)
        values[i] = (float)reference_get(t->dtype, t->host, i);
}

static void run(const uploaded_case *u, const heddle_conv_plan *plan) {
    const size_t bytes = heddle_conv_plan_workspace_bytes(plan);
    tensor workspace = {0};
    if (bytes && !one_in(8))
        workspace = tensor_create(device, HEDDLE_UINT8, (int64_t)bytes, 1, true);
    tensor_upload(&workspace);
    restart(&u->result, &u->tensors[RESULT]);
    restart(&u->dbias, &u->tensors[DBIAS]);
    const heddle_context context = context_with(&workspace);
    heddle_conv_tensors args = args_of(u->c, u->tensors, u->result.data, u->dbias.data);
    heddle_conv_packed *packed = NULL;
    if (hd_reads_packed(&u->c->problem)) {
        assert_ok(heddle_conv_pack_tensor(plan, args.weight, NULL, &packed));
        args.packed = packed;
        args.weight = NULL;
    }
    assert_ok(heddle_conv_run_tensors(plan, &args, &context));
    download(&u->result, u->c->result);
    download(&u->dbias, u->c->dbias);
    assert_true(tensor_download(&workspace));
    heddle_conv_packed_free(packed);
    tensor_free(&workspace);
}

/* It is a hd_plan_visitor. A gradient must have the same bits in a second run. */
static void check_launch(void *uploaded, const hd_plan *candidate) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)candidate;
    const conv_case *c = ((const uploaded_case *)uploaded)->c;
    run(uploaded, plan);
    case_compare(c, plan, c->problem.allow_tf32 && !is_gradient(&c->problem) ? 3e-5 : 3e-6);
    if (!is_gradient(&c->problem) || brief)
        return;
    const size_t bytes = (size_t)c->sizes.result * sizeof(float);
    float *first = memcpy(test_malloc(bytes), c->result, bytes);
    run(uploaded, plan);
    assert_memory_equal(first, c->result, bytes);
    test_free(first);
}

/* ---- Sampling the launches ---- */

enum {
    SAMPLES = 2 /* of each solver's */
};

typedef struct {
    int64_t seen[HD_MAX_SOLVERS];
    hd_plan *plans[HD_MAX_SOLVERS][SAMPLES];
} sample;

static int64_t launches_checked[HD_MAX_SOLVERS];

static void consider(void *visitor, const hd_plan *candidate) {
    sample *s = visitor;
    const ptrdiff_t solver = hd_chosen(candidate)->solver - hd_gpu_conv_solvers().first;
    const int64_t seen = s->seen[solver]++, place = seen < SAMPLES ? seen : pick(&seed, 0, seen);
    if (place >= SAMPLES)
        return;
    hd_plan **kept = &s->plans[solver][place];
    if (!*kept)
        assert_ok(hd_plan_allocate(candidate->operation, hd_problem_of(candidate), kept));
    hd_plan_assign(*kept, candidate);
}

static heddle_conv_plan *plan_on(const heddle_conv_problem *problem, const heddle_gpu *machine) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = machine;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(problem, &options, &plan));
    return plan;
}

/* A GPU of one SM gives each block many turns even on a small layer. */
static void check_launches(conv_case *c) {
    heddle_gpu lesser = gpu;
    lesser.sm_count = one_in(2) ? gpu.sm_count : 1;
    heddle_conv_plan *plan = plan_on(&c->problem, &lesser);
    uploaded_case u = upload(c, one_in(4) ? (unsigned)pick(&seed, 1, 255) : 0);
    check_launch(&u, &plan->base);
    sample s = {0};
    assert_ok(hd_visit_candidates(&plan->base, consider, &s));
    for (int solver = 0; solver < HD_MAX_SOLVERS; solver++) {
        for (int i = 0; i < SAMPLES && s.plans[solver][i]; i++) {
            if (solver || one_in(3)) {
                check_launch(&u, s.plans[solver][i]);
                launches_checked[solver]++;
            }
            hd_plan_release(s.plans[solver][i]);
        }
    }
    release(&u);
    heddle_conv_plan_free(plan);
}

static void round_all(heddle_dtype dtype, float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)reference_round(dtype, values[i]);
}

/* TF32 holds every value of float16. On those, its only error is that tensor cores round their
 * sums towards zero, which is a tenth of what it may be on others. */
static conv_case draw_case(void) {
    const heddle_conv_problem p = draw_layer();
    conv_case c = case_create(&p, reference_random(&seed), false);
    c.with_bias = !one_in(3);
    c.bias_alone = is_gradient(&p) && c.with_bias && one_in(12);
    c.in_place = (is_gradient(&p) || hd_has_sum(&p)) && one_in(3);
    if (p.allow_tf32) {
        round_all(HEDDLE_FLOAT16, c.x, c.sizes.x);
        round_all(HEDDLE_FLOAT16, c.dy, c.sizes.y);
        round_all(HEDDLE_FLOAT16, c.weights, c.sizes.weights);
    }
    return c;
}

static int count_of_cases(int usual) {
    const char *given = getenv("HEDDLE_TEST_CASES");
    return given ? (int)strtol(given, NULL, 10) : brief ? usual / 8 : usual;
}

TEST(random_layers) {
    for (int i = count_of_cases(1200); i > 0; i--) {
        conv_case c = draw_case();
        case_expect(&c);
        check_launches(&c);
        case_free(&c);
    }
    for (size_t i = 0; heddle_conv_gpu_algorithm_name(i); i++) {
        print_message("%s: %d launches\n", heddle_conv_gpu_algorithm_name(i),
                      (int)launches_checked[i]);
        assert_true(launches_checked[i] > 0 || count_of_cases(1200) < 1200);
    }
}

/* Only tiles of few channels or columns hold their windows. */
#define WIDE_WINDOWS                                                                               \
    "layout=nhwc channels=16:16 groups=16 size=1x100 kernel=1x3000 padding=0:0x1500:1500",         \
        "layout=nchw channels=3:3 groups=3 size=40x500 kernel=16x16 stride=8x8 padding=4:4x4:4"

TEST(every_launch_of_some_layers) {
    static const char *const layers[] = {
        "layout=nhwc channels=40:40 groups=40 size=9x17 kernel=3x3 padding=1:1x1:1",
        "layout=nchw channels=5:5 groups=5 size=11x19 kernel=9x9 padding=4:4x4:4",
        "layout=nhwc channels=16:16 groups=4 size=7x10 kernel=3x3 stride=2x2 padding=1:1x1:1",
        WIDE_WINDOWS};
    for (size_t i = 0; i < (brief ? 0 : 3 * HD_COUNT(layers)); i++) {
        heddle_conv_problem problem = problem_from("batch=2 dtype=bfloat16 %s", layers[i / 3]);
        problem.pass = (heddle_conv_pass)(i % 3);
        conv_case c = case_create(&problem, i, false);
        c.with_bias = true;
        case_expect(&c);
        uploaded_case u = upload(&c, 0);
        heddle_conv_plan *plan = plan_on(&problem, &gpu);
        assert_ok(hd_visit_candidates(&plan->base, check_launch, &u));
        heddle_conv_plan_free(plan);
        release(&u);
        case_free(&c);
    }
}

/* Half of them are in the first pixel or the last, which fewer windows hold. */
TEST(nan_and_infinities_stay_in_their_windows) {
    for (int i = count_of_cases(400); i > 0; i--) {
        conv_case c = draw_case();
        const bool in_dy =
            c.problem.pass == HEDDLE_CONV_BACKWARD_DATA || (is_gradient(&c.problem) && one_in(2));
        const int64_t last = (in_dy ? c.sizes.y : c.sizes.x) - 1;
        for (int poisoned = 0; poisoned < 2 && last >= 0; poisoned++)
            (in_dy ? c.dy : c.x)[one_in(2) ? ONE_OF(0, last) : pick(&seed, 0, last)] =
                (float[]){NAN, INFINITY, -INFINITY}[pick(&seed, 0, 2)];
        case_expect(&c);
        check_launches(&c);
        case_free(&c);
    }
}

/* ---- Planning ---- */

static heddle_gpu described(const char *name) {
    heddle_gpu found = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find(name, &found));
    return found;
}

static void check_candidate(void *visitor, const hd_plan *candidate) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)candidate;
    const hd_conv_launch *l = &plan->chosen.gpu;
    assert_true(l->launch.blocks > 0 && hd_resident_blocks(hd_gpu_of(candidate), &l->launch) > 0);
    assert_true(isfinite(l->cycles) && l->cycles > 0);
    assert_true((l->parts > 0) == is_gradient(&plan->request.problem));
    assert_int_equal(plan->misaligned.gpu.alignment, 0);
    assert_true(!l->alignment || plan->chosen.workspace_bytes >= plan->misaligned.workspace_bytes);
    ++*(int *)visitor;
}

TEST(every_layer_has_launches_that_fit) {
    static const char *const names[] = {"H100", "sm_80", "sm_86"};
    for (int i = 0; i < 600 / thinning(); i++) {
        heddle_conv_problem problem = draw_layer();
        problem.batch *= ONE_OF(1, 100, 1000000);
        const heddle_gpu machine = described(names[i % HD_COUNT(names)]);
        heddle_conv_plan *plan = plan_on(&problem, &machine);
        heddle_explanation *explanation = NULL;
        assert_ok(heddle_conv_plan_explain(plan, &explanation));
        assert_non_null(strstr(heddle_explanation_text(explanation), "blocks per sm"));
        heddle_explanation_free(explanation);
        int count = 0;
        assert_ok(hd_visit_candidates(&plan->base, check_candidate, &count));
        assert_true(count > 0);
        heddle_conv_plan_free(plan);
    }
}

static heddle_status status_of(heddle_conv_problem problem, heddle_plan_options options) {
    heddle_conv_plan *plan = NULL;
    const heddle_status status = heddle_conv_plan_create(&problem, &options, &plan);
    heddle_conv_plan_free(plan);
    return status;
}

TEST(wide_windows_have_tiles) {
    static const char *const layers[] = {WIDE_WINDOWS};
    const heddle_gpu machine = described("H100");
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &machine;
    options.algorithm = "direct-depthwise-gathered";
    for (size_t i = 0; i < HD_COUNT(layers); i++)
        assert_ok(status_of(problem_from("batch=8 %s", layers[i]), options));
}

TEST(refusals) {
    const heddle_gpu machine = described("H100");
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    assert_fails(
        status_of(problem_from("channels=8:8 size=9x9 dtype=float16 float32_parameters=yes"),
                  options),
        HEDDLE_UNSUPPORTED, "for GPUs only");
    options.gpu = &machine;
    assert_ok(status_of(problem_from("channels=64:64 groups=2 size=9x9"), options));
    assert_ok(status_of(problem_from("channels=4:999 size=9x9"), options));
    assert_ok(status_of(problem_from("channels=999:4 size=9x9"), options));
    assert_fails(status_of(problem_from("channels=64:66 groups=2 size=9x9"), options),
                 HEDDLE_UNSUPPORTED, "cuDNN");
    assert_fails(status_of(problem_from("channels=5:64 size=9x9"), options), HEDDLE_UNSUPPORTED,
                 "cuDNN");
    assert_fails(status_of(problem_from("channels=1:1 size=1x2147483647 padding=0:0x1:1"), options),
                 HEDDLE_INVALID, "with its padding");
    options.max_packed_bytes = 255;
    assert_fails(status_of(problem_from("channels=8:8 size=9x9 packed=yes"), options),
                 HEDDLE_UNSUPPORTED, "256 bytes");
    options.max_workspace_bytes = 0;
    assert_fails(status_of(problem_from("pass=backward-weights channels=8:8 size=9x9"), options),
                 HEDDLE_UNSUPPORTED, "the least workspace");
    options.algorithm = "winograd";
    assert_fails(status_of(problem_from("channels=8:8 size=9x9"), options), HEDDLE_INVALID,
                 "direct-general");
}

/* The driver maps memory again for each small allocation that follows the freeing of the last. */
static int hold_memory(void **state) {
    return heddle_cuda_allocate(device, 1, state);
}

static int release_memory(void **state) {
    return heddle_cuda_free(device, *state);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const char *given_seed = getenv("HEDDLE_TEST_SEED");
    seed = given_seed ? strtoull(given_seed, NULL, 10) : seed;
    const struct CMUnitTest planning[] = {
        cmocka_unit_test(every_layer_has_launches_that_fit),
        cmocka_unit_test(wide_windows_have_tiles),
        cmocka_unit_test(refusals),
    };
    const struct CMUnitTest running[] = {
        cmocka_unit_test(random_layers),
        cmocka_unit_test(every_launch_of_some_layers),
        cmocka_unit_test(nan_and_infinities_stay_in_their_windows),
    };
    return device == DEVICE_CPU ? cmocka_run_group_tests(planning, NULL, NULL)
                                : cmocka_run_group_tests(running, hold_memory, release_memory);
}
