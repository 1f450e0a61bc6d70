/* Steps, and what the kinds of node use to make them. */
#ifndef HD_SEQUENCE_SCHEDULE_H
#define HD_SEQUENCE_SCHEDULE_H

#include "heddle/sequence.h"
#include "plan/target.h"
#include "sequence/region.h"
#include "sequence/value.h"

enum {
    HD_MAX_STEP_OPERANDS = 6
};

/* One run of one step. The pointers are to the tensors' first elements, or NULL. */
typedef struct {
    const struct hd_step *step;
    const void *settings;
    void *result;
    const void *operands[HD_MAX_STEP_OPERANDS];
    char *scratch; /* on a cache line */
    const hd_target *target;
    const heddle_context *context; /* with the scratch memory as its workspace */
} hd_step_job;

typedef struct hd_step {
    const char *algorithm;
    void (*run)(const hd_step_job *job);
    hd_tensor result, operands[HD_MAX_STEP_OPERANDS];

    /* It is done with an element of these operands when it writes the same one of the result. So
     * the result may take the place of one that lies alike. A bit for each. */
    unsigned overwritable;

    /* Its scratch memory has a part that all workers share, and then one for each thread. Both are
     * multiples of a cache line, as hd_reserve() makes them. */
    int64_t shared_bytes, worker_bytes;
    double multiply_adds;

    /* hd_add_step() sets the rest. */
    void *settings;
    const hd_value *value;
    heddle_step description;
    int64_t index;
    struct hd_step *next;
} hd_step;

typedef struct {
    const hd_target *target;
    hd_region *region; /* for what must last as long as the plan */
    hd_value *value;   /* that is being scheduled */
    hd_step *first, *last;
    struct hd_conv_layer *layers; /* see convs/layer.h */
} hd_schedule;

/* Gives `*arranged` the operand's tensor if it lies so. If not, it adds a step that copies it into
 * that order, and gives the copy. An absent operand gives a tensor without storage. */
heddle_status hd_arrange(hd_schedule *schedule, hd_value *operand, hd_order order,
                         hd_spacing spacing, hd_tensor *arranged);

/* Gives the value's tensor a place where it lies so. If the spacing allows, that may be within an
 * output or a concatenation; if not, it has no gaps. */
heddle_status hd_place_value(hd_schedule *schedule, hd_value *value, hd_order order,
                             hd_spacing spacing);

/* Gives a tensor that has its type and sizes a place of its own in the arena, without gaps. */
heddle_status hd_place_tensor(hd_schedule *schedule, hd_tensor *tensor, hd_order order);

/* Gives it a place in the plan's own memory instead, for the caller to fill through `*data`. */
heddle_status hd_place_constant(hd_region *region, hd_tensor *tensor, void *data);

/* Appends a copy of the step, with a copy of its settings. */
heddle_status hd_add_step(hd_schedule *schedule, const hd_step *step, const void *settings,
                          size_t settings_bytes);

/* Adds a step that copies between tensors of one type and size, with any strides. */
heddle_status hd_add_copy(hd_schedule *schedule, const hd_tensor *from, const hd_tensor *to);

/* ---- While a step runs ---- */

/* No two calls with the same `worker` run at once. */
typedef void hd_item_function(const hd_step_job *job, heddle_range items, int worker);

/* Splits items evenly among as many threads as are worth waking for the step's transfers and so
 * many cycles of arithmetic. Let them go by pixels, as the tasks of most convolutions do: a thread
 * then tends to meet the pixels that it made. */
void hd_share_items(const hd_step_job *job, int64_t items, double cycles,
                    hd_item_function *function);

static inline void *hd_own_scratch(const hd_step_job *job, int worker) {
    return job->scratch + job->step->shared_bytes + worker * job->step->worker_bytes;
}

/* The products that make a value of bfloat16 may round their operands to that type. */
static inline heddle_arithmetic hd_arithmetic_of(const hd_value *value, const hd_target *target) {
    return value->is_bfloat16 && target->arithmetic == HEDDLE_ARITHMETIC_AUTO
               ? HEDDLE_ARITHMETIC_BFLOAT16
               : target->arithmetic;
}

#endif
