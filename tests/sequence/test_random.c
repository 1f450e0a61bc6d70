/* Random graphs of every kind of node, on every instruction set, against plain loops that keep each
 * value apart. HEDDLE_TEST_SEED=n repeats one graph alone, and HEDDLE_TEST_GRAPHS=n runs so many of
 * each theme, from that seed on. */
#include "check/reference/compare.h"
#include "support/graphs/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t dice_state, seed;
static graph *current;
static char history[1024];   /* of its plans */
static int chains, refusals; /* among the plans so far */
static uint64_t kinds_run;   /* a bit for each */

static int64_t dice(int64_t count) {
    return reference_below(&dice_state, count);
}

static heddle_plan_options draw_options(heddle_cpu *cpu, heddle_isa isa) {
    *cpu = cpu_with(isa);
    cpu->features *= dice(4) > 0;
    if (current->theme == GRAPH_TALL_IMAGES || dice(3) == 0) {
        cpu->l1.bytes = 4096;
        cpu->l2.bytes = 4096 * (2 + dice(7));
    }
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = cpu;
    options.arithmetic = graph_arithmetic(current);
    /* So many threads leave each little bandwidth, and then share even small tensors. */
    options.threads = dice(4) ? 1 + (int)dice(5) : 200;
    current->pool_function = options.threads <= 3 && dice(4) == 0 ? NULL : last_job_first;
    options.algorithm = (const char *[]){NULL, NULL, "direct", "winograd", "split"}[dice(5)];
    if (current->verdict == REFERENCE_DONE && dice(6) == 0)
        assert_ok(heddle_sequence_least_packed_bytes(current->sequence, &options,
                                                     &options.max_packed_bytes));
    if (dice(12) == 0)
        options.max_workspace_bytes = (size_t)4096 << dice(10);
    return options;
}

static void check_plan(const heddle_plan_options *options, uint64_t *digest) {
    const size_t length = strlen(history);
    snprintf(history + length, sizeof history - length,
             "plan: %s, %d threads, L2 of %d, %s, reproducible %d\n",
             heddle_cpu_instructions(options->cpu), (int)options->threads,
             (int)options->cpu->l2.bytes, options->algorithm ? options->algorithm : "auto",
             options->reproducible);
    heddle_sequence_plan *plan = graph_check(current, options, digest);
    refusals += current->verdict == REFERENCE_INVALID;
    const heddle_step *step = NULL;
    for (int64_t i = 0; plan && (step = heddle_sequence_plan_step(plan, i)); i++)
        chains += strcmp(step->algorithm, "chain") == 0;
    heddle_sequence_plan_free(plan);
}

static void check_reproducible(heddle_plan_options options) {
    uint64_t digests[2];
    options.reproducible = true;
    options.max_workspace_bytes = SIZE_MAX;
    current->pool_function = last_job_first;
    for (int i = 0; i < 2; i++) {
        options.threads = i ? (int[]){2, 3, 200}[dice(3)] : 1;
        check_plan(&options, &digests[i]);
    }
    assert_true(digests[0] == digests[1] || !digests[0] || !digests[1]);
}

static void check_graph(graph_theme theme) {
    dice_state = seed * GRAPH_THEMES + theme;
    *history = '\0';
    graph_create(dice, theme, &current);
    for (int64_t i = 0; i < current->count; i++)
        if (current->values[i].origin == GRAPH_NODE)
            kinds_run |= UINT64_C(1) << current->values[i].node.kind;
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_plan_options options = draw_options(&cpu, isa);
        if (dice(6) == 0)
            check_reproducible(options);
        else
            check_plan(&options, NULL);
    }
    if (theme != GRAPH_FAULTY) {
        graph_grow(current);
        const heddle_plan_options options = draw_options(&cpu, cpu.isa);
        check_plan(&options, NULL);
    }
    graph_free(current);
    current = NULL;
}

/* Returns whether it ran the usual graphs. */
static bool check_graphs(graph_theme theme, uint64_t usual) {
    const char *first = getenv("HEDDLE_TEST_SEED"), *given = getenv("HEDDLE_TEST_GRAPHS");
    seed = first ? strtoull(first, NULL, 10) : 0;
    const uint64_t count = given ? strtoull(given, NULL, 10) : first ? 1 : usual / thinning();
    for (const uint64_t end = seed + count; seed < end; seed++)
        check_graph(theme);
    return !first && count >= usual;
}

/* It follows each test, whether that failed or crashed. */
static int print_unfinished_graph(void **state) {
    (void)state;
    if (current) {
        graph_print(current);
        fprintf(stderr, "%sHEDDLE_TEST_SEED=%llu repeats this\n", history,
                (unsigned long long)seed);
    }
    current = NULL;
    return 0;
}

TEST(networks_of_images_match_the_reference) {
    check_graphs(GRAPH_IMAGES, 300);
}

TEST(large_networks_match_the_reference) {
    check_graphs(GRAPH_LARGE_IMAGES, 15);
}

TEST(chains_match_the_reference) {
    chains = 0;
    if (check_graphs(GRAPH_TALL_IMAGES, 40))
        assert_true(chains >= 10);
}

TEST(graphs_of_any_rank_match_the_reference) {
    if (check_graphs(GRAPH_ANY_RANK, 600))
        for (int kind = 0; heddle_node_kind_name(kind); kind++)
            assert_true(kinds_run >> kind & 1);
}

TEST(bfloat16_is_rounded_only_in_the_outputs) {
    check_graphs(GRAPH_BFLOAT16, 150);
}

TEST(views_and_copies_take_any_type) {
    check_graphs(GRAPH_ANY_TYPE, 200);
}

TEST(a_node_whose_sizes_do_not_fit_is_refused_by_its_number) {
    refusals = 0;
    if (check_graphs(GRAPH_FAULTY, 300))
        assert_true(refusals >= 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(networks_of_images_match_the_reference, print_unfinished_graph),
        cmocka_unit_test_teardown(large_networks_match_the_reference, print_unfinished_graph),
        cmocka_unit_test_teardown(chains_match_the_reference, print_unfinished_graph),
        cmocka_unit_test_teardown(graphs_of_any_rank_match_the_reference, print_unfinished_graph),
        cmocka_unit_test_teardown(bfloat16_is_rounded_only_in_the_outputs, print_unfinished_graph),
        cmocka_unit_test_teardown(views_and_copies_take_any_type, print_unfinished_graph),
        cmocka_unit_test_teardown(a_node_whose_sizes_do_not_fit_is_refused_by_its_number,
                                  print_unfinished_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
