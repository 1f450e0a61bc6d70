#include "sequence/schedule.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/status.h"
#include "plan/cost.h"
#include "sequence/sequence.h"

/* ---- Places ---- */

heddle_status hd_place_tensor(hd_schedule *schedule, hd_tensor *tensor, hd_order order) {
    HD_TRY(HD_TAKE(schedule->region, 1, &tensor->storage));
    *tensor->storage = (hd_storage){HD_IN_ARENA, .bytes = hd_tensor_bytes(tensor)};
    tensor->offset = 0;
    hd_lay_out(tensor, order);
    return HEDDLE_OK;
}

heddle_status hd_place_constant(hd_region *region, hd_tensor *tensor, void *data) {
    HD_TRY(HD_TAKE(region, 1, &tensor->storage));
    tensor->storage->place = HD_IN_CONSTANT;
    tensor->offset = 0;
    hd_lay_out(tensor, hd_plain_order());
    HD_TRY(hd_region_take(region, hd_tensor_bytes(tensor), 1, data));
    memcpy((void *)&tensor->storage->data, data, sizeof(void *));
    return HEDDLE_OK;
}

/* If it lies so, this gives its axes of size 1 the strides that the order would. */
static bool settle(hd_tensor *tensor, hd_order order, hd_spacing spacing) {
    if (!hd_lies(tensor, order, spacing))
        return false;
    if (spacing == HD_DENSE || spacing == HD_EVEN_ROWS)
        hd_lay_out_rows(tensor, order, hd_elements(tensor) ? hd_pitch(tensor, order) : 0);
    return true;
}

static heddle_status place_in_whole(hd_schedule *schedule, const hd_value *value, hd_order order,
                                    hd_tensor *place) {
    /* Concatenations may nest as deep as the sequence is long, so this does not recurse. */
    while (!value->whole->tensor.storage) {
        hd_value *outer = value->whole;
        while (outer->whole && !outer->whole->tensor.storage)
            outer = outer->whole;
        HD_TRY(hd_place_value(schedule, outer, order, HD_ANY_ROWS));
    }
    const int axis = (int)value->whole->node.axis;
    *place = hd_narrowed(&value->whole->tensor, axis, value->position, value->tensor.sizes[axis]);
    return HEDDLE_OK;
}

heddle_status hd_place_value(hd_schedule *schedule, hd_value *value, hd_order order,
                             hd_spacing spacing) {
    hd_tensor place = {0};
    hd_output *output = value->output;
    if (value->whole) {
        HD_TRY(place_in_whole(schedule, value, order, &place));
    } else if (output) {
        if (output->any_order)
            hd_lay_out(&output->tensor, order);
        place = output->tensor;
    }
    if (!place.storage || !settle(&place, order, spacing))
        return hd_place_tensor(schedule, &value->tensor, order);
    value->tensor = place;
    return HEDDLE_OK;
}

heddle_status hd_arrange(hd_schedule *schedule, hd_value *operand, hd_order order,
                         hd_spacing spacing, hd_tensor *arranged) {
    *arranged = operand ? operand->tensor : (hd_tensor){0};
    if (!operand || settle(arranged, order, spacing))
        return HEDDLE_OK;
    *arranged = operand->copy;
    if (arranged->storage && settle(arranged, order, spacing))
        return HEDDLE_OK;
    operand->copy = operand->tensor;
    HD_TRY(hd_place_tensor(schedule, &operand->copy, order));
    *arranged = operand->copy;
    return hd_add_copy(schedule, &operand->tensor, arranged);
}

/* ---- Steps ---- */

/* What is broadcast counts once. */
static int64_t bytes_read(const hd_tensor *tensor) {
    int64_t bytes = tensor->storage ? hd_dtype_bytes(tensor->dtype) : 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        bytes *= tensor->strides[axis] ? tensor->sizes[axis] : 1;
    return bytes;
}

heddle_status hd_add_step(hd_schedule *schedule, const hd_step *step, const void *settings,
                          size_t settings_bytes) {
    hd_step *added = NULL;
    HD_TRY(HD_TAKE(schedule->region, 1, &added));
    *added = *step;
    HD_TRY(hd_region_take(schedule->region, (int64_t)settings_bytes, 1, (void *)&added->settings));
    if (settings_bytes)
        memcpy(added->settings, settings, settings_bytes);

    hd_value *value = schedule->value;
    const char *name = value->node.name ? value->node.name
                       : value->kind    ? heddle_node_kind_name((int)value->node.kind)
                                        : "output";
    added->description = (heddle_step){step->algorithm, value->origin->number, name,
                                       step->multiply_adds, bytes_read(&step->result)};
    for (int i = 0; i < HD_MAX_STEP_OPERANDS; i++)
        added->description.bytes += bytes_read(&step->operands[i]);
    added->value = value;
    added->next = NULL;
    *(schedule->last ? &schedule->last->next : &schedule->first) = added;
    schedule->last = added;
    return HEDDLE_OK;
}

/* ---- Sharing a step's work ---- */

typedef struct {
    const hd_step_job *job;
    hd_item_function *function;
    int64_t items, tasks;
} shared_items;

static void run_items(const void *argument, int64_t index, int worker) {
    const shared_items *shared = argument;
    shared->function(shared->job, heddle_split_evenly(shared->items, shared->tasks, index), worker);
}

void hd_share_items(const hd_step_job *job, int64_t items, double cycles,
                    hd_item_function *function) {
    const hd_step *step = job->step;
    const double bytes = (double)step->description.bytes;
    const double moved = bytes + (HD_WRITE - 1) * (double)hd_tensor_bytes(&step->result);
    cycles += moved * hd_shared_byte_cycles(job->target, bytes);
    const int workers = hd_useful_threads(job->target, cycles);
    const shared_items shared = {job, function, items,
                                 hd_min(items, hd_useful_tasks(cycles, workers))};
    hd_parallel_for(job->context, workers, shared.tasks, run_items, &shared);
}
