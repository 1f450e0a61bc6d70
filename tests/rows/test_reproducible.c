/* With `reproducible` on, the bits of a result follow from the problem and the instruction set, and
 * those of a row from that row. */
#include "base/arithmetic.h"
#include "check/reference/compare.h"
#include "check/reference/values.h"
#include "support/conv_case.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPERATIONS = 4,
    MOST_ELEMENTS = 600100,
};

/* Many rows to a tile, rows that stream with and without seams, and rows that must be split. */
static const struct {
    int64_t outer, width, inner;
} shapes[] = {{700, 32, 1},  {301, 197, 1},  {90, 1024, 1},
              {3, 40001, 1}, {2, 300001, 1}, {3, 300, 70}};

static char *inputs[2]; /* random values, as float32 and as bfloat16 */

typedef struct {
    char *rows, *dweight, *dbias;
} results;

static size_t bytes_of(const heddle_rows_problem *p, int64_t elements) {
    return (size_t)elements * heddle_dtype_bytes(p->dtype);
}

/* Machines differ in their threads, and in their caches, which decide on streaming stores. */
static heddle_rows_plan *plan_on(const heddle_rows_problem *p, heddle_isa isa, int threads,
                                 bool reproducible) {
    heddle_cpu cpu = cpu_with(isa);
    cpu.threads = cpu.cores = threads;
    if (threads % 2 == 0)
        cpu.l1.bytes = cpu.l2.bytes = cpu.l3.bytes = 1024;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.reproducible = reproducible;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(p, &options, &plan));
    return plan;
}

/* On the rows of the inputs from number `first` on. */
static results run(const heddle_rows_problem *p, int64_t first, heddle_isa isa, int threads,
                   bool reproducible) {
    const bool norm = p->operation >= HEDDLE_LAYER_NORM, backward = p->pass == HEDDLE_ROWS_BACKWARD;
    const bool biased = p->operation == HEDDLE_LAYER_NORM;
    const char *values = inputs[p->dtype != HEDDLE_FLOAT32];
    const char *source = values + bytes_of(p, first * p->width * p->inner);
    const results r = {calloc(1, bytes_of(p, p->outer * p->width * p->inner)),
                       calloc(1, bytes_of(p, p->width)), calloc(1, bytes_of(p, p->width))};
    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.x = norm || !backward ? source : NULL;
    args.y = !backward ? r.rows : norm ? NULL : (void *)source;
    args.dy = backward ? source + bytes_of(p, 7) : NULL;
    args.dx = backward ? r.rows : NULL;
    args.weight = norm ? values + bytes_of(p, 20) : NULL;
    args.bias = biased && !backward ? values + bytes_of(p, 50) : NULL;
    args.dweight = norm && backward ? r.dweight : NULL;
    args.dbias = biased && backward ? r.dbias : NULL;

    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = threads > 2 ? last_job_first : NULL;
    heddle_rows_plan *plan = plan_on(p, isa, threads, reproducible);
    assert_ok(heddle_rows_run(plan, &args, &context));
    heddle_rows_plan_free(plan);
    return r;
}

static void free_results(results r) {
    free(r.rows);
    free(r.dweight);
    free(r.dbias);
}

static bool threads_agree(const heddle_rows_problem *p, heddle_isa isa, bool reproducible) {
    static const int thread_counts[] = {2, 7, 64};
    const results alone = run(p, 0, isa, 1, reproducible);
    bool agree = true;
    for (size_t i = 0; i < HD_COUNT(thread_counts); i++) {
        const results r = run(p, 0, isa, thread_counts[i], reproducible);
        agree &= memcmp(r.rows, alone.rows, bytes_of(p, p->outer * p->width * p->inner)) == 0 &&
                 memcmp(r.dweight, alone.dweight, bytes_of(p, p->width)) == 0 &&
                 memcmp(r.dbias, alone.dbias, bytes_of(p, p->width)) == 0;
        free_results(r);
    }
    free_results(alone);
    return agree;
}

static void assert_rows_stand_alone(heddle_rows_problem p, heddle_isa isa) {
    const int64_t rows[] = {0, p.outer / 2, p.outer - 1};
    const size_t bytes = bytes_of(&p, p.width * p.inner);
    const results all = run(&p, 0, isa, 2, true);
    p.outer = 1;
    for (size_t i = 0; i < HD_COUNT(rows); i++) {
        const results one = run(&p, rows[i], isa, 7, true);
        assert_true(memcmp(one.rows, all.rows + (size_t)rows[i] * bytes, bytes) == 0);
        free_results(one);
    }
    free_results(all);
}

static heddle_rows_problem problem_of(size_t shape, int variant) {
    heddle_rows_problem p = HEDDLE_ROWS_PROBLEM_INIT;
    p.operation = (heddle_rows_operation)(variant % OPERATIONS);
    p.pass = (heddle_rows_pass)(variant / OPERATIONS);
    p.dtype = (shape + (size_t)variant) % 5 == 4 ? HEDDLE_BFLOAT16 : HEDDLE_FLOAT32;
    p.scale = shape % 2 ? 1 : 1.7F;
    p.outer = shapes[shape].outer;
    p.width = shapes[shape].width;
    p.inner = shapes[shape].inner;
    return p;
}

TEST(neither_threads_nor_other_rows_change_a_bit) {
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        for (size_t shape = 0; shape < (is_emulated() ? 2 : HD_COUNT(shapes)); shape++) {
            for (int variant = 0; variant < 2 * OPERATIONS; variant++) {
                const heddle_rows_problem p = problem_of(shape, variant);
                if (p.inner > 1 && p.operation >= HEDDLE_LAYER_NORM)
                    continue;
                if (!threads_agree(&p, isa, true))
                    fail_msg("%s, shape %zu, variant %d", heddle_isa_name(isa), shape, variant);
                assert_rows_stand_alone(p, isa);
            }
        }
    }
}

/* Which shows that the test above can fail. */
TEST(without_the_option_sums_follow_the_threads) {
    const heddle_rows_problem over_rows = problem_of(1, OPERATIONS + HEDDLE_LAYER_NORM);
    const heddle_rows_problem within_rows = problem_of(3, HEDDLE_LAYER_NORM);
    assert_false(threads_agree(&over_rows, first_isa(), false));
    assert_false(threads_agree(&within_rows, first_isa(), false));
}

static int set_up(void **state) {
    (void)state;
    uint64_t seed = 1;
    float *values = malloc(MOST_ELEMENTS * sizeof(float));
    inputs[0] = (char *)values;
    inputs[1] = malloc(MOST_ELEMENTS * heddle_dtype_bytes(HEDDLE_BFLOAT16));
    reference_fill(values, MOST_ELEMENTS, &seed);
    for (int64_t i = 0; i < MOST_ELEMENTS; i++)
        reference_set(HEDDLE_BFLOAT16, inputs[1], i, values[i]);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_threads_nor_other_rows_change_a_bit),
        cmocka_unit_test(without_the_option_sums_follow_the_threads),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
