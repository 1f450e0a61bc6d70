/* Any graph of nodes, planned for several sizes on any machine under one cap on packed weights, and
 * compared with the reference. */
#include "fuzz/draw.h"
#include "fuzz/fuzz.h"
#include "support/graphs/graph.h"

enum {
    SIZES = 3
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    heddle_set_plan_cache_limit(0);
    draw_from(data, size);
    heddle_cpu cpu;
    heddle_plan_options options = draw_options(&cpu);
    cpu.isa = heddle_isa_available(cpu.isa) ? cpu.isa : HEDDLE_ISA_PORTABLE;
    options.threads = hd_min(cpu.threads, 8);
    options.algorithm = draw(2) ? heddle_conv_algorithm_name(HEDDLE_CONV_FORWARD, draw(32)) : NULL;
    const size_t spare_halves = (size_t)draw(16);

    graph *g = NULL;
    graph_create(draw, (graph_theme)draw(GRAPH_LARGE_IMAGES), &g);
    options.arithmetic = graph_arithmetic(g);
    size_t least = 0;
    if (spare_halves < 8 &&
        heddle_sequence_least_packed_bytes(g->sequence, &options, &least) == HEDDLE_OK)
        options.max_packed_bytes = least + least * spare_halves / 2;
    heddle_sequence_plan *plans[SIZES] = {0};
    for (int i = 0; i < SIZES; i++) {
        plans[i] = graph_check(g, &options, NULL);
        if (g->verdict != REFERENCE_DONE || i == SIZES - 1 || draw(2) == 0)
            break;
        graph_grow(g);
    }
    for (int i = 0; i < SIZES; i++)
        heddle_sequence_plan_free(plans[i]);
    graph_free(g);
    return 0;
}
