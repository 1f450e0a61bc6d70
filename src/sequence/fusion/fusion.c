#include "sequence/fusion/fusion.h"

#include "base/arithmetic.h"
#include "base/status.h"

#include <math.h>

float hd_scalar_of(const hd_value *value) {
    return value && value->known && hd_elements(&value->tensor) == 1 ? (float)hd_number_at(value, 0)
                                                                     : NAN;
}

/* Its heir reads whatever the values that it replaces did, so this stays among those few. */
void hd_let_go(hd_value *value, hd_value *heir) { /* NOLINT(misc-no-recursion) */
    if (!value || --value->readers > 0 || !value->kind)
        return;
    value->fused_into = heir;
    for (int64_t i = 0; i < value->operand_count; i++)
        hd_let_go(value->operands[i], heir);
}

void hd_set_operands(hd_value *value, hd_value *const *operands, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (operands[i])
            operands[i]->readers++;
    for (int64_t i = 0; i < value->operand_count; i++)
        hd_let_go(value->operands[i], value);
    memmove((void *)value->operands, (const void *)operands, (size_t)count * sizeof(hd_value *));
    value->operand_count = count;
}

static void count_readers(const hd_graph *graph) {
    for (int64_t index = graph->end - graph->values - 1; index >= 0; index--) {
        const hd_value *value = &graph->values[index];
        for (int64_t i = 0; hd_needs_steps(value) && i < value->operand_count; i++)
            if (value->operands[i])
                value->operands[i]->readers++;
    }
}

heddle_status hd_fuse(const hd_graph *graph) {
    static heddle_status (*const passes[])(const hd_graph *, hd_value *) = {
        hd_recognize, hd_join_tail, hd_join_program, hd_open_concat};
    count_readers(graph);
    for (size_t pass = 0; pass < HD_COUNT(passes); pass++)
        for (hd_value *value = graph->values; value < graph->end; value++)
            if (hd_needs_steps(value) && hd_elements(&value->tensor) > 0)
                HD_TRY(hd_about(value, passes[pass](graph, value)));
    return HEDDLE_OK;
}
