/* Concatenations without copies. A part can be made in only one of them, and a view in none. So
 * parts that are the slices of one value become that value, and parts that an earlier concatenation
 * has too, as in a dense block, become that concatenation. */
#include "base/status.h"
#include "sequence/fusion/fusion.h"

/* Some parts in a row, and the one value that they are. */
typedef struct {
    hd_value *value;
    int64_t count;
} run_of_parts;

/* Whether the part is all of its source from `position` on along the axis, as far as it reaches. */
static bool is_slice_at(const hd_value *part, int axis, int64_t position) {
    if (!hd_is(part, HEDDLE_NODE_SLICE) && !hd_is(part, HEDDLE_NODE_SPLIT))
        return false;
    hd_tensor source = part->operands[0]->tensor, view = part->tensor;
    hd_lay_out(&source, hd_plain_order());
    const hd_tensor wanted = hd_narrowed(&source, axis, position, part->tensor.sizes[axis]);
    return part->kind->view(part, &source, &view) && hd_same_view(&view, &wanted);
}

static run_of_parts whole_source(hd_value *const *parts, int64_t count, int axis) {
    for (int64_t i = 0, position = 0; i < count && is_slice_at(parts[i], axis, position); i++) {
        hd_value *source = parts[i]->operands[0];
        position += parts[i]->tensor.sizes[axis];
        if (source != parts[0]->operands[0])
            break;
        if (position == source->tensor.sizes[axis])
            return (run_of_parts){source, i + 1};
    }
    return (run_of_parts){parts[0], 1};
}

/* The widest concatenation that the first part lies at the start of, and that the parts fill. */
static run_of_parts earlier_whole(hd_value *const *parts, int64_t count, int axis) {
    run_of_parts run = {parts[0], 1};
    for (hd_value *whole = run.value->whole; whole; whole = whole->whole) {
        const int64_t more = whole->operand_count - 1;
        if (whole->node.axis != axis || whole->operands[0] != run.value ||
            run.count + more > count ||
            memcmp((const void *)(whole->operands + 1), (const void *)(parts + run.count),
                   (size_t)more * sizeof(hd_value *)) != 0)
            break;
        run = (run_of_parts){whole, run.count + more};
    }
    return run;
}

static heddle_status join_parts(const hd_graph *graph, hd_value *value,
                                run_of_parts (*find)(hd_value *const *, int64_t, int)) {
    hd_value **parts = NULL;
    HD_TRY(hd_region_take(graph->region, value->operand_count, sizeof(hd_value *), (void *)&parts));
    int64_t count = 0;
    for (int64_t i = 0; i < value->operand_count;) {
        const run_of_parts run =
            find(value->operands + i, value->operand_count - i, (int)value->node.axis);
        parts[count++] = run.value;
        i += run.count;
    }
    hd_set_operands(value, parts, count);
    return HEDDLE_OK;
}

heddle_status hd_open_concat(const hd_graph *graph, hd_value *value) {
    if (!hd_is(value, HEDDLE_NODE_CONCAT))
        return HEDDLE_OK;
    HD_TRY(join_parts(graph, value, whole_source));
    HD_TRY(join_parts(graph, value, earlier_whole));
    for (int64_t i = 0, position = 0; i < value->operand_count; i++) {
        hd_value *part = value->operands[i];
        if (!part->whole) {
            part->whole = value;
            part->position = position;
        }
        position += part->tensor.sizes[value->node.axis];
    }
    return HEDDLE_OK;
}
