#include "sequence/fusion/fusion.h"

#include "base/arithmetic.h"
#include "base/status.h"

#include <math.h>

float hd_scalar_of(const hd_value *value) {
    return value && value->known && hd_elements(&value->tensor) == 1 ? (float)hd_number_at(value, 0)
                                                                     : NAN;
}

bool hd_is_constant_along(const hd_value *value, const hd_tensor *like, int axis) {
    if (!hd_is_constant(value))
        return false;
    const hd_tensor view = hd_broadcast(&value->tensor, like);
    for (int other = 0; other < view.rank; other++)
        if (other != axis && view.sizes[other] > 1 && view.strides[other])
            return false;
    return true;
}

bool hd_has_fixed_parameters(const hd_value *value) {
    for (int64_t i = 1; i < value->operand_count; i++)
        if (value->operands[i] && !value->operands[i]->fixed)
            return false;
    return true;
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
    static const struct {
        heddle_status (*rewrite)(const hd_graph *, hd_value *);
        bool backwards;
    } passes[] = {{hd_recognize, false},
                  {hd_merge_branches, true},
                  {hd_join_tail, false},
                  {hd_join_program, false},
                  {hd_open_concat, false}};
    count_readers(graph);
    for (size_t pass = 0; pass < HD_COUNT(passes); pass++) {
        for (int64_t i = 0; i < graph->end - graph->values; i++) {
            hd_value *value = passes[pass].backwards ? graph->end - 1 - i : graph->values + i;
            if (hd_needs_steps(value) && hd_elements(&value->tensor) > 0)
                HD_TRY(hd_about(value, passes[pass].rewrite(graph, value)));
        }
    }
    return HEDDLE_OK;
}
