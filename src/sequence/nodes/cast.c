/* Casts: of known values to any type, and in a run between float32 and bfloat16. */
#include "sequence/nodes/cast.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "layout/convert.h"
#include "sequence/kind.h"

enum {
    BLOCK_ELEMENTS = 2048
};

extern const hd_kind hd_cast_kind;

static heddle_status check(const heddle_node *node) {
    HD_TRY(hd_check_range("dtype", node->dtype, 0, HEDDLE_UINT64));
    if (!hd_can_be_known(node->dtype))
        return HD_FAIL(HEDDLE_UNSUPPORTED, "nothing can be cast to %s",
                       heddle_dtype_name(node->dtype));
    return HEDDLE_OK;
}

/* A value of bfloat16 may have more digits than its type, so a cast from it rounds too. */
static heddle_status shape(hd_value *value) {
    value->tensor.dtype = hd_held_as(value->node.dtype);
    if (value->operands[0]->is_bfloat16)
        value->node.dtype = HEDDLE_BFLOAT16;
    return HEDDLE_OK;
}

static bool rounds(const hd_value *value) {
    return value->node.dtype == HEDDLE_BFLOAT16;
}

static hd_number element(const hd_value *value, const int64_t *index) {
    const hd_number number = hd_number_in(value->operands[0], index, value->tensor.rank);
    return rounds(value) ? hd_widen_bfloat16(hd_narrow_bfloat16((float)number)) : number;
}

/* ---- Steps ---- */

/* Each goes through bfloat16: from the operand, into the result, or else in a block of its own. */
static void convert_blocks(const hd_step_job *job, heddle_range blocks, int worker) {
    (void)worker;
    const hd_convert_kernels *kernels = HD_KERNELS_FOR(hd_convert, job->target->cpu.isa);
    const bool narrows = job->step->operands->dtype == HEDDLE_FLOAT32;
    const bool widens = job->step->result.dtype == HEDDLE_FLOAT32;
    const int64_t elements = hd_elements(&job->step->result);
    for (int64_t block = blocks.first; block < blocks.first + blocks.count; block++) {
        const int64_t at = block * BLOCK_ELEMENTS, count = hd_min(BLOCK_ELEMENTS, elements - at);
        uint16_t held[BLOCK_ELEMENTS];
        if (narrows)
            kernels->narrow(HEDDLE_BFLOAT16, (const float *)job->operands[0] + at,
                            widens ? held : (uint16_t *)job->result + at, count);
        if (widens)
            kernels->widen(HEDDLE_BFLOAT16,
                           narrows ? held : (const uint16_t *)job->operands[0] + at, NULL,
                           (float *)job->result + at, count);
    }
}

static void run(const hd_step_job *job) {
    const int64_t blocks = hd_divide_up(hd_elements(&job->step->result), BLOCK_ELEMENTS);
    hd_share_items(job, blocks, 0, convert_blocks);
}

/* The result is dense in that order. */
static heddle_status add_conversion(hd_schedule *schedule, hd_value *operand, hd_order order,
                                    const hd_tensor *result) {
    hd_step step = {"cast", run, *result, .overwritable = operand->tensor.dtype == result->dtype};
    HD_TRY(hd_arrange(schedule, operand, order, HD_DENSE, step.operands));
    return hd_add_step(schedule, &step, NULL, 0);
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    hd_value *operand = value->operands[0];
    const hd_order order = hd_order_of(&operand->tensor);
    HD_TRY(hd_place_value(schedule, value, order, HD_DENSE));
    return rounds(value) ? add_conversion(schedule, operand, order, &value->tensor)
                         : hd_add_copy(schedule, &operand->tensor, &value->tensor);
}

heddle_status hd_round_into(hd_schedule *schedule, hd_value *value, const hd_tensor *output) {
    return hd_elements(output) ? add_conversion(schedule, value, hd_order_of(output), output)
                               : HEDDLE_OK;
}

heddle_status hd_widen_input(hd_region *region, hd_value *value) {
    hd_value *narrow = NULL;
    HD_TRY(HD_TAKE(region, 1, &narrow));
    *narrow = *value;
    HD_TRY(
        hd_region_take(region, HD_MAX_STEP_OPERANDS, sizeof(hd_value *), (void *)&value->operands));
    value->operands[value->operand_count++] = narrow;
    value->kind = &hd_cast_kind;
    value->node = (heddle_node){.kind = HEDDLE_NODE_CAST, .dtype = HEDDLE_BFLOAT16};
    value->tensor.storage = NULL;
    return shape(value);
}

const hd_kind hd_cast_kind = {{{"x", HD_CASTABLE, false}},
                              .check = check,
                              .shape = shape,
                              .element = element,
                              .schedule = schedule};
