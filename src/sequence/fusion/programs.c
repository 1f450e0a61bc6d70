/* Joining a row of pointwise values into one program. */
#include "base/status.h"
#include "sequence/fusion/fusion.h"
#include "sequence/nodes/pointwise.h"

/* Only one of the same sizes, or the program would do its work many times over. */
static bool can_go_on(const hd_value *before, const hd_value *value) {
    return hd_is_pointwise_value(before) && before->readers == 1 &&
           hd_same_sizes(&before->tensor, &value->tensor) &&
           before->operand_count < HD_MAX_STEP_OPERANDS &&
           hd_program_of(before).count < HD_MAX_INSTRUCTIONS;
}

heddle_status hd_join_program(const hd_graph *graph, hd_value *value) {
    if (!hd_is_pointwise_value(value))
        return HEDDLE_OK;
    const bool reversed = value->operand_count == 2 && !can_go_on(value->operands[0], value);
    const hd_value *before = value->operands[reversed];
    if (!can_go_on(before, value))
        return HEDDLE_OK;

    hd_value *operands[HD_MAX_STEP_OPERANDS];
    int count = (int)before->operand_count;
    memcpy((void *)operands, (const void *)before->operands, (size_t)count * sizeof(hd_value *));
    hd_instruction last = hd_program_of(value).instructions[0];
    if (value->operand_count == 2) {
        operands[count] = value->operands[!reversed];
        last.reversed = reversed;
        for (last.operand = 0; operands[last.operand] != operands[count];)
            last.operand++;
        count += last.operand == count;
    }
    HD_TRY(HD_TAKE(graph->region, 1, &value->program));
    *value->program = hd_program_of(before);
    value->program->instructions[value->program->count++] = last;
    hd_set_operands(value, operands, count);
    return HEDDLE_OK;
}
